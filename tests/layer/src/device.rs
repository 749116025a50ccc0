//! Platforms, devices and contexts, as the application is to see them.

use crate::driver::{self, Handle, Info, Result, check};
use crate::imitation::{FP16, FP64, IL, Imitation, SUB_GROUPS, USM};
use crate::object::{Kind, created};
use crate::settings::SETTINGS;
use crate::usm;
use opencl_sys::*;
use std::ffi::{CStr, c_char, c_void};

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

intercept! {
    status clGetPlatformIDs(capacity: u32, platforms: *mut Handle, count: *mut u32);
    query clGetPlatformInfo(platform: Handle, name: u32) => |driver| platform_info(name, driver()?);
    status clGetDeviceIDs(platform: Handle, kind: u64, capacity: u32, devices: *mut Handle, count: *mut u32) => |_| {
        let kind = real_kind(kind)?;
        check(driver!(clGetDeviceIDs(platform, kind, capacity, devices, count)))
    };
    query clGetDeviceInfo(device: Handle, name: u32) => |_| info(device, name);
    create clCreateContext(properties: *const isize, count: u32, devices: *const Handle, notify: Notify, data: Handle)
        => |driver| created(Kind::Context, driver());
    create clCreateContextFromType(properties: *const isize, kind: u64, notify: Notify, data: Handle) => |_| {
        let kind = real_kind(kind)?;
        let context = driver::create(|error| driver!(clCreateContextFromType(properties, kind, notify, data, error)));
        created(Kind::Context, context)
    };
    query clGetContextInfo(context: Handle, name: u32);
    pointer clGetExtensionFunctionAddressForPlatform(platform: Handle, name: *const c_char) => |driver| {
        // SAFETY: the application passes a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let address = driver();
        if address.is_null() || extension_of(&name).is_some_and(|extension| SETTINGS.hides(extension)) {
            return Err(CL_INVALID_VALUE);
        }
        Ok(usm::wrapper(platform, &name).unwrap_or(address))
    };
}

/// The extension that a function belongs to, among those that can be hidden.
fn extension_of(function: &str) -> Option<&'static str> {
    match function {
        "clCreateProgramWithILKHR" => Some(IL),
        "clGetKernelSubGroupInfoKHR" => Some(SUB_GROUPS),
        _ if function.contains("Command") && !function.contains("CommandQueue") => Some("cl_khr_command_buffer"),
        _ if function.contains("Mem") && function.ends_with("INTEL") => Some(USM),
        _ if function.ends_with("INTEL") => Some("cl_intel_"),
        _ if function.ends_with("PoCL") => Some("cl_pocl_"),
        _ => None,
    }
}

/// Under an imitation every device is a GPU.
fn real_kind(kind: cl_device_type) -> Result<cl_device_type> {
    match SETTINGS.imitation {
        Some(_) if kind & CL_DEVICE_TYPE_GPU != 0 => Ok(CL_DEVICE_TYPE_ALL),
        Some(_) if kind & CL_DEVICE_TYPE_DEFAULT == 0 => Err(CL_DEVICE_NOT_FOUND),
        _ => Ok(kind),
    }
}

/// The versions and names in an array of `cl_name_version`.
pub fn versioned_names(info: &Info) -> impl Iterator<Item = (usize, String)> {
    info.0.chunks(size_of::<cl_name_version>()).map(|entry| {
        let (version, name) = entry.split_at(size_of::<cl_version>());
        let name = name.iter().copied().take_while(|&byte| byte != 0).collect();
        (Info(version.to_vec()).number() >> 22, Info(name).text())
    })
}

fn keep_versioned(info: Info, keep: impl Fn(usize, &str) -> bool) -> Info {
    let entries = info.0.chunks(size_of::<cl_name_version>()).zip(versioned_names(&info));
    Info(entries.filter(|(_, (major, name))| keep(*major, name)).flat_map(|(entry, _)| entry).copied().collect())
}

fn visible_extensions(real: Info) -> Info {
    Info::from_text(&real.text().split_whitespace().filter(|name| !SETTINGS.hides(name)).collect::<Vec<_>>().join(" "))
}

/// The name, vendor or version of an imitation. The name keeps the real one, whose faults the imitation shares.
fn imitated_text(imitation: &Imitation, name: u32, real: Info) -> Info {
    Info::from_text(&match name {
        CL_PLATFORM_NAME | CL_DEVICE_NAME => format!("Imitation {} GPU over {}", imitation.name, real.text()),
        CL_PLATFORM_VENDOR | CL_DEVICE_VENDOR => format!("Imitation {}", imitation.name),
        CL_PLATFORM_VERSION | CL_DEVICE_VERSION => format!("OpenCL {}.0 imitation", imitation.version),
        _ => return real,
    })
}

fn platform_info(name: u32, real: Info) -> Result<Info> {
    Ok(match (name, SETTINGS.imitation) {
        (CL_PLATFORM_HOST_TIMER_RESOLUTION..=CL_PLATFORM_EXTENSIONS_WITH_VERSION, Some(it)) if it.version < 3 => {
            return Err(CL_INVALID_VALUE);
        }
        (CL_PLATFORM_EXTENSIONS, _) => visible_extensions(real),
        (CL_PLATFORM_EXTENSIONS_WITH_VERSION, _) => keep_versioned(real, |_, name| !SETTINGS.hides(name)),
        (_, Some(imitation)) => imitated_text(imitation, name, real),
        (_, None) => real,
    })
}

/// A device's answer, after hiding and imitating.
pub fn info(device: Handle, name: u32) -> Result<Info> {
    let real = info!(clGetDeviceInfo(device, name))?;
    let visible = match name {
        CL_DEVICE_EXTENSIONS => visible_extensions(real),
        CL_DEVICE_EXTENSIONS_WITH_VERSION | CL_DEVICE_OPENCL_C_FEATURES => {
            keep_versioned(real, |_, name| !SETTINGS.hides(name))
        }
        CL_DEVICE_SVM_CAPABILITIES => real.map(|real| real & !SETTINGS.hidden_svm as usize),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
            if SETTINGS.hides(USM) =>
        {
            return Err(CL_INVALID_VALUE);
        }
        _ => real,
    };
    match SETTINGS.imitation {
        Some(imitation) => imitated_info(imitation, name, visible),
        None => Ok(visible),
    }
}

/// A numeric answer, or zero where the device doesn't know the query.
pub fn number(device: Handle, name: u32) -> usize {
    info(device, name).map_or(0, |info| info.number())
}

/// The extension without which a query gives nothing.
fn extension_behind(name: u32) -> Option<&'static str> {
    match name {
        CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            Some(FP64)
        }
        CL_DEVICE_HALF_FP_CONFIG | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            Some(FP16)
        }
        CL_DEVICE_MAX_NUM_SUB_GROUPS => Some(SUB_GROUPS),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => Some("__opencl_c_work_group_collective_functions"),
        _ => None,
    }
}

fn imitated_info(it: &Imitation, name: u32, real: Info) -> Result<Info> {
    Ok(match name {
        // The queries that came after OpenCL 2.0.
        CL_DEVICE_IL_VERSION..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED if it.version < 3 => {
            return Err(CL_INVALID_VALUE);
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if it.lacks("cl_intel_required_subgroup_size") => return Err(CL_INVALID_VALUE),
        _ if extension_behind(name).is_some_and(|extension| it.lacks(extension)) => real.map(|_| 0),
        CL_DEVICE_IL_VERSION if it.lacks(IL) => Info::from_text(""),
        CL_DEVICE_ILS_WITH_VERSION if it.lacks(IL) => Info(Vec::new()),
        CL_DEVICE_TYPE => real.map(|_| CL_DEVICE_TYPE_GPU as usize),
        CL_DEVICE_VENDOR_ID => real.map(|_| it.vendor_id),
        CL_DEVICE_OPENCL_C_VERSION => Info::from_text(real.text().as_str().min(it.language)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => keep_versioned(real, |major, _| it.languages.contains(&major)),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => real.map(|real| real.min(it.group_size)),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => {
            let mut limits = it.item_sizes.into_iter();
            real.map(|real| real.min(limits.next().unwrap_or(1)))
        }
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => real.map(|_| it.group_multiple),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT if !it.non_uniform_groups => real.map(|_| 0),
        CL_DEVICE_LOCAL_MEM_SIZE => real.map(|real| real.min(it.local_memory)),
        CL_DEVICE_LOCAL_MEM_TYPE => real.map(|_| CL_LOCAL as usize),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => real.map(|bits| bits.max(it.alignment_bytes * 8)),
        CL_DEVICE_HOST_UNIFIED_MEMORY if it.discrete => real.map(|_| 0),
        CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
            real.map(|_| 0)
        }
        _ => imitated_text(it, name, real),
    })
}
