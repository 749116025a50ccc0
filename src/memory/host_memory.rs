//! A storage's bytes on the host. Coherence knows which of them are initialised.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;

use bytemuck::Pod;

use crate::Result;
use crate::error::error;

pub struct HostMemory {
    address: usize,
    /// How to free it, if it is ours.
    owned: Option<Layout>,
}

impl HostMemory {
    /// That of OpenCL's widest vector.
    pub const ALIGNMENT: usize = 128;

    /// Uninitialised memory.
    pub fn allocate(bytes: usize, alignment: usize) -> Result<Self> {
        let refused = || error!(OutOfMemory, "the host could not allocate {bytes} bytes");
        let layout = Layout::from_size_align(bytes.max(1), alignment).map_err(|_| refused())?;
        // SAFETY: the size is not zero.
        let address = unsafe { alloc::alloc(layout) } as usize;
        if address == 0 {
            return Err(refused());
        }
        prefer_huge_pages(address, bytes);
        Ok(Self { address, owned: Some(layout) })
    }

    pub fn from_vec<T: Pod>(vec: Vec<T>) -> Self {
        let mut vec = ManuallyDrop::new(vec);
        let owned = Layout::array::<T>(vec.capacity()).ok().filter(|layout| layout.size() > 0);
        Self { address: vec.as_mut_ptr() as usize, owned }
    }

    /// Memory that someone else frees.
    pub fn borrowed(address: usize) -> Self {
        Self { address, owned: None }
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// Whether a `Vec<T>` could own this memory.
    pub fn suits_vec<T>(&self) -> bool {
        self.owned.is_some_and(|layout| layout.align() == align_of::<T>() && layout.size() % size_of::<T>() == 0)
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
            unsafe { alloc::dealloc(self.address as *mut u8, layout) };
        }
    }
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
