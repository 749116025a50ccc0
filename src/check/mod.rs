//! `SYCLONE_CHECK=1`: runs each kernel on guarded copies of its data, to catch broken promises on any driver.
//!
//! It is slow and synchronous. A kernel that is caught fails like any other command, and has harmed no
//! other data.

mod element_wise;
mod sandbox;

use std::sync::LazyLock;

use sandbox::Sandbox;

use crate::driver::Enqueue;
use crate::error::error;
use crate::memory::Binding;
use crate::schedule::{Command, Launch};
use crate::{Device, Error, Result};

#[inline]
pub fn is_enabled() -> bool {
    static ENABLED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("SYCLONE_CHECK").is_some_and(|value| !value.is_empty() && value != "0"));
    *ENABLED
}

#[cold]
pub fn launch(
    launch: &Launch,
    command: &Command,
    bindings: &[Binding<'_>],
    device: Device,
    enqueue: &mut Enqueue<'_>,
) -> Result<()> {
    enqueue.barrier()?;
    let sandbox = Sandbox::new(launch, command, bindings, device, enqueue.queue)?;
    // A stray write of the very bytes that were there would go unseen, so the guards differ between two runs.
    let mut outcomes = Vec::new();
    for guard in [0xa5, 0x5a] {
        let before = sandbox.contents(guard);
        let after = sandbox.run(&launch.grid, &before)?;
        sandbox.copies.iter().zip(before.iter().zip(&after)).try_for_each(|(copy, (before, after))| {
            let stray = copy.changes(before, after).find(|&at| !copy.may_write(command, at));
            stray.map_or(Ok(()), |at| Err(stray_write(&sandbox, copy, at)))
        })?;
        outcomes = after;
        if sandbox.has_outside_effects() {
            break;
        }
    }
    element_wise::check(&sandbox)?;
    sandbox.store(&outcomes)?;
    enqueue.barrier()
}

/// Blames the argument that covers the byte `at` of the storage, or else the nearest.
fn stray_write(sandbox: &Sandbox<'_>, copy: &sandbox::Copy, at: isize) -> Error {
    let distance = |index: &usize| {
        let runs = sandbox.command.uses[*index].region.runs();
        runs.map(|run| (run.start as isize - at).max(at + 1 - run.end as isize).max(0)).min().unwrap_or(isize::MAX)
    };
    let index = copy.uses.iter().copied().min_by_key(distance).unwrap_or_default();
    let (used, (argument, size)) = (&sandbox.command.uses[index], sandbox.argument(index));
    let (kernel, element) = (&sandbox.launch.kernel.name, (at - used.window.start as isize).div_euclid(size as isize));
    let problem = if distance(&index) == 0 { "through a `read` accessor" } else { "outside the accessor's range" };
    error!(
        Check,
        "kernel `{kernel}` wrote element {element} of its argument `{argument}` ({}), {problem}", used.storage
    )
}
