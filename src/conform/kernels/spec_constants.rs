//! Specialisation constants of programs from OpenCL C.

use super::support::{Kernels, Sample, require_scalar, singly};
use crate::conform::case::{Case, Outcome, expect_eq, expect_error};
use crate::{ErrorKind, Program, Queue, f16};

const SOURCE: &str = include_str!("spec_constants.cl");

pub fn cases() -> Vec<Case> {
    let case = |name, run: fn(&Queue) -> Outcome| Case::new("spec_constants", name, run);
    vec![
        case("integers", |queue| {
            let narrow = [extremes::<i8>(), extremes::<u8>(), extremes::<i16>(), extremes::<u16>()];
            let wide = [extremes::<i32>(), extremes::<u32>(), extremes::<i64>(), extremes::<u64>()];
            exact(queue, narrow.into_iter().chain(wide).flatten())
        }),
        case("half", |queue| reals(queue, [f16::MAX, f16::MIN_POSITIVE, f16::PI, f16::NEG_ZERO])),
        case("float", |queue| reals(queue, [f32::MAX, f32::MIN_POSITIVE, 0.1, -0.0])),
        case("double", |queue| reals(queue, [f64::MAX, f64::MIN_POSITIVE, 0.1, -0.0])),
        case("default_and_variants", default_and_variants),
    ]
}

/// A value of any type.
struct Constant {
    type_name: &'static str,
    shown: String,
    bytes: Vec<u8>,
    set: Box<Set>,
}

type Set = dyn Fn(&Program, &str) -> crate::Result<Program>;

fn constant<T: Sample>(value: T) -> Constant {
    let set = Box::new(move |program: &Program, name: &str| program.with_constant(name, value));
    Constant { type_name: T::name(), shown: format!("{value:?}"), bytes: bytemuck::bytes_of(&value).to_vec(), set }
}

fn extremes<T: Sample>() -> [Constant; 3] {
    [T::LOWEST, T::HIGHEST, T::of(-7)].map(constant)
}

fn reals<T: Sample>(queue: &Queue, values: [T; 4]) -> Outcome {
    require_scalar(queue, T::SCALAR)?;
    exact(queue, extremes::<T>().into_iter().chain(values.map(constant)))
}

/// Each constant has exactly its type and its bits.
fn exact(queue: &Queue, constants: impl Iterator<Item = Constant>) -> Outcome {
    let named: Vec<(String, Constant)> = constants.enumerate().map(|(i, it)| (format!("VALUE_{i}"), it)).collect();
    let stores: String = named.iter().map(|(name, it)| format!(" STORE({}, {name})", it.type_name)).collect();
    let unset = Program::new(format!("#define STORES{stores}\n{SOURCE}"))?;
    let program = named.iter().try_fold(unset, |program, (name, it)| (it.set)(&program, name))?;
    let out: Vec<[u8; 8]> = Kernels { queue, program }.output("values", singly(1), (), named.len())?;
    named.iter().zip(out).try_for_each(|((_, it), actual)| {
        expect_eq(&format!("the bytes of the {} {}", it.type_name, it.shown), &it.bytes[..], &actual[..it.bytes.len()])
    })
}

/// A variant leaves the program that it came from as it was, and a later value replaces an earlier one.
fn default_and_variants(queue: &Queue) -> Outcome {
    let default = Kernels::new(queue, SOURCE)?.program;
    expect_error(default.with_constant("no name", 1), ErrorKind::Build, &["no name"])?;
    expect_error(default.with_spirv_constant(0, 1), ErrorKind::Invalid, &["with_constant"])?;
    let three = default.with_constant("LENGTH", 3)?;
    let six = three.with_constant("LENGTH", 6u32)?;
    [(six, 6), (three, 3), (default, 2)].into_iter().try_for_each(|(program, length)| {
        let expected: Vec<i32> = (0..12).map(|i| i / length * length + length - 1 - i % length).collect();
        Kernels { queue, program }.expect("sized", 12, (), &format!("with a length of {length}, out"), &expected)
    })
}
