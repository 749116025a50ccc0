//! Platforms and devices: what exists, and what each can do.

use std::ptr::null_mut;

use opencl_sys::*;

use super::{Raw, UsmBacking};
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PlatformId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DeviceId(pub usize);

/// What a platform says of itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlatformInfo {
    /// Such as `Portable Computing Language`.
    pub name: String,
    /// Who makes it.
    pub vendor: String,
    /// `OpenCL`, the version that it implements, and its own words.
    pub version: String,
}

/// What a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceKind {
    /// A processor.
    Cpu,
    /// A graphics card, or a processor's built-in one.
    Gpu,
    /// Anything else.
    Accelerator,
}

/// What a device says of itself. Sizes are in bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The product's name.
    pub name: String,
    /// Who makes it.
    pub vendor: String,
    /// `OpenCL`, the version that it implements, and its own words.
    pub version: String,
    /// The driver's own version.
    pub driver_version: String,
    /// CPU, GPU or other.
    pub kind: DeviceKind,
    /// The OpenCL extensions that it has.
    pub extensions: Vec<String>,
    /// Cores, or a GPU's multiprocessors.
    pub compute_units: u32,
    /// The highest clock rate, in MHz.
    pub max_clock_frequency: u32,
    /// The most items in a work-group. A kernel may allow fewer.
    pub max_work_group_size: usize,
    /// The most items along each dimension of a work-group, the fastest dimension last.
    pub max_work_item_sizes: [usize; 3],
    /// The device's memory.
    pub global_memory: u64,
    /// The largest single allocation.
    pub max_allocation: u64,
    /// Local memory for one work-group.
    pub local_memory: u64,
    /// The largest argument in `constant` memory.
    pub max_constant_buffer: u64,
    /// The room for all of a kernel's arguments.
    pub max_parameter_size: usize,
    /// What a memory object's address is a multiple of.
    pub base_alignment: usize,
    /// The width of a pointer, in bits.
    pub address_bits: u32,
    /// Whether the device works in the host's own memory.
    pub host_unified_memory: bool,
    /// The largest 2D image, as `[height, width]`; zero without images.
    pub max_image_2d: [usize; 2],
    /// The largest 3D image, as `[depth, height, width]`; zero without images.
    pub max_image_3d: [usize; 3],
    /// The ways in which it can back a USM allocation, best first.
    pub usm_backings: Vec<UsmBacking>,
}

/// How the runtime treats a device.
pub struct Capabilities {
    /// Kernels take any host pointer, and see the host's writes with no call in between.
    pub takes_host_pointers: bool,
    /// It has [immediate](super::QueueKind::Immediate) queues.
    pub has_immediate_queues: bool,
    /// The driver's own wait keeps a core busy.
    pub wait_spins: bool,
    /// Its kernels can reach this machine's memory, if only across a bus.
    pub reaches_host: bool,
    /// PoCL-Remote stops answering when several threads fill queues that wait for each other.
    pub has_several_lanes: bool,
    /// PoCL's time to compile a kernel doubles with each barrier under a condition or in a loop.
    pub compiles_many_barriers: bool,
    /// PoCL 3.1 loses a kernel's `local` variables in `static` functions; 5.0 doesn't.
    pub loses_local_variables: bool,
    pub takes_spirv: bool,
    /// PoCL-Remote gives a kernel the parent's first byte in place of a sub-buffer's.
    pub has_sub_buffers: bool,
    /// The bytes of the largest pattern for a fill. PoCL-Remote garbles one of 128.
    pub widest_pattern: usize,
    /// The `-cl-std` option, where the default language would hide features.
    pub language: Option<&'static str>,
}

/// Lists ids through a call that takes the room, the list, and where to put the count.
fn list(none: i32, get: impl Fn(u32, *mut Raw, *mut u32) -> Result<()>) -> Result<Vec<usize>> {
    let mut count = 0;
    match get(0, null_mut(), &mut count) {
        Err(error) if error.code() != Some(none) => return Err(error),
        Ok(()) if count > 0 => {}
        _ => return Ok(Vec::new()),
    }
    let mut ids = vec![0usize; count as usize];
    get(count, ids.as_mut_ptr().cast(), null_mut()).map(|()| ids)
}

impl PlatformId {
    pub fn all() -> Result<Vec<Self>> {
        let ids = list(CL_PLATFORM_NOT_FOUND_KHR, |room, ids, count| call!(clGetPlatformIDs(room, ids, count)))?;
        Ok(ids.into_iter().map(Self).collect())
    }

    fn devices(self) -> Result<Vec<DeviceId>> {
        let get = |room, ids, count| call!(clGetDeviceIDs(self.0 as Raw, CL_DEVICE_TYPE_ALL, room, ids, count));
        Ok(list(CL_DEVICE_NOT_FOUND, get)?.into_iter().map(DeviceId).collect())
    }

    /// Its devices, grouped into contexts. A remote one stays alone: PoCL-Remote moves shared objects whole, which
    /// loses writes, and in calls that never return once a server has died.
    pub fn device_groups(self) -> Result<Vec<Vec<DeviceId>>> {
        let mut groups = vec![Vec::new()];
        for device in self.devices()? {
            if device.is_remote()? { groups.push(vec![device]) } else { groups[0].push(device) }
        }
        groups.retain(|group| !group.is_empty());
        Ok(groups)
    }

    pub fn name(self) -> Result<String> {
        query!(clGetPlatformInfo(self.0 as Raw, CL_PLATFORM_NAME))
    }

    pub fn info(self) -> Result<PlatformInfo> {
        let get = |name| query!(clGetPlatformInfo(self.0 as Raw, name));
        Ok(PlatformInfo { name: self.name()?, vendor: get(CL_PLATFORM_VENDOR)?, version: get(CL_PLATFORM_VERSION)? })
    }
}

impl DeviceId {
    pub fn raw(self) -> Raw {
        self.0 as Raw
    }

    fn get<T: super::query::Answer>(self, name: u32) -> Result<T> {
        query!(clGetDeviceInfo(self.raw(), name))
    }

    pub fn platform(self) -> Result<PlatformId> {
        self.get(CL_DEVICE_PLATFORM).map(PlatformId)
    }

    /// Whether it is another machine's, through PoCL-Remote.
    pub(super) fn is_remote(self) -> Result<bool> {
        self.get(CL_DEVICE_VERSION).map(|version: String| version.contains("remote"))
    }

    pub fn describe(self) -> Result<(DeviceInfo, Capabilities)> {
        let version: String = self.get(CL_DEVICE_VERSION)?;
        let extensions: Vec<String> =
            self.get::<String>(CL_DEVICE_EXTENSIONS)?.split_whitespace().map(str::to_owned).collect();
        let has = |name: &str| extensions.iter().any(|extension| extension == name);
        let kind = match self.get::<u64>(CL_DEVICE_TYPE)? {
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            _ => DeviceKind::Accelerator,
        };
        let modern = !version.starts_with("OpenCL 1.");
        let svm: u64 = if modern { self.get(CL_DEVICE_SVM_CAPABILITIES)? } else { 0 };
        let backings = [
            (UsmBacking::Intel, has("cl_intel_unified_shared_memory")),
            (UsmBacking::FineSvm, svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0),
            (UsmBacking::CoarseSvm, svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0),
            (UsmBacking::Object, true),
        ];
        let is_remote = self.is_remote()?;
        // A remote device repeats what its server says of the server's memory.
        let host_unified_memory = self.get(CL_DEVICE_HOST_UNIFIED_MEMORY)? && !is_remote;
        let is_pocl = self.platform()?.name()?.contains("Portable Computing Language");
        let driver_version: String = self.get(CL_DRIVER_VERSION)?;
        let major_version = driver_version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        let capabilities = Capabilities {
            takes_host_pointers: host_unified_memory && svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0,
            has_immediate_queues: kind == DeviceKind::Cpu && has("cl_intel_exec_by_local_thread"),
            wait_spins: kind != DeviceKind::Cpu,
            takes_spirv: modern && self.get(CL_DEVICE_IL_VERSION).is_ok_and(|il: String| il.contains("SPIR-V")),
            reaches_host: !is_remote,
            has_several_lanes: !is_remote,
            compiles_many_barriers: !is_pocl,
            loses_local_variables: is_pocl && major_version.is_some_and(|major| major < 5),
            has_sub_buffers: !is_remote,
            widest_pattern: if is_remote { 64 } else { 128 },
            language: (modern && has("cl_khr_subgroups"))
                .then(|| if version.starts_with("OpenCL 2.") { "-cl-std=CL2.0" } else { "-cl-std=CL3.0" }),
        };
        let images: bool = self.get(CL_DEVICE_IMAGE_SUPPORT)?;
        let image_limit = |name| if images { self.get(name) } else { Ok(0) };
        let item_sizes: Vec<usize> = self.get(CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
        let info = DeviceInfo {
            name: self.get(CL_DEVICE_NAME)?,
            vendor: self.get(CL_DEVICE_VENDOR)?,
            compute_units: self.get(CL_DEVICE_MAX_COMPUTE_UNITS)?,
            max_clock_frequency: self.get(CL_DEVICE_MAX_CLOCK_FREQUENCY)?,
            max_work_group_size: self.get(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
            max_work_item_sizes: [2, 1, 0].map(|axis| item_sizes.get(axis).copied().unwrap_or(1)),
            global_memory: self.get(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            max_allocation: self.get(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            local_memory: self.get(CL_DEVICE_LOCAL_MEM_SIZE)?,
            max_constant_buffer: self.get(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?,
            max_parameter_size: self.get(CL_DEVICE_MAX_PARAMETER_SIZE)?,
            base_alignment: (self.get::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8).max(128),
            address_bits: self.get(CL_DEVICE_ADDRESS_BITS)?,
            max_image_2d: [image_limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT)?, image_limit(CL_DEVICE_IMAGE2D_MAX_WIDTH)?],
            max_image_3d: [
                image_limit(CL_DEVICE_IMAGE3D_MAX_DEPTH)?,
                image_limit(CL_DEVICE_IMAGE3D_MAX_HEIGHT)?,
                image_limit(CL_DEVICE_IMAGE3D_MAX_WIDTH)?,
            ],
            usm_backings: backings.into_iter().filter_map(|(backing, present)| present.then_some(backing)).collect(),
            version,
            driver_version,
            kind,
            extensions,
            host_unified_memory,
        };
        Ok((info, capabilities))
    }
}
