//! Large transfers to and from a discrete device, through pinned memory.
//!
//! A driver moves pageable memory with one thread. Here several threads each copy chunks through pinned
//! memory of their own, so the bus stays busy. The queue is no lane's, so kernels run meanwhile.

use std::ptr::{copy_nonoverlapping, null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE, CL_TRUE};

use super::{Address, Context, DeviceId, Enqueue, Location, Object, Queue, QueueKind, Raw};
use crate::Result;

const CHUNK: usize = 4 << 20;
const MOST_THREADS: usize = 12;

pub struct Staging {
    queue: Queue,
    pinned: Object,
    mapped: usize,
    threads: usize,
}

impl Staging {
    /// Below this size, starting threads costs more than it gains.
    pub const SMALLEST: usize = 4 * CHUNK;

    pub fn new(context: &'static Context, device: DeviceId) -> Result<Self> {
        let threads = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, MOST_THREADS);
        let (queue, bytes) = (Queue::new(context, device, QueueKind::Plain)?, threads * CHUNK);
        let pinned = Object::pinned(context, bytes)?;
        let access = CL_MAP_READ | CL_MAP_WRITE;
        let mapped =
            create!(clEnqueueMapBuffer(queue.raw(), pinned.raw(), CL_TRUE, access, 0, bytes, 0, null(), null_mut()))?;
        Ok(Self { queue, pinned, mapped: mapped as usize, threads })
    }

    /// Moves `bytes` between `host` and an object from `offset` on, and blocks until they have arrived.
    /// Nothing else may write either side meanwhile.
    pub unsafe fn transfer(
        &mut self,
        upload: bool,
        object: &Object,
        offset: usize,
        host: usize,
        bytes: usize,
    ) -> Result<()> {
        let next = AtomicUsize::new(0);
        let work = |pinned: usize| loop {
            let at = next.fetch_add(CHUNK, Ordering::Relaxed);
            if at >= bytes {
                return Ok(());
            }
            let size = CHUNK.min(bytes - at);
            let near = Location::at(Address::Pointer(pinned));
            let far = Location { offset: offset + at, ..Location::at(Address::Object(object.raw())) };
            let mut enqueue = Enqueue::new(&self.queue, &[], true);
            // SAFETY: this thread alone has this chunk and this pinned memory, and waits before it reuses it.
            unsafe {
                if upload {
                    copy_nonoverlapping((host + at) as *const u8, pinned as *mut u8, size);
                }
                let (from, to) = if upload { (near, far) } else { (far, near) };
                enqueue.copy(from, to, [1, 1, size])?;
                enqueue.events.iter().try_for_each(|[_, event]| event.wait())?;
                if !upload {
                    copy_nonoverlapping(pinned as *const u8, (host + at) as *mut u8, size);
                }
            }
        };
        let result = std::thread::scope(|scope| {
            let (work, mapped) = (&work, self.mapped);
            let spawn =
                |index: usize| std::thread::Builder::new().spawn_scoped(scope, move || work(mapped + index * CHUNK));
            let others: Vec<_> = (1..self.threads.min(bytes / CHUNK)).flat_map(spawn).collect();
            others.into_iter().fold(work(mapped), |result, other| result.and(other.join().unwrap_or(Ok(()))))
        });
        result.inspect_err(|_| drop(self.queue.finish()))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let (queue, mapped) = (self.queue.raw(), self.mapped as Raw);
        super::release(|| {
            call!(clEnqueueUnmapMemObject(queue, self.pinned.raw(), mapped, 0, null(), null_mut()))?;
            self.queue.finish()
        });
    }
}
