//! `clblast [SIZE]`: `relu((x - MEAN) w)`, with the product from CLBlast's GEMM between two kernels.
//!
//! The library gets an OpenCL queue and memory objects, and accessors order its work like any command's.
//! It is loaded at run time; on Debian, install `libclblast-dev`.

use std::error::Error;
use std::ffi::c_int;

use syclone::interop::Native;
use syclone::interop::opencl3::memory::ClMem;
use syclone::interop::opencl3::types::{cl_command_queue, cl_event, cl_mem};
use syclone::prelude::*;

const MEAN: f32 = 4.0;
const ROW_MAJOR: c_int = 101;
const NO_TRANSPOSE: c_int = 111;

/// `CLBlastSgemm` of `clblast_c.h`. A matrix is a memory object, an offset and a row pitch.
#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    layout: c_int, transpose_a: c_int, transpose_b: c_int, m: usize, n: usize, k: usize,
    alpha: f32, a: cl_mem, usize, usize, b: cl_mem, usize, usize,
    beta: f32, c: cl_mem, usize, usize,
    queue: *mut cl_command_queue, event: *mut cl_event,
) -> c_int;

fn load_sgemm() -> Result<Sgemm, libloading::Error> {
    // SAFETY: the function has this type, and its library is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(libloading::library_filename("clblast"))?));
        library.get::<Sgemm>(b"CLBlastSgemm").map(|symbol| *symbol)
    }
}

/// Enqueues the product of a command's first two accessors into its third.
///
/// # Safety
///
/// Each of the three is an `n` × `n` matrix with no gaps between its rows.
unsafe fn multiply(sgemm: Sgemm, native: &Native<'_>, n: usize) -> Result<(), Box<dyn Error>> {
    let [(a, a_at), (b, b_at), (c, c_at)] = [native.buffer::<f32>(0)?, native.buffer(1)?, native.buffer(2)?];
    #[rustfmt::skip]
    // SAFETY: the caller's promise.
    let status = unsafe {
        sgemm(
            ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, n, n, n,
            1.0, a.get(), a_at, n, b.get(), b_at, n,
            0.0, c.get(), c_at, n,
            &mut native.queue().get(), std::ptr::null_mut(),
        )
    };
    if status == 0 { Ok(()) } else { Err(format!("CLBlast returned the status {status}").into()) }
}

fn main() -> Result<(), Box<dyn Error>> {
    let n: usize = std::env::args().nth(1).map_or(Ok(128), |n| n.parse())?;
    let sgemm = load_sgemm().map_err(|error| format!("this example needs CLBlast: {error}"))?;
    let queue = Queue::new()?;
    println!("running on {}", queue.device());
    let program = queue.build(include_str!("layer.cl"))?;

    // Sums of small whole numbers are exact in any order.
    let x_at = |[i, k]: [usize; 2]| ((i + 2 * k) % 9) as f32;
    let w_at = |[k, j]: [usize; 2]| ((k * j) % 7) as f32 - 3.0;
    let (x, w) = (Buffer::from_fn([n, n], x_at)?.named("x"), Buffer::from_fn([n, n], w_at)?.named("w"));
    let y = Buffer::<f32, 2>::new([n, n])?.named("y");

    // SAFETY: each item touches its own element, and the matrices are whole buffers of one shape.
    unsafe {
        queue.parallel_for(x.len(), &program.kernel("center")?, (x.read_write(), MEAN))?;
        let matrices = (x.read(), w.read(), y.write());
        queue.submit(|h| h.name("gemm").native(matrices, move |native| multiply(sgemm, native, n)))?;
        queue.parallel_for(y.len(), &program.kernel("relu")?, y.read_write())?;
    }

    let y = y.host_read()?;
    for (i, j) in (0..n * n).map(|at| (at / n, at % n)) {
        let product: f32 = (0..n).map(|k| (x_at([i, k]) - MEAN) * w_at([k, j])).sum();
        assert_eq!(y[[i, j]], product.max(0.0), "element [{i}, {j}]");
    }
    println!("all {n} × {n} values are right");
    Ok(())
}
