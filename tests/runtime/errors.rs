//! No error is lost, each names its cause, and failure follows data alone.

use std::thread;

use syclone::ErrorKind::{Argument, Build, HostTask, OutOfMemory, Shape};
use syclone::EventStatus;
use syclone::prelude::*;

use crate::common::{Child, Gate, time_limit};
use crate::support::*;

#[test]
fn a_refused_command_names_the_cause_and_changes_nothing() {
    let ((_limit, queue), data, floats) = (start(), Buffer::from_vec(vec![1; 8]), Buffer::from_vec(vec![1f32]));
    let (info, store) = (queue.device().info(), kernel("store"));
    let largest = store.info(queue.device()).unwrap().max_work_group_size;
    let (too_wide, too_much) = (2 * largest, info.local_memory as usize + 1024);
    let huge = zeros(info.max_allocation as usize / 4 + 1).named("huge");
    // SAFETY: all are refused.
    unsafe {
        let wrong_type = queue.parallel_for(1, &kernel("scale"), (floats.discard_write(), 2f64));
        assert_error(wrong_type, Argument, &["`scale`", "`factor`", "float", "f64"]);
        assert_error(queue.parallel_for(8, &store, data.discard_write()), Argument, &["`store`"]);
        assert_error(queue.parallel_for(NdRange::new(8, 3), &store, (data.discard_write(), 0)), Shape, &["8", "3"]);
        let group = queue.parallel_for(NdRange::new(too_wide, too_wide), &store, (data.discard_write(), 0));
        assert_error(group, Shape, &[&too_wide.to_string(), &largest.to_string()]);
        let local = queue.single_task(&kernel("with_scratch"), (data.discard_write(), Local::<i32>::new(too_much / 4)));
        assert_error(local, Shape, &["bytes of local memory", &info.local_memory.to_string()]);
        let allocation = queue.single_task(&kernel("assign"), (huge.read(), data.discard_write()));
        assert_error(allocation, OutOfMemory, &["`huge`", &info.max_allocation.to_string()]);
    }
    assert_error(queue.malloc_device::<i32, 1>(huge.len()), OutOfMemory, &["largest allocation"]);
    add(&queue, &data, 1);
    queue.wait().unwrap();
    assert_all(&data, 2);
    assert_eq!(floats.to_vec().unwrap(), [1.0]);
}

/// Oclgrind would report the failed build as a finding.
#[test]
fn a_kernel_that_does_not_compile_gives_the_log() {
    Child::new().env_remove("OCLGRIND_CHECK_API").run(|| {
        let (queue, data) = (Queue::new().unwrap(), Buffer::from_vec(vec![1; 8]));
        let source = "kernel void broken(global int *data) { oops; }";
        assert_error(queue.build(source), Build, &["oops"]);
        let broken = Program::new(source).unwrap().kernel("broken").unwrap();
        // SAFETY: it is refused.
        assert_error(unsafe { queue.single_task(&broken, data.discard_write()) }, Build, &["oops"]);
        add(&queue, &data, 1);
        assert_all(&data, 2);
    });
}

#[test]
fn a_panic_reaches_the_thread_that_waits() {
    let ((_limit, queue), gate, data) = (start(), Gate::new(), zeros(4));
    let pass = gate.waiter();
    let task = move |()| -> () {
        pass();
        panic!("boom")
    };
    queue.submit(|h| h.name("explode").host_task((), task)).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| assert_error(queue.wait(), HostTask, &["`explode`", "boom"]));
        add(&queue, &data, 1);
        gate.open();
    });
    assert_all(&data, 1);
    queue.wait().unwrap();
}

#[test]
fn failure_follows_data_and_explicit_edges_alone() {
    let (_limit, queue) = (time_limit(), Queue::builder().in_order().build().unwrap());
    let [input, output, derived, by_edge, independent] = [(); 5].map(|()| zeros(4));
    let failed = queue.host_task((input.read(), output.write()), |_| Err("boom")).unwrap();
    let skipped = [assign(&queue, &output, &derived), add_after(&queue, &failed, &by_edge, 1)];
    add(&queue, &independent, 1);
    add(&queue, &input, 1);
    skipped.iter().for_each(|event| assert_error(event.wait(), HostTask, &["skipped", "boom"]));
    [output, derived, by_edge].iter().for_each(|data| assert_error(data.host_read(), HostTask, &["boom"]));
    [input, independent].iter().for_each(|data| assert_all(data, 1));
    std::assert_matches!(failed.status(), EventStatus::Failed(_));
}

#[test]
fn data_stays_failed_until_it_is_overwritten() {
    let ((_limit, queue), data) = (start(), zeros(9).named("data"));
    let [left, middle, right] = [0..3, 3..6, 6..9].map(|range| data.sub_buffer(range).unwrap());
    spoil(&queue, &data.sub_buffer(3..).unwrap(), "boom");
    assert_all(&left, 0);
    store(&queue, &middle, 1);
    assert_all(&middle, 1);
    assert_error(data.host_read(), HostTask, &["`data`", "boom"]);
    right.discard_write().host().unwrap().fill(2);
    assert_eq!(data.to_vec().unwrap(), [0, 0, 0, 1, 1, 1, 2, 2, 2]);
}

#[test]
fn each_error_is_reported_once() {
    let (_limit, (queue, handled), data) = (time_limit(), queue_with_handler(), zeros(1));
    let seen = spoil(&queue, &data, "seen");
    add(&queue, &data, 1);
    assert_error(seen.wait(), HostTask, &["seen"]);
    spoil(&queue, &zeros(1), "waited for");
    assert_error(queue.wait(), HostTask, &["waited for"]);
    store(&queue, &data, 0);
    spoil(&queue, &data, "thrown");
    add(&queue, &data, 1);
    queue.wait_and_throw().unwrap();
    queue.wait().unwrap();
    drop(queue);
    assert_eq!(handled.iter().collect::<Vec<_>>(), ["command `host task`: thrown"]);
}

#[test]
fn the_handler_gets_errors_at_the_drop_and_after_it() {
    let (_limit, (queue, handled), gate) = (time_limit(), queue_with_handler(), Gate::new());
    let before = spoil(&queue, &zeros(1), "before");
    while before.status() == EventStatus::Submitted {
        thread::yield_now();
    }
    let gated = gate.event(&queue);
    queue.submit(|h| h.depends_on(&gated).host_task((), |()| Err("after"))).unwrap();
    assert!(handled.try_recv().is_err());
    drop(queue);
    assert!(handled.try_recv().unwrap().contains("before"));
    gate.open();
    assert!(handled.recv().unwrap().contains("after"));
}

#[test]
fn the_default_handler_returns_the_first_error() {
    let (_limit, queue) = start();
    spoil(&queue, &zeros(1), "boom");
    assert_error(queue.wait_and_throw(), HostTask, &["boom"]);
    queue.wait_and_throw().unwrap();
}
