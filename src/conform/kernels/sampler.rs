//! Samplers, which belong to the category of images: each addressing mode and filter, between and beyond the pixels.

use std::array::from_fn;

use super::support::{Kernels, indices, noise, singly};
use crate::conform::case::{Case, Outcome, expect_eq, require};
use crate::vector::Float4;
use crate::{Addressing, Aspect, Buffer, Filter, Image, Queue, Sampler};

const POINTS: usize = 200;

#[derive(Clone, Copy, Debug)]
struct Mode {
    addressing: Addressing,
    filter: Filter,
    normalized: bool,
}

pub fn cases() -> Vec<Case> {
    let addressings = [
        ("inside", Addressing::None),
        ("clamp_to_edge", Addressing::ClampToEdge),
        ("clamp", Addressing::Clamp),
        ("repeat", Addressing::Repeat),
        ("mirrored_repeat", Addressing::MirroredRepeat),
    ];
    let mut cases = Vec::new();
    for (first, addressing) in addressings {
        for (second, filter) in [("nearest", Filter::Nearest), ("linear", Filter::Linear)] {
            let name = |dimensions| format!("sampler_{dimensions}_{first}_{second}");
            cases.push(Case::new("image", name("2d"), move |queue| sweep(queue, addressing, filter, [4, 8])));
            cases.push(Case::new("image", name("3d"), move |queue| sweep(queue, addressing, filter, [4, 2, 8])));
        }
    }
    cases
}

fn pixel<const D: usize>(index: [usize; D]) -> f32 {
    (1 + noise(index.iter().fold(0, |digits, at| 10 * digits + at)).rem_euclid(16)) as f32
}

impl Mode {
    /// The pixel that stands at an index along one axis, or none for the border.
    fn address(self, index: i64, length: usize) -> Option<usize> {
        let length = length as i64;
        let mirrored = index.rem_euclid(2 * length).min((-1 - index).rem_euclid(2 * length));
        match self.addressing {
            Addressing::Clamp => (0..length).contains(&index).then_some(index),
            Addressing::Repeat => Some(index.rem_euclid(length)),
            Addressing::MirroredRepeat => Some(mirrored),
            Addressing::None | Addressing::ClampToEdge => Some(index.clamp(0, length - 1)),
        }
        .map(|index| index as usize)
    }

    /// The weighted mean of the corners around a point, whose coordinates count pixels.
    fn sample<const D: usize>(self, shape: [usize; D], point: [f32; D]) -> f32 {
        let point = point.map(|at| if self.filter == Filter::Linear { at - 0.5 } else { at.floor() });
        let share = |corner: [usize; D]| {
            let (mut index, mut weight) = ([0; D], 1.0);
            for axis in 0..D {
                let at = point[axis].floor() + corner[axis] as f32;
                index[axis] = self.address(at as i64, shape[axis])?;
                weight *= 1.0 - (at - point[axis]).abs();
            }
            Some(weight * pixel(index))
        };
        indices([2; D]).filter_map(share).sum()
    }

    /// A quarter of a pixel from a centre, so that neither rounding nor a GPU's coarse weights matter.
    fn coordinate(self, seed: usize, length: usize) -> f32 {
        let length = length as i64;
        let (first, count) =
            if self.addressing == Addressing::None { (1, 2 * length - 2) } else { (-4 * length, 10 * length) };
        (first + noise(seed).rem_euclid(count)) as f32 / 2.0 + 0.25
    }
}

fn sweep<const D: usize>(queue: &Queue, addressing: Addressing, filter: Filter, shape: [usize; D]) -> Outcome {
    require(queue, Aspect::Images)?;
    if !matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat) {
        check(queue, Mode { addressing, filter, normalized: false }, shape)?;
    }
    check(queue, Mode { addressing, filter, normalized: true }, shape)
}

fn check<const D: usize>(queue: &Queue, mode: Mode, shape: [usize; D]) -> Outcome {
    let image = Image::from_vec(shape, indices(shape).map(|index| [-1.0, pixel(index), -1.0, -1.0]).collect())?;
    let sampler = if mode.normalized { Sampler::normalized } else { Sampler::new }(mode.addressing, mode.filter);
    let points: Vec<[f32; D]> =
        (0..POINTS).map(|i| from_fn(|axis| mode.coordinate(D * i + axis, shape[axis]))).collect();
    let for_kernel = |point: &[f32; D]| {
        let scaled = |axis: usize| point[axis] / if mode.normalized { shape[axis] as f32 } else { 1.0 };
        Float4::from(from_fn(|lane| (D - 1).checked_sub(lane).map_or(0.0, scaled)))
    };
    let arguments = (image.read(), &sampler, points.iter().map(for_kernel).collect::<Buffer<Float4>>().read());
    let kernels = Kernels::new(queue, include_str!("sampler.cl"))?;
    let out: Vec<f32> = kernels.output(&format!("sample_{D}d"), singly(POINTS), arguments, POINTS)?;
    points.into_iter().zip(out).try_for_each(|(point, actual)| match mode.sample(shape, point) {
        expected if (expected - actual).abs() < 0.01 => Ok(()),
        expected => expect_eq(&format!("the sample at pixel {point:?} of {shape:?} in {mode:?}"), expected, actual),
    })
}
