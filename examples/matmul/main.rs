//! `matmul [SIZE]`: a matrix product in tiles, which each work-group brings to local memory with async copies.

use syclone::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let size: usize = std::env::args().nth(1).map_or(Ok(200), |size| size.parse())?;
    let (rows, inner, columns) = (size, size + 3, size + 7);
    let queue = Queue::new()?;
    println!("running on {}", queue.device());
    let matmul = queue.build(include_str!("matmul.cl"))?.kernel("matmul")?;
    let tile = 1 << matmul.info(queue.device())?.max_work_group_size.isqrt().min(16).ilog2();

    // Sums of small whole numbers are exact in any order.
    let a_at = |i: usize, k: usize| ((3 * i + k) % 11) as f32 - 5.0;
    let b_at = |k: usize, j: usize| ((k + 5 * j) % 13) as f32 - 6.0;
    let a = Buffer::from_fn([rows, inner], |[i, k]| a_at(i, k))?.named("a");
    let b = Buffer::from_fn([inner, columns], |[k, j]| b_at(k, j))?.named("b");
    let c = Buffer::<f32, 2>::new([rows, columns])?.named("c");

    let range = NdRange::covering(c.shape(), [tile, tile]);
    let arguments = (a.read(), b.read(), c.discard_write(), [Local::<f32>::new(tile * tile); 2]);
    // SAFETY: the kernel stays within the views and the tiles, and each element of `c` has one item.
    unsafe { queue.parallel_for(range, &matmul, arguments) }?;

    for (i, row) in c.host_read()?.rows().enumerate() {
        for (j, &value) in row.iter().enumerate() {
            assert_eq!(value, (0..inner).map(|k| a_at(i, k) * b_at(k, j)).sum::<f32>(), "element [{i}, {j}]");
        }
    }
    println!("all {rows} × {columns} values are right, from tiles of {tile} × {tile}");
    Ok(())
}
