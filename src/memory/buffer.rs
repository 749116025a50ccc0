//! Buffers: typed, shaped handles to a storage or a part of one.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use bytemuck::Pod;

use super::{
    Accessor, Bounds, ElementType, HostAccessor, HostMemory, Mode, ReadOnly, Region, Shape, Storage, Writable,
};
use crate::Result;
use crate::error::ensure;

/// Elements in 1 to 3 dimensions, row-major, that move to whichever device needs them.
///
/// A clone is another handle to the same data. Dropping one never blocks.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let grid = Buffer::<i32, 2>::new([4, 6])?.named("grid");
/// queue.fill(grid.sub_buffer([1..3, 2..4])?.discard_write(), 7)?;
///
/// let grid = grid.host_read()?;
/// assert_eq!(grid[[2, 3]], 7);
/// assert_eq!(grid[[0, 0]], 0);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Buffer<T, const D: usize = 1> {
    pub(crate) storage: Arc<Storage>,
    pub(crate) region: Region,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Buffer<T> {
    /// Takes over a vector's memory, with no copy.
    pub fn from_vec(elements: Vec<T>) -> Self {
        let bytes = size_of_val(&*elements);
        Self::over(Storage::new(bytes, Some(HostMemory::from_vec(elements))), Region::run(0..bytes))
    }

    /// Copies a slice. To borrow it instead, see [`scope`](crate::scope).
    pub fn from_slice(elements: &[T]) -> Self {
        Self::from_vec(elements.to_vec())
    }
}

impl<T: Pod, const D: usize> Buffer<T, D> {
    /// A buffer that reads as zero. It takes memory where it is first used.
    pub fn new(shape: impl Shape<D>) -> Result<Self> {
        let region = Region::of(shape.lengths(), size_of::<T>(), 1)?;
        Ok(Self::over(Storage::new(region.bytes(), None), region))
    }

    /// A buffer whose element at each index is what `element` gives for it, row by row.
    ///
    /// ```
    /// let table = syclone::Buffer::from_fn([2, 3], |[row, column]| (10 * row + column) as u8)?;
    /// assert_eq!(table.to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), syclone::Error>(())
    /// ```
    pub fn from_fn(shape: impl Shape<D>, element: impl FnMut([usize; D]) -> T) -> Result<Self> {
        let shape = shape.lengths();
        let len = Region::of(shape, size_of::<T>(), 1)?.bytes() / size_of::<T>();
        let mut elements = Vec::new();
        ensure!(elements.try_reserve_exact(len).is_ok(), OutOfMemory, "the host has no room for {shape:?} elements");
        let index = |mut at: usize| {
            let mut index = [0; D];
            for axis in (0..D).rev() {
                (index[axis], at) = (at % shape[axis], at / shape[axis]);
            }
            index
        };
        elements.extend((0..len).map(index).map(element));
        Buffer::from_vec(elements).reshape(shape)
    }

    pub(crate) fn over(storage: impl Into<Arc<Storage>>, region: Region) -> Self {
        // Refuses, at compile time, a type that can't be an element.
        ElementType::of::<T>();
        Self { storage: storage.into(), region, element: PhantomData }
    }

    /// Labels the data in errors, graphs and traces. Sub-buffers share their parent's label.
    pub fn named(self, label: impl Into<Cow<'static, str>>) -> Self {
        *self.storage.label.lock() = Some(label.into());
        self
    }

    /// Its label, or else a number.
    pub fn name(&self) -> String {
        self.storage.name()
    }

    /// The length of each dimension, the fastest last.
    pub fn shape(&self) -> [usize; D] {
        self.region.shape(size_of::<T>())
    }

    /// The elements from one row to the next: more than a row's own in a sub-buffer or a pitched allocation.
    pub fn row_pitch(&self) -> usize {
        self.region.pitch[1] / size_of::<T>()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.region.bytes() / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.region.is_empty()
    }

    /// Access that only reads.
    #[inline]
    pub fn read(&self) -> Accessor<T, D, ReadOnly> {
        Accessor::new(self, Mode::Read)
    }

    /// Access that writes, and keeps the elements that it doesn't overwrite.
    #[inline]
    pub fn write(&self) -> Accessor<T, D, Writable> {
        Accessor::new(self, Mode::Write)
    }

    /// Access that reads and writes.
    #[inline]
    pub fn read_write(&self) -> Accessor<T, D, Writable> {
        Accessor::new(self, Mode::ReadWrite)
    }

    /// Access that drops the old contents: SYCL's `no_init`. A kernel must write every element.
    #[inline]
    pub fn discard_write(&self) -> Accessor<T, D, Writable> {
        Accessor::new(self, Mode::DiscardWrite)
    }

    /// Waits for the writers, and gives the host the elements. Later writers wait for the guard's drop.
    pub fn host_read(&self) -> Result<HostAccessor<'static, T, D, ReadOnly>> {
        self.read().host()
    }

    /// Waits for all users, and lets the host change the elements. Later users wait for the guard's drop.
    pub fn host_write(&self) -> Result<HostAccessor<'static, T, D, Writable>> {
        self.read_write().host()
    }

    /// A copy of the elements, row by row.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(self.host_read()?.to_vec())
    }

    /// The elements, row by row. The last handle to a whole buffer gives them up with no extra copy, unless
    /// the runtime chose its host memory.
    pub fn into_vec(mut self) -> Result<Vec<T>> {
        let whole = self.region.bytes() == self.storage.bytes && !self.is_empty() && self.storage.home.is_none();
        if whole && Arc::strong_count(&self.storage) == 1 {
            let mut state = self.storage.state.lock();
            state.ensure_open(&self.storage)?;
            state.residence.ensure_host(&self.storage, align_of::<T>())?;
        }
        drop(self.host_read()?);
        if whole && Arc::strong_count(&self.storage) == 1 && self.storage.state.lock().residence.host_suits_vec::<T>() {
            let len = self.len();
            match Arc::try_unwrap(self.storage) {
                Ok(mut storage) => {
                    let host = storage.state.get_mut().residence.take_host(storage.id);
                    // SAFETY: the memory suits a vector, and the guard above made all of it valid.
                    return Ok(unsafe { host.expect("nothing else shares the memory").into_vec(len) });
                }
                Err(storage) => self.storage = storage,
            }
        }
        self.to_vec()
    }

    /// A part of the buffer, at any offset. Commands on parts that don't overlap are independent.
    ///
    /// Its rows keep the parent's [`row_pitch`](Self::row_pitch).
    pub fn sub_buffer(&self, bounds: impl Bounds<D>) -> Result<Self> {
        let part = self.region.part(&bounds.ranges(self.shape()), size_of::<T>());
        Ok(Self::over(self.storage.clone(), part.map_err(|error| error.during(&self.storage))?))
    }

    /// The same elements in another shape. This is also how a vector gets more dimensions.
    ///
    /// ```
    /// let matrix = syclone::Buffer::from_vec(vec![1, 2, 3, 4, 5, 6]).reshape([2, 3])?;
    /// assert_eq!(matrix.host_read()?[[1, 0]], 4);
    /// # Ok::<(), syclone::Error>(())
    /// ```
    pub fn reshape<const E: usize>(&self, shape: impl Shape<E>) -> Result<Buffer<T, E>> {
        self.reinterpret(shape)
    }

    /// The same bytes as other elements, in another shape.
    pub fn reinterpret<U: Pod, const E: usize>(&self, shape: impl Shape<E>) -> Result<Buffer<U, E>> {
        let (storage, shape, bytes) = (&self.storage, shape.lengths(), self.region.bytes());
        let region = Region { start: self.region.start, ..Region::of(shape, size_of::<U>(), 1)? };
        ensure!(
            self.region.is_contiguous(),
            Shape,
            "this part of {storage} has gaps between its rows, so it keeps its shape"
        );
        ensure!(
            region.bytes() == bytes,
            Shape,
            "{storage} has {} elements ({bytes} bytes), but the shape {shape:?} takes {} bytes",
            self.len(),
            region.bytes()
        );
        let address = storage.state.lock().residence.host_address().unwrap_or(0);
        let (alignment, aligned) = (align_of::<U>(), (address | region.start).is_multiple_of(align_of::<U>()));
        ensure!(
            aligned || bytes == 0,
            Shape,
            "this part of {storage} is not aligned to the {alignment} bytes of the new type"
        );
        Ok(Buffer::over(storage.clone(), region))
    }

    /// Whether the end of a scope brings the results to the borrowed slice, as it does by default.
    /// Without that, the slice is left with any mix of old and new values.
    pub fn set_write_back(&self, write_back: bool) {
        self.storage.state.lock().skips_write_back = !write_back;
    }

    /// Makes all the data read-only until the result and its clones are dropped.
    pub fn freeze(&self) -> Frozen<T, D> {
        self.storage.state.lock().freezes += 1;
        Frozen(self.clone())
    }
}

impl<T: Pod> From<Vec<T>> for Buffer<T> {
    fn from(elements: Vec<T>) -> Self {
        Self::from_vec(elements)
    }
}

impl<T: Pod> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::from_vec(elements.into_iter().collect())
    }
}

impl<T: Pod, const D: usize> fmt::Debug for Buffer<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {:?} {}", self.storage, self.shape(), std::any::type_name::<T>())
    }
}

/// A buffer whose writes are refused for now, through any handle: CUDASTF's frozen data.
///
/// ```
/// # use syclone::prelude::*;
/// let table = Buffer::from_vec(vec![1, 2, 3]);
/// let frozen = table.freeze();
/// assert!(table.host_write().is_err());
/// assert_eq!(frozen.host_read()?[2], 3);
/// drop(frozen);
/// table.host_write()?[2] = 4;
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Frozen<T, const D: usize = 1>(Buffer<T, D>);

impl<T, const D: usize> Deref for Frozen<T, D> {
    type Target = Buffer<T, D>;

    fn deref(&self) -> &Buffer<T, D> {
        &self.0
    }
}

impl<T: Pod, const D: usize> Clone for Frozen<T, D> {
    fn clone(&self) -> Self {
        self.0.freeze()
    }
}

impl<T, const D: usize> Drop for Frozen<T, D> {
    fn drop(&mut self) {
        self.0.storage.state.lock().freezes -= 1;
    }
}
