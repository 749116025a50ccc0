//! Every kind of command in a graph, and a replay as a command among others.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use syclone::{ErrorKind, EventStatus};

use super::*;

fn on_the_device(queue: &Queue, [a, b, sums]: &[Buffer<u32>; 3]) -> Result<()> {
    let (len, sum) = (a.len(), Operator::sum());
    queue.fill(a.write().range(5..9), 0x0102_0304)?;
    queue.inclusive_scan(a.read(), b.discard_write(), &sum)?;
    queue.reduce(b.read(), sums.read_write().range(..1), &sum)?;
    launch(queue, len, &kernel("total"), (a.read(), sums.discard_write().range(1..2).reduction(&sum)))?;
    launch(queue, 0, &kernel("mix_in"), (b.read_write(), 1u32))?;
    queue.barrier()?;
    queue.copy(sums.read().range(..2), a.write().range(len - 2..))?;
    let square = |x: &Buffer<u32>, at: usize| x.sub_buffer(..16)?.reshape([4, 4])?.sub_buffer([at..at + 2, at..at + 2]);
    queue.copy(square(b, 1)?.read(), square(a, 0)?.write()).map(drop)
}

#[test]
fn copies_fills_reductions_and_scans_replay() {
    for len in [20, 2051] {
        replayed_like_submitted(len, on_the_device);
    }
}

#[test]
fn host_tasks_run_between_the_kernels_at_each_replay() {
    replayed_like_submitted(20, |queue, buffers| {
        let [a, b, _] = buffers;
        queue.host_task(a.read_write(), |mut a| a.reverse())?;
        on_the_device(queue, buffers)?;
        queue.host_task((a.read(), b.read_write()), |(a, mut b)| b[0] ^= a[19])?;
        launch(queue, 20, &kernel("mix_in"), (b.read_write().on_host(), 1u32))
    });
}

#[test]
fn a_temporary_and_a_shared_allocation_live_as_long_as_the_graph() -> Result<()> {
    let _limit = common::time_limit();
    let queue = Queue::new()?;
    let shared = queue.malloc_shared::<u32, 1>(2)?;
    shared.host_write()?.copy_from_slice(&[1, 2]);
    let graph = queue.record(|queue| {
        let temporary = Buffer::<u32>::new(2)?;
        launch(queue, 2, &kernel("turn"), (shared.read(), temporary.discard_write(), 2usize))?;
        queue.copy(temporary.read(), shared.write()).map(drop)
    })?;
    (0..3).try_for_each(|_| queue.replay(&graph).map(drop))?;
    drop(graph);
    assert_eq!(shared.to_vec()?, [2, 1]);
    Ok(())
}

#[test]
fn a_replay_is_ordered_by_its_buffers_alone() -> Result<()> {
    let _limit = common::time_limit();
    let (queue, [held, free], gate) = (Queue::new()?, numbered(1), common::Gate::new());
    let record = |x: &Buffer<u32>| queue.record(|queue| launch(queue, 1, &kernel("mix_in"), (x.read_write(), 2u32)));
    let wait = gate.waiter();
    queue.host_task(held.write(), move |mut held| (wait(), held[0] = 10).0)?;
    let replay = queue.replay(&record(&held)?)?;
    queue.replay(&record(&free)?)?.wait()?;
    queue.replay(&queue.record(|_| Ok(()))?)?.wait()?;
    assert_ne!(replay.status(), EventStatus::Complete);
    gate.open();
    assert_eq!(contents(&[held, free]), [[312], [33]]);
    Ok(())
}

#[test]
fn threads_replay_one_graph_at_once() -> Result<()> {
    let _limit = common::time_limit();
    let (queue, [x]) = (Queue::new()?, numbered(1));
    let graph = queue.record(|queue| {
        launch(queue, 1, &kernel("stride"), (x.read_write(), 1usize))?;
        queue.host_task(x.read_write(), |mut x| x[0] += 1000).map(drop)
    })?;
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| (0..25).for_each(|_| drop(queue.replay(&graph).unwrap())));
        }
    });
    assert_eq!(x.to_vec()?, [100 * 1001]);
    Ok(())
}

#[test]
fn a_failure_takes_the_rest_of_its_replay_and_no_other() -> Result<()> {
    let _limit = common::time_limit();
    let (queue, [before, after], fails) = (Queue::new()?, numbered(1), Arc::new(AtomicBool::new(true)));
    let graph = queue.record(|queue| {
        queue.fill(before.discard_write(), 5)?;
        queue.host_task((), move |()| if fails.swap(false, Ordering::Relaxed) { Err("boom") } else { Ok(()) })?;
        queue.fill(after.discard_write(), 6).map(drop)
    })?;
    assert!(queue.replay(&graph)?.wait().unwrap_err().to_string().contains("boom"));
    assert_eq!(before.to_vec()?, [5]);
    assert!(after.to_vec().unwrap_err().to_string().contains("boom"));
    queue.replay(&graph)?.wait()?;
    assert_eq!(after.to_vec()?, [6]);
    Ok(())
}

#[test]
fn what_a_replay_could_not_repeat_is_refused() -> Result<()> {
    let _limit = common::time_limit();
    let (queue, [x]) = (Queue::new()?, numbered(1));
    let empty = queue.record(|_| Ok(()))?;
    let refusal = |body: &dyn Fn(&Queue) -> Result<()>| queue.record(body).unwrap_err().kind();
    assert_eq!(refusal(&|queue| queue.wait()), ErrorKind::Invalid);
    assert_eq!(refusal(&|queue| queue.replay(&empty).map(drop)), ErrorKind::Invalid);
    assert_eq!(refusal(&|queue| queue.submit(|h| h.host_task_once((), |()| ())).map(drop)), ErrorKind::Invalid);
    assert_eq!(refusal(&|queue| queue.fill(x.write(), 1).and_then(|_| x.host_read()).map(drop)), ErrorKind::Invalid);
    assert_eq!(refusal(&|queue| launch(queue, 1, &kernel("mix_in"), (x.write(), 1.0f32))), ErrorKind::Argument);

    let mut escaped = None;
    queue.record(|queue| {
        escaped = Some(queue.clone());
        Ok(())
    })?;
    assert_eq!(escaped.unwrap().fill(x.write(), 1).unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(x.to_vec()?, [0]);
    Ok(())
}

#[test]
fn a_graph_cannot_reach_a_slice_after_its_scope() -> Result<()> {
    let _limit = common::time_limit();
    let (queue, mut data) = (Queue::new()?, [1u32]);
    let graph = syclone::scope(|s| {
        let x = s.buffer_mut(&mut data);
        let graph = queue.record(|queue| launch(queue, 1, &kernel("mix_in"), (x.read_write(), 1u32)))?;
        queue.replay(&graph).map(|_| graph)
    })?;
    assert!(queue.replay(&graph).and_then(|event| event.wait()).is_err());
    assert_eq!(data, [32]);
    Ok(())
}

#[test]
fn a_graph_larger_than_the_memory_budget_replays() {
    common::Child::new().layer("imitate=nvidia").run(|| {
        const LEN: usize = 1 << 14;
        Queue::new().unwrap().device().set_memory_budget(Some(3 * 4 * LEN));
        replayed_like_submitted(LEN, |queue, buffers: &[_; 6]| {
            buffers.array_windows().try_for_each(|[a, b]| blend(queue, [a, a, b], 1u32))
        });
    });
}
