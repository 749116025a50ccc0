//! Entering a command into the graph. If it is ready, the submitting thread gives it to the driver itself.

use std::sync::Arc;

use super::event::Stamp;
use super::held::Held;
use super::issue::issue;
use super::node::Node;
use super::{Account, Command, Event, Points, Stop, Work};
use crate::Result;
use crate::memory::{Locked, Shortage, Use};
use crate::trace::{self, Record};

/// What a command must follow.
#[derive(Default)]
pub struct Edges {
    pub points: Points,
    pub nodes: Vec<Arc<Node>>,
}

impl Edges {
    #[inline]
    fn add(&mut self, event: &Event) {
        match &event.stamp {
            Stamp::Point(point) => self.points.add(*point),
            _ => self.add_held(event),
        }
    }

    fn add_held(&mut self, event: &Event) {
        match event.unresolved() {
            Some(node) if self.nodes.iter().rev().take(4).any(|known| Arc::ptr_eq(known, node)) => {}
            Some(node) => self.nodes.push(node.clone()),
            None => self.points.extend(event.point()),
        }
    }

    /// Adds the earlier commands that conflict with `uses`.
    #[inline]
    pub fn find(&mut self, uses: &[Use], locked: &mut Locked<'_>, record: Option<&Record>) {
        for used in uses {
            locked[used].tracker.conflicts(&used.region, used.mode.writes(), |earlier| {
                self.add(earlier);
                if let Some(record) = record {
                    record.follows(earlier, Some(used));
                }
            });
        }
    }

    #[inline]
    fn of(command: &Command, locked: &mut Locked<'_>, record: Option<&Record>) -> Result<Self> {
        command.uses.iter().try_for_each(|used| locked[used].admit(used))?;
        let mut edges = Self::default();
        for earlier in command.needs.iter().chain(&command.follows) {
            edges.add(earlier);
            if let Some(record) = record {
                record.follows(earlier, None);
            }
        }
        edges.find(&command.uses, locked, record);
        Ok(edges)
    }
}

/// Makes `event` the latest user of `uses`.
#[inline]
pub fn enter(uses: &[Use], locked: &mut Locked<'_>, event: &Event) {
    for used in uses {
        locked[used].tracker.record(&used.region, used.mode.writes(), event, Event::is_past);
    }
    if let Some(record) = &event.record {
        trace::publish(record);
    }
}

/// An error means that the command was refused, and nothing has changed.
#[inline]
pub fn submit(command: &mut Command, account: &Arc<Account>) -> Result<Event> {
    let record = Record::of(command, account);
    let mut shortage = Shortage::default();
    loop {
        let mut locked = Locked::new(&command.uses);
        let mut edges = Edges::of(command, &mut locked, record.as_deref())?;
        let outcome = match command.work {
            Work::Device(_) if edges.nodes.is_empty() => {
                issue(command, account, record.as_deref(), &mut locked, &mut edges.points, shortage.room())
            }
            _ => Err(Stop::Blocked),
        };
        let failure = match outcome {
            Ok(point) => {
                let event = Event { stamp: Stamp::Point(point), record };
                enter(&command.uses, &mut locked, &event);
                drop((locked, shortage));
                point.lane.throttle(point.position).unwrap_or_else(|timeout| account.report(&timeout));
                return Ok(event);
            }
            Err(Stop::NoRoom { bytes, cause }) => {
                drop(locked);
                shortage.relieve(account.device, &command.uses, bytes, cause)?;
                continue;
            }
            Err(Stop::Refused(error)) => return Err(error),
            Err(Stop::Blocked) => None,
            Err(Stop::Failed(error)) => Some(error),
        };
        let node = Node::after(edges.nodes);
        let event = Event { stamp: Stamp::Node(node.clone()), record: record.clone() };
        enter(&command.uses, &mut locked, &event);
        drop((locked, shortage));
        Held::start(node, std::mem::take(command), account, record, edges.points, failure);
        return Ok(event);
    }
}

/// Submits `stages` to run in turn as the one command `whole`, which has all their uses.
pub fn submit_stages(whole: &Command, mut stages: Vec<Command>, account: &Arc<Account>) -> Result<Event> {
    let record = Record::of(whole, account);
    let mut locked = Locked::new(&whole.uses);
    let Edges { mut points, nodes: mut before } = Edges::of(whole, &mut locked, record.as_deref())?;
    let (mut needs, mut nodes) = (whole.needs.clone(), Vec::new());
    for stage in &mut stages {
        let node = Node::after(before);
        stage.needs = std::mem::replace(&mut needs, vec![Stamp::Node(node.clone()).into()]);
        before = vec![node.clone()];
        nodes.push(node);
    }
    let event = Event { record: record.clone(), ..needs.pop().unwrap_or_default() };
    enter(&whole.uses, &mut locked, &event);
    drop(locked);
    for (node, stage) in nodes.into_iter().zip(stages) {
        Held::start(node, stage, account, record.clone(), std::mem::take(&mut points), None);
    }
    Ok(event)
}
