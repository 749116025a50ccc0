//! Programs. Their source is changed so that what the device hides doesn't compile.

use crate::device::versioned_names;
use crate::driver::{self, Handle, Result};
use crate::imitation::{FP16, FP64, IL, Imitation, SUB_GROUPS};
use crate::intercept::list;
use crate::object::{Kind, created};
use crate::settings::SETTINGS;
use opencl_sys::*;
use std::ffi::{CStr, c_char, c_void};

type Notify = Option<unsafe extern "C" fn(Handle, *mut c_void)>;

/// Compilers offer these whether or not their extension's macro is defined, so they are renamed to nothing known.
const BUILT_INS: [(&str, &str); 4] = [
    (FP16, "half2 half3 half4 half8 half16"),
    (FP64, "double double2 double3 double4 double8 double16"),
    (
        SUB_GROUPS,
        "get_sub_group_size get_max_sub_group_size get_num_sub_groups get_sub_group_id get_sub_group_local_id \
         sub_group_barrier sub_group_all sub_group_any sub_group_broadcast sub_group_reduce_add sub_group_reduce_min \
         sub_group_reduce_max sub_group_scan_inclusive_add sub_group_scan_exclusive_add",
    ),
    ("cl_khr_subgroup_shuffle", "sub_group_shuffle sub_group_shuffle_xor sub_group_shuffle_up sub_group_shuffle_down"),
];

intercept! {
    create clCreateProgramWithSource(context: Handle, count: u32, texts: *mut *const c_char, sizes: *const usize)
    => |driver| {
        // SAFETY: the application passes `count` texts.
        let Some((imitation, source)) = SETTINGS.imitation.zip(unsafe { join(count as usize, texts, sizes) }) else {
            return created(Kind::Program, driver());
        };
        let source = restrict(imitation, driver::first_device(context)?, &source)?;
        let (mut text, size) = (source.as_ptr().cast(), source.len());
        let program = driver::create(|error| driver!(clCreateProgramWithSource(context, 1, &mut text, &size, error)));
        created(Kind::Program, program)
    };
    create clCreateProgramWithBinary(
        context: Handle, count: u32, devices: *const Handle, sizes: *const usize, binaries: *mut *const u8,
        statuses: *mut i32
    ) => |driver| created(Kind::Program, driver());
    create clCreateProgramWithIL(context: Handle, il: *const c_void, size: usize)
        => |driver| if SETTINGS.hides(IL) { Err(CL_INVALID_OPERATION) } else { created(Kind::Program, driver()) };
    create clCreateProgramWithBuiltInKernels(context: Handle, count: u32, devices: *const Handle, names: *const c_char)
        => |driver| created(Kind::Program, driver());
    status clBuildProgram(
        program: Handle, count: u32, devices: *const Handle, options: *const c_char, notify: Notify, data: Handle
    ) => |driver| if lacks_language(options) { Err(CL_INVALID_BUILD_OPTIONS) } else { driver() };
    status clCompileProgram(
        program: Handle, count: u32, devices: *const Handle, options: *const c_char, header_count: u32,
        headers: *const Handle, header_names: *mut *const c_char, notify: Notify, data: Handle
    ) => |driver| if lacks_language(options) { Err(CL_INVALID_COMPILER_OPTIONS) } else { driver() };
    create clLinkProgram(
        context: Handle, count: u32, devices: *const Handle, options: *const c_char, input_count: u32,
        inputs: *const Handle, notify: Notify, data: Handle
    ) => |driver| created(Kind::Program, driver());
    status clSetProgramSpecializationConstant(program: Handle, id: u32, size: usize, value: *const c_void);
    query clGetProgramInfo(program: Handle, name: u32);
    query clGetProgramBuildInfo(program: Handle, device: Handle, name: u32);
}

fn lacks_language(options: *const c_char) -> bool {
    let Some(imitation) = SETTINGS.imitation.filter(|_| !options.is_null()) else { return false };
    // SAFETY: the application passes a C string.
    let options = unsafe { CStr::from_ptr(options) }.to_string_lossy();
    (1..=3).any(|major| !imitation.languages.contains(&major) && options.contains(&format!("-cl-std=CL{major}.")))
}

/// The texts as one, or none if any is missing.
///
/// # Safety
/// The arguments are those of `clCreateProgramWithSource`.
unsafe fn join(count: usize, texts: *const *const c_char, sizes: *const usize) -> Option<String> {
    // SAFETY: the caller's promise.
    let (texts, sizes) = unsafe { (list(texts, count), list(sizes, count)) };
    if texts.is_empty() || texts.iter().any(|text| text.is_null()) {
        return None;
    }
    // SAFETY: a text has its given size, or else ends with a zero.
    let parts = texts.iter().enumerate().map(|(index, &text)| unsafe {
        match sizes.get(index) {
            None | Some(0) => CStr::from_ptr(text).to_bytes(),
            Some(&size) => list(text.cast(), size),
        }
    });
    Some(String::from_utf8_lossy_owned(parts.collect::<Vec<_>>().concat()))
}

/// The source as the imitated compiler would take it, with its line numbers kept.
fn restrict(imitation: &Imitation, device: Handle, source: &str) -> Result<String> {
    let extensions = info!(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS))?.text();
    let features = info!(clGetDeviceInfo(device, CL_DEVICE_OPENCL_C_FEATURES));
    let features = features.iter().flat_map(versioned_names).map(|(_, name)| name);
    let macros = extensions.split_whitespace().chain([SUB_GROUPS]).map(str::to_owned).chain(features);
    let mut text: String = macros.filter(|name| imitation.lacks(name)).map(|name| format!("#undef {name}\n")).collect();
    for (extension, names) in BUILT_INS.into_iter().filter(|(extension, _)| imitation.lacks(extension)) {
        text.extend(
            names.split_whitespace().map(|name| format!("#undef {name}\n#define {name} {name}_needs_{extension}\n")),
        );
    }
    if imitation.lacks(FP16) && extensions.contains(FP16) {
        text += "#pragma OPENCL EXTENSION cl_khr_fp16 : disable\n";
    }
    text += "#line 1\n";
    // Pointers to `half` are legal without the extension, so only the pragma that allows arithmetic is spoilt.
    for line in source.split_inclusive('\n') {
        if imitation.lacks(FP16) && line.contains("OPENCL EXTENSION") {
            text += &line.replace(FP16, "no_khr_fp16");
        } else {
            text += line;
        }
    }
    Ok(text)
}
