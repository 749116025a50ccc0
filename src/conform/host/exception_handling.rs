//! Failures after submit: whom they reach, and what they spoil.

use std::sync::mpsc::{self, Receiver};

use super::data::{expect_number, expect_true};
use super::work::{add_one, append, append_after, fail, number};
use crate::conform::case::{Case, Outcome, expect_all, expect_eq, expect_error};
use crate::{Buffer, ErrorKind, Queue, Result};

pub fn cases() -> Vec<Case> {
    plain!("exception_handling";
        wait_returns_each_error_once, wait_and_throw, throw_asynchronous, handler_gets_the_rest_at_drop,
        failure_follows_data, failure_follows_depends_on, failure_keeps_to_its_range, overwriting_heals,
        in_order_does_not_spread_failure, scope_reports_failed_data,
    )
}

fn expect_failure<T>(result: Result<T>) -> Outcome {
    expect_error(result, ErrorKind::HostTask, &["no luck"])
}

/// A queue whose async handler passes on each error's text.
fn watched(queue: &Queue) -> Result<(Queue, Receiver<String>)> {
    let (send, receive) = mpsc::channel();
    let handler = move |errors: Vec<crate::Error>| errors.iter().for_each(|error| _ = send.send(error.to_string()));
    Ok((Queue::builder().device(queue.device()).async_handler(handler).build()?, receive))
}

fn expect_handled(receive: &Receiver<String>, count: usize) -> Outcome {
    let errors: Vec<String> = receive.try_iter().collect();
    expect_eq(&format!("the number of errors in {errors:?}"), count, errors.len())?;
    expect_true("each names its cause", errors.iter().all(|error| error.contains("no luck")))
}

fn wait_returns_each_error_once(queue: &Queue) -> Outcome {
    fail(queue, (), "no luck")?;
    expect_failure(queue.wait())?;
    Ok(queue.wait()?)
}

fn wait_and_throw(queue: &Queue) -> Outcome {
    let (queue, receive) = watched(queue)?;
    expect_failure(fail(&queue, (), "no luck, but seen")?.wait())?;
    fail(&queue, (), "no luck").and(fail(&queue, (), "no luck again"))?;
    queue.wait_and_throw()?;
    expect_handled(&receive, 2)?;
    queue.wait_and_throw()?;
    expect_handled(&receive, 0)
}

fn throw_asynchronous(queue: &Queue) -> Outcome {
    let (queue, receive) = watched(queue)?;
    fail(&queue, (), "no luck")?;
    queue.barrier()?.wait()?;
    expect_handled(&receive, 0)?;
    queue.throw_asynchronous()?;
    expect_handled(&receive, 1)
}

fn handler_gets_the_rest_at_drop(queue: &Queue) -> Outcome {
    let (queue, receive) = watched(queue)?;
    fail(&queue, (), "no luck")?;
    drop(queue);
    expect_true("the handler gets the error", receive.recv().is_ok_and(|error| error.contains("no luck")))
}

fn failure_follows_data(queue: &Queue) -> Outcome {
    let [input, spoiled, derived] = [4, 0, 0].map(number);
    fail(queue, (input.read(), spoiled.write()), "no luck")?;
    let skipped = add_one(queue, spoiled.read(), derived.discard_write())?;
    append(queue, &input, 2)?;
    expect_failure(skipped.wait()).and(expect_failure(spoiled.to_vec())).and(expect_failure(derived.to_vec()))?;
    expect_number(42, &input)
}

fn failure_follows_depends_on(queue: &Queue) -> Outcome {
    let data = number(0);
    let skipped = append_after(queue, &[fail(queue, (), "no luck")?], &data, 1)?;
    expect_failure(skipped.wait()).and(expect_failure(data.to_vec()))
}

fn failure_keeps_to_its_range(queue: &Queue) -> Outcome {
    let data = Buffer::from_vec(vec![4, 5, 6]);
    expect_failure(fail(queue, data.write().range(2..), "no luck")?.wait())?;
    append(queue, &data, 2)?;
    expect_all("the other elements", &[42, 5], &data.read().range(..2).host()?)?;
    expect_failure(data.to_vec())
}

fn overwriting_heals(queue: &Queue) -> Outcome {
    let data = Buffer::<u32>::new(2)?;
    fail(queue, data.write(), "no luck")?;
    queue.fill(data.write().range(1..), 7)?;
    expect_failure(data.to_vec())?;
    add_one(queue, number(5).read(), data.discard_write().range(..1))?;
    expect_all("the overwritten data", &[6, 7], &data.to_vec()?)
}

fn in_order_does_not_spread_failure(queue: &Queue) -> Outcome {
    let (queue, data) = (Queue::builder().device(queue.device()).in_order().build()?, number(4));
    fail(&queue, (), "no luck")?;
    append(&queue, &data, 2)?;
    expect_number(42, &data).and(expect_failure(queue.wait()))
}

fn scope_reports_failed_data(queue: &Queue) -> Outcome {
    let mut slice = [0u32];
    expect_failure(crate::scope(|scope| fail(queue, scope.buffer_mut(&mut slice).write(), "no luck")))
}
