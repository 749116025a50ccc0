//! Misuse is an error at submit that names its cause and changes nothing.

use super::work::{append, kernel};
use crate::conform::case::{Case, Outcome, Verdict, expect_all, expect_error};
use crate::{Aspect, Buffer, ErrorKind, Local, NdRange, Queue, Result, Source, Usm, UsmBacking, UsmKind, UsmOptions};

/// Gets a buffer of eight elements, labelled `victim`.
type Misuse = fn(&Queue, &Buffer<u32>) -> Outcome;

pub fn cases() -> Vec<Case> {
    macro_rules! misuses {
        ($($run:ident),*) => { vec![$(case(stringify!($run), $run)),*] };
    }
    misuses!(
        range_out_of_bounds,
        copy_of_another_size,
        overlapping_copy,
        bad_reinterpretation,
        wrong_arguments,
        bad_launch_shape,
        too_much_local_memory,
        allocation_too_large,
        bad_alignment,
        missing_backing,
        missing_spirv,
        two_actions,
        aliased_host_task,
        unknown_kernel,
        build_failure
    )
}

fn case(name: &str, misuse: Misuse) -> Case {
    Case::new("error", name, move |queue| {
        let victim = Buffer::from_iter(1..=8).named("victim");
        append(queue, &victim, 2)?;
        misuse(queue, &victim)?;
        append(queue, &victim, 3)?;
        expect_all("the data after the error", &[123, 2, 3, 4, 5, 6, 7, 8], &victim.to_vec()?)
    })
}

fn expect_each<T>(results: impl IntoIterator<Item = Result<T>>, kind: ErrorKind, words: &[&str]) -> Outcome {
    results.into_iter().try_for_each(|result| expect_error(result, kind, words))
}

fn range_out_of_bounds(queue: &Queue, victim: &Buffer<u32>) -> Outcome {
    let (grid, append) = (victim.reshape([2, 4])?, kernel(queue, "append")?);
    let results = [
        victim.sub_buffer(4..9).map(drop),
        victim.sub_buffer(9..).map(drop),
        victim.read().range(..=usize::MAX).host().map(drop),
        grid.sub_buffer([0..1, 2..5]).map(drop),
        queue.fill(grid.discard_write().range([0..3, 0..1]), 0).map(drop),
        queue.copy(victim.read().range(..2), victim.discard_write().range(7..9)).map(drop),
        queue.host_task(victim.discard_write().range(2..4).range(..3), |_| ()).map(drop),
        // SAFETY: the launch is refused.
        unsafe { queue.single_task(&append, (victim.write().range(8..9), 1u32)) }.map(drop),
    ];
    expect_each(results, ErrorKind::Shape, &["victim"])
}

fn copy_of_another_size(queue: &Queue, victim: &Buffer<u32>) -> Outcome {
    let (grid, other) = (victim.reshape([2, 4])?, Buffer::<u32, 2>::new([5, 5])?);
    let results = [
        queue.copy(Buffer::<u32>::new(7)?.read(), victim.discard_write()),
        queue.copy(other.read(), victim.discard_write()),
        queue.copy(other.read().range([0..3, 0..2]), grid.discard_write().range([0..2, 0..3])),
    ];
    expect_each(results, ErrorKind::Shape, &["victim"])
}

fn overlapping_copy(queue: &Queue, victim: &Buffer<u32>) -> Outcome {
    let grid = victim.reshape([2, 4])?;
    let results = [
        queue.copy(victim.read(), victim.discard_write()),
        queue.copy(victim.read().range(..5), victim.sub_buffer(3..)?.discard_write()),
        queue.copy(grid.read().range((.., 0..2)), grid.discard_write().range((.., 1..3))),
    ];
    expect_each(results, ErrorKind::Invalid, &["victim", "overlap"])
}

fn bad_reinterpretation(_: &Queue, victim: &Buffer<u32>) -> Outcome {
    let results = [
        victim.reinterpret::<u64, 1>(5).map(drop),
        victim.sub_buffer(1..3)?.reinterpret::<u64, 1>(1).map(drop),
        victim.reshape([2, 4])?.sub_buffer((.., 1..3))?.reshape(4).map(drop),
    ];
    expect_each(results, ErrorKind::Shape, &["victim"])
}

fn wrong_arguments(queue: &Queue, victim: &Buffer<u32>) -> Outcome {
    let append = kernel(queue, "append")?;
    // SAFETY: each launch is refused.
    let results = unsafe {
        [
            queue.single_task(&append, victim.discard_write()),
            queue.single_task(&append, (victim.discard_write(), 1u32, 1u32)),
            queue.single_task(&append, (victim.discard_write(), 1f32)),
            queue.single_task(&append, (victim.discard_write(), usize::MAX)),
            queue.single_task(&append, (victim.read(), 1u32)),
            queue.single_task(&append, (victim.reinterpret::<f32, 1>(8)?.write(), 1u32)),
            queue.single_task(&append, (Local::<u32>::new(1), 1u32)),
        ]
    };
    expect_each(results, ErrorKind::Argument, &["append"])
}

fn bad_launch_shape(queue: &Queue, victim: &Buffer<u32>) -> Outcome {
    let (append, too_many) = (kernel(queue, "append")?, queue.device().info().max_work_group_size + 1);
    let ranges = [NdRange::new(7, 2), NdRange::new(4, 0), NdRange::new(too_many, too_many)];
    // SAFETY: each launch is refused.
    let results = ranges.map(|range| unsafe { queue.parallel_for(range, &append, (victim.discard_write(), 1u32)) });
    expect_each(results, ErrorKind::Shape, &["append"])
}

fn too_much_local_memory(queue: &Queue, victim: &Buffer<u32>) -> Outcome {
    let arguments = (victim.discard_write(), Local::<u32>::new(queue.device().info().local_memory as usize));
    // SAFETY: the launch is refused.
    let result = unsafe { queue.parallel_for([2, 4], &kernel(queue, "group_size")?, arguments) };
    expect_error(result, ErrorKind::Shape, &["local memory"])
}

fn allocation_too_large(queue: &Queue, victim: &Buffer<u32>) -> Outcome {
    let (huge, add_one) = (Buffer::<u32>::new(1 << 43)?.named("huge"), kernel(queue, "add_one")?);
    // SAFETY: the launch is refused.
    let launch = unsafe { queue.single_task(&add_one, (huge.read(), victim.discard_write(), 8u32)) };
    expect_error(launch, ErrorKind::OutOfMemory, &["huge"])?;
    let results = [Buffer::<u32, 2>::new([usize::MAX, 2]).map(drop), queue.malloc_device::<u32, 1>(1 << 43).map(drop)];
    expect_each(results, ErrorKind::OutOfMemory, &[])
}

fn bad_alignment(queue: &Queue, _: &Buffer<u32>) -> Outcome {
    let allocate = |alignment| Usm::<u8>::new(queue.device(), 1, UsmOptions::new(UsmKind::Shared).alignment(alignment));
    expect_each([0, 3, 96].map(allocate), ErrorKind::Shape, &["alignment"])
}

fn missing_backing(queue: &Queue, _: &Buffer<u32>) -> Outcome {
    let allocate = |backing| Usm::<u8>::new(queue.device(), 1, UsmOptions::new(UsmKind::Shared).backing(backing));
    let backings = [UsmBacking::Intel, UsmBacking::FineSvm, UsmBacking::CoarseSvm];
    let missing = backings.into_iter().filter(|backing| !queue.device().info().usm_backings.contains(backing));
    expect_each(missing.map(allocate), ErrorKind::Unsupported, &["USM"])?;
    expect_error(allocate(UsmBacking::Object)?.address(), ErrorKind::Unsupported, &["address"])
}

fn missing_spirv(queue: &Queue, _: &Buffer<u32>) -> Outcome {
    if queue.device().has(Aspect::Spirv) {
        return Err(Verdict::Skipped("the device has Spirv".into()));
    }
    let header = [0x0723_0203u32, 0x0001_0000, 0, 1, 0];
    expect_error(queue.build(Source::spirv(bytemuck::bytes_of(&header))), ErrorKind::Unsupported, &["SPIR-V"])
}

fn two_actions(queue: &Queue, victim: &Buffer<u32>) -> Outcome {
    let result = queue.submit(|h| {
        h.name("greedy").fill(victim.discard_write(), 0)?;
        _ = h.fill(victim.discard_write(), 1);
        Ok(())
    });
    expect_error(result, ErrorKind::Invalid, &["greedy", "one action"])
}

fn aliased_host_task(queue: &Queue, victim: &Buffer<u32>) -> Outcome {
    let result = queue.host_task((victim.read().range(..5), victim.discard_write().range(4..)), |_| ());
    expect_error(result, ErrorKind::Invalid, &["victim"])
}

fn unknown_kernel(queue: &Queue, _: &Buffer<u32>) -> Outcome {
    expect_error(kernel(queue, "append")?.program().kernel("apend"), ErrorKind::Build, &["apend", "append"])
}

fn build_failure(queue: &Queue, _: &Buffer<u32>) -> Outcome {
    let broken = "#include <syclone/view.h>\nkernel void broken() {\n  undeclared_name = 1;\n}";
    expect_error(queue.build(broken), ErrorKind::Build, &["undeclared_name", ":3:"])?;
    expect_error(queue.build(Source::file("no-such-file.cl")), ErrorKind::Build, &["no-such-file.cl"])
}
