//! Drops, forgets and panics never free what is in use, nor let a borrow outlive its scope.

use std::panic::{AssertUnwindSafe, catch_unwind};

use syclone::ErrorKind::{Deadlock, HostTask, Invalid};
use syclone::prelude::*;

use crate::common::{Child, layer_count};
use crate::support::*;

/// Small enough to be copied, and large enough to be used in place where memory is shared.
const LENGTHS: [usize; 2] = [16, 20_480];

#[test]
fn temporaries_are_dropped_with_no_wait() {
    let (_limit, queue) = start();
    for len in LENGTHS {
        let (mut last, rounds) = (zeros(len), scaled(&queue, 1000));
        for round in 1..=rounds {
            last = zeros(len);
            queue.copy(Buffer::from_vec(vec![round; len]).read(), last.discard_write()).unwrap();
        }
        assert_all(&last, rounds);
    }
}

#[test]
fn a_sub_buffer_outlives_its_parent_and_nothing_leaks() {
    for settings in ["strict", "imitate=nvidia"] {
        Child::new().layer(settings).run(|| {
            let queue = Queue::new().unwrap();
            for len in LENGTHS {
                let parent = Buffer::from_vec(vec![1; len]);
                let part = parent.sub_buffer(len / 2..).unwrap();
                add(&queue, &parent, 1);
                drop(parent);
                add(&queue, &part, 1);
                assert_all(&part, 3);
                add(&queue, &part, 1);
                add(&queue, &queue.malloc_shared(len).unwrap(), 1);
            }
            // Another of the runtime's threads may be releasing the last of it.
            while ["live.mem", "live.event", "live.svm", "live.usm"].map(layer_count) != [0; 4]
                || queue.device().memory_stats().allocated > 0
            {
                queue.device().trim_memory();
                std::thread::yield_now();
            }
        });
    }
}

#[test]
fn a_scope_writes_back_after_a_forget_or_a_panic() {
    let (_limit, queue) = start();
    for len in LENGTHS {
        let mut slice = vec![1; len];
        let forgets = syclone::scope(|s| {
            let buffer = s.buffer_mut(&mut slice);
            add(&queue, &buffer, 1);
            std::mem::forget(buffer);
            Ok(())
        });
        forgets.unwrap();
        let panics = || {
            syclone::scope(|s| -> syclone::Result<()> {
                let buffer = s.buffer_mut(&mut slice);
                let _guard = buffer.host_read()?;
                add(&queue, &buffer, 1);
                panic!("in the scope")
            })
        };
        assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
        assert!(slice == vec![3; len]);
    }
}

#[test]
fn a_buffer_that_escapes_its_scope_gives_errors() {
    let ((_limit, queue), mut slice) = (start(), [1; 4]);
    let escaped = syclone::scope(|s| Ok(s.buffer_mut(&mut slice).named("escaped"))).unwrap();
    assert_error(try_add(&queue, &escaped, 1), Invalid, &["`escaped`", "scope"]);
    assert_error(escaped.host_read(), Invalid, &["`escaped`"]);
    assert_error(escaped.into_vec(), Invalid, &["`escaped`"]);
    assert_eq!(slice, [1; 4]);
}

#[test]
fn a_guard_that_escapes_or_is_forgotten_leaves_the_slice_alone() {
    let (_limit, queue) = start();
    for forgets in [false, true] {
        let (mut slice, mut kept) = ([1; 4], None);
        let result = syclone::scope(|s| {
            let buffer = s.buffer_mut(&mut slice).named("slice");
            kept = Some((buffer.host_write()?, add(&queue, &buffer, 1)));
            Ok(())
        });
        assert_error(result, Deadlock, &["`slice`"]);
        let (mut guard, held) = kept.unwrap();
        guard.fill(9);
        if forgets {
            std::mem::forget(guard);
        } else {
            drop(guard);
            assert_error(held.wait(), Invalid, &["scope that has ended"]);
        }
        assert_eq!(slice, [1; 4]);
    }
}

#[test]
fn a_scope_reports_failed_data_and_refuses_to_write_a_shared_slice() {
    let ((_limit, queue), mut slice) = (start(), [1; 4]);
    assert_error(syclone::scope(|s| try_add(&queue, &s.buffer(&slice), 1)), Invalid, &["read-only"]);
    assert_error(syclone::scope(|s| Ok(spoil(&queue, &s.buffer_mut(&mut slice), "boom"))), HostTask, &["boom"]);
}
