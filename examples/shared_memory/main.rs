//! Shared allocations: filled on the host, added on the default queue, and read on the host again.

use syclone::compat::shared_memory;
use syclone::prelude::*;

const N: usize = 100;

pub(crate) fn main() -> syclone::Result<()> {
    let queue = Queue::global()?;
    println!("running on {}", queue.device());
    let add = queue.build(include_str!("add.cl"))?.kernel("add")?;

    let (a, b, sum): (Usm<f32>, Usm<f32>, Usm<f32>) = (shared_memory(N)?, shared_memory(N)?, shared_memory(N)?);
    {
        let (mut a, mut b) = (a.host_write()?, b.host_write()?);
        for i in 0..N {
            a[i] = i as f32;
            b[i] = 2.0;
        }
    }

    // SAFETY: each item touches its own elements.
    unsafe { queue.parallel_for(N, &add, (a.read(), b.read(), sum.discard_write())) }?;

    // No wait is needed: a host accessor waits for the data's writers.
    let sum = sum.host_read()?;
    for i in 0..N {
        assert_eq!(sum[i], i as f32 + 2.0, "element {i}");
    }
    println!("all {N} values are right");
    Ok(())
}
