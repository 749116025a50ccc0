//! Where data goes: zeroing, the pool, budgets and transfers. Each test has a process, since devices are shared.

use syclone::ErrorKind::OutOfMemory;
use syclone::prelude::*;

use crate::common::{Child, layer_count};
use crate::support::*;

fn on_a_gpu(body: impl FnOnce(Queue, Device)) {
    Child::new().layer("imitate=nvidia").run(|| body(Queue::new().unwrap(), Device::best().unwrap()));
}

fn with_budget(bytes: usize, body: impl FnOnce(Queue, Device)) {
    Child::new().run(|| {
        let queue = Queue::new().unwrap();
        queue.device().set_memory_budget(Some(bytes));
        body(queue.clone(), queue.device());
    });
}

fn moved() -> [usize; 2] {
    ["bytes.written", "bytes.read"].map(|key| layer_count(key) as usize)
}

#[test]
fn pooled_memory_reads_as_zero() {
    let (_limit, queue) = start();
    for len in [48, 20_000] {
        for _ in 0..4 {
            queue.fill(zeros(len).discard_write(), 9).unwrap();
            let data = zeros(len);
            let (written, added) = (data.sub_buffer(..16).unwrap(), data.sub_buffer(16..32).unwrap());
            store(&queue, &written, 1);
            add(&queue, &added, 1);
            assert_all(&data.sub_buffer(..32).unwrap(), 1);
            assert!(data.discard_write().range(32..40).host().unwrap().iter().all(|&value| value == 0));
            assert_all(&data.sub_buffer(32..).unwrap(), 0);
        }
    }
}

#[test]
fn only_what_is_stale_and_asked_for_moves() {
    on_a_gpu(|queue, _| {
        store(&queue, &zeros(1000), 1);
        store(&queue, &Buffer::from_vec(vec![1; 1000]), 1);
        assert_eq!((moved(), layer_count("calls.clEnqueueFillBuffer")), ([0, 0], 0));
        let data = Buffer::from_vec(vec![1; 1000]);
        (0..3).for_each(|_| drop(add(&queue, &data, 1)));
        (0..3).for_each(|_| assert_all(&data.sub_buffer(10..20).unwrap(), 4));
        assert_eq!(moved(), [4000, 40]);
        data.write().range(10..15).host().unwrap().fill(4);
        add(&queue, &data, 1);
        assert_all(&data, 5);
        assert_eq!(moved(), [4020, 4040]);
    });
}

#[test]
fn nothing_is_copied_where_memory_is_shared() {
    Child::new().run(|| {
        let (queue, mut slice) = (Queue::new().unwrap(), vec![1; 20_480]);
        if !queue.device().has(Aspect::HostUnifiedMemory) {
            return println!("skipped: {} has memory of its own", queue.device());
        }
        syclone::scope(|s| try_add(&queue, &s.buffer_mut(&mut slice), 1)).unwrap();
        let (address, data) = (slice.as_ptr(), Buffer::from_vec(slice));
        add(&queue, &data, 1);
        assert_all(&data, 3);
        assert_eq!(data.into_vec().map(|values| values.as_ptr()), Ok(address));
        let stats = queue.device().memory_stats();
        assert_eq!((stats.allocated, stats.uploaded, stats.downloaded), (0, 0, 0));
    });
}

#[test]
fn large_transfers_are_staged() {
    on_a_gpu(|queue, _| {
        let len = 17 * MIB / 4 + 3;
        let values: Vec<i32> = (0..len as i32).collect();
        let (data, copy) = (Buffer::from_slice(&values), zeros(len));
        queue.prefetch(data.read()).unwrap();
        queue.copy(data.read(), copy.discard_write()).unwrap();
        assert!(*copy.read().range(1..).host().unwrap() == values[1..]);
        assert_eq!(moved(), [4 * len, 4 * len - 4]);
        assert!(layer_count("calls.clEnqueueWriteBuffer") > 1 && layer_count("calls.clEnqueueReadBuffer") > 1);
    });
}

#[test]
fn the_pool_is_reused_bounded_and_given_back() {
    on_a_gpu(|queue, device| {
        (0..50).for_each(|_| drop(store(&queue, &zeros(64), 1)));
        assert_eq!(layer_count("calls.clCreateBuffer"), 1);
        (1..600).for_each(|len| drop(queue.fill(zeros(len).discard_write(), 1).unwrap()));
        queue.wait().unwrap();
        assert!(device.memory_stats().pooled <= 256 * 600 * 4);

        device.set_memory_budget(Some(MIB / 16));
        queue.fill(zeros(1000).discard_write(), 1).unwrap();
        assert!((1..=MIB / 16 / 8).contains(&device.memory_stats().pooled));
        let all = zeros(MIB / 16 / 4);
        queue.fill(all.discard_write(), 1).unwrap();
        assert_eq!((device.memory_stats().pooled, layer_count("bytes.allocated") as usize), (0, MIB / 16));
    });
}

#[test]
fn the_copy_that_was_used_longest_ago_is_evicted() {
    with_budget(3 * 4096, |queue, device| {
        let (hot, cold) = (zeros(1024), [(); 8].map(|()| zeros(1024)));
        for buffer in &cold {
            add(&queue, buffer, 1);
            add(&queue, &hot, 1);
        }
        let stats = device.memory_stats();
        assert_eq!((stats.allocated, stats.uploaded, stats.downloaded), (3 * 4096, 0, 6 * 4096));
        cold.iter().for_each(|buffer| assert_all(buffer, 1));
        assert_all(&hot, 8);
    });
}

#[test]
fn data_larger_than_the_device_is_used_part_by_part() {
    with_budget(3 * 4096, |queue, device| {
        let [from, to] = [(); 2].map(|()| zeros(16 * 1024));
        for part in (0..32).map(|part| part % 16 * 1024).map(|start| start..start + 1024) {
            let [from, to] = [&from, &to].map(|data| data.sub_buffer(part.clone()).unwrap());
            add(&queue, &from, 1);
            assign(&queue, &from, &to);
            assert!(device.memory_stats().allocated <= 3 * 4096);
        }
        assert_all(&to, 2);
    });
}

#[test]
fn a_command_that_cannot_fit_gets_the_sizes() {
    with_budget(6000, |queue, _| {
        let (from, to) = (Buffer::from_vec(vec![1; 1000]).named("from"), zeros(1000).named("to"));
        let refused = assign_after(&queue, &Event::default(), &from, &to);
        assert_error(refused, OutOfMemory, &["8000", "4000 of buffer `from`", "4000 of buffer `to`", "6000"]);
        let pinned: Usm<i32> = queue.malloc_device(1000).unwrap();
        assert_error(try_add(&queue, &from, 1), OutOfMemory, &["`from`", "4000 of the 6000"]);
        drop(pinned);
        add(&queue, &from, 1);
        assert_all(&from, 2);
        assert_all(&to, 0);
    });
}

#[test]
fn threads_take_turns_when_only_one_command_fits() {
    with_budget(2 * 256, |queue, _| {
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    let (count, copy, rounds) = (zeros(64), zeros(64), scaled(&queue, 150));
                    for _ in 0..rounds {
                        add(&queue, &count, 1);
                        assign(&queue, &count, &copy);
                        assign(&queue, &count, &zeros(64));
                    }
                    assert_all(&copy, rounds);
                });
            }
        });
    });
}

#[test]
fn a_gpu_reaches_any_number_of_parts_of_host_data_beyond_its_budget() {
    on_a_gpu(|queue, device| {
        device.set_memory_budget(Some(4096));
        let data = Buffer::from_vec(vec![1; 100 * 256]);
        for start in (0..data.len()).step_by(256) {
            queue.submit(|h| each(h, "add", data.read_write().range(start..start + 256).on_host(), 1)).unwrap();
        }
        assert_all(&data, 2);
        assert_eq!(device.memory_stats().allocated, 0);
    });
}
