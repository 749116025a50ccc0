//! A device's memory: its budget, its pool of free blocks, and eviction.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};

use super::{HostMemory, Storage, Use};
use crate::driver::{Address, DeviceInfo, Memory, Object, Staging};
use crate::error::{ensure, error};
use crate::schedule::Points;
use crate::{Device, Result};

const MOST_POOLED_BLOCKS: usize = 256;
const MOST_SUB_BUFFERS: usize = 1024;

/// A device's memory and traffic, in bytes. Data that a device uses in place counts nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Device memory held now, the pool's included.
    pub allocated: usize,
    /// Free blocks kept for reuse, in place or not.
    pub pooled: usize,
    /// Moved from the host so far.
    pub uploaded: u64,
    /// Moved to the host so far.
    pub downloaded: u64,
    /// Moved straight from another device so far.
    pub from_devices: u64,
}

pub struct Heap {
    capacity: usize,
    budget: AtomicUsize,
    ledger: Mutex<Ledger>,
    /// While a thread has it, no other may allocate.
    reservation: ReentrantMutex<()>,
    pool: Mutex<Pool>,
    /// The storages that may have a copy here to evict.
    residents: Mutex<BTreeMap<u64, Weak<Storage>>>,
    pub staging: Mutex<Option<Staging>>,
    pub uploaded: AtomicU64,
    pub downloaded: AtomicU64,
    pub from_devices: AtomicU64,
}

#[derive(Default)]
struct Ledger {
    allocated: usize,
    /// The part that can be evicted: all but USM.
    movable: usize,
}

#[derive(Default)]
struct Pool {
    /// Oldest first, each with the work that may still be using it.
    blocks: VecDeque<(Block, Points)>,
    bytes: usize,
}

/// One allocation. It may be dropped only when no command uses it.
pub struct Block {
    sub_buffers: Mutex<HashMap<(usize, usize), Object>>,
    pub memory: Memory,
    /// The host memory that it owns and is stored in.
    pub host: Option<Arc<HostMemory>>,
    pub bytes: usize,
    /// Never used for another block.
    pub identity: u64,
    pub charge: Option<Charge>,
}

/// Bytes that count against a budget until dropped.
pub struct Charge {
    heap: &'static Heap,
    bytes: usize,
    movable: usize,
}

impl Drop for Charge {
    fn drop(&mut self) {
        let mut ledger = self.heap.ledger.lock();
        ledger.allocated -= self.bytes;
        ledger.movable -= self.movable;
    }
}

/// Ticks with each new block, which is as fine as eviction needs.
static CLOCK: AtomicU64 = AtomicU64::new(1);

impl Block {
    pub fn new(memory: Memory, bytes: usize, host: Option<Arc<HostMemory>>, charge: Option<Charge>) -> Self {
        Self { sub_buffers: Mutex::default(), memory, host, bytes, identity: CLOCK.fetch_add(1, Relaxed), charge }
    }

    /// The address of `bytes` from `offset` on. In a memory object the offset must be aligned.
    pub fn sub_buffer(&self, offset: usize, bytes: usize) -> Result<Address> {
        let Memory::Object(object) = &self.memory else { return Err(error!(Invalid, "an image has no parts")) };
        let mut known = self.sub_buffers.lock();
        if let Some(part) = known.get(&(offset, bytes)) {
            return Ok(Address::Object(part.raw()));
        }
        let part = object.part(offset, bytes)?;
        Ok(Address::Object(known.entry((offset, bytes)).or_insert(part).raw()))
    }

    /// Call it between commands: the driver keeps a sub-buffer for those that it already has.
    #[inline]
    pub fn limit_sub_buffers(&mut self) {
        if self.sub_buffers.get_mut().len() > MOST_SUB_BUFFERS {
            self.sub_buffers.get_mut().clear();
        }
    }
}

impl Heap {
    pub fn new(info: &DeviceInfo) -> Self {
        Self {
            capacity: usize::try_from(info.global_memory).unwrap_or(usize::MAX),
            budget: AtomicUsize::new(usize::MAX),
            ledger: Mutex::default(),
            reservation: ReentrantMutex::new(()),
            pool: Mutex::default(),
            residents: Mutex::default(),
            staging: Mutex::new(None),
            uploaded: AtomicU64::new(0),
            downloaded: AtomicU64::new(0),
            from_devices: AtomicU64::new(0),
        }
    }

    #[inline]
    pub fn touch(storage: &Storage) {
        storage.last_used.store(CLOCK.load(Relaxed), Relaxed);
    }

    pub fn set_budget(&self, bytes: Option<usize>) {
        self.budget.store(bytes.unwrap_or(usize::MAX), Relaxed);
    }

    #[inline]
    pub fn has_budget(&self) -> bool {
        self.budget.load(Relaxed) != usize::MAX
    }

    pub fn limit(&self) -> usize {
        self.capacity.min(self.budget.load(Relaxed))
    }

    pub fn stats(&self) -> MemoryStats {
        MemoryStats {
            allocated: self.allocated(),
            pooled: self.pool.lock().bytes,
            uploaded: self.uploaded.load(Relaxed),
            downloaded: self.downloaded.load(Relaxed),
            from_devices: self.from_devices.load(Relaxed),
        }
    }

    fn allocated(&self) -> usize {
        self.ledger.lock().allocated
    }

    pub fn holds_movable(&self) -> bool {
        self.ledger.lock().movable > 0
    }

    /// Keeps all memory that is or becomes free for this thread.
    pub fn reserve(&self) -> ReentrantMutexGuard<'_, ()> {
        self.reservation.lock()
    }

    pub fn charge(&'static self, bytes: usize, is_movable: bool) -> Result<Charge> {
        let (mut ledger, limit) = (self.ledger.lock(), self.limit());
        ensure!(self.reservation.try_lock().is_some(), OutOfMemory, "another thread is waiting for the memory");
        let held = ledger.allocated;
        ensure!(bytes <= limit.saturating_sub(held), OutOfMemory, "{held} of the {limit} bytes allowed are taken");
        let movable = if is_movable { bytes } else { 0 };
        ledger.allocated += bytes;
        ledger.movable += movable;
        Ok(Charge { heap: self, bytes, movable })
    }

    /// A free block, and the work that its next user must follow.
    pub fn reuse(&self, bytes: usize, suits: impl Fn(&Block) -> bool) -> Option<(Block, Points)> {
        let mut pool = self.pool.lock();
        // A block that is busy with unrelated long work would add a false edge.
        let fits = |(block, busy): &(Block, Points)| block.bytes == bytes && suits(block) && busy.is_free_to_follow();
        let found = pool.blocks.iter().rposition(fits)?;
        pool.bytes -= bytes;
        pool.blocks.remove(found)
    }

    /// Takes a block that `busy` may still be using.
    pub fn recycle(&self, block: Block, busy: Points) {
        let mut pool = self.pool.lock();
        pool.bytes += block.bytes;
        pool.blocks.push_back((block, busy));
        while (pool.blocks.len() > MOST_POOLED_BLOCKS || pool.bytes > self.limit() / 8)
            && let Some((block, busy)) = pool.blocks.pop_front()
        {
            pool.bytes -= block.bytes;
            parking_lot::MutexGuard::unlocked(&mut pool, || busy.keep(block.bytes, block));
        }
    }

    /// Frees the pool, and all that only unfinished commands hold. Says whether there was any.
    pub fn trim(&self, device: Device) -> bool {
        let (before, pool) = (self.allocated(), std::mem::take(&mut *self.pool.lock()));
        pool.blocks.iter().for_each(|(_, busy)| busy.finish());
        device.lanes().tails().finish();
        pool.bytes > 0 || self.allocated() < before
    }

    pub fn add_resident(&self, storage: &Arc<Storage>) {
        self.residents.lock().insert(storage.id, Arc::downgrade(storage));
    }

    pub fn remove_resident(&self, id: u64) {
        self.residents.lock().remove(&id);
    }

    /// Frees some memory towards `bytes`, but none of `spared`. Says whether it could. It takes storages'
    /// locks, and waits for the driver.
    pub fn make_room(&self, device: Device, bytes: usize, spared: &[Use]) -> Result<bool> {
        let before = self.allocated();
        // Unlike the trim, this wait can time out.
        device.lanes().tails().wait()?;
        if self.trim(device) || self.allocated() < before {
            return Ok(true);
        }
        let residents: Vec<Weak<Storage>> = self.residents.lock().values().cloned().collect();
        let mut victims: Vec<Arc<Storage>> = residents.iter().filter_map(Weak::upgrade).collect();
        victims.retain(|victim| spared.iter().all(|used| used.storage.id != victim.id));
        victims.sort_by_cached_key(|victim| (victim.last_used.load(Relaxed), victim.id));
        // Freeing a share at once keeps the sorting cheap where buffers are many and small.
        let (wanted, mut freed) = (bytes.max(self.allocated() / 16), 0);
        for victim in &victims {
            if freed >= wanted {
                break;
            }
            freed += victim.state.lock().residence.evict(victim, device)?;
        }
        Ok(freed > 0)
    }
}
