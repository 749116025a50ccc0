//! The counterparts of SYCLcompat and CUDASTF, in the categories that they belong to.

use super::data::{expect_number, pattern};
use super::work::{add_one, invert_view, kernel, number};
use crate::compat::{self, RunOnce};
use crate::conform::case::{Case, Outcome, Verdict, expect_all, expect_eq, expect_error};
use crate::{Buffer, ErrorKind, Queue, UsmKind};

pub fn cases() -> Vec<Case> {
    [plain!("usm"; compat_memory, compat_pitched), plain!("queue"; compat_launch, compat_run_once)].concat()
}

fn default_queue(queue: &Queue) -> Outcome<&'static Queue> {
    let default = Some(Queue::global()?).filter(|default| default.device() == queue.device());
    default.ok_or_else(|| Verdict::Skipped("the default queue is on another device".into()))
}

fn compat_memory(queue: &Queue) -> Outcome {
    let queue = default_queue(queue)?;
    let (shared, global) = (compat::shared_memory::<u32, 2>([2, 3])?, compat::global_memory::<u32, 3>([3, 1, 2])?);
    expect_eq("the kinds", [UsmKind::Shared, UsmKind::Device], [shared.allocation().kind, global.allocation().kind])?;
    shared.host_write()?[[1, 2]] = 41;
    add_one(queue, shared.reshape(6)?.read(), global.reshape(6)?.discard_write())?;
    expect_all("the global memory", &[1, 1, 1, 1, 1, 42], &global.to_vec()?)
}

fn compat_pitched(queue: &Queue) -> Outcome {
    let (queue, values) = (default_queue(queue)?, pattern::<u8>(3 * 130, 0));
    let pitched = compat::malloc_pitched::<u8, 2>([3, 130])?;
    expect_eq("the pitch", 256, pitched.row_pitch())?;
    queue.copy(Buffer::from_slice(&values).read(), pitched.discard_write())?;
    invert_view(queue, pitched.read_write())?;
    expect_all("the rows", &values.iter().map(|value| !value).collect::<Vec<_>>(), &pitched.to_vec()?)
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
