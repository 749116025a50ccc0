//! Buffers, images and samplers: their making, their share of the memory limit, and their maps.

use crate::command::{Command, Enqueue, check_size};
use crate::driver::{self, Handle, Result, first_device};
use crate::intercept::list;
use crate::object::{Kind, created, state};
use crate::report::{self, forbid};
use crate::settings::SETTINGS;
use crate::{device, fault};
use opencl_sys::*;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

pub struct Mem {
    /// The buffer that holds its bytes (itself, unless it is a sub-buffer), and where in it they begin.
    pub root: Handle,
    pub origin: usize,
    pub size: usize,
    pub read_only: bool,
    pub maps: Maps,
    /// Shared with its sub-buffers, which keep its memory alive.
    charge: Arc<Charge>,
}

/// Bytes that count against the memory limit until this is dropped.
pub struct Charge(i64);

impl Charge {
    /// Memory that stays on the host costs a discrete device nothing. Call this under the layer's lock.
    pub fn new(size: usize, on_host: bool) -> Result<Self> {
        let size = if on_host && SETTINGS.imitation.is_some_and(|it| it.discrete) { 0 } else { size as i64 };
        if SETTINGS.memory.is_some_and(|limit| size > limit - report::add("bytes.allocated", 0)) {
            fault::injected();
            return Err(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        }
        report::add("bytes.allocated", size);
        Ok(Self(size))
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        report::add("bytes.allocated", -self.0);
    }
}

/// The maps of a memory object or allocation: each one's address, and whether it has the whole for writing.
#[derive(Default)]
pub struct Maps(Vec<(Handle, bool)>);

impl Maps {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, address: Handle, flags: cl_map_flags, whole: bool) {
        self.0.push((address, whole && flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) != 0));
    }

    pub fn check_mapped(&self, address: Handle) -> Result {
        forbid(self.0.iter().all(|map| map.0 != address), CL_INVALID_VALUE, "the address is not mapped")
    }

    pub fn remove(&mut self, address: Handle) {
        self.0.iter().position(|map| map.0 == address).map(|index| self.0.remove(index));
    }

    /// A map of a part passes, since the layer can't tell which part a kernel uses.
    pub fn check_usable(&self) -> Result {
        forbid(
            self.0.iter().any(|map| map.1),
            CL_INVALID_OPERATION,
            "the command uses memory that is mapped for writing",
        )
    }
}

intercept! {
    create clCreateBuffer(context: Handle, flags: u64, size: usize, host: Handle)
        => |driver| add_buffer(flags, size, host, driver);
    create clCreateBufferWithProperties(context: Handle, properties: *const u64, flags: u64, size: usize, host: Handle)
        => |driver| add_buffer(flags, size, host, driver);
    create clCreateSubBuffer(mem: Handle, flags: u64, kind: u32, region: *const c_void) => |driver| {
        // SAFETY: the only kind of sub-buffer is described by an origin and a size.
        let &[origin, size] = (unsafe { list(region.cast::<usize>(), 2) }) else { return Err(CL_INVALID_VALUE) };
        check_size(size).or(Err(CL_INVALID_BUFFER_SIZE))?;
        let device = first_device(info!(clGetMemObjectInfo(mem, CL_MEM_CONTEXT))?.number() as Handle)?;
        let alignment = device::number(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
        let message = format_args!("the origin {origin} is no multiple of {alignment}");
        forbid(!origin.is_multiple_of(alignment), CL_MISALIGNED_SUB_BUFFER_OFFSET, message)?;
        add_mem(driver()?, null_mut())
    };
    create clCreateImage(
        context: Handle, flags: u64, format: *const cl_image_format, shape: *const cl_image_desc, host: Handle
    ) => |driver| add_mem(driver()?, host);
    create clCreateImageWithProperties(
        context: Handle, properties: *const u64, flags: u64, format: *const cl_image_format,
        shape: *const cl_image_desc, host: Handle
    ) => |driver| add_mem(driver()?, host);
    create clCreateSampler(context: Handle, normalised: u32, addressing: u32, filter: u32)
        => |driver| created(Kind::Sampler, driver());
    create clCreateSamplerWithProperties(context: Handle, properties: *const u64)
        => |driver| created(Kind::Sampler, driver());
    query clGetMemObjectInfo(mem: Handle, name: u32);
    query clGetImageInfo(mem: Handle, name: u32);
    query clGetSamplerInfo(sampler: Handle, name: u32);
    status clGetSupportedImageFormats(
        context: Handle, flags: u64, kind: u32, capacity: u32, formats: *mut cl_image_format, count: *mut u32
    );

    create clEnqueueMapBuffer(
        queue: Handle, mem: Handle, blocking: u32, flags: u64, offset: usize, size: usize, count: u32,
        waits: *const Handle, out: *mut Handle
    ) => |_| {
        check_size(size)?;
        map(queue, mem, blocking, flags, Some(size), (count, waits, out), |count, waits, out, error| {
            driver!(clEnqueueMapBuffer(queue, mem, CL_FALSE, flags, offset, size, count, waits, out, error))
        })
    };
    create clEnqueueMapImage(
        queue: Handle, mem: Handle, blocking: u32, flags: u64, at: *const usize, region: *const usize, row: *mut usize,
        slice: *mut usize, count: u32, waits: *const Handle, out: *mut Handle
    ) => |_| map(queue, mem, blocking, flags, None, (count, waits, out), |count, waits, out, error| {
        driver!(clEnqueueMapImage(queue, mem, CL_FALSE, flags, at, region, row, slice, count, waits, out, error))
    });
    enqueue clEnqueueUnmapMemObject(queue: Handle, mem: Handle, address: Handle) => |command| {
        command.state.mems.get(&mem).map_or(Ok(()), |mem| mem.maps.check_mapped(address))?;
        command.mapping().submit()?;
        state().mems.entry(mem).and_modify(|mem| mem.maps.remove(address));
        Ok(())
    };
    enqueue clEnqueueMigrateMemObjects(queue: Handle, length: u32, mems: *const Handle, flags: u64) => |command| {
        // SAFETY: the application passes `length` objects.
        unsafe { list(mems, length as usize) }.iter().try_for_each(|&mem| command.state.check_live(Kind::Mem, mem))?;
        command.submit()
    };
}

fn add_buffer(flags: cl_mem_flags, size: usize, host: Handle, driver: impl Fn() -> Result<Handle>) -> Result<Handle> {
    check_size(size).or(Err(CL_INVALID_BUFFER_SIZE))?;
    let stray = host.is_null() != (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0);
    forbid(stray, CL_INVALID_HOST_PTR, "the host pointer and the flags disagree")?;
    add_mem(driver()?, host)
}

/// Takes in a new memory object, or releases it if it is over the limit.
fn add_mem(handle: Handle, host: Handle) -> Result<Handle> {
    let number = |name| info!(clGetMemObjectInfo(handle, name)).map_or(0, |info| info.number());
    let (size, flags) = (number(CL_MEM_SIZE), number(CL_MEM_FLAGS) as cl_mem_flags);
    let mut state = state();
    let (root, charge) = match state.mems.get(&(number(CL_MEM_ASSOCIATED_MEMOBJECT) as Handle)) {
        Some(parent) => (parent.root, Ok(parent.charge.clone())),
        None => (handle, Charge::new(size, flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR) != 0).map(Arc::new)),
    };
    let charge = charge.inspect_err(|_| _ = driver!(clReleaseMemObject(handle)))?;
    if flags & CL_MEM_USE_HOST_PTR != 0 {
        state.unguard_allocation(host);
    }
    let (origin, read_only) = (number(CL_MEM_OFFSET), flags & CL_MEM_READ_ONLY != 0);
    state.mems.insert(handle, Mem { root, origin, size, read_only, maps: Maps::default(), charge });
    Ok(state.hold(Kind::Mem, handle))
}

fn map(
    queue: Handle,
    mem: Handle,
    blocking: cl_bool,
    flags: cl_map_flags,
    size: Option<usize>,
    (count, waits, out): (u32, *const Handle, *mut Handle),
    call: impl Fn(u32, *const Handle, *mut Handle, *mut cl_int) -> Handle,
) -> Result<Handle> {
    let address = Cell::new(null_mut());
    let enqueue: Enqueue = &|count, waits, out| {
        driver::status(driver::create(|error| call(count, waits, out, error)).map(|mapped| address.set(mapped)))
    };
    // SAFETY: the application's wait list and place for an event.
    unsafe { Command::new(queue, blocking != CL_FALSE, count, waits, out, enqueue) }?.mapping().submit()?;
    state().mems.entry(mem).and_modify(|mem| mem.maps.add(address.get(), flags, size == Some(mem.size)));
    Ok(address.get())
}
