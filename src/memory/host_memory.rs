//! A storage's bytes on the host. Coherence knows which of them are initialised.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::Pod;

use crate::Result;
use crate::error::error;

pub struct HostMemory {
    address: usize,
    /// The bytes of the allocation before `address`.
    skew: usize,
    /// How to free it, if it is ours.
    owned: Option<Layout>,
}

impl HostMemory {
    /// That of OpenCL's widest vector.
    pub const ALIGNMENT: usize = 128;

    /// Uninitialised memory.
    pub fn allocate(bytes: usize, alignment: usize) -> Result<Self> {
        let refused = || error!(OutOfMemory, "the host could not allocate {bytes} bytes");
        let skew = if alignment <= Self::ALIGNMENT { next_skew(bytes) } else { 0 };
        let layout = Layout::from_size_align(bytes.max(1).saturating_add(skew), alignment).map_err(|_| refused())?;
        // SAFETY: the size is not zero.
        let address = unsafe { alloc::alloc(layout) } as usize;
        if address == 0 {
            return Err(refused());
        }
        prefer_huge_pages(address, bytes);
        Ok(Self { address: address + skew, skew, owned: Some(layout) })
    }

    pub fn from_vec<T: Pod>(vec: Vec<T>) -> Self {
        let mut vec = ManuallyDrop::new(vec);
        let owned = Layout::array::<T>(vec.capacity()).ok().filter(|layout| layout.size() > 0);
        Self { address: vec.as_mut_ptr() as usize, skew: 0, owned }
    }

    /// Memory that someone else frees.
    pub fn borrowed(address: usize) -> Self {
        Self { address, skew: 0, owned: None }
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// Whether a `Vec<T>` could own this memory.
    pub fn suits_vec<T>(&self) -> bool {
        self.skew == 0
            && self.owned.is_some_and(|layout| layout.align() == align_of::<T>() && layout.size() % size_of::<T>() == 0)
    }

    /// `suits_vec` must hold, and the first `len` elements be initialised.
    pub unsafe fn into_vec<T: Pod>(mut self, len: usize) -> Vec<T> {
        let capacity = self.owned.take().map_or(0, |layout| layout.size() / size_of::<T>());
        // SAFETY: the global allocator made it with this layout, and `self` no longer frees it.
        unsafe { Vec::from_raw_parts(self.address as *mut T, len, capacity) }
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Some(layout) = self.owned {
            // SAFETY: it was allocated with this layout.
            unsafe { alloc::dealloc((self.address - self.skew) as *mut u8, layout) };
        }
    }
}

/// Large allocations would all start at one offset in a page. A kernel's streams then compete for one set of the
/// cache, which made some runs on AMD's Zen 3 twice as slow.
fn next_skew(bytes: usize) -> usize {
    const PAGE: usize = 4096;
    const SMALLEST_SKEWED: usize = 256 << 10;
    // An odd multiple reaches every aligned offset, and this one keeps neighbours far apart.
    const STEP: usize = 9 * HostMemory::ALIGNMENT;
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    if bytes < SMALLEST_SKEWED { 0 } else { NEXT.fetch_add(STEP, Relaxed) % PAGE }
}

/// The first touch of a large allocation is otherwise mostly page faults.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(address: usize, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, end) = (address.next_multiple_of(HUGE_PAGE), (address + bytes) / HUGE_PAGE * HUGE_PAGE);
    if start < end {
        // SAFETY: the pages are ours, and the advice changes no content.
        unsafe { libc::madvise(start as *mut libc::c_void, end - start, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_address: usize, _bytes: usize) {}
