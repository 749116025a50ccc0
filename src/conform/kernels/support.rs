//! What the kernel cases share: test data of any number type, and launches of the suite's own kernels.

use std::fmt::Debug;

use crate::conform::case::{Outcome, expect_all, program, require};
use crate::memory::{ElementType, Scalar};
use crate::{Argument, Arguments, Aspect, Buffer, Event, LaunchRange, NdRange, Number, Pod, Program, Queue, f16};

/// A number that cases can make from an integer, as a C cast would.
pub trait Sample: Number + Debug {
    fn of(value: i64) -> Self;

    /// Its name in OpenCL C.
    fn name() -> &'static str {
        Self::SCALAR.name()
    }

    fn all(values: impl IntoIterator<Item = i64>) -> Vec<Self> {
        values.into_iter().map(Self::of).collect()
    }
}

macro_rules! samples {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            fn of(value: i64) -> Self {
                value as Self
            }
        }
    )*};
}
samples!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);

impl Sample for f16 {
    fn of(value: i64) -> Self {
        Self::from_f64(value as f64)
    }
}

/// Bits that look random, and are the same in every run.
pub fn noise(index: usize) -> i64 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed ^ mixed >> 29) as i64
}

/// `len` numbers from 1 to `most`.
pub fn digits(len: usize, most: i64) -> Vec<i64> {
    (0..len).map(|index| 1 + noise(index).rem_euclid(most)).collect()
}

/// Whether `bits` has this bit set.
pub fn has_bit(bits: u64, bit: usize) -> bool {
    bits >> bit & 1 == 1
}

/// What an output holds where no kernel has written.
pub fn untouched<T: Pod>() -> T {
    bytemuck::pod_read_unaligned(&vec![0x5a; size_of::<T>()])
}

/// The name of a number or a vector in OpenCL C.
pub fn type_name<T: Pod>() -> String {
    ElementType::of::<T>().name().unwrap_or_default()
}

/// Skips the case on a device without arithmetic on the type.
pub fn require_scalar(queue: &Queue, scalar: Scalar) -> Outcome {
    match scalar {
        Scalar::Half => require(queue, Aspect::Fp16),
        Scalar::Double => require(queue, Aspect::Fp64),
        _ => Ok(()),
    }
}

/// An odd number of elements that takes many work-groups, or fewer where kernels are interpreted.
pub fn many(queue: &Queue) -> usize {
    if queue.device().info().name.contains("Oclgrind") { 2053 } else { 300_007 }
}

/// Whether a kernel with many operations on wide SIMD values would take minutes to compile.
pub fn compiles_simd_slowly(queue: &Queue) -> bool {
    queue.device().info().name.contains("llvmpipe")
}

/// A buffer with these elements, row by row.
pub fn shaped<T: Pod, const D: usize>(shape: [usize; D], elements: Vec<T>) -> Outcome<Buffer<T, D>> {
    Ok(Buffer::from_vec(elements).reshape(shape)?)
}

/// Every index of a shape, row by row.
pub fn indices<const D: usize>(shape: [usize; D]) -> impl Iterator<Item = [usize; D]> {
    let index = move |linear: usize| {
        std::array::from_fn(|axis| linear / shape[axis + 1..].iter().product::<usize>() % shape[axis])
    };
    (0..shape.iter().product()).map(index)
}

/// Items in groups of one. A driver that compiles a kernel for each size of group then compiles it once, and quickly.
pub fn singly(items: usize) -> NdRange<1> {
    NdRange::new(items, 1)
}

/// The kernels of one of the suite's files, on a queue.
pub struct Kernels<'q> {
    pub queue: &'q Queue,
    pub program: Program,
}

impl<'q> Kernels<'q> {
    pub fn new(queue: &'q Queue, source: &str) -> Outcome<Self> {
        Ok(Self { queue, program: program(source)? })
    }

    /// With the macro `T` as this type. Skips the case on a device without it.
    pub fn of<T: Pod>(queue: &'q Queue, source: &str) -> Outcome<Self> {
        ElementType::of::<T>().scalar.map_or(Ok(()), |scalar| require_scalar(queue, scalar))?;
        Self::new(queue, &format!("#define T {}\n{source}", type_name::<T>()))
    }

    /// The most items in a group of this kernel.
    pub fn largest_group(&self, name: &str) -> Outcome<usize> {
        Ok(self.program.kernel(name)?.info(self.queue.device())?.max_work_group_size)
    }

    pub fn run<const D: usize>(
        &self,
        name: &str,
        range: impl LaunchRange<D>,
        arguments: impl Arguments,
    ) -> crate::Result<Event> {
        // SAFETY: only the suite's kernels come here, each with the memory that its source asks for.
        unsafe { self.queue.parallel_for(range, &self.program.kernel(name)?, Argument::new(arguments)) }
    }

    /// Runs a kernel whose first parameter takes `len` [`untouched`] elements, and returns what they become.
    pub fn output<T: Pod, const D: usize>(
        &self,
        name: &str,
        range: impl LaunchRange<D>,
        others: impl Arguments,
        len: usize,
    ) -> crate::Result<Vec<T>> {
        let out = Buffer::from_vec(vec![untouched(); len]);
        self.run(name, range, (out.read_write(), others))?;
        out.to_vec()
    }

    /// Compares a kernel's [`output`](Self::output), which a failure calls `what`.
    pub fn expect<T: Pod + PartialEq + Debug, const D: usize>(
        &self,
        name: &str,
        range: impl LaunchRange<D>,
        others: impl Arguments,
        what: &str,
        expected: &[T],
    ) -> Outcome {
        expect_all(what, expected, &self.output(name, range, others, expected.len())?)
    }
}
