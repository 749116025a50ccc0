//! Which Rust types can stand for a kernel's elements.

use std::sync::LazyLock;

use syclone::ErrorKind::{Argument, Shape};
use syclone::prelude::*;
use syclone::vector::Float3;
use syclone::{Pod, Result};

use crate::support::*;

const SOURCE: &str = "
    kernel void uints(global uint *data) { data[1] += 1; }
    kernel void triples(global float3 *data) { data[0].z += 1; }
    kernel void quads(global float4 *data, float4 step) { data[0] += step; }";

static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::new(SOURCE).unwrap());

/// The elements after the kernel has run on them.
fn run<T: Pod>(name: &str, elements: &[T], more: impl syclone::Arguments) -> Result<Vec<T>> {
    let ((_limit, queue), data) = (start(), Buffer::from_slice(elements));
    // SAFETY: each caller gives as many bytes as its kernel touches.
    unsafe { queue.single_task(&PROGRAM.kernel(name)?, (data.read_write(), more)) }?;
    data.into_vec()
}

#[test]
fn an_array_stands_only_for_its_own_numbers() {
    let step = ByValue([1f32, 2.0, 3.0, 4.0]);
    assert_eq!(run("quads", &[[1f32; 4]], step).unwrap(), [[2.0, 3.0, 4.0, 5.0]]);
    assert_eq!(run("uints", &[[[7u32; 2]; 1]], ()).unwrap(), [[[7, 8]]]);
    assert_eq!(run("uints", &[[255u8; 8]], ()).unwrap(), [[255, 255, 255, 255, 0, 0, 0, 0]]);
    assert_error(run("quads", &[[1f64; 4]], step), Argument, &["`data`", "float4", "[f64; 4]"]);
    assert_error(run("quads", &[[1f32; 4]], ByValue([1; 4])), Argument, &["`step`", "[i32; 4]"]);
    assert_error(run("uints", &[[[7f32; 2]; 1]], ()), Argument, &["uint", "[[f32; 2]; 1]"]);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_usize_is_not_two_uints() {
    assert_error(run("uints", &[1usize, 2], ()), Argument, &["uint", "`usize` (8 bytes)"]);
}

#[test]
fn packed_triples_are_not_3_vectors() {
    assert_eq!(*run("triples", &[Float3::from([1.0; 3])], ()).unwrap()[0], [1.0, 1.0, 2.0]);
    assert_error(run("triples", &[1f32; 12], ()), Argument, &["float3", "`f32`"]);
    assert_error(run("triples", &[[1f32; 3]; 4], ()), Argument, &["float3", "`[f32; 3]` (12 bytes)"]);
}

#[test]
fn an_image_keeps_its_pixels_and_counts_them() {
    let image = Image::from_vec([1, 2], vec![[1u8; 4], [2; 4]]).unwrap().named("photo");
    assert_eq!(image.to_vec().unwrap(), [[1; 4], [2; 4]]);
    assert!(format!("{image:?}").contains("photo"));
    assert!(format!("{:?}", Sampler::new(Addressing::Clamp, Filter::Linear)).contains("Linear"));
    assert_error(Image::from_vec([2, 2], vec![0f32; 3]), Shape, &["3 elements", "[2, 2]"]);
}
