//! `simd_memory_access [SIZE]`: SIMD loads and stores of several types and widths, through an accessor and
//! through a shared allocation. Each element starts as its index, and the kernel adds the index again.

use std::fmt::Debug;
use std::process::ExitCode;

use syclone::prelude::*;
use syclone::{Number, Result, f16};

fn check<T: Number + Debug>(queue: &Queue, size: usize, name: &str, width: usize, value: fn(usize) -> T) -> Result<()> {
    let source = Source::new(include_str!("add_index.cl")).define("T", name).define("N", width);
    let add_index = queue.build(source)?.kernel("add_index")?;
    // SAFETY: each item touches its own `width` elements.
    let run = |data: &Buffer<T>| unsafe { queue.parallel_for(size / width, &add_index, data.read_write()) };
    let start: Vec<T> = (0..size).map(value).collect();
    let expected: Vec<T> = (0..size).map(|i| value(2 * i)).collect();

    let mut borrowed = start.clone();
    syclone::scope(|s| run(&s.buffer_mut(&mut borrowed)))?;
    assert_eq!(borrowed, expected, "{name} × {width} through an accessor");

    let shared: Usm<T> = queue.malloc_shared(size)?;
    shared.host_write()?.copy_from_slice(&start);
    run(&shared)?;
    assert_eq!(shared.to_vec()?, expected, "{name} × {width} through a shared allocation");

    println!("{name} × {width}: right both ways");
    Ok(())
}

pub(crate) fn main() -> Result<ExitCode> {
    let argument = std::env::args().nth(1).unwrap_or("224".into());
    let Some(size) = argument.parse::<usize>().ok().filter(|size| size.is_multiple_of(32)) else {
        eprintln!("SIZE must be a multiple of 32, but it is {argument:?}");
        return Ok(ExitCode::from(2));
    };
    let queue = Queue::new()?;
    println!("running on {}", queue.device());

    check(&queue, size, "char", 32, |i| i as i8)?;
    check(&queue, size, "uchar", 16, |i| i as u8)?;
    check(&queue, size, "short", 32, |i| i as i16)?;
    check(&queue, size, "short", 16, |i| i as i16)?;
    check(&queue, size, "ushort", 8, |i| i as u16)?;
    check(&queue, size, "int", 32, |i| i as i32)?;
    check(&queue, size, "uint", 32, |i| i as u32)?;
    check(&queue, size, "float", 32, |i| i as f32)?;
    if queue.device().has(Aspect::Fp16) {
        check(&queue, size, "half", 32, |i| f16::from_f64(i as f64))?;
    } else {
        println!("half × 32: skipped, the device has no fp16");
    }
    Ok(ExitCode::SUCCESS)
}
