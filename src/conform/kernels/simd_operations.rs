//! Each operation of the SIMD library beside the same on the host, over types and widths.

use super::support::{Kernels, Sample, compiles_simd_slowly, has_bit, noise, singly, untouched};
use crate::conform::case::{Case, Outcome, Verdict, expect_all};
use crate::{Buffer, Queue, f16};

/// What one item works on, under the names that the kernel has for it. The numbers are small enough for every type.
struct Operands {
    a: Vec<i64>,
    /// Positive.
    b: Vec<i64>,
    /// Below the number of lanes, with repeats.
    indices: Vec<usize>,
    mask: u64,
    count: i64,
    /// The bits of a lane.
    bits: i64,
}

impl Operands {
    fn new<T: Sample>(item: usize, lanes: usize) -> Self {
        let random = |stream: usize, range: i64| {
            (0..lanes).map(move |lane| noise((3 * item + stream) * 64 + lane).rem_euclid(range))
        };
        let lowest = if T::of(-1) < T::of(0) { -4 } else { 0 };
        let every_lane = u64::MAX >> (64 - lanes);
        Self {
            a: random(0, 12).map(|value| lowest + value).collect(),
            b: random(1, 9).map(|value| 1 + value).collect(),
            indices: random(2, lanes as i64).map(|index| index as usize).collect(),
            mask: [!every_lane, every_lane].get(item).copied().unwrap_or(noise(item) as u64),
            count: item as i64 - 1,
            bits: 8 * size_of::<T>() as i64,
        }
    }

    fn is_set(&self, lane: usize) -> bool {
        has_bit(self.mask, lane)
    }

    fn set_lanes(&self) -> usize {
        (0..self.a.len()).filter(|&lane| self.is_set(lane)).count()
    }

    /// What a scatter of the lanes that `take_part` leaves in an element.
    fn scattered(&self, element: usize, take_part: impl Fn(usize) -> bool) -> Option<i64> {
        (0..self.a.len()).rfind(|&lane| take_part(lane) && self.indices[lane] == element).map(|lane| self.a[lane])
    }

    fn a_if(&self, lane: usize, condition: bool, otherwise: i64) -> i64 {
        if condition { self.a[lane] } else { otherwise }
    }
}

/// An expression of the type `V`, and its lane on the host.
type Value = (&'static str, fn(&Operands, usize) -> i64);
/// A statement that stores to `to`, and what it leaves in an element.
type Store = (&'static str, fn(&Operands, usize) -> Option<i64>);

const ARITHMETIC: &[Value] = &[
    ("simd_splat(V, count + 1)", |x, _| x.count + 1),
    ("simd_iota(V, count + 1, 2)", |x, i| x.count + 1 + 2 * i as i64),
    ("simd_add(a, b)", |x, i| x.a[i] + x.b[i]),
    ("simd_sub(a, 3)", |x, i| x.a[i] - 3),
    ("simd_mul(a, b)", |x, i| x.a[i] * x.b[i]),
    ("simd_min(a, b)", |x, i| x.a[i].min(x.b[i])),
    ("simd_max(a, 2)", |x, i| x.a[i].max(2)),
    ("simd_neg(a)", |x, i| -x.a[i]),
    ("simd_abs(a)", |x, i| x.a[i].abs()),
    ("simd_map3(clamp, a, 1, b)", |x, i| x.a[i].clamp(1, x.b[i])),
    ("simd_splat(V, simd_reduce(syclone_plus, a))", |x, _| x.a.iter().sum()),
    ("simd_splat(V, simd_reduce(syclone_minimum, a))", |x, _| x.a.iter().copied().fold(i64::MAX, i64::min)),
    ("simd_convert(V, simd_convert(ints, simd_mul(simd_convert(floats, a), 0.75f)))", |x, i| x.a[i] * 3 / 4),
    ("simd_convert(V, simd_convert_with(bytes, convert_uchar_sat_rte, simd_mul(simd_convert(floats, a), 40.5f)))", {
        |x, i| (x.a[i] as f64 * 40.5).round_ties_even().clamp(0.0, 255.0) as i64
    }),
];

const ON_INTEGERS: &[Value] = &[
    ("simd_div(a, b)", |x, i| x.a[i] / x.b[i]),
    ("simd_rem(a, b)", |x, i| x.a[i] % x.b[i]),
    ("simd_and(a, b)", |x, i| x.a[i] & x.b[i]),
    ("simd_or(a, b)", |x, i| x.a[i] | x.b[i]),
    ("simd_xor(a, simd_not(b))", |x, i| x.a[i] ^ !x.b[i]),
    ("simd_shl(a, simd_add(b, 60))", |x, i| x.a[i] << ((x.b[i] + 60) % x.bits)),
    ("simd_shr(a, simd_add(b, 63))", |x, i| x.a[i] >> ((x.b[i] + 63) % x.bits)),
    ("simd_splat(V, simd_reduce(syclone_bit_xor, a))", |x, _| x.a.iter().fold(0, |bits, a| bits ^ a)),
];

/// Division and roots need not be exact, so they are rounded.
const ON_REALS: &[Value] = &[
    ("simd_map(rint, simd_div(simd_mul(a, b), b))", |x, i| x.a[i]),
    ("simd_map(rint, simd_map(sqrt, simd_mul(b, b)))", |x, i| x.b[i]),
    ("simd_fma(a, b, 5)", |x, i| x.a[i] * x.b[i] + 5),
    ("simd_max(simd_min(a, NAN), NAN)", |x, i| x.a[i]),
    ("simd_map2(fmin, simd_splat(V, NAN), a)", |x, i| x.a[i]),
];

const MASKS: &[Value] = &[
    ("simd_select(mask, a, b)", |x, i| x.a_if(i, x.is_set(i), x.b[i])),
    ("simd_select(simd_first(count), a, 99)", |x, i| x.a_if(i, (i as i64) < x.count, 99)),
    ("simd_select(simd_eq(a, b) | simd_gt(a, 6), a, 99)", |x, i| x.a_if(i, x.a[i] == x.b[i] || x.a[i] > 6, 99)),
    ("simd_select(simd_ne(a, 3) & simd_le(a, b), a, 99)", |x, i| x.a_if(i, x.a[i] != 3 && x.a[i] <= x.b[i], 99)),
    ("simd_select(simd_lt(a, b) ^ ~simd_ge(a, 2), a, 99)", |x, i| x.a_if(i, (x.a[i] < x.b[i]) == (x.a[i] >= 2), 99)),
    ("simd_splat(V, simd_count(V, mask))", |x, _| x.set_lanes() as i64),
    ("simd_splat(V, simd_any(V, mask) + 2 * simd_all(V, mask))", |x, _| {
        i64::from(x.set_lanes() > 0) + 2 * i64::from(x.set_lanes() == x.a.len())
    }),
];

const LOADS: &[Value] = &[
    ("simd_add(simd_load_aligned(V, from), simd_load_aligned(V, fixed))", |x, i| x.a[i] + x.b[i]),
    ("simd_load_partial(V, from, count)", |x, i| x.a_if(i, (i as i64) < x.count, 0)),
    ("simd_load_masked(V, from, mask)", |x, i| x.a_if(i, x.is_set(i), 0)),
    ("simd_gather(V, fixed, indices)", |x, i| x.b[x.indices[i]]),
    ("simd_gather_masked(V, from, indices, mask)", |x, i| x.a_if(x.indices[i], x.is_set(i), 0)),
    ("({ simd_store(tile + 1, b); simd_load(V, tile + 1); })", |x, i| x.b[i]),
    ("({ simd_store_aligned(tile + N, a); simd_load_aligned(V, tile + N); })", |x, i| x.a[i]),
    ("({ T own[N + 3]; simd_store(own + 3, a); simd_load(V, own + 3); })", |x, i| x.a[i]),
];

const STORES: &[Store] = &[
    ("simd_store_aligned(to, a)", |x, i| Some(x.a[i])),
    ("simd_store_partial(to, a, count)", |x, i| ((i as i64) < x.count).then(|| x.a[i])),
    ("simd_store_masked(to, a, mask)", |x, i| x.is_set(i).then(|| x.a[i])),
    ("simd_scatter(to, indices, a)", |x, i| x.scattered(i, |_| true)),
    ("simd_scatter_masked(to, indices, a, mask)", |x, i| x.scattered(i, |lane| x.is_set(lane))),
];

/// The operations of one kernel.
struct Family {
    name: &'static str,
    values: Vec<Value>,
    stores: &'static [Store],
}

impl Family {
    /// Compilers take long over much arithmetic on the widest values, so those have none.
    fn all<T: Sample>(lanes: usize) -> Vec<Self> {
        let special = if T::SCALAR.is_float() { ON_REALS } else { ON_INTEGERS };
        let mut families = vec![
            Self { name: "masks", values: MASKS.to_vec(), stores: &[] },
            Self { name: "memory", values: LOADS.to_vec(), stores: STORES },
        ];
        if lanes <= 32 {
            families.push(Self { name: "arithmetic", values: [ARITHMETIC, special].concat(), stores: &[] });
        }
        families
    }

    fn statements(&self) -> Vec<String> {
        let values = self.values.iter().map(|(value, _)| format!("simd_store(to, {value})"));
        values.chain(self.stores.iter().map(|(store, _)| store.to_string())).collect()
    }

    fn kernel(&self) -> String {
        format!("KERNEL({}, OPERATION({}))\n", self.name, self.statements().join(") OPERATION("))
    }

    fn element(&self, row: usize, operands: &Operands, lane: usize) -> Option<i64> {
        match self.values.get(row) {
            Some((_, value)) => Some(value(operands, lane)),
            None => self.stores[row - self.values.len()].1(operands, lane),
        }
    }
}

/// Each type, and each width of the native vectors that hold a value: alone, and several to a value.
pub fn cases() -> Vec<Case> {
    let narrow = [of::<i8>(16), of::<u8>(64), of::<i16>(8), of::<u16>(3), of::<i32>(12), of::<u32>(1)];
    let wide = [of::<i64>(2), of::<u64>(5), of::<f16>(24), of::<f32>(4), of::<f64>(6)];
    [narrow.concat(), wide.concat()].concat()
}

fn of<T: Sample>(lanes: usize) -> Vec<Case> {
    let case = |family: Family| {
        let name = format!("{}_{}_{lanes}", family.name, T::name());
        Case::new("vector_load_store", name, move |queue| check::<T>(queue, lanes, &family))
    };
    Family::all::<T>(lanes).into_iter().map(case).collect()
}

fn check<T: Sample>(queue: &Queue, lanes: usize, family: &Family) -> Outcome {
    if lanes > 4 && compiles_simd_slowly(queue) {
        return Err(Verdict::Skipped("the driver takes minutes to compile this for more than 4 lanes".into()));
    }
    let families: String = Family::all::<T>(lanes).iter().map(Family::kernel).collect();
    let source = format!("#define N {lanes}\n{}{families}", include_str!("simd_operations.cl"));
    // With every count from -1 to one more than the lanes.
    let items: Vec<Operands> = (0..lanes.max(8) + 3).map(|item| Operands::new::<T>(item, lanes)).collect();
    let a: Buffer<T> = items.iter().flat_map(|x| T::all(x.a.clone())).collect();
    let b: Buffer<T> = items.iter().flat_map(|x| T::all(x.b.clone())).collect();
    let indices: Buffer<i32> = items.iter().flat_map(|x| &x.indices).map(|&index| index as i32).collect();
    let masks: Buffer<u64> = items.iter().map(|x| x.mask).collect();
    let statements = family.statements();
    let arguments = (a.read(), b.read(), indices.read(), masks.read(), statements.len());
    let len = items.len() * statements.len() * 2 * lanes;
    let out: Vec<T> = Kernels::of::<T>(queue, &source)?.output(family.name, singly(items.len()), arguments, len)?;
    out.chunks(2 * lanes).enumerate().try_for_each(|(index, actual)| {
        let (x, row) = (&items[index / statements.len()], index % statements.len());
        let mut expected = vec![untouched(); 2 * lanes];
        (0..lanes).for_each(|lane| expected[lane] = family.element(row, x, lane).map_or(untouched(), T::of));
        let Operands { a, b, indices, mask, count, .. } = x;
        let what = format!(
            "after `{}` with a = {a:?}, b = {b:?}, indices = {indices:?}, mask = {mask:#x} and count = {count}, to",
            statements[row]
        );
        expect_all(&what, &expected, actual)
    })
}
