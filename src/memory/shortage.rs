//! What to do when an allocation fails: free more and more, and give up only after a try that nothing
//! else could have spoilt.

use parking_lot::ReentrantMutexGuard;

use super::{Room, Use};
use crate::{Device, Error, Result};

/// One command's search for device memory.
#[derive(Default)]
pub struct Shortage {
    /// Held through the last try.
    reservation: Option<ReentrantMutexGuard<'static, ()>>,
}

impl Shortage {
    #[inline]
    pub fn room(&self) -> Room {
        if self.reservation.is_some() { Room::Tight } else { Room::Ample }
    }

    /// Frees memory after `bytes` for `uses` were refused, or returns `cause` if no further try can help.
    /// Call it with no lock held.
    #[cold]
    pub fn relieve(&mut self, device: Device, uses: &[Use], bytes: usize, cause: Error) -> Result<()> {
        let heap = device.heap();
        if heap.make_room(device, bytes, uses)? {
            return Ok(());
        }
        if self.reservation.replace(heap.reserve()).is_some() {
            return Err(cause);
        }
        // The last try is on an empty device, with no more than the command needs. A refusal that was not the
        // driver's may have been another thread's doing.
        let mut may_fit = cause.code().is_none() || uses.iter().any(|used| used.window.len() < used.storage.bytes);
        while heap.holds_movable() {
            may_fit = true;
            if !heap.make_room(device, usize::MAX, &[])? {
                // Another thread is still letting go of it.
                std::thread::yield_now();
            }
        }
        if may_fit { Ok(()) } else { Err(cause) }
    }
}
