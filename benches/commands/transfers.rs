//! Each memory command, small and large.

use syclone::Result;
use syclone::interop::opencl3::memory::ClMem;
use syclone::prelude::*;

use crate::{Bare, call, compare, repeat};

pub fn compare_all(queue: &Queue, bare: &Bare) -> Result<()> {
    compare_size(queue, bare, "1 KiB", 16, 1000)?;
    compare_size(queue, bare, "1 MiB", 512, 40)?;
    compare_size(queue, bare, "64 MiB", 4096, 3)
}

fn compare_size(queue: &Queue, bare: &Bare, size: &str, side: usize, count: usize) -> Result<()> {
    let (len, bytes, half) = (side * side, side * side * 4, side / 2);
    let (a, b) = (Buffer::<u32, 2>::new([side; 2])?, Buffer::<u32, 2>::new([side; 2])?);
    let mut host = vec![0u32; len];
    let (bare_a, bare_b) = (bare.buffer(&host)?, bare.buffer(&host)?);
    let (from, to, wait, finish) = (bare_a.get(), bare_b.get(), || queue.wait(), || bare.finish());

    let fill = || call!(bare, clEnqueueFillBuffer(from, [7u32].as_ptr().cast(), 4, 0, bytes));
    compare(
        &format!("fill, {size}"),
        count,
        repeat(count, || queue.fill(a.discard_write(), 7), wait),
        repeat(count, fill, finish),
    )?;

    let (source, target, extent) = ([half * 4, 1, 0], [0; 3], [half * 4, half, 1]);
    let tile = || {
        call!(
            bare,
            clEnqueueCopyBufferRect(
                from,
                to,
                source.as_ptr(),
                target.as_ptr(),
                extent.as_ptr(),
                side * 4,
                0,
                side * 4,
                0
            )
        )
    };
    let our_tile = || queue.copy(a.read().range((1..1 + half, half..)), b.write().range((..half, ..half)));
    compare(
        &format!("copy of a quarter tile, {size}"),
        count,
        repeat(count, our_tile, wait),
        repeat(count, tile, finish),
    )?;
    assert_eq!(b.to_vec()?, bare.to_vec(&bare_b)?);

    let copy = || call!(bare, clEnqueueCopyBuffer(from, to, 0, 0, bytes));
    compare(
        &format!("copy, {size}"),
        count,
        repeat(count, || queue.copy(a.read(), b.discard_write()), wait),
        repeat(count, copy, finish),
    )?;
    assert_eq!(b.to_vec()?, bare.to_vec(&bare_b)?);

    let on_host = Buffer::from_vec(vec![9u32; len]);
    let nines = vec![9u32; len];
    let write = || call!(bare, clEnqueueWriteBuffer(to, 0, 0, bytes, nines.as_ptr().cast()));
    compare(
        &format!("copy from the host, {size}"),
        count,
        repeat(count, || queue.copy(on_host.read(), b.discard_write()), wait),
        repeat(count, write, finish),
    )?;
    assert_eq!(b.to_vec()?, bare.to_vec(&bare_b)?);

    // The fill makes the host's copy stale each time.
    let our_read =
        || queue.fill(a.discard_write(), 7).and_then(|_| a.host_read()).map(|a| assert_eq!(a[[side - 1; 2]], 7));
    let read = || fill().and_then(|()| bare.read(&bare_a, &mut host));
    compare(&format!("fill and host read, {size}"), count, repeat(count, our_read, wait), repeat(count, read, finish))
}
