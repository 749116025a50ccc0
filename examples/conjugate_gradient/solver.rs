//! The sparse matrix, and a round of iterations of the solver as a graph.

use syclone::prelude::*;

pub const KERNELS: &str = include_str!("conjugate_gradient.cl");

/// A matrix in compressed rows: row `i` has the entries `starts[i]..starts[i + 1]`.
pub struct Sparse {
    pub starts: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f32>,
}

impl Sparse {
    pub fn laplacian(side: usize) -> Self {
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

    pub fn times(&self, x: &[f32]) -> Vec<f32> {
        let term = |at: u32| self.values[at as usize] * x[self.columns[at as usize] as usize];
        self.starts.array_windows().map(|&[start, end]| (start..end).map(term).sum()).collect()
    }
}

pub fn squared_norm(vector: impl IntoIterator<Item = f32>) -> f32 {
    vector.into_iter().map(|value| value * value).sum()
}

pub struct Solver {
    pub round: Graph,
    /// The solution so far.
    pub x: Buffer<f32>,
    /// The square of its residual.
    pub rr: Buffer<f32>,
}

impl Solver {
    /// Records a round of this many `iterations`.
    pub fn new(queue: &Queue, a: &Sparse, b: &[f32], iterations: usize) -> syclone::Result<Self> {
        let program = queue.build(KERNELS)?;
        let (multiply, advance, turn) =
            (program.kernel("multiply")?, program.kernel("advance")?, program.kernel("turn")?);
        let (n, bb, sum) = (b.len(), squared_norm(b.iter().copied()), Operator::sum());

        let [starts, columns] = [&a.starts, &a.columns].map(|indices| Buffer::from_slice(indices));
        let values = Buffer::from_slice(&a.values);
        let [r, p] = ["r", "p"].map(|name| Buffer::from_slice(b).named(name));
        let (x, q) = (Buffer::<f32>::new(n)?.named("x"), Buffer::<f32>::new(n)?.named("q"));
        let [rr, old_rr, pq] = ["rr", "old rr", "pq"].map(|name| Buffer::from_slice(&[bb]).named(name));

        // SAFETY: the matrix's indices are in range. Each item writes its own elements, and the first one `old_rr`.
        let iterate = |queue: &Queue| unsafe {
            let a = (starts.read(), columns.read(), values.read());
            let scalars = (rr.read(), old_rr.discard_write(), pq.discard_write().reduction(&sum));
            queue.parallel_for(n, &multiply, (a, p.read(), q.discard_write(), scalars))?;
            let vectors = (p.read(), q.read(), x.read_write(), r.read_write());
            queue.parallel_for(n, &advance, (old_rr.read(), pq.read(), vectors, rr.discard_write().reduction(&sum)))?;
            queue.parallel_for(n, &turn, (rr.read(), old_rr.read(), r.read(), p.read_write())).map(drop)
        };
        let round = queue.record(|queue| (0..iterations).try_for_each(|_| iterate(queue)))?;
        Ok(Self { round, x, rr })
    }
}
