//! Reads, writes, copies and fills: their checks, and the bytes that they move.

use crate::command::{Command, check_size};
use crate::driver::{Handle, Result};
use crate::intercept::list;
use crate::report::forbid;
use opencl_sys::*;
use std::ffi::c_void;

const READ: &str = "bytes.read";
const WRITTEN: &str = "bytes.written";
const COPIED: &str = "bytes.copied";

/// An origin or a region, as the application passes it.
type Triple = *const usize;

intercept! {
    enqueue clEnqueueReadBuffer(queue: Handle, mem: Handle, blocking: u32, offset: usize, size: usize, to: Handle)
        => |command| command.with_host(READ, mem, to, size);
    enqueue clEnqueueWriteBuffer(
        queue: Handle, mem: Handle, blocking: u32, offset: usize, size: usize, from: *const c_void
    ) => |command| command.with_host(WRITTEN, mem, from, size);
    enqueue clEnqueueCopyBuffer(queue: Handle, mem: Handle, to_mem: Handle, from: usize, to: usize, size: usize)
        => |command| command.copy_rows((mem, vec![from]), (to_mem, vec![to]), size);
    enqueue clEnqueueFillBuffer(
        queue: Handle, mem: Handle, pattern: *const c_void, pattern_size: usize, offset: usize, size: usize
    ) => |command| check_fill(pattern_size, offset, size).and_then(|()| command.uses_mem(mem)?.submit());

    enqueue clEnqueueReadBufferRect(
        queue: Handle, mem: Handle, blocking: u32, at: Triple, host_at: Triple, region: Triple, row: usize,
        slice: usize, host_row: usize, host_slice: usize, to: Handle
    ) => |command| command.with_host(READ, mem, to, volume(region)?);
    enqueue clEnqueueWriteBufferRect(
        queue: Handle, mem: Handle, blocking: u32, at: Triple, host_at: Triple, region: Triple, row: usize,
        slice: usize, host_row: usize, host_slice: usize, from: *const c_void
    ) => |command| command.with_host(WRITTEN, mem, from, volume(region)?);
    enqueue clEnqueueCopyBufferRect(
        queue: Handle, mem: Handle, to_mem: Handle, from: Triple, to: Triple, region: Triple, row: usize, slice: usize,
        to_row: usize, to_slice: usize
    ) => |command| {
        let fits = command.state.mems.get(&mem).zip(volume(region).ok()).is_some_and(|(mem, size)| size <= mem.size);
        let region = triple(region).ok().filter(|_| fits).ok_or(CL_INVALID_VALUE)?;
        let (from, to) = (rows(triple(from)?, region, row, slice), rows(triple(to)?, region, to_row, to_slice));
        command.copy_rows((mem, from), (to_mem, to), region[0])
    };

    enqueue clEnqueueReadImage(
        queue: Handle, mem: Handle, blocking: u32, at: Triple, region: Triple, row: usize, slice: usize, to: Handle
    ) => |command| command.with_host(READ, mem, to, image_bytes(mem, region)?);
    enqueue clEnqueueWriteImage(
        queue: Handle, mem: Handle, blocking: u32, at: Triple, region: Triple, row: usize, slice: usize,
        from: *const c_void
    ) => |command| command.with_host(WRITTEN, mem, from, image_bytes(mem, region)?);
    enqueue clEnqueueCopyImage(queue: Handle, mem: Handle, to_mem: Handle, from: Triple, to: Triple, region: Triple)
    => |command| {
        let (from, to, sizes) = (triple(from)?, triple(to)?, triple(region)?);
        check_disjoint(mem == to_mem && (0..3).all(|axis| from[axis].abs_diff(to[axis]) < sizes[axis]))?;
        command.copy(mem, to_mem, image_bytes(mem, region)?)
    };
    enqueue clEnqueueCopyImageToBuffer(
        queue: Handle, mem: Handle, to_mem: Handle, from: Triple, region: Triple, to: usize
    ) => |command| command.copy(mem, to_mem, image_bytes(mem, region)?);
    enqueue clEnqueueCopyBufferToImage(
        queue: Handle, mem: Handle, to_mem: Handle, from: usize, to: Triple, region: Triple
    ) => |command| command.copy(mem, to_mem, image_bytes(to_mem, region)?);
    enqueue clEnqueueFillImage(queue: Handle, mem: Handle, colour: *const c_void, at: Triple, region: Triple)
        => |command| volume(region).and_then(|_| command.uses_mem(mem)?.submit());
}

impl Command<'_> {
    fn with_host(self, figure: &'static str, mem: Handle, host: *const c_void, size: usize) -> Result {
        self.moves(figure, size)?.uses_mem(mem)?.uses_address(host, size)?.submit()
    }

    fn copy(self, from: Handle, to: Handle, size: usize) -> Result {
        self.moves(COPIED, size)?.uses_mem(from)?.uses_mem(to)?.submit()
    }

    /// Copies rows of `width` bytes; each side is a buffer and the rows' offsets in it, ascending.
    fn copy_rows(self, from: (Handle, Vec<usize>), to: (Handle, Vec<usize>), width: usize) -> Result {
        let (source, target) = (self.state.mems.get(&from.0), self.state.mems.get(&to.0));
        if let Some((source, target)) = source.zip(target).filter(|(source, target)| source.root == target.root) {
            let targets: Vec<_> = to.1.iter().map(|row| row.saturating_add(target.origin)).collect();
            check_disjoint(from.1.iter().map(|row| row.saturating_add(source.origin)).any(|row| {
                let nearest = targets.partition_point(|other| other.saturating_add(width) <= row);
                targets.get(nearest).is_some_and(|other| other.abs_diff(row) < width)
            }))?;
        }
        self.copy(from.0, to.0, width * from.1.len())
    }

    /// A copy between addresses: a write if it only goes into an allocation, a read if it only comes out of one.
    pub fn copy_addresses(self, to: Handle, from: *const c_void, size: usize) -> Result {
        check_disjoint((to as usize).abs_diff(from as usize) < size)?;
        let figure = match [from, to].map(|address| self.state.allocation(address).is_some()) {
            [false, true] => WRITTEN,
            [true, false] => READ,
            _ => COPIED,
        };
        self.moves(figure, size)?.uses_address(from, size)?.uses_address(to, size)?.submit()
    }

    pub fn fill_address(self, address: Handle, pattern_size: usize, size: usize) -> Result {
        check_fill(pattern_size, address as usize, size)?;
        self.uses_address(address, size)?.submit()
    }
}

fn check_disjoint(overlaps: bool) -> Result {
    forbid(overlaps, CL_MEM_COPY_OVERLAP, "the source and the target overlap")
}

fn check_fill(pattern_size: usize, start: usize, size: usize) -> Result {
    check_size(size)?;
    let legal = pattern_size.is_power_of_two() && pattern_size <= 128;
    forbid(!legal, CL_INVALID_VALUE, format_args!("a pattern of {pattern_size} bytes is no power of two up to 128"))?;
    let aligned = start.is_multiple_of(pattern_size) && size.is_multiple_of(pattern_size);
    forbid(!aligned, CL_INVALID_VALUE, "the start or the size is no multiple of the pattern's size")
}

fn triple(numbers: Triple) -> Result<[usize; 3]> {
    // SAFETY: the application passes null or three numbers.
    unsafe { list(numbers, 3) }.try_into().or(Err(CL_INVALID_VALUE))
}

fn volume(region: Triple) -> Result<usize> {
    let volume = triple(region)?.into_iter().fold(1, usize::saturating_mul);
    check_size(volume).map(|()| volume)
}

fn image_bytes(image: Handle, region: Triple) -> Result<usize> {
    Ok(info!(clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE))?.number().saturating_mul(volume(region)?))
}

/// The offset of each row of a rectangle. A pitch of zero means that there is no padding.
fn rows([x, y, z]: [usize; 3], [width, height, depth]: [usize; 3], row: usize, slice: usize) -> Vec<usize> {
    let row = if row == 0 { width } else { row };
    let slice = if slice == 0 { row * height } else { slice };
    (z..z + depth).flat_map(|z| (y..y + height).map(move |y| z * slice + y * row + x)).collect()
}
