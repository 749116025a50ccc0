//! Allocating on a PoCL-Remote server.
//!
//! That driver allocates an object at its first use, and a command that is under way just then can be lost or reach
//! the wrong object. So a server has one queue, and an object is allocated while that is empty.

use std::ptr::{null, null_mut};

use opencl_sys::{CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, CL_QUEUE_PROFILING_ENABLE};
use parking_lot::{Mutex, MutexGuard};

use super::queue::Handle;
use super::{DeviceId, Object, Raw};
use crate::Result;

pub struct Server {
    queue: Handle,
    turn: Mutex<()>,
}

impl Server {
    pub fn new(context: Raw, device: DeviceId) -> Result<Self> {
        Ok(Self { queue: Handle::new(context, device, CL_QUEUE_PROFILING_ENABLE)?, turn: Mutex::new(()) })
    }

    pub fn queue(&self) -> Result<Handle> {
        // SAFETY: `self` keeps the queue alive.
        unsafe { Handle::retain(self.queue.raw()) }
    }

    /// Hold it for each enqueue.
    pub fn turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock()
    }

    pub fn allocate(&self, object: &Object) -> Result<()> {
        let (_turn, queue, flags) = (self.turn(), self.queue.raw(), CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
        call!(clFinish(queue))?;
        call!(clEnqueueMigrateMemObjects(queue, 1, &object.raw(), flags, 0, null(), null_mut()))?;
        call!(clFinish(queue))
    }
}
