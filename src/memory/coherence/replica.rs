//! Memory through which a device reaches a storage, and how it is made.

use std::ops::Range;
use std::sync::Arc;

use super::{Place, Residence};
use crate::driver::{Address, Location, Memory, Object};
use crate::error::error;
use crate::memory::{Block, Home, HostMemory, Region, Storage, Use};
use crate::schedule::Points;
use crate::{Device, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A memory object of the device's own.
    Object,
    /// Separate host memory, for a device that takes host pointers.
    Pointer,
    Image,
    /// A memory object over the storage's host memory. Its transfers copy nothing where memory is shared.
    InPlace,
    /// The storage's host memory itself, with no transfers at all.
    Coherent,
    /// Separate host memory, which a discrete device reaches across its bus.
    Pinned,
    /// The storage's home, apart from its host memory.
    Home,
}

impl Kind {
    pub fn is_evictable(self) -> bool {
        matches!(self, Self::Object | Self::Pointer | Self::Image)
    }

    pub fn is_device_memory(self) -> bool {
        !self.is_host_memory() && self != Self::Pinned
    }

    /// Whether it is the storage's own host memory.
    pub fn is_host_memory(self) -> bool {
        matches!(self, Self::InPlace | Self::Coherent)
    }
}

pub struct Replica {
    pub device: Device,
    pub kind: Kind,
    /// The bytes of the storage that it has room for.
    pub span: Range<usize>,
    pub block: Block,
    pub users: Points,
}

/// A use's memory, as a command passes it to the driver.
#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub block: Option<&'a Block>,
    /// Where the use's window starts.
    pub location: Location,
    pub bytes: usize,
}

impl Binding<'_> {
    /// An address for the window's first byte, and what tells that memory from all other.
    #[inline]
    pub fn first_byte(&self) -> Result<(Address, Option<u64>)> {
        match (self.location.address.advance(self.location.offset), self.block) {
            (None, Some(block)) => Ok((block.sub_buffer(self.location.offset, self.bytes)?, None)),
            (address, _) => Ok((address.unwrap_or(Address::NULL), self.identity())),
        }
    }

    #[inline]
    pub fn identity(&self) -> Option<u64> {
        self.block.map(|block| block.identity)
    }
}

impl Residence {
    /// Gives a new storage its home. If the host can use that too, it is the host's memory as well.
    pub fn settle(&mut self, home: &Home, block: Block, has_contents: bool) {
        let (span, users) = (0..block.bytes, Points::default());
        let kind = if home.opaque { Kind::Home } else { Kind::Coherent };
        self.host = home.pointer.filter(|_| !home.opaque).map(|pointer| Arc::new(HostMemory::borrowed(pointer)));
        let place = self.insert(Replica { device: home.device, kind, span: span.clone(), block, users });
        if has_contents {
            self.segments.overwrite(&Region::run(span), |segment| segment.valid = place.bit());
        }
    }

    #[inline]
    pub fn bind(&self, used: &Use, place: Place) -> Binding<'_> {
        let (pitch, bytes) = (used.region.pitch, used.window.len());
        if !used.needs_memory() {
            return Binding { block: None, location: Location { address: Address::NULL, offset: 0, pitch }, bytes };
        }
        let location = self.locate(place, &Region { start: used.window.start, ..used.region });
        Binding { block: self.replica(place).map(|replica| &replica.block), location, bytes }
    }

    #[inline]
    pub(super) fn locate(&self, place: Place, region: &Region) -> Location {
        let (address, start) = match self.replica(place) {
            Some(replica) => (replica.block.memory.address(), replica.span.start),
            None => (Address::Pointer(self.host_address().unwrap_or_default()), 0),
        };
        Location { address, offset: region.start - start, pitch: region.pitch }
    }

    /// Makes a replica, which holds nothing valid unless it is host memory.
    #[inline(never)]
    pub(super) fn create(
        &mut self,
        storage: &Arc<Storage>,
        device: Device,
        kind: Kind,
        span: Range<usize>,
    ) -> Result<Place> {
        if self.replicas().count() == Place::MOST_REPLICAS {
            return Err(error!(OutOfMemory, "it has {} copies on devices already", Place::MOST_REPLICAS));
        }
        let (heap, context, bytes) = (device.heap(), device.context()?, span.len());
        let wraps = self.host.as_ref().filter(|_| kind.is_host_memory()).map(|host| host.address());
        let is_pointer = matches!(kind, Kind::Pointer | Kind::Coherent);
        let suits = |block: &Block| {
            block.charge.is_some() == kind.is_evictable() && matches!(block.memory, Memory::Host(_)) == is_pointer
        };
        let recycled = if wraps.is_none() && !matches!(kind, Kind::Image | Kind::Pinned) {
            heap.reuse(bytes, suits)
        } else {
            None
        };
        let block = if let Some((block, busy)) = recycled {
            self.inherited.merge(&busy);
            block
        } else {
            let charge = kind.is_evictable().then(|| heap.charge(bytes, true)).transpose()?;
            let needs_host = wraps.is_none() && (is_pointer || kind == Kind::InPlace);
            let host =
                needs_host.then(|| HostMemory::allocate(bytes, HostMemory::ALIGNMENT).map(Arc::new)).transpose()?;
            let address = wraps.or(host.as_ref().map(|host| host.address())).unwrap_or_default();
            let memory = match (kind, storage.image.get()) {
                (Kind::Pointer | Kind::Coherent, _) => Memory::Host(address),
                // SAFETY: the host memory is freed only after the storage's last command.
                (Kind::InPlace, _) => Memory::Object(unsafe { Object::over_host(context, address as *mut u8, bytes)? }),
                (Kind::Pinned, _) => Memory::Object(Object::staying_on_host(context, bytes)?),
                (Kind::Image, Some(shape)) => Memory::Image(Object::image(context, shape)?, shape.size),
                _ => Memory::Object(Object::new(context, bytes)?),
            };
            Block::new(memory, bytes, host, charge)
        };
        if kind.is_host_memory() && wraps.is_none() {
            self.host.clone_from(&block.host);
        }
        if kind.is_evictable() {
            heap.add_resident(storage);
        }
        let place = self.insert(Replica { device, kind, span: span.clone(), block, users: Points::default() });
        if kind == Kind::InPlace {
            // The object starts with the host's bytes, so a shared slice is never written to, even with its own.
            self.segments.update(&Region::run(span), |segment| {
                segment.forget_finished();
                if segment.valid & Place::HOST.bit() != 0 && segment.arrivals.is_empty() && segment.writer.is_none() {
                    segment.valid |= place.bit();
                }
            });
        }
        Ok(place)
    }

    fn insert(&mut self, replica: Replica) -> Place {
        let index = self.replicas.iter().position(Option::is_none).unwrap_or_else(|| {
            self.replicas.push(None);
            self.replicas.len() - 1
        });
        self.replicas[index] = Some(replica);
        Place::of_replica(index)
    }
}
