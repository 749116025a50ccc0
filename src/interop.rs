//! Working with `opencl3` objects, both ways. Each side holds a reference of its own.
//!
//! ```
//! # use syclone::prelude::*;
//! let queue = Queue::new()?;
//! let data = Buffer::<u32>::new(4)?;
//! // SAFETY: the closure enqueues one fill, of the accessor's own bytes.
//! queue.submit(|h| unsafe {
//!     h.native(data.discard_write(), |native| {
//!         let (mut memory, offset) = native.buffer::<u32>(0)?;
//!         native.queue().enqueue_fill_buffer(&mut memory, &[7], offset * 4, 16, &[])?;
//!         Ok::<(), syclone::Error>(())
//!     })
//! })?;
//! assert_eq!(data.to_vec()?, [7; 4]);
//! # Ok::<(), syclone::Error>(())
//! ```

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytemuck::Pod;
pub use opencl3;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::ClMem;
use parking_lot::Mutex;

use crate::driver::{self, Address, DeviceId, Enqueue, Memory, Raw};
use crate::error::{ensure, error};
use crate::memory::{Binding, Block, Home, Placement, Region, Storage};
use crate::program::Code;
use crate::schedule::{Op, Ops, Work};
use crate::{Accessors, Buffer, Device, Error, Event, Handler, Kernel, Platform, Program, Queue, Result, TaskResult};

impl From<opencl3::error_codes::ClError> for Error {
    fn from(error: opencl3::error_codes::ClError) -> Self {
        driver::failure("an OpenCL call", error.0)
    }
}

impl Device {
    /// A device of the user's own context, whose objects syclone can then take. The context is kept until
    /// the process ends.
    ///
    /// # Safety
    ///
    /// The context must be live.
    pub unsafe fn from_native(context: &Context, device: &opencl3::device::Device) -> Result<Self> {
        let ids: Vec<DeviceId> = context.devices().iter().map(|&id| DeviceId(id as usize)).collect();
        // SAFETY: the caller's promise.
        let platform = unsafe { Platform::adopt(context.get(), &ids)? };
        let found = platform.devices().iter().find(|known| known.id().raw() == device.id());
        found.copied().ok_or_else(|| error!(Invalid, "the device is not in that context"))
    }

    /// The OpenCL device.
    pub fn native(&self) -> opencl3::device::Device {
        opencl3::device::Device::new(self.id().raw())
    }

    /// The context that syclone uses for this device.
    pub fn native_context(&self) -> Result<Context> {
        let ids: Vec<Raw> = self.platform().devices().iter().map(|device| device.id().raw()).collect();
        Ok(Context::new(self.context()?.share()?, &ids))
    }
}

impl Queue {
    /// A queue on the device and context of an OpenCL queue, which is finished first and then left alone.
    ///
    /// # Safety
    ///
    /// Both must be live.
    pub unsafe fn from_native(context: &Context, queue: &CommandQueue) -> Result<Self> {
        ensure!(queue.context()? == context.get(), Invalid, "the queue is not of that context");
        // Unlike `clFinish` on rusticl 22.3, a marker also waits for what was flushed before.
        // SAFETY: the wait list is empty.
        let marker = unsafe { queue.enqueue_marker_with_wait_list(&[]) }?;
        queue.flush().and_then(|()| marker.wait())?;
        // SAFETY: the caller's promise.
        Self::on(unsafe { Device::from_native(context, &opencl3::device::Device::new(queue.device()?))? })
    }
}

impl<T: Pod> Buffer<T> {
    /// A buffer that lives in a memory object of `device`'s context, and starts with its contents.
    ///
    /// Commands on that context work in the object itself. After the host has written, a
    /// [`prefetch`](Queue::prefetch) brings it up to date.
    ///
    /// # Safety
    ///
    /// The object must be live and initialised. While syclone has commands on it, nothing else may use it;
    /// while the buffer lives, nothing else may write to it.
    pub unsafe fn from_native(device: Device, memory: &opencl3::memory::Buffer<T>) -> Result<Self> {
        // SAFETY: the caller's promise.
        let object = unsafe { driver::Object::retain(memory.get())? };
        ensure!(object.belongs_to(device.context()?)?, Invalid, "the memory object is not of the context of {device}");
        let bytes = object.size()? / size_of::<T>() * size_of::<T>();
        let (block, mut storage) = (Block::new(Memory::Object(object), bytes, None, None), Storage::new(bytes, None));
        storage.settle(Home::new(device, block.memory.address(), true), block, true);
        Ok(Self::over(storage, Region::run(0..bytes)))
    }
}

impl Program {
    /// A program that is built for `device`. Arguments are checked if it was built with `-cl-kernel-arg-info`.
    ///
    /// # Safety
    ///
    /// The program must be live, and of `device`'s context.
    pub unsafe fn from_native(device: Device, program: &opencl3::program::Program) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::adopt(device, program.get()) }
    }

    unsafe fn adopt(device: Device, program: Raw) -> Result<Self> {
        // SAFETY: the caller's promise.
        let program = Self::of(Code::Native(Arc::new(unsafe { driver::Program::retain(program)? }), device.platform()));
        program.build_for(device)?;
        Ok(program)
    }
}

impl Kernel {
    /// The kernel of the same name and program, without the arguments that were set.
    ///
    /// # Safety
    ///
    /// The kernel must be live, and of `device`'s context.
    pub unsafe fn from_native(device: Device, kernel: &opencl3::kernel::Kernel) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Program::adopt(device, kernel.program()?) }?.kernel(&kernel.function_name()?)
    }

    /// A new OpenCL kernel object for `device`, with no arguments set.
    pub fn native(&self, device: Device) -> Result<opencl3::kernel::Kernel> {
        Ok(opencl3::kernel::Kernel::new(ManuallyDrop::new(self.on(device)?.new_instance()?).raw()))
    }
}

impl Event {
    /// An event that ends with an OpenCL event of any context. Flush that one's queue first.
    ///
    /// # Safety
    ///
    /// The event must be live.
    pub unsafe fn from_native(event: &opencl3::event::Event) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self::following(unsafe { driver::Event::retain(event.get())? }))
    }

    /// An OpenCL event for a wait list, or `None` if the command has ended. This blocks while the command
    /// is held behind the host.
    pub fn native(&self) -> Result<Option<opencl3::event::Event>> {
        self.unresolved().map(|node| node.wait()).transpose()?;
        let Some(event) = self.point().and_then(|point| point.lane.poll(point.position)) else {
            return self.wait().map(|()| None);
        };
        // SAFETY: the lane's event is live.
        Ok(Some(opencl3::event::Event::new(ManuallyDrop::new(unsafe { driver::Event::retain(event.raw())? }).raw())))
    }
}

/// What a [native command](Handler::native) works with.
pub struct Native<'a> {
    queue: ManuallyDrop<CommandQueue>,
    bindings: &'a [Binding<'a>],
}

impl Native<'_> {
    /// An in-order queue on which all that the command depends on comes first.
    pub fn queue(&self) -> &CommandQueue {
        &self.queue
    }

    /// The memory object of the accessor at this place among the command's, and its offset there in elements.
    pub fn buffer<T>(&self, index: usize) -> Result<(opencl3::memory::Buffer<T>, usize)> {
        let location = self
            .bindings
            .get(index)
            .map(|binding| binding.location)
            .filter(|location| location.address != Address::NULL);
        let Some((Address::Object(object), offset)) = location.map(|location| (location.address, location.offset))
        else {
            return Err(error!(Invalid, "the command's accessor {index} is missing, empty or a token"));
        };
        ensure!(
            offset % size_of::<T>().max(1) == 0,
            Shape,
            "accessor {index} does not start at a whole element of its memory object"
        );
        // SAFETY: the binding's object is live.
        let shared = ManuallyDrop::new(unsafe { driver::Object::retain(object)? });
        Ok((opencl3::memory::Buffer::new(shared.raw()), offset / size_of::<T>().max(1)))
    }
}

impl Handler<'_> {
    /// A command made of the user's own OpenCL calls, such as a library's, inside the graph.
    ///
    /// `enqueue` runs on any thread, once the driver has all that comes first. The command ends when what
    /// it has put into [`Native::queue`] does.
    ///
    /// # Safety
    ///
    /// What it enqueues must keep to the accessors as a kernel must. It must not call syclone, or wait for
    /// another thread.
    pub unsafe fn native<R: TaskResult>(
        &mut self,
        accessors: impl Accessors,
        mut enqueue: impl FnMut(&Native<'_>) -> R + Send + 'static,
    ) -> Result<()> {
        self.act(|handler| {
            let first = handler.command.uses.len();
            accessors.declare(&mut handler.command.uses)?;
            handler.command.uses[first..]
                .iter_mut()
                .filter(|used| used.needs_memory())
                .for_each(|used| used.placement = Placement::Object);
            let call = move |calls: &mut Enqueue<'_>, bindings: &[Binding<'_>]| {
                calls.barrier()?;
                let native = Native {
                    queue: ManuallyDrop::new(CommandQueue::new(calls.queue.raw(), 3)),
                    bindings: &bindings[first..],
                };
                let outcome = catch_unwind(AssertUnwindSafe(|| enqueue(&native).into_result()));
                calls.barrier().and(outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic))))
            };
            Ok(Work::Device(Ops::One(Op::Native(Arc::new(Mutex::new(call))))))
        })
    }
}
