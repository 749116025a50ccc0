//! Memory follows the unfinished commands alone, and no chain is too long for the stack.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use syclone::prelude::*;

use crate::common::{Child, Gate, resident_bytes, time_limit};
use crate::support::*;

/// A tracker that kept every reader, or a lane every command, would pass the bound.
#[test]
fn a_million_submits_with_no_wait_stay_within_64_mib() {
    Child::new().run(|| {
        let (queue, count, table, look) = (Queue::new().unwrap(), zeros(1), zeros(1), kernel("look"));
        let rounds = scaled(&queue, 100_000);
        let round = || {
            (0..9).for_each(|_| drop(add(&queue, &count, 1)));
            // SAFETY: it touches nothing.
            unsafe { queue.single_task(&look, table.read()) }.unwrap()
        };
        round().wait().unwrap();
        assert_all(&count, 9);
        let before = resident_bytes();
        for index in 0..rounds {
            round();
            assert!(index % 100 != 99 || resident_bytes() < before + 64 * MIB, "after {index} rounds");
        }
        assert_all(&count, 9 * (rounds + 1));
    });
}

#[test]
fn a_long_held_chain_fits_a_small_stack() {
    let _limit = time_limit();
    let chain = || {
        let (queue, gate, count, spoilt) = (Queue::new().unwrap(), Gate::new(), zeros(1), zeros(1));
        let length = scaled(&queue, 200_000);
        // The guard's drop releases the whole chain on this thread.
        let guard = count.host_write().unwrap();
        add_after(&queue, &gate.event(&queue), &count, 1);
        (1..length).for_each(|_| drop(add(&queue, &count, 1)));
        gate.open();
        drop(guard);
        assert_all(&count, length);

        let guard = spoilt.host_write().unwrap();
        spoil(&queue, &spoilt, "boom");
        (0..length / 10).for_each(|_| drop(add(&queue, &spoilt, 1)));
        drop(guard);
        let error = add(&queue, &spoilt, 1).wait().unwrap_err().to_string();
        assert!(error.contains("boom") && error.len() < 200, "{error}");
    };
    std::thread::Builder::new().stack_size(2 * MIB).spawn(chain).unwrap().join().unwrap();
}

/// With an edge from every earlier command, these barriers would take hundreds of megabytes.
#[test]
fn a_held_barrier_follows_only_what_came_after_the_last() {
    Child::new().run(|| {
        let (queue, gate, count) = (Queue::new().unwrap(), Gate::new(), Arc::new(AtomicUsize::new(0)));
        gate.event(&queue);
        let before = resident_bytes();
        for step in 0..4000 {
            let count = count.clone();
            queue.barrier().unwrap();
            queue.host_task((), move |()| assert_eq!(count.fetch_add(1, Relaxed), step)).unwrap();
        }
        assert!(resident_bytes() < before + 64 * MIB);
        gate.open();
        queue.barrier().unwrap().wait().unwrap();
        assert_eq!(count.load(Relaxed), 4000);
        queue.wait().unwrap();
    });
}
