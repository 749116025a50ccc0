//! `conjugate_gradient [SIDE]`: solves Poisson's equation on a square grid, as a sparse system `A x = b`.
//!
//! The solver's scalars stay on the device, so one iteration is a graph that replays with no wait.

use syclone::prelude::*;

/// The residual to reach, relative to `b`.
const TOLERANCE: f32 = 1e-5;
/// The host looks at the residual after this many iterations.
const ROUND: usize = 10;

/// A matrix in compressed rows: row `i` has the entries `starts[i]..starts[i + 1]`.
struct Sparse {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl Sparse {
    fn laplacian(side: usize) -> Self {
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for (i, j) in (0..side * side).map(|row| (row / side, row % side)) {
            let cross = [(i.wrapping_sub(1), j), (i, j.wrapping_sub(1)), (i, j), (i, j + 1), (i + 1, j)];
            for (k, l) in cross.into_iter().filter(|&(k, l)| k < side && l < side) {
                columns.push((k * side + l) as u32);
                values.push(if (k, l) == (i, j) { 4.0 } else { -1.0 });
            }
            starts.push(columns.len() as u32);
        }
        Self { starts, columns, values }
    }

    fn times(&self, x: &[f32]) -> Vec<f32> {
        let term = |at: u32| self.values[at as usize] * x[self.columns[at as usize] as usize];
        self.starts.windows(2).map(|row| (row[0]..row[1]).map(term).sum()).collect()
    }
}

fn squared_norm(vector: impl IntoIterator<Item = f32>) -> f32 {
    vector.into_iter().map(|value| value * value).sum()
}

/// The solution, and the iterations that it took.
fn solve(queue: &Queue, a: &Sparse, b: &[f32]) -> syclone::Result<(Vec<f32>, usize)> {
    let program = queue.build(include_str!("conjugate_gradient.cl"))?;
    let (multiply, advance, turn) = (program.kernel("multiply")?, program.kernel("advance")?, program.kernel("turn")?);
    let (n, bb, sum) = (b.len(), squared_norm(b.iter().copied()), Operator::sum());

    let [starts, columns] = [&a.starts, &a.columns].map(|indices| Buffer::from_slice(indices));
    let values = Buffer::from_slice(&a.values);
    let [r, p] = ["r", "p"].map(|name| Buffer::from_slice(b).named(name));
    let (x, q) = (Buffer::<f32>::new(n)?.named("x"), Buffer::<f32>::new(n)?.named("q"));
    let [rr, old_rr, pq] = ["rr", "old rr", "pq"].map(|name| Buffer::from_slice(&[bb]).named(name));

    // SAFETY: the matrix's indices are in range. Each item writes its own elements, and the first one `old_rr`.
    let iteration = queue.record(|queue| unsafe {
        let a = (starts.read(), columns.read(), values.read());
        let scalars = (rr.read(), old_rr.discard_write(), pq.discard_write().reduction(&sum));
        queue.parallel_for(n, &multiply, (a, p.read(), q.discard_write(), scalars))?;
        let vectors = (p.read(), q.read(), x.read_write(), r.read_write());
        queue.parallel_for(n, &advance, (old_rr.read(), pq.read(), vectors, rr.discard_write().reduction(&sum)))?;
        queue.parallel_for(n, &turn, (rr.read(), old_rr.read(), r.read(), p.read_write()))?;
        Ok(())
    })?;
    print!("an iteration runs as:\n{iteration}");

    let mut iterations = 0;
    while iterations < n && rr.host_read()?[0] > TOLERANCE.powi(2) * bb {
        for _ in 0..ROUND {
            queue.replay(&iteration)?;
        }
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
