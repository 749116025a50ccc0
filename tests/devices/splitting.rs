//! A split gives the result of one launch, and refuses what can't.

use std::sync::LazyLock;

use syclone::prelude::*;
use syclone::{DeviceKind, ErrorKind, split};

use crate::common::time_limit;
use crate::plate::{self, Plate};
use crate::queues;

const SOURCE: &str = "
kernel void number(global int* out) { out[get_global_id(0)] = get_global_id(0) + 1; }

kernel void number_in_groups(global int* out) { out[get_global_id(0)] = 100 * get_global_id(0) + get_local_id(0); }

kernel void weigh_rows(global const int* matrix, global const int* weights, uint width, global int* out) {
    size_t row = get_global_id(0);
    int sum = 0;
    for (uint i = 0; i < width; i++) sum += matrix[row * width + i] * weights[i];
    out[row] = sum;
}

kernel void extent(global int* out) { out[get_global_id(0)] = get_global_size(0); }";

fn kernel(name: &str) -> Kernel {
    static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::new(SOURCE).unwrap());
    PROGRAM.kernel(name).unwrap()
}

/// The host's bits are the same in every process, so this compares the processes' devices with each other too.
#[test]
fn heat_has_the_hosts_bits_on_any_devices() {
    let _limit = time_limit();
    let (all, steps) = (crate::all_queues(), 6);
    let alone = all.iter().map(|queue| (vec![queue.clone()], 13));
    // Uneven bands; more queues than rows; buffers large enough for a CPU to use in place.
    let together = [(all.clone(), 13), (queues(3), 13), (queues(3), 2), (queues(2), 129)];
    for (queues, side) in alone.chain(together) {
        let mut plate = Plate::new(side).unwrap();
        plate.advance(&queues, steps).unwrap();
        let (actual, expected) = (plate.now.to_vec().unwrap(), plate::on_host(side, steps));
        if queues.iter().all(|queue| queue.device().kind() == DeviceKind::Cpu) {
            assert!(actual == expected, "a side of {side} on {queues:?}");
        } else {
            approx::assert_relative_eq!(actual[..], expected[..], max_relative = 1e-6);
        }
    }
}

#[test]
fn chunks_are_whole_groups_with_the_ids_of_one_launch() {
    let _limit = time_limit();
    let (out, mut chunks) = (Buffer::<i32>::new(20).unwrap(), Vec::new());
    let arguments = |chunk: &syclone::Chunk<1>| {
        chunks.push((chunk.index, chunk.items[0].clone()));
        out.discard_write().own(chunk)
    };
    // SAFETY: each item writes its own element.
    unsafe { split(&queues(3), NdRange::new(20, 4), &kernel("number_in_groups"), arguments) }.unwrap();
    assert_eq!(chunks, [(0, 0..4), (1, 4..12), (2, 12..20)]);
    assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..20).map(|i| 100 * i + i % 4)));
}

#[test]
fn a_chunk_gets_its_rows_and_all_of_a_plain_accessor() {
    let _limit = time_limit();
    let matrix = Buffer::from_fn([7, 3], |[row, column]| (row + column) as i32).unwrap();
    let (weights, out) = (Buffer::from_vec(vec![100, 10, 1]), Buffer::<i32>::new(7).unwrap());
    // SAFETY: each item reads its own row and the weights, and writes its own element.
    unsafe {
        split(&queues(2), 7, &kernel("weigh_rows"), |chunk| {
            (matrix.read().rows(chunk), weights.read(), 3usize, out.discard_write().own(chunk))
        })
    }
    .unwrap();
    assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..7).map(|row| 111 * row + 12)));
}

#[test]
fn overlapping_writes_are_refused_and_no_chunk_runs() {
    let _limit = time_limit();
    let (queues, out) = (queues(2), Buffer::from_vec(vec![-1; 8]).named("out"));
    for reach in [1, 8] {
        // SAFETY: each item writes its own element.
        let outcome = unsafe { split(&queues, 8, &kernel("number"), |chunk| out.write().neighborhood(chunk, reach)) };
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(["number", "out", "overlap"].iter().all(|word| error.to_string().contains(word)), "{error}");
    }
    assert_eq!(out.to_vec().unwrap(), [-1; 8]);
}

#[test]
fn a_read_of_what_another_chunk_writes_is_refused() {
    let _limit = time_limit();
    let (matrix, both) = (Buffer::<i32, 2>::new([4, 4]).unwrap(), Buffer::from_vec(vec![5; 4]));
    // SAFETY: it is refused before it can race.
    let outcome = unsafe {
        split(&queues(2), 4, &kernel("weigh_rows"), |chunk| {
            (matrix.read().rows(chunk), both.read(), 4usize, both.write().own(chunk))
        })
    };
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(both.to_vec().unwrap(), [5; 4]);
}

#[test]
fn launches_that_a_split_would_change_are_refused() {
    let _limit = time_limit();
    let (queues, out) = (queues(2), Buffer::from_vec(vec![-1; 10]));
    let own = |chunk: &syclone::Chunk<1>| out.write().own(chunk);
    // SAFETY: each item writes its own element.
    let refusals = unsafe {
        [
            (split(&queues, 10, &kernel("extent"), own), "size of its range"),
            (split(&queues, NdRange::new(10, 4), &kernel("number"), own), "does not divide"),
            (split(&[], 10, &kernel("number"), own), "no queues"),
        ]
    };
    for (outcome, words) in refusals {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(out.to_vec().unwrap(), [-1; 10]);
}

/// An in-order queue holds its own chunk back, and not the others.
#[test]
fn a_chunk_keeps_its_queues_order() {
    let _limit = time_limit();
    let (gate, out) = (crate::common::Gate::new(), Buffer::<i32>::new(4).unwrap());
    let queues = [Queue::builder().in_order().build().unwrap(), Queue::new().unwrap()];
    gate.event(&queues[0]);
    // SAFETY: each item writes its own element.
    let events = unsafe { split(&queues, 4, &kernel("number"), |chunk| out.discard_write().own(chunk)) }.unwrap();
    assert_eq!(*out.read().range(2..).host().unwrap(), [3, 4]);
    assert_ne!(events[0].status(), syclone::EventStatus::Complete);
    gate.open();
    assert_eq!(out.to_vec().unwrap(), [1, 2, 3, 4]);
}
