//! Accessors as kernels' arguments: modes, ranges, views and placement.

use super::data::{Element, Model, Place, expect_number, inside, parts, pattern, shape};
use super::work::{Gate, add_one, append, expect_held, expect_traffic, invert, invert_view, kernel, number};
use crate::conform::case::{Case, Outcome, expect_all, expect_eq};
use crate::{Buffer, Queue, Unchecked};

pub fn cases() -> Vec<Case> {
    let plain = plain!("accessor";
        write_keeps_the_rest, discard_write_keeps_what_is_outside, two_accessors_to_one_buffer, ranges_nest,
        readers_are_independent, touching_narrows_the_dependency, on_host_makes_no_copy, only_the_range_moves,
        unchecked_read, view_knows_shape_and_offset,
    );
    [swept!("accessor"; whole, ranged_view, view_on_host), plain].concat()
}

fn whole<T: Element, const D: usize>(queue: &Queue) -> Outcome {
    Model::<T, D>::in_each(queue, &Place::buffers(), |model| {
        for accessor in [model.buffer.read_write(), model.buffer.write()] {
            invert(queue, accessor)?;
            model.invert(&parts()[0]);
            model.check("through a pointer")?;
        }
        Ok(())
    })
}

fn ranged_view<T: Element, const D: usize>(queue: &Queue) -> Outcome {
    Model::<T, D>::in_each(queue, &Place::buffers(), |model| {
        parts::<D>().into_iter().try_for_each(|part| {
            let accessor = model.buffer.read_write().range(part.clone());
            expect_eq("the accessor's shape", part.clone().map(|range| range.len()), accessor.shape())?;
            invert_view(queue, accessor)?;
            model.invert(&part);
            model.check(part)
        })
    })
}

fn view_on_host<T: Element, const D: usize>(queue: &Queue) -> Outcome {
    Model::<T, D>::in_each(queue, &Place::buffers(), |model| {
        for part in parts::<D>() {
            invert_view(queue, model.buffer.read_write().range(part.clone()).on_host())?;
            invert_view(queue, model.buffer.read_write().range(inside::<D>()))?;
            model.invert(&part);
            model.invert(&inside());
        }
        Ok(())
    })
}

fn view_knows_shape_and_offset(queue: &Queue) -> Outcome {
    describe::<1>(queue).and(describe::<2>(queue)).and(describe::<3>(queue))
}

fn describe<const D: usize>(queue: &Queue) -> Outcome {
    let (describe, data) = (kernel(queue, "describe")?, Buffer::<u32, D>::new(shape::<D>())?);
    for part in parts::<D>() {
        let out = Buffer::<u64>::new(2 * D)?;
        // SAFETY: the kernel writes two numbers for each dimension.
        unsafe { queue.single_task(&describe, (data.read().range(part.clone()), D, out.write())) }?;
        let expected = [part.clone().map(|range| range.len() as u64), part.map(|range| range.start as u64)];
        expect_all("the sizes and offsets", &expected.concat(), &out.to_vec()?)?;
    }
    Ok(())
}

fn write_keeps_the_rest(queue: &Queue) -> Outcome {
    let data = Buffer::from_vec(vec![5, 6, 7]);
    add_one(queue, number(0).read(), data.write())?;
    expect_all("data", &[1, 6, 7], &data.to_vec()?)
}

fn discard_write_keeps_what_is_outside(queue: &Queue) -> Outcome {
    Model::<u32, 1>::in_each(queue, &Place::buffers(), |model| {
        for start in [0, 1, 32, 128, 599] {
            add_one(queue, Buffer::from_vec(vec![3, 4]).read(), model.buffer.discard_write().range(start..start + 2))?;
            model.expected[start..start + 2].copy_from_slice(&[4, 5]);
        }
        Ok(())
    })
}

/// The kernel reads what it has just written through its other argument.
fn two_accessors_to_one_buffer(queue: &Queue) -> Outcome {
    let data = Buffer::from_vec(vec![10, 0, 0, 0, 0]);
    add_one(queue, data.read().range(..4), data.write().range(1..))?;
    expect_all("data", &[10, 11, 12, 13, 14], &data.to_vec()?)
}

fn ranges_nest(queue: &Queue) -> Outcome {
    Model::<u32, 2>::in_each(queue, &[Place::Host], |model| {
        invert_view(queue, model.buffer.read_write().range((2.., 3..=15)).range((1..4, ..2)))?;
        model.invert(&[3..6, 3..5]);
        Ok(())
    })
}

fn readers_are_independent(queue: &Queue) -> Outcome {
    let (data, out) = (number(4), number(0));
    let gate = Gate::new(queue, data.read())?;
    add_one(queue, data.read(), out.discard_write())?;
    expect_number(5, &out)?;
    expect_held("a writer behind a reader", &append(queue, &data, 2)?)?;
    drop(gate);
    expect_number(42, &data)
}

fn touching_narrows_the_dependency(queue: &Queue) -> Outcome {
    let (data, append) = (Buffer::from_vec(vec![4u32, 9]), kernel(queue, "append")?);
    let held = data.read_write().range(1..).host()?;
    // SAFETY: the kernel touches the first element.
    unsafe { queue.single_task(&append, (data.read_write().touching(..1), 2u32)) }?.wait()?;
    drop(held);
    expect_all("data", &[42, 9], &data.to_vec()?)
}

fn on_host_makes_no_copy(queue: &Queue) -> Outcome {
    let (data, out) = (Buffer::from_vec(vec![6; 1000]), Buffer::new(1000)?);
    expect_traffic(queue, "data on the host", [0, 0], || {
        add_one(queue, data.read().on_host(), out.discard_write()).map(drop)
    })?;
    expect_all("out", &[7; 1000], &out.to_vec()?)
}

fn only_the_range_moves(queue: &Queue) -> Outcome {
    let data = Buffer::from_vec(pattern::<u32>(64 * 64, 0)).reshape([64, 64])?;
    let block = || data.read_write().range([8..18, 30..35]);
    expect_traffic(queue, "a block", [200, 0], || invert_view(queue, block()).map(drop))?;
    expect_traffic(queue, "the same block again", [0, 0], || invert_view(queue, block()).map(drop))?;
    expect_traffic(queue, "a read of two rows", [0, 40], || Ok(data.read().range((8..10, ..)).host().map(drop)?))?;
    expect_traffic(queue, "a read of all", [0, 160], || expect_all("data", &pattern(64 * 64, 0), &data.to_vec()?))
}

fn unchecked_read(queue: &Queue) -> Outcome {
    let (data, invert) = (number(4), kernel(queue, "invert_uint")?);
    // SAFETY: with a count of zero the kernel writes nothing.
    unsafe { queue.single_task(&invert, (Unchecked(data.read()), 0u32)) }?.wait()?;
    expect_number(4, &data)
}
