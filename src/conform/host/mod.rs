//! The categories about the host's side: data, commands, events and errors.

/// A case for each function, named after it.
macro_rules! plain {
    ($category:expr; $($run:ident),* $(,)?) => {
        vec![$($crate::conform::Case::new($category, stringify!($run), $run)),*]
    };
}

/// Cases for each function that is generic in its element type and its dimensions.
macro_rules! swept {
    ($category:expr; $($run:ident),* $(,)?) => {
        [$(swept!(@each $category, $run; u8 1, u8 3, i16 2, u32 1, u32 2, u32 3, u64 1, u64 2)),*].concat()
    };
    (@each $category:expr, $run:ident; $($type:ident $dimensions:literal),*) => {
        vec![$($crate::conform::Case::new(
            $category,
            concat!(stringify!($run), "_", stringify!($type), "_", $dimensions, "d"),
            $run::<$type, $dimensions>,
        )),*]
    };
}

mod accessor;
mod buffer;
mod compat;
mod context;
mod copy;
mod data;
mod device;
mod error;
mod event;
mod exception_handling;
mod handler;
mod host_accessor;
mod host_task;
mod kernel;
mod opencl_interop;
mod queue;
mod usm;
mod work;

use super::Case;

pub fn cases() -> Vec<Case> {
    let lists = [
        accessor::cases,
        buffer::cases,
        context::cases,
        device::cases,
        error::cases,
        event::cases,
        exception_handling::cases,
        handler::cases,
        copy::cases,
        host_accessor::cases,
        host_task::cases,
        kernel::cases,
        opencl_interop::cases,
        queue::cases,
        usm::cases,
        compat::cases,
    ];
    lists.iter().flat_map(|list| list()).collect()
}
