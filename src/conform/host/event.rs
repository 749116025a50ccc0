//! Events: status, wait lists, profiling and awaiting.

use pollster::block_on;

use super::data::{expect_number, expect_true};
use super::work::{Gate, append, append_after, expect_held, fail, number};
use crate::conform::case::{Case, Outcome, expect_eq, expect_error};
use crate::{ErrorKind, Event, EventStatus, Queue};

pub fn cases() -> Vec<Case> {
    plain!("event";
        status, completes_with_no_wait, failed_status, wait_list, across_queues, profiling, profiling_needs_asking, awaited,
    )
}

fn status(queue: &Queue) -> Outcome {
    expect_eq("a default event", EventStatus::Complete, Event::default().status())?;
    let (data, gate) = (number(4), Gate::new(queue, ())?);
    let event = append_after(queue, std::slice::from_ref(&gate.event), &data, 2)?;
    expect_held("a kernel behind a host task", &event)?;
    drop(gate);
    event.wait().and(event.clone().wait())?;
    expect_eq("the status after a wait", EventStatus::Complete, event.status())?;
    expect_number(42, &data)
}

fn completes_with_no_wait(queue: &Queue) -> Outcome {
    let data = number(4);
    let event = append(queue, &data, 2)?;
    while matches!(event.status(), EventStatus::Submitted | EventStatus::Running) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    expect_eq("the last status", EventStatus::Complete, event.status())?;
    expect_number(42, &data)
}

fn failed_status(queue: &Queue) -> Outcome {
    let events = [append(queue, &number(0), 1)?, fail(queue, (), "no luck")?];
    let error = Event::wait_all(&events).err();
    expect_eq("the status", error.clone().map(EventStatus::Failed), Some(events[1].status()))?;
    expect_error(error.map_or(Ok(()), Err), ErrorKind::HostTask, &["no luck"])
}

fn wait_list(queue: &Queue) -> Outcome {
    let (numbers, gate) = ([1, 2, 3].map(number), Gate::new(queue, ())?);
    let events = [append(queue, &numbers[0], 4)?, gate.event.clone(), append(queue, &numbers[1], 5)?, Event::default()];
    let last = append_after(queue, &events, &numbers[2], 6)?;
    Event::wait_all([&events[0], &events[2]])?;
    expect_held("a kernel with one unfinished event", &last)?;
    drop(gate);
    last.wait()?;
    expect_true("all its events are complete", events.iter().all(|event| event.status() == EventStatus::Complete))?;
    [14, 25, 36].into_iter().zip(&numbers).try_for_each(|(expected, number)| expect_number(expected, number))
}

fn across_queues(queue: &Queue) -> Outcome {
    let (other, first, second) = (Queue::on(queue.device())?, number(1), number(2));
    let before = append(&other, &first, 3)?;
    append_after(queue, std::slice::from_ref(&before), &second, 4)?.wait()?;
    expect_eq("the other queue's event", EventStatus::Complete, before.status())?;
    expect_number(13, &first).and(expect_number(24, &second))
}

fn profiling(queue: &Queue) -> Outcome {
    let (queue, data, copy) = (Queue::builder().device(queue.device()).profiling().build()?, number(0), number(0));
    let events = [
        queue.fill(data.discard_write(), 1)?,
        append(&queue, &data, 2)?,
        append(&queue, &data, 3)?,
        queue.copy(data.read(), copy.discard_write())?,
    ];
    let mut last_end = 0;
    for event in events {
        let times = event.profile()?;
        let in_order = times.submit <= times.start && times.start <= times.end && last_end <= times.end;
        expect_true(&format!("{times:?} is in order, after {last_end}"), in_order)?;
        expect_eq("the duration", u128::from(times.end - times.start), times.duration().as_nanos())?;
        last_end = times.end;
    }
    let on_host = queue.host_task(copy.read(), |_| ())?.profile()?;
    expect_true(&format!("a host task's {on_host:?} is in order"), on_host.start <= on_host.end)?;
    expect_number(123, &copy)
}

fn profiling_needs_asking(queue: &Queue) -> Outcome {
    expect_error(append(queue, &number(0), 1)?.profile(), ErrorKind::Invalid, &["profiling"])
}

fn awaited(queue: &Queue) -> Outcome {
    let data = number(1);
    block_on(append(queue, &data, 2)?.into_future())?;
    let gate = Gate::new(queue, data.read_write())?;
    let mut future = std::pin::pin!(append(queue, &data, 3)?.into_future());
    let first_poll = future.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    expect_true("a held command is pending", first_poll.is_pending())?;
    drop(gate);
    block_on(future)?;
    expect_error(block_on(fail(queue, (), "no luck")?.into_future()), ErrorKind::HostTask, &["no luck"])?;
    expect_number(123, &data)
}
