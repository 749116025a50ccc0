//! The data that cases sweep over: element types, shapes, parts and places, and what the host expects of each.

use std::array;
use std::fmt::Debug;
use std::ops::{Not, Range};

use crate::conform::case::{Outcome, expect_all, expect_eq};
use crate::{Buffer, Pod, Queue, Scope, Usm, UsmBacking, UsmKind, UsmOptions};

pub trait Data: Pod + PartialEq + Debug + Send + Sync {}
impl<T: Pod + PartialEq + Debug + Send + Sync> Data for T {}

/// A type that host.cl has kernels for.
pub trait Element: Data + Not<Output = Self> {
    const NAME: &str;
}

macro_rules! elements {
    ($($type:ident $name:literal),*) => {$(
        impl Element for $type {
            const NAME: &str = $name;
        }
    )*};
}
elements!(u8 "uchar", i16 "short", u32 "uint", u64 "ulong");

pub type Part<const D: usize> = [Range<usize>; D];

/// Elements whose bytes are never zero, and differ from their neighbours'.
pub fn pattern<T: Pod>(len: usize, seed: usize) -> Vec<T> {
    let bytes: Vec<u8> = (0..len * size_of::<T>()).map(|index| ((index * 7 + seed * 41) % 251 + 1) as u8).collect();
    bytemuck::pod_collect_to_vec(&bytes)
}

pub fn inverted<T: Element>(values: &[T]) -> Vec<T> {
    values.iter().map(|&value| !value).collect()
}

/// Odd lengths, so that no row is aligned.
pub fn shape<const D: usize>() -> [usize; D] {
    array::from_fn(|axis| [&[601][..], &[9, 21], &[5, 7, 9]][D - 1][axis])
}

pub fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// The whole, each end, the inside, the far half, a band of the slowest dimension, a column, and nothing.
pub fn parts<const D: usize>() -> [Part<D>; 8] {
    let part = |range: fn(usize, usize) -> Range<usize>| array::from_fn(|axis| range(axis, shape::<D>()[axis]));
    [
        part(|_, length| 0..length),
        part(|_, _| 0..1),
        part(|_, length| length - 1..length),
        inside(),
        part(|_, length| length / 2..length),
        part(|axis, length| if axis == 0 { 1..3 } else { 0..length }),
        part(|axis, length| if axis == D - 1 { 3..4 } else { 0..length }),
        part(|_, _| 2..2),
    ]
}

pub fn inside<const D: usize>() -> Part<D> {
    shape::<D>().map(|length| 1..length - 2)
}

/// Where the elements of a part are in the whole, row by row.
pub fn offsets(shape: &[usize], part: &[Range<usize>]) -> Vec<usize> {
    shape.iter().zip(part).fold(vec![0], |outer, (length, range)| {
        outer.iter().flat_map(|start| range.clone().map(move |index| start * length + index)).collect()
    })
}

pub const USM_KINDS: [UsmKind; 3] = [UsmKind::Device, UsmKind::Host, UsmKind::Shared];

/// Where a buffer's data is at first.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Host,
    Device,
    Slice,
    Usm(UsmKind, UsmBacking),
}

impl Place {
    pub fn buffers() -> Vec<Self> {
        vec![Self::Host, Self::Device, Self::Slice]
    }

    pub fn usm(queue: &Queue, kind: UsmKind) -> Vec<Self> {
        queue.device().info().usm_backings.iter().map(|&backing| Self::Usm(kind, backing)).collect()
    }

    pub fn all(queue: &Queue) -> Vec<Self> {
        Self::buffers().into_iter().chain(USM_KINDS.into_iter().flat_map(|kind| Self::usm(queue, kind))).collect()
    }
}

/// A buffer beside what it should hold.
pub struct Model<T, const D: usize> {
    pub buffer: Buffer<T, D>,
    pub expected: Vec<T>,
    place: Place,
}

impl<T: Data, const D: usize> Model<T, D> {
    /// Runs `body` on a pattern in this place. At the end the buffer, and a borrowed slice, must be as expected.
    pub fn with(
        queue: &Queue,
        place: Place,
        shape: [usize; D],
        seed: usize,
        body: &mut dyn FnMut(&mut Self) -> Outcome,
    ) -> Outcome {
        let mut slice = pattern::<T>(count(&shape), seed);
        let expected = crate::scope(|scope| {
            let mut model = Self::new(queue, place, shape, scope, &mut slice)?;
            Ok(body(&mut model).and_then(|()| model.check("at the end")).map(|()| model.expected))
        })??;
        if matches!(place, Place::Slice) { expect_all("the slice after its scope", &expected, &slice) } else { Ok(()) }
    }

    /// The same in each of the places, for the usual shape.
    pub fn in_each(queue: &Queue, places: &[Place], mut body: impl FnMut(&mut Self) -> Outcome) -> Outcome {
        places.iter().try_for_each(|&place| Self::with(queue, place, shape(), 0, &mut body))
    }

    fn new<'env>(
        queue: &Queue,
        place: Place,
        shape: [usize; D],
        scope: &Scope<'env>,
        slice: &'env mut [T],
    ) -> crate::Result<Self> {
        let (expected, on_host) = (slice.to_vec(), Buffer::from_slice(slice).reshape(shape)?);
        let filled = |buffer: Buffer<T, D>| queue.copy(on_host.read(), buffer.discard_write()).map(|_| buffer);
        let buffer = match place {
            Place::Host => on_host.clone(),
            Place::Device => filled(Buffer::new(shape)?)?,
            Place::Slice => scope.buffer_mut(slice).reshape(shape)?,
            Place::Usm(kind, backing) => {
                filled(Buffer::clone(&*Usm::new(queue.device(), shape, UsmOptions::new(kind).backing(backing))?))?
            }
        };
        Ok(Self { buffer, expected, place })
    }

    /// What a part should hold, row by row.
    pub fn get(&self, part: &Part<D>) -> Vec<T> {
        offsets(&self.buffer.shape(), part).into_iter().map(|offset| self.expected[offset]).collect()
    }

    /// Expects these values in a part from now on.
    pub fn set(&mut self, part: &Part<D>, values: impl IntoIterator<Item = T>) {
        let offsets = offsets(&self.buffer.shape(), part);
        offsets.into_iter().zip(values).for_each(|(offset, value)| self.expected[offset] = value);
    }

    pub fn invert(&mut self, part: &Part<D>)
    where
        T: Element,
    {
        self.set(part, inverted(&self.get(part)));
    }

    pub fn check(&self, when: impl Debug) -> Outcome {
        expect_all(&format!("{:?} data, {when:?}", self.place), &self.expected, &self.buffer.to_vec()?)
    }
}

/// Expects what a one-element buffer holds.
pub fn expect_number(expected: u32, number: &Buffer<u32>) -> Outcome {
    expect_eq("the number", expected, number.host_read()?[0])
}

pub fn expect_true(what: &str, actual: bool) -> Outcome {
    expect_eq(what, true, actual)
}

pub fn line(range: Range<usize>) -> Part<1> {
    [range]
}
