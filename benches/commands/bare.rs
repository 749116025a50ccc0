//! Bare OpenCL at its best: one in-order queue, no events, and arguments that are set once.

use std::ffi::c_void;
use std::ptr::null;

use syclone::interop::opencl3::command_queue::CommandQueue;
use syclone::interop::opencl3::context::Context;
use syclone::interop::opencl3::kernel::Kernel;
use syclone::interop::opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use syclone::{Device, Pod, Program, Result};

pub struct Bare {
    pub queue: CommandQueue,
    context: Context,
    device: Device,
}

pub enum Arg {
    Memory(*mut c_void),
    Uint(u32),
    Local(usize),
}

/// A kernel with its arguments and its range.
pub struct Launch(Kernel, usize, Option<usize>);

pub fn memory<T>(buffer: &Buffer<T>) -> Arg {
    Arg::Memory(buffer.get())
}

/// Turns the status of a call that makes no event into a result.
#[macro_export]
macro_rules! call {
    ($bare:expr, $function:ident($($argument:expr),*)) => {{
        let library = cl3::load_library().as_ref().expect("the library is loaded");
        let status = library.$function($bare.queue.get(), $($argument,)* 0, std::ptr::null(), std::ptr::null_mut());
        match status {
            Some(0) => Ok(()),
            other => Err(syclone::Error::from(syclone::interop::opencl3::error_codes::ClError(other.unwrap_or(-1)))),
        }
    }};
}

impl Bare {
    pub fn new(device: Device) -> Result<Self> {
        let context = device.native_context()?;
        // SAFETY: the device is of this context.
        let queue = unsafe { CommandQueue::create(&context, device.native().id(), 0) }?;
        Ok(Self { queue, context, device })
    }

    pub fn buffer<T: Pod>(&self, elements: &[T]) -> Result<Buffer<T>> {
        // SAFETY: the driver copies the slice now.
        Ok(unsafe {
            Buffer::create(&self.context, CL_MEM_COPY_HOST_PTR, elements.len(), elements.as_ptr().cast_mut().cast())
        }?)
    }

    pub fn read<T: Pod>(&self, buffer: &Buffer<T>, into: &mut [T]) -> Result<()> {
        call!(self, clEnqueueReadBuffer(buffer.get(), 1, 0, size_of_val(into), into.as_mut_ptr().cast()))
    }

    pub fn to_vec<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut elements = vec![T::zeroed(); buffer.size()? / size_of::<T>()];
        self.read(buffer, &mut elements).map(|()| elements)
    }

    /// The kernel must be sound with these arguments, for as long as it is run.
    pub unsafe fn prepare(
        &self,
        program: &Program,
        name: &str,
        args: &[Arg],
        global: usize,
        local: Option<usize>,
    ) -> Result<Launch> {
        let kernel = program.kernel(name)?.native(self.device)?;
        for (index, arg) in (0..).zip(args) {
            // SAFETY: the caller's promise.
            unsafe {
                match arg {
                    Arg::Memory(memory) => kernel.set_arg(index, memory),
                    Arg::Uint(value) => kernel.set_arg(index, value),
                    Arg::Local(bytes) => kernel.set_arg_local_buffer(index, *bytes),
                }
            }?;
        }
        Ok(Launch(kernel, global, local))
    }

    pub fn run(&self, Launch(kernel, global, local): &Launch) -> Result<()> {
        call!(
            self,
            clEnqueueNDRangeKernel(kernel.get(), 1, null(), global, local.as_ref().map_or(null(), std::ptr::from_ref))
        )
    }

    pub fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}
