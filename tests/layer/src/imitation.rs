//! What sets each imitated driver apart. An imitation only takes away: it has nothing that the real driver lacks.

pub const USM: &str = "cl_intel_unified_shared_memory";
pub const FP16: &str = "cl_khr_fp16";
pub const FP64: &str = "cl_khr_fp64";
pub const SUB_GROUPS: &str = "cl_khr_subgroups";
pub const IL: &str = "cl_khr_il_program";

pub struct Imitation {
    pub name: &'static str,
    pub vendor_id: usize,
    /// The major version of OpenCL; the minor one is 0.
    pub version: usize,
    /// The major versions of OpenCL C that it compiles, and the one that it names in `CL_DEVICE_OPENCL_C_VERSION`.
    pub languages: &'static [usize],
    pub language: &'static str,
    pub group_size: usize,
    pub kernel_group_size: usize,
    pub item_sizes: [usize; 3],
    pub group_multiple: usize,
    pub local_memory: usize,
    pub alignment_bytes: usize,
    pub discrete: bool,
    pub non_uniform_groups: bool,
    /// How the names of the extensions and features that it lacks begin, separated by spaces.
    lacking: &'static str,
}

impl Imitation {
    pub fn lacks(&self, name: &str) -> bool {
        self.lacking.split_whitespace().any(|start| name.starts_with(start))
    }
}

pub fn named(name: &str) -> Option<&'static Imitation> {
    match name {
        "amd" => Some(&AMD),
        "intel-gpu" => Some(&INTEL_GPU),
        "nvidia" => Some(&NVIDIA),
        _ => None,
    }
}

const AMD: Imitation = Imitation {
    name: "AMD",
    vendor_id: 0x1002,
    version: 2,
    languages: &[1, 2],
    language: "OpenCL C 2.0",
    group_size: 256,
    kernel_group_size: 256,
    item_sizes: [256; 3],
    group_multiple: 64,
    local_memory: 64 << 10,
    alignment_bytes: 256,
    discrete: true,
    non_uniform_groups: true,
    lacking: "cl_intel_ cl_pocl_ cl_ext_float_atomics cl_khr_il_program cl_khr_spir cl_khr_subgroup_",
};

const INTEL_GPU: Imitation = Imitation {
    name: "Intel",
    vendor_id: 0x8086,
    version: 3,
    languages: &[1, 2, 3],
    language: "OpenCL C 1.2",
    group_size: 512,
    kernel_group_size: 256,
    item_sizes: [512; 3],
    group_multiple: 32,
    local_memory: 64 << 10,
    alignment_bytes: 128,
    discrete: false,
    non_uniform_groups: true,
    lacking: "cl_pocl_ cl_khr_fp64 __opencl_c_fp64",
};

const NVIDIA: Imitation = Imitation {
    name: "NVIDIA",
    vendor_id: 0x10de,
    version: 3,
    languages: &[1, 3],
    language: "OpenCL C 1.2",
    group_size: 1024,
    kernel_group_size: 256,
    item_sizes: [1024, 1024, 64],
    group_multiple: 32,
    local_memory: 48 << 10,
    alignment_bytes: 512,
    discrete: true,
    non_uniform_groups: false,
    lacking: "cl_intel_ cl_pocl_ cl_ext_float_atomics cl_khr_il_program cl_khr_spir cl_khr_subgroup cl_khr_fp16 \
              __opencl_c_subgroups __opencl_c_work_group_collective_functions",
};
