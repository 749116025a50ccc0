//! The commands that cases submit: the kernels of host.cl behind safe calls, and ways to hold or count work.

use std::sync::mpsc::{self, Sender};

use super::data::{Element, count};
use crate::conform::case::{Outcome, expect_eq, program};
use crate::{Accessor, Accessors, Buffer, Event, EventStatus, Kernel, Queue, ReadOnly, Result, Writable};

pub fn kernel(queue: &Queue, name: &str) -> Outcome<Kernel> {
    Ok(program(include_str!("host.cl"))?.build_for(queue.device())?.kernel(name)?)
}

/// Flips every bit, through a plain pointer. The accessor must have no gaps between its rows.
pub fn invert<T: Element, const D: usize>(queue: &Queue, data: Accessor<T, D, Writable>) -> Outcome<Event> {
    let (kernel, count) = (kernel(queue, &format!("invert_{}", T::NAME))?, count(&data.shape()));
    // SAFETY: the kernel touches `count` elements.
    Ok(unsafe { queue.single_task(&kernel, (data, count)) }?)
}

/// Flips every bit, through a view.
pub fn invert_view<T: Element, const D: usize>(queue: &Queue, data: Accessor<T, D, Writable>) -> Outcome<Event> {
    let kernel = kernel(queue, &format!("invert_view_{}", T::NAME))?;
    // SAFETY: the kernel keeps to the view's shape.
    Ok(unsafe { queue.single_task(&kernel, (data, D)) }?)
}

pub fn add_one(queue: &Queue, from: Accessor<u32, 1, ReadOnly>, to: Accessor<u32, 1, Writable>) -> Outcome<Event> {
    let (kernel, count) = (kernel(queue, "add_one")?, from.shape()[0].min(to.shape()[0]));
    // SAFETY: both have `count` elements.
    Ok(unsafe { queue.single_task(&kernel, (from, to, count)) }?)
}

/// Appends a decimal digit to the first element.
pub fn append(queue: &Queue, number: &Buffer<u32>, digit: u32) -> Outcome<Event> {
    append_after(queue, &[], number, digit)
}

pub fn append_after(queue: &Queue, events: &[Event], number: &Buffer<u32>, digit: u32) -> Outcome<Event> {
    let (kernel, first) = (kernel(queue, "append")?, number.read_write().range(..1));
    // SAFETY: the kernel touches one element, and the range is checked.
    Ok(queue.submit(|h| unsafe { h.depends_on_all(events).single_task(&kernel, (first, digit)) })?)
}

pub fn number(value: u32) -> Buffer<u32> {
    Buffer::from_vec(vec![value]).named("number")
}

/// A host task that holds its accessors until this is dropped.
pub struct Gate {
    pub event: Event,
    _open: Sender<()>,
}

impl Gate {
    pub fn new(queue: &Queue, accessors: impl Accessors) -> Result<Self> {
        let (open, opened) = mpsc::channel();
        Ok(Self { event: queue.host_task(accessors, move |_| _ = opened.recv())?, _open: open })
    }
}

pub fn expect_held(what: &str, event: &Event) -> Outcome {
    expect_eq(&format!("the status of {what}"), EventStatus::Submitted, event.status())
}

/// A host task that was to write these accessors, and fails with `message`.
pub fn fail(queue: &Queue, accessors: impl Accessors, message: &'static str) -> Result<Event> {
    queue.host_task(accessors, move |_| Err(message))
}

/// Expects that `work` moves so many bytes to the device and from it. A device that shares the host's memory
/// may move fewer.
pub fn expect_traffic(queue: &Queue, what: &str, expected: [u64; 2], work: impl FnOnce() -> Outcome) -> Outcome {
    let (device, read) = (queue.device(), || queue.wait().map(|()| queue.device().memory_stats()));
    let (before, (), after) = (read()?, work()?, read()?);
    let moved = [after.uploaded - before.uploaded, after.downloaded - before.downloaded];
    let allowed =
        [0, 1].map(|way| expected[way].min(if device.info().host_unified_memory { moved[way] } else { u64::MAX }));
    expect_eq(&format!("the bytes up and down for {what}"), allowed, moved)
}
