//! An OpenCL layer for tests. Over a real driver it imitates others, refuses misuse, counts, and injects faults.
//! README.md lists the settings. This file holds what the library exports.

#[macro_use]
mod driver;
#[macro_use]
mod intercept;

mod allocation;
mod command;
mod corrupt;
mod device;
mod fault;
mod guard;
mod imitation;
mod kernel;
mod launch;
mod mem;
mod object;
mod program;
mod queue;
mod report;
mod settings;
mod svm;
mod transfer;
mod usm;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100, CL_LAYER_NAME};
use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int};
use std::ffi::{CStr, c_char, c_void};

/// Tells the loader what this layer is.
///
/// # Safety
/// `value` is null or has room for `capacity` bytes, and `size` is null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetLayerInfo(name: u32, capacity: usize, value: *mut c_void, size: *mut usize) -> cl_int {
    let answer: &[u8] = match name {
        CL_LAYER_API_VERSION => &CL_LAYER_API_VERSION_100.to_ne_bytes(),
        CL_LAYER_NAME => b"syclone-layer\0",
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the caller's promise.
    driver::status(unsafe { intercept::reply(answer, capacity, value, size) })
}

/// Takes the dispatch table of what lies below, and gives the layer's own.
///
/// # Safety
/// `below` points to `entries` function pointers, and the other two are writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    entries: u32,
    below: *const cl_icd_dispatch,
    own_entries: *mut u32,
    own: *mut *const cl_icd_dispatch,
) -> cl_int {
    let entries = (entries as usize).min(size_of::<cl_icd_dispatch>() / size_of::<usize>());
    // SAFETY: a table is an array of nullable pointers, and both have at least `entries` of them.
    let mut table = unsafe {
        let mut table: cl_icd_dispatch = std::mem::zeroed();
        below.cast::<usize>().copy_to((&raw mut table).cast(), entries);
        table
    };
    if driver::CORE.set(table).is_err() {
        settings::reject("the layer was loaded twice in one process");
    }
    let installers = [
        device::install,
        kernel::install,
        launch::install,
        mem::install,
        object::install,
        program::install,
        queue::install,
        svm::install,
        transfer::install,
    ];
    installers.iter().for_each(|install| install(&mut table));
    usm::declare();
    fault::check_names();
    // SAFETY: the caller's promise.
    unsafe {
        own_entries.write(entries as u32);
        own.write(Box::leak(Box::new(table)));
    }
    CL_SUCCESS
}

/// The present value of a figure of the report, or -1 if there is no such figure.
///
/// # Safety
/// `key` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn syclone_layer_count(key: *const c_char) -> i64 {
    // SAFETY: the caller's promise.
    report::get(&unsafe { CStr::from_ptr(key) }.to_string_lossy()).unwrap_or(-1)
}

/// Destructors run after the program's `atexit` handlers, so the report includes what those release.
#[used]
#[unsafe(link_section = ".fini_array")]
static REPORT_AT_EXIT: extern "C" fn() = {
    extern "C" fn write_report() {
        if driver::CORE.get().is_some() {
            report::write();
        }
    }
    write_report
};
