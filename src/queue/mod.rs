//! Queues: where command groups go.

mod accessors;
mod arguments;
mod binder;
mod builder;
mod handler;
mod launch;
mod range;
mod recording;
mod shortcuts;
mod split;
mod transfer;
mod variable;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

pub use accessors::{Accessors, TaskResult};
pub(crate) use arguments::by_value;
pub use arguments::{Argument, Arguments, ByValue, Local, Unchecked};
pub use binder::Binder;
pub use builder::QueueBuilder;
pub use handler::Handler;
pub use launch::give_offsets;
pub use range::{LaunchRange, NdRange, check as check_range};
pub use recording::{Recording, ensure_not_recorded};
pub use split::{Chunk, split};
pub use transfer::ensure_no_aliasing;
pub use variable::{Variable, VariableCell};

use crate::error::ensure;
use crate::schedule::{self, Account, Command, Event};
use crate::{Device, Program, Result, Source};

/// Runs commands on one device, with the result of running them in the order of their submission.
///
/// A clone is another handle to the same queue. Dropping the last waits for the work that the driver has,
/// but not for commands that are held behind the host.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let square = queue.build("kernel void square(global int* a) { int i = get_global_id(0); a[i] = i * i; }")?.kernel("square")?;
/// let squares = Buffer::<i32>::new(4)?;
/// queue.submit(|h| {
///     h.name("squares");
///     // SAFETY: each item writes its own element.
///     unsafe { h.parallel_for(4, &square, squares.discard_write()) }
/// })?;
/// queue.submit(|h| h.host_task(squares.read(), |squares| assert_eq!(*squares, [0, 1, 4, 9])))?;
/// queue.wait()?;
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Queue(Arc<Inner>);

struct Inner {
    account: Arc<Account>,
    in_order: bool,
    gate: Mutex<Gate>,
    has_gate: AtomicBool,
    /// Takes the commands instead of the device.
    recording: Option<Recording>,
}

#[derive(Default)]
struct Gate {
    /// What every new command follows: the last one if the queue is in order, or else the last barrier.
    event: Event,
    /// How many of the queue's held commands the last barrier follows, so that the next need not.
    covered: u64,
}

impl Queue {
    /// An out-of-order queue on the [best](Device::best) device.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// An out-of-order queue on this device.
    pub fn on(device: Device) -> Result<Self> {
        Self::builder().device(device).build()
    }

    /// For a queue that is in order, profiles, or has an async handler.
    pub fn builder() -> QueueBuilder {
        QueueBuilder::default()
    }

    /// The process-wide default queue, on the best device. Its unseen errors are printed at exit.
    pub fn global() -> Result<&'static Self> {
        static GLOBAL: OnceCell<Queue> = OnceCell::new();
        GLOBAL.get_or_try_init(Self::new)
    }

    fn with(account: Arc<Account>, in_order: bool, recording: Option<Recording>) -> Self {
        Self(Arc::new(Inner {
            account,
            in_order,
            gate: Mutex::default(),
            has_gate: AtomicBool::new(in_order),
            recording,
        }))
    }

    /// Its device.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.account.device
    }

    /// Whether each command follows the one before.
    pub fn is_in_order(&self) -> bool {
        self.0.in_order
    }

    /// Makes a program, and builds it for this queue's device now.
    pub fn build(&self, source: impl Into<Source>) -> Result<Program> {
        let program = Program::new(source)?;
        program.build_for(self.device())?;
        Ok(program)
    }

    /// Submits the command that `group` describes. It never waits for the host.
    ///
    /// An error means that the command was refused, and nothing has changed. If it fails later, its event,
    /// the data that it was to write, and [`wait`](Self::wait) tell.
    #[inline]
    pub fn submit(&self, group: impl FnOnce(&mut Handler<'_>) -> Result<()>) -> Result<Event> {
        let mut handler = Handler::new(self);
        group(&mut handler)
            .and_then(|()| handler.finish())
            .and_then(|()| self.run(&mut handler))
            .map_err(|error| handler.explain(error))
    }

    fn run(&self, handler: &mut Handler<'_>) -> Result<Event> {
        let (command, account) = (&mut handler.command, &self.0.account);
        if let Some(recording) = &self.0.recording {
            return recording.add(command);
        }
        give_offsets(command, account.device)?;
        self.in_turn(command, handler.is_barrier, |command| schedule::submit(command, account))
    }

    /// Adds the edges that the queue itself asks for, around `submit`.
    #[inline]
    pub(crate) fn in_turn(
        &self,
        command: &mut Command,
        is_barrier: bool,
        submit: impl FnOnce(&mut Command) -> Result<Event>,
    ) -> Result<Event> {
        let Inner { account, in_order, gate, has_gate, .. } = &*self.0;
        if !is_barrier && !has_gate.load(Ordering::Acquire) {
            return submit(command);
        }
        let mut gate = gate.lock();
        let (outstanding, covered) =
            if is_barrier { account.outstanding(gate.covered) } else { (Vec::new(), gate.covered) };
        command.follows.push(gate.event.clone());
        command.follows.extend(outstanding);
        let event = submit(command)?;
        if is_barrier || *in_order {
            *gate = Gate { event: event.clone(), covered };
        }
        has_gate.store(*in_order || !gate.event.is_past(), Ordering::Release);
        Ok(event)
    }

    /// Blocks until all that was submitted so far has ended. Returns the oldest error that nobody has seen.
    pub fn wait(&self) -> Result<()> {
        self.wait_for_all()?;
        self.0.account.first_error()
    }

    /// Waits, and hands all errors that nobody has seen to the async handler. The default handler prints
    /// them, and then the first is returned as well.
    pub fn wait_and_throw(&self) -> Result<()> {
        self.wait_for_all()?;
        self.throw_asynchronous()
    }

    /// As [`wait_and_throw`](Self::wait_and_throw), without the wait.
    pub fn throw_asynchronous(&self) -> Result<()> {
        self.0.account.throw()
    }

    fn wait_for_all(&self) -> Result<()> {
        ensure!(!self.is_recording(), Invalid, "a queue that records runs nothing, so it can't be waited for");
        self.0.account.wait()
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.0.recording.is_some()
    }

    pub(crate) fn account(&self) -> &Arc<Account> {
        &self.0.account
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.recording.is_none() {
            self.account.close();
        }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("device", &self.device()).field("in_order", &self.0.in_order).finish()
    }
}
