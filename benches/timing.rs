//! Timing for the benchmarks: one run to warm up, then the median of several.

use std::time::Instant;

use syclone::Result;

/// The names on the command line, without the flags that cargo adds. None means all.
pub fn wanted(name: &str) -> bool {
    let mut names = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).peekable();
    names.peek().is_none() || names.any(|wanted| wanted == name)
}

/// The microseconds that `run` takes.
pub fn once(run: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    run().map(|()| start.elapsed().as_secs_f64() * 1e6)
}

/// The median of what `measure` gives.
pub fn median(runs: usize, mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    measure()?;
    Ok(middle((0..runs).map(|_| measure()).collect::<Result<_>>()?))
}

pub fn middle(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
