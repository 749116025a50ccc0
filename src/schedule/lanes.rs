//! A device's lanes, and the choice among them: short dependent work stays in one, long independent work spreads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Account, Lane, Pace, Point, Points};
use crate::driver::QueueKind;
use crate::{Device, Error};

const PER_KIND: usize = 8;
const KINDS: [QueueKind; 3] = [QueueKind::Plain, QueueKind::Timed, QueueKind::Immediate];
pub const LANES: usize = KINDS.len() * PER_KIND;

pub struct Lanes {
    lanes: [Lane; LANES],
    /// The device's queues, to tell of late failures.
    accounts: Mutex<Vec<Weak<Account>>>,
}

static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Threads start in different lanes, so that they don't share a lock.
    static HOME: usize = THREADS.fetch_add(1, Relaxed) % PER_KIND;
}

impl Lanes {
    pub fn new(device: Device) -> Self {
        Self {
            lanes: std::array::from_fn(|index| Lane::new(device, index, KINDS[index / PER_KIND])),
            accounts: Mutex::default(),
        }
    }

    pub fn iter(&'static self) -> impl Iterator<Item = &'static Lane> {
        self.lanes.iter()
    }

    /// All the work that the device has now.
    pub fn tails(&'static self) -> Points {
        let mut tails = Points::default();
        tails.extend(self.iter().map(Lane::tail));
        tails
    }

    #[inline]
    fn of(&self, kind: QueueKind) -> &[Lane] {
        &self.lanes[kind as usize * PER_KIND..][..PER_KIND]
    }

    /// For ready work that takes less time than handing it to another thread would.
    #[inline]
    pub fn immediate(&'static self, after: &Points, pace: &Pace) -> Option<&'static Lane> {
        let suits = pace.tiny && !pace.timed && self.lanes[0].device.capabilities().has_immediate_queues;
        (suits && after.is_finished()).then(|| &self.of(QueueKind::Immediate)[HOME.with(|home| *home)])
    }

    #[inline]
    pub fn choose(&'static self, after: &Points, pace: &Pace) -> &'static Lane {
        if !self.lanes[0].device.capabilities().has_several_lanes {
            return &self.of(QueueKind::Timed)[0];
        }
        let can_follow = |point: &Point| {
            let lane = point.lane;
            lane.device == self.lanes[0].device
                && if pace.timed { lane.is_timed() } else { !lane.is_timed_in_vain() }
                && ((pace.wide && pace.long) || !lane.has_long_work_after(point.position))
        };
        if let Some(point) = after.iter().filter(can_follow).min_by_key(|point| !point.lane.has_long_work()) {
            return point.lane;
        }
        let (kind, home) =
            (self.of(if pace.timed { QueueKind::Timed } else { QueueKind::Plain }), HOME.with(|home| *home));
        if !kind[home].has_long_work() {
            return &kind[home];
        }
        (0..PER_KIND)
            .map(|step| &kind[(home + step) % PER_KIND])
            .min_by_key(|lane| lane.long_count())
            .unwrap_or(&kind[home])
    }

    pub fn register(&self, account: &Arc<Account>) {
        let mut accounts = self.accounts.lock();
        if accounts.len() == accounts.capacity() {
            accounts.retain(|account| account.strong_count() > 0);
        }
        accounts.push(Arc::downgrade(account));
    }

    pub fn accounts(&self) -> Vec<Arc<Account>> {
        self.accounts.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Tells each queue that has work in a lane beyond `good`.
    pub fn report(&self, lane: usize, good: u64, error: &Error) {
        self.accounts().iter().filter(|account| account.last_in(lane) > good).for_each(|account| account.report(error));
    }
}
