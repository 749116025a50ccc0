//! The handler, in which a command group describes one command.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Accessors, TaskResult, ensure_no_aliasing};
use crate::error::{ensure, error};
use crate::memory::{HostPart, Placement};
use crate::schedule::{Command, HostTask, Work};
use crate::{Device, Error, Event, Queue, Result};

/// Describes one command for [`Queue::submit`]: at most one action, and what it depends on.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let data = Buffer::<u8>::new(4)?;
/// let announced = queue.host_task((), |()| println!("filling"))?;
/// queue.submit(|h| {
///     h.name("fill").depends_on(&announced);
///     h.fill(data.discard_write(), 9)
/// })?;
/// assert_eq!(data.to_vec()?, [9; 4]);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Handler<'q> {
    pub(crate) queue: &'q Queue,
    pub(crate) command: Command,
    pub(super) is_barrier: bool,
    has_action: bool,
    /// A mistake that refuses the command, even if the group goes on.
    mistake: Option<Error>,
}

impl<'q> Handler<'q> {
    #[inline]
    pub(crate) fn new(queue: &'q Queue) -> Self {
        Self { queue, command: Command::default(), is_barrier: false, has_action: false, mistake: None }
    }

    /// The device that the command is for.
    #[inline]
    pub fn device(&self) -> Device {
        self.queue.device()
    }

    /// Names the command in errors, graphs and traces. By default it goes by its kernel or its action.
    pub fn name(&mut self, name: impl Into<Cow<'static, str>>) -> &mut Self {
        self.command.name = Some(name.into());
        self
    }

    /// Adds an edge. If that command fails, this one is skipped.
    pub fn depends_on(&mut self, event: &Event) -> &mut Self {
        self.command.needs.push(event.clone());
        self
    }

    /// Adds an edge from each of these events.
    pub fn depends_on_all<'e>(&mut self, events: impl IntoIterator<Item = &'e Event>) -> &mut Self {
        self.command.needs.extend(events.into_iter().cloned());
        self
    }

    /// Declares accessors that are no arguments: tokens, and USM that a kernel reaches through stored addresses.
    pub fn require(&mut self, accessors: impl Accessors) -> &mut Self {
        let first = self.command.uses.len();
        if let Err(error) = accessors.declare(&mut self.command.uses) {
            self.mistake.get_or_insert(error);
        }
        for used in &mut self.command.uses[first..] {
            used.indirect =
                used.needs_memory() && used.storage.home.as_ref().is_some_and(|home| home.pointer.is_some());
        }
        self
    }

    /// Runs `task` on one of the runtime's threads, with the accessors' data on the host.
    ///
    /// If it panics or returns an error, what it was to write has failed. It may block, and may submit.
    pub fn host_task<A: Accessors, R: TaskResult>(
        &mut self,
        accessors: A,
        task: impl for<'a> FnMut(A::Host<'a>) -> R + Send + 'static,
    ) -> Result<()> {
        self.host_action(accessors, true, task)
    }

    /// As [`host_task`](Self::host_task), for a closure that gives up what it holds. A graph can't record it.
    pub fn host_task_once<A: Accessors, R: TaskResult>(
        &mut self,
        accessors: A,
        task: impl for<'a> FnOnce(A::Host<'a>) -> R + Send + 'static,
    ) -> Result<()> {
        let mut task = Some(task);
        self.host_action(accessors, false, move |views| task.take().map(|task| task(views)).expect("a task runs once"))
    }

    fn host_action<A: Accessors, R: TaskResult>(
        &mut self,
        accessors: A,
        is_repeatable: bool,
        mut task: impl for<'a> FnMut(A::Host<'a>) -> R + Send + 'static,
    ) -> Result<()> {
        self.act(|handler| {
            let ticket = accessors.declare(&mut handler.command.uses)?;
            // SAFETY: the runtime grants the parts for the call, and has seen that no written one overlaps another.
            let call = move |parts: &[HostPart]| task(unsafe { A::open(&ticket, parts) }).into_result();
            Ok(Work::Host(Some(HostTask { call: Arc::new(Mutex::new(call)), is_repeatable })))
        })
    }

    /// Brings the accessors' data to the host ahead of its use there.
    pub fn update_host(&mut self, accessors: impl Accessors) -> Result<()> {
        self.bring(accessors, Work::Host(None))
    }

    /// Brings the accessors' data to this queue's device ahead of its use there.
    pub fn prefetch(&mut self, accessors: impl Accessors) -> Result<()> {
        self.bring(accessors, Work::nothing())
    }

    fn bring(&mut self, accessors: impl Accessors, work: Work) -> Result<()> {
        self.act(|handler| accessors.declare(&mut handler.command.uses).map(|_| work))
    }

    /// Follows all earlier commands of this queue, and comes before all later ones: CUDASTF's fence.
    pub fn barrier(&mut self) -> Result<()> {
        self.is_barrier = true;
        self.command.name.get_or_insert("barrier".into());
        self.act(|_| Ok(Work::nothing()))
    }

    /// Sets the command's one action.
    #[inline]
    pub(crate) fn act(&mut self, describe: impl FnOnce(&mut Self) -> Result<Work>) -> Result<()> {
        let described = match std::mem::replace(&mut self.has_action, true) {
            false => describe(self),
            true => Err(error!(Invalid, "a command group has one action; submit another group for the next")),
        };
        described
            .map(|work| self.command.work = work)
            .inspect_err(|error| _ = self.mistake.get_or_insert(error.clone()))
    }

    #[inline]
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.mistake.take().map_or(Ok(()), Err)?;
        let command = &mut self.command;
        if !self.has_action {
            command.work = Work::nothing();
            command.uses.iter_mut().for_each(|used| used.order_only());
        }
        if let Work::Host(task) = &command.work {
            let is_once = task.as_ref().is_some_and(|task| !task.is_repeatable);
            ensure!(!is_once || !self.queue.is_recording(), Invalid, "a graph repeats its host tasks; use `host_task`");
            command
                .uses
                .iter_mut()
                .filter(|used| used.needs_memory())
                .for_each(|used| used.placement = Placement::Host);
        }
        if command.ops().is_empty() && !matches!(command.work, Work::Host(Some(_))) {
            // Nothing is written, so nothing may be discarded.
            command.uses.iter_mut().for_each(|used| used.keep_contents());
        }
        ensure_no_aliasing(command)?;
        command.seal(self.queue.device())
    }

    #[cold]
    pub(crate) fn explain(&self, error: Error) -> Error {
        match &self.command.name {
            Some(name) => error.during(format_args!("command `{name}`")),
            None => error,
        }
    }
}
