//! Bringing a region to a place: only the bytes that are stale there, from the nearest holder.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::replica::Kind;
use super::{Place, Residence, Segment};
use crate::driver::{Address, Enqueue, Location, Memory, Object, Staging};
use crate::memory::{HostMemory, HostPart, Region, Storage, Use};
use crate::schedule::{Lane, Pace, Point, Points, Task};
use crate::trace::Record;
use crate::{Device, Result};

/// The command that transfers are made for.
pub struct Fetch<'a> {
    /// Its lane, which transfers on that device share.
    pub lane: Option<&'static Lane>,
    /// What it must follow. Transfers add themselves.
    pub after: &'a mut Points,
    /// A transfer could not start: fetch again once `after` has ended.
    pub blocked: bool,
    pub record: Option<&'a Record>,
    /// The caller is about to wait for the transfers anyway.
    pub waits: bool,
}

/// Stale bytes with one source, and what must end before they can move.
struct Gap {
    /// `None` for bytes that were never written.
    source: Option<Place>,
    parts: SmallVec<Region, 1>,
    ready: Points,
}

impl<'a> Fetch<'a> {
    pub fn new(lane: Option<&'static Lane>, after: &'a mut Points, record: Option<&'a Record>) -> Self {
        Self { lane, after, blocked: false, record, waits: false }
    }

    fn wait_for(&mut self, points: &Points) {
        self.after.merge(points);
        self.blocked = true;
    }

    /// A read that blocks also gets the errors of the commands before it. If one of those has failed, the next
    /// fetch finds either failed data, with its root cause, or a new queue.
    #[cold]
    fn starts_over(&mut self, tail: Point, ready: &Points) -> bool {
        let mut earlier = ready.clone();
        earlier.need(tail);
        earlier.finish();
        earlier.iter().for_each(|point| self.after.need(point));
        let has_failed = earlier.failure().is_some();
        self.blocked |= has_failed;
        has_failed
    }
}

impl Residence {
    /// Starts the transfers that make `region` valid at `place`.
    #[inline]
    pub fn fetch(&mut self, storage: &Storage, region: &Region, place: Place, fetch: &mut Fetch<'_>) -> Result<()> {
        let (target, mut stale) = (self.validity_of(place), false);
        self.segments.visit(region, |_, segment| match segment.is_stale_at(target) {
            true => stale = true,
            false => segment.await_value(target, fetch.after),
        });
        if stale { self.fill_gaps(storage, region, place, fetch) } else { Ok(()) }
    }

    #[inline(never)]
    fn fill_gaps(&mut self, storage: &Storage, region: &Region, place: Place, fetch: &mut Fetch<'_>) -> Result<()> {
        let target = self.validity_of(place);
        for Gap { source, parts, mut ready } in self.gaps(region, target) {
            for part in Region::gather(parts) {
                let source = match source {
                    None if self.replica(place).is_some_and(|replica| replica.kind != Kind::Image) => {
                        self.zero_on_device(storage, &part, place, &ready, fetch)?;
                        continue;
                    }
                    None if target == Place::HOST => {
                        self.zero_on_host(&part, &ready, fetch);
                        continue;
                    }
                    Some(source) if self.is_direct(source, target) => source,
                    _ => {
                        self.ensure_host(storage, HostMemory::ALIGNMENT)?;
                        let mut to_host = Fetch::new(fetch.lane, &mut ready, fetch.record);
                        self.fetch(storage, &part, Place::HOST, &mut to_host)?;
                        if to_host.blocked {
                            fetch.wait_for(&ready);
                            continue;
                        }
                        Place::HOST
                    }
                };
                self.copy(storage, &part, (source, target), &ready, fetch)?;
            }
        }
        Ok(())
    }

    /// Gives the host a use whose transfers have all ended.
    pub fn grant_host(&mut self, used: &Use) -> HostPart {
        if used.needs_memory() && !used.mode.needs_contents() {
            self.discard_on_host(&used.region);
        }
        self.commit(used, Place::HOST, None);
        HostPart { address: self.host_address().unwrap_or_default() + used.region.start, region: used.region }
    }

    /// Zeroes the bytes of `region` that the host lacks or that have failed, for a host that will overwrite them.
    fn discard_on_host(&mut self, region: &Region) {
        let mut stale = Vec::new();
        self.segments.visit(region, |part, segment| {
            stale.extend((segment.holders() & Place::HOST.bit() == 0 || segment.failure().is_some()).then_some(part));
        });
        stale.iter().flat_map(Region::runs).for_each(|range| self.clear_host(range));
    }

    fn gaps(&mut self, region: &Region, target: Place) -> Vec<Gap> {
        let nearest = self.places_by_distance(target);
        let mut gaps: Vec<Gap> = Vec::new();
        let note = |part: Region, segment: &Segment| {
            if !segment.is_stale_at(target) {
                return;
            }
            let holders = segment.holders();
            let source = nearest.iter().copied().find(|place| holders & place.bit() != 0);
            let index = gaps.iter().position(|gap| gap.source == source).unwrap_or_else(|| {
                gaps.push(Gap { source, parts: SmallVec::new(), ready: self.inherited.clone() });
                gaps.len() - 1
            });
            match source {
                Some(source) => segment.await_value(source, &mut gaps[index].ready),
                None => gaps[index].ready.extend(segment.writer),
            }
            gaps[index].parts.push(part);
        };
        self.segments.visit(region, note);
        gaps
    }

    fn places_by_distance(&self, target: Place) -> SmallVec<Place, 8> {
        let device = self.replica(target).map(|replica| replica.device);
        let mut places: SmallVec<_, _> = self.replicas().map(|(place, _)| place).chain([Place::HOST]).collect();
        places.sort_by_key(|&place| match self.replica(place) {
            Some(replica) if Some(replica.device) == device && self.is_direct(place, target) => 0,
            None => 1,
            // Another copy must not land on host memory that a device is reading.
            Some(replica) if replica.kind == Kind::InPlace => 2,
            Some(_) => 3,
        });
        places
    }

    fn is_direct(&self, from: Place, to: Place) -> bool {
        let (Some(from), Some(to)) = (self.replica(from), self.replica(to)) else { return true };
        let plain = |replica: &super::Replica| match replica.block.memory {
            Memory::Object(_) | Memory::Host(_) => true,
            Memory::Image(..) | Memory::Allocation(_) => false,
        };
        from.device.platform() == to.device.platform()
            && plain(from)
            && plain(to)
            && to.kind != Kind::InPlace
            && (from.kind != Kind::InPlace || from.device == to.device)
    }

    fn clear_host(&mut self, range: Range<usize>) {
        let start = self.host_address().unwrap_or_default() + range.start;
        // SAFETY: the caller has allocated host memory, and nothing uses bytes that aren't valid there.
        unsafe { std::ptr::write_bytes(start as *mut u8, 0, range.len()) };
    }

    fn zero_on_host(&mut self, region: &Region, ready: &Points, fetch: &mut Fetch<'_>) {
        if !ready.is_finished() {
            return fetch.wait_for(ready);
        }
        region.runs().for_each(|run| self.clear_host(run));
        self.arrive(region, Place::HOST, None, fetch);
    }

    fn zero_on_device(
        &mut self,
        storage: &Storage,
        region: &Region,
        place: Place,
        ready: &Points,
        fetch: &mut Fetch<'_>,
    ) -> Result<()> {
        let Some(device) = self.replica(place).map(|replica| replica.device) else { return Ok(()) };
        let (to, widest) = (self.locate(place, region), device.capabilities().widest_pattern);
        let fill = |enqueue: &mut Enqueue<'_>| {
            region.runs().try_for_each(|run| {
                let offset = to.offset + run.start - region.start;
                let pattern = &[0; 128][..1 << (offset | run.len() | widest).trailing_zeros()];
                // SAFETY: the replica spans the region, and stays until its users have ended.
                unsafe { enqueue.fill(to.address, offset, run.len(), pattern) }
            })
        };
        if let Some(point) = self.start(("zero", storage, region), device, [place; 2], ready, fetch, fill)? {
            self.arrive(region, self.validity_of(place), Some(point), fetch);
        }
        Ok(())
    }

    fn copy(
        &mut self,
        storage: &Storage,
        region: &Region,
        (from, to): (Place, Place),
        ready: &Points,
        fetch: &mut Fetch<'_>,
    ) -> Result<()> {
        let [source, target] =
            [from, to].map(|place| self.replica(place).map(|replica| (replica.device, replica.kind)));
        let Some((device, kind)) = target.or(source) else { return Ok(()) };
        if from == Place::HOST && !self.may_upload(region, device, fetch) {
            return Ok(());
        }
        let (mut from_at, to_at, heap) = (self.locate(from, region), self.locate(to, region), device.heap());
        let (what, counter) = match (source, target) {
            (None, _) => ("upload", kind.is_device_memory().then_some(&heap.uploaded)),
            (_, None) => ("download", kind.is_device_memory().then_some(&heap.downloaded)),
            (Some((other, _)), _) => ("copy", (other != device).then_some(&heap.from_devices)),
        };
        let job = (what, storage, region);
        let arrival = if self.is_staged(from, to, region) {
            if !ready.is_finished() {
                fetch.wait_for(ready);
                return Ok(());
            }
            ready.failure().map_or(Ok(()), Err)?;
            Record::host_transfer(fetch.record, job, || self.copy_staged(device, from, to, region))?;
            None
        } else {
            // A driver moves a whole object to the device that copies from it, so a part is packed first.
            let (mut ready, mut _packed) = (ready.clone(), None);
            if let (Some((other, Kind::Object)), Some(_)) = (source, target)
                && other != device
                && self.replica(from).is_some_and(|replica| region.bytes() < replica.span.len())
            {
                let object = _packed.insert(Object::new(device.context()?, region.bytes())?);
                let [_, rows, width] = region.extent;
                let packed =
                    Location { address: Address::Object(object.raw()), offset: 0, pitch: [rows * width, width] };
                // SAFETY: both hold the region, and the driver keeps the object for its commands.
                let pack = |enqueue: &mut Enqueue<'_>| unsafe { enqueue.copy(from_at, packed, region.extent) };
                let Some(point) = self.start(("pack", storage, region), other, [from; 2], &ready, fetch, pack)? else {
                    return Ok(());
                };
                ready.need(point);
                from_at = packed;
            }
            // SAFETY: both places span the region, and stay until their users have ended.
            let copy = |enqueue: &mut Enqueue<'_>| unsafe { enqueue.copy(from_at, to_at, region.extent) };
            let Some(point) = self.start(job, device, [from, to], &ready, fetch, copy)? else { return Ok(()) };
            Some(point)
        };
        if let Some(counter) = counter {
            counter.fetch_add(region.bytes() as u64, Relaxed);
        }
        self.arrive(region, to, arrival, fetch);
        Ok(())
    }

    /// Whether `device` may be told to read `region` from the host now; if not, `fetch` waits. NVIDIA's driver can
    /// take the bytes during the call, before an earlier command of its queue has put them there.
    pub fn may_upload(&mut self, region: &Region, device: Device, fetch: &mut Fetch<'_>) -> bool {
        let mut pending = Points::default();
        if !device.info().host_unified_memory {
            self.segments.visit(region, |_, segment| segment.await_value(Place::HOST, &mut pending));
        }
        let is_there = pending.is_finished();
        if !is_there {
            fetch.wait_for(&pending);
        }
        is_there
    }

    fn is_staged(&self, from: Place, to: Place, region: &Region) -> bool {
        let (Some(replica), None) =
            (self.replica(from).xor(self.replica(to)), self.replica(from).and(self.replica(to)))
        else {
            return false;
        };
        region.bytes() >= Staging::SMALLEST
            && region.is_contiguous()
            && replica.kind == Kind::Object
            && replica.device.kind() == crate::DeviceKind::Gpu
            && !replica.device.info().host_unified_memory
            && replica.device.capabilities().reaches_host
    }

    fn copy_staged(&self, device: Device, from: Place, to: Place, region: &Region) -> Result<()> {
        let (upload, far) = (from == Place::HOST, if from == Place::HOST { to } else { from });
        let Some(Memory::Object(object)) = self.replica(far).map(|replica| &replica.block.memory) else {
            return Ok(());
        };
        let host = self.host_address().unwrap_or_default() + region.start;
        let mut slot = device.heap().staging.lock();
        let mut staging = slot.take().map_or_else(|| Staging::new(device.context()?, device.id()), Ok)?;
        // SAFETY: both sides hold the region, and the source's writer has ended.
        unsafe { staging.transfer(upload, object, self.locate(far, region).offset, host, region.bytes())? };
        // After a failure its queue is not trusted again.
        *slot = Some(staging);
        Ok(())
    }

    /// Enqueues a transfer between `places` on `device`, unless it must wait for another context.
    fn start(
        &mut self,
        job: (&'static str, &Storage, &Region),
        device: Device,
        places: [Place; 2],
        ready: &Points,
        fetch: &mut Fetch<'_>,
        enqueue: impl FnOnce(&mut Enqueue<'_>) -> Result<()>,
    ) -> Result<Option<Point>> {
        if ready.waits_outside(device.platform()) {
            fetch.wait_for(ready);
            return Ok(None);
        }
        let pace = Pace::of_bytes(job.2.bytes()).timed_if(fetch.record.is_some_and(Record::is_traced));
        let lane = device
            .lanes()
            .immediate(ready, &pace)
            .or(fetch.lane.filter(|lane| lane.device == device))
            .unwrap_or_else(|| device.lanes().choose(ready, &pace));
        let mut after = ready.clone();
        // A small read that blocks takes a third less than one that is waited for, on NVIDIA and PoCL.
        let is_read = places[1] == Place::HOST && matches!(self.locate(places[0], job.2).address, Address::Object(_));
        let blocks = fetch.waits && is_read && job.2.is_contiguous() && !pace.long && lane.is_quick(ready);
        let issued = lane.run(Task { pace, name: None, account: None }, &mut after, |calls| {
            calls.blocks = blocks;
            enqueue(calls)
        });
        match &issued {
            Ok(issued) if blocks => lane.retire(issued.point.position, Ok(())),
            Err(_) if blocks && fetch.starts_over(lane.tail(), ready) => return Ok(None),
            _ => {}
        }
        places.into_iter().for_each(|place| self.users_mut(place).merge(&after));
        fetch.after.merge(&after);
        let issued = issued.map_err(|error| error.during(format_args!("the {} of {}", job.0, job.1)))?;
        Record::device_transfer(fetch.record, job, &issued);
        Ok(Some(issued.point))
    }

    fn arrive(&mut self, region: &Region, place: Place, arrival: Option<Point>, fetch: &mut Fetch<'_>) {
        // It may have failed already, which only another look at the segments would show.
        fetch.blocked |= arrival.is_some_and(|point| point.failure().is_some());
        self.segments.update(region, |segment| {
            segment.valid |= place.bit();
            segment.arrivals.retain(|(at, _)| *at != place);
            segment.arrivals.extend(arrival.map(|point| (place, point)));
        });
    }
}
