//! One-line forms of [`Queue::submit`], and of USM allocation.

use bytemuck::Pod;

use super::{Accessors, Arguments, LaunchRange, TaskResult};
use crate::{Accessor, Event, Kernel, Queue, Result, Shape, Usm, UsmKind, UsmOptions, Writable};

impl Queue {
    /// Submits [`Handler::parallel_for`](crate::Handler::parallel_for).
    ///
    /// # Safety
    ///
    /// As there.
    #[inline]
    pub unsafe fn parallel_for<const D: usize>(
        &self,
        range: impl LaunchRange<D>,
        kernel: &Kernel,
        arguments: impl Arguments,
    ) -> Result<Event> {
        // SAFETY: the caller's promise.
        self.submit(|h| unsafe { h.parallel_for(range, kernel, arguments) })
    }

    /// Submits [`Handler::single_task`](crate::Handler::single_task).
    ///
    /// # Safety
    ///
    /// As there.
    #[inline]
    pub unsafe fn single_task(&self, kernel: &Kernel, arguments: impl Arguments) -> Result<Event> {
        // SAFETY: the caller's promise.
        self.submit(|h| unsafe { h.single_task(kernel, arguments) })
    }

    /// Submits [`Handler::host_task`](crate::Handler::host_task).
    pub fn host_task<A: Accessors, R: TaskResult>(
        &self,
        accessors: A,
        task: impl for<'a> FnMut(A::Host<'a>) -> R + Send + 'static,
    ) -> Result<Event> {
        self.submit(|h| h.host_task(accessors, task))
    }

    /// Submits [`Handler::copy`](crate::Handler::copy).
    pub fn copy<T: Pod, const D: usize, const E: usize, M>(
        &self,
        from: Accessor<T, D, M>,
        to: Accessor<T, E, Writable>,
    ) -> Result<Event> {
        self.submit(|h| h.copy(from, to))
    }

    /// Submits [`Handler::fill`](crate::Handler::fill).
    pub fn fill<T: Pod, const D: usize>(&self, to: Accessor<T, D, Writable>, value: T) -> Result<Event> {
        self.submit(|h| h.fill(to, value))
    }

    /// Submits [`Handler::update_host`](crate::Handler::update_host).
    pub fn update_host(&self, accessors: impl Accessors) -> Result<Event> {
        self.submit(|h| h.update_host(accessors))
    }

    /// Submits [`Handler::prefetch`](crate::Handler::prefetch).
    pub fn prefetch(&self, accessors: impl Accessors) -> Result<Event> {
        self.submit(|h| h.prefetch(accessors))
    }

    /// Submits [`Handler::barrier`](crate::Handler::barrier).
    pub fn barrier(&self) -> Result<Event> {
        self.submit(|h| h.barrier())
    }

    /// USM that lives on the device.
    pub fn malloc_device<T: Pod, const D: usize>(&self, shape: impl Shape<D>) -> Result<Usm<T, D>> {
        Usm::new(self.device(), shape, UsmOptions::new(UsmKind::Device))
    }

    /// USM that lives on the host.
    pub fn malloc_host<T: Pod, const D: usize>(&self, shape: impl Shape<D>) -> Result<Usm<T, D>> {
        Usm::new(self.device(), shape, UsmOptions::new(UsmKind::Host))
    }

    /// USM that lives wherever it is used.
    pub fn malloc_shared<T: Pod, const D: usize>(&self, shape: impl Shape<D>) -> Result<Usm<T, D>> {
        Usm::new(self.device(), shape, UsmOptions::new(UsmKind::Shared))
    }
}
