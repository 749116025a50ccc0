//! Where a storage's bytes are valid, and what has gone wrong with them.
//!
//! The places are the host and the storage's replicas. For each byte, a set of places holds its current
//! value; the empty set means zero. Ordering is the tracker's job: a command comes here only when all
//! before it have. A transfer needs only its source's writer, which follows all users of the old value.

mod eviction;
mod placement;
mod replica;
mod transfer;

use std::sync::Arc;

use smallvec::SmallVec;

pub use placement::Room;
pub use replica::Binding;
use replica::{Kind, Replica};
pub use transfer::Fetch;

use super::{HostMemory, Placement, Region, RegionMap, Storage, Use};
use crate::schedule::{Point, Points};
use crate::{Error, Result};

/// The host, or one of a storage's replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(u8);

impl Place {
    pub const HOST: Self = Self(0);
    const MOST_REPLICAS: usize = 63;

    fn of_replica(index: usize) -> Self {
        Self(index as u8 + 1)
    }

    fn bit(self) -> u64 {
        1 << self.0
    }
}

pub struct Residence {
    host: Option<Arc<HostMemory>>,
    /// The commands and transfers that use host memory by its address.
    host_users: Points,
    replicas: SmallVec<Option<Replica>, 1>,
    segments: RegionMap<Segment>,
    /// Earlier owners' work on recycled memory. Every access follows it.
    inherited: Points,
}

/// What is known of a run of bytes.
#[derive(Clone, Default, PartialEq)]
struct Segment {
    /// A bit for each place that holds the value, or will once its arrival ends.
    valid: u64,
    arrivals: Vec<(Place, Point)>,
    writer: Option<Point>,
    failure: Option<Error>,
}

impl Segment {
    /// A transfer that failed left its source as it was.
    #[inline]
    fn holders(&self) -> u64 {
        let failed = self.arrivals.iter().filter(|(_, arrival)| arrival.failure().is_some());
        failed.fold(self.valid, |valid, (place, _)| valid & !place.bit())
    }

    /// Adds what must end before `place` has the value.
    #[inline]
    fn await_value(&self, place: Place, points: &mut Points) {
        if let Some(writer) = self.writer {
            points.need(writer);
        }
        self.arrivals.iter().filter(|(at, _)| *at == place).for_each(|(_, arrival)| points.need(*arrival));
    }

    #[inline]
    fn failure(&self) -> Option<Error> {
        self.failure.clone().or_else(|| self.writer?.failure())
    }

    /// Whether a transfer to `place` is called for. Failed bytes never move.
    #[inline]
    fn is_stale_at(&self, place: Place) -> bool {
        self.holders() & place.bit() == 0 && self.failure().is_none()
    }

    fn forget_finished(&mut self) {
        self.arrivals.retain(|(_, arrival)| !arrival.has_succeeded());
        self.writer = self.writer.filter(|writer| !writer.has_succeeded());
    }
}

impl Residence {
    pub fn new(bytes: usize, contents: Option<HostMemory>) -> Self {
        let valid = if contents.is_some() { Place::HOST.bit() } else { 0 };
        Self {
            host: contents.map(Arc::new),
            host_users: Points::default(),
            replicas: SmallVec::new(),
            segments: RegionMap::new(bytes, Segment { valid, ..Segment::default() }),
            inherited: Points::default(),
        }
    }

    pub fn host_address(&self) -> Option<usize> {
        self.host.as_ref().map(|host| host.address())
    }

    /// Allocates host memory with this alignment, unless there is some.
    pub fn ensure_host(&mut self, storage: &Storage, alignment: usize) -> Result<usize> {
        if self.host.is_none() {
            let memory = HostMemory::allocate(storage.bytes, alignment).map_err(|error| error.during(storage))?;
            self.host = Some(Arc::new(memory));
        }
        Ok(self.host_address().unwrap_or_default())
    }

    /// Whether the data is in host memory and has no copy anywhere else.
    pub fn is_only_on_host(&self) -> bool {
        self.host.is_some() && self.replicas().next().is_none()
    }

    /// Adds what the use must follow besides the tracker's edges, and fails if it needs failed data.
    #[inline]
    pub fn check(&mut self, used: &Use, after: &mut Points) -> Result<()> {
        self.follow_inherited(after);
        let mut failure = None;
        self.segments.visit(&used.region, |_, segment| {
            if used.mode.writes() {
                // A refused command may have left a transfer behind, which the tracker never saw.
                after.extend(segment.arrivals.iter().map(|(_, arrival)| *arrival));
            }
            if used.mode.needs_contents() && failure.is_none() {
                failure = segment.failure();
            }
        });
        failure.map_or(Ok(()), Err)
    }

    #[inline]
    pub fn follow_inherited(&self, after: &mut Points) {
        after.merge(&self.inherited);
    }

    /// Notes that a command has made the use at `place`, and ends at `point` or has ended.
    #[inline]
    pub fn commit(&mut self, used: &Use, place: Place, point: Option<Point>) {
        if used.needs_memory() {
            self.users_mut(place).extend(point);
        }
        if used.mode.writes() {
            let valid = self.validity_of(place).bit();
            if used.placement == Placement::Nowhere {
                self.segments.update(&used.region, |segment| (segment.writer, segment.failure) = (point, None));
            } else {
                self.segments.overwrite(&used.region, |segment| {
                    (segment.valid, segment.writer, segment.failure) = (valid, point, None);
                    segment.arrivals.clear();
                });
            }
        }
        self.segments.tidy(Segment::forget_finished);
    }

    /// Marks a region as failed until it is overwritten.
    pub fn fail(&mut self, region: &Region, error: &Error) {
        self.segments.update(region, |segment| segment.failure = Some(error.clone()));
    }

    /// All that the driver may still be doing with any of its memory.
    pub fn busy(&self) -> Points {
        let mut busy = self.inherited.clone();
        busy.merge(&self.host_users);
        self.replicas().for_each(|(_, replica)| busy.merge(&replica.users));
        busy
    }

    #[inline]
    fn replicas(&self) -> impl Iterator<Item = (Place, &Replica)> {
        let slots = self.replicas.iter().enumerate();
        slots.filter_map(|(index, replica)| Some((Place::of_replica(index), replica.as_ref()?)))
    }

    #[inline]
    fn replica(&self, place: Place) -> Option<&Replica> {
        self.replicas.get(usize::from(place.0).checked_sub(1)?)?.as_ref()
    }

    #[inline]
    fn replica_mut(&mut self, place: Place) -> Option<&mut Replica> {
        self.replicas.get_mut(usize::from(place.0).checked_sub(1)?)?.as_mut()
    }

    #[inline]
    fn users_mut(&mut self, place: Place) -> &mut Points {
        match usize::from(place.0).checked_sub(1).and_then(|index| self.replicas[index].as_mut()) {
            Some(replica) => &mut replica.users,
            None => &mut self.host_users,
        }
    }

    /// The place whose bit stands for `place`: a coherent replica is the host's own memory.
    #[inline]
    fn validity_of(&self, place: Place) -> Place {
        if self.replica(place).is_some_and(|replica| replica.kind == Kind::Coherent) { Place::HOST } else { place }
    }
}
