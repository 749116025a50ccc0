//! In-order OpenCL queues, and the commands that go into them.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::*;
use smallvec::SmallVec;

use super::context::pointer_or_null;
use super::remote::Server;
use super::{Address, Context, DeviceId, Event, Grid, Kernel, Location, Raw, check};
use crate::Result;
use crate::error::error;

handle!(Handle, clRetainCommandQueue, clReleaseCommandQueue);

impl Handle {
    pub fn new(context: Raw, device: DeviceId, properties: u64) -> Result<Self> {
        create!(clCreateCommandQueue(context, device.raw(), properties)).map(Self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QueueKind {
    Plain,
    /// It profiles, which slows some drivers.
    Timed,
    /// Each command runs on the calling thread, and has ended when its call returns.
    Immediate,
}

pub struct Queue {
    handle: Handle,
    pub context: &'static Context,
    /// PoCL-Remote misplaces the rows of a rectangle that it reads or writes.
    moves_rectangles: bool,
}

impl Queue {
    pub fn new(context: &'static Context, device: DeviceId, kind: QueueKind) -> Result<Self> {
        let properties = match kind {
            QueueKind::Plain => 0,
            QueueKind::Timed => CL_QUEUE_PROFILING_ENABLE,
            QueueKind::Immediate => CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL,
        };
        let handle = match &context.server {
            Some(server) => server.queue()?,
            None => Handle::new(context.raw(), device, properties)?,
        };
        Ok(Self { handle, context, moves_rectangles: !device.is_remote()? })
    }

    pub fn raw(&self) -> Raw {
        self.handle.raw()
    }

    pub fn flush(&self) -> Result<()> {
        call!(clFlush(self.raw()))
    }

    pub fn finish(&self) -> Result<()> {
        if self.context.faults.forgets_flushed_work {
            return self.marker().and_then(|marker| self.flush().and_then(|()| marker.wait()));
        }
        call!(clFinish(self.raw()))
    }

    /// Finishes the queue for a caller that is about to free memory. A wait that failed may not have waited.
    pub fn drain(&self) -> Result<()> {
        self.finish().inspect_err(|_| drop(self.finish()))
    }

    /// An event for all that the queue holds now.
    pub fn marker(&self) -> Result<Event> {
        let mut event = null_mut();
        call!(clEnqueueMarkerWithWaitList(self.raw(), 0, null(), &mut event)).map(|()| Event::own(event))
    }
}

/// The calls of one command. The first carries the wait list.
///
/// The unsafe methods need their memory to be large enough, and alive until the command ends.
pub struct Enqueue<'a> {
    pub queue: &'a Queue,
    wait_list: &'a [Arc<Event>],
    wants_events: bool,
    /// The next calls are in the middle of the command, so they need no events.
    pub is_midway: bool,
    /// A read of one run from a memory object returns only when it has ended.
    pub blocks: bool,
    /// How many calls the driver has accepted.
    pub calls: usize,
    /// The events of the first and the last call, if they were wanted.
    pub events: Option<[Arc<Event>; 2]>,
}

impl<'a> Enqueue<'a> {
    pub fn new(queue: &'a Queue, wait_list: &'a [Arc<Event>], wants_events: bool) -> Self {
        Self { queue, wait_list, wants_events, is_midway: false, blocks: false, calls: 0, events: None }
    }

    #[inline]
    fn push(&mut self, call: impl FnOnce(Raw, u32, *const Raw, *mut Raw) -> Result<()>) -> Result<()> {
        let mut waits: SmallVec<Raw, 4> = SmallVec::new();
        self.wait_list.iter().for_each(|event| waits.push(event.raw()));
        let mut event = null_mut();
        let wants_event = self.wants_events && !self.is_midway;
        let out = if wants_event { &raw mut event } else { null_mut() };
        let _turn = self.queue.context.server.as_ref().map(Server::turn);
        call(self.queue.raw(), waits.len() as u32, pointer_or_null(&waits), out)?;
        self.wait_list = &[];
        self.calls += 1;
        if wants_event {
            let last = Arc::new(Event::own(event));
            self.events = Some([self.events.take().map_or_else(|| last.clone(), |[first, _]| first), last]);
        }
        Ok(())
    }

    /// Makes the wait list, the events and `blocks` take effect, if no call has.
    #[inline]
    pub fn settle(&mut self) -> Result<()> {
        if self.blocks && self.queue.context.faults.forgets_flushed_work {
            self.queue.finish()?;
        }
        if !self.wait_list.is_empty() || (self.wants_events && self.calls == 0) { self.barrier() } else { Ok(()) }
    }

    pub fn barrier(&mut self) -> Result<()> {
        self.push(|queue, count, waits, event| call!(clEnqueueBarrierWithWaitList(queue, count, waits, event)))
    }

    #[inline]
    pub unsafe fn launch(&mut self, kernel: &Kernel, grid: &Grid) -> Result<()> {
        let offset = if grid.offset == [0; 3] { null() } else { grid.offset.as_ptr() };
        let local = grid.local.as_ref().map_or(null(), |local| local.as_ptr());
        let (dimensions, global) = (u32::from(grid.dimensions), grid.global.as_ptr());
        self.push(|queue, count, waits, event| {
            call!(clEnqueueNDRangeKernel(queue, kernel.raw(), dimensions, offset, global, local, count, waits, event))
        })
    }

    /// The pattern's size is a power of two up to 128, and divides `offset` and `bytes`.
    pub unsafe fn fill(&mut self, to: Address, offset: usize, bytes: usize, pattern: &[u8]) -> Result<()> {
        let (context, value, size) = (self.queue.context, pattern.as_ptr().cast(), pattern.len());
        self.push(|queue, count, waits, event| match to {
            Address::Object(object) => {
                call!(clEnqueueFillBuffer(queue, object, value, size, offset, bytes, count, waits, event))
            }
            Address::Pointer(start) => {
                call!(clEnqueueSVMMemFill(queue, (start + offset) as Raw, value, size, bytes, count, waits, event))
            }
            Address::IntelUsm(start) => {
                let (fill, start) = (context.intel_usm()?.fill, (start + offset) as Raw);
                // SAFETY: the caller's promise.
                check("clEnqueueMemFillINTEL", unsafe { fill(queue, start, value, size, bytes, count, waits, event) })
            }
            Address::Image(..) => Err(error!(Invalid, "an image is filled through the host")),
        })
    }

    /// Copies a box of slices, rows and bytes. A pointer opposite an object must be one that the host
    /// can use, and an image moves whole.
    pub unsafe fn copy(&mut self, from: Location, to: Location, extent: [usize; 3]) -> Result<()> {
        let [slices, rows, bytes] = extent;
        if slices * rows == 1 || matches!(from.address, Address::Image(..)) || matches!(to.address, Address::Image(..))
        {
            return self.copy_run((from.address, from.offset), (to.address, to.offset), bytes);
        }
        let objects = [from, to].iter().filter(|at| at.address.pointer().is_none()).count();
        let by_rectangles = rows > 1 && (objects == 2 || (objects == 1 && self.queue.moves_rectangles));
        for slice in 0..slices {
            let [from, to] = [from, to].map(|at| Location { offset: at.offset + slice * at.pitch[0], ..at });
            let done = if by_rectangles { self.copy_most_rows(from, to, bytes, rows)? } else { 0 };
            for row in done..rows {
                let [from, to] = [from, to].map(|at| (at.address, at.offset + row * at.pitch[1]));
                self.copy_run(from, to, bytes)?;
            }
        }
        Ok(())
    }

    /// Says how many rows it copied. NVIDIA's driver refuses a last row whose whole pitch is not in the object.
    fn copy_most_rows(&mut self, from: Location, to: Location, bytes: usize, rows: usize) -> Result<usize> {
        match self.copy_rectangle(from, to, [bytes, rows, 1]) {
            Err(error) if error.code() == Some(CL_INVALID_VALUE) => {
                self.copy_rectangle(from, to, [bytes, rows - 1, 1]).map(|()| rows - 1)
            }
            copied => copied.map(|()| rows),
        }
    }

    fn copy_run(&mut self, (from, skip): (Address, usize), (to, at): (Address, usize), bytes: usize) -> Result<()> {
        let context = self.queue.context;
        let source = (from.pointer().unwrap_or(0) + skip) as *const c_void;
        let target = (to.pointer().unwrap_or(0) + at) as Raw;
        let (origin, blocks) = ([0usize; 3], self.blocks.into());
        self.push(|queue, count, waits, event| match (from, to) {
            (Address::Object(from), Address::Object(to)) => {
                call!(clEnqueueCopyBuffer(queue, from, to, skip, at, bytes, count, waits, event))
            }
            (Address::Object(from), _) => {
                call!(clEnqueueReadBuffer(queue, from, blocks, skip, bytes, target, count, waits, event))
            }
            (_, Address::Object(to)) => {
                call!(clEnqueueWriteBuffer(queue, to, CL_FALSE, at, bytes, source, count, waits, event))
            }
            (Address::Image(from, size), _) => {
                let (origin, size) = (origin.as_ptr(), size.as_ptr());
                call!(clEnqueueReadImage(queue, from, CL_FALSE, origin, size, 0, 0, target, count, waits, event))
            }
            (_, Address::Image(to, size)) => {
                let (origin, size, source) = (origin.as_ptr(), size.as_ptr(), source.cast_mut());
                call!(clEnqueueWriteImage(queue, to, CL_FALSE, origin, size, 0, 0, source, count, waits, event))
            }
            (Address::Pointer(_), Address::Pointer(_)) => {
                call!(clEnqueueSVMMemcpy(queue, CL_FALSE, target, source, bytes, count, waits, event))
            }
            _ => {
                let copy = context.intel_usm()?.copy;
                // SAFETY: the promise of `copy`'s caller.
                let status = unsafe { copy(queue, CL_FALSE, target, source, bytes, count, waits, event) };
                check("clEnqueueMemcpyINTEL", status)
            }
        })
    }

    fn copy_rectangle(&mut self, from: Location, to: Location, size: [usize; 3]) -> Result<()> {
        let origins = [from, to].map(|at| [at.offset % at.pitch[1], at.offset / at.pitch[1], 0]);
        let (source, target, size) = (origins[0].as_ptr(), origins[1].as_ptr(), size.as_ptr());
        let (from_pitch, to_pitch) = (from.pitch[1], to.pitch[1]);
        let host = from.address.pointer().or(to.address.pointer()).unwrap_or(0) as Raw;
        self.push(|queue, count, waits, event| match (from.address, to.address) {
            (Address::Object(from), Address::Object(to)) => call!(clEnqueueCopyBufferRect(
                queue, from, to, source, target, size, from_pitch, 0, to_pitch, 0, count, waits, event
            )),
            (Address::Object(from), _) => call!(clEnqueueReadBufferRect(
                queue, from, CL_FALSE, source, target, size, from_pitch, 0, to_pitch, 0, host, count, waits, event
            )),
            (_, Address::Object(to)) => call!(clEnqueueWriteBufferRect(
                queue, to, CL_FALSE, target, source, size, to_pitch, 0, from_pitch, 0, host, count, waits, event
            )),
            _ => unreachable!("a rectangle has an object on one side"),
        })
    }
}
