//! Host tasks among kernels.

use std::sync::{Arc, Barrier};

use super::data::{Element, Model, Place, expect_number, inside, parts};
use super::work::{append, invert_view, number};
use crate::conform::case::{Case, Outcome, expect_all, expect_error};
use crate::{Buffer, ErrorKind, Event, Queue, Token};

pub fn cases() -> Vec<Case> {
    let plain = plain!("host_task";
        between_kernels, many_accessors, once, blocked_tasks_starve_no_other, may_submit, own_wait_is_an_error, panic,
    );
    [swept!("host_task"; ranged), plain].concat()
}

fn ranged<T: Element, const D: usize>(queue: &Queue) -> Outcome {
    Model::<T, D>::in_each(queue, &Place::all(queue), |model| {
        for part in parts::<D>() {
            queue.host_task(model.buffer.read_write().range(part.clone()), |mut data| {
                data.rows_mut().for_each(<[T]>::reverse);
            })?;
            let mut values = model.get(&part);
            values.chunks_mut(part[D - 1].len().max(1)).for_each(<[T]>::reverse);
            model.set(&part, values);
            invert_view(queue, model.buffer.read_write().range(inside::<D>()))?;
            model.invert(&inside());
        }
        Ok(())
    })
}

fn between_kernels(queue: &Queue) -> Outcome {
    let data = number(0);
    for digit in [1, 3, 5, 7] {
        append(queue, &data, digit)?;
        queue.host_task(data.read_write(), move |mut data| data[0] = data[0] * 10 + digit + 1)?;
    }
    expect_number(12_345_678, &data)
}

fn many_accessors(queue: &Queue) -> Outcome {
    let (terms, halves) = ([1, 2, 3].map(number), Buffer::<u32>::new(2)?);
    terms.iter().try_for_each(|term| append(queue, term, 1).map(drop))?;
    let outputs = (halves.write().range(..1), halves.discard_write().range(1..));
    let accessors = (terms.iter().map(Buffer::read).collect::<Vec<_>>(), Token::new().read(), outputs);
    queue.host_task(accessors, |(terms, (), (mut sum, mut count))| {
        (sum[0], count[0]) = (terms.iter().map(|term| term[0]).sum(), terms.len() as u32);
    })?;
    expect_all("the sum and the count", &[63, 3], &halves.to_vec()?)
}

fn once(queue: &Queue) -> Outcome {
    let (data, values) = (Buffer::<u32>::new(2)?, vec![4, 5]);
    queue.submit(|h| {
        h.host_task_once(data.discard_write(), |mut data| {
            data.iter_mut().zip(values).for_each(|(to, value)| *to = value)
        })
    })?;
    append(queue, &data, 2)?;
    expect_all("data", &[42, 5], &data.to_vec()?)
}

/// Each task ends only once all of them run.
fn blocked_tasks_starve_no_other(queue: &Queue) -> Outcome {
    const TASKS: usize = 24;
    let (all_run, data) = (Arc::new(Barrier::new(TASKS)), Buffer::<u32>::new(TASKS)?);
    let task = |index| {
        let all_run = all_run.clone();
        queue.host_task(data.write().range(index..=index), move |mut own| own[0] = all_run.wait().is_leader().into())
    };
    Event::wait_all(&(0..TASKS).map(task).collect::<crate::Result<Vec<_>>>()?)?;
    expect_all("the number of leaders", &[1], &[data.host_read()?.iter().sum::<u32>()])
}

fn may_submit(queue: &Queue) -> Outcome {
    let (inner, out) = (queue.clone(), number(0));
    queue.host_task(out.discard_write(), move |mut out| {
        let own = number(4);
        let appended = append(&inner, &own, 2).and_then(|_| Ok(own.to_vec()?));
        appended.map(|own| out[0] = own[0]).map_err(|verdict| format!("{verdict:?}"))
    })?;
    expect_number(42, &out)
}

fn own_wait_is_an_error(queue: &Queue) -> Outcome {
    let data = number(0);
    let same = data.clone();
    let event = queue.host_task(data.write(), move |_| same.to_vec().map(drop))?;
    expect_error(event.wait(), ErrorKind::HostTask, &["number"])
}

fn panic(queue: &Queue) -> Outcome {
    let (input, output) = (number(4), number(0));
    // Unlike `panic!`, this prints nothing.
    let event =
        queue.host_task::<_, ()>((input.read(), output.write()), |_| std::panic::resume_unwind(Box::new("no luck")))?;
    append(queue, &input, 2)?;
    expect_error(event.wait(), ErrorKind::HostTask, &["panicked", "no luck"])?;
    expect_error(output.to_vec(), ErrorKind::HostTask, &["no luck"])?;
    expect_number(42, &input)
}
