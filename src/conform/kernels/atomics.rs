//! OpenCL's atomics on integers, and the device library's on floating-point numbers, under contention.

use std::cmp::Ordering;
use std::ops::Add;

use super::support::{Kernels, Sample, many, noise};
use crate::conform::case::{Case, Outcome, expect_all, expect_eq, require};
use crate::{Aspect, Buffer, NdRange, Queue};

const GROUP: usize = 29;

/// An operation, what its cell starts as, and what that becomes when each operand has been applied.
type Cell = (&'static str, i64, fn(&[i64]) -> i64);

fn sum(x: &[i64]) -> i64 {
    x.iter().sum()
}

fn least(x: &[i64]) -> i64 {
    x.iter().copied().fold(i64::MAX, i64::min)
}

fn greatest(x: &[i64]) -> i64 {
    x.iter().copied().fold(i64::MIN, i64::max)
}

fn bits(x: &[i64]) -> i64 {
    x.iter().fold(0, |bits, x| bits | 1 << (x & 15))
}

const REAL: &[Cell] = &[
    ("add of 1", 0, |x| x.len() as i64),
    ("add", 7, |x| 7 + sum(x)),
    ("min", 999, least),
    ("max", -999, greatest),
    ("max with NaNs", -999, |x| x.chunks(GROUP).flat_map(|group| &group[1..]).step_by(2).fold(-999, |a, &b| a.max(b))),
];

/// Those of 64 bits end before `min`.
const INTEGER: &[Cell] = &[
    ("inc", 0, |x| x.len() as i64),
    ("sub", 7, |x| 7 - sum(x)),
    ("dec", 7, |x| 7 - x.len() as i64),
    ("cmpxchg", 7, |x| 7 + sum(x)),
    ("xchg", 7, |_| 0),
    ("xchg and add", 0, |x| 7 + sum(x)),
    ("min", 999, least),
    ("max", 0, greatest),
    ("xor", 7, |x| x.iter().fold(7, |bits, x| bits ^ x)),
    ("and", -1, |x| !bits(x)),
    ("or", 0, bits),
];

pub fn cases() -> Vec<Case> {
    [of::<i32>(), of::<u32>(), of::<i64>(), of::<f32>(), of::<f64>()].concat()
}

fn of<T: Sample + Add<Output = T>>() -> [Case; 2] {
    ["global", "local"]
        .map(|space| Case::new("atomics", format!("{space}_{}", T::name()), move |queue| contend::<T>(queue, space)))
}

fn contend<T: Sample + Add<Output = T>>(queue: &Queue, space: &str) -> Outcome {
    let (is_real, is_wide) = (T::SCALAR.is_float(), size_of::<T>() == 8);
    if is_wide {
        require(queue, Aspect::Atomic64)?;
    }
    let (family, cells) = match (is_real, is_wide) {
        (true, _) => ("REAL", REAL),
        (false, true) => ("WIDE", &INTEGER[..6]),
        (false, false) => ("NARROW", INTEGER),
    };
    let kernels = Kernels::of::<T>(queue, &format!("#define {family}\n{}", include_str!("atomics.cl")))?;

    // Sums stay exact in a float, and pass 32 bits in a long.
    let (lowest, scale) = (if T::of(-1) < T::of(0) { -300 } else { 1 }, if family == "WIDE" { 1 << 30 } else { 1 });
    let items = (many(queue) / GROUP).min(300) * GROUP;
    let operands: Vec<i64> = (0..items).map(|i| (lowest + noise(i).rem_euclid(900)) * scale).collect();
    let rivals = if space == "local" { GROUP } else { items };
    let results: Buffer<T> = (0..items / rivals).flat_map(|_| cells).map(|&(_, start, _)| T::of(start)).collect();
    let (tickets, input) = (Buffer::<T>::new(items)?, Buffer::from_vec(T::all(operands.clone())));
    let arguments = (results.read_write(), tickets.write(), input.read());
    kernels.run(&format!("in_{space}"), NdRange::new(items, GROUP), arguments)?;

    for (operands, results) in operands.chunks(rivals).zip(results.to_vec()?.chunks_mut(cells.len())) {
        if !is_real {
            // Any item's exchange may be the last.
            let is_operand = operands.iter().any(|&operand| T::of(operand) == results[4]);
            expect_eq(&format!("whether xchg left an operand, with {:?}", results[4]), true, is_operand)?;
            (results[4], results[5]) = (T::of(0), results[4] + results[5]);
        }
        for ((name, _, fold), &actual) in cells.iter().zip(&*results) {
            expect_eq(&format!("the result of {name}"), T::of(fold(operands)), actual)?;
        }
    }
    tickets.to_vec()?.chunks_mut(rivals).try_for_each(|tickets| {
        tickets.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        expect_all("the values from before each increment, sorted", &T::all(0..rivals as i64), tickets)
    })
}
