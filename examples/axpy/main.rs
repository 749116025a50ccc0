//! `y += a * x` on borrowed arrays. The device reads `x` where it is, and `y` is written back.

use syclone::prelude::*;

const N: usize = 16;
const A: f64 = 2.75;

pub(crate) fn main() -> syclone::Result<()> {
    let queue = Queue::new()?;
    println!("running on {}", queue.device());
    if !queue.device().has(Aspect::Fp64) {
        println!("skipped: the device has no fp64");
        return Ok(());
    }
    let axpy = queue.build(include_str!("axpy.cl"))?.kernel("axpy")?;

    let x: [f64; N] = std::array::from_fn(|i| (i as f64).sin());
    let mut y: [f64; N] = std::array::from_fn(|i| (i as f64).cos());

    // The scope's end waits for the kernel, and brings its results to `y`.
    syclone::scope(|s| {
        let (x, y) = (s.buffer(&x).named("x"), s.buffer_mut(&mut y).named("y"));
        // SAFETY: the kernel stays within the views, which have one length.
        unsafe { queue.parallel_for(NdRange::new(2048, 32), &axpy, (A, x.read().on_host(), y.read_write())) }
    })?;

    for i in 0..N {
        let (sine, cosine) = (i as f64).sin_cos();
        approx::assert_abs_diff_eq!(x[i], sine, epsilon = 1e-12);
        approx::assert_abs_diff_eq!(y[i], cosine + A * sine, epsilon = 1e-12);
    }
    println!("all {N} values are right");
    Ok(())
}
