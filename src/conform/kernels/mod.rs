//! The cases about what kernels see and compute. Each file's kernels are in the `.cl` file beside it.

mod atomics;
mod device_event;
mod group_functions;
mod image;
mod item;
mod kernel_args;
mod local_accessor;
mod math;
mod reduction;
mod sampler;
mod scan;
mod simd_operations;
mod spec_constants;
mod spirv;
mod sub_group;
mod support;
mod vector_load_store;

use super::Case;

pub fn cases() -> Vec<Case> {
    [
        atomics::cases(),
        device_event::cases(),
        group_functions::cases(),
        image::cases(),
        item::cases(),
        kernel_args::cases(),
        local_accessor::cases(),
        math::cases(),
        reduction::cases(),
        sampler::cases(),
        scan::cases(),
        simd_operations::cases(),
        spec_constants::cases(),
        spirv::cases(),
        sub_group::cases(),
        vector_load_store::cases(),
    ]
    .concat()
}
