//! The one context of a platform: what its queues and devices share, and how its memory is kept.

use super::data::{Model, Place, expect_number, expect_true, inside};
use super::work::{append, invert_view, number};
use crate::conform::case::{Case, Outcome, expect_eq};
use crate::{Buffer, Queue};

pub fn cases() -> Vec<Case> {
    plain!("context"; is_shared_by_the_platform, data_follows_its_devices, threads_share_it, budget_evicts, trim_empties_the_pool)
}

fn is_shared_by_the_platform(queue: &Queue) -> Outcome {
    let (context, devices) = (queue.device().native_context()?, queue.device().platform().devices());
    expect_eq("the context's devices", devices.len(), context.devices().len())?;
    devices.iter().try_for_each(|device| expect_eq("the context", context.get(), device.native_context()?.get()))
}

fn data_follows_its_devices(queue: &Queue) -> Outcome {
    let others = queue.device().platform().devices().iter().map(|&device| Queue::on(device));
    let others = others.collect::<crate::Result<Vec<_>>>()?;
    Model::<u32, 2>::in_each(queue, &Place::buffers(), |model| {
        others.iter().try_for_each(|other| {
            invert_view(queue, model.buffer.read_write().range([0..4, 0..9]))?;
            invert_view(other, model.buffer.read_write().range(inside::<2>()))?;
            model.invert(&[0..4, 0..9]);
            model.invert(&inside());
            Ok(())
        })
    })
}

fn threads_share_it(queue: &Queue) -> Outcome {
    let (device, shared) = (queue.device(), number(0));
    let work = || {
        let (queue, own) = (Queue::on(device)?, number(0));
        append(&queue, &shared, 1)?;
        (1..=8).try_for_each(|digit| append(&queue, &own, digit).map(drop))?;
        append(&queue, &shared, 1)?;
        expect_number(12_345_678, &own)
    };
    std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(work));
        threads.into_iter().try_for_each(|thread| thread.join().map_err(crate::Error::from_panic)?)
    })?;
    expect_number(11_111_111, &shared)
}

fn budget_evicts(queue: &Queue) -> Outcome {
    const LEN: usize = 4096;
    let device = queue.device();
    device.trim_memory();
    let budget = device.memory_stats().allocated + 3 * LEN * size_of::<u32>();
    let work = || {
        let buffers: Vec<Buffer<u32>> = (0..8).map(|value| vec![value; LEN].into()).collect();
        for digit in [1, 2] {
            for buffer in &buffers {
                append(queue, buffer, digit)?;
                expect_true("the memory is within the budget", device.memory_stats().allocated <= budget)?;
            }
        }
        (0..).zip(&buffers).try_for_each(|(value, buffer)| {
            expect_eq("the first two elements", &[value * 100 + 12, value][..], &buffer.host_read()?[..2])
        })
    };
    device.set_memory_budget(Some(budget));
    let outcome = work();
    device.set_memory_budget(None);
    outcome
}

fn trim_empties_the_pool(queue: &Queue) -> Outcome {
    let (device, kept) = (queue.device(), number(4));
    append(queue, &kept, 2)?;
    device.trim_memory();
    let before = device.memory_stats().allocated;
    append(queue, &Buffer::new(1000)?, 1)?.wait()?;
    device.trim_memory();
    expect_eq("the pooled bytes", 0, device.memory_stats().pooled)?;
    expect_true("the dropped buffer's memory is given back", device.memory_stats().allocated <= before)?;
    expect_number(42, &kept)
}
