//! Queues and events: flushing, waiting, and the failures that they report.
//!
//! An imitation starts no work before a flush: each command waits for its queue's gate, a user event that the next
//! flush completes. A failed command is a marker in the driver, so it reports its failure only once all before it ran.

use crate::driver::{self, Handle, OwnEvent, Result, check};
use crate::intercept::list;
use crate::object::{Kind, State, created, state};
use crate::report::forbid;
use crate::settings::SETTINGS;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

pub struct Queue {
    context: Handle,
    pub device: Handle,
    gate: Option<OwnEvent>,
    /// Its commands up to this number have been flushed.
    flushed: u64,
    /// A command has failed, and so do all later ones.
    pub broken: bool,
}

pub struct Event {
    pub queue: Handle,
    pub command: u64,
    pub failed: bool,
    /// The status with which the application has seen it end.
    pub seen: Option<cl_int>,
}

type Notify = Option<unsafe extern "C" fn(Handle, i32, *mut c_void)>;

intercept! {
    create clCreateCommandQueue(context: Handle, device: Handle, flags: u64) => |_| {
        let flags = honoured(flags);
        add_queue(context, device, |error| driver!(clCreateCommandQueue(context, device, flags, error)))
    };
    create clCreateCommandQueueWithProperties(context: Handle, device: Handle, given: *const u64) => |_| {
        let mut properties = Vec::new();
        // SAFETY: the application passes null, or pairs of key and value that end with a zero key.
        while !given.is_null() && unsafe { *given.add(properties.len()) } != 0 {
            // SAFETY: as above.
            let [key, value] = unsafe { *given.add(properties.len()).cast::<[u64; 2]>() };
            properties.extend([key, if key == CL_QUEUE_PROPERTIES.into() { honoured(value) } else { value }]);
        }
        properties.push(0);
        let list = properties.as_ptr();
        add_queue(context, device, |error| driver!(clCreateCommandQueueWithProperties(context, device, list, error)))
    };
    query clGetCommandQueueInfo(queue: Handle, name: u32);
    status clFlush(queue: Handle) => |_| state().flush(queue);
    status clFinish(queue: Handle) => |_| finish(queue);
    status clWaitForEvents(count: u32, events: *const Handle) => |driver| {
        // SAFETY: the application passes `count` events.
        wait(unsafe { list(events, count as usize) }, driver)
    };
    query clGetEventInfo(event: Handle, name: u32) => |driver| {
        let is_poll = name == CL_EVENT_COMMAND_EXECUTION_STATUS;
        driver().map(|real| if is_poll { real.map(|real| state().see(event, real as cl_int) as usize) } else { real })
    };
    query clGetEventProfilingInfo(event: Handle, name: u32)
        => |driver| if state().has_failed(event) { Err(CL_PROFILING_INFO_NOT_AVAILABLE) } else { driver() };
    create clCreateUserEvent(context: Handle) => |driver| {
        forbid(true, CL_INVALID_OPERATION, "a user event stalls a whole queue on some drivers")?;
        created(Kind::Event, driver())
    };
    status clSetUserEventStatus(event: Handle, status: i32);
    status clSetEventCallback(event: Handle, status: i32, notify: Notify, data: Handle);
    enqueue clEnqueueMarkerWithWaitList(queue: Handle);
    enqueue clEnqueueBarrierWithWaitList(queue: Handle);
}

/// The imitations run an out-of-order queue in order.
fn honoured(flags: cl_command_queue_properties) -> cl_command_queue_properties {
    if SETTINGS.imitation.is_some() { flags & !CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { flags }
}

fn add_queue(context: Handle, device: Handle, create: impl FnOnce(*mut cl_int) -> Handle) -> Result<Handle> {
    let queue = driver::create(create)?;
    let mut state = state();
    let flushed = state.last_command;
    state.queues.insert(queue, Queue { context, device, gate: None, flushed, broken: false });
    Ok(state.hold(Kind::Queue, queue))
}

fn marker(queue: Handle) -> Result<OwnEvent> {
    let mut marker = null_mut();
    check(driver!(clEnqueueMarkerWithWaitList(queue, 0, null(), &raw mut marker))).map(|()| OwnEvent(marker))
}

/// Waits for a marker: the driver's `clFinish` could catch another thread's later command, which waits for a flush.
fn finish(queue: Handle) -> Result {
    let (marker, broken) = {
        let mut state = state();
        let marker = marker(queue)?;
        state.flush(queue)?;
        (marker, state.queue(queue)?.broken)
    };
    marker.wait()?;
    state().settle_allocations();
    if broken { Err(CL_OUT_OF_RESOURCES) } else { Ok(()) }
}

fn wait(events: &[Handle], driver: impl Fn() -> Result) -> Result {
    events.iter().try_for_each(|&event| state().flush_queue_of(event))?;
    let result = driver();
    let mut state = state();
    state.settle_allocations();
    let failed = events.iter().any(|&event| state.has_failed(event));
    let result = if failed { Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) } else { result };
    // An error from a wait for several events doesn't say which of them failed.
    if let ([event], Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)) = (events, result) {
        state.see(*event, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
    result
}

impl Queue {
    /// The event that holds back this queue's next command, if any does.
    pub fn gate(&mut self) -> Result<Option<Handle>> {
        if self.gate.is_none() && SETTINGS.imitation.is_some() {
            self.gate = Some(OwnEvent(driver::create(|error| driver!(clCreateUserEvent(self.context, error)))?));
        }
        Ok(self.gate.as_ref().map(|gate| gate.0))
    }
}

impl State {
    pub fn queue(&mut self, queue: Handle) -> Result<&mut Queue> {
        self.queues.get_mut(&queue).ok_or(CL_INVALID_COMMAND_QUEUE)
    }

    pub fn flush(&mut self, handle: Handle) -> Result {
        let last_command = self.last_command;
        let queue = self.queue(handle)?;
        queue.flushed = last_command;
        if let Some(gate) = queue.gate.take() {
            check(driver!(clSetUserEventStatus(gate.0, CL_COMPLETE)))?;
        }
        check(driver!(clFlush(handle)))
    }

    fn flush_queue_of(&mut self, event: Handle) -> Result {
        self.check_live(Kind::Event, event)?;
        match self.events.get(&event) {
            Some(event) if self.queues.contains_key(&event.queue) => self.flush(event.queue),
            _ => Ok(()),
        }
    }

    fn is_flushed(&self, event: &Event) -> bool {
        event.seen.is_some() || self.queues.get(&event.queue).is_none_or(|queue| event.command <= queue.flushed)
    }

    pub fn has_failed(&self, event: Handle) -> bool {
        self.events.get(&event).is_some_and(|event| event.failed)
    }

    /// Turns an event's real status into the one that the application sees, and remembers that it has.
    fn see(&mut self, event: Handle, real: cl_int) -> cl_int {
        let Some(event) = self.events.get_mut(&event).filter(|_| real <= CL_COMPLETE) else { return real };
        let status = if event.failed { CL_OUT_OF_RESOURCES } else { real };
        event.seen = Some(status);
        self.settle_allocations();
        status
    }

    /// Checks that a command of `queue` may wait for an event.
    pub fn check_dependency(&self, queue: Handle, event: Handle) -> Result {
        let code = CL_INVALID_EVENT_WAIT_LIST;
        self.check_live(Kind::Event, event).or(Err(code))?;
        let Some(event) = self.events.get(&event) else { return Ok(()) };
        let known_failed = event.seen.is_some_and(|status| status < CL_COMPLETE);
        forbid(known_failed, code, "the wait list holds an event that is known to have failed")?;
        let unflushed = event.queue != queue && !self.is_flushed(event);
        forbid(unflushed, code, "the wait list holds an event of another queue that has not been flushed")
    }

    /// Fails all unfinished events. Their commands are run out, so that none touches memory after it has failed.
    pub fn lose_device(&mut self) {
        self.events.iter_mut().for_each(|(&handle, event)| event.failed |= driver::is_pending(handle));
        let queues: Vec<_> = self.queues.keys().copied().collect();
        for &queue in &queues {
            let _ = self.flush(queue);
        }
        for (&handle, queue) in &mut self.queues {
            queue.broken = true;
            // rusticl's `clFinish` doesn't wait for what was flushed before it.
            let _ = marker(handle).and_then(|marker| marker.wait());
        }
    }
}
