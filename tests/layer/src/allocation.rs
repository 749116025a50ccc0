//! SVM and USM allocations: their extent, the commands that use them, and when the host can reach them.
//!
//! Under an imitation, coarse-grained SVM and device USM are open only while mapped, or while a command that was given
//! them runs.

use crate::command::check_size;
use crate::driver::{self, Handle, OwnEvent, Result};
use crate::guard::{self, Guard, Reason};
use crate::mem::{Charge, Maps};
use crate::object::{State, state};
use crate::report::{self, forbid};
use crate::settings::SETTINGS;
use opencl_sys::*;
use std::collections::HashMap;
use std::ffi::c_void;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Svm,
    Usm,
}

impl Api {
    fn figure(self) -> &'static str {
        if self == Self::Svm { "live.svm" } else { "live.usm" }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Host,
    Shared,
    Device,
}

pub struct Allocation {
    pub api: Api,
    pub size: usize,
    pub maps: Maps,
    /// What the driver allocated, which begins earlier if it was padded for a guard.
    block: Handle,
    guard: Option<Guard>,
    /// The number and event of the last command to use it, on each queue.
    users: HashMap<Handle, (u64, OwnEvent)>,
    _charge: Charge,
}

impl Allocation {
    pub fn is_guarded(&self) -> bool {
        self.guard.is_some()
    }

    /// Forgets the commands that have ended, and opens or closes the guard to suit.
    /// A queue closes it too, but the application may see a command end before it has.
    pub fn settle(&mut self) {
        let set = |reason, holds| self.guard.iter().for_each(|guard| guard::set(guard.start, reason, holds));
        for (_, (command, _)) in self.users.extract_if(|_, (_, event)| !driver::is_pending(event.0)) {
            set(Reason::Command(command), false);
        }
        set(Reason::Mapped, !self.maps.is_empty());
    }
}

/// Allocates through `driver`, which takes the size.
pub fn allocate(api: Api, place: Place, size: usize, driver: impl Fn(usize) -> Result<Handle>) -> Result<Handle> {
    check_size(size).or(Err(CL_INVALID_BUFFER_SIZE))?;
    let mut state = state();
    let _charge = Charge::new(size.min(isize::MAX as usize / 2), place == Place::Host)?;
    let guarded = place == Place::Device && SETTINGS.imitation.is_some();
    let block = driver(if guarded { Guard::padded(size) } else { size })?;
    if block.is_null() {
        return Err(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    }
    // SAFETY: the block is padded, and `free` drops the guard before it.
    let guard = guarded.then(|| unsafe { Guard::new(block as usize, size) });
    let first = guard.as_ref().map_or(block as usize, |guard| guard.start);
    let allocation = Allocation { api, size, maps: Maps::default(), block, guard, users: HashMap::new(), _charge };
    state.allocations.insert(first, allocation);
    report::add_live(api.figure(), 1);
    Ok(first as Handle)
}

/// Frees through `driver`, which takes the driver's own address.
pub fn free(api: Api, address: Handle, driver: impl Fn(Handle) -> Result) -> Result {
    let mut state = state();
    let Some(allocation) = state.allocations.get_mut(&(address as usize)).filter(|found| found.api == api) else {
        forbid(!address.is_null(), CL_INVALID_VALUE, format_args!("{address:?} is no live {api:?} allocation"))?;
        return driver(address);
    };
    allocation.settle();
    forbid(!allocation.users.is_empty(), CL_INVALID_OPERATION, "an unfinished command uses the allocation")?;
    let block = allocation.block;
    state.allocations.remove(&(address as usize));
    drop(state);
    report::add_live(api.figure(), -1);
    driver(block)
}

/// Flushes and waits for the commands that use an allocation.
pub fn wait_for_users(address: Handle) {
    let mut state = state();
    let users = state.allocation(address).map(|(_, allocation)| allocation.users.clone()).unwrap_or_default();
    // A queue that is gone was flushed by its release, and a command that failed has ended all the same.
    users.keys().for_each(|&queue| _ = state.flush(queue));
    drop(state);
    users.values().for_each(|(_, event)| _ = event.wait());
}

impl State {
    /// The allocation that an address is in or at the end of, and its first address.
    pub fn allocation(&self, address: *const c_void) -> Option<(usize, &Allocation)> {
        let (&first, allocation) = self.allocations.range(..=address as usize).next_back()?;
        (address as usize <= first + allocation.size).then_some((first, allocation))
    }

    pub fn allocation_mut(&mut self, address: *const c_void) -> Option<&mut Allocation> {
        let (first, _) = self.allocation(address)?;
        self.allocations.get_mut(&first)
    }

    /// Opens an allocation for good, since a buffer now gives another way to it.
    pub fn unguard_allocation(&mut self, address: Handle) {
        if let Some(allocation) = self.allocation_mut(address) {
            allocation.guard = None;
        }
    }

    pub fn add_user(&mut self, first: usize, queue: Handle, command: u64, event: &OwnEvent) {
        if let Some(allocation) = self.allocations.get_mut(&first).filter(|_| SETTINGS.strict) {
            allocation.users.insert(queue, (command, event.clone()));
        }
    }

    pub fn settle_allocations(&mut self) {
        if SETTINGS.strict {
            self.allocations.values_mut().for_each(Allocation::settle);
        }
    }
}
