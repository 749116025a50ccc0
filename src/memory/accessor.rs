//! Accessors: a buffer, a region and a mode, passed to a command to declare what it touches.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use super::{Bounds, Buffer, Mode, Placement, Region, Use};
use crate::{Error, Result};

/// Marks an accessor that can't change the data.
#[derive(Clone, Copy, Debug)]
pub struct ReadOnly;

/// Marks an accessor that can change the data.
#[derive(Clone, Copy, Debug)]
pub struct Writable;

/// A command's access to a buffer, made by [`Buffer::read`] and its kin.
///
/// Passing one to a command declares the dependency. A kernel takes it as a pointer to its first element, or
/// with its shape as a `SYCLONE_VIEW`. [`host`](Self::host) and `.await` give it to the host.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let data = Buffer::from_vec(vec![1, 2, 3, 4]);
/// queue.copy(data.read().range(..2), data.discard_write().range(2..))?;
/// assert_eq!(data.to_vec()?, [1, 2, 1, 2]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an accessor does nothing until a command or the host takes it"]
pub struct Accessor<T, const D: usize = 1, M = ReadOnly> {
    pub(crate) access: Access,
    types: PhantomData<fn() -> (T, M)>,
}

/// An accessor without its types.
#[derive(Clone)]
pub struct Access {
    pub used: Use,
    /// All that the accessor addresses, of which the use may touch less.
    pub layout: Region,
    /// Where it starts in its buffer, in elements.
    pub origin: [usize; 3],
    pub element_wise: bool,
    /// A mistake in making it, which the submit reports.
    pub error: Option<Error>,
}

impl Access {
    #[inline]
    pub fn new(used: Use) -> Self {
        Self { layout: used.region, used, origin: [0; 3], element_wise: false, error: None }
    }

    #[inline]
    pub fn into_use(self) -> Result<Use> {
        self.error.map_or(Ok(self.used), Err)
    }

    fn part<const D: usize>(&mut self, ranges: &[Range<usize>; D], size: usize) -> Option<Region> {
        let part = self.layout.part(ranges, size);
        part.map_err(|error| self.error = self.error.take().or(Some(error.during(&self.used.storage)))).ok()
    }
}

impl<T: Pod, const D: usize, M> Accessor<T, D, M> {
    #[inline]
    pub(crate) fn new(buffer: &Buffer<T, D>, mode: Mode) -> Self {
        let used = Use::new(buffer.storage.clone(), buffer.region, mode, Placement::Device);
        Self { access: Access::new(used), types: PhantomData }
    }

    /// The length of each dimension, the fastest last.
    pub fn shape(&self) -> [usize; D] {
        self.access.layout.shape(size_of::<T>())
    }

    /// Narrows the accessor to a part, whose first element becomes element 0: SYCL's ranged accessor.
    /// A range out of bounds is an error when the accessor is used.
    ///
    /// Its rows stay the buffer's [`row_pitch`](Buffer::row_pitch) apart. A kernel's `SYCLONE_VIEW` knows that,
    /// while a plain pointer must be indexed so.
    pub fn range(mut self, bounds: impl Bounds<D>) -> Self {
        let ranges = bounds.ranges(self.shape());
        if let Some(part) = self.access.part(&ranges, size_of::<T>()) {
            (self.access.layout, self.access.used.region, self.access.used.window) = (part, part, part.hull());
            self.access.origin.iter_mut().zip(ranges).for_each(|(origin, range)| *origin += range.start);
        }
        self
    }

    /// Says that a kernel touches only this part, though it indexes the whole accessor as before.
    pub fn touching(mut self, bounds: impl Bounds<D>) -> Self {
        if let Some(part) = self.access.part(&bounds.ranges(self.shape()), size_of::<T>()) {
            self.access.used.region = part;
        }
        self
    }

    /// Leaves the data in host memory, and lets the device reach it there.
    ///
    /// A discrete GPU reads a pinned copy across its bus, and spends none of its own memory.
    /// A kernel that may read wide vectors gets a copy instead, if that memory is not aligned for them.
    pub fn on_host(mut self) -> Self {
        self.access.used.placement = Placement::InPlace;
        self
    }

    /// Lets a [`Graph`](crate::Graph) fuse this kernel with its neighbours.
    ///
    /// # Safety
    ///
    /// Each item must touch only its own element: the one at its global id, which in more dimensions is
    /// the same one in every kernel that declares this of the data.
    pub unsafe fn element_wise(mut self) -> Self {
        self.access.element_wise = true;
        self
    }
}
