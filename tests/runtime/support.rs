//! Short forms that the modules share.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{LazyLock, Mutex};

use syclone::prelude::*;
use syclone::{Accessor, Error, ErrorKind, Result, Writable};

use crate::common::{TimeLimit, time_limit};

pub const MIB: usize = 1 << 20;

static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::new(include_str!("kernels.cl")).unwrap());

pub fn kernel(name: &str) -> Kernel {
    PROGRAM.kernel(name).unwrap()
}

/// A test's time limit and its queue.
pub fn start() -> (TimeLimit, Queue) {
    (time_limit(), Queue::new().unwrap())
}

/// A queue, and the messages that its async handler gets.
pub fn queue_with_handler() -> (Queue, Receiver<String>) {
    let (sender, receiver) = channel();
    let sender = Mutex::new(sender);
    let handler =
        move |errors: Vec<Error>| errors.iter().for_each(|error| _ = sender.lock().unwrap().send(error.to_string()));
    (Queue::builder().async_handler(handler).build().unwrap(), receiver)
}

pub fn zeros(len: usize) -> Buffer<i32> {
    Buffer::new(len).unwrap()
}

/// Describes `store` or `add` for each element.
pub fn each(h: &mut Handler<'_>, name: &str, data: Accessor<i32, 1, Writable>, value: i32) -> Result<()> {
    // SAFETY: each item writes its own element.
    unsafe { h.parallel_for(data.shape(), &kernel(name), (data, value)) }
}

pub fn store(queue: &Queue, data: &Buffer<i32>, value: i32) -> Event {
    queue.submit(|h| each(h, "store", data.discard_write(), value)).unwrap()
}

pub fn try_add(queue: &Queue, data: &Buffer<i32>, value: i32) -> Result<Event> {
    queue.submit(|h| each(h, "add", data.read_write(), value))
}

pub fn add(queue: &Queue, data: &Buffer<i32>, value: i32) -> Event {
    try_add(queue, data, value).unwrap()
}

pub fn add_after(queue: &Queue, event: &Event, data: &Buffer<i32>, value: i32) -> Event {
    queue.submit(|h| each(h.depends_on(event), "add", data.read_write(), value)).unwrap()
}

/// Copies with a kernel, once `event` has ended.
pub fn assign_after(queue: &Queue, event: &Event, from: &Buffer<i32>, to: &Buffer<i32>) -> Result<Event> {
    assert_eq!(from.len(), to.len());
    let arguments = (from.read(), to.discard_write());
    // SAFETY: each item touches its own element of both.
    queue.submit(|h| unsafe { h.depends_on(event).parallel_for(to.len(), &kernel("assign"), arguments) })
}

pub fn assign(queue: &Queue, from: &Buffer<i32>, to: &Buffer<i32>) -> Event {
    assign_after(queue, &Event::default(), from, to).unwrap()
}

/// Submits a host task that was to write `data`, and fails with `message`.
pub fn spoil(queue: &Queue, data: &Buffer<i32>, message: &'static str) -> Event {
    queue.host_task(data.write(), move |_| Err(message)).unwrap()
}

#[track_caller]
pub fn assert_all(data: &Buffer<i32>, value: i32) {
    let data = data.host_read().unwrap();
    assert_eq!(data.iter().enumerate().find(|&(_, &found)| found != value), None, "not all are {value}");
}

/// Fails unless the result is an error of this kind with all these words.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("no {kind:?} error") };
    let message = error.to_string();
    assert!(error.kind() == kind && words.iter().all(|word| message.contains(word)), "{:?}: {error}", error.kind());
}

/// `count`, or far less on Oclgrind and rusticl, where a launch takes a hundred times the usual.
pub fn scaled(queue: &Queue, count: i32) -> i32 {
    let is_slow = ["Oclgrind", "rusticl"].iter().any(|name| queue.device().to_string().contains(name));
    if is_slow { (count / 50).min(500) } else { count }
}
