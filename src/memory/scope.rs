//! Buffers over borrowed slices. A drop can be skipped, so only the end of a scope ends a borrow.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use bytemuck::Pod;
use parking_lot::{Mutex, MutexGuard};

use super::{Buffer, HostMemory, Mode, Placement, Region, Storage, Use};
use crate::schedule::{Claim, Points};
use crate::{Event, Result};

/// Runs `body`, in which buffers may borrow slices. On its end, or its panic, waits for their commands
/// and writes the results back.
///
/// A buffer that outlives the scope gives errors from then on.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let (input, mut output) = ([1, 2, 3], [0; 3]);
/// syclone::scope(|s| queue.copy(s.buffer(&input).read(), s.buffer_mut(&mut output).write()))?;
/// assert_eq!(output, input);
/// # Ok::<(), syclone::Error>(())
/// ```
pub fn scope<'env, R>(body: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
    let scope = Scope { borrowers: Mutex::default(), env: PhantomData };
    let outcome = catch_unwind(AssertUnwindSafe(|| body(&scope)));
    let closed: Vec<Result<()>> = scope.borrowers.into_inner().iter().map(close).collect();
    let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
    closed.into_iter().collect::<Result<()>>().map(|()| value).map_err(crate::Error::reported)
}

/// Makes buffers over slices that outlive a [`scope`].
pub struct Scope<'env> {
    borrowers: Mutex<Vec<(Arc<Storage>, Mode)>>,
    env: PhantomData<&'env mut &'env ()>,
}

impl<'env> Scope<'env> {
    /// A read-only buffer over a slice.
    pub fn buffer<T: Pod>(&self, elements: &'env [T]) -> Buffer<T> {
        let buffer = self.borrow(elements.as_ptr() as usize, size_of_val(elements), Mode::Read);
        buffer.storage.state.lock().freezes += 1;
        buffer
    }

    /// A buffer over a slice, which has the results when the scope ends.
    pub fn buffer_mut<T: Pod>(&self, elements: &'env mut [T]) -> Buffer<T> {
        self.borrow(elements.as_mut_ptr() as usize, size_of_val(elements), Mode::ReadWrite)
    }

    fn borrow<T: Pod>(&self, address: usize, bytes: usize, mode: Mode) -> Buffer<T> {
        let mut storage = Storage::new(bytes, Some(HostMemory::borrowed(address)));
        storage.borrowed = true;
        let buffer = Buffer::over(storage, Region::run(0..bytes));
        self.borrowers.lock().push((buffer.storage.clone(), mode));
        buffer
    }
}

/// Ends the borrow whatever happens: commands that could not run first will fail instead.
fn close((storage, mode): &(Arc<Storage>, Mode)) -> Result<()> {
    let all = Use::new(storage.clone(), Region::run(0..storage.bytes), Mode::Write, Placement::Nowhere);
    let waited = Claim::wait_for_turn(all.clone());
    let mut state = storage.state.lock();
    state.closed = true;
    let tasks = std::mem::take(&mut state.host_tasks);
    MutexGuard::unlocked(&mut state, || tasks.iter().filter_map(Event::unresolved).for_each(|task| task.finish()));
    state.residence.busy().finish();
    let mut written = Ok(());
    if mode.writes() && !state.skips_write_back {
        written = state.residence.download_now(storage, &all.region);
        let sound = state.residence.check(&all, &mut Points::default());
        written = sound.map_err(|error| error.during(format_args!("{storage} holds failed data"))).and(written);
    }
    state.residence.take_host(storage.id);
    waited.map_err(|error| error.during(format_args!("the scope ends before {storage} is free"))).and(written)
}
