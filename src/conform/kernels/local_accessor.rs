//! Local memory: shared by a group's items, and by nobody else.

use std::fmt::Debug;

use super::support::{Kernels, Sample, indices, noise, require_scalar, type_name};
use crate::conform::case::{Case, Outcome, expect_error};
use crate::vector::{Float3, Long16, Uint4};
use crate::{Buffer, ErrorKind, Local, NdRange, Pod, Queue, f16};

const SOURCE: &str = include_str!("local_accessor.cl");

pub fn cases() -> Vec<Case> {
    let case = |name, run: fn(&Queue) -> Outcome| Case::new("local_accessor", name, run);
    vec![
        of::<u8>(),
        of::<i16>(),
        of::<i32>(),
        of::<u64>(),
        of::<f16>(),
        of::<f64>(),
        case("float3", |queue| reverse(queue, 50, |i| Float3::from([i as f32, 0.5, -(i as f32)]))),
        case("long16", |queue| reverse(queue, 50, |i| Long16::from(std::array::from_fn(|lane| noise(16 * i + lane))))),
        case("several_and_declared", several_and_declared),
        case("declared_and_passed_on", declared_and_passed_on),
        case("transpose_2d", transpose),
        case("nearly_all_memory", nearly_all_memory),
    ]
}

fn of<T: Sample>() -> Case {
    Case::new("local_accessor", T::name(), |queue| {
        require_scalar(queue, T::SCALAR)?;
        [1, 6, 7, 301].into_iter().try_for_each(|count| reverse(queue, count, |i| T::of(noise(i) % 2000)))
    })
}

fn reverse<T: Pod + PartialEq + Debug>(queue: &Queue, count: usize, element: fn(usize) -> T) -> Outcome {
    let mut elements: Vec<T> = (0..3 * count).map(element).collect();
    let arguments = (Buffer::from_slice(&elements).read(), Local::<T>::new(count), count);
    elements.chunks_mut(count).for_each(<[T]>::reverse);
    let (name, what) = (format!("reverse_{}", type_name::<T>()), format!("with {count} elements to a group, out"));
    Kernels::new(queue, SOURCE)?.expect(&name, NdRange::new(18, 6), arguments, &what, &elements)
}

fn several_and_declared(queue: &Queue) -> Outcome {
    let locals = (Local::<u8>::new(3), Local::<Uint4>::new(3), Local::<u16>::new(3), Local::<u32>::new(0));
    let expected = [1u32, 2, 0, 1, 2, 0].map(|next| [10 + next, 20 + next, 30 + next, 40 + next, 0]);
    let what = "each item's four values and misalignment";
    Kernels::new(queue, SOURCE)?.expect("several", NdRange::new(6, 3), locals, what, &expected)
}

fn declared_and_passed_on(queue: &Queue) -> Outcome {
    let expected = [10u32, 10, 11, 11, 12, 12];
    Kernels::new(queue, SOURCE)?.expect("through_function", NdRange::new(6, 2), (), "each item's value", &expected)
}

fn transpose(queue: &Queue) -> Outcome {
    let element = |[row, column]: [usize; 2]| (100 * row + column) as i32;
    let arguments = (Buffer::from_fn([10, 15], element)?.read(), Local::<i32>::new(25));
    let expected: Vec<i32> = indices([15, 10]).map(|[row, column]| element([column, row])).collect();
    Kernels::new(queue, SOURCE)?.expect("transpose", NdRange::new([10, 15], [5, 5]), arguments, "out", &expected)
}

/// A driver may keep a little for itself.
fn nearly_all_memory(queue: &Queue) -> Outcome {
    let bytes = queue.device().info().local_memory as usize;
    let too_much = (Buffer::<u64>::new(1)?.read(), Local::<u64>::new(bytes / 8 + 1), 1u32);
    let refused = Kernels::new(queue, SOURCE)?.output::<u64, 1>("reverse_ulong", 1, too_much, 1);
    expect_error(refused, ErrorKind::Shape, &["local memory", &bytes.to_string()])?;
    reverse(queue, (bytes - 256) / 8, |i| noise(i) as u64)
}
