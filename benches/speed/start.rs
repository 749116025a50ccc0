//! How long a new process takes to build a program, run one kernel and read its result.

use std::ffi::OsString;
use std::process::Command;
use std::sync::LazyLock;

use syclone::Result;
use syclone::prelude::*;

use crate::{Bench, KERNELS, timing};

/// Makes a process a child, and its program differ from all others by this number.
const VARIANT: &str = "SYCLONE_BENCH_VARIANT";

/// Some loaders cut the process's own `OCL_ICD_FILENAMES` short, and a child would then see other devices.
static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| std::env::vars_os().collect());

/// Call it before OpenCL is loaded.
pub fn is_child() -> bool {
    LazyLock::force(&ENVIRONMENT);
    std::env::var_os(VARIANT).is_some()
}

pub fn child() -> Result<()> {
    let (queue, variant) = (Queue::new()?, std::env::var(VARIANT).unwrap_or_default());
    let time = timing::once(|| {
        let bump = queue.build(format!("{KERNELS}\nconstant ulong variant = {variant}ul;"))?.kernel("bump")?;
        let count = Buffer::from_vec(vec![0u32]);
        // SAFETY: the kernel touches the one element.
        unsafe { queue.parallel_for(1, &bump, count.read_write()) }?;
        count.host_read().map(|count| assert_eq!(count[0], 1))
    })?;
    println!("{time}");
    Ok(())
}

fn in_new_process(variant: u64) -> Result<f64> {
    let mut child = Command::new(std::env::current_exe().expect("the benchmark can find itself"));
    child.envs(ENVIRONMENT.iter().cloned()).env(VARIANT, variant.to_string());
    let output = child.output().expect("the benchmark can start itself");
    let time = String::from_utf8_lossy(&output.stdout).trim().parse();
    Ok(time.unwrap_or_else(|_| panic!("the child failed: {}", String::from_utf8_lossy(&output.stderr))))
}

pub fn cold(_: &Bench) -> Result<f64> {
    timing::median(3, || in_new_process(fastrand::u64(..)))
}

/// The run that warms up fills the cache.
pub fn warm(_: &Bench) -> Result<f64> {
    let variant = fastrand::u64(..);
    timing::median(5, || in_new_process(variant))
}
