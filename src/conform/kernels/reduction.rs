//! Reductions, over a buffer and as variables of a kernel.

use std::fmt::Debug;

use super::support::{Kernels, Sample, digits, many, noise, require_scalar, shaped};
use crate::conform::case::{Case, Outcome, expect_all, expect_eq, expect_error};
use crate::vector::Int4;
use crate::{Buffer, ErrorKind, Indexed, Local, NdRange, Operator, Pod, Queue, Zeroable, f16};

const SOURCE: &str = include_str!("reduction.cl");

/// An operator, the `i`-th element to give it, and the same fold on the host.
fn built_in<T: Sample>(
    name: &str,
    operator: fn() -> Operator<T>,
    element: fn(usize) -> T,
    identity: T,
    combine: fn(T, T) -> T,
) -> Case {
    Case::new("reduction", format!("{name}_{}", T::name()), move |queue| {
        require_scalar(queue, T::SCALAR)?;
        sweep(queue, &operator(), element, T::of(3), &|first, x| {
            x.iter().copied().fold(first.unwrap_or(identity), combine)
        })
    })
}

pub fn cases() -> Vec<Case> {
    let case = |name, run: fn(&Queue) -> Outcome| Case::new("reduction", name, run);
    let sometimes_nan = |i| if i % 5 == 0 { f32::NAN } else { noise(i) as f32 };
    vec![
        built_in("sum", Operator::sum, |i| noise(i) as i32, 0, i32::wrapping_add),
        built_in("sum", Operator::sum, |i| noise(i) as i8, 0, i8::wrapping_add),
        built_in("sum", Operator::sum, |i| (noise(i) % 9) as f32, 0.0, |a, b| a + b),
        built_in("product", Operator::product, |i| noise(i) as u16 | 1, 1, u16::wrapping_mul),
        built_in("product", Operator::product, |i| [-2.0, 0.5, 4.0, 1.0, 0.25][i % 5], 1.0f64, |a, b| a * b),
        built_in("min", Operator::min, noise, i64::MAX, i64::min),
        built_in("min", Operator::min, sometimes_nan, f32::INFINITY, f32::min),
        built_in("max", Operator::max, |i| noise(i) as u32, 0, u32::max),
        built_in("max", Operator::max, |i| f16::of(noise(i) % 2000), f16::NEG_INFINITY, f16::max),
        built_in("bit_and", Operator::bit_and, |i| !(1 << (i + 1).ilog2()), u64::MAX, |a, b| a & b),
        built_in("bit_or", Operator::bit_or, |i| 1 << ((i + 1).ilog2() % 16), 0i16, |a, b| a | b),
        built_in("bit_xor", Operator::bit_xor, |i| noise(i) as u8, 0, |a, b| a ^ b),
        case("min_index_float", |queue| {
            let element = |i| if i % 5 == 0 { f32::NAN } else { (noise(i) % 500) as f32 };
            with_index(queue, &Operator::min_index(), element, f32::INFINITY, f32::lt)
        }),
        case("max_index_short", |queue| {
            with_index(queue, &Operator::max_index(), |i| (noise(i) % 500) as i16, i16::MIN, i16::gt)
        }),
        case("custom_vector", custom_vector),
        case("custom_struct", custom_struct),
        case("rows_of_a_matrix", rows_of_a_matrix),
        case("same_bits_twice", same_bits_twice),
        case("variable_in_1_to_3_dimensions", variable_in_1_to_3_dimensions),
        case("variable_beside_barriers", variable_beside_barriers),
        case("several_variables", several_variables),
        case("misuse", misuse),
    ]
}

/// Folds elements on the host, from the result's earlier value if that takes part.
type Reference<'a, T, R> = &'a dyn Fn(Option<R>, &[T]) -> R;

/// Reduces parts of many sizes and offsets into the middle of three results, replacing it and keeping it.
fn sweep<T: Pod, R: Pod + PartialEq + Debug>(
    queue: &Queue,
    operator: &Operator<T, R>,
    element: fn(usize) -> T,
    before: R,
    reference: Reference<'_, T, R>,
) -> Outcome {
    let elements: Vec<T> = (0..many(queue)).map(element).collect();
    let input = Buffer::from_slice(&elements);
    let parts = [0..0, 1..2, 0..64, 3..66, 5..1006, 0..elements.len(), 1..elements.len()];
    for (part, keeps) in parts.into_iter().flat_map(|part| [(part.clone(), false), (part, true)]) {
        let results = Buffer::from_vec(vec![before; 3]);
        let result = if keeps { results.read_write() } else { results.discard_write() };
        queue.reduce(input.read().range(part.clone()), result.range(1..2), operator)?;
        let what = format!("the results for {part:?} (keeping: {keeps})");
        let expected = reference(keeps.then_some(before), &elements[part]);
        expect_all(&what, &[before, expected, before], &results.to_vec()?)?;
    }
    Ok(())
}

/// The first of the elements that `win` against all others.
fn winner<T: Sample>(x: &[T], first: Indexed<T>, wins: fn(&T, &T) -> bool) -> Indexed<T> {
    let offer = |best: Indexed<T>, (index, &value): (usize, &T)| {
        let ties = value == best.value() && best.index().is_none_or(|known| index < known);
        if wins(&value, &best.value()) || ties { Indexed::new(value, index) } else { best }
    };
    x.iter().enumerate().fold(first, offer)
}

fn with_index<T: Sample>(
    queue: &Queue,
    operator: &Operator<T, Indexed<T>>,
    element: fn(usize) -> T,
    identity: T,
    wins: fn(&T, &T) -> bool,
) -> Outcome {
    let reference = |first: Option<_>, x: &[T]| winner(x, first.unwrap_or(Indexed::none(identity)), wins);
    sweep(queue, operator, element, Indexed::new(T::of(3), 7), &reference)
}

fn custom_vector(queue: &Queue) -> Outcome {
    let identity = Int4::from([i32::MIN; 4]);
    // SAFETY: `max` is defined for all integers.
    let operator = unsafe { Operator::custom(identity, "max(a, b)") }?;
    let combine = |a: Int4, b: &Int4| Int4::from([0, 1, 2, 3].map(|lane| a[lane].max(b[lane])));
    let element = |i| Int4::from([0, 1, 2, 3].map(|lane| noise(4 * i + lane) as i32));
    sweep(queue, &operator, element, Int4::from([3; 4]), &|first, x| x.iter().fold(first.unwrap_or(identity), combine))
}

/// Twelve bytes, which is no power of two.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Span {
    low: i32,
    high: i32,
    count: i32,
}

fn custom_struct(queue: &Queue) -> Outcome {
    let prelude = "typedef struct { int low, high, count; } span;
        static span join(span a, span b) { return (span){min(a.low, b.low), max(a.high, b.high), a.count + b.count}; }";
    let identity = Span { low: i32::MAX, high: i32::MIN, count: 0 };
    // SAFETY: the counts stay far from overflow.
    let operator = unsafe { Operator::custom_type(identity, "join(a, b)", "span", prelude) };
    let join = |a: Span, b: &Span| Span { low: a.low.min(b.low), high: a.high.max(b.high), count: a.count + b.count };
    let element = |i| Span { low: noise(i) as i32, high: noise(i) as i32, count: 1 };
    sweep(queue, &operator, element, element(0), &|first, x| x.iter().fold(first.unwrap_or(identity), join))
}

fn rows_of_a_matrix(queue: &Queue) -> Outcome {
    let (matrix, sum) = (shaped([5, 3, 7], (0..105).collect())?, Buffer::<i32>::new(1)?);
    queue.reduce(matrix.read().range([1..4, 0..3, 0..7]), sum.discard_write(), &Operator::sum())?;
    expect_all("the sum", &[(21..84).sum()], &sum.to_vec()?)
}

/// The sum rounds, so it shows the order of combining, which not even the input's alignment may change.
fn same_bits_twice(queue: &Queue) -> Outcome {
    let values: Vec<f32> = (0..many(queue)).map(|i| (noise(i) as f32).abs() / i64::MAX as f32).collect();
    let sum_at = |offset: usize| -> Outcome<f32> {
        let (input, sum) = (Buffer::from_vec([vec![0.0; offset], values.clone()].concat()), Buffer::new(1)?);
        queue.reduce(input.read().range(offset..), sum.discard_write(), &Operator::sum())?;
        Ok(sum.to_vec()?[0])
    };
    let (first, exact) = (sum_at(0)?, values.iter().map(|&value| f64::from(value)).sum::<f64>());
    expect_eq(&format!("whether {first} is near {exact}"), true, (f64::from(first) / exact - 1.0).abs() < 1e-4)?;
    expect_all("the later sums", &[first; 3], &[sum_at(0)?, sum_at(1)?, sum_at(0)?])
}

fn variable_in_1_to_3_dimensions(queue: &Queue) -> Outcome {
    let (kernels, values) = (Kernels::new(queue, SOURCE)?, i32::all(digits(many(queue) + 1, 9)));
    let x = Buffer::from_slice(&values);
    let shapes = [[1, 1, 0], [1, 1, 1], [1, 1, many(queue)], [1, 0, 4], [1, 37, 41], [7, 11, 13]];
    for ([depth, height, width], keeps) in shapes.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
        let total = Buffer::from_vec(vec![100]);
        let result = if keeps { total.read_write() } else { total.discard_write() };
        let arguments = (x.read().range(1..), width, height, result.reduction(&Operator::sum()));
        match (depth, height) {
            (1, 1) => kernels.run("sum", width, arguments),
            (1, _) => kernels.run("sum", [height, width], arguments),
            _ => kernels.run("sum", [depth, height, width], arguments),
        }?;
        let expected = values[1..][..depth * height * width].iter().sum::<i32>() + if keeps { 100 } else { 0 };
        expect_all(
            &format!("the sum over {:?} (keeping: {keeps})", [depth, height, width]),
            &[expected],
            &total.to_vec()?,
        )?;
    }
    Ok(())
}

fn variable_beside_barriers(queue: &Queue) -> Outcome {
    let (kernels, values) = (Kernels::new(queue, SOURCE)?, i32::all(digits(91, 9)));
    let (x, total) = (Buffer::from_slice(&values), Buffer::new(1)?);
    let arguments = (x.read(), Local::<i32>::new(7), total.discard_write().reduction(&Operator::sum()));
    kernels.run("sum_mirrored", NdRange::new(91, 7), arguments)?;
    expect_all("the sum", &[91 * values.iter().sum::<i32>()], &total.to_vec()?)
}

fn several_variables(queue: &Queue) -> Outcome {
    let (kernels, values) = (Kernels::new(queue, SOURCE)?, f32::all(digits(1543, 200)));
    let (x, doubled) = (Buffer::from_slice(&values), Buffer::<f32>::new(values.len())?);
    let (sum, bits, extremes) = (Buffer::<f32>::new(1)?, Buffer::<u8>::new(1)?, Buffer::<Indexed<f32>>::new(2)?);
    let variables = (
        sum.discard_write().reduction(&Operator::sum()),
        bits.discard_write().reduction(&Operator::bit_xor()),
        extremes.discard_write().range(..1).reduction(&Operator::min_index()),
        extremes.discard_write().range(1..).reduction(&Operator::max_index()),
    );
    kernels.run("statistics", values.len(), (x.read(), doubled.discard_write(), variables))?;
    expect_all("the output", &values.iter().map(|value| 2.0 * value).collect::<Vec<_>>(), &doubled.to_vec()?)?;
    expect_all("the sum", &[values.iter().sum()], &sum.to_vec()?)?;
    expect_all("the bits", &[values.iter().fold(0, |bits, &value| bits ^ value as u8)], &bits.to_vec()?)?;
    let expected = [f32::lt, f32::gt].map(|wins| winner(&values, Indexed::new(values[0], 0), wins));
    expect_all("the extremes", &expected, &extremes.to_vec()?)
}

fn misuse(queue: &Queue) -> Outcome {
    let (kernels, sum) = (Kernels::new(queue, SOURCE)?, Operator::sum());
    let (x, results) = (shaped([2, 2], vec![1, 2, 3, 4])?, Buffer::from_vec(vec![5, 6]).named("results"));
    let one = || results.discard_write().range(..1);
    expect_error(queue.reduce(x.read(), results.write(), &sum), ErrorKind::Shape, &["one element", "results"])?;
    expect_error(queue.reduce(x.read().range([0..2, 0..1]), one(), &sum), ErrorKind::Shape, &["gaps"])?;
    let floats = Buffer::<f32>::new(1)?.discard_write().reduction(&Operator::sum());
    expect_error(kernels.run("sum", 1, (x.read(), 1u32, 1u32, floats)), ErrorKind::Argument, &["total", "float"])?;
    let refused = kernels.run("declares_local", 1, (x.read_write(), one().reduction(&sum)));
    expect_error(refused, ErrorKind::Unsupported, &["declares_local", "Local"])?;
    queue.reduce(x.read(), results.discard_write().range(1..), &sum)?;
    expect_all("the results", &[5, 10], &results.to_vec()?)
}
