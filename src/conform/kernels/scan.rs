//! Scans, which belong to the category of reductions.

use std::fmt::Debug;

use super::support::{many, noise};
use crate::conform::case::{Case, Outcome, expect_all, expect_error};
use crate::vector::Uint2;
use crate::{Buffer, ErrorKind, Operator, Pod, Queue};

pub fn cases() -> Vec<Case> {
    let case = |name, run: fn(&Queue) -> Outcome| Case::new("reduction", name, run);
    vec![
        case("scan_sum_int", |queue| sweep(queue, &Operator::sum(), |i| noise(i) as i32, 0, i32::wrapping_add)),
        case("scan_max_float", |queue| {
            sweep(queue, &Operator::max(), |i| (i as i64 + noise(i) % 99) as f32, f32::NEG_INFINITY, f32::max)
        }),
        case("scan_not_commutative", not_commutative),
        case("scan_misuse", misuse),
    ]
}

/// Both scans of many sizes and offsets, into another buffer and in place.
fn sweep<T: Pod + PartialEq + Debug>(
    queue: &Queue,
    operator: &Operator<T>,
    element: fn(usize) -> T,
    identity: T,
    combine: fn(T, T) -> T,
) -> Outcome {
    for part in [0..0, 1..2, 0..64, 3..1006, 1..many(queue)] {
        let elements: Vec<T> = (0..part.end + 1).map(element).collect();
        let mut totals = vec![identity];
        elements[part.clone()].iter().for_each(|&next| totals.push(combine(totals[totals.len() - 1], next)));
        for (is_inclusive, in_place) in [(true, false), (false, false), (true, true), (false, true)] {
            let input = Buffer::from_slice(&elements);
            let output = if in_place { input.clone() } else { Buffer::from_slice(&elements) };
            let (from, to) = (input.read().range(part.clone()), output.write().range(part.clone()));
            match is_inclusive {
                true => queue.inclusive_scan(from, to, operator),
                false => queue.exclusive_scan(from, to, operator),
            }?;
            let mut expected = elements.clone();
            expected[part.clone()].copy_from_slice(&totals[usize::from(is_inclusive)..][..part.len()]);
            let what = format!("the scan of {part:?} (inclusive: {is_inclusive}, in place: {in_place})");
            expect_all(&what, &expected, &output.to_vec()?)?;
        }
    }
    Ok(())
}

/// Composes the functions `x * factor + term`.
fn not_commutative(queue: &Queue) -> Outcome {
    let identity = Uint2::from([1, 0]);
    // SAFETY: unsigned arithmetic wraps.
    let operator = unsafe { Operator::custom(identity, "(uint2)(a.x * b.x, a.y * b.x + b.y)") }?;
    let compose =
        |a: Uint2, b: Uint2| Uint2::from([a[0].wrapping_mul(b[0]), a[1].wrapping_mul(b[0]).wrapping_add(b[1])]);
    sweep(queue, &operator, |i| Uint2::from([noise(i) as u32 | 1, i as u32]), identity, compose)
}

fn misuse(queue: &Queue) -> Outcome {
    let x = Buffer::from_vec(vec![1, 2, 3, 4]);
    let scan = |from, to| queue.inclusive_scan(x.read().range(from), x.write().range(to), &Operator::sum());
    expect_error(scan(0..1, 2..4), ErrorKind::Shape, &["1 elements", "2"])?;
    expect_error(scan(0..3, 1..4), ErrorKind::Invalid, &["overlap"])?;
    scan(0..2, 2..4)?;
    expect_all("the buffer", &[1, 2, 1, 3], &x.to_vec()?)
}
