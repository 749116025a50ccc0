//! Workloads on large arrays, which measure bandwidth.

use approx::relative_eq;
use syclone::Result;
use syclone::prelude::*;

use crate::{Bench, per_unit, timing};

const RUNS: usize = 5;
const INITIAL: f32 = 0.5;
const TRANSFER_BYTES: usize = 1 << 30;

fn is_gpu(queue: &Queue) -> bool {
    queue.device().has(Aspect::Gpu)
}

fn arrays<const N: usize>(queue: &Queue) -> Result<[Buffer<f32>; N]> {
    let make = |_| {
        let array = Buffer::new(if is_gpu(queue) { 1 << 28 } else { 1 << 24 })?;
        queue.fill(array.discard_write(), INITIAL).map(|_| array)
    };
    Ok((0..N).map(make).collect::<Result<Vec<_>>>()?.try_into().expect("there are N"))
}

fn expect(array: &Buffer<f32>, expected: f32) -> Result<()> {
    array
        .host_read()
        .map(|array| assert!(array.iter().all(|&value| relative_eq!(value, expected, max_relative = 1e-5))))
}

/// `rounds` of `round`, and a wait.
fn per_round(queue: &Queue, rounds: usize, round: impl Fn() -> Result<Event>) -> Result<f64> {
    per_unit(RUNS, rounds, || (0..rounds).try_for_each(|_| round().map(drop)).and_then(|()| queue.wait()))
}

fn triad_short_by(Bench { queue, program }: &Bench, missing: usize) -> Result<f64> {
    let (triad, [a, b, c]) = (program.kernel("triad")?, arrays(queue)?);
    let length = a.len() - missing;
    // SAFETY: each item touches its own elements.
    let time = per_round(queue, 10, || unsafe { queue.parallel_for(length, &triad, (a.write(), b.read(), c.read())) })?;
    expect(&a.sub_buffer(..length)?, 4.0 * INITIAL)?;
    expect(&a.sub_buffer(length..)?, INITIAL).map(|()| time)
}

pub fn triad(bench: &Bench) -> Result<f64> {
    triad_short_by(bench, 0)
}

pub fn triad_prime(bench: &Bench) -> Result<f64> {
    triad_short_by(bench, if is_gpu(bench.queue) { 57 } else { 3 })
}

pub fn reduce(Bench { queue, .. }: &Bench) -> Result<f64> {
    const ROUNDS: usize = 5;
    let ([x], total, sum) = (arrays(queue)?, Buffer::<f32>::new(1)?, Operator::sum());
    per_unit(RUNS, ROUNDS, || {
        (0..ROUNDS).try_for_each(|_| queue.reduce(x.read(), total.discard_write(), &sum).map(drop))?;
        expect(&total, x.len() as f32 * INITIAL)
    })
}

fn stream_round(queue: &Queue, program: &Program, [a, b, c]: &[Buffer<f32>; 3]) -> Result<Event> {
    // SAFETY: in all four kernels each item touches its own elements, and writes the one of its output.
    unsafe {
        let (read, write) =
            (|x: &Buffer<f32>| x.read().element_wise(), |x: &Buffer<f32>| x.discard_write().element_wise());
        queue.parallel_for(a.len(), &program.kernel("stream_copy")?, (read(a), write(c)))?;
        queue.parallel_for(a.len(), &program.kernel("stream_mul")?, (write(b), read(c)))?;
        queue.parallel_for(a.len(), &program.kernel("stream_add")?, (read(a), read(b), write(c)))?;
        queue.parallel_for(a.len(), &program.kernel("stream_triad")?, (write(a), read(b), read(c)))
    }
}

fn streamed(queue: &Queue, a: &Buffer<f32>, round: impl Fn() -> Result<Event>) -> Result<f64> {
    const ROUNDS: usize = 5;
    let time = per_round(queue, ROUNDS, round)?;
    expect(a, INITIAL * 0.96f32.powi(((RUNS + 1) * ROUNDS) as i32)).map(|()| time)
}

pub fn stream(Bench { queue, program }: &Bench) -> Result<f64> {
    let arrays = arrays(queue)?;
    streamed(queue, &arrays[0], || stream_round(queue, program, &arrays))
}

pub fn replay_stream(Bench { queue, program }: &Bench) -> Result<f64> {
    let arrays = arrays(queue)?;
    let graph = queue.record(|queue| stream_round(queue, program, &arrays).map(drop))?;
    streamed(queue, &arrays[0], || queue.replay(&graph))
}

/// Takes a `Vec` to the device, changes it all there, and takes it back. Gives the time of one of the two ways.
fn transfer(Bench { queue, program }: &Bench, way: usize) -> Result<f64> {
    let (bump, mut values, mut trips) = (program.kernel("bump")?, vec![1u32; TRANSFER_BYTES / 4], 0);
    let time = timing::median(RUNS, || {
        let buffer = Buffer::from_vec(std::mem::take(&mut values));
        let up = timing::once(|| queue.prefetch(buffer.read())?.wait())?;
        // SAFETY: each item touches its own element.
        unsafe { queue.parallel_for(buffer.len(), &bump, buffer.read_write()) }?.wait()?;
        let down = timing::once(|| buffer.into_vec().map(|all| values = all))?;
        trips += 1;
        Ok([up, down][way])
    })?;
    assert!(values.len() == TRANSFER_BYTES / 4 && values.iter().all(|&value| value == 1 + trips));
    Ok(time)
}

pub fn upload(bench: &Bench) -> Result<f64> {
    transfer(bench, 0)
}

pub fn download(bench: &Bench) -> Result<f64> {
    transfer(bench, 1)
}
