//! What a queue has outstanding: its work, and the errors that nobody has seen.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::event::Stamp;
use super::node::Node;
use super::{Event, LANES, Point, Points, workers};
use crate::{Device, Error, Result};

pub type AsyncHandler = Arc<dyn Fn(Vec<Error>) + Send + Sync>;

pub struct Account {
    pub device: Device,
    /// Its commands get times.
    pub profiling: bool,
    handler: Option<AsyncHandler>,
    last: [Position; LANES],
    held: Mutex<HeldCommands>,
    errors: Mutex<Errors>,
}

/// On a cache line of its own, since threads share a queue but not a lane.
#[derive(Default)]
#[repr(align(64))]
struct Position(AtomicU64);

#[derive(Default)]
struct HeldCommands {
    /// Each with the count of those that were held before it. Some may have resolved.
    nodes: Vec<(u64, Arc<Node>)>,
    count: u64,
}

impl HeldCommands {
    fn forget_resolved(&mut self) {
        self.nodes.retain(|(_, node)| node.outcome().is_none());
    }
}

#[derive(Default)]
struct Errors {
    unseen: Vec<Error>,
    /// The queue is gone, so errors go to the handler as they come.
    closed: bool,
}

impl Account {
    pub fn new(device: Device, profiling: bool, handler: Option<AsyncHandler>) -> Arc<Self> {
        let (last, held, errors) = Default::default();
        let account = Arc::new(Self { device, profiling, handler, last, held, errors });
        device.lanes().register(&account);
        account
    }

    /// Call it under the lane's lock.
    #[inline]
    pub fn note(&self, point: Point) {
        self.last[point.lane.index].0.store(point.position, Ordering::Release);
    }

    pub fn last_in(&self, lane: usize) -> u64 {
        self.last[lane].0.load(Ordering::Acquire)
    }

    pub fn note_held(&self, node: &Arc<Node>) {
        let held = &mut *self.held.lock();
        if held.nodes.len() == held.nodes.capacity() {
            held.forget_resolved();
            held.nodes.reserve(held.nodes.len());
        }
        held.nodes.push((held.count, node.clone()));
        held.count += 1;
    }

    /// Its work that the driver has.
    pub fn issued(&self) -> Points {
        let mut points = Points::default();
        points.extend(self.device.lanes().iter().map(|lane| Point { lane, position: self.last_in(lane.index) }));
        points
    }

    fn still_held(&self) -> Vec<Arc<Node>> {
        let mut held = self.held.lock();
        held.forget_resolved();
        held.nodes.iter().map(|(_, node)| node.clone()).collect()
    }

    /// All that it has submitted and is not known to have ended, but for the first `covered` commands that it held.
    /// Also gives how many it has held by now.
    pub fn outstanding(&self, covered: u64) -> (Vec<Event>, u64) {
        // Held commands first: one that is released in between is then among the issued.
        let held = self.held.lock();
        let (first, count) = (held.nodes.partition_point(|(number, _)| *number < covered), held.count);
        let mut stamps: Vec<Stamp> = held.nodes[first..].iter().map(|(_, node)| Stamp::Node(node.clone())).collect();
        drop(held);
        stamps.extend(self.issued().iter().map(Stamp::Point));
        (stamps.into_iter().map(Event::from).collect(), count)
    }

    /// Waits for all that it has submitted so far, whether that fails or not.
    pub fn wait(&self) -> Result<()> {
        // The last is often behind all the others, which then need no wait of their own.
        self.still_held().iter().rev().try_for_each(|node| node.wait().map(drop))?;
        self.issued().wait()
    }

    pub fn report(&self, error: &Error) {
        let mut errors = self.errors.lock();
        if errors.closed {
            let (handler, error) = (self.handler.clone(), error.clone());
            workers::spawn(move || deliver(handler.as_ref(), vec![error]));
        } else if !error.is_reported() && !errors.unseen.iter().rev().take(16).any(|known| known == error) {
            if errors.unseen.len() == errors.unseen.capacity() {
                errors.unseen.retain(|known| !known.is_reported());
            }
            errors.unseen.push(error.clone());
        }
    }

    /// The oldest error that nobody has seen.
    pub fn first_error(&self) -> Result<()> {
        let mut errors = self.errors.lock();
        errors.unseen.retain(|error| !error.is_reported());
        errors.unseen.first().map_or(Ok(()), |error| Err(error.clone().reported()))
    }

    /// Hands the unseen errors to the handler. With the default one, the first is returned too.
    pub fn throw(&self) -> Result<()> {
        let unseen = std::mem::take(&mut self.errors.lock().unseen);
        let first = unseen.iter().find(|error| !error.is_reported()).cloned();
        deliver(self.handler.as_ref(), unseen);
        first.filter(|_| self.handler.is_none()).map_or(Ok(()), Err)
    }

    /// Waits for the work that the driver has, but not for held commands, and reports.
    pub fn close(&self) {
        self.issued().wait().unwrap_or_else(|timeout| self.report(&timeout));
        self.errors.lock().closed = true;
        drop(self.throw());
    }
}

fn deliver(handler: Option<&AsyncHandler>, errors: Vec<Error>) {
    let unseen: Vec<Error> = errors.into_iter().filter(|error| !error.is_reported()).map(Error::reported).collect();
    match handler {
        _ if unseen.is_empty() => {}
        Some(handler) => handler(unseen),
        None => unseen.iter().for_each(|error| eprintln!("syclone: {error}")),
    }
}
