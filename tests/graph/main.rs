//! Recorded graphs: a replay gives what submitting gives, whatever was merged.

#[path = "../common/mod.rs"]
mod common;

mod awkward;
mod batching;
mod commands;
mod fusion;
mod random;
mod rebinding;
mod rounding;

use std::sync::LazyLock;

use syclone::prelude::*;
use syclone::{Accessor, Arguments, LaunchRange, Merge, Pod, Result};

/// More items than a batch takes.
const WIDE: usize = 300;

fn kernel(name: &str) -> Kernel {
    static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::new(include_str!("kernels.cl")).unwrap());
    PROGRAM.kernel(name).unwrap()
}

fn launch<const D: usize>(
    queue: &Queue,
    range: impl LaunchRange<D>,
    kernel: &Kernel,
    arguments: impl Arguments,
) -> Result<()> {
    // SAFETY: every launch in these tests stays within its accessors, and has no race.
    unsafe { queue.parallel_for(range, kernel, arguments) }.map(drop)
}

fn own<T: Pod, const D: usize, M>(accessor: Accessor<T, D, M>) -> Accessor<T, D, M> {
    // SAFETY: the tests use this only where each item touches its own element.
    unsafe { accessor.element_wise() }
}

fn rebind(graph: &mut Graph, recorded: &Buffer<u32>, new: &Buffer<u32>) -> Result<()> {
    // SAFETY: the tests bring no aliasing that would make a race.
    unsafe { graph.rebind(recorded, new) }
}

/// `out = 3a + b + step`, declared element-wise.
fn blend(queue: &Queue, [a, b, out]: [&Buffer<u32>; 3], step: impl Arguments) -> Result<()> {
    launch(queue, out.len(), &kernel("blend"), (own(a.read()), own(b.read()), own(out.write()), step))
}

/// Buffers whose elements all differ.
fn numbered<const N: usize>(len: usize) -> [Buffer<u32>; N] {
    std::array::from_fn(|index| {
        Buffer::from_iter((index * len..).take(len).map(|i| i as u32)).named(format!("b{index}"))
    })
}

fn contents(buffers: &[Buffer<u32>]) -> Vec<Vec<u32>> {
    buffers.iter().map(|buffer| buffer.to_vec().unwrap()).collect()
}

/// Runs `commands` twice by replay and twice by submit, on buffers of their own, and demands the same bits.
#[track_caller]
fn replayed_like_submitted<const N: usize>(
    len: usize,
    commands: impl Fn(&Queue, &[Buffer<u32>; N]) -> Result<()>,
) -> Graph {
    let _limit = common::time_limit();
    let (queue, replayed, submitted) = (Queue::new().unwrap(), numbered(len), numbered(len));
    let graph = queue.record(|queue| commands(queue, &replayed)).unwrap();
    assert_eq!(contents(&replayed), contents(&submitted), "recording runs nothing");
    for _ in 0..2 {
        queue.replay(&graph).unwrap();
        commands(&queue, &submitted).unwrap();
    }
    assert_eq!(contents(&replayed), contents(&submitted), "{graph}");
    queue.wait().unwrap();
    graph
}

/// Demands each step's merge and number of commands.
#[track_caller]
fn assert_steps(graph: &Graph, expected: &[(Merge, usize)]) {
    let steps: Vec<_> = graph.steps().iter().map(|step| (step.merge, step.commands.len())).collect();
    assert_eq!(steps, expected, "{graph}");
}

#[track_caller]
fn assert_reason(graph: &Graph, step: usize, words: &str) {
    assert!(graph.steps()[step].reason.as_ref().is_some_and(|reason| reason.contains(words)), "{graph}");
}
