//! A driver that fails, through the test layer.

use syclone::ErrorKind::{Driver, OutOfMemory};
use syclone::prelude::*;

use crate::common::{Child, Gate, layer_count};
use crate::support::*;

fn on_a_gpu_with(fault: &str, body: impl FnOnce(Queue)) {
    Child::new().layer(&format!("imitate=nvidia,{fault}")).run(|| {
        body(Queue::new().unwrap());
        assert!(layer_count("faults.injected") > 0);
    });
}

#[test]
fn a_failed_allocation_refuses_the_command_and_the_next_works() {
    on_a_gpu_with("fail=clCreateBuffer:1", |queue| {
        let data = Buffer::from_vec(vec![1; 8]).named("data");
        assert_error(try_add(&queue, &data, 1), OutOfMemory, &["`data`", "32 bytes"]);
        add(&queue, &data, 1);
        assert_all(&data, 2);
        queue.wait().unwrap();
    });
}

#[test]
fn a_failed_allocation_fails_a_held_command() {
    on_a_gpu_with("fail=clCreateBuffer:1", |queue| {
        let (gate, data) = (Gate::new(), zeros(8).named("data"));
        let held = add_after(&queue, &gate.event(&queue), &data, 1);
        gate.open();
        assert_error(held.wait(), OutOfMemory, &["`add`", "`data`"]);
        assert_error(data.host_read(), OutOfMemory, &["failed data"]);
        store(&queue, &data, 3);
        assert_all(&data, 3);
    });
}

#[test]
fn a_failed_enqueue_skips_its_dependents_alone() {
    on_a_gpu_with("fail=clEnqueueNDRangeKernel:1", |queue| {
        let [data, derived, independent] = [(); 3].map(|()| zeros(8));
        store(&queue, &data, 1);
        let skipped = assign(&queue, &data, &derived);
        add(&queue, &independent, 2);
        assert_error(skipped.wait(), Driver, &["skipped", "`store`", "clEnqueueNDRangeKernel"]);
        assert_error(derived.host_read(), Driver, &["`store`"]);
        assert_all(&independent, 2);
        queue.wait().unwrap();
    });
}

#[test]
fn a_late_failure_spares_what_was_known_good() {
    on_a_gpu_with("fail-late=2", |queue| {
        let ([good, data, derived], input) = ([(); 3].map(|()| zeros(8)), Buffer::from_vec(vec![7; 8]));
        store(&queue, &good, 1).wait().unwrap();
        let failed = assign(&queue, &input, &data);
        assign(&queue, &data, &derived);
        assert_error(queue.wait(), Driver, &[]);
        assert_error(failed.wait(), Driver, &["`assign`"]);
        [&data, &derived].iter().for_each(|data| assert_error(data.host_read(), Driver, &["failed data"]));
        assert_all(&good, 1);
        assign(&queue, &input, &data);
        assert_all(&data, 7);
    });
}

#[test]
fn a_late_failure_reaches_the_host_and_other_lanes() {
    on_a_gpu_with("fail-late=1", |queue| {
        let [data, by_host, by_thread] = [(); 3].map(|()| zeros(8));
        store(&queue, &data, 1);
        std::thread::scope(|scope| drop(scope.spawn(|| assign(&queue, &data, &by_thread))));
        queue.host_task((data.read(), by_host.write()), |(from, mut to)| to.copy_from_slice(&from)).unwrap();
        [by_host, by_thread].iter().for_each(|data| assert_error(data.host_read(), Driver, &["`store`"]));
    });
}

#[test]
fn a_late_failure_spares_a_read_of_other_data_behind_it() {
    on_a_gpu_with("fail-late=2", |queue| {
        let good = zeros(8);
        store(&queue, &good, 1).wait().unwrap();
        store(&queue, &zeros(8), 2);
        assert_all(&good, 1);
        assert_error(queue.wait(), Driver, &["`store`"]);
    });
}

#[test]
fn a_lost_device_gives_errors_and_spares_the_host_s_data() {
    on_a_gpu_with("lose=5", |queue| {
        let (input, data, mut slice) = (Buffer::from_vec(vec![7; 8]), zeros(8), [0; 8]);
        assign(&queue, &input, &data);
        (0..10).for_each(|_| drop(try_add(&queue, &data, 1)));
        assert!(queue.wait().is_err() && data.host_read().is_err());
        assert!(syclone::scope(|s| try_add(&queue, &s.buffer_mut(&mut slice), 1)).is_err());
        queue.host_task(input.read_write(), |mut input| input.fill(8)).unwrap();
        assert_all(&input, 8);
    });
}

#[test]
fn a_device_with_less_memory_than_it_says_evicts() {
    on_a_gpu_with("memory=10000", |queue| {
        let buffers = [(); 8].map(|()| zeros(1024));
        for _ in 0..3 {
            buffers.iter().for_each(|buffer| drop(add(&queue, buffer, 1)));
        }
        assert_error(try_add(&queue, &zeros(4096).named("big"), 1), OutOfMemory, &["`big`", "16384"]);
        buffers.iter().for_each(|buffer| assert_all(buffer, 3));
    });
}
