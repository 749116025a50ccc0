//! Pages that the host may not touch while they are closed. An access ends the process with a violation.
//! Kernels run in this process too, so one that reaches a closed allocation ends it in the same way.

use crate::driver::{Handle, Result, check, wait_list};
use crate::report;
use libc::{PROT_NONE, PROT_READ, PROT_WRITE, SIGSEGV, c_int, c_void, siginfo_t};
use std::collections::{BTreeMap, HashSet};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, OnceLock};

/// The handler that was there before ours.
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

/// The guarded ranges, by their start. They have their own lock, since a fault may come under the layer's.
fn ranges() -> MutexGuard<'static, BTreeMap<usize, Range>> {
    static RANGES: Mutex<BTreeMap<usize, Range>> = Mutex::new(BTreeMap::new());
    RANGES.lock().expect("a panic in the layer aborts")
}

fn page() -> usize {
    // SAFETY: no precondition.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Why a range is open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reason {
    Mapped,
    /// The command with this number is running.
    Command(u64),
}

struct Range {
    size: usize,
    reasons: HashSet<Reason>,
}

fn protect(start: usize, size: usize, open: bool) {
    // SAFETY: a guarded range lies wholly within its block, which is alive.
    let status =
        unsafe { libc::mprotect(start as Handle, size, if open { PROT_READ | PROT_WRITE } else { PROT_NONE }) };
    assert_eq!(status, 0, "mprotect: {}", std::io::Error::last_os_error());
}

/// Gives or takes away a reason for the range that starts here, if one does, to be open.
pub fn set(start: usize, reason: Reason, holds: bool) {
    if let Some(range) = ranges().get_mut(&start) {
        let changed = if holds { range.reasons.insert(reason) } else { range.reasons.remove(&reason) };
        if changed {
            protect(start, range.size, !range.reasons.is_empty());
        }
    }
}

/// Does the same from within a queue, by a native kernel, so that it happens just before or after a command.
pub fn enqueue_set(queue: Handle, waits: &[Handle], starts: &[usize], command: u64, holds: bool) -> Result {
    extern "C" fn run(change: Handle) {
        // SAFETY: the driver passes its copy of the pointer below, once.
        let change = unsafe { Box::from_raw(change.cast::<*mut (Vec<usize>, u64, bool)>().read_unaligned()) };
        change.0.iter().for_each(|&start| set(start, Reason::Command(change.1), change.2));
    }
    let mut change = Box::into_raw(Box::new((starts.to_vec(), command, holds)));
    let (data, size, (count, waits)) = ((&raw mut change).cast(), size_of::<usize>(), wait_list(waits));
    check(driver!(clEnqueueNativeKernel(queue, Some(run), data, size, 0, null(), null_mut(), count, waits, null_mut())))
}

/// Keeps a range guarded until it is dropped.
pub struct Guard {
    pub start: usize,
}

impl Guard {
    /// The size of a block that has whole pages for `size` bytes, wherever it begins.
    pub fn padded(size: usize) -> usize {
        size.saturating_add(2 * page())
    }

    /// Closes the pages for `size` bytes in a block.
    ///
    /// # Safety
    /// The block has `padded(size)` bytes and outlives the guard.
    pub unsafe fn new(block: usize, size: usize) -> Self {
        PREVIOUS.get_or_init(install_handler);
        let (start, size) = (block.next_multiple_of(page()), size.next_multiple_of(page()));
        ranges().insert(start, Range { size, reasons: HashSet::new() });
        protect(start, size, false);
        Self { start }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if let Some(range) = ranges().remove(&self.start) {
            protect(self.start, range.size, true);
        }
    }
}

fn install_handler() -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that SA_SIGINFO asks for.
    unsafe {
        let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(SIGSEGV, &action, &mut previous);
        previous
    }
}

/// It may lock and allocate: a fault in a guarded range comes from an access to data, never from within the allocator.
extern "C" fn on_fault(_: c_int, info: *mut siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel describes the fault.
    let address = unsafe { (*info).si_addr() } as usize;
    if ranges().range(..=address).next_back().is_some_and(|(start, range)| address < start + range.size) {
        report::violation(format!(
            "device memory at {address:#x} was touched by the host outside a map, or by a kernel that didn't declare it"
        ));
        report::write();
        std::process::abort();
    }
    // SAFETY: this puts back the handler that was there. The access then faults again, and reaches it.
    unsafe { libc::sigaction(SIGSEGV, PREVIOUS.wait(), null_mut()) };
}
