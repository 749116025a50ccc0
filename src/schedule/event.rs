//! Events: a command's place in a lane, or its node while it is held.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::node::{Node, Outcome};
use super::{Point, Points, watcher};
use crate::driver::{self, Profile, Progress};
use crate::error::error;
use crate::trace::Record;
use crate::{Error, Result};

/// A submitted command, to wait for, await, time, or name in [`depends_on`](crate::Handler::depends_on).
///
/// The default event has completed.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::builder().profiling().build()?;
/// let event = queue.fill(Buffer::new(1000)?.discard_write(), 1.5f32)?;
/// event.wait()?;
/// assert_eq!(event.status(), syclone::EventStatus::Complete);
/// println!("the fill took {:?}", event.profile()?.duration());
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Event {
    pub(crate) stamp: Stamp,
    pub(crate) record: Option<Arc<Record>>,
}

#[derive(Clone, Default)]
pub enum Stamp {
    #[default]
    Done,
    Point(Point),
    Node(Arc<Node>),
}

/// How far a command has come.
#[derive(Clone, Debug, PartialEq)]
pub enum EventStatus {
    /// It is not known to have started.
    Submitted,
    /// The driver says that it runs.
    Running,
    /// It has ended well.
    Complete,
    /// It has failed, or was skipped for this root cause.
    Failed(Error),
}

impl Event {
    /// Blocks until the command has ended, and returns its error or the root cause of its being skipped.
    pub fn wait(&self) -> Result<()> {
        if let Stamp::Node(node) = &self.stamp {
            node.wait()?;
        }
        self.point().map_or(Ok(()), Point::wait)?;
        self.result()
    }

    /// Waits for all the events, and returns the first error.
    pub fn wait_all<'a>(events: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        let mut first = Ok(());
        for event in events {
            // Errors after the first stay unseen, for the queue to report.
            first = if first.is_ok() { event.wait() } else { event.wait_quietly().and(first) };
        }
        first
    }

    /// How far the command has come. This never blocks.
    pub fn status(&self) -> EventStatus {
        let progress = match self.point() {
            _ if self.unresolved().is_some() => Progress::Waiting,
            Some(point) => point.lane.progress(point.position),
            None => Progress::Complete,
        };
        match progress {
            Progress::Waiting => EventStatus::Submitted,
            Progress::Running => EventStatus::Running,
            Progress::Complete => self.failure().map_or(EventStatus::Complete, EventStatus::Failed),
        }
    }

    /// Waits for the command, and gives its times. Its queue must be built with
    /// [`profiling`](crate::QueueBuilder::profiling).
    pub fn profile(&self) -> Result<Profile> {
        let untimed = || error!(Invalid, "the event has no times; build its queue with `Queue::builder().profiling()`");
        let record = self.record.as_ref().filter(|record| record.is_profiled).ok_or_else(untimed)?;
        self.wait()?;
        record.profile().ok_or_else(untimed)?
    }

    pub(crate) fn wait_quietly(&self) -> Result<()> {
        self.unresolved().map_or(Ok(()), |node| node.wait().map(drop))?;
        self.point().map_or(Ok(()), Point::wait)
    }

    /// An event that ends when an OpenCL event does. It is polled, since it may depend on the host.
    pub(crate) fn following(foreign: driver::Event) -> Self {
        let node = Node::after(Vec::new());
        let (foreign, resolved) = (Arc::new(foreign), node.clone());
        let polled = foreign.clone();
        watcher::when(
            move || polled.poll().unwrap_or(true),
            move || {
                resolved.resolve(Outcome { point: None, error: foreign.progress().err() });
            },
        );
        Stamp::Node(node).into()
    }

    /// Its node, if the command is held or is running on the host.
    #[inline]
    pub(crate) fn unresolved(&self) -> Option<&Arc<Node>> {
        match &self.stamp {
            Stamp::Node(node) if node.outcome().is_none() => Some(node),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn point(&self) -> Option<Point> {
        match &self.stamp {
            Stamp::Done => None,
            Stamp::Point(point) => Some(*point),
            Stamp::Node(node) => node.outcome()?.point,
        }
    }

    pub(crate) fn failure(&self) -> Option<Error> {
        match &self.stamp {
            Stamp::Node(node) if node.outcome()?.error.is_some() => node.outcome()?.error.clone(),
            _ => self.point()?.failure(),
        }
    }

    fn result(&self) -> Result<()> {
        self.failure().map_or(Ok(()), |error| Err(error.reported()))
    }

    /// Whether no later command needs an edge from it, not even in a trace.
    #[inline]
    pub(crate) fn is_past(&self) -> bool {
        self.unresolved().is_none()
            && self.point().is_none_or(Point::is_finished)
            && !self.record.as_deref().is_some_and(Record::is_traced)
    }
}

impl From<Stamp> for Event {
    fn from(stamp: Stamp) -> Self {
        Self { stamp, record: None }
    }
}

/// Events are equal when they stand for one command.
impl PartialEq for Event {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.stamp, &other.stamp) {
            (Stamp::Done, Stamp::Done) => true,
            (Stamp::Point(a), Stamp::Point(b)) => a == b,
            (Stamp::Node(a), Stamp::Node(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.status()).finish()
    }
}

/// The end of a command, from `.await` on an [`Event`]. It runs under any executor.
#[must_use = "a future does nothing until it is awaited"]
pub struct EventFuture(Event, watcher::Alarm);

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture(self, watcher::Alarm::default())
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let Self(event, alarm) = self.get_mut();
        if let Some(node) = event.unresolved() {
            ready!(node.poll(context.waker()).map_or(Poll::Pending, Poll::Ready));
        }
        let mut points = Points::default();
        points.extend(event.point());
        alarm.poll(&points, context.waker()).map(|()| event.result())
    }
}
