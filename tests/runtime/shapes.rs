//! Odd offsets, empty and awkward ranges, and layouts.

use syclone::prelude::*;
use syclone::vector::Float3;
use syclone::{ErrorKind, Pod, Zeroable};

use crate::support::*;

#[track_caller]
fn assert_ones_at(data: &Buffer<i32>, range: std::ops::Range<usize>) {
    assert_all(&data.sub_buffer(..range.start).unwrap(), 0);
    assert_all(&data.sub_buffer(range.end..).unwrap(), 0);
    assert_all(&data.sub_buffer(range).unwrap(), 1);
}

#[test]
fn a_sub_buffer_starts_at_any_element() {
    let (_limit, queue) = start();
    for range in [1..101, 80_496..80_596] {
        let data = zeros(100_000);
        add(&queue, &data.sub_buffer(range.clone()).unwrap(), 1);
        assert_ones_at(&data, range);
    }
}

#[test]
fn a_wider_range_follows_a_narrower() {
    let ((_limit, queue), data) = (start(), zeros(64));
    for (end, value) in [(16, 1), (32, 10)] {
        queue.submit(|h| each(h, "add", data.read_write().range(..end), value)).unwrap();
    }
    assert_eq!(data.to_vec().unwrap(), [[11; 16], [10; 16], [0; 16], [0; 16]].concat());
}

#[test]
fn empty_buffers_and_launches_keep_their_edges() {
    let ((_limit, queue), data, empty, store_kernel) = (start(), zeros(1), zeros(0), kernel("store"));
    let mut event = store(&queue, &data, 5);
    event = add_after(&queue, &event, &empty, 1);
    let arguments = || (data.discard_write(), 9);
    // SAFETY: no item runs.
    unsafe {
        event = queue.submit(|h| h.depends_on(&event).parallel_for(0, &store_kernel, arguments())).unwrap();
        event = queue.submit(|h| h.depends_on(&event).parallel_for([1, 0], &store_kernel, arguments())).unwrap();
        event = queue.submit(|h| h.depends_on(&event).parallel_for([4, 0, 4], &store_kernel, arguments())).unwrap();
    }
    add_after(&queue, &event, &data, 1);
    assert_all(&data, 6);
    assert!(empty.to_vec().unwrap().is_empty());
}

#[test]
fn awkward_ranges_change_exactly_their_elements() {
    let (_limit, queue) = start();
    let round = 512 * scaled(&queue, 1024) as usize;
    for items in round - 1..=round + 1 {
        let data = zeros(round + 2000);
        // SAFETY: each item touches its own element.
        unsafe { queue.parallel_for(items, &kernel("add"), (data.read_write(), 1)) }.unwrap();
        assert_ones_at(&data, 0..items);
    }
}

#[test]
fn a_range_beyond_32_bits_runs_whole_or_is_refused() {
    let ((_limit, queue), counts, items) = (start(), zeros(2), (1usize << 32) + 64);
    // SAFETY: two items write, each its own element.
    match unsafe { queue.parallel_for(items, &kernel("count_ends"), (counts.read_write(), items)) } {
        Ok(_) => assert_all(&counts, 1),
        refused => assert_error(refused, ErrorKind::Shape, &["limit"]),
    }
}

#[test]
fn a_struct_of_3_vectors_has_the_device_s_layout() {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Particle(Float3, Float3, f32, [f32; 3]);

    let source = "typedef struct { float3 position, speed; float mass; } particle;
        kernel void weigh(global const particle *particles, global float *out) {
            out[0] = sizeof(particle);
            out[1] = particles[2].position.z + particles[2].speed.x + particles[2].mass;
        }";
    let weigh = Program::new(source).unwrap().kernel("weigh").unwrap();
    let ((_limit, queue), particles, out) = (start(), Buffer::new(3).unwrap(), Buffer::<f32>::new(2).unwrap());
    let particle = Particle([0.0, 0.0, 1.0].into(), [20.0, 0.0, 0.0].into(), 300.0, [0.0; 3]);
    queue.fill(particles.discard_write(), particle).unwrap();
    // SAFETY: it reads the third particle and writes two numbers.
    unsafe { queue.single_task(&weigh, (particles.read(), out.discard_write())) }.unwrap();
    assert_eq!((size_of::<Particle>(), out.to_vec().unwrap()), (48, vec![48.0, 321.0]));
}
