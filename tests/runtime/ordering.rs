//! Commands are ordered where their data asks for it, and nowhere else.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use syclone::prelude::*;
use syclone::{EventStatus, Trace, UsmBacking, UsmKind, UsmOptions};

use crate::common::{Child, Gate};
use crate::support::*;

#[test]
fn independent_work_passes_a_gated_kernel() {
    let ((_limit, queue), gate, first, second) = (start(), Gate::new(), zeros(4), zeros(4));
    let gated = add_after(&queue, &gate.event(&queue), &first, 1);
    add(&queue, &second, 2).wait().unwrap();
    assert_eq!(gated.status(), EventStatus::Submitted);
    gate.open();
    assert_all(&first, 1);
}

#[test]
fn an_in_order_queue_holds_independent_work_too() {
    let ((_limit, other), gate, data) = (start(), Gate::new(), zeros(4));
    let queue = Queue::builder().in_order().build().unwrap();
    gate.event(&queue);
    let held = add(&queue, &data, 1);
    add(&other, &zeros(4), 1).wait().unwrap();
    assert_eq!(held.status(), EventStatus::Submitted);
    gate.open();
    assert_all(&data, 1);
}

#[test]
fn submit_does_not_wait_for_a_host_task() {
    let ((_limit, queue), data, mutex) = (start(), zeros(1), Arc::new(Mutex::new(7)));
    let (locked, shared) = (mutex.lock().unwrap(), mutex.clone());
    queue.host_task(data.write(), move |mut data| data[0] = *shared.lock().unwrap()).unwrap();
    add(&queue, &data, 1);
    drop(locked);
    assert_all(&data, 8);
}

#[test]
fn blocked_host_tasks_starve_no_others() {
    let ((_limit, queue), gate) = (start(), Gate::new());
    for _ in 0..thread::available_parallelism().unwrap().get() + 8 {
        gate.event(&queue);
    }
    queue.host_task((), |()| ()).unwrap().wait().unwrap();
}

#[test]
fn work_goes_on_with_no_further_call() {
    Child::new().layer("imitate=amd").run(|| {
        let (queue, data, (sender, receiver)) = (Queue::new().unwrap(), zeros(4), mpsc::channel());
        store(&queue, &data, 3);
        queue.host_task(data.read(), move |data| sender.send(data[3])).unwrap();
        assert_eq!(receiver.recv(), Ok(3));
    });
}

#[test]
fn disjoint_parts_and_readers_have_no_edge() {
    Child::new().run(|| {
        let (queue, data, trace) = (Queue::new().unwrap(), zeros(40), Trace::start());
        for part in 0..4 {
            let part = data.sub_buffer(10 * part..10 * part + 10).unwrap();
            add(&queue, &part, 1);
        }
        assert_eq!(trace.edges(), []);
        for _ in 0..2 {
            assign(&queue, &data.sub_buffer(..10).unwrap(), &zeros(10));
        }
        assert_eq!(trace.edges(), vec![("add".into(), "assign".into()); 2]);
        assert_all(&data, 1);
    });
}

#[test]
fn a_writer_or_a_drop_waits_for_the_slowest_reader() {
    let (_limit, queue) = start();
    for overwrites in [true, false] {
        let (gate, data, slow, fast) = (Gate::new(), zeros(16), zeros(16), zeros(16));
        store(&queue, &data, 5);
        assign_after(&queue, &gate.event(&queue), &data, &slow).unwrap();
        assign(&queue, &data, &fast).wait().unwrap();
        if overwrites {
            store(&queue, &data, 6);
        }
        drop(data);
        store(&queue, &zeros(16), 7).wait().unwrap();
        gate.open();
        [slow, fast].iter().for_each(|copy| assert_all(copy, 5));
    }
}

#[test]
fn eight_threads_share_a_queue_and_a_kernel() {
    let ((_limit, queue), common) = (start(), zeros(1));
    let rounds = scaled(&queue, 1000);
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let own = zeros(1);
                for _ in 0..rounds {
                    add(&queue, &own, 1);
                    add(&queue, &common, 1);
                }
                assert_all(&own, rounds);
            });
        }
    });
    assert_all(&common, 8 * rounds);
}

#[test]
fn coarse_svm_needs_no_mapping_by_the_user() {
    Child::new().layer("imitate=nvidia").run(|| {
        let queue = Queue::new().unwrap();
        let data: Usm<f32> = queue.malloc_shared(3).unwrap();
        println!("on {:?}", data.allocation().backing);
        data.host_write().unwrap().copy_from_slice(&[1.0, 2.0, 3.0]);
        // SAFETY: each item touches its own element.
        unsafe { queue.parallel_for(3, &kernel("scale"), (data.read_write(), 2.0f32)) }.unwrap();
        assert_eq!(data.to_vec().unwrap(), [2.0, 4.0, 6.0]);
    });
}

#[test]
fn a_kernel_follows_a_stored_pointer_on_each_backing() {
    let (_limit, queue) = start();
    for &backing in &queue.device().info().usm_backings {
        let options = UsmOptions::new(UsmKind::Shared).backing(backing);
        let target: Usm<i32> = Usm::new(queue.device(), 3, options).unwrap();
        if backing == UsmBacking::Object {
            assert_error(target.address(), syclone::ErrorKind::Unsupported, &["no stable address"]);
            continue;
        }
        let link: Usm<u64> = Usm::new(queue.device(), 1, options).unwrap();
        link.host_write().unwrap()[0] = target.address().unwrap().offset(1).get();
        target.host_write().unwrap()[1] = 10;
        // SAFETY: the pointer leads into `target`, which is required.
        let follow = |h: &mut Handler<'_>| unsafe { h.single_task(&kernel("follow"), link.read()) };
        queue.submit(|h| follow(h.require(target.read_write()))).unwrap();
        assert_eq!(target.to_vec().unwrap(), [0, 15, 0], "{backing:?}");
    }
}
