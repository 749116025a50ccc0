//! Optional features of a device.

use crate::Device;
use crate::driver::{DeviceKind, UsmBacking};

/// Something that a device may or may not be, or have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aspect {
    /// It is a CPU.
    Cpu,
    /// It is a GPU.
    Gpu,
    /// It is neither.
    Accelerator,
    /// Arithmetic on `half`.
    Fp16,
    /// Arithmetic on `double`.
    Fp64,
    /// Atomics on 64-bit values.
    Atomic64,
    /// Images and samplers.
    Images,
    /// Writes to 3D images.
    Image3dWrites,
    /// Sub-groups of its own. The device library works without them too.
    SubGroups,
    /// Programs from SPIR-V.
    Spirv,
    /// USM allocations. Every device has them, on some backing.
    Usm,
    /// USM allocations have addresses that kernels can store and follow.
    UsmAddresses,
    /// It works in the host's memory, so buffers need no copy.
    HostUnifiedMemory,
}

impl Aspect {
    /// Every aspect.
    pub const ALL: &[Self] = &[
        Self::Cpu,
        Self::Gpu,
        Self::Accelerator,
        Self::Fp16,
        Self::Fp64,
        Self::Atomic64,
        Self::Images,
        Self::Image3dWrites,
        Self::SubGroups,
        Self::Spirv,
        Self::Usm,
        Self::UsmAddresses,
        Self::HostUnifiedMemory,
    ];
}

impl Device {
    /// Whether the device has the aspect.
    pub fn has(&self, aspect: Aspect) -> bool {
        match aspect {
            Aspect::Cpu => self.kind() == DeviceKind::Cpu,
            Aspect::Gpu => self.kind() == DeviceKind::Gpu,
            Aspect::Accelerator => self.kind() == DeviceKind::Accelerator,
            Aspect::Fp16 => self.has_extension("cl_khr_fp16"),
            Aspect::Fp64 => self.has_extension("cl_khr_fp64"),
            Aspect::Atomic64 => self.has_extension("cl_khr_int64_base_atomics"),
            Aspect::Images => self.info().max_image_2d[0] > 0,
            Aspect::Image3dWrites => self.has(Aspect::Images) && self.has_extension("cl_khr_3d_image_writes"),
            Aspect::SubGroups => self.has_extension("cl_khr_subgroups") || self.has_extension("cl_intel_subgroups"),
            Aspect::Spirv => self.capabilities().takes_spirv,
            Aspect::Usm => true,
            Aspect::UsmAddresses => self.info().usm_backings[0] != UsmBacking::Object,
            Aspect::HostUnifiedMemory => self.info().host_unified_memory,
        }
    }

    /// All the aspects that it has.
    pub fn aspects(&self) -> Vec<Aspect> {
        Aspect::ALL.iter().copied().filter(|&aspect| self.has(aspect)).collect()
    }
}
