//! The data behind a buffer and all its sub-buffers: who uses it, and where it is.
//!
//! One lock guards both. A command waits for its storages' locks in the order of their ids.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::ops::{Index, IndexMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::coherence::Residence;
use super::{Block, HostMemory, Use};
use crate::driver::{Address, ImageShape};
use crate::error::ensure;
use crate::schedule::Tracker;
use crate::{Device, Event, Result};

pub struct Storage {
    pub id: u64,
    pub bytes: usize,
    pub label: Mutex<Option<Cow<'static, str>>>,
    pub home: Option<Home>,
    pub image: OnceLock<ImageShape>,
    /// Its host memory is a slice that a scope borrows.
    pub borrowed: bool,
    /// When a command last used it, on the clock that eviction goes by.
    pub last_used: AtomicU64,
    pub state: Mutex<State>,
}

/// The one allocation of a storage that never moves or leaves its context.
pub struct Home {
    pub device: Device,
    /// `None` for a memory object.
    pub pointer: Option<usize>,
    /// The host can't use the pointer itself.
    pub opaque: bool,
    /// Dropped with the storage.
    pub _registration: Option<Box<dyn Any + Send + Sync>>,
}

pub struct State {
    pub tracker: Tracker<Event>,
    pub residence: Residence,
    /// While this is not zero, writes are refused.
    pub freezes: usize,
    /// The scope that borrowed its host memory has ended.
    pub closed: bool,
    pub skips_write_back: bool,
    /// Host tasks that may be running on its borrowed slice.
    pub host_tasks: Vec<Event>,
}

impl Storage {
    /// With no host memory given, every byte reads as zero.
    pub fn new(bytes: usize, contents: Option<HostMemory>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let state = State {
            tracker: Tracker::new(bytes),
            residence: Residence::new(bytes, contents),
            freezes: 0,
            closed: false,
            skips_write_back: false,
            host_tasks: Vec::new(),
        };
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            bytes,
            label: Mutex::new(None),
            home: None,
            image: OnceLock::new(),
            borrowed: false,
            last_used: AtomicU64::new(0),
            state: Mutex::new(state),
        }
    }

    /// Gives a new storage its home.
    pub fn settle(&mut self, home: Home, block: Block, has_contents: bool) {
        self.state.get_mut().residence.settle(&home, block, has_contents);
        self.home = Some(home);
    }

    /// Whether kernels on `device` get it as a pointer, which takes any offset.
    #[inline]
    pub fn is_pointer_on(&self, device: Device) -> bool {
        self.home.as_ref().map_or(device.capabilities().takes_host_pointers, |home| home.pointer.is_some())
    }

    /// Whether its device memory has an address that the host can't use.
    pub fn is_opaque(&self) -> bool {
        self.home.as_ref().is_some_and(|home| home.opaque && home.pointer.is_some())
    }

    /// A holder that is in a small blocking read is done sooner than a parked thread would wake, and waking one
    /// would cost it as much again.
    fn lock_eagerly(&self) -> MutexGuard<'_, State> {
        let start = Instant::now();
        while self.state.is_locked() && start.elapsed() < Duration::from_micros(100) {
            std::hint::spin_loop();
        }
        self.state.lock()
    }

    /// Its label, or else its number.
    pub fn name(&self) -> String {
        self.label.lock().as_ref().map_or_else(|| format!("#{}", self.id), |label| label.to_string())
    }
}

impl Home {
    pub fn new(device: Device, address: Address, opaque: bool) -> Self {
        Self { device, pointer: address.pointer(), opaque, _registration: None }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "buffer `{}`", self.name())
    }
}

/// Held commands keep their storages alive, so only the driver can still be using this one.
impl Drop for Storage {
    fn drop(&mut self) {
        self.state.get_mut().residence.retire(self.id);
    }
}

impl State {
    /// Whether a new command may make this use of the storage.
    #[inline]
    pub fn admit(&self, used: &Use) -> Result<()> {
        self.ensure_open(&used.storage)?;
        ensure!(
            self.freezes == 0 || !used.mode.writes(),
            Invalid,
            "{} is read-only, because it is frozen or borrows a shared slice; `{}` is refused",
            used.storage,
            used.mode.name()
        );
        Ok(())
    }

    #[inline]
    pub fn ensure_open(&self, storage: &Storage) -> Result<()> {
        ensure!(!self.closed, Invalid, "{storage} borrowed a slice in a scope that has ended");
        Ok(())
    }
}

/// The locks of some uses' storages. Index it with one of those uses.
pub struct Locked<'a> {
    uses: &'a [Use],
    _guards: SmallVec<MutexGuard<'a, State>, 4>,
}

impl<'a> Locked<'a> {
    #[inline]
    pub fn new(uses: &'a [Use]) -> Self {
        let (mut guards, mut previous) = (SmallVec::new(), None);
        // A lock that is free can be taken in any order.
        for used in uses.iter().filter(|used| previous.replace(used.storage.id) != Some(used.storage.id)) {
            let Some(guard) = used.storage.state.try_lock() else {
                drop(guards);
                return Self::in_order(uses);
            };
            guards.push(guard);
        }
        Self { uses, _guards: guards }
    }

    #[inline(never)]
    fn in_order(uses: &'a [Use]) -> Self {
        let mut storages: SmallVec<&Storage, 8> = uses.iter().map(|used| &*used.storage).collect();
        storages.sort_unstable_by_key(|storage| storage.id);
        storages.dedup_by_key(|storage| storage.id);
        Self { uses, _guards: storages.iter().map(|storage| storage.lock_eagerly()).collect() }
    }

    /// Searching the guards instead would be a fifth of a submit's cost.
    #[inline]
    fn state(&self, used: &Use) -> *mut State {
        assert!(self.uses.as_ptr_range().contains(&std::ptr::from_ref(used)));
        used.storage.state.data_ptr()
    }
}

impl Index<&Use> for Locked<'_> {
    type Output = State;

    #[inline]
    fn index(&self, used: &Use) -> &State {
        // SAFETY: `self` holds the state's lock, and lends the state only for as long as it is borrowed itself.
        unsafe { &*self.state(used) }
    }
}

impl IndexMut<&Use> for Locked<'_> {
    #[inline]
    fn index_mut(&mut self, used: &Use) -> &mut State {
        // SAFETY: as above, and the borrow is exclusive.
        unsafe { &mut *self.state(used) }
    }
}

impl From<Storage> for super::Use {
    /// All of a new storage, to be overwritten: the scratch memory of one command.
    fn from(storage: Storage) -> Self {
        let region = super::Region::run(0..storage.bytes);
        Self::new(Arc::new(storage), region, super::Mode::DiscardWrite, super::Placement::Device)
    }
}
