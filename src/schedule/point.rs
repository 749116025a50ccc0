//! Positions in lanes: how the runtime names work that the driver has, with no OpenCL event.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Lane, timeout};
use crate::{Error, Platform, Result};

/// All that a lane held up to some command.
#[derive(Clone, Copy)]
pub struct Point {
    pub lane: &'static Lane,
    pub position: u64,
}

impl Point {
    /// Whether it is known to have ended, well or not. This asks the driver nothing.
    #[inline]
    pub fn is_finished(self) -> bool {
        self.lane.done() >= self.position
    }

    #[inline]
    pub fn failure(self) -> Option<Error> {
        self.lane.failure_at(self.position)
    }

    #[inline]
    pub fn has_succeeded(self) -> bool {
        self.is_finished() && self.failure().is_none()
    }

    /// Blocks until it has ended. The only error is a time-out.
    pub fn wait(self) -> Result<()> {
        self.lane.wait(self.position, timeout::deadline())
    }

    /// Blocks until it has ended, however long that takes.
    pub fn finish(self) {
        drop(self.lane.wait(self.position, None));
    }
}

impl PartialEq for Point {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.lane, other.lane) && self.position == other.position
    }
}

/// Work to follow: at most one point in each lane.
#[derive(Clone, Default)]
pub struct Points(SmallVec<Point, 2>);

impl Points {
    /// Adds a point that only orders, so how it ended doesn't matter.
    #[inline]
    pub fn add(&mut self, point: Point) {
        if !point.is_finished() {
            self.insert(point);
        }
    }

    /// Adds a point whose result is needed. If it has failed it stays, and fails whatever follows it.
    #[inline]
    pub fn need(&mut self, point: Point) {
        if !point.has_succeeded() {
            self.insert(point);
        }
    }

    #[inline]
    fn insert(&mut self, point: Point) {
        match self.0.iter_mut().find(|known| std::ptr::eq(known.lane, point.lane)) {
            Some(known) => known.position = known.position.max(point.position),
            None => self.0.push(point),
        }
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.extend(other.iter());
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Point> {
        self.0.iter().copied()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_finished(&self) -> bool {
        self.iter().all(Point::is_finished)
    }

    #[inline]
    pub fn failure(&self) -> Option<Error> {
        self.iter().find_map(Point::failure)
    }

    /// Whether some of it is unfinished in another context, which no wait list can name.
    #[inline]
    pub fn waits_outside(&self, platform: Platform) -> bool {
        self.iter().any(|point| point.lane.device.platform() != platform && !point.is_finished())
    }

    /// Whether a wait for it is known to be short.
    pub fn is_brief(&self) -> bool {
        self.iter().all(|point| point.is_finished() || !point.lane.has_long_work())
    }

    /// Whether the calling thread's next command can follow it at no cost, most likely.
    pub fn is_free_to_follow(&self) -> bool {
        self.iter().all(|point| point.is_finished() || point.lane.was_last_used_here())
    }

    pub fn wait(&self) -> Result<()> {
        self.start();
        self.iter().try_for_each(Point::wait)
    }

    pub fn finish(&self) {
        self.start();
        self.iter().for_each(Point::finish);
    }

    /// Lets the other lanes run while the first is waited for.
    fn start(&self) {
        self.iter().skip(1).filter(|point| !point.is_finished()).for_each(|point| point.lane.flush());
    }

    /// Drops `value`, which holds `bytes`, once all of it has ended.
    pub fn keep(&self, bytes: usize, value: impl Send + Sync + 'static) {
        if !self.is_finished() {
            let value = Arc::new(value);
            self.iter().for_each(|point| point.lane.keep(point.position, bytes, value.clone()));
        }
    }
}

impl Extend<Point> for Points {
    #[inline]
    fn extend<I: IntoIterator<Item = Point>>(&mut self, points: I) {
        points.into_iter().for_each(|point| self.add(point));
    }
}

/// A transfer that fails late is tried again, since its source is still good, but not for ever.
#[derive(Default)]
pub struct Attempts(u8);

impl Attempts {
    /// Removes the points that have ended, and counts a round in which one failed.
    pub fn note(&mut self, after: &mut Points) -> Result<()> {
        let failure = after.failure();
        after.0.retain(|point| !point.is_finished());
        self.0 += u8::from(failure.is_some());
        failure.filter(|_| self.0 > 3).map_or(Ok(()), Err)
    }
}
