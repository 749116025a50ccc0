//! A wait that can never end is an error, and one that gives up changes nothing.

use std::sync::{Barrier, mpsc};
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use syclone::ErrorKind::{Deadlock, HostTask, Timeout};
use syclone::prelude::*;
use syclone::{EventStatus, set_timeout};

use crate::common::{Child, Gate};
use crate::support::*;

#[test]
fn waiting_behind_an_own_guard_names_the_buffer() {
    let ((_limit, queue), data, copy) = (start(), zeros(1).named("answer"), zeros(1));
    let guard = data.host_write().unwrap();
    let stored = store(&queue, &data, 42);
    assign(&queue, &data, &copy);
    for result in [stored.wait(), queue.wait(), copy.host_read().map(drop)] {
        assert_error(result, Deadlock, &["`answer`", "host accessor"]);
    }
    drop(guard);
    assert_all(&copy, 42);
    queue.wait().unwrap();
}

#[test]
fn a_second_guard_fails_on_the_same_thread_and_waits_on_another() {
    let (_limit, data) = (start(), zeros(1).named("data"));
    let mut guard = data.host_write().unwrap();
    assert_error(data.host_read(), Deadlock, &["`data`"]);
    thread::scope(|scope| {
        scope.spawn(|| assert_all(&data, 3));
        guard[0] = 3;
        drop(guard);
    });
}

#[test]
fn of_two_threads_that_wait_for_each_other_one_gets_an_error() {
    let ((_limit, queue), buffers, both) = (start(), [zeros(1), zeros(1)], Barrier::new(2));
    let wait_for_the_other = |own: usize| {
        let _guard = buffers[own].host_write().unwrap();
        both.wait();
        add(&queue, &buffers[1 - own], 1).wait().map_err(|error| error.kind())
    };
    let results = thread::scope(|scope| {
        let other = scope.spawn(|| wait_for_the_other(0));
        [wait_for_the_other(1), other.join().unwrap()]
    });
    assert!(results.contains(&Ok(())) && results.contains(&Err(Deadlock)), "{results:?}");
    buffers.iter().for_each(|buffer| assert_all(buffer, 1));
}

#[test]
fn a_host_task_that_waits_for_itself_fails() {
    let ((_limit, queue), data) = (start(), zeros(1).named("mine"));
    let own_queue = queue.clone();
    assert_error(queue.host_task((), move |()| own_queue.wait()).unwrap().wait(), HostTask, &["running host task"]);
    let own_data = data.clone();
    let reads_again = queue.host_task(data.write(), move |_| own_data.host_read().map(drop));
    assert_error(reads_again.unwrap().wait(), HostTask, &["could never end", "`mine`"]);
}

/// The scope can't end while the task has its slice, so it is the task's wait that must give way.
#[test]
fn a_scope_ends_though_its_host_task_waits_for_the_scope_s_thread() {
    let ((_limit, queue), outer, mut slice) = (start(), zeros(1).named("outer"), [0]);
    let (_guard, wanted, (started, has_started)) = (outer.host_write().unwrap(), outer.clone(), mpsc::channel());
    let result = syclone::scope(|s| {
        queue.host_task(s.buffer_mut(&mut slice).write(), move |_| {
            started.send(()).unwrap();
            wanted.host_read().map(drop)
        })?;
        has_started.recv().unwrap();
        // Either may wait first. This makes it the task, as a rule.
        thread::sleep(Duration::from_millis(50));
        Ok(())
    });
    assert!(result.unwrap_err().to_string().contains("`outer`"));
}

#[test]
fn a_guard_that_its_thread_has_forgotten_is_an_error_elsewhere() {
    let ((_limit, queue), data) = (start(), zeros(1).named("lost"));
    let (forgotten, has_forgotten) = mpsc::channel();
    let theirs = data.clone();
    thread::spawn(move || {
        std::mem::forget(theirs.host_write().unwrap());
        forgotten.send(()).unwrap();
        thread::sleep(Duration::from_millis(50));
    });
    has_forgotten.recv().unwrap();
    assert_error(add(&queue, &data, 1).wait(), Deadlock, &["`lost`", "ended"]);
}

#[test]
fn dropping_a_queue_or_a_buffer_does_not_wait_for_held_commands() {
    let ((_limit, queue), gate, data, copy) = (start(), Gate::new(), Buffer::from_vec(vec![4; 8]), zeros(8));
    assign_after(&queue, &gate.event(&queue), &data, &copy).unwrap();
    drop((queue, data));
    gate.open();
    assert_all(&copy, 4);
}

#[test]
fn a_dropped_future_keeps_the_order_and_holds_nothing() {
    let ((_limit, queue), gate, data) = (start(), Gate::new(), zeros(4));
    let first = add_after(&queue, &gate.event(&queue), &data, 1);
    let mut context = Context::from_waker(Waker::noop());
    assert!(Box::pin(first.into_future()).as_mut().poll(&mut context).is_pending());
    assert!(Box::pin(data.write().into_future()).as_mut().poll(&mut context).is_pending());
    drop(data.write().into_future());
    let last = store(&queue, &data, 5);
    add(&queue, &zeros(4), 1).wait().unwrap();
    assert_eq!(last.status(), EventStatus::Submitted);
    gate.open();
    assert_all(&data, 5);
}

#[test]
fn an_awaited_guard_belongs_to_no_thread() {
    let ((_limit, queue), data) = (start(), zeros(1));
    let mut guard = pollster::block_on(data.write().into_future()).unwrap();
    let added = add(&queue, &data, 1);
    thread::spawn(move || guard[0] = 10);
    added.wait().unwrap();
    assert_all(&data, 11);
}

#[test]
fn a_wait_that_times_out_can_be_made_again() {
    Child::new().run(|| {
        let (queue, gate, data) = (Queue::new().unwrap(), Gate::new(), zeros(1));
        let event = add_after(&queue, &gate.event(&queue), &data, 1);
        set_timeout(Some(Duration::from_millis(20)));
        for result in [event.wait(), queue.wait(), data.host_write().map(drop)] {
            assert_error(result, Timeout, &["20ms"]);
        }
        add(&queue, &data, 1);
        set_timeout(Some(Duration::from_secs(200)));
        gate.open();
        assert_all(&data, 2);
        queue.wait().unwrap();
    });
}
