//! Queues: their order, their waits and their ends.

use super::data::expect_number;
use super::work::{Gate, add_one, append, expect_held, number};
use crate::conform::case::{Case, Outcome, expect_eq};
use crate::{EventStatus, Queue};

pub fn cases() -> Vec<Case> {
    plain!("queue";
        out_of_order, in_order, data_orders_two_queues, wait_covers_its_own_commands, progress_needs_no_call,
        drop_leaves_held_commands, long_chain,
    )
}

fn out_of_order(queue: &Queue) -> Outcome {
    expect_eq("in order", false, queue.is_in_order())?;
    let (data, _gate) = (number(4), Gate::new(queue, ())?);
    append(queue, &data, 2)?;
    expect_number(42, &data)
}

fn in_order(queue: &Queue) -> Outcome {
    let ordered = Queue::builder().device(queue.device()).in_order().build()?;
    expect_eq("the device and the order", (queue.device(), true), (ordered.device(), ordered.is_in_order()))?;
    let (data, gate) = (number(4), Gate::new(&ordered, ())?);
    let event = append(&ordered.clone(), &data, 2)?;
    append(queue, &number(0), 1)?.wait()?;
    expect_held("a kernel behind an unrelated task", &event)?;
    drop(gate);
    expect_number(42, &data)
}

fn data_orders_two_queues(queue: &Queue) -> Outcome {
    let (queues, data) = ([queue, &Queue::on(queue.device())?], number(0));
    (1..=8).try_for_each(|digit| append(queues[digit as usize % 2], &data, digit).map(drop))?;
    expect_number(12_345_678, &data)
}

fn wait_covers_its_own_commands(queue: &Queue) -> Outcome {
    let other = Queue::on(queue.device())?;
    let (data, _gate) = (number(4), Gate::new(&other, ())?);
    let events = [append(queue, &data, 2)?, queue.host_task(data.read(), |_| ())?, append(queue, &number(0), 1)?];
    queue.wait()?;
    events
        .iter()
        .try_for_each(|event| expect_eq("the status after the wait", EventStatus::Complete, event.status()))?;
    expect_number(42, &data)
}

fn progress_needs_no_call(queue: &Queue) -> Outcome {
    let (data, (send, receive)) = (number(4), std::sync::mpsc::channel());
    append(queue, &data, 2)?;
    queue.host_task(data.read(), move |data| send.send(data[0]))?;
    expect_eq("what the host task saw", Ok(42), receive.recv())
}

fn drop_leaves_held_commands(queue: &Queue) -> Outcome {
    let (brief, data) = (Queue::on(queue.device())?, number(4));
    let guard = data.host_write()?;
    append(&brief, &data, 2)?;
    drop(brief);
    drop(guard);
    expect_number(42, &data)
}

fn long_chain(queue: &Queue) -> Outcome {
    let numbers = [0, 0].map(number);
    (0..500).try_for_each(|step| add_one(queue, numbers[step % 2].read(), numbers[1 - step % 2].write()).map(drop))?;
    expect_number(500, &numbers[0])
}
