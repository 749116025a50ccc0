//! Sub-groups: the driver's, and what the device library does where it has fewer built-ins or none.

use std::collections::BTreeMap;

use super::support::{Kernels, Sample, digits};
use crate::conform::case::{Case, Outcome, expect_all, expect_eq, require};
use crate::{Aspect, Buffer, Local, NdRange, Queue, f16};

const HEADER: &str = include_str!("../../../cl/syclone/sub_group.h");

/// A result, and what it is for a lane, given the values of its sub-group.
type Collective = (&'static str, fn(&[i64], usize) -> i64);

const RESULTS: [Collective; 9] = [
    ("any", |x, _| x.iter().any(|&x| x > 18).into()),
    ("all", |x, _| x.iter().all(|&x| x > 2).into()),
    ("broadcast", |x, _| x[x.len() / 2]),
    ("shuffle", |x, lane| x[(lane + 1) % x.len()]),
    ("sum", |x, _| x.iter().sum()),
    ("inclusive maximum", |x, lane| x[..=lane].iter().copied().fold(0, i64::max)),
    ("exclusive sum", |x, lane| 3 + x[..lane].iter().sum::<i64>()),
    ("exclusive scan that keeps its second operand", |x, lane| x[..lane].last().copied().unwrap_or(0)),
    ("value across the barrier", |x, lane| x[x.len() - 1 - lane]),
];

/// Which of the driver's built-ins the library may see.
#[derive(Clone, Copy, PartialEq)]
enum BuiltIns {
    All,
    NoShuffles,
    None,
}

impl BuiltIns {
    /// An included header comes before any `#undef`, so the header's own text is put after them.
    fn prelude(self) -> String {
        let macros = ["cl_khr_subgroup_shuffle", "cl_intel_subgroups", "cl_khr_subgroups", "__opencl_c_subgroups"];
        let hidden = match self {
            Self::All => return "#include <syclone/sub_group.h>\n".to_owned(),
            Self::NoShuffles => &macros[..2],
            Self::None => &macros,
        };
        hidden.iter().map(|name| format!("#undef {name}\n")).collect::<String>() + HEADER
    }
}

pub fn cases() -> Vec<Case> {
    let case = |name, run: fn(&Queue) -> Outcome| Case::new("sub_group", name, run);
    vec![
        case("uchar", |queue| collectives::<u8, 1>(queue, BuiltIns::All, [32])),
        case("int", |queue| collectives::<i32, 1>(queue, BuiltIns::All, [29])),
        case("int_2d", |queue| collectives::<i32, 2>(queue, BuiltIns::All, [3, 10])),
        case("long", |queue| collectives::<i64, 1>(queue, BuiltIns::All, [19])),
        case("half", |queue| collectives::<f16, 1>(queue, BuiltIns::All, [32])),
        case("float", |queue| collectives::<f32, 1>(queue, BuiltIns::All, [1])),
        case("double", |queue| collectives::<f64, 1>(queue, BuiltIns::All, [24])),
        case("shuffles_from_broadcasts", |queue| {
            require(queue, Aspect::SubGroups)?;
            collectives::<i32, 1>(queue, BuiltIns::NoShuffles, [29])
        }),
        case("fallback", |queue| collectives::<i32, 2>(queue, BuiltIns::None, [3, 10])),
    ]
}

/// The driver chooses which items share a sub-group, so the kernel tells.
fn collectives<T: Sample, const D: usize>(queue: &Queue, built_ins: BuiltIns, local: [usize; D]) -> Outcome {
    let kernels = Kernels::of::<T>(queue, &(built_ins.prelude() + include_str!("sub_group.cl")))?;
    let (size, mut global) = (local.iter().product::<usize>(), local);
    global[0] *= 4;
    let (values, out) = (digits(4 * size, 20), Buffer::<T>::new(RESULTS.len() * 4 * size)?);
    let arguments = (out.write(), Buffer::from_vec(T::all(values.clone())).read(), Local::<T>::new(size));
    let places: Vec<[i32; 5]> = kernels.output("collectives", NdRange { global, local }, arguments, values.len())?;
    let (out, is_native) = (out.to_vec()?, places[0][4] == 1);
    if built_ins == BuiltIns::None || queue.device().has(Aspect::SubGroups) && built_ins == BuiltIns::All {
        expect_eq("SYCLONE_NATIVE_SUB_GROUPS", i32::from(built_ins == BuiltIns::All), places[0][4])?;
    }
    for first in (0..values.len()).step_by(size) {
        let mut sub_groups: BTreeMap<i32, Vec<usize>> = BTreeMap::new();
        (first..first + size).for_each(|item| sub_groups.entry(places[item][0]).or_default().push(item));
        let count = if is_native { sub_groups.len() } else { size };
        for (id, items) in sub_groups.values_mut().enumerate() {
            items.sort_by_key(|&item| places[item][1]);
            let x: Vec<i64> = items.iter().map(|&item| values[item]).collect();
            for (lane, &item) in items.iter().enumerate() {
                let place = [id, lane, items.len(), count, is_native.into()].map(|number| number as i32);
                expect_all(&format!("the sub-group, lane and their ranges at item {item}"), &place, &places[item])?;
                for ((name, result), &actual) in RESULTS.iter().zip(&out[RESULTS.len() * item..]) {
                    expect_eq(&format!("the {name} at lane {lane} of {x:?}"), T::of(result(&x, lane)), actual)?;
                }
            }
        }
    }
    Ok(())
}
