//! `fibonacci [N]`: a graph that recursion builds. Each number is a buffer, and is computed once.
//!
//! Run it with `SYCLONE_DOT=fibonacci.dot` to see the graph.

use std::process::ExitCode;

use syclone::Result;
use syclone::compat::RunOnce;
use syclone::prelude::*;

/// The next one is too large for an `int`.
const LARGEST: usize = 46;

fn fibonacci(n: usize, queue: &Queue, program: &Program, known: &RunOnce<usize, Buffer<i32>>) -> Result<Buffer<i32>> {
    known.run_once(n, || {
        let result = Buffer::new(1)?.named(n.to_string());
        queue.submit(|h| {
            h.name(format!("fibonacci {n}"));
            if n < 2 {
                // SAFETY: the kernel writes the one element.
                return unsafe { h.single_task(&program.kernel("set")?, (result.discard_write(), n)) };
            }
            let (a, b) = (fibonacci(n - 2, queue, program, known)?, fibonacci(n - 1, queue, program, known)?);
            // SAFETY: the kernel touches the one element of each.
            unsafe { h.single_task(&program.kernel("add")?, (result.discard_write(), a.read(), b.read())) }
        })?;
        Ok(result)
    })
}

pub(crate) fn main() -> Result<ExitCode> {
    let argument = std::env::args().nth(1).unwrap_or("4".into());
    let Ok(n @ 0..=LARGEST) = argument.parse() else {
        eprintln!("N must be from 0 to {LARGEST}, so that the result fits an int, but it is {argument:?}");
        return Ok(ExitCode::from(2));
    };
    let queue = Queue::new()?;
    println!("running on {}", queue.device());
    let (program, known) = (queue.build(include_str!("fibonacci.cl"))?, RunOnce::new());

    let result = fibonacci(n, &queue, &program, &known)?;
    queue.host_task(result.read(), move |result| {
        let (expected, _) = (0..n).fold((0i64, 1), |(a, b), _| (b, a + b));
        assert_eq!(i64::from(result[0]), expected);
        println!("fibonacci({n}) = {}", result[0]);
    })?;
    queue.wait()?;
    println!("{} kernels ran", known.len());
    Ok(ExitCode::SUCCESS)
}
