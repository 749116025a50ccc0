//! The device library, the built-in algorithms, threads, and waiting.

use syclone::Result;
use syclone::interop::opencl3::memory::ClMem;
use syclone::prelude::*;

use crate::bare::{Arg, memory};
use crate::{Bare, call, compare, repeat, timing};

const SOURCE: &str = include_str!("kernels.cl");
const LARGE: usize = 1 << 24;

/// Both kernels run through bare OpenCL, so that only their code differs.
pub fn simd(queue: &Queue, bare: &Bare) -> Result<()> {
    let program = queue.build(SOURCE)?;
    let input = bare.buffer(&(0..=LARGE).map(|i| (i % 1000) as f32).collect::<Vec<_>>())?;
    let (ours, theirs) = (bare.buffer(&vec![0f32; LARGE])?, bare.buffer(&vec![0f32; LARGE])?);
    // SAFETY: each item reads 17 elements and writes 16, within the buffers.
    let prepare = |name, out| unsafe { bare.prepare(&program, name, &[memory(&input), memory(out)], LARGE / 16, None) };
    let (library, by_hand, finish) =
        (prepare("with_library", &ours)?, prepare("with_vload", &theirs)?, || bare.finish());
    compare(
        "`simd_load` beside `vload16`, 16M",
        5,
        repeat(5, || bare.run(&library), finish),
        repeat(5, || bare.run(&by_hand), finish),
    )?;
    assert_eq!(bare.to_vec(&ours)?, bare.to_vec(&theirs)?);
    Ok(())
}

/// OpenCL has no such commands, so each stands beside a copy of its input.
pub fn algorithms(queue: &Queue, bare: &Bare) -> Result<()> {
    let (total, sum) = (queue.build(SOURCE)?.kernel("total")?, Operator::sum());
    for (size, len, count) in [("1000", 1000, 500), ("16M", LARGE, 5)] {
        let ones = vec![1u32; len];
        let (x, y, result, from, to) =
            (Buffer::from_slice(&ones), Buffer::new(len)?, Buffer::new(1)?, bare.buffer(&ones)?, bare.buffer(&ones)?);
        let row = |name: &str, step: &dyn Fn() -> Result<Event>, output: &Buffer<u32>| {
            let copy = || call!(bare, clEnqueueCopyBuffer(from.get(), to.get(), 0, 0, len * 4));
            compare(
                &format!("{name} beside a copy, {size}"),
                count,
                repeat(count, step, || queue.wait()),
                repeat(count, copy, || bare.finish()),
            )?;
            output.host_read().map(|output| assert_eq!(output.last(), Some(&(len as u32))))
        };
        row("`reduce`", &|| queue.reduce(x.read(), result.discard_write(), &sum), &result)?;
        // SAFETY: each item reads its own element.
        let variable =
            || unsafe { queue.parallel_for(len, &total, (x.read(), result.discard_write().reduction(&sum))) };
        row("a reduction variable", &variable, &result)?;
        row("`inclusive_scan`", &|| queue.inclusive_scan(x.read(), y.discard_write(), &sum), &y)?;
    }
    Ok(())
}

/// Each thread has a buffer of its own, and in bare OpenCL a queue and a kernel too.
pub fn threads(queue: &Queue, _: &Bare) -> Result<()> {
    const KERNELS: usize = 4000;
    let program = queue.build(SOURCE)?;
    let (bump, cores) = (program.kernel("bump")?, std::thread::available_parallelism().map_or(1, usize::from));
    for threads in [1, 2, 4, 8].into_iter().filter(|&threads| threads <= cores) {
        let on_each = |work: &(dyn Fn(usize) -> Result<()> + Sync)| {
            std::thread::scope(|scope| {
                let running: Vec<_> = (0..threads).map(|index| scope.spawn(move || work(index))).collect();
                running.into_iter().try_for_each(|thread| thread.join().expect("the check holds"))
            })
        };
        let ours = |_| {
            let count = Buffer::from_vec(vec![0u32]);
            // SAFETY: the kernel touches the one element.
            (0..KERNELS).try_for_each(|_| unsafe { queue.single_task(&bump, count.read_write()) }.map(drop))?;
            count.host_read().map(|count| assert_eq!(count[0], KERNELS as u32))
        };
        let queues = (0..threads).map(|_| Bare::new(queue.device())).collect::<Result<Vec<_>>>()?;
        let theirs = |index: usize| {
            let (bare, count) = (&queues[index], queues[index].buffer(&[0u32])?);
            // SAFETY: as above.
            let launch = unsafe { bare.prepare(&program, "bump", &[memory(&count)], 1, Some(1)) }?;
            (0..KERNELS).try_for_each(|_| bare.run(&launch))?;
            bare.to_vec(&count).map(|count| assert_eq!(count[0], KERNELS as u32))
        };
        compare(
            &format!("a launch, from {threads} of the threads"),
            threads * KERNELS,
            || on_each(&ours),
            || on_each(&theirs),
        )?;
    }
    Ok(())
}

/// The processor time of the whole process, in microseconds.
fn processor_time() -> f64 {
    cpu_time::ProcessTime::now().as_duration().as_secs_f64() * 1e6
}

/// Twenty kernels of about 100 ms, each waited for. On a CPU the kernels themselves take a core.
pub fn waiting(queue: &Queue, bare: &Bare) -> Result<()> {
    let program = queue.build(SOURCE)?;
    let (spin, value, theirs) = (program.kernel("spin")?, Buffer::from_vec(vec![1u32]), bare.buffer(&[1u32])?);
    // SAFETY: the kernel touches the one element.
    let run =
        |value: &Buffer<u32>, steps: u32| unsafe { queue.single_task(&spin, (value.read_write(), steps)) }?.wait();
    let steps = (1e11 / timing::median(3, || timing::once(|| run(&Buffer::new(1)?, 1_000_000)))?) as u32;
    // SAFETY: as above.
    let launch = unsafe { bare.prepare(&program, "spin", &[memory(&theirs), Arg::Uint(steps)], 1, Some(1)) }?;
    let measure = |step: &dyn Fn() -> Result<()>| {
        let start = processor_time();
        timing::once(repeat(20, step, || Ok(()))).map(|time| [time / 20.0, (processor_time() - start) / 20.0])
    };
    let (ours, bare_times) =
        (measure(&|| run(&value, steps))?, measure(&|| bare.run(&launch).and_then(|()| bare.finish()))?);
    assert_eq!(value.to_vec()?, bare.to_vec(&theirs)?);
    for (index, name) in ["a long wait", "processor time in it"].into_iter().enumerate() {
        crate::print_row(name, ours[index], bare_times[index]);
    }
    Ok(())
}
