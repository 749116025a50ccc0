//! Kernels' reads and writes of images in each format.

use std::array::from_fn;
use std::fmt::Debug;

use super::support::{Kernels, Sample, indices, noise, type_name};
use crate::conform::case::{Case, Outcome, Verdict, expect_all, expect_eq, expect_error, require};
use crate::{Aspect, Buffer, Channel, ErrorKind, Image, NdRange, Pixel, Queue, f16};

const SOURCE: &str = include_str!("image.cl");

/// A type of channel, and what kernels see of it: `float`, `int` or `uint`.
#[derive(Clone, Copy)]
struct Format<C, S> {
    normalized: bool,
    channel: fn(usize) -> C,
    seen: fn(C) -> S,
}

fn plain<C: Sample + Into<S>, S>() -> Format<C, S> {
    Format { normalized: false, channel: |i| C::of(noise(i) >> (64 - 8 * size_of::<C>())), seen: C::into }
}

/// The most negative number is left out: it reads as -1, like its neighbour.
fn normalized<C: Sample + Into<f32>>() -> Format<C, f32> {
    let channel = |i| C::of(noise(i) % C::HIGHEST.into() as i64);
    Format { normalized: true, channel, seen: |channel| channel.into() / C::HIGHEST.into() }
}

pub fn cases() -> Vec<Case> {
    let case = |name, run: fn(&Queue) -> Outcome| Case::new("image", name, run);
    let signed = [of(plain::<i8, i32>()), of(plain::<i16, i32>()), of(plain::<i32, i32>())];
    let unsigned = [of(plain::<u8, u32>()), of(plain::<u16, u32>()), of(plain::<u32, u32>())];
    let real = [of(plain::<f16, f32>()), of(plain::<f32, f32>())];
    let scaled = [of(normalized::<i8>()), of(normalized::<u8>()), of(normalized::<i16>()), of(normalized::<u16>())];
    let others = vec![
        case("write_3d_float", |queue| write::<[f32; 4], _, _, 3>(queue, plain::<f32, f32>(), [2, 3, 5])),
        case("write_3d_uchar", |queue| write::<[u8; 4], _, _, 3>(queue, plain::<u8, u32>(), [2, 3, 5])),
        case("one_channel", |queue| both_ways::<f32, _, _>(queue, plain::<f32, f32>())),
        case("two_channels", |queue| both_ways::<[u16; 2], _, _>(queue, plain::<u16, u32>())),
        case("shapes", shapes),
        case("host_and_kernels_take_turns", host_and_kernels_take_turns),
    ];
    [signed.concat(), unsigned.concat(), real.concat(), scaled.concat(), others].concat()
}

fn of<C: Channel + Sample, S: Seen>(format: Format<C, S>) -> [Case; 2] {
    let name = |shape| format!("{shape}_{}{}", if format.normalized { "normalized_" } else { "" }, C::name());
    [
        Case::new("image", name("2d"), move |queue| both_ways::<[C; 4], _, _>(queue, format)),
        Case::new("image", name("read_3d"), move |queue| read::<[C; 4], _, _, 3>(queue, format, [2, 3, 5])),
    ]
}

trait Seen: Sample + Into<f64> {}
impl<S: Sample + Into<f64>> Seen for S {}

impl<C: Sample, S: Seen> Format<C, S> {
    fn image<P: Pixel, const D: usize>(&self, shape: [usize; D], channels: &[C]) -> Outcome<Image<P, D>> {
        let make = if self.normalized { Image::normalized } else { Image::from_vec };
        Ok(make(shape, bytemuck::pod_collect_to_vec(channels))?)
    }

    /// The channels of an image, and each pixel as a kernel sees it: those that it lacks are 0, and its alpha 1.
    fn pixels<P>(&self, count: usize) -> (Vec<C>, Vec<[S; 4]>) {
        let width = size_of::<P>() / size_of::<C>();
        let channels: Vec<C> = (0..count * width).map(self.channel).collect();
        let seen = |pixel: &[C]| from_fn(|i| pixel.get(i).map_or(S::of((i == 3).into()), |&it| (self.seen)(it)));
        let pixels = channels.chunks(width).map(seen).collect();
        (channels, pixels)
    }
}

/// Few formats are mandatory.
fn skip_unsupported<T>(result: crate::Result<T>) -> Outcome<T> {
    result.map_err(|error| match error.kind() {
        ErrorKind::Unsupported => Verdict::Skipped(error.to_string()),
        _ => error.into(),
    })
}

fn kernels<'q>(queue: &'q Queue, source: &str) -> Outcome<Kernels<'q>> {
    require(queue, Aspect::Images)?;
    Kernels::new(queue, source)
}

fn both_ways<P: Pixel, C: Sample, S: Seen>(queue: &Queue, format: Format<C, S>) -> Outcome {
    read::<P, _, _, 2>(queue, format, [3, 7])?;
    write::<P, _, _, 2>(queue, format, [3, 7])
}

fn read<P: Pixel, C: Sample, S: Seen, const D: usize>(
    queue: &Queue,
    format: Format<C, S>,
    shape: [usize; D],
) -> Outcome {
    let (channels, expected) = format.pixels::<P>(shape.iter().product());
    let (image, name) = (format.image::<P, D>(shape, &channels)?, format!("read_{D}d_{}", type_name::<S>()));
    let out: Vec<S> = skip_unsupported(kernels(queue, SOURCE)?.output(&name, shape, image.read(), 4 * expected.len()))?;
    // Normalising may be off by 1.5 ULP, and the host's division by another half.
    let tolerance = if format.normalized { 2.0 * f64::from(f32::EPSILON) } else { 0.0 };
    let is_near = |(&a, &b): (&S, &S)| (a.into() - b.into()).abs() <= tolerance * a.into().abs();
    indices(shape).zip(expected.iter().zip(out.chunks(4))).try_for_each(|(index, (expected, actual))| {
        let is_right = expected.iter().zip(actual).all(is_near);
        if is_right { Ok(()) } else { expect_eq(&format!("the pixel read at {index:?}"), &expected[..], actual) }
    })
}

fn write<P: Pixel, C: Sample + Debug, S: Seen, const D: usize>(
    queue: &Queue,
    format: Format<C, S>,
    shape: [usize; D],
) -> Outcome {
    let kernels = match D {
        2 => kernels(queue, SOURCE),
        _ => require(queue, Aspect::Image3dWrites).and(kernels(queue, &format!("#define WRITES_3D\n{SOURCE}"))),
    }?;
    let (expected, pixels) = format.pixels::<P>(shape.iter().product());
    let image = format.image::<P, D>(shape, &vec![C::of(1); expected.len()])?;
    let arguments = (image.discard_write(), Buffer::from_slice(pixels.as_flattened()).read());
    skip_unsupported(kernels.run(&format!("write_{D}d_{}", type_name::<S>()), shape, arguments))?;
    expect_all("the written channels", &expected, bytemuck::cast_slice(&image.host_read()?.to_vec()))
}

fn shapes(queue: &Queue) -> Outcome {
    let kernels = kernels(queue, SOURCE)?;
    let (flat, deep) = (Image::<[f32; 4]>::new([2, 300])?, Image::<[u8; 4], 3>::new([3, 4, 5])?);
    let refused = |flat: &Image<[f32; 4]>, deep| kernels.output::<i32, 1>("measure", 1, (flat.read(), deep), 5);
    expect_error(refused(&flat, flat.read()), ErrorKind::Argument, &["`deep`", "2D"])?;
    expect_error(refused(&flat, deep.write()), ErrorKind::Argument, &["`deep`", "read_only"])?;
    let widest = queue.device().info().max_image_2d[1];
    expect_error(refused(&Image::new([1, widest + 1])?, deep.read()), ErrorKind::Shape, &[&widest.to_string()])?;
    kernels.expect("measure", 1, (flat.read(), deep.read()), "the lengths", &[2, 300, 3, 4, 5])
}

/// A new image reads as zero, and a write keeps the other pixels.
fn host_and_kernels_take_turns(queue: &Queue) -> Outcome {
    let (kernels, image) = (kernels(queue, SOURCE)?, Image::<[u32; 4]>::new([3, 7])?);
    let mut expected = [[0u32; 4]; 21];
    for round in 1..=2 {
        let first = [round, 20, 30, 40];
        kernels.run(
            "write_2d_uint",
            NdRange::new([1, 1], [1, 1]),
            (image.write(), Buffer::from_slice(&first).read()),
        )?;
        expected[0] = first;
        kernels.expect("read_2d_uint", [3, 7], image.read(), "the channels", expected.as_flattened())?;
        image.host_write()?[[2, 3]] = [5, 6, 7, round];
        expected[17] = [5, 6, 7, round];
    }
    expect_all("the pixels on the host", &expected, &image.host_read()?.to_vec())
}
