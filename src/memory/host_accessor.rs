//! The host's view of a buffer: as a guard, as a future, and inside a host task.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::pin::Pin;
use std::slice::{self, SliceIndex};
use std::task::{Context, Poll};

use bytemuck::Pod;

use super::{Accessor, ReadOnly, Region, Writable};
use crate::Result;
use crate::schedule::Claim;

/// Marks a host accessor that stays on its thread, so that a wait behind it there can be refused.
pub struct Blocking(PhantomData<*const ()>);

/// Marks a host accessor that was awaited. It may move between threads.
pub struct Awaited;

/// Valid host memory in the layout of a region.
#[derive(Clone, Copy)]
pub struct HostPart {
    pub address: usize,
    pub region: Region,
}

impl HostPart {
    /// Copies its bytes, and none between its rows, to the same layout at `to`.
    pub unsafe fn copy_to(&self, to: usize) {
        for run in self.region.runs() {
            let offset = run.start - self.region.start;
            // SAFETY: the caller's promise that both are valid and apart.
            unsafe {
                std::ptr::copy_nonoverlapping((self.address + offset) as *const u8, (to + offset) as *mut u8, run.len())
            };
        }
    }
}

/// A buffer's elements on the host. In one dimension it derefs to a slice; in more, index it with an array.
///
/// Commands that conflict with it are held until it is dropped.
///
/// ```
/// # use syclone::prelude::*;
/// let matrix = Buffer::<f32, 2>::new([2, 3])?;
/// matrix.host_write()?[[1, 2]] = 5.0;
/// let rows: Vec<f32> = matrix.host_read()?.rows().map(|row| row.iter().sum()).collect();
/// assert_eq!(rows, [0.0, 5.0]);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct HostAccessor<'a, T, const D: usize = 1, M = ReadOnly, K = Blocking> {
    part: HostPart,
    _claim: Option<Claim>,
    types: PhantomData<(&'a mut [T], M, K)>,
}

// SAFETY: `&self` gives only `&T`. `Blocking` is there to rule out `Send`.
unsafe impl<T: Sync, const D: usize, M, K> Sync for HostAccessor<'_, T, D, M, K> {}

impl<T: Pod, const D: usize, M, K> HostAccessor<'_, T, D, M, K> {
    /// The part must hold `T`s, and be the accessor's to use as `M` says for as long as it lives.
    pub(crate) unsafe fn new(mut part: HostPart, claim: Option<Claim>) -> Self {
        if part.region.is_empty() {
            (part.address, part.region.pitch) = (align_of::<T>(), [0; 2]);
        }
        Self { part, _claim: claim, types: PhantomData }
    }

    /// The length of each dimension, the fastest last.
    pub fn shape(&self) -> [usize; D] {
        self.part.region.shape(size_of::<T>())
    }

    /// The rows, in order: runs of elements along the last dimension.
    pub fn rows(&self) -> impl Iterator<Item = &[T]> {
        // SAFETY: each row is valid while `self` is borrowed.
        self.raw_rows().map(|row| unsafe { &*row })
    }

    /// All the elements, unless there are gaps between the rows.
    pub fn as_slice(&self) -> Option<&[T]> {
        // SAFETY: with no gaps, the hull is the accessor's own.
        self.part.region.is_contiguous().then(|| unsafe { &*self.raw_elements() })
    }

    /// A copy of the elements, row by row.
    pub fn to_vec(&self) -> Vec<T> {
        self.as_slice().map_or_else(|| self.rows().flatten().copied().collect(), <[T]>::to_vec)
    }

    fn raw_elements(&self) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(self.part.address as *mut T, self.part.region.bytes() / size_of::<T>())
    }

    fn raw_rows(&self) -> impl Iterator<Item = *mut [T]> + use<T, D, M, K> {
        let HostPart { address, region: Region { extent: [slices, rows, width], pitch, .. } } = self.part;
        let starts =
            (0..slices).flat_map(move |slice| (0..rows).map(move |row| address + slice * pitch[0] + row * pitch[1]));
        starts.map(move |start| std::ptr::slice_from_raw_parts_mut(start as *mut T, width / size_of::<T>()))
    }

    #[inline]
    #[track_caller]
    fn raw_element(&self, index: [usize; D]) -> *mut T {
        let (shape, [slice, row]) = (self.shape(), self.part.region.pitch);
        assert!(
            index.iter().zip(shape).all(|(&i, length)| i < length),
            "the index {index:?} is outside the shape {shape:?}"
        );
        let offset: usize = index.iter().zip(&[slice, row, size_of::<T>()][3 - D..]).map(|(i, step)| i * step).sum();
        (self.part.address + offset) as *mut T
    }
}

impl<T: Pod, const D: usize, K> HostAccessor<'_, T, D, Writable, K> {
    /// The rows, in order, to change.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        // SAFETY: rows don't overlap, and `self` is borrowed exclusively.
        self.raw_rows().map(|row| unsafe { &mut *row })
    }

    /// All the elements to change, unless there are gaps between the rows.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: with no gaps, the hull is the accessor's own.
        self.part.region.is_contiguous().then(|| unsafe { &mut *self.raw_elements() })
    }
}

impl<T: Pod, M, K> Deref for HostAccessor<'_, T, 1, M, K> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: one dimension has no gaps.
        unsafe { &*self.raw_elements() }
    }
}

impl<T: Pod, K> DerefMut for HostAccessor<'_, T, 1, Writable, K> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: one dimension has no gaps.
        unsafe { &mut *self.raw_elements() }
    }
}

impl<T: Pod, M, K, I: SliceIndex<[T]>> Index<I> for HostAccessor<'_, T, 1, M, K> {
    type Output = I::Output;

    #[track_caller]
    fn index(&self, index: I) -> &I::Output {
        &(**self)[index]
    }
}

impl<T: Pod, K, I: SliceIndex<[T]>> IndexMut<I> for HostAccessor<'_, T, 1, Writable, K> {
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        &mut (**self)[index]
    }
}

impl<'a, T: Pod, M, K> IntoIterator for &'a HostAccessor<'_, T, 1, M, K> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> slice::Iter<'a, T> {
        self.iter()
    }
}

macro_rules! index_with_array {
    ($($dimensions:literal)*) => {$(
        impl<T: Pod, M, K> Index<[usize; $dimensions]> for HostAccessor<'_, T, $dimensions, M, K> {
            type Output = T;

            #[track_caller]
            fn index(&self, index: [usize; $dimensions]) -> &T {
                // SAFETY: the index was checked.
                unsafe { &*self.raw_element(index) }
            }
        }

        impl<T: Pod, K> IndexMut<[usize; $dimensions]> for HostAccessor<'_, T, $dimensions, Writable, K> {
            #[track_caller]
            fn index_mut(&mut self, index: [usize; $dimensions]) -> &mut T {
                // SAFETY: the index was checked.
                unsafe { &mut *self.raw_element(index) }
            }
        }
    )*};
}
index_with_array!(2 3);

impl<T: Pod + fmt::Debug, const D: usize, M, K> fmt::Debug for HostAccessor<'_, T, D, M, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows().flatten()).finish()
    }
}

impl<T: Pod, const D: usize, M> Accessor<T, D, M> {
    /// Waits for the commands that conflict with this access, and gives the host the elements.
    pub fn host(self) -> Result<HostAccessor<'static, T, D, M>> {
        let mut claim = Claim::new(self.access.into_use()?)?;
        let part = claim.wait()?;
        // SAFETY: the claim is granted, and only a writing mode is marked `Writable`.
        Ok(unsafe { HostAccessor::new(part, Some(claim)) })
    }
}

/// A host accessor on its way, from `.await` on an [`Accessor`]. It runs under any executor.
#[must_use = "it holds its place among the commands until it is awaited or dropped"]
pub struct HostAccessorFuture<T, const D: usize, M> {
    claim: Option<Result<Claim>>,
    types: PhantomData<fn() -> (T, M)>,
}

impl<T: Pod, const D: usize, M> IntoFuture for Accessor<T, D, M> {
    type Output = Result<HostAccessor<'static, T, D, M, Awaited>>;
    type IntoFuture = HostAccessorFuture<T, D, M>;

    fn into_future(self) -> Self::IntoFuture {
        HostAccessorFuture { claim: Some(self.access.into_use().and_then(Claim::new)), types: PhantomData }
    }
}

impl<T: Pod, const D: usize, M> Future for HostAccessorFuture<T, D, M> {
    type Output = Result<HostAccessor<'static, T, D, M, Awaited>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut claim = self.claim.take().expect("the future was polled after it had finished")?;
        match claim.poll(context.waker())? {
            // SAFETY: as for a blocking accessor.
            Some(part) => Poll::Ready(Ok(unsafe { HostAccessor::new(part, Some(claim)) })),
            None => {
                self.claim = Some(Ok(claim));
                Poll::Pending
            }
        }
    }
}
