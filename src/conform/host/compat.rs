//! The counterparts of SYCLcompat and CUDASTF, in the categories that they belong to.

use super::data::{count, expect_number, inverted, pattern, shape};
use super::work::{add_one, invert_view, kernel, number};
use crate::compat::{self, RunOnce};
use crate::conform::case::{Case, Outcome, Verdict, expect_all, expect_eq, expect_error};
use crate::{Buffer, ErrorKind, Queue, UsmKind};

pub fn cases() -> Vec<Case> {
    let memories = vec![
        Case::new("usm", "compat_memory_1d", compat_memory::<1>),
        Case::new("usm", "compat_memory_2d", compat_memory::<2>),
        Case::new("usm", "compat_memory_3d", compat_memory::<3>),
    ];
    let limits = plain!("error"; compat_constant_limit);
    [memories, limits, plain!("usm"; compat_pitched), plain!("queue"; compat_launch, compat_run_once)].concat()
}

fn default_queue(queue: &Queue) -> Outcome<&'static Queue> {
    let default = Some(Queue::global()?).filter(|default| default.device() == queue.device());
    default.ok_or_else(|| Verdict::Skipped("the default queue is on another device".into()))
}

fn compat_memory<const D: usize>(queue: &Queue) -> Outcome {
    let (queue, shape) = (default_queue(queue)?, shape::<D>());
    let values = pattern::<u32>(count(&shape), 0);
    let (shared, global) = (compat::shared_memory::<u32, D>(shape)?, compat::global_memory::<u32, D>(shape)?);
    expect_eq("the kinds", [UsmKind::Shared, UsmKind::Device], [shared.allocation().kind, global.allocation().kind])?;
    queue.copy(compat::constant_memory(shape, &values)?.read(), global.discard_write())?;
    invert_view(queue, global.read_write())?;
    queue.copy(global.read(), shared.discard_write())?;
    expect_all("the shared memory", &inverted(&values), &shared.to_vec()?)
}

fn compat_constant_limit(queue: &Queue) -> Outcome {
    let most = default_queue(queue)?.device().info().max_constant_buffer;
    if most > 1 << 28 {
        return Err(Verdict::Skipped("the device has too much constant memory to pass its limit".into()));
    }
    let bytes = vec![0u8; most as usize + 1];
    expect_error(compat::constant_memory(bytes.len(), &bytes), ErrorKind::OutOfMemory, &[&most.to_string()])
}

fn compat_pitched(queue: &Queue) -> Outcome {
    let (queue, values) = (default_queue(queue)?, pattern::<u8>(3 * 130, 0));
    let pitched = compat::malloc_pitched::<u8, 2>([3, 130])?;
    expect_eq("the pitch", 256, pitched.row_pitch())?;
    queue.copy(Buffer::from_slice(&values).read(), pitched.discard_write())?;
    invert_view(queue, pitched.read_write())?;
    expect_all("the rows", &inverted(&values), &pitched.to_vec()?)
}

fn compat_launch(queue: &Queue) -> Outcome {
    let (look_up, table) = (kernel(default_queue(queue)?, "look_up")?, compat::constant_memory(2, &[7u32, 8])?);
    let (out, blocks) = (Buffer::<u32>::new(48)?, Buffer::<u32, 3>::new([2, 4, 6])?);
    // SAFETY: each thread writes its own element of both.
    unsafe { compat::launch(&look_up, (3, 2, 2), (2, 2), (table.read(), out.write(), blocks.write())) }?;
    expect_all("the constants", &[7, 8].repeat(24), &out.to_vec()?)?;
    let expected: Vec<u32> = (0..48).map(|index| index / 24 * 100 + index / 12 % 2 * 10 + index % 6 / 2).collect();
    expect_all("each thread's block", &expected, &blocks.to_vec()?)
}

fn compat_run_once(queue: &Queue) -> Outcome {
    let known = RunOnce::new();
    let failed = known.run_once(1, || Buffer::new(usize::MAX));
    expect_error(failed, ErrorKind::OutOfMemory, &[])?;
    expect_error(known.run_once(1, || known.run_once(1, || Ok(number(0)))), ErrorKind::Deadlock, &[])?;
    let first = known.run_once(1, || known.run_once(0, || Ok(number(4))))?;
    add_one(queue, first.read(), first.write())?;
    expect_eq("the number of values", 2, known.len())?;
    expect_number(5, &known.run_once(1, || Ok(number(0)))?)
}
