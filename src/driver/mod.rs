//! The OpenCL calls, as owned handles and `Result`s. No other module but `interop` names OpenCL.
//!
//! Differences between drivers become [`Capabilities`] here, found once for each device.

/// Calls a function of the OpenCL library that returns a status.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::library().and_then(|library| {
            let _turn = $crate::driver::faults::turn();
            let status = library.$function($($argument),*).unwrap_or($crate::driver::NO_SUCH_FUNCTION);
            $crate::driver::check(stringify!($function), status)
        })
    };
}

/// Calls a function that returns a value, and puts its status behind a last argument.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::library().and_then(|library| {
            let _turn = $crate::driver::faults::turn();
            let mut status = $crate::driver::NO_SUCH_FUNCTION;
            let value = library.$function($($argument,)* &mut status);
            $crate::driver::check(stringify!($function), status).map(|()| value.unwrap_or(std::ptr::null_mut()))
        })
    };
}

/// Asks one of the `clGet*Info` functions for a value of any [`query::Answer`] type.
macro_rules! query {
    ($function:ident($($argument:expr),*)) => {
        $crate::driver::query::Answer::ask(|size, value, size_out| call!($function($($argument,)* size, value, size_out)))
    };
}

/// Declares an owner of one reference to an OpenCL object.
macro_rules! handle {
    ($name:ident, $retain:ident, $release:ident) => {
        pub struct $name($crate::driver::Raw);

        impl $name {
            pub fn raw(&self) -> $crate::driver::Raw {
                self.0
            }

            /// Takes a reference of its own to a live object of this kind.
            #[allow(dead_code, reason = "only the kinds that interop takes need it")]
            pub unsafe fn retain(raw: $crate::driver::Raw) -> $crate::Result<Self> {
                call!($retain(raw)).map(|()| Self(raw))
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                $crate::driver::release(|| call!($release(self.0)));
            }
        }

        // SAFETY: OpenCL objects may be used from any thread; a kernel's arguments are set through `&mut`.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}
    };
}

mod context;
mod event;
mod faults;
mod info;
mod kernel;
mod memory;
mod program;
mod query;
mod queue;
mod remote;
mod staging;
mod usm;

use std::sync::atomic::{AtomicBool, Ordering};

use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS};

pub use context::Context;
pub use event::{Event, Profile, Progress};
pub use info::{Capabilities, DeviceId, DeviceInfo, DeviceKind, PlatformId, PlatformInfo};
pub use kernel::{Declaration, Grid, Kernel, KernelInfo, Space};
pub use memory::{Address, Addressing, ChannelType, Filter, ImageShape, Location, Memory, Object, Sampler};
pub use program::Program;
pub use queue::{Enqueue, Queue, QueueKind};
pub use staging::Staging;
pub use usm::{UsmBacking, UsmKind};

use crate::error::error;
use crate::{Error, ErrorKind, Result};

/// Any OpenCL handle.
pub type Raw = *mut std::ffi::c_void;

/// What to do about a machine without a driver.
pub const INSTALL_HINT: &str = "install an OpenCL driver: your GPU vendor's, or PoCL for the CPU \
                                (on Debian and Ubuntu: apt install ocl-icd-libopencl1 pocl-opencl-icd)";

const NO_SUCH_FUNCTION: i32 = cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE;

static UNLOADING: AtomicBool = AtomicBool::new(false);

#[inline]
fn library() -> Result<&'static cl3::OpenClRuntime> {
    let loaded = cl3::load_library().as_ref();
    loaded.map_err(|cause| error!(NoDevice, "the OpenCL library could not be loaded ({cause}); {INSTALL_HINT}"))
}

#[inline]
fn check(function: &str, status: i32) -> Result<()> {
    if status == CL_SUCCESS { Ok(()) } else { Err(failure(function, status)) }
}

/// The error for an OpenCL status.
#[cold]
pub fn failure(what: &str, status: i32) -> Error {
    let kind = match status {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => ErrorKind::OutOfMemory,
        _ => ErrorKind::Driver,
    };
    let message = format!("{what} failed with {} ({status})", cl3::error_codes::error_text(status));
    Error::with_code(kind, Some(status), message)
}

/// Stops all releases: the process is ending, and drivers tear themselves down under other threads.
pub fn abandon_handles() {
    UNLOADING.store(true, Ordering::SeqCst);
}

fn release(call: impl FnOnce() -> Result<()>) {
    if !UNLOADING.load(Ordering::Relaxed)
        && let Err(error) = call()
    {
        tracing::warn!(%error, "an OpenCL object was not released");
    }
}
