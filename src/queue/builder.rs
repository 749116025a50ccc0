//! A queue's properties.

use std::sync::Arc;

use crate::schedule::{Account, AsyncHandler, exit};
use crate::{Device, Error, Queue, Result, trace};

/// Makes a [`Queue`].
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::builder()
///     .device(Device::best()?)
///     .in_order()
///     .async_handler(|errors| errors.iter().for_each(|error| eprintln!("late: {error}")))
///     .build()?;
/// assert!(queue.is_in_order());
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct QueueBuilder {
    device: Option<Device>,
    in_order: bool,
    profiling: bool,
    handler: Option<AsyncHandler>,
}

impl QueueBuilder {
    /// The device; by default the [best](Device::best).
    pub fn device(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Each command follows the one before, but does not fail with it.
    pub fn in_order(self) -> Self {
        Self { in_order: true, ..self }
    }

    /// Events get times; see [`Event::profile`](crate::Event::profile).
    pub fn profiling(self) -> Self {
        Self { profiling: true, ..self }
    }

    /// Takes the errors that no wait has returned: at [`Queue::wait_and_throw`], and from the queue's drop on.
    pub fn async_handler(self, handler: impl Fn(Vec<Error>) + Send + Sync + 'static) -> Self {
        Self { handler: Some(Arc::new(handler)), ..self }
    }

    /// The queue.
    pub fn build(self) -> Result<Queue> {
        let device = self.device.map_or_else(Device::best, Ok)?;
        device.context()?;
        exit::install();
        trace::start_requested();
        Ok(Queue::with(Account::new(device, self.profiling, self.handler), self.in_order, None))
    }
}
