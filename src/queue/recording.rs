//! A queue that keeps its commands for a graph.

use std::cell::RefCell;
use std::collections::HashSet;

use parking_lot::Mutex;

use crate::error::{ensure, error};
use crate::memory::Use;
use crate::schedule::Command;
use crate::{Event, Queue, Result};

/// `None` once the recording has ended.
pub struct Recording(Mutex<Option<Vec<Command>>>);

thread_local! {
    /// While this thread records: the storages that its commands use, and whether they write.
    static RECORDED: RefCell<Option<HashSet<(u64, bool)>>> = const { RefCell::new(None) };
}

/// Puts back the set of an outer recording, on a panic too.
struct Outer(Option<HashSet<(u64, bool)>>);

impl Drop for Outer {
    fn drop(&mut self) {
        RECORDED.set(self.0.take());
    }
}

impl Recording {
    /// The commands that `body` submits to a stand-in for `queue`.
    pub fn capture(queue: &Queue, body: impl FnOnce(&Queue) -> Result<()>) -> Result<Vec<Command>> {
        let stand_in =
            Queue::with(queue.account().clone(), queue.is_in_order(), Some(Self(Mutex::new(Some(Vec::new())))));
        let _outer = Outer(RECORDED.replace(Some(HashSet::new())));
        let outcome = body(&stand_in);
        let commands = stand_in.0.recording.as_ref().and_then(|recording| recording.0.lock().take());
        outcome.map(|()| commands.unwrap_or_default())
    }

    /// A graph runs its commands in turn, so the event has nothing to order.
    pub fn add(&self, command: &mut Command) -> Result<Event> {
        RECORDED.with_borrow_mut(|recorded| {
            if let Some(recorded) = recorded {
                recorded.extend(command.uses.iter().map(|used| (used.storage.id, used.mode.writes())));
            }
        });
        let mut commands = self.0.lock();
        commands
            .as_mut()
            .ok_or_else(|| error!(Invalid, "this queue's recording has ended"))?
            .push(std::mem::take(command));
        Ok(Event::default())
    }
}

/// Host access happens now and not at a replay, so it may not seem to follow a recorded command.
pub fn ensure_not_recorded(used: &Use) -> Result<()> {
    let conflicts = |recorded: &HashSet<(u64, bool)>| {
        recorded.contains(&(used.storage.id, true))
            || (used.mode.writes() && recorded.contains(&(used.storage.id, false)))
    };
    let is_recorded = RECORDED.try_with(|recorded| recorded.borrow().as_ref().is_some_and(conflicts)) == Ok(true);
    ensure!(
        !is_recorded,
        Invalid,
        "the commands on {} are being recorded, not run; record a host task instead",
        used.storage
    );
    Ok(())
}
