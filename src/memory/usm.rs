//! Unified shared memory: buffers with one allocation, and an address that kernels can store.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;

use super::{Block, Bounds, Buffer, Home, Region, Shape, Shortage, Storage};
use crate::driver::{UsmBacking, UsmKind};
use crate::error::{ensure, error};
use crate::{Device, Result};

/// An allocation that stays at one address in one platform's context, and is never evicted.
///
/// It derefs to a [`Buffer`], so accessors order its commands and give it to the host. It is freed after
/// its last handle and its last command.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let twice = queue.build("kernel void twice(global int* a) { a[get_global_id(0)] *= 2; }")?.kernel("twice")?;
/// let data: Usm<i32> = queue.malloc_shared(3)?;
/// data.host_write()?.copy_from_slice(&[1, 2, 3]);
/// // SAFETY: each item touches its own element.
/// unsafe { queue.parallel_for(3, &twice, data.read_write()) }?;
/// assert_eq!(*data.host_read()?, [2, 4, 6]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Usm<T, const D: usize = 1> {
    buffer: Buffer<T, D>,
    info: AllocationInfo,
}

/// How to make a [`Usm`] allocation.
#[derive(Clone, Copy, Debug)]
pub struct UsmOptions {
    kind: UsmKind,
    alignment: usize,
    backing: Option<UsmBacking>,
    pitched: bool,
}

/// What is known of the allocation around an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AllocationInfo {
    /// The device that it was made for.
    pub device: Device,
    /// Device, host or shared.
    pub kind: UsmKind,
    /// The feature behind it.
    pub backing: UsmBacking,
    /// Its first address; zero on a backing without addresses.
    pub start: u64,
    /// Its size.
    pub bytes: usize,
}

/// A device's pointer into a [`Usm`] allocation, as a value to store: `global T*` in a kernel's struct.
///
/// A launch that follows one must [`require`](crate::Handler::require) the allocation.
#[repr(transparent)]
pub struct Address<T>(u64, PhantomData<fn() -> T>);

static ALLOCATIONS: Mutex<BTreeMap<u64, AllocationInfo>> = Mutex::new(BTreeMap::new());

/// An entry of `ALLOCATIONS`, removed before the memory is freed or can come back.
struct Registration(u64);

impl Drop for Registration {
    fn drop(&mut self) {
        ALLOCATIONS.lock().remove(&self.0);
    }
}

impl UsmOptions {
    /// An allocation of this kind, on the device's best backing, aligned to 128 bytes.
    pub fn new(kind: UsmKind) -> Self {
        Self { kind, alignment: 128, backing: None, pitched: false }
    }

    /// Aligns its address to a power of two.
    pub fn alignment(self, alignment: usize) -> Self {
        Self { alignment, ..self }
    }

    /// Insists on one of [`DeviceInfo::usm_backings`](crate::DeviceInfo::usm_backings).
    pub fn backing(self, backing: UsmBacking) -> Self {
        Self { backing: Some(backing), ..self }
    }

    /// Pads each row to a multiple of 128 bytes; see [`Buffer::row_pitch`].
    pub fn pitched(self) -> Self {
        Self { pitched: true, ..self }
    }

    fn backing_on(&self, device: Device) -> Result<UsmBacking> {
        let backings = &device.info().usm_backings;
        let coarse = self.kind == UsmKind::Device && backings.contains(&UsmBacking::CoarseSvm);
        let best = if coarse && backings[0] == UsmBacking::FineSvm { UsmBacking::CoarseSvm } else { backings[0] };
        let backing = self.backing.unwrap_or(best);
        ensure!(backings.contains(&backing), Unsupported, "{device} has no USM on {backing:?}, only on {backings:?}");
        Ok(backing)
    }
}

impl<T: Pod, const D: usize> Usm<T, D> {
    /// An allocation that reads as zero. The `malloc_*` methods of a [`Queue`](crate::Queue) are short for this.
    pub fn new(device: Device, shape: impl Shape<D>, options: UsmOptions) -> Result<Self> {
        let UsmOptions { kind, alignment, pitched, .. } = options;
        ensure!(
            alignment.is_power_of_two() && alignment <= 1 << 30,
            Shape,
            "the alignment {alignment} is no power of two up to 2^30"
        );
        let row_multiple = if pitched { 128 >> size_of::<T>().trailing_zeros().min(7) } else { 1 };
        let region = Region::of(shape.lengths(), size_of::<T>(), row_multiple)?;
        let (bytes, backing) = (region.pitch[0] * region.extent[0], options.backing_on(device)?);
        let block = allocate(device, (backing, kind), bytes.max(1), alignment)
            .map_err(|error| error.during(format_args!("no room on {device} for {bytes} bytes of USM")))?;
        let mut home = Home::new(device, block.memory.address(), !backing.is_host_visible(kind));
        let info = AllocationInfo { device, kind, backing, start: home.pointer.unwrap_or(0) as u64, bytes };
        let mut storage = Storage::new(bytes, None);
        if home.pointer.is_some() {
            ALLOCATIONS.lock().insert(info.start, info);
            home._registration = Some(Box::new(Registration(info.start)));
        }
        storage.settle(home, block, false);
        Ok(Self { buffer: Buffer::over(storage, region), info })
    }

    /// Labels it in errors, graphs and traces.
    pub fn named(self, label: impl Into<Cow<'static, str>>) -> Self {
        Self { buffer: self.buffer.named(label), ..self }
    }

    /// A part of the allocation, at any offset.
    pub fn view(&self, bounds: impl Bounds<D>) -> Result<Self> {
        Ok(Self { buffer: self.buffer.sub_buffer(bounds)?, info: self.info })
    }

    /// The address of its first element. It needs [`Aspect::UsmAddresses`](crate::Aspect::UsmAddresses).
    pub fn address(&self) -> Result<Address<T>> {
        let (storage, start) = (&self.buffer.storage, self.info.start);
        ensure!(start != 0, Unsupported, "{storage} is a plain memory object, which has no stable address");
        Ok(Address(start + self.buffer.region.start as u64, PhantomData))
    }

    /// The allocation that this is, or is a view of.
    pub fn allocation(&self) -> AllocationInfo {
        self.info
    }
}

fn allocate(device: Device, how: (UsmBacking, UsmKind), bytes: usize, alignment: usize) -> Result<Block> {
    let (heap, context, largest) = (device.heap(), device.context()?, device.info().max_allocation);
    let limit = largest.min(heap.limit() as u64);
    if bytes as u64 > limit {
        return Err(error!(OutOfMemory, "its largest allocation is {limit} bytes"));
    }
    let mut shortage = Shortage::default();
    loop {
        let attempt = heap.charge(bytes, false).and_then(|charge| {
            Ok(Block::new(context.allocate(device.id(), how, bytes, alignment)?, bytes, None, Some(charge)))
        });
        match attempt {
            Ok(block) => return Ok(block),
            Err(cause) => shortage.relieve(device, &[], bytes, cause)?,
        }
    }
}

impl<T, const D: usize> Deref for Usm<T, D> {
    type Target = Buffer<T, D>;

    fn deref(&self) -> &Buffer<T, D> {
        &self.buffer
    }
}

impl<T: Pod, const D: usize> fmt::Debug for Usm<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} in {:?} USM", self.buffer, self.info.kind)
    }
}

impl<T> Address<T> {
    /// The null pointer.
    pub const NULL: Self = Self(0, PhantomData);

    /// The address as a number.
    pub fn get(self) -> u64 {
        self.0
    }

    /// The address `elements` further on.
    pub fn offset(self, elements: isize) -> Self {
        Self(self.0.wrapping_add_signed((elements as i64).wrapping_mul(size_of::<T>() as i64)), PhantomData)
    }

    /// The live allocation that it points into: SYCL's `get_pointer_type` and `get_pointer_device`.
    pub fn allocation(self) -> Option<AllocationInfo> {
        let nearest = ALLOCATIONS.lock().range(..=self.0).next_back().map(|(_, info)| *info);
        nearest.filter(|info| self.0 - info.start < info.bytes.max(1) as u64)
    }
}

impl<T> Clone for Address<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Address<T> {}

impl<T> PartialEq for Address<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> fmt::Debug for Address<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

// SAFETY: it is a `u64`.
unsafe impl<T> Zeroable for Address<T> {}
// SAFETY: as above.
unsafe impl<T: 'static> Pod for Address<T> {}
