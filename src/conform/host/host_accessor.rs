//! The host's access to data: indexing, ranges, ordering and awaiting.

use std::iter::repeat;

use pollster::block_on;

use super::data::{Element, Model, Place, expect_number, expect_true, inside, parts, pattern};
use super::work::{Gate, add_one, append, expect_held, expect_traffic, invert, invert_view, number};
use crate::conform::case::{Case, Outcome, expect_all, expect_eq, expect_error};
use crate::{Buffer, ErrorKind, Queue};

pub fn cases() -> Vec<Case> {
    let plain = plain!("host_accessor";
        indexing, holds_writers_back, readers_share, own_wait_is_an_error, only_the_range_moves, discard_moves_nothing,
        awaited, dropped_future_holds_nothing,
    );
    [swept!("host_accessor"; ranged), plain].concat()
}

fn ranged<T: Element, const D: usize>(queue: &Queue) -> Outcome {
    Model::<T, D>::in_each(queue, &Place::all(queue), |model| {
        for (part, value) in parts::<D>().into_iter().zip(pattern::<T>(8, 5)) {
            invert_view(queue, model.buffer.read_write().range(inside::<D>()))?;
            model.invert(&inside());
            let mut guard = model.buffer.read_write().range(part.clone()).host()?;
            expect_eq("the shape", part.clone().map(|range| range.len()), guard.shape())?;
            expect_all(&format!("the range {part:?}"), &model.get(&part), &guard.to_vec())?;
            guard.rows_mut().for_each(|row| row.fill(value));
            model.set(&part, repeat(value));
        }
        Ok(())
    })
}

fn indexing(queue: &Queue) -> Outcome {
    let line = Buffer::<u32>::from_iter(0..60);
    let (grid, cube) = (line.reshape([6, 10])?, line.reshape([3, 4, 5])?);
    grid.host_write()?[[2, 3]] = 100;
    cube.write().range((1.., 1.., 1..)).host()?[[1, 2, 3]] = 200;
    invert(queue, line.read_write())?;
    let (line, grid, cube) = (line.host_read()?, grid.read().range((1.., 2..)).host()?, cube.host_read()?);
    expect_eq(
        "the elements",
        [!100, !200, !100, !37, !33],
        [line[23], line[59], grid[[1, 1]], grid[[2, 5]], cube[[1, 2, 3]]],
    )?;
    expect_true("only rows with no gaps are a slice", grid.as_slice().is_none() && cube.as_slice() == Some(&line[..]))
}

fn holds_writers_back(queue: &Queue) -> Outcome {
    let data = number(1);
    append(queue, &data, 2)?;
    let mut guard = data.host_write()?;
    expect_held("a kernel behind a guard", &append(queue, &data, 4)?)?;
    append(queue, &number(0), 1)?.wait()?;
    guard[0] = guard[0] * 10 + 3;
    drop(guard);
    expect_number(1234, &data)
}

fn readers_share(queue: &Queue) -> Outcome {
    let (data, out) = (number(4), number(0));
    let guards = [data.host_read()?, data.host_read()?];
    add_one(queue, data.read(), out.discard_write())?;
    expect_number(5, &out)?;
    expect_eq("the guards' values", [4, 4], guards.map(|guard| guard[0]))
}

fn own_wait_is_an_error(queue: &Queue) -> Outcome {
    let data = number(4);
    let guard = data.host_read()?;
    let event = append(queue, &data, 2)?;
    for result in [event.wait(), queue.wait(), data.host_write().map(drop)] {
        expect_error(result, ErrorKind::Deadlock, &["number"])?;
    }
    drop(guard);
    expect_number(42, &data)
}

fn only_the_range_moves(queue: &Queue) -> Outcome {
    let data = Buffer::<u32>::new(1000)?;
    invert(queue, data.read_write())?;
    expect_traffic(queue, "a write of ten elements", [0, 40], || {
        data.write().range(500..510).host()?[0] = 0;
        Ok(())
    })?;
    expect_traffic(queue, "the kernel after it", [40, 0], || invert(queue, data.read_write()).map(drop))?;
    expect_all("data", &[0, !0, 0], &data.host_read()?[499..502])
}

fn discard_moves_nothing(queue: &Queue) -> Outcome {
    let data = Buffer::<u32>::new(1000)?;
    invert(queue, data.read_write())?;
    expect_traffic(queue, "a discarding guard", [0, 0], || {
        data.discard_write().host()?.fill(4);
        Ok(())
    })?;
    append(queue, &data, 2)?;
    expect_all("data", &[42, 4], &data.host_read()?[..2])
}

/// An awaited guard belongs to no thread, so a wait behind it is no error.
fn awaited(queue: &Queue) -> Outcome {
    let data = number(1);
    let gate = Gate::new(queue, data.read_write())?;
    append(queue, &data, 2)?;
    let future = data.read_write().into_future();
    let later = append(queue, &data, 4)?;
    drop(gate);
    let mut guard = block_on(future)?;
    std::thread::spawn(move || guard[0] = guard[0].wrapping_mul(10).wrapping_add(3));
    later.wait()?;
    expect_number(1234, &data)
}

fn dropped_future_holds_nothing(queue: &Queue) -> Outcome {
    let data = number(4);
    let gate = Gate::new(queue, data.read())?;
    drop(data.read_write().into_future());
    append(queue, &data, 2)?;
    drop(gate);
    expect_number(42, &data)
}
