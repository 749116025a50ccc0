//! Images and samplers. An image is a storage whose device copies are OpenCL images, and move whole.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use half::f16;

use super::{Access, Accessor, Buffer, HostAccessor, Placement, ReadOnly, Shape, Writable};
use crate::device::PerDevice;
use crate::driver::{self, Addressing, ChannelType, Filter, ImageShape};
use crate::error::ensure;
use crate::{Aspect, Device, Result};

/// A number that a channel of an image can be.
pub trait Channel: Pod {
    #[doc(hidden)]
    const TYPES: [ChannelType; 2];
}

/// A pixel: one [`Channel`], or an array of two or four.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pixel",
    note = "a pixel is one number of at most 32 bits, or an array of 2 or 4; pad RGB to RGBA"
)]
pub trait Pixel: Pod {
    #[doc(hidden)]
    type Channel: Channel;
}

macro_rules! channels {
    ($($number:ident $plain:ident $normalized:ident;)*) => {$(
        impl Channel for $number {
            const TYPES: [ChannelType; 2] = [ChannelType::$plain, ChannelType::$normalized];
        }

        impl Pixel for $number {
            type Channel = Self;
        }
    )*};
}

channels! {
    i8 I8 NormalizedI8;
    u8 U8 NormalizedU8;
    i16 I16 NormalizedI16;
    u16 U16 NormalizedU16;
    i32 I32 I32;
    u32 U32 U32;
    f16 F16 F16;
    f32 F32 F32;
}

impl<C: Channel> Pixel for [C; 2] {
    type Channel = C;
}

impl<C: Channel> Pixel for [C; 4] {
    type Channel = C;
}

/// Pixels in 2 or 3 dimensions, for a kernel's `image2d_t` or `image3d_t`.
///
/// Its shape is `[height, width]` or `[depth, height, width]`, while OpenCL C takes coordinates as `(x, y, z)`.
/// A kernel must use the functions for its channels. Nothing checks that, and the others give garbage.
///
/// | channels | read with, and write with the like |
/// | --- | --- |
/// | `f32`, `f16`, or any that are [`normalized`](Self::normalized) | `read_imagef` |
/// | `u8`, `u16`, `u32` | `read_imageui` |
/// | `i8`, `i16`, `i32` | `read_imagei` |
///
/// ```
/// # use syclone::prelude::*;
/// # let queue = Queue::new()?;
/// # if !queue.device().has(Aspect::Images) { return Ok(()); }
/// let source = "kernel void mean(read_only image2d_t image, sampler_t sampler, global float* out) {
///     *out = read_imagef(image, sampler, (float2)(1.0f, 0.5f)).x;
/// }";
/// let mean = queue.build(source)?.kernel("mean")?;
/// let image = Image::from_vec([1, 2], vec![[2.0f32; 4], [4.0; 4]])?;
/// let sampler = Sampler::new(Addressing::ClampToEdge, Filter::Linear);
/// let out = Buffer::<f32>::new(1)?;
/// // SAFETY: the kernel writes one element.
/// unsafe { queue.single_task(&mean, (image.read(), &sampler, out.discard_write())) }?;
/// assert_eq!(out.host_read()?[0], 3.0);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Image<P, const D: usize = 2>(Buffer<P, D>);

/// A kernel's access to an [`Image`].
#[derive(Clone)]
#[must_use = "an accessor does nothing until a command takes it"]
pub struct ImageAccessor(pub(crate) Access);

impl<P: Pixel, const D: usize> Image<P, D> {
    /// An image that reads as zero.
    pub fn new(shape: impl Shape<D>) -> Result<Self> {
        Self::over(Buffer::new(shape)?, P::Channel::TYPES[0])
    }

    /// An image of these pixels, row by row. Integers stay integers, unlike in [`normalized`](Self::normalized).
    pub fn from_vec(shape: impl Shape<D>, pixels: Vec<P>) -> Result<Self> {
        Self::over(Buffer::from_vec(pixels).reshape(shape)?, P::Channel::TYPES[0])
    }

    /// An image of 8- or 16-bit channels that kernels see as floats from 0 to 1, or from -1 if they are signed.
    pub fn normalized(shape: impl Shape<D>, pixels: Vec<P>) -> Result<Self> {
        let [plain, normalized] = P::Channel::TYPES;
        ensure!(plain != normalized, Invalid, "only 8- and 16-bit integer channels can be normalised");
        Self::over(Buffer::from_vec(pixels).reshape(shape)?, normalized)
    }

    fn over(buffer: Buffer<P, D>, channel_type: ChannelType) -> Result<Self> {
        const { assert!(D == 2 || D == 3, "an image has 2 or 3 dimensions") };
        ensure!(!buffer.is_empty(), Shape, "an image of the shape {:?} has no pixels", buffer.shape());
        let [depth, height, width] = buffer.region.shape(size_of::<P>());
        let channels = size_of::<P>() / size_of::<P::Channel>();
        buffer.storage.image.get_or_init(|| ImageShape {
            dimensions: D,
            size: [width, height, depth],
            channels,
            channel_type,
        });
        Ok(Self(buffer))
    }

    /// Labels it in errors, graphs and traces.
    pub fn named(self, label: impl Into<Cow<'static, str>>) -> Self {
        Self(self.0.named(label))
    }

    /// The length of each dimension, the width last.
    pub fn shape(&self) -> [usize; D] {
        self.0.shape()
    }

    /// Access for a `read_only` image.
    pub fn read(&self) -> ImageAccessor {
        ImageAccessor::new(self.0.read())
    }

    /// Access for a `write_only` image, which keeps the pixels that the kernel doesn't write.
    pub fn write(&self) -> ImageAccessor {
        ImageAccessor::new(self.0.write())
    }

    /// Access for a `write_only` image, of which the kernel writes every pixel.
    pub fn discard_write(&self) -> ImageAccessor {
        ImageAccessor::new(self.0.discard_write())
    }

    /// Waits for the writers, and gives the host the pixels. In async code, await the writer's event first.
    pub fn host_read(&self) -> Result<HostAccessor<'static, P, D, ReadOnly>> {
        self.0.host_read()
    }

    /// As [`Buffer::host_write`].
    pub fn host_write(&self) -> Result<HostAccessor<'static, P, D, Writable>> {
        self.0.host_write()
    }

    /// A copy of the pixels, row by row.
    pub fn to_vec(&self) -> Result<Vec<P>> {
        self.0.to_vec()
    }
}

impl<P: Pixel, const D: usize> fmt::Debug for Image<P, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Image").field(&self.0).finish()
    }
}

impl ImageAccessor {
    fn new<P, const D: usize, M>(accessor: Accessor<P, D, M>) -> Self {
        let mut access = accessor.access;
        access.used.placement = Placement::Image;
        Self(access)
    }
}

impl ImageShape {
    /// Whether `device` can make such an image.
    pub(crate) fn check(&self, device: Device) -> Result<()> {
        ensure!(device.has(Aspect::Images), Unsupported, "{device} has no images");
        let info = device.info();
        let largest: &[usize] = if self.dimensions == 2 { &info.max_image_2d } else { &info.max_image_3d };
        let shape: Vec<usize> = self.size[..self.dimensions].iter().rev().copied().collect();
        let fits = shape.iter().zip(largest).all(|(length, most)| length <= most);
        ensure!(fits, Shape, "the image's shape {shape:?} passes the device's limit of {largest:?}");
        self.check_format(device.context()?)
    }
}

/// How a kernel reads an [`Image`] between and beyond its pixels: a `sampler_t`.
#[derive(Clone)]
pub struct Sampler {
    addressing: Addressing,
    filter: Filter,
    normalized: bool,
    objects: Arc<PerDevice<Arc<driver::Sampler>>>,
}

impl fmt::Debug for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { addressing, filter, normalized, .. } = self;
        f.debug_struct("Sampler")
            .field("addressing", addressing)
            .field("filter", filter)
            .field("normalized", normalized)
            .finish()
    }
}

impl Sampler {
    /// A sampler whose coordinates count pixels.
    pub fn new(addressing: Addressing, filter: Filter) -> Self {
        Self { addressing, filter, normalized: false, objects: Arc::default() }
    }

    /// A sampler whose coordinates run from 0 to 1.
    pub fn normalized(addressing: Addressing, filter: Filter) -> Self {
        Self { normalized: true, ..Self::new(addressing, filter) }
    }

    pub(crate) fn on(&self, device: Device) -> Result<Arc<driver::Sampler>> {
        let Self { addressing, filter, normalized, .. } = *self;
        let repeats = matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat);
        ensure!(normalized || !repeats, Invalid, "{addressing:?} needs `Sampler::normalized`");
        ensure!(device.has(Aspect::Images), Unsupported, "{device} has no images");
        let make = || device.context()?.sampler(normalized, addressing as u32, filter as u32).map(Arc::new);
        self.objects.get_or_make(device, make).cloned()
    }
}
