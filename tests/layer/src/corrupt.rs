//! Spoils what a kernel may have written. The launch waits for the kernel, so nothing sees its results before.

use crate::driver::{Handle, Result, check};
use crate::guard::{self, Reason};
use crate::kernel::{Argument, Kernel, parameter_info};
use crate::object::{State, state};
use crate::{fault, report};
use opencl_sys::*;
use std::ffi::c_void;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ptr::{null, null_mut};

pub fn results(queue: Handle, handle: Handle, kernel: &Kernel) -> Result {
    let mut state = state();
    state.flush(queue)?;
    check(driver!(clFinish(queue)))?;
    for (&index, &argument) in kernel.arguments.iter().filter(|&(&index, _)| may_write(handle, index)) {
        let seed = (report::add("launches", 0), index);
        let spoilt = match argument {
            Argument::Mem(mem) => match state.mems.get(&mem) {
                Some(known) if !known.read_only => spoil_mem(queue, mem, known.size, seed).is_ok(),
                _ => false,
            },
            Argument::Address(_, address) => spoil_address(&state, address, seed),
        };
        if spoilt {
            fault::injected();
        }
    }
    Ok(())
}

/// Without information on the parameter, it may.
fn may_write(kernel: Handle, index: u32) -> bool {
    let info = |name| parameter_info(kernel, index, name);
    info(CL_KERNEL_ARG_ADDRESS_QUALIFIER) != Some(CL_KERNEL_ARG_ADDRESS_CONSTANT)
        && info(CL_KERNEL_ARG_ACCESS_QUALIFIER) != Some(CL_KERNEL_ARG_ACCESS_READ_ONLY)
        && info(CL_KERNEL_ARG_TYPE_QUALIFIER).is_none_or(|type_| type_ & CL_KERNEL_ARG_TYPE_CONST == 0)
}

/// Changes every byte, differently for each launch and argument so that a second time doesn't undo the first.
fn flip(bytes: &mut [u8], seed: (i64, u32)) {
    let noise = BuildHasherDefault::<DefaultHasher>::default().hash_one(seed).to_ne_bytes();
    bytes.iter_mut().zip(noise.iter().cycle()).for_each(|(byte, &noise)| *byte ^= noise.max(1));
}

fn spoil_mem(queue: Handle, mem: Handle, size: usize, seed: (i64, u32)) -> Result {
    let mut bytes = vec![0u8; size];
    let (host, waits, out) = (bytes.as_mut_ptr().cast::<c_void>(), null(), null_mut());
    if info!(clGetMemObjectInfo(mem, CL_MEM_TYPE))?.number() == CL_MEM_OBJECT_BUFFER as usize {
        check(driver!(clEnqueueReadBuffer(queue, mem, CL_TRUE, 0, size, host, 0, waits, out)))?;
        flip(&mut bytes, seed);
        return check(driver!(clEnqueueWriteBuffer(queue, mem, CL_TRUE, 0, size, host, 0, waits, out)));
    }
    let extent = |name| info!(clGetImageInfo(mem, name)).map_or(1, |info| info.number().max(1));
    let (origin, region) = ([0; 3], [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH].map(extent));
    let (origin, region) = (origin.as_ptr(), region.as_ptr());
    check(driver!(clEnqueueReadImage(queue, mem, CL_TRUE, origin, region, 0, 0, host, 0, waits, out)))?;
    flip(&mut bytes, seed);
    check(driver!(clEnqueueWriteImage(queue, mem, CL_TRUE, origin, region, 0, 0, host, 0, waits, out)))
}

/// Spoils from the address to the end of its allocation; in plain host memory, only the first byte is known to exist.
fn spoil_address(state: &State, address: *const c_void, seed: (i64, u32)) -> bool {
    let extent = state.allocation(address).map(|(first, it)| (first, first + it.size - address as usize));
    // No command has the number zero.
    let set_open = |open| extent.inspect(|&(first, _)| guard::set(first, Reason::Command(0), open));
    let mut bytes = vec![0u8; extent.map_or(1, |(_, size)| size)];
    let own = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let theirs = libc::iovec { iov_base: address.cast_mut(), ..own };
    set_open(true);
    // SAFETY: the kernel could write these bytes itself. These calls fail where a plain access would crash: on the
    // dangling address of an empty slice, or on constant data.
    let written = unsafe {
        libc::process_vm_readv(libc::getpid(), &own, 1, &theirs, 1, 0);
        flip(&mut bytes, seed);
        libc::process_vm_writev(libc::getpid(), &own, 1, &theirs, 1, 0)
    };
    set_open(false);
    written > 0
}
