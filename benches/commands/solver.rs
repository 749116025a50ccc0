//! An iteration of the conjugate-gradient example: its own graph, beside its kernels in bare OpenCL.

#[path = "../../examples/conjugate_gradient/solver.rs"]
mod example;

use example::{Solver, Sparse};
use syclone::Result;
use syclone::prelude::*;

use crate::bare::{Arg, memory};
use crate::{Bare, compare, repeat};

const GROUP: usize = 256;
/// The iterations between two reads of the residual, as in the example.
const ROUND: usize = 10;

pub fn compare_sizes(queue: &Queue, bare: &Bare) -> Result<()> {
    let largest = queue.device().has(Aspect::Gpu).then_some((4096, ROUND));
    [(16, 1), (16, ROUND), (64, ROUND), (1024, ROUND)]
        .into_iter()
        .chain(largest)
        .try_for_each(|(side, recorded)| compare_size(queue, bare, side, recorded))
}

/// With a graph of `recorded` iterations.
fn compare_size(queue: &Queue, bare: &Bare, side: usize, recorded: usize) -> Result<()> {
    let (a, n) = (Sparse::laplacian(side), side * side);
    let b = a.times(&(0..n).map(|i| (i * i % 17) as f32 - 8.0).collect::<Vec<_>>());
    let (solver, bb) = (Solver::new(queue, &a, &b, recorded)?, example::squared_norm(b.iter().copied()));

    let program = queue.build([example::KERNELS, include_str!("solver.cl")].concat())?;
    let (starts, columns, values) = (bare.buffer(&a.starts)?, bare.buffer(&a.columns)?, bare.buffer(&a.values)?);
    let (r, p, x, q) = (bare.buffer(&b)?, bare.buffer(&b)?, bare.buffer(&vec![0f32; n])?, bare.buffer(&b)?);
    let (rr, old_rr, pq, parts) = (bare.buffer(&[bb])?, bare.buffer(&[bb])?, bare.buffer(&[bb])?, bare.buffer(&b)?);
    let (groups, slots) = (n / GROUP, || Arg::Local(GROUP * 4));
    let sums = |result| memory(if groups > 1 { &parts } else { result });
    let multiply = [
        memory(&starts),
        memory(&columns),
        memory(&values),
        memory(&p),
        memory(&q),
        memory(&rr),
        memory(&old_rr),
        sums(&pq),
        slots(),
    ];
    let advance = [memory(&old_rr), memory(&pq), memory(&p), memory(&q), memory(&x), memory(&r), sums(&rr), slots()];
    let finish = |result| [memory(&parts), Arg::Uint(groups as u32), memory(result), slots()];
    let steps: [(&str, &[Arg], usize); 5] = [
        ("bare_multiply", &multiply, n),
        ("bare_sum", &finish(&pq), GROUP),
        ("bare_advance", &advance, n),
        ("bare_sum", &finish(&rr), GROUP),
        ("turn", &[memory(&rr), memory(&old_rr), memory(&r), memory(&p)], n),
    ];
    // SAFETY: the example's own arguments, with a slot for each item and a sum for each group.
    let prepare = |(name, args, items)| unsafe { bare.prepare(&program, name, args, items, Some(GROUP)) };
    let launches = steps
        .into_iter()
        .filter(|(name, ..)| groups > 1 || *name != "bare_sum")
        .map(prepare)
        .collect::<Result<Vec<_>>>()?;

    let ours = repeat(ROUND / recorded, || queue.replay(&solver.round), || solver.rr.host_read().map(drop));
    let theirs =
        repeat(ROUND, || launches.iter().try_for_each(|launch| bare.run(launch)), || bare.read(&rr, &mut [0.0]));
    compare(&format!("a conjugate-gradient iteration, {n} unknowns, {recorded} to a graph"), ROUND, ours, theirs)?;
    let (ours, theirs) = (solver.x.to_vec()?, bare.to_vec(&x)?);
    let gap = example::squared_norm(ours.iter().zip(&theirs).map(|(a, b)| a - b));
    assert!(gap <= 1e-4 * example::squared_norm(ours), "the solutions differ by {gap}");
    Ok(())
}
