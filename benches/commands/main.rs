//! `cargo bench --bench commands [-- GROUP...]`: syclone beside the bare OpenCL calls that do the same, in one
//! process and one context. It prints a Markdown table of microseconds, and checks each result.

mod bare;
mod kernels;
mod solver;
#[path = "../timing.rs"]
mod timing;
mod transfers;

use bare::Bare;
use syclone::Result;
use syclone::prelude::*;

type Group = fn(&Queue, &Bare) -> Result<()>;

const GROUPS: &[(&str, Group)] = &[
    ("transfers", transfers::compare_all),
    ("simd", kernels::simd),
    ("algorithms", kernels::algorithms),
    ("threads", kernels::threads),
    ("solver", solver::compare_sizes),
    ("waiting", kernels::waiting),
];

fn main() -> Result<()> {
    let queue = Queue::global()?;
    let bare = Bare::new(queue.device())?;
    println!("On {}:\n\n| work | syclone | bare OpenCL | speed-up |\n| --- | ---: | ---: | ---: |", queue.device());
    GROUPS.iter().filter(|(name, _)| timing::wanted(name)).try_for_each(|(_, group)| group(queue, &bare))
}

/// Times the two in turns, since the machine's speed drifts, and prints their row. Each does `units` of work.
fn compare(
    name: &str,
    units: usize,
    mut ours: impl FnMut() -> Result<()>,
    mut bare: impl FnMut() -> Result<()>,
) -> Result<()> {
    let mut theirs = Vec::new();
    let ours = timing::median(9, || {
        theirs.push(timing::once(&mut bare)?);
        timing::once(&mut ours)
    })?;
    print_row(name, ours / units as f64, timing::middle(theirs.split_off(1)) / units as f64);
    Ok(())
}

fn print_row(name: &str, ours: f64, bare: f64) {
    println!("| {name} | {ours:.1} | {bare:.1} | {:.2}× |", bare / ours);
}

/// `count` of `step`, and then `wait`.
fn repeat<T>(
    count: usize,
    mut step: impl FnMut() -> Result<T>,
    wait: impl Fn() -> Result<()>,
) -> impl FnMut() -> Result<()> {
    move || (0..count).try_for_each(|_| step().map(drop)).and_then(|()| wait())
}
