//! Kernel launches: their shape against the device's limits, the memory that they reach, and their faults.

use crate::allocation::Api;
use crate::command::{Command, Enqueue};
use crate::driver::{Handle, Result};
use crate::fault::{self, Fate};
use crate::intercept::list;
use crate::kernel::{Argument, Kernel, group_info};
use crate::object::Kind;
use crate::report::forbid;
use crate::settings::SETTINGS;
use crate::{corrupt, device};
use opencl_sys::*;

intercept! {
    enqueue clEnqueueNDRangeKernel(
        queue: Handle, kernel: Handle, rank: u32, offset: *const usize, global: *const usize, local: *const usize
    ) => |mut command| {
        if !(1..=3).contains(&rank) {
            return Err(CL_INVALID_WORK_DIMENSION);
        }
        // SAFETY: the application passes null or `rank` sizes.
        let (range, group) = unsafe { (list(global, rank as usize), list(local, rank as usize)) };
        let device = command.state.queue(queue)?.device;
        if SETTINGS.strict {
            check_shape(kernel, device, range, group)?;
        }
        let chosen = if group.is_empty() { choose_group(kernel, device, range)? } else { None };
        let local = chosen.as_ref().map_or(local, Vec::as_ptr);
        let enqueue: Enqueue = &|count, waits, out| {
            driver!(clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, count, waits, out))
        };
        command.enqueue = enqueue;
        launch(command, kernel)
    };
    enqueue clEnqueueTask(queue: Handle, kernel: Handle) => |command| launch(command, kernel);
}

fn launch(mut command: Command, handle: Handle) -> Result {
    let (queue, kernel) = (command.queue, command.state.idle_kernel(handle)?.clone());
    command = uses_memory(command, &kernel)?;
    let fate = fault::on_launch();
    if fate == Fate::Hang {
        drop(command);
        fault::hang();
    }
    command.fate = fate;
    command.submit()?;
    if SETTINGS.corrupt && fate == Fate::Run {
        corrupt::results(queue, handle, &kernel)?;
    }
    Ok(())
}

fn uses_memory<'a>(mut command: Command<'a>, kernel: &Kernel) -> Result<Command<'a>> {
    let device = command.state.queue(command.queue)?.device;
    for (index, &argument) in &kernel.arguments {
        command = match argument {
            Argument::Mem(mem) => command.state.check_live(Kind::Mem, mem).and_then(|()| command.uses_mem(mem))?,
            Argument::Address(api, address) => {
                let is_plain = !address.is_null() && command.state.allocation(address).is_none();
                if is_plain && !reaches_plain_memory(device, api) {
                    let message = format_args!("argument {index} is in no live allocation, as this device needs");
                    return forbid(true, CL_INVALID_KERNEL_ARGS, message).and(Err(CL_INVALID_KERNEL_ARGS));
                }
                command.uses_address(address, 0)?
            }
        };
    }
    let mut indirect: Vec<usize> = kernel.declared.values().flatten().copied().collect();
    if kernel.reaches_device_usm {
        indirect.extend(command.state.allocations.iter().filter(|(_, it)| it.api == Api::Usm).map(|(first, _)| first));
    }
    Ok(indirect.into_iter().fold(command, |command, address| command.may_use_address(address as Handle)))
}

fn reaches_plain_memory(device: Handle, api: Api) -> bool {
    match api {
        Api::Svm => device::number(device, CL_DEVICE_SVM_CAPABILITIES) as u64 & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0,
        Api::Usm => device::number(device, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL) != 0,
    }
}

/// Going over a limit is a plain error, as on any driver. What lenient drivers let by is a violation.
fn check_shape(kernel: Handle, device: Handle, range: &[usize], group: &[usize]) -> Result {
    forbid(range.is_empty() || range.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE, "the range is empty")?;
    forbid(group.contains(&0), CL_INVALID_WORK_GROUP_SIZE, "a local size is zero")?;
    if range.iter().zip(group).any(|(range, group)| range % group != 0) {
        // An OpenCL 2.0 device has them, and doesn't know the query.
        let answer = device::info(device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT).map(|answer| answer.number() != 0);
        let supported = answer.unwrap_or(SETTINGS.imitation.is_some_and(|it| it.non_uniform_groups));
        let message = format_args!("groups of {group:?} don't divide {range:?}, and the device needs them to");
        forbid(!supported, CL_INVALID_WORK_GROUP_SIZE, message)?;
    }
    let of_kernel = |name| group_info(kernel, device, name).map(|info| info.number());
    let item_limits = device::info(device, CL_DEVICE_MAX_WORK_ITEM_SIZES)?.numbers();
    if group.iter().zip(item_limits).any(|(&size, limit)| size > limit) {
        Err(CL_INVALID_WORK_ITEM_SIZE)
    } else if group.iter().product::<usize>() > of_kernel(CL_KERNEL_WORK_GROUP_SIZE)? {
        Err(CL_INVALID_WORK_GROUP_SIZE)
    } else if of_kernel(CL_KERNEL_LOCAL_MEM_SIZE)? > device::number(device, CL_DEVICE_LOCAL_MEM_SIZE) {
        Err(CL_OUT_OF_RESOURCES)
    } else {
        Ok(())
    }
}

/// A group within the imitation's limits for a launch that names none, where the real driver might go beyond them.
fn choose_group(kernel: Handle, device: Handle, range: &[usize]) -> Result<Option<Vec<usize>>> {
    let Some(imitation) = SETTINGS.imitation else { return Ok(None) };
    if group_info(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.number() != 0 {
        return Ok(None);
    }
    let mut room = group_info(kernel, device, CL_KERNEL_WORK_GROUP_SIZE)?.number();
    let sizes = range.iter().zip(imitation.item_sizes).map(|(range, limit)| {
        let size = (1..=room.min(limit)).rfind(|size| range % size == 0).unwrap_or(1);
        room /= size;
        size
    });
    Ok(Some(sizes.collect()))
}
