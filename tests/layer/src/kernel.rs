//! Kernels, and the memory that their arguments and declarations give them.

use crate::allocation::Api;
use crate::driver::{Handle, Info, Result};
use crate::imitation::{SUB_GROUPS, USM};
use crate::intercept::{list, store};
use crate::object::{Kind, State, state};
use crate::report::forbid;
use crate::settings::SETTINGS;
use opencl_sys::*;
use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};

#[derive(Clone, Copy)]
pub enum Argument {
    Mem(Handle),
    Address(Api, *const c_void),
}

#[derive(Clone, Default)]
pub struct Kernel {
    /// The arguments that lead to memory, by index.
    pub arguments: BTreeMap<u32, Argument>,
    /// The addresses that it was declared to use indirectly, by the name of the declaration.
    pub declared: BTreeMap<u32, Vec<usize>>,
    /// It may use any device USM allocation.
    pub reaches_device_usm: bool,
    being_changed: bool,
}

intercept! {
    create clCreateKernel(program: Handle, name: *const c_char)
        => |driver| driver().map(|kernel| state().add_kernel(kernel, Kernel::default()));
    create clCloneKernel(kernel: Handle) => |driver| {
        // The call came with OpenCL 2.1.
        if SETTINGS.imitation.is_some_and(|imitation| imitation.version < 3) {
            return Err(CL_INVALID_OPERATION);
        }
        let mut state = state();
        let original = state.idle_kernel(kernel)?.clone();
        Ok(state.add_kernel(driver()?, original))
    };
    status clCreateKernelsInProgram(program: Handle, capacity: u32, kernels: *mut Handle, count: *mut u32) => |_| {
        let mut made = 0;
        crate::driver::check(driver!(clCreateKernelsInProgram(program, capacity, kernels, &raw mut made)))?;
        // SAFETY: the application's places, which the driver has filled with `made` kernels.
        let kernels = unsafe {
            store(count, made);
            list(kernels, made as usize)
        };
        kernels.iter().for_each(|&kernel| _ = state().add_kernel(kernel, Kernel::default()));
        Ok(())
    };
    status clSetKernelArg(kernel: Handle, index: u32, size: usize, value: *const c_void) => |driver| {
        // SAFETY: the application passes null or `size` bytes.
        let bytes = unsafe { list(value.cast::<u8>(), size) };
        let handle = bytes.try_into().map_or(0, usize::from_ne_bytes) as Handle;
        let is_mem = state().mems.contains_key(&handle) || (!handle.is_null() && takes_memory(kernel, index));
        if is_mem {
            state().check_live(Kind::Mem, handle)?;
        }
        forbid(size == 0, CL_INVALID_ARG_SIZE, "a size is zero")?;
        set_argument(kernel, index, is_mem.then_some(Argument::Mem(handle)), driver)
    };
    status clSetKernelExecInfo(kernel: Handle, name: u32, size: usize, value: *const c_void) => |driver| {
        // SAFETY: the application passes null or `size` bytes.
        declare(kernel, name, Info(unsafe { list(value.cast(), size) }.to_vec()).numbers(), driver)
    };
    query clGetKernelInfo(kernel: Handle, name: u32);
    query clGetKernelArgInfo(kernel: Handle, index: u32, name: u32);
    query clGetKernelWorkGroupInfo(kernel: Handle, device: Handle, name: u32) => |_| group_info(kernel, device, name);
    status clGetKernelSubGroupInfo(
        kernel: Handle, device: Handle, name: u32, input_size: usize, input: *const c_void, capacity: usize,
        value: Handle, size: *mut usize
    ) => |driver| if SETTINGS.hides(SUB_GROUPS) { Err(CL_INVALID_OPERATION) } else { driver() };
}

impl State {
    fn add_kernel(&mut self, handle: Handle, kernel: Kernel) -> Handle {
        self.kernels.insert(handle, kernel);
        self.hold(Kind::Kernel, handle)
    }

    /// A kernel that no other thread is changing.
    pub fn idle_kernel(&mut self, kernel: Handle) -> Result<&mut Kernel> {
        let kernel = self.kernels.get_mut(&kernel).ok_or(CL_INVALID_KERNEL)?;
        forbid(kernel.being_changed, CL_INVALID_OPERATION, "another thread is setting an argument of this kernel")?;
        Ok(kernel)
    }
}

/// A fact about a parameter, unless the program has kept none.
pub fn parameter_info(kernel: Handle, index: u32, name: u32) -> Option<u32> {
    info!(clGetKernelArgInfo(kernel, index, name)).ok().map(|info| info.number() as u32)
}

fn takes_memory(kernel: Handle, index: u32) -> bool {
    let space = parameter_info(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    matches!(space, Some(CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT))
}

pub fn group_info(kernel: Handle, device: Handle, name: u32) -> Result<Info> {
    let real = info!(clGetKernelWorkGroupInfo(kernel, device, name))?;
    Ok(match (name, SETTINGS.imitation) {
        (CL_KERNEL_WORK_GROUP_SIZE, Some(it)) => real.map(|real| real.min(it.kernel_group_size)),
        (CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, Some(it)) => real.map(|_| it.group_multiple),
        _ => real,
    })
}

/// Changes a kernel in the driver and then in the layer, outside the lock so that a second thread can be caught at it.
fn change(handle: Handle, driver: impl Fn() -> Result, record: impl FnOnce(&mut Kernel)) -> Result {
    state().idle_kernel(handle)?.being_changed = true;
    let result = driver();
    state().kernels.entry(handle).and_modify(|kernel| {
        kernel.being_changed = false;
        if result.is_ok() {
            record(kernel);
        }
    });
    result
}

pub fn set_argument(kernel: Handle, index: u32, argument: Option<Argument>, driver: impl Fn() -> Result) -> Result {
    change(kernel, driver, |kernel| match argument {
        Some(argument) => _ = kernel.arguments.insert(index, argument),
        None => _ = kernel.arguments.remove(&index),
    })
}

fn declare(kernel: Handle, name: u32, values: Vec<usize>, driver: impl Fn() -> Result) -> Result {
    let enabled = values.first().is_some_and(|&value| value != 0);
    let api = match name {
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL if SETTINGS.hides(USM) => {
            return Err(CL_INVALID_VALUE);
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
            if enabled && SETTINGS.hidden_svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0 =>
        {
            return Err(CL_INVALID_OPERATION);
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => {
            return change(kernel, driver, |kernel| kernel.reaches_device_usm = enabled);
        }
        CL_KERNEL_EXEC_INFO_SVM_PTRS => Api::Svm,
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => Api::Usm,
        _ => return change(kernel, driver, |_| ()),
    };
    let is_foreign = |&address: &usize| state().allocation(address as Handle).is_some_and(|(_, it)| it.api != api);
    let message = format_args!("the list of {api:?} pointers holds one of the other kind, which needs its own call");
    forbid(values.iter().any(is_foreign), CL_INVALID_VALUE, message)?;
    change(kernel, driver, |kernel| _ = kernel.declared.insert(name, values))
}
