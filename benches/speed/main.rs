//! `cargo bench --bench speed [-- NAME...]`: a line for each workload, `name microseconds-per-unit`.
//!
//! Each runs on the default queue with default settings, includes its last wait, and checks its result.
//! The sizes are those of ../peers/workloads.h.

mod large;
mod small;
mod start;
#[path = "../timing.rs"]
mod timing;

use syclone::Result;
use syclone::prelude::*;

const KERNELS: &str = include_str!("../kernels.cl");

struct Bench {
    queue: &'static Queue,
    program: Program,
}

type Workload = fn(&Bench) -> Result<f64>;

const WORKLOADS: &[(&str, Workload)] = &[
    ("chain", small::chain),
    ("independent", small::independent),
    ("stencil", small::stencil),
    ("temporaries", small::temporaries),
    ("roundtrip", small::roundtrip),
    ("host_task", small::host_task),
    ("usm_chain", small::usm_chain),
    ("long_independent", small::long_independent),
    ("replay_chain", small::replay_chain),
    ("replay_stencil", small::replay_stencil),
    ("triad_16M", large::triad),
    ("triad_16M_prime", large::triad_prime),
    ("reduce_16M", large::reduce),
    ("stream", large::stream),
    ("replay_stream", large::replay_stream),
    ("upload", large::upload),
    ("download", large::download),
    ("cold_start", start::cold),
    ("warm_start", start::warm),
];

fn main() -> Result<()> {
    if start::is_child() {
        return start::child();
    }
    let queue = Queue::global()?;
    println!("# syclone on {}", queue.device());
    let bench = Bench { queue, program: queue.build(KERNELS)? };
    for (name, workload) in WORKLOADS.iter().filter(|(name, _)| timing::wanted(name)) {
        println!("{name} {:.3}", workload(&bench)?);
    }
    Ok(())
}

/// The median time of `run`, for each of its `units`.
fn per_unit(runs: usize, units: usize, mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    Ok(timing::median(runs, || timing::once(&mut run))? / units as f64)
}
