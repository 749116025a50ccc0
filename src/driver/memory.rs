//! Memory that a driver owns, and the addresses that commands take.

use std::ptr::null_mut;

use opencl_sys::*;

use super::usm::Allocation;
use super::{Context, Raw};
use crate::Result;
use crate::error::error;

handle!(Object, clRetainMemObject, clReleaseMemObject);
handle!(SamplerHandle, clRetainSampler, clReleaseSampler);

pub struct Sampler(SamplerHandle);

impl Sampler {
    pub(super) fn own(raw: Raw) -> Self {
        Self(SamplerHandle(raw))
    }

    pub fn raw(&self) -> Raw {
        self.0.raw()
    }
}

/// What a sampler gives for coordinates outside the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Addressing {
    /// The kernel promises to stay inside.
    None = CL_ADDRESS_NONE,
    /// The nearest pixel of the edge.
    ClampToEdge = CL_ADDRESS_CLAMP_TO_EDGE,
    /// The border colour: zero.
    Clamp = CL_ADDRESS_CLAMP,
    /// The image tiles. Needs normalised coordinates.
    Repeat = CL_ADDRESS_REPEAT,
    /// The image tiles, every other tile mirrored. Needs normalised coordinates.
    MirroredRepeat = CL_ADDRESS_MIRRORED_REPEAT,
}

/// What a sampler gives between pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Filter {
    /// The nearest pixel.
    Nearest = CL_FILTER_NEAREST,
    /// A weighted mean of the neighbours.
    Linear = CL_FILTER_LINEAR,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ChannelType {
    NormalizedI8 = CL_SNORM_INT8,
    NormalizedI16 = CL_SNORM_INT16,
    NormalizedU8 = CL_UNORM_INT8,
    NormalizedU16 = CL_UNORM_INT16,
    I8 = CL_SIGNED_INT8,
    I16 = CL_SIGNED_INT16,
    I32 = CL_SIGNED_INT32,
    U8 = CL_UNSIGNED_INT8,
    U16 = CL_UNSIGNED_INT16,
    U32 = CL_UNSIGNED_INT32,
    F16 = CL_HALF_FLOAT,
    F32 = CL_FLOAT,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub dimensions: usize,
    /// Width, height and depth.
    pub size: [usize; 3],
    pub channels: usize,
    pub channel_type: ChannelType,
}

pub enum Memory {
    Object(Object),
    Image(Object, [usize; 3]),
    Allocation(Allocation),
    /// Host memory that someone else owns, for a device that takes host pointers.
    Host(usize),
}

/// Where some memory starts. It owns nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Address {
    Object(Raw),
    Image(Raw, [usize; 3]),
    /// SVM, or plain host memory.
    Pointer(usize),
    IntelUsm(usize),
}

/// A box of bytes at an address.
#[derive(Clone, Copy)]
pub struct Location {
    pub address: Address,
    pub offset: usize,
    /// The bytes from one slice, and from one row, to the next.
    pub pitch: [usize; 2],
}

impl Location {
    /// For bytes that lie in one run.
    pub fn at(address: Address) -> Self {
        Self { address, offset: 0, pitch: [0; 2] }
    }
}

impl Address {
    pub const NULL: Self = Self::Object(null_mut());

    pub fn pointer(self) -> Option<usize> {
        match self {
            Self::Pointer(pointer) | Self::IntelUsm(pointer) => Some(pointer),
            Self::Object(_) | Self::Image(..) => None,
        }
    }

    /// A pointer `bytes` further on. A memory object has no such thing.
    pub fn advance(self, bytes: usize) -> Option<Self> {
        match self {
            Self::Pointer(pointer) => Some(Self::Pointer(pointer + bytes)),
            Self::IntelUsm(pointer) => Some(Self::IntelUsm(pointer + bytes)),
            Self::Object(_) | Self::Image(..) => (bytes == 0).then_some(self),
        }
    }
}

impl Memory {
    pub fn address(&self) -> Address {
        match self {
            Self::Object(object) => Address::Object(object.0),
            Self::Image(image, size) => Address::Image(image.0, *size),
            Self::Allocation(allocation) => allocation.address,
            Self::Host(pointer) => Address::Pointer(*pointer),
        }
    }
}

impl Object {
    pub fn new(context: &Context, bytes: usize) -> Result<Self> {
        Self::create(context, CL_MEM_READ_WRITE, bytes, null_mut())
    }

    /// An object stored in host memory, which must outlive every command that uses the object.
    pub unsafe fn over_host(context: &Context, host: *mut u8, bytes: usize) -> Result<Self> {
        Self::create(context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, host.cast())
    }

    pub(super) fn pinned(context: &Context, bytes: usize) -> Result<Self> {
        Self::create(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, null_mut())
    }

    /// Host memory that a discrete device reaches across its bus. NVIDIA's driver would move a merely pinned object
    /// to the device for a kernel.
    pub fn staying_on_host(context: &Context, bytes: usize) -> Result<Self> {
        const CL_MEM_LOCATION_HOST_NV: u64 = 1;
        let Some(create) = context.create_located else { return Self::pinned(context, bytes) };
        let mut status = CL_SUCCESS;
        // SAFETY: the context is live, and the status is written during the call.
        let raw = unsafe {
            create(context.raw(), CL_MEM_READ_WRITE, CL_MEM_LOCATION_HOST_NV, bytes, null_mut(), &mut status)
        };
        super::check("clCreateBufferNV", status).map(|()| Self(raw))
    }

    fn create(context: &Context, flags: u64, bytes: usize, host: Raw) -> Result<Self> {
        create!(clCreateBuffer(context.raw(), flags, bytes, host)).and_then(|raw| Self::own(context, raw))
    }

    fn own(context: &Context, raw: Raw) -> Result<Self> {
        let object = Self(raw);
        context.server.as_ref().map_or(Ok(()), |server| server.allocate(&object)).map(|()| object)
    }

    pub fn image(context: &Context, shape: &ImageShape) -> Result<Self> {
        let format = shape.format();
        // SAFETY: the description is plain numbers and a handle that may be null.
        let mut description: cl_image_desc = unsafe { std::mem::zeroed() };
        description.image_type = shape.object_type();
        [description.image_width, description.image_height, description.image_depth] = shape.size;
        create!(clCreateImage(context.raw(), CL_MEM_READ_WRITE, &format, &description, null_mut()))
            .and_then(|raw| Self::own(context, raw))
    }

    /// A sub-buffer. `origin` must be a multiple of the device's base alignment.
    pub fn part(&self, origin: usize, size: usize) -> Result<Self> {
        let region = cl_buffer_region { origin, size };
        create!(clCreateSubBuffer(self.0, 0, CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast())).map(Self)
    }

    pub fn size(&self) -> Result<usize> {
        query!(clGetMemObjectInfo(self.0, CL_MEM_SIZE))
    }

    pub fn belongs_to(&self, context: &Context) -> Result<bool> {
        query!(clGetMemObjectInfo(self.0, CL_MEM_CONTEXT)).map(|owner: usize| owner == context.raw() as usize)
    }
}

impl ImageShape {
    fn format(&self) -> cl_image_format {
        let image_channel_order = match self.channels {
            1 => CL_R,
            2 => CL_RG,
            _ => CL_RGBA,
        };
        cl_image_format { image_channel_order, image_channel_data_type: self.channel_type as u32 }
    }

    fn object_type(&self) -> u32 {
        if self.dimensions == 2 { CL_MEM_OBJECT_IMAGE2D } else { CL_MEM_OBJECT_IMAGE3D }
    }

    pub fn check_format(&self, context: &Context) -> Result<()> {
        let mut formats = [[0u32; 2]; 512];
        let (room, list) = (formats.len() as u32, formats.as_mut_ptr().cast());
        call!(clGetSupportedImageFormats(
            context.raw(),
            CL_MEM_READ_WRITE,
            self.object_type(),
            room,
            list,
            null_mut()
        ))?;
        let wanted = self.format();
        let known = formats.contains(&[wanted.image_channel_order, wanted.image_channel_data_type]);
        known.then_some(()).ok_or_else(|| {
            error!(Unsupported, "the device has no images of {} {:?} channels", self.channels, self.channel_type)
        })
    }
}
