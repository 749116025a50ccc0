//! Each kind of argument reaches the kernel whole, and in its own place.

use std::array::from_fn;
use std::ops::Range;

use super::support::{Kernels, Sample, indices, noise, require_scalar, singly};
use crate::conform::case::{Case, Outcome, expect_all, expect_error};
use crate::vector::*;
use crate::{Argument, Buffer, ByValue, ErrorKind, Local, Pod, Queue, Variable, Zeroable, f16};

const SOURCE: &str = include_str!("kernel_args.cl");
/// Apart, because a program with named types is built twice.
const TYPES: &str = include_str!("kernel_args_types.cl");

/// A case for each scalar, with its vectors of every width.
macro_rules! numbers {
    ($($scalar:ty: $v2:ty, $v3:ty, $v4:ty, $v8:ty, $v16:ty;)*) => {
        vec![$(Case::new("kernel_args", format!("{}_and_its_vectors", <$scalar>::name()), |queue| {
            let x = values::<$scalar>(queue)?;
            let wide = (<$v16>::from(lanes(&x, 1)), <$v3>::from(lanes(&x, 17)), <$v8>::from(lanes(&x, 20)));
            let arguments = (x[0], wide, <$v2>::from(lanes(&x, 28)), <$v4>::from(lanes(&x, 30)), x[34]);
            let name = format!("numbers_{}", <$scalar>::name());
            Kernels::new(queue, SOURCE)?.expect(&name, singly(1), arguments, "the lanes", &x)
        })),*]
    };
}

pub fn cases() -> Vec<Case> {
    let case = |name, run: fn(&Queue) -> Outcome| Case::new("kernel_args", name, run);
    let mut cases = numbers! {
        i8: Char2, Char3, Char4, Char8, Char16;
        u8: Uchar2, Uchar3, Uchar4, Uchar8, Uchar16;
        i16: Short2, Short3, Short4, Short8, Short16;
        u16: Ushort2, Ushort3, Ushort4, Ushort8, Ushort16;
        i32: Int2, Int3, Int4, Int8, Int16;
        u32: Uint2, Uint3, Uint4, Uint8, Uint16;
        i64: Long2, Long3, Long4, Long8, Long16;
        u64: Ulong2, Ulong3, Ulong4, Ulong8, Ulong16;
        f16: Half2, Half3, Half4, Half8, Half16;
        f32: Float2, Float3, Float4, Float8, Float16;
        f64: Double2, Double3, Double4, Double8, Double16;
    };
    cases.extend([
        case("usize_as_each_integer", usize_as_each_integer),
        case("struct_of_float3", struct_of_float3),
        case("struct_with_padding", struct_with_padding),
        case("typedefs", typedefs),
        case("many_arguments", many_arguments),
        case("list_built_at_run_time", list_built_at_run_time),
        case("view_1d", |queue| view(queue, [40], [3].map(|start| start..38))),
        case("view_2d", |queue| view(queue, [6, 9], [1..5, 2..7])),
        case("view_3d", |queue| view(queue, [4, 5, 7], [1..3, 2..5, 3..7])),
    ]);
    cases
}

fn values<T: Sample>(queue: &Queue) -> Outcome<Vec<T>> {
    require_scalar(queue, T::SCALAR)?;
    Ok(T::all((0..35).map(|i| noise(i) >> (64 - 8 * size_of::<T>()))))
}

fn lanes<T: Copy, const N: usize>(values: &[T], first: usize) -> [T; N] {
    from_fn(|lane| values[first + lane])
}

fn usize_as_each_integer(queue: &Queue) -> Outcome {
    let kernels = Kernels::new(queue, SOURCE)?;
    let largest = [0x7f, usize::MAX, 0xff, 0x7fff_ffff, 0x7fff, usize::MAX >> 1, 0xffff, 0xffff_ffff];
    for (position, name) in [(0, "`a`"), (2, "`c`"), (3, "`d`"), (4, "`e`"), (6, "`g`")] {
        let mut values = largest;
        values[position] += 1;
        let refused = kernels.output::<i64, 1>("integers", singly(1), values, 8);
        expect_error(refused, ErrorKind::Argument, &[name, &values[position].to_string()])?;
    }
    kernels.expect("integers", singly(1), largest, "the integers", &largest.map(|value| value as i64))
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    position: Float3,
    velocity: Float3,
    mass: f32,
    padding: [f32; 3],
}

fn particle(position: [f32; 3], velocity: [f32; 3], mass: f32) -> Particle {
    Particle { position: position.into(), velocity: velocity.into(), mass, padding: [0.0; 3] }
}

/// 48 bytes on both sides, which is also no size of a fill pattern.
fn struct_of_float3(queue: &Queue) -> Outcome {
    let (kernels, particles) = (Kernels::new(queue, TYPES)?, Buffer::<Particle>::new(5)?);
    queue.fill(particles.discard_write(), particle([1.0, 2.0, 3.0], [4.0, 5.0, 6.0], 7.0))?;
    let by = particle([10.0, 20.0, 30.0], [0.5, 0.25, -1.0], 100.0);
    kernels.run("push", singly(5), (particles.read_write(), ByValue(by)))?;
    let pushed = |steps: f32| particle([1.0, 2.0, 3.0].map(|x| x + 10.0 * x * steps), [4.5, 5.25, 5.0], 155.0);
    expect_all("the particles", &[0.0, 1.0, 2.0, 3.0, 4.0].map(pushed), &particles.to_vec()?)
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Mixed {
    tag: [i8; 8],
    count: i64,
    parts: [i16; 4],
}

fn struct_with_padding(queue: &Queue) -> Outcome {
    let kernels = Kernels::new(queue, TYPES)?;
    let refused = kernels.output::<i64, 1>("unpack", singly(1), (1i8, ByValue([0i64; 2]), 1i8), 7);
    expect_error(refused, ErrorKind::Argument, &["`it`", "24 bytes", "16 bytes"])?;
    let mixed = Mixed { tag: [-2, 9, 9, 9, 9, 9, 9, 9], count: -3 << 40, parts: [400, -500, 600, 9] };
    let expected: [i64; 7] = [1, -2, -3 << 40, 400, -500, 600, 7];
    kernels.expect("unpack", singly(1), (1i8, ByValue(mixed), 7i8), "the fields", &expected)
}

/// Drivers know a typedef by its name alone, and would take any type of its size.
fn typedefs(queue: &Queue) -> Outcome {
    let (kernels, x, at) = (Kernels::new(queue, TYPES)?, Buffer::from_vec(vec![1.0f32, 2.0, 3.0]), Uint2::from([2, 1]));
    let refused = |arguments: Argument<'_>, words: &[&str]| {
        expect_error(kernels.output::<f32, 1>("aliases", singly(1), arguments, 1), ErrorKind::Argument, words)
    };
    refused(Argument::new((x.read(), 10, at)), &["`factor`", "`float`", "`int`"])?;
    refused(Argument::new((x.read(), 10f32, Int2::from([2, 1]))), &["`at`", "`uint2`", "`int2`"])?;
    refused(Argument::new((Buffer::<i32>::new(3)?.read(), 10f32, at)), &["`x`", "`float`", "`int`"])?;
    kernels.expect("aliases", singly(1), (x.read(), 10f32, at), "the result", &[32f32])
}

fn many_arguments(queue: &Queue) -> Outcome {
    let expected = i32::all((0..64).map(noise));
    let pairs: Vec<_> = expected.chunks(2).map(|pair| (pair[0], Buffer::from_slice(&pair[1..]).read())).collect();
    Kernels::new(queue, SOURCE)?.expect("many", singly(1), pairs, "the arguments", &expected)
}

/// Every address space, and a variable that changes between two launches.
fn list_built_at_run_time(queue: &Queue) -> Outcome {
    let (kernels, factor) = (Kernels::new(queue, SOURCE)?, Variable::new(0));
    let (a, b) = (Buffer::from_vec(vec![1, 2, 3]), Buffer::from_vec(vec![40, 50, 60]));
    for (value, expected) in [(100, [140, 250, 360]), (-1, [39, 48, 57])] {
        factor.set(value);
        let mut list = Vec::from([&a, &b].map(|buffer| Argument::new(buffer.read())));
        list.extend([Argument::new(Local::<i32>::new(1)), Argument::new(&factor)]);
        kernels.expect("spaces", singly(3), list, &format!("the results for {value}"), &expected)?;
    }
    Ok(())
}

/// The kernel lists the view's sizes and offsets, its count, first element and pitch, and then its elements.
fn view<const D: usize>(queue: &Queue, shape: [usize; D], part: [Range<usize>; D]) -> Outcome {
    let element = |index: [usize; D]| index.iter().fold(1, |digits, at| 100 * digits + at);
    let (kernels, buffer) = (Kernels::new(queue, SOURCE)?, Buffer::from_fn(shape, |index| element(index) as i32)?);
    for part in [shape.map(|length| 0..length), part] {
        let inside = |index: &[usize; D]| (0..D).all(|axis| part[axis].contains(&index[axis]));
        let elements: Vec<usize> = indices(shape).filter(inside).map(element).collect();
        let mut expected: Vec<usize> = part.iter().flat_map(|range| [range.len(), range.start]).collect();
        expected.extend([elements.len(), elements[0]]);
        expected.extend(shape[1..].last());
        let expected = i32::all(expected.into_iter().chain(elements).map(|number| number as i64));
        let what = format!("the view of {part:?}");
        kernels.expect("view", singly(1), (buffer.read().range(part), D), &what, &expected)?;
    }
    Ok(())
}
