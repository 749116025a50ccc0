//! `cholesky [TILES]`: factors a matrix of `TILES` × `TILES` tiles as `L Lᵀ`.
//!
//! The loops are the serial algorithm's. What may run at once follows from the accessors alone: run it with
//! `SYCLONE_DOT=cholesky.dot` to see that.

use syclone::prelude::*;

const TILE: usize = 32;

/// A symmetric matrix that is positive definite.
fn element(i: usize, j: usize) -> f32 {
    1.0 / (1 + i.abs_diff(j)) as f32 + if i == j { 1.0 + (i % 5) as f32 } else { 0.0 }
}

/// Replaces the lower triangle of tiles with the factor's.
fn factorise(queue: &Queue, a: &[Vec<Buffer<f32, 2>>]) -> syclone::Result<()> {
    let program = queue.build(Source::new(include_str!("cholesky.cl")).define("TILE", TILE))?;
    let (factor, solve, update) = (program.kernel("factor")?, program.kernel("solve")?, program.kernel("update")?);
    for k in 0..a.len() {
        // SAFETY: the one item stays within the tile.
        queue.submit(|h| unsafe { h.name(format!("factor {k},{k}")).single_task(&factor, a[k][k].read_write()) })?;
        for i in k + 1..a.len() {
            let tiles = (a[k][k].read(), a[i][k].read_write());
            // SAFETY: each item writes its own row.
            queue.submit(|h| unsafe { h.name(format!("solve {i},{k}")).parallel_for(TILE, &solve, tiles) })?;
            for j in k + 1..=i {
                let tiles = (a[i][k].read(), a[j][k].read(), a[i][j].read_write());
                let name = format!("update {i},{j}");
                // SAFETY: each item writes its own element.
                queue.submit(|h| unsafe { h.name(name).parallel_for([TILE; 2], &update, tiles) })?;
            }
        }
    }
    Ok(())
}

/// The factor's lower triangle, as the host computes it.
fn host_factor(size: usize) -> Vec<Vec<f64>> {
    let mut l = vec![vec![0.0; size]; size];
    for i in 0..size {
        for j in 0..=i {
            let rest = f64::from(element(i, j)) - (0..j).map(|k| l[i][k] * l[j][k]).sum::<f64>();
            l[i][j] = if i == j { rest.sqrt() } else { rest / l[j][j] };
        }
    }
    l
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tiles: usize = std::env::args().nth(1).map_or(Ok(8), |tiles| tiles.parse())?;
    let queue = Queue::new()?;
    println!("running on {}", queue.device());

    let tile = |i, j| {
        let tile = Buffer::from_fn([TILE; 2], |[row, column]| element(i * TILE + row, j * TILE + column));
        tile.map(|tile| tile.named(format!("A{i},{j}")))
    };
    let a: Vec<Vec<_>> = (0..tiles).map(|i| (0..=i).map(|j| tile(i, j)).collect()).collect::<Result<_, _>>()?;
    factorise(&queue, &a)?;

    let expected = host_factor(tiles * TILE);
    for (i, j) in (0..tiles).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        for (row, values) in (i * TILE..).zip(a[i][j].host_read()?.rows()) {
            for (column, &value) in (j * TILE..=row).zip(values) {
                approx::assert_abs_diff_eq!(f64::from(value), expected[row][column], epsilon = 1e-5);
            }
        }
    }
    println!("the factor of {0} × {0} elements is right", tiles * TILE);
    Ok(())
}
