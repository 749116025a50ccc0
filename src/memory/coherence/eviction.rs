//! Giving memory back: when a device is full, and when a storage ends.

use std::sync::Arc;

use super::replica::Kind;
use super::{Fetch, Place, Residence};
use crate::memory::{HostMemory, Region, Storage};
use crate::schedule::{Attempts, Points};
use crate::{Device, Result};

impl Residence {
    /// Moves the storage's copies on `device` to the host, and says how many bytes that freed.
    pub fn evict(&mut self, storage: &Storage, device: Device) -> Result<usize> {
        let here = |(_, replica): &(Place, &super::Replica)| replica.device == device && replica.kind.is_evictable();
        let places: Vec<(Place, std::ops::Range<usize>)> =
            self.replicas().filter(here).map(|(place, replica)| (place, replica.span.clone())).collect();
        for (place, span) in &places {
            self.users_mut(*place).wait()?;
            let mut held = Vec::new();
            self.segments.visit(&Region::run(span.clone()), |part, segment| {
                held.extend((segment.holders() & place.bit() != 0 && segment.failure().is_none()).then_some(part));
            });
            Region::gather(held).iter().try_for_each(|region| self.download_now(storage, region))?;
            self.segments.update(&Region::run(span.clone()), |segment| {
                segment.valid &= !place.bit();
                segment.arrivals.retain(|(at, _)| at != place);
            });
            self.replicas[usize::from(place.0) - 1] = None;
        }
        device.heap().remove_resident(storage.id);
        Ok(places.iter().map(|(_, span)| span.len()).sum())
    }

    /// Makes `region` valid on the host, and blocks until it is.
    pub fn download_now(&mut self, storage: &Storage, region: &Region) -> Result<()> {
        self.ensure_host(storage, HostMemory::ALIGNMENT)?;
        let (mut after, mut attempts) = (Points::default(), Attempts::default());
        loop {
            let mut fetch = Fetch::new(None, &mut after, None);
            self.fetch(storage, region, Place::HOST, &mut fetch)?;
            if !fetch.blocked && after.is_empty() {
                return Ok(());
            }
            after.wait()?;
            attempts.note(&mut after)?;
        }
    }

    /// Hands all memory over, to be pooled or freed once the driver is done with it. Never blocks.
    pub fn retire(&mut self, id: u64) {
        let busy = self.busy();
        let host = self.host.take();
        let in_place = self.replicas().filter(|(_, replica)| replica.kind.is_host_memory()).count();
        let (mut kept, mut bytes) = (Vec::new(), 0);
        for replica in self.replicas.drain(..).flatten() {
            let heap = replica.device.heap();
            if replica.kind.is_evictable() {
                heap.remove_resident(id);
            }
            match replica.kind {
                Kind::Object | Kind::Pointer => heap.recycle(replica.block, busy.clone()),
                Kind::InPlace | Kind::Coherent if replica.block.host.is_some() && in_place == 1 => {
                    heap.recycle(replica.block, busy.clone());
                }
                _ => {
                    bytes = bytes.max(replica.block.bytes);
                    kept.push(replica.block);
                }
            }
        }
        if !kept.is_empty() {
            busy.keep(bytes, (kept, host));
        } else if let Some(host) = host.filter(|_| in_place == 0) {
            self.host_users.keep(self.segments.len(), host);
        }
    }

    /// Ends the storage, and gives up its host memory if nothing else has a share in it.
    pub fn take_host(&mut self, id: u64) -> Option<HostMemory> {
        self.busy().finish();
        let host = self.host.clone();
        self.retire(id);
        Arc::into_inner(host?)
    }

    pub fn host_suits_vec<T>(&self) -> bool {
        self.host.as_ref().is_some_and(|host| host.suits_vec::<T>())
            && self.replicas().all(|(_, replica)| replica.block.host.is_none() || !replica.kind.is_host_memory())
    }
}
