//! The handler's commands, but for copies.

use std::iter::repeat;
use std::sync::mpsc;

use super::data::{Data, Model, Place, expect_number, parts, pattern};
use super::work::{Gate, append, append_after, expect_held, expect_traffic, invert, kernel, number};
use crate::conform::case::{Case, Outcome, expect_all, expect_eq};
use crate::{Buffer, Queue, Token, vector};

pub fn cases() -> Vec<Case> {
    let fills = [
        Case::new("handler", "fill_3_bytes", fill::<[u8; 3], 1>),
        Case::new("handler", "fill_12_bytes", fill::<[u32; 3], 2>),
        Case::new("handler", "fill_128_bytes", fill::<vector::Long16, 1>),
        Case::new("handler", "fill_264_bytes", fill::<[u64; 33], 1>),
    ];
    let plain = plain!("handler";
        fill_moves_nothing, update_host, prefetch, barrier, empty_group, empty_range, require, token_orders_kernels,
        token_readers_are_independent,
    );
    [swept!("handler"; fill), fills.into(), plain].concat()
}

fn fill<T: Data, const D: usize>(queue: &Queue) -> Outcome {
    Model::<T, D>::in_each(queue, &Place::all(queue), |model| {
        let values = [T::zeroed()].into_iter().chain(pattern(8, 3));
        for (part, value) in parts::<D>().into_iter().zip(values) {
            queue.fill(model.buffer.write().range(part.clone()), value)?;
            model.set(&part, repeat(value));
        }
        Ok(())
    })
}

fn fill_moves_nothing(queue: &Queue) -> Outcome {
    let data = Buffer::from_vec(vec![1u32; 1000]);
    expect_traffic(queue, "a fill", [0, 0], || Ok(queue.fill(data.read_write(), 2).map(drop)?))?;
    expect_all("data", &[2; 1000], &data.to_vec()?)
}

fn update_host(queue: &Queue) -> Outcome {
    let data = Buffer::<u32>::new(1000)?;
    invert(queue, data.read_write())?;
    expect_traffic(queue, "update_host", [0, 400], || Ok(queue.update_host(data.read().range(50..150)).map(drop)?))?;
    expect_traffic(queue, "the read after it", [0, 0], || {
        expect_all("the part", &[!0; 100], &data.read().range(50..150).host()?)
    })?;
    queue.update_host(data.discard_write())?;
    expect_all("data", &[!0; 1000], &data.to_vec()?)
}

fn prefetch(queue: &Queue) -> Outcome {
    let data = Buffer::from_vec(vec![4u32; 1000]);
    expect_traffic(queue, "prefetch", [400, 0], || Ok(queue.prefetch(data.read().range(..100)).map(drop)?))?;
    expect_traffic(queue, "the kernel after it", [0, 0], || append(queue, &data, 2).map(drop))?;
    queue.prefetch(data.discard_write())?;
    expect_all("the first elements", &[42, 4], &data.host_read()?[..2])
}

fn barrier(queue: &Queue) -> Outcome {
    let (data, gate) = (number(4), Gate::new(queue, ())?);
    let (barrier, later) = (queue.barrier()?, append(queue, &data, 2)?);
    append(&Queue::on(queue.device())?, &number(0), 1)?.wait()?;
    expect_held("the barrier", &barrier).and(expect_held("a kernel after the barrier", &later))?;
    drop(gate);
    expect_number(42, &data)
}

fn empty_group(queue: &Queue) -> Outcome {
    let (data, gate) = (number(4), Gate::new(queue, ())?);
    let joined = queue.submit(|h| {
        h.depends_on(&gate.event);
        Ok(())
    })?;
    expect_held("a kernel behind an empty group", &append_after(queue, &[joined], &data, 2)?)?;
    drop(gate);
    expect_number(42, &data)
}

fn empty_range(queue: &Queue) -> Outcome {
    let data = number(4);
    let gate = Gate::new(queue, data.read())?;
    // SAFETY: nothing runs.
    let event = unsafe { queue.parallel_for([3, 0], &kernel(queue, "append")?, (data.discard_write(), 2u32)) }?;
    expect_held("an empty launch behind a reader", &event)?;
    drop(gate);
    expect_number(4, &data)
}

fn require(queue: &Queue) -> Outcome {
    let (data, other, append) = (number(4), number(0), kernel(queue, "append")?);
    let guard = other.host_write()?;
    // SAFETY: the kernel touches one element.
    let event = queue.submit(|h| unsafe { h.require(other.read()).single_task(&append, (data.read_write(), 2u32)) })?;
    expect_held("a kernel that requires held data", &event)?;
    drop(guard);
    expect_number(42, &data)
}

fn token_orders_kernels(queue: &Queue) -> Outcome {
    let (token, data, append) = (Token::new(), number(4), kernel(queue, "append")?);
    let gate = Gate::new(queue, token.read_write())?;
    // SAFETY: the kernel touches one element.
    let event = unsafe { queue.single_task(&append, (data.read_write(), token.read(), 2u32)) }?;
    expect_held("a kernel behind a token", &event)?;
    drop(gate);
    expect_number(42, &data)
}

fn token_readers_are_independent(queue: &Queue) -> Outcome {
    let (token, (send, receive)) = (Token::new(), mpsc::channel());
    let log = |access, line: u8| {
        let send = send.clone();
        queue.host_task(access, move |()| send.send(line))
    };
    let gate = Gate::new(queue, token.read())?;
    log(token.read(), 1)?.wait()?;
    expect_held("a writer behind a reader", &log(token.read_write(), 2)?)?;
    let last = log(token.discard_write(), 3)?;
    drop(gate);
    last.wait()?;
    expect_eq("the order", vec![1, 2, 3], receive.try_iter().collect())
}
