//! The heat equation on a square plate: split over devices, and on the host.

use syclone::Result;
use syclone::prelude::*;

const RATE: f32 = 0.2;

fn first_temperature(i: usize, j: usize) -> f32 {
    20.0 + ((7 * i + 3 * j * j) % 61) as f32
}

/// The temperatures, of which each queue computes a band of rows.
pub struct Plate {
    pub now: Buffer<f32, 2>,
    next: Buffer<f32, 2>,
    diffuse: Kernel,
}

impl Plate {
    pub fn new(side: usize) -> Result<Self> {
        Ok(Self {
            now: Buffer::from_fn([side; 2], |[i, j]| first_temperature(i, j))?.named("even steps"),
            next: Buffer::new([side; 2])?.named("odd steps"),
            diffuse: Program::new(include_str!("heat.cl"))?.kernel("diffuse")?,
        })
    }

    /// Submits some steps. A band needs one row of each neighbouring band, and only those rows move.
    pub fn advance(&mut self, queues: &[Queue], steps: usize) -> Result<()> {
        let Self { now, next, diffuse } = self;
        for _ in 0..steps {
            // SAFETY: an item reads cells up to one away from its own, and writes its own.
            unsafe {
                syclone::split(queues, now.shape(), diffuse, |band| {
                    (RATE, now.read().neighborhood(band, 1), next.discard_write().own(band))
                })
            }?;
            std::mem::swap(now, next);
        }
        Ok(())
    }
}

/// The temperatures after some steps, row by row, as the host computes them.
pub fn on_host(side: usize, steps: usize) -> Vec<f32> {
    let cells = || (0..side * side).map(|cell| (cell / side, cell % side));
    (0..steps).fold(cells().map(|(i, j)| first_temperature(i, j)).collect(), |now: Vec<f32>, _| {
        let at = |i: usize, j: usize| now[i.min(side - 1) * side + j.min(side - 1)];
        let around =
            |i: usize, j: usize| at(i.saturating_sub(1), j) + at(i + 1, j) + at(i, j.saturating_sub(1)) + at(i, j + 1);
        cells().map(|(i, j)| at(i, j) + RATE * (around(i, j) - 4.0 * at(i, j))).collect()
    })
}
