//! The one way by which a command reaches the driver. It holds the layer's lock from its checks to its enqueue.

use crate::driver::{Handle, OwnEvent, Result, check, wait_list};
use crate::fault::Fate;
use crate::guard;
use crate::intercept::{list, store};
use crate::object::{Kind, State, state};
use crate::queue::Event;
use crate::report::{self, forbid};
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::MutexGuard;

/// Enqueues without blocking, given the length of the wait list, the list, and a place for the event.
pub type Enqueue<'a> = &'a dyn Fn(u32, *const Handle, *mut Handle) -> cl_int;

pub struct Command<'a> {
    pub state: MutexGuard<'static, State>,
    pub queue: Handle,
    pub fate: Fate,
    pub enqueue: Enqueue<'a>,
    blocking: bool,
    waits: Vec<Handle>,
    event_out: *mut Handle,
    /// The first addresses of the allocations that it uses.
    allocations: Vec<usize>,
    is_mapping: bool,
    moved: Option<(&'static str, usize)>,
}

impl<'a> Command<'a> {
    /// # Safety
    /// `waits` is null or points to `count` handles, and `event_out` is null or writable until the submit.
    pub unsafe fn new(
        queue: Handle,
        blocking: bool,
        count: u32,
        waits: *const Handle,
        event_out: *mut Handle,
        enqueue: Enqueue<'a>,
    ) -> Result<Self> {
        let malformed = (count == 0) != waits.is_null();
        forbid(malformed, CL_INVALID_EVENT_WAIT_LIST, "a wait list must be null if, and only if, it is empty")?;
        // SAFETY: the caller's promise.
        let (waits, state) = (unsafe { list(waits, count as usize) }.to_vec(), state());
        waits.iter().try_for_each(|&event| state.check_dependency(queue, event))?;
        let (fate, allocations) = (Fate::Run, Vec::new());
        Ok(Self {
            state,
            queue,
            fate,
            enqueue,
            blocking,
            waits,
            event_out,
            allocations,
            is_mapping: false,
            moved: None,
        })
    }

    /// It adds `size` to a figure of bytes moved.
    pub fn moves(mut self, figure: &'static str, size: usize) -> Result<Self> {
        check_size(size)?;
        self.moved = Some((figure, size));
        Ok(self)
    }

    /// It reads or writes a memory object.
    pub fn uses_mem(self, mem: Handle) -> Result<Self> {
        self.state.mems.get(&mem).map_or(Ok(()), |mem| mem.maps.check_usable()).map(|()| self)
    }

    /// It reads or writes at least `size` bytes at an address, which may be within an allocation.
    pub fn uses_address(mut self, address: *const c_void, size: usize) -> Result<Self> {
        if let Some((first, allocation)) = self.state.allocation(address) {
            let overruns = size > first + allocation.size - address as usize;
            forbid(overruns, CL_INVALID_VALUE, "the range goes past the end of its allocation")?;
            if !self.is_mapping {
                allocation.maps.check_usable()?;
            }
            self.allocations.push(first);
        }
        Ok(self)
    }

    /// It may reach an allocation indirectly. A declaration outlives its launch, so this one may be stale.
    pub fn may_use_address(mut self, address: *const c_void) -> Self {
        self.allocations.extend(self.state.allocation(address).map(|(first, _)| first));
        self
    }

    /// It is a map or an unmap.
    pub fn mapping(mut self) -> Self {
        self.is_mapping = true;
        self
    }

    pub fn submit(self) -> Result {
        let Self { mut state, queue, fate, blocking, mut waits, is_mapping, .. } = self;
        let failed = fate == Fate::FailLate || state.queue(queue)?.broken || waits.iter().any(|&e| state.has_failed(e));
        // A map that is to fail later must still give a pointer now, and an unmap must take it back.
        let runs = if failed { is_mapping && !blocking } else { fate == Fate::Run };
        waits.extend(state.queue(queue)?.gate()?);
        state.last_command += 1;
        let command = state.last_command;

        let mut guarded = self.allocations.clone();
        guarded.retain(|first| runs && !is_mapping && state.allocations[first].is_guarded());
        let set_open = |open| match guarded[..] {
            [] => Ok(()),
            _ => guard::enqueue_set(queue, &waits, &guarded, command, open),
        };
        let ((count, first), mut event) = (wait_list(&waits), null_mut());
        set_open(true)?;
        let status = if runs {
            (self.enqueue)(count, first, &raw mut event)
        } else {
            driver!(clEnqueueMarkerWithWaitList(queue, count, first, &raw mut event))
        };
        set_open(false).and(check(status))?;
        let event = OwnEvent(event);

        state.queue(queue)?.broken = failed;
        if runs {
            self.allocations.iter().for_each(|&first| state.add_user(first, queue, command, &event));
            self.moved.map(|(figure, size)| report::add(figure, size as i64));
        }
        if blocking {
            state.flush(queue)?;
            drop(state);
            event.wait()?;
            state = crate::object::state();
            state.settle_allocations();
            if failed {
                return Err(CL_OUT_OF_RESOURCES);
            }
        }
        if !self.event_out.is_null() {
            state.events.insert(event.0, Event { queue, command, failed, seen: None });
            // SAFETY: the promise made to `new`.
            unsafe { store(self.event_out, state.hold(Kind::Event, event.0)) };
            std::mem::forget(event);
        }
        Ok(())
    }
}

pub fn check_size(size: usize) -> Result {
    forbid(size == 0, CL_INVALID_VALUE, "a size is zero")
}
