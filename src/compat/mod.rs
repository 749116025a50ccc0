//! Counterparts of SYCLcompat and CUDASTF helpers, on the default queue.
//!
//! ```
//! use syclone::compat;
//! # use syclone::prelude::*;
//!
//! let ids = Program::new("kernel void ids(global int* a) { a[get_global_id(0)] = get_group_id(0); }")?.kernel("ids")?;
//! let a = compat::shared_memory::<i32, 1>(4)?;
//! // SAFETY: each item writes its own element.
//! unsafe { compat::launch(&ids, 2, 2, a.discard_write()) }?;
//! assert_eq!(a.to_vec()?, [0, 0, 1, 1]);
//! # Ok::<(), syclone::Error>(())
//! ```

mod run_once;

use bytemuck::Pod;

pub use run_once::RunOnce;

use crate::error::ensure;
use crate::{Arguments, Buffer, Event, Kernel, NdRange, Queue, Result, Shape, Usm, UsmKind, UsmOptions};

/// SYCLcompat's `shared_memory`: a shared allocation that reads as zero.
pub fn shared_memory<T: Pod, const D: usize>(shape: impl Shape<D>) -> Result<Usm<T, D>> {
    Queue::global()?.malloc_shared(shape)
}

/// SYCLcompat's `global_memory`: a device allocation that reads as zero.
pub fn global_memory<T: Pod, const D: usize>(shape: impl Shape<D>) -> Result<Usm<T, D>> {
    Queue::global()?.malloc_device(shape)
}

/// SYCLcompat's `constant_memory`: data for a kernel's `constant` pointer, within the device's limit.
pub fn constant_memory<T: Pod, const D: usize>(shape: impl Shape<D>, elements: &[T]) -> Result<Buffer<T, D>> {
    let (device, bytes) = (Queue::global()?.device(), size_of_val(elements));
    let most = device.info().max_constant_buffer;
    ensure!(bytes as u64 <= most, OutOfMemory, "{bytes} bytes of constant memory pass the limit of {most} on {device}");
    Buffer::from_slice(elements).reshape(shape)
}

/// CUDA's `cudaMallocPitch` and `cudaMalloc3D`: a device allocation whose rows are padded to
/// [`row_pitch`](Buffer::row_pitch). [`Queue::copy`] takes the pitch into account.
pub fn malloc_pitched<T: Pod, const D: usize>(shape: impl Shape<D>) -> Result<Usm<T, D>> {
    Usm::new(Queue::global()?.device(), shape, UsmOptions::new(UsmKind::Device).pitched())
}

/// CUDA's `dim3`, from a number or a tuple. Unlike a range it has the fastest dimension first, so `x` is
/// OpenCL's dimension 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3 {
    /// The fastest dimension.
    pub x: usize,
    /// The middle one.
    pub y: usize,
    /// The slowest.
    pub z: usize,
}

impl From<usize> for Dim3 {
    fn from(x: usize) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(usize, usize)> for Dim3 {
    fn from((x, y): (usize, usize)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(usize, usize, usize)> for Dim3 {
    fn from((x, y, z): (usize, usize, usize)) -> Self {
        Self { x, y, z }
    }
}

/// The range of CUDA's `<<<grid, block>>>`, for any queue: `grid` blocks of `block` threads.
pub fn blocks(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> NdRange<3> {
    let [grid, block] = [grid.into(), block.into()].map(|Dim3 { x, y, z }| [z, y, x]);
    NdRange::new([0, 1, 2].map(|axis| grid[axis].saturating_mul(block[axis])), block)
}

/// SYCLcompat's `launch`: runs `kernel` over [`blocks`] on the default queue.
///
/// # Safety
///
/// As for [`Handler::parallel_for`](crate::Handler::parallel_for).
pub unsafe fn launch(
    kernel: &Kernel,
    grid: impl Into<Dim3>,
    block: impl Into<Dim3>,
    arguments: impl Arguments,
) -> Result<Event> {
    // SAFETY: the caller's promise.
    unsafe { Queue::global()?.parallel_for(blocks(grid, block), kernel, arguments) }
}
