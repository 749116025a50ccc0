//! The calls of shared virtual memory.

use crate::allocation::{Api, Place, allocate, free};
use crate::command::check_size;
use crate::driver::Handle;
use crate::kernel::{Argument, set_argument};
use crate::object::state;
use crate::settings::SETTINGS;
use opencl_sys::*;
use std::ffi::c_void;

intercept! {
    pointer clSVMAlloc(context: Handle, flags: u64, size: usize, alignment: u32) => |_| {
        let (needs, place) = match flags & CL_MEM_SVM_FINE_GRAIN_BUFFER {
            0 => (CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, Place::Device),
            _ => (CL_DEVICE_SVM_FINE_GRAIN_BUFFER, Place::Shared),
        };
        if SETTINGS.hidden_svm & needs != 0 {
            return Err(CL_INVALID_OPERATION);
        }
        allocate(Api::Svm, place, size, |size| Ok(driver!(clSVMAlloc(context, flags, size, alignment))))
    };
    void clSVMFree(context: Handle, address: Handle) => |_| free(Api::Svm, address, |block| {
        driver!(clSVMFree(context, block));
        Ok(())
    });
    status clSetKernelArgSVMPointer(kernel: Handle, index: u32, address: *const c_void) => |driver| {
        check_visible()?;
        set_argument(kernel, index, Some(Argument::Address(Api::Svm, address)), driver)
    };
    enqueue clEnqueueSVMMemcpy(queue: Handle, blocking: u32, to: Handle, from: *const c_void, size: usize)
        => |command| check_visible().and_then(|()| command.copy_addresses(to, from, size));
    enqueue clEnqueueSVMMemFill(queue: Handle, to: Handle, pattern: *const c_void, pattern_size: usize, size: usize)
        => |command| check_visible().and_then(|()| command.fill_address(to, pattern_size, size));
    enqueue clEnqueueSVMMap(queue: Handle, blocking: u32, flags: u64, address: Handle, size: usize) => |command| {
        check_visible().and(check_size(size))?;
        command.mapping().uses_address(address, size)?.submit()?;
        if let Some(allocation) = state().allocation_mut(address) {
            allocation.maps.add(address, flags, size == allocation.size);
            allocation.settle();
        }
        Ok(())
    };
    enqueue clEnqueueSVMUnmap(queue: Handle, address: Handle) => |command| {
        check_visible()?;
        command.state.allocation(address).map_or(Ok(()), |(_, allocation)| allocation.maps.check_mapped(address))?;
        command.mapping().uses_address(address, 0)?.submit()?;
        if let Some(allocation) = state().allocation_mut(address) {
            allocation.maps.remove(address);
            allocation.settle();
        }
        Ok(())
    };
    enqueue clEnqueueSVMMigrateMem(
        queue: Handle, length: u32, addresses: *mut *const c_void, sizes: *const usize, flags: u64
    ) => |command| {
        // The call came with OpenCL 2.1.
        let known = SETTINGS.imitation.is_none_or(|imitation| imitation.version > 2);
        if known { check_visible().and_then(|()| command.submit()) } else { Err(CL_INVALID_OPERATION) }
    };
}

fn check_visible() -> crate::driver::Result {
    if SETTINGS.hidden_svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER == 0 { Ok(()) } else { Err(CL_INVALID_OPERATION) }
}
