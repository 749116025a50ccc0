//! The life of a command that could not go to the driver at once, host tasks among them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::claim::bring_to_host;
use super::event::Stamp;
use super::issue::{check_inputs, failed, issue};
use super::node::{Node, Outcome};
use super::{Account, Attempts, Command, Point, Points, Stop, Work, exit, watcher, workers};
use crate::memory::{Fetch, HostPart, Locked, Shortage, Use};
use crate::trace::Record;
use crate::{Error, Result};

pub struct Held {
    node: Arc<Node>,
    command: Command,
    account: Arc<Account>,
    record: Option<Arc<Record>>,
    after: Points,
    attempts: Attempts,
}

impl Held {
    /// Runs the command once the nodes before `node` allow, or only lets it fail then.
    pub fn start(
        node: Arc<Node>,
        command: Command,
        account: &Arc<Account>,
        record: Option<Arc<Record>>,
        after: Points,
        failure: Option<Error>,
    ) {
        account.note_held(&node);
        let (account, attempts) = (account.clone(), Attempts::default());
        let mut held = Box::new(Self { node: node.clone(), command, account, record, after, attempts });
        node.then(move |points| {
            held.after.merge(&points);
            match (failure, &held.command.work) {
                (Some(error), _) => held.fail(error),
                (None, Work::Device(_)) => held.run_on_device(),
                (None, Work::Host(_)) => workers::spawn(|| held.run_on_host()),
            }
        });
    }

    fn run_on_device(mut self: Box<Self>) {
        let Some(alive) = exit::alive() else { return std::mem::forget(self) };
        let issued = self.try_issue();
        drop(alive);
        match issued {
            Ok(Some(point)) => {
                let account = self.account.clone();
                self.resolve(Some(point), None);
                point.lane.throttle(point.position).unwrap_or_else(|timeout| account.report(&timeout));
            }
            Ok(None) => watcher::after(self.after.clone(), || self.run_on_device()),
            Err(error) => self.fail(error),
        }
    }

    fn try_issue(&mut self) -> Result<Option<Point>> {
        let (command, mut shortage) = (&self.command, Shortage::default());
        self.attempts.note(&mut self.after).map_err(|error| failed(command, error))?;
        loop {
            let (mut locked, room) = (Locked::new(&command.uses), shortage.room());
            let outcome = issue(command, &self.account, self.record.as_deref(), &mut locked, &mut self.after, room);
            drop(locked);
            match outcome {
                Ok(point) => return Ok(Some(point)),
                Err(Stop::Blocked) => return Ok(None),
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Refused(error)) => return Err(failed(command, error)),
                Err(Stop::NoRoom { bytes, cause }) => {
                    let relieved = shortage.relieve(self.account.device, &command.uses, bytes, cause);
                    relieved.map_err(|error| failed(command, error))?;
                }
            }
        }
    }

    /// On a worker.
    fn run_on_host(mut self: Box<Self>) {
        let parts = loop {
            let Some(_alive) = exit::alive() else { return std::mem::forget(self) };
            match self.try_acquire() {
                Ok(Some(parts)) => break parts,
                Ok(None) if self.after.is_brief() => self.after.finish(),
                Ok(None) => return watcher::after(self.after.clone(), || self.run_on_host()),
                Err(error) => return self.fail(error),
            }
        };
        let start = Instant::now();
        self.node.own("running host task", &self.command.uses);
        let work = std::mem::take(&mut self.command.work);
        let label = if matches!(work, Work::Host(Some(_))) { "host task" } else { "update_host" };
        // The closure is dropped in here too, since that runs the user's code as well.
        let outcome = catch_unwind(AssertUnwindSafe(|| match work {
            Work::Host(Some(task)) => task.call.lock()(&parts),
            _ => Ok(()),
        }));
        self.node.disown();
        if let Some(record) = &self.record {
            record.ran_on_host(start);
        }
        workers::finishing();
        match outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
            Ok(()) => self.resolve(None, None),
            Err(error) => {
                self.command.name.get_or_insert(label.into());
                let error = failed(&self.command, error);
                self.conclude_failed(error);
            }
        }
    }

    fn try_acquire(&mut self) -> Result<Option<Vec<HostPart>>> {
        let command = &self.command;
        self.attempts.note(&mut self.after).map_err(|error| failed(command, error))?;
        let mut locked = Locked::new(&command.uses);
        check_inputs(command, &mut locked, &mut self.after)?;
        let fetch = Fetch { waits: true, ..Fetch::new(None, &mut self.after, self.record.as_deref()) };
        if !bring_to_host(&command.uses, &mut locked, fetch).map_err(|error| failed(command, error))? {
            return Ok(None);
        }
        let grant = |used: &Use| {
            let state = &mut locked[used];
            if used.storage.borrowed {
                state.host_tasks.retain(|task| task.unresolved().is_some());
                state.host_tasks.push(Stamp::Node(self.node.clone()).into());
            }
            state.residence.grant_host(used)
        };
        Ok(Some(command.uses.iter().map(grant).collect()))
    }

    /// Later commands rely on it to stand for all before it, so even a failure waits for them.
    fn fail(self: Box<Self>, error: Error) {
        watcher::after(self.after.clone(), || self.conclude_failed(error));
    }

    fn conclude_failed(self: Box<Self>, error: Error) {
        for used in self.command.uses.iter().filter(|used| used.mode.writes()) {
            used.storage.state.lock().residence.fail(&used.region, &error.clone().root_cause());
        }
        tracing::debug!(%error, "a command has failed");
        if let Some(record) = &self.record {
            record.has_failed();
        }
        self.account.report(&error);
        self.resolve(None, Some(error));
    }

    /// Lets go of the buffers first, so that a waiter finds itself their only owner.
    fn resolve(self: Box<Self>, point: Option<Point>, error: Option<Error>) {
        let node = self.node.clone();
        drop(catch_unwind(AssertUnwindSafe(|| drop(self))));
        node.resolve(Outcome { point, error });
    }
}
