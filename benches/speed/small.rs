//! Workloads of one-item kernels, which measure what a command costs.

use syclone::Result;
use syclone::prelude::*;

use crate::{Bench, per_unit};

const RUNS: usize = 9;
const KERNELS: usize = 4096;
const BUFFERS: usize = 64;
const WIDTH: usize = 16;
const RECORDED: usize = 256;

type Cell = Buffer<u32>;

fn cell(value: u32) -> Cell {
    Buffer::from_vec(vec![value])
}

fn cells(count: usize, value: u32) -> Vec<Cell> {
    (0..count).map(|_| cell(value)).collect()
}

fn expect(cell: &Cell, value: u32) -> Result<()> {
    cell.host_read().map(|cell| assert_eq!(cell[0], value))
}

fn tripled(steps: usize) -> u32 {
    3u32.wrapping_pow(steps as u32)
}

/// Launches `bump` or `spin`.
#[inline]
fn change(queue: &Queue, kernel: &Kernel, cell: &Cell) -> Result<()> {
    // SAFETY: the kernel touches the one element.
    unsafe { queue.parallel_for(1, kernel, cell.read_write()) }.map(drop)
}

#[inline]
fn add(queue: &Queue, sum3: &Kernel, out: &Cell, [a, b, c]: [&Cell; 3]) -> Result<()> {
    // SAFETY: the kernel touches the one element of each.
    unsafe { queue.parallel_for(1, sum3, (out.discard_write(), a.read(), b.read(), c.read())) }.map(drop)
}

/// An even number of `steps`, so that the result is in `rows[0]`.
fn sweep(queue: &Queue, sum3: &Kernel, rows: &[Vec<Cell>; 2], steps: usize) -> Result<()> {
    for step in 0..steps {
        let (from, to) = (&rows[step % 2], &rows[1 - step % 2]);
        (0..WIDTH).try_for_each(|i| {
            add(queue, sum3, &to[i], [&from[(i + WIDTH - 1) % WIDTH], &from[i], &from[(i + 1) % WIDTH]])
        })?;
    }
    Ok(())
}

pub fn chain(Bench { queue, program }: &Bench) -> Result<f64> {
    let bump = program.kernel("bump")?;
    per_unit(RUNS, KERNELS, || {
        let count = cell(0);
        (0..KERNELS).try_for_each(|_| change(queue, &bump, &count))?;
        expect(&count, KERNELS as u32)
    })
}

pub fn independent(Bench { queue, program }: &Bench) -> Result<f64> {
    let bump = program.kernel("bump")?;
    per_unit(RUNS, KERNELS, || {
        let counts = cells(BUFFERS, 0);
        (0..KERNELS).try_for_each(|i| change(queue, &bump, &counts[i % BUFFERS]))?;
        counts.iter().try_for_each(|count| expect(count, (KERNELS / BUFFERS) as u32))
    })
}

pub fn stencil(Bench { queue, program }: &Bench) -> Result<f64> {
    let sum3 = program.kernel("sum3")?;
    per_unit(RUNS, KERNELS, || {
        let rows = [cells(WIDTH, 1), cells(WIDTH, 0)];
        sweep(queue, &sum3, &rows, KERNELS / WIDTH)?;
        expect(&rows[0][0], tripled(KERNELS / WIDTH))?;
        queue.wait()
    })
}

pub fn temporaries(Bench { queue, program }: &Bench) -> Result<f64> {
    const STEPS: usize = 1024;
    let sum3 = program.kernel("sum3")?;
    per_unit(RUNS, STEPS, || {
        let mut current = cell(1);
        for _ in 0..STEPS {
            let next = Buffer::new(1)?;
            add(queue, &sum3, &next, [&current; 3])?;
            current = next;
        }
        expect(&current, tripled(STEPS))
    })
}

pub fn roundtrip(Bench { queue, program }: &Bench) -> Result<f64> {
    const TRIPS: u32 = 1024;
    let bump = program.kernel("bump")?;
    per_unit(RUNS, TRIPS as usize, || {
        let count = cell(0);
        (1..=TRIPS).try_for_each(|trip| change(queue, &bump, &count).and_then(|()| expect(&count, trip)))
    })
}

pub fn host_task(Bench { queue, program }: &Bench) -> Result<f64> {
    const TASKS: u32 = 512;
    let bump = program.kernel("bump")?;
    per_unit(RUNS, TASKS as usize, || {
        let count = cell(0);
        for _ in 0..TASKS {
            change(queue, &bump, &count)?;
            queue.host_task(count.read_write(), |mut count| count[0] += 1)?;
        }
        expect(&count, 2 * TASKS)
    })
}

pub fn usm_chain(Bench { queue, program }: &Bench) -> Result<f64> {
    let (bump, count) = (program.kernel("bump")?, queue.malloc_shared::<u32, 1>(1)?);
    per_unit(RUNS, KERNELS, || {
        count.host_write()?[0] = 0;
        (0..KERNELS).try_for_each(|_| change(queue, &bump, &count))?;
        expect(&count, KERNELS as u32)
    })
}

pub fn long_independent(Bench { queue, program }: &Bench) -> Result<f64> {
    let spin = program.kernel("spin")?;
    let spun = (0..100_000).fold(1u32, |x, _| x.wrapping_mul(1_664_525).wrapping_add(x >> 7));
    per_unit(RUNS, BUFFERS, || {
        let values = cells(BUFFERS, 1);
        values.iter().try_for_each(|value| change(queue, &spin, value))?;
        values.iter().try_for_each(|value| expect(value, spun))
    })
}

/// Replays a graph of `RECORDED` kernels, which takes `inputs` from `start` to `end`.
fn replay(queue: &Queue, graph: &Graph, inputs: &[Cell], start: u32, end: u32) -> Result<f64> {
    per_unit(RUNS, KERNELS, || {
        inputs.iter().try_for_each(|input| input.discard_write().host().map(|mut input| input[0] = start))?;
        (0..KERNELS / RECORDED).try_for_each(|_| queue.replay(graph).map(drop))?;
        expect(&inputs[0], end)
    })
}

pub fn replay_chain(Bench { queue, program }: &Bench) -> Result<f64> {
    let (bump, count) = (program.kernel("bump")?, cell(0));
    let graph = queue.record(|queue| (0..RECORDED).try_for_each(|_| change(queue, &bump, &count)))?;
    replay(queue, &graph, &[count], 0, KERNELS as u32)
}

pub fn replay_stencil(Bench { queue, program }: &Bench) -> Result<f64> {
    let (sum3, rows) = (program.kernel("sum3")?, [cells(WIDTH, 1), cells(WIDTH, 0)]);
    let graph = queue.record(|queue| sweep(queue, &sum3, &rows, RECORDED / WIDTH))?;
    replay(queue, &graph, &rows[0], 1, tripled(KERNELS / WIDTH))
}
