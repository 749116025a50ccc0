//! Choosing the replica for each use of a command.
//!
//! Uses whose windows overlap get one replica, so that a kernel sees its own writes through either.

use std::ops::Range;

use smallvec::SmallVec;

use super::replica::{Kind, Replica};
use super::{Place, Residence};
use crate::Device;
use crate::memory::region::overlap;
use crate::memory::{Heap, HostMemory, Placement, Use};
use crate::schedule::Stop;

/// Below this size a memory object over host memory costs more to make than a copy does.
const SMALLEST_IN_PLACE: usize = 64 << 10;

/// How generous new replicas may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    /// Whole storages, where the device can hold them.
    Ample,
    /// Only the windows that the command needs.
    Tight,
}

impl Residence {
    /// Finds or makes the memory for `used`, one of a command's `uses`.
    #[inline]
    pub fn place(&mut self, used: &Use, uses: &[Use], device: Device, room: Room) -> Result<Place, Stop> {
        let storage = &used.storage;
        if !used.needs_memory() {
            return Ok(Place::HOST);
        }
        if used.placement == Placement::Host {
            return self.ensure_host(storage, HostMemory::ALIGNMENT).map(|_| Place::HOST).map_err(Stop::Refused);
        }
        if storage.home.is_some()
            && !used.staged
            && (used.placement != Placement::Object || !storage.is_pointer_on(device))
        {
            return Ok(Place::of_replica(0));
        }
        Heap::touch(storage);
        let kind = self.kind_for(used, device);
        let is_whole = |replica: &Replica| replica.span.len() == storage.bytes && !used.staged;
        let place = match self.find(device, kind, is_whole) {
            Some(place) => place,
            None => self.place_anew(used, uses, device, kind, room)?,
        };
        if let Some(replica) = self.replica_mut(place) {
            replica.block.limit_sub_buffers();
        }
        Ok(place)
    }

    #[inline]
    fn find(&self, device: Device, kind: Kind, fits: impl Fn(&Replica) -> bool) -> Option<Place> {
        let suits = |replica: &Replica| replica.device == device && replica.kind == kind && fits(replica);
        self.replicas().find(|(_, replica)| suits(replica)).map(|(place, _)| place)
    }

    /// For a use that has no replica of its whole storage to go to.
    #[inline(never)]
    fn place_anew(&mut self, used: &Use, uses: &[Use], device: Device, kind: Kind, room: Room) -> Result<Place, Stop> {
        let storage = &used.storage;
        let find = |fits: &dyn Fn(&Range<usize>) -> bool| self.find(device, kind, |replica| fits(&replica.span));
        let covers = |span: &Range<usize>, window: &Range<usize>| span.start <= window.start && window.end <= span.end;
        let span = if used.staged {
            find(&|span| span.start == used.window.start && covers(span, &used.window)).ok_or(used.window.clone())
        } else if !kind.is_evictable() || kind == Kind::Image || (room == Room::Ample && fit_whole(uses, device)) {
            // Parts that are never evicted would pile up.
            Err(0..storage.bytes)
        } else {
            let (needed, alignment) = (shared_window(used, uses), device.info().base_alignment);
            let aligned = needed.start / alignment * alignment..needed.end;
            find(&|span| span.start % alignment == 0 && covers(span, &needed)).ok_or(aligned)
        };
        span.or_else(|span| {
            let bytes = span.len();
            self.create(storage, device, kind, span).map_err(|error| {
                let cause = error.during(format_args!("no room on {device} for {bytes} bytes of {storage}"));
                Stop::NoRoom { bytes, cause }
            })
        })
    }

    #[inline]
    fn kind_for(&self, used: &Use, device: Device) -> Kind {
        let (info, bytes) = (device.info(), used.storage.bytes);
        let pointers = device.capabilities().takes_host_pointers && used.placement != Placement::Object;
        let (own, shared) = if pointers { (Kind::Pointer, Kind::Coherent) } else { (Kind::Object, Kind::InPlace) };
        let may_stay = !used.staged
            && device.capabilities().reaches_host
            && used.storage.home.is_none()
            && (pointers || bytes as u64 <= info.max_allocation);
        // On a discrete device an object over host memory is a cache, and NVIDIA's writes all of it back.
        let possible = may_stay
            && info.host_unified_memory
            && self.host_address().is_none_or(|address| address & (usize::from(used.alignment) - 1) == 0);
        let pays = || {
            (pointers || bytes >= SMALLEST_IN_PLACE)
                && !device.heap().has_budget()
                // Once one kernel has needed a copy, going back and forth would copy each time.
                && self.find(device, own, |replica| replica.span.len() == bytes).is_none()
        };
        match used.placement {
            Placement::Image => Kind::Image,
            Placement::InPlace if possible => shared,
            Placement::InPlace if may_stay && !info.host_unified_memory => Kind::Pinned,
            _ if possible && pays() => shared,
            _ => own,
        }
    }
}

/// Whether the device can hold all the command's storages whole.
fn fit_whole(uses: &[Use], device: Device) -> bool {
    let mut storages: SmallVec<(u64, usize), 8> =
        uses.iter().filter(|used| used.needs_memory()).map(|used| (used.storage.id, used.storage.bytes)).collect();
    storages.sort_unstable();
    storages.dedup();
    storages.iter().all(|&(_, bytes)| bytes as u64 <= device.info().max_allocation)
        && storages.iter().map(|(_, bytes)| bytes).sum::<usize>() <= device.heap().limit()
}

/// The use's window, grown over every window that it overlaps directly or through others.
fn shared_window(used: &Use, uses: &[Use]) -> Range<usize> {
    let mut window = used.window.clone();
    let widens = |other: &&Use, window: &Range<usize>| {
        let common = overlap(&other.window, window);
        other.shares_storage(used) && other.needs_memory() && !common.is_empty() && common != other.window
    };
    while let Some(other) = uses.iter().find(|other| widens(other, &window)) {
        window = window.start.min(other.window.start)..window.end.max(other.window.end);
    }
    window
}
