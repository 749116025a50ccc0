//! The collective operations of work-groups of any size and shape.

use super::support::{Kernels, Sample, digits, many};
use crate::conform::case::{Case, Outcome, expect_eq};
use crate::vector::Uint2;
use crate::{Buffer, Local, NdRange, Queue, f16};

const SOURCE: &str = include_str!("group_functions.cl");
const RESULTS: [&str; 7] = ["sum", "inclusive sum", "exclusive maximum", "minimum", "broadcast", "any", "all"];
const KERNELS: [&str; 3] = ["sums", "extremes", "votes"];

pub fn cases() -> Vec<Case> {
    let case = |name, run: fn(&Queue) -> Outcome| Case::new("group_functions", name, run);
    vec![
        case("group_of_1", |queue| collectives::<i32, 1>(queue, [1])),
        case("group_of_2", |queue| collectives::<i32, 1>(queue, [2])),
        case("group_of_13", |queue| collectives::<i32, 1>(queue, [13])),
        case("group_of_3_by_5", |queue| collectives::<i32, 2>(queue, [3, 5])),
        case("group_of_2_by_4_by_3", |queue| collectives::<i32, 3>(queue, [2, 4, 3])),
        case("large_odd_group", |queue| collectives::<i32, 1>(queue, [largest(queue)?.min(200) - 1])),
        case("largest_group", |queue| collectives::<i32, 1>(queue, [largest(queue)?])),
        case("uchar", |queue| collectives::<u8, 1>(queue, [31])),
        case("long", |queue| collectives::<i64, 1>(queue, [6])),
        case("half", |queue| collectives::<f16, 1>(queue, [9])),
        case("float", |queue| collectives::<f32, 1>(queue, [32])),
        case("double", |queue| collectives::<f64, 1>(queue, [17])),
        case("scans_keep_the_order", scans_keep_the_order),
        case("groups_vote_apart", groups_vote_apart),
    ]
}

fn largest(queue: &Queue) -> Outcome<usize> {
    let (info, kernels) = (queue.device().info(), Kernels::of::<i32>(queue, SOURCE)?);
    let most = info.max_work_item_sizes[2].min(info.local_memory as usize / 8);
    KERNELS.iter().try_fold(most, |most, name| Ok(most.min(kernels.largest_group(name)?)))
}

/// Three groups: one with no zero, one with a zero in its last item alone, and one of zeros.
fn collectives<T: Sample, const D: usize>(queue: &Queue, local: [usize; D]) -> Outcome {
    let (kernels, size) = (Kernels::of::<T>(queue, SOURCE)?, local.iter().product::<usize>());
    let (values, source) = ([digits(2 * size - 1, 20), vec![0; size + 1]].concat(), size * 2 / 3);
    let mut global = local;
    global[0] *= 3;
    let (input, out) = (Buffer::from_vec(T::all(values.clone())), Buffer::<T>::new(7 * values.len())?);
    for name in KERNELS {
        kernels.run(name, NdRange { global, local }, (out.write(), input.read(), Local::<T>::new(size), source))?;
    }
    for (group, (x, out)) in values.chunks(size).zip(out.to_vec()?.chunks(7 * size)).enumerate() {
        let (sum, least) = (x.iter().sum(), x.iter().copied().fold(i64::MAX, i64::min));
        let (mut sum_so_far, mut greatest_before) = (0, 2);
        for (item, out) in out.chunks(7).enumerate() {
            sum_so_far += x[item];
            let expected = [sum, sum_so_far, greatest_before, least, x[source], (least == 0).into(), (sum == 0).into()];
            greatest_before = x[item].max(greatest_before);
            for ((name, expected), &actual) in RESULTS.iter().zip(expected).zip(out) {
                expect_eq(&format!("the {name} at item {item} of group {group}"), T::of(expected), actual)?;
            }
        }
    }
    Ok(())
}

/// With an operator that is not commutative, on vectors.
fn scans_keep_the_order(queue: &Queue) -> Outcome {
    let numbers = [1, 9, 12, 91, 123, 912, 1234, 9123, 12345, 91234, 123_456, 912_345u32];
    let expected = numbers.map(|number| Uint2::from([number, 10u32.pow(number.ilog10() + 1)]));
    let kernels = Kernels::new(queue, SOURCE)?;
    kernels.expect(
        "in_order",
        NdRange::new([2, 3], [2, 3]),
        Local::<Uint2>::new(6),
        "the inclusive and exclusive scans",
        &expected,
    )
}

/// So many groups that some run at the same time.
fn groups_vote_apart(queue: &Queue) -> Outcome {
    let expected: Vec<u8> = [0, 0, 2, 2].repeat(many(queue));
    Kernels::new(queue, SOURCE)?.expect("parity", NdRange::new(expected.len(), 2), (), "any plus all", &expected)
}
