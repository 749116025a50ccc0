//! `conjugate_gradient [SIDE]`: solves Poisson's equation on a square grid, as a sparse system `A x = b`.
//!
//! The solver's scalars stay on the device, so a round of iterations is a graph with no wait in it.

mod solver;

use solver::{Solver, Sparse, squared_norm};
use syclone::prelude::*;

/// The residual to reach, relative to `b`.
const TOLERANCE: f32 = 1e-5;
/// The host looks at the residual after this many iterations.
const ROUND: usize = 10;

/// The solution, and the iterations that it took.
fn solve(queue: &Queue, a: &Sparse, b: &[f32]) -> syclone::Result<(Vec<f32>, usize)> {
    let (Solver { round, x, rr }, n, bb) = (Solver::new(queue, a, b, ROUND)?, b.len(), squared_norm(b.iter().copied()));
    println!("steps in a round of {ROUND} iterations: {}", round.steps().len());

    let mut iterations = 0;
    while iterations < n && rr.host_read()?[0] > TOLERANCE.powi(2) * bb {
        queue.replay(&round)?;
        iterations += ROUND;
    }
    Ok((x.to_vec()?, iterations))
}

pub(crate) fn main() -> Result<(), Box<dyn std::error::Error>> {
    let side: usize = std::env::args().nth(1).map_or(Ok(128), |side| side.parse())?;
    let queue = Queue::new()?;
    println!("running on {}", queue.device());

    let a = Sparse::laplacian(side);
    let b = a.times(&(0..side * side).map(|i| (i * i % 17) as f32 - 8.0).collect::<Vec<_>>());
    let (x, iterations) = solve(&queue, &a, &b)?;

    // The solver only estimates its residual, so the host computes the true one.
    let residual = squared_norm(a.times(&x).iter().zip(&b).map(|(ax, b)| ax - b)).sqrt();
    assert!(residual <= 2.0 * TOLERANCE * squared_norm(b).sqrt(), "the residual is {residual}");
    println!("{} unknowns are right after {iterations} iterations, with a residual of {residual:.1e}", x.len());
    Ok(())
}
