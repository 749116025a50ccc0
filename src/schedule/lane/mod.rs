//! A lane is an in-order OpenCL queue whose commands are numbered.
//!
//! An edge inside a lane is free. An OpenCL event, a *mark*, exists only where someone needs one: for a
//! wait list, around long work, and now and then to bound the work in flight.

mod progress;

use std::any::Any;
use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::*};

use parking_lot::Mutex;

use super::pace::Sample;
use super::{Account, Pace, Point, Points, watcher};
use crate::driver::{self, Enqueue, QueueKind};
use crate::{Device, Error, Result};

const MARK_EVERY: u64 = 1024;
const MOST_IN_FLIGHT: u64 = 4096;
const MOST_KEPT_BYTES: usize = 256 << 20;

/// On a cache line of its own, since each thread works in another lane.
#[repr(align(128))]
pub struct Lane {
    pub device: Device,
    pub index: usize,
    kind: QueueKind,
    tail: AtomicU64,
    done: AtomicU64,
    last_long: AtomicU64,
    last_timed: AtomicU64,
    /// The tail when the watcher last looked.
    watched: AtomicU64,
    /// Long commands that are not known to have ended.
    long_count: AtomicU32,
    overfull: AtomicBool,
    has_failed: AtomicBool,
    failures: Mutex<Vec<(Range<u64>, Error)>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Made on first use, and again after a failure.
    queue: Option<Arc<driver::Queue>>,
    flushed: u64,
    last_marked: u64,
    marks: VecDeque<Mark>,
    /// Where the lane waits for another, and for what.
    crossings: VecDeque<(u64, Point)>,
    /// Memory to free once a position has ended, and its size.
    kept: VecDeque<(u64, usize, Arc<dyn Any + Send + Sync>)>,
    kept_bytes: usize,
    /// Kernels that a late failure may come from.
    suspects: Vec<Arc<str>>,
    /// How often it has become empty after kernels.
    kernel_rounds: u64,
}

struct Mark {
    position: u64,
    event: Arc<driver::Event>,
    long: bool,
    /// With the command's first event.
    sample: Option<(Sample, Arc<driver::Event>)>,
}

pub struct Task<'a> {
    pub pace: Pace,
    pub name: Option<&'a Arc<str>>,
    pub account: Option<&'a Account>,
}

pub struct Issued {
    pub point: Point,
    pub events: Option<[Arc<driver::Event>; 2]>,
}

thread_local! {
    static LAST_USED: Cell<*const Lane> = const { Cell::new(std::ptr::null()) };
}

impl Lane {
    pub fn new(device: Device, index: usize, kind: QueueKind) -> Self {
        Self {
            device,
            index,
            kind,
            tail: AtomicU64::new(0),
            done: AtomicU64::new(0),
            last_long: AtomicU64::new(0),
            last_timed: AtomicU64::new(0),
            watched: AtomicU64::new(0),
            long_count: AtomicU32::new(0),
            overfull: AtomicBool::new(false),
            has_failed: AtomicBool::new(false),
            failures: Mutex::default(),
            state: Mutex::default(),
        }
    }

    #[inline]
    pub fn is_timed(&self) -> bool {
        self.kind == QueueKind::Timed
    }

    #[inline]
    pub fn done(&self) -> u64 {
        self.done.load(Acquire)
    }

    pub fn tail(&'static self) -> Point {
        Point { lane: self, position: self.tail.load(Acquire) }
    }

    #[inline]
    pub fn has_long_work_after(&self, position: u64) -> bool {
        self.last_long.load(Relaxed) > position.max(self.done())
    }

    #[inline]
    pub fn has_long_work(&self) -> bool {
        self.has_long_work_after(0)
    }

    /// Whether a call that blocks behind `after` is known to return soon, and may.
    pub fn is_quick(&self, after: &Points) -> bool {
        !self.has_long_work() && after.is_brief() && super::timeout::deadline().is_none()
    }

    pub fn long_count(&self) -> u32 {
        self.long_count.load(Relaxed)
    }

    /// Whether work that needs no times has stayed in this timed lane long enough to leave it.
    #[inline]
    pub fn is_timed_in_vain(&self) -> bool {
        self.is_timed() && self.tail.load(Relaxed) > self.last_timed.load(Relaxed) + 16
    }

    pub fn was_last_used_here(&self) -> bool {
        std::ptr::eq(LAST_USED.get(), self)
    }

    #[inline]
    pub fn failure_at(&self, position: u64) -> Option<Error> {
        if !self.has_failed.load(Acquire) {
            return None;
        }
        let failures = self.failures.lock();
        let index = failures.partition_point(|(range, _)| range.end <= position);
        failures.get(index).filter(|(range, _)| range.contains(&position)).map(|(_, error)| error.clone())
    }

    /// Enqueues one command behind `after`, which must be in this context. Whatever the driver accepted
    /// joins `after`, even if a later call fails.
    #[inline]
    pub fn run(
        &'static self,
        task: Task<'_>,
        after: &mut Points,
        calls: impl FnOnce(&mut Enqueue<'_>) -> Result<()>,
    ) -> Result<Issued> {
        let (mut crossed, mut wait_list) = (Vec::new(), Vec::new());
        for point in after.iter().filter(|point| !std::ptr::eq(point.lane, self)) {
            if let Some(event) = point.lane.poll(point.position) {
                crossed.push(point);
                wait_list.push(event);
            }
        }
        let (mut guard, pace) = (self.state.lock(), task.pace);
        let state = &mut *guard;
        if let Some(failure) = after.failure() {
            return Err(failure);
        }
        let tail = self.tail.load(Relaxed);
        if pace.long && state.last_marked < tail && self.done() < tail {
            // Without it, a wait for the short work before would be a wait for this too.
            drop(state.mark(tail));
        }
        let queue = match &state.queue {
            Some(queue) => queue,
            None => {
                state.queue.insert(Arc::new(driver::Queue::new(self.device.context()?, self.device.id(), self.kind)?))
            }
        };
        let starts_now = pace.long || tail >= state.last_marked.max(self.done()) + MARK_EVERY;
        let mut enqueue = Enqueue::new(queue, &wait_list, starts_now || pace.timed);
        let result = calls(&mut enqueue).and_then(|()| enqueue.settle());
        let Enqueue { calls, events, .. } = enqueue;
        if calls == 0 {
            result.clone()?;
        }

        let point = Point { lane: self, position: tail + calls.max(1) as u64 };
        crossed.iter().for_each(|&other| state.crossings.push_back((point.position, other)));
        if let Some([first, last]) = events.as_ref().filter(|_| result.is_ok()) {
            let sample = pace.sample.filter(|_| self.is_timed()).map(|sample| (sample, first.clone()));
            state.marks.push_back(Mark { position: point.position, event: last.clone(), long: pace.long, sample });
            state.last_marked = point.position;
            self.long_count.fetch_add(pace.long.into(), Relaxed);
        }
        if let Some(name) = task.name
            && state.suspects.len() < 8
            && !state.suspects.iter().any(|known| Arc::ptr_eq(known, name))
        {
            state.suspects.push(name.clone());
        }
        if let Some(account) = task.account {
            account.note(point);
        }
        self.tail.store(point.position, Release);
        if self.kind == QueueKind::Immediate {
            self.done.store(point.position, Release);
            return result.map(|()| Issued { point, events });
        }
        if pace.timed {
            self.last_timed.store(point.position, Relaxed);
        }
        if pace.long {
            self.last_long.store(point.position, Relaxed);
        }
        drop(guard);
        if starts_now {
            self.flush();
        }
        LAST_USED.set(self);
        watcher::nudge();
        after.add(point);
        result.map(|()| Issued { point, events })
    }

    /// Waits if the lane holds too much. Call it with no lock held.
    #[inline]
    pub fn throttle(&'static self, position: u64) -> Result<()> {
        if position > self.done() + MOST_IN_FLIGHT {
            Point { lane: self, position: position - MOST_IN_FLIGHT / 2 }.wait()
        } else if self.overfull.load(Relaxed) {
            let newest = self.state.lock().kept.back().map_or(0, |(position, ..)| *position);
            Point { lane: self, position: newest }.wait()
        } else {
            Ok(())
        }
    }

    /// Holds `value` until `position` has ended.
    pub fn keep(&self, position: u64, bytes: usize, value: Arc<dyn Any + Send + Sync>) {
        let mut state = self.state.lock();
        if self.done() < position {
            let position = state.kept.back().map_or(position, |(newest, ..)| position.max(*newest));
            state.kept.push_back((position, bytes, value));
            state.kept_bytes += bytes;
            self.overfull.store(state.kept_bytes > MOST_KEPT_BYTES, Relaxed);
        }
    }

    /// Lets go of the OpenCL queue, if all its work has ended.
    pub fn close(&self) {
        let mut state = self.state.lock();
        if self.done() == self.tail.load(Relaxed) {
            state.queue = None;
        }
    }
}

impl State {
    /// Puts a mark at the tail.
    fn mark(&mut self, tail: u64) -> Result<()> {
        if let Some(queue) = &self.queue {
            self.marks.push_back(Mark { position: tail, event: Arc::new(queue.marker()?), long: false, sample: None });
            (self.last_marked, self.flushed) = (tail, self.flushed.min(tail - 1));
        }
        Ok(())
    }
}
