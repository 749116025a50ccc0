//! OpenCL objects, taken and given.

use std::ptr::null_mut;

use super::data::{Model, Place, expect_number, line};
use super::work::{Gate, add_one, append, append_after, invert_view, kernel, number};
use crate::conform::case::{Case, Outcome, Verdict, expect_all, expect_eq, expect_error};
use crate::interop::opencl3::command_queue::CommandQueue;
use crate::interop::opencl3::context::Context;
use crate::interop::opencl3::error_codes::ClError;
use crate::interop::opencl3::memory::{self, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use crate::interop::opencl3::{kernel, program};
use crate::{Buffer, Device, Error, ErrorKind, Event, Kernel, Program, Queue};

pub fn cases() -> Vec<Case> {
    plain!("opencl_interop";
        own_context_is_recognised, takes_context_and_queue, takes_memory, refuses_foreign_memory, takes_program_and_kernel,
        takes_event, gives_kernel, gives_event, native_command, failing_native_command,
    )
}

impl From<ClError> for Verdict {
    fn from(error: ClError) -> Self {
        Error::from(error).into()
    }
}

/// What a user of bare OpenCL has: a context, a queue, and a memory object that holds 4 and 5.
struct Bare {
    memory: memory::Buffer<u32>,
    queue: CommandQueue,
    context: Context,
}

impl Bare {
    fn new(device: Device, context: Context) -> Outcome<Self> {
        let mut values = [4u32, 5];
        // SAFETY: the device is the context's, and the values are copied at once.
        let (queue, memory) = unsafe {
            let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
            let queue = CommandQueue::create(&context, device.native().id(), 0)?;
            (queue, memory::Buffer::create(&context, flags, 2, values.as_mut_ptr().cast())?)
        };
        Ok(Self { memory, queue, context })
    }

    fn beside(queue: &Queue) -> Outcome<Self> {
        Self::new(queue.device(), queue.device().native_context()?)
    }

    fn read(&self) -> Outcome<[u32; 2]> {
        let mut values = [0; 2];
        // SAFETY: the read blocks, and is of the object's size.
        unsafe { self.queue.enqueue_read_buffer(&self.memory, 1, 0, &mut values, &[]) }?;
        Ok(values)
    }

    /// The memory as a buffer, which the caller must not use together with `read`.
    fn buffer(&self, device: Device) -> crate::Result<Buffer<u32>> {
        // SAFETY: the object is live and initialised.
        unsafe { Buffer::from_native(device, &self.memory) }
    }
}

fn own_context_is_recognised(queue: &Queue) -> Outcome {
    let device = queue.device();
    // SAFETY: the context is live.
    expect_eq("the device", device, unsafe { Device::from_native(&device.native_context()?, &device.native()) }?)
}

fn takes_context_and_queue(queue: &Queue) -> Outcome {
    let bare = Bare::new(queue.device(), Context::from_device(&queue.device().native())?)?;
    // SAFETY: both are live.
    let adopted = unsafe { Queue::from_native(&bare.context, &bare.queue) }?;
    expect_eq("the context", bare.context.get(), adopted.device().native_context()?.get())?;
    let (object, travels) = (bare.buffer(adopted.device())?, number(0));
    for (queue, digit) in [(&adopted, 1), (queue, 2), (&adopted, 3)] {
        append(queue, &travels, digit)?;
    }
    expect_error(queue.fill(object.write(), 0), ErrorKind::Invalid, &["context"])?;
    add_one(&adopted, travels.read(), object.write())?.wait()?;
    expect_eq("the memory object", [124, 5], bare.read()?)
}

fn takes_memory(queue: &Queue) -> Outcome {
    let bare = Bare::beside(queue)?;
    let data = bare.buffer(queue.device())?;
    append(queue, &data, 2)?.wait()?;
    expect_eq("the object after a kernel", [42, 5], bare.read()?)?;
    data.host_write()?[1] = 6;
    queue.prefetch(data.read())?.wait()?;
    expect_eq("the object after a prefetch", [42, 6], bare.read()?)?;
    drop(bare);
    append(queue, &data, 1)?;
    expect_all("the buffer after the user's release", &[421, 6], &data.to_vec()?)
}

fn refuses_foreign_memory(queue: &Queue) -> Outcome {
    let bare = Bare::new(queue.device(), Context::from_device(&queue.device().native())?)?;
    expect_error(bare.buffer(queue.device()), ErrorKind::Invalid, &["context"])
}

fn takes_program_and_kernel(queue: &Queue) -> Outcome {
    let (device, data) = (queue.device(), number(4));
    let source = "kernel void twice(global uint *a) { *a *= 2; }";
    let native =
        program::Program::create_and_build_from_source(&device.native_context()?, source, "-cl-kernel-arg-info");
    let native = native.map_err(Verdict::Failed)?;
    // SAFETY: both are live, and of the device's context.
    let kernels = unsafe {
        let from_kernel = Kernel::from_native(device, &kernel::Kernel::create(&native, "twice")?)?;
        [Program::from_native(device, &native)?.kernel("twice")?, from_kernel]
    };
    drop(native);
    for twice in kernels {
        // SAFETY: the kernel touches one element, and the first launch is refused.
        let (wrong, right) = unsafe { (queue.single_task(&twice, 1u32), queue.single_task(&twice, data.read_write())) };
        expect_error(wrong, ErrorKind::Argument, &["twice"])?;
        right?;
    }
    expect_number(16, &data)
}

fn takes_event(queue: &Queue) -> Outcome {
    let mut bare = Bare::beside(queue)?;
    // SAFETY: the fill is of the object's size, and the event is live.
    let filled = unsafe {
        let native = bare.queue.enqueue_fill_buffer(&mut bare.memory, &[7], 0, 8, &[])?;
        bare.queue.flush()?;
        Event::from_native(&native)?
    };
    let data = bare.buffer(queue.device())?;
    append_after(queue, &[filled], &data, 1)?;
    expect_all("data", &[71, 7], &data.to_vec()?)
}

fn gives_kernel(queue: &Queue) -> Outcome {
    let (bare, append) = (Bare::beside(queue)?, kernel(queue, "append")?.native(queue.device())?);
    // SAFETY: the arguments are the kernel's, and it touches one element.
    unsafe {
        append.set_arg(0, &bare.memory.get())?;
        append.set_arg(1, &2u32)?;
        bare.queue.enqueue_nd_range_kernel(append.get(), 1, null_mut(), &1, &1, &[])?;
    }
    expect_eq("the memory object", [42, 5], bare.read()?)
}

fn gives_event(queue: &Queue) -> Outcome {
    let bare = Bare::beside(queue)?;
    let data = bare.buffer(queue.device())?;
    for (is_held, expected) in [(false, 42), (true, 422)] {
        let gate = is_held.then(|| Gate::new(queue, data.read())).transpose()?;
        let event = append(queue, &data, 2)?;
        drop(gate);
        if let Some(native) = event.native()? {
            // SAFETY: the event is live, and of the queue's context.
            unsafe { bare.queue.enqueue_barrier_with_wait_list(&[native.get()]) }?;
        }
        expect_eq("the memory object", [expected, 5], bare.read()?)?;
    }
    Ok(())
}

fn native_command(queue: &Queue) -> Outcome {
    Model::<u32, 1>::in_each(queue, &Place::all(queue), |model| {
        invert_view(queue, model.buffer.read_write().range(..100))?;
        model.invert(&line(0..100));
        let accessors = (model.buffer.read().range(3..13), model.buffer.discard_write().range(201..211));
        // SAFETY: the closure copies the ten elements of one accessor over those of the other.
        queue.submit(|h| unsafe {
            h.native(accessors, |native| {
                let ((from, from_offset), (mut to, to_offset)) = (native.buffer::<u32>(0)?, native.buffer(1)?);
                native.queue().enqueue_copy_buffer(&from, &mut to, from_offset * 4, to_offset * 4, 40, &[])?;
                Ok::<(), Error>(())
            })
        })?;
        model.expected.copy_within(3..13, 201);
        invert_view(queue, model.buffer.read_write().range(205..300))?;
        model.invert(&line(205..300));
        Ok(())
    })
}

fn failing_native_command(queue: &Queue) -> Outcome {
    let (input, output) = (number(4), number(0));
    // SAFETY: the closure enqueues nothing.
    let submitted = queue.submit(|h| unsafe { h.native((input.read(), output.write()), |_| Err("no luck")) });
    expect_error(submitted.and_then(|event| event.wait()), ErrorKind::HostTask, &["no luck"])?;
    append(queue, &input, 2)?;
    expect_number(42, &input)
}
