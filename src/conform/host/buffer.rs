//! Buffers: their making, their parts, their other types, and how their data comes back.

use super::data::{Element, Model, Place, count, expect_number, expect_true, inside, parts, pattern, shape};
use super::work::{Gate, add_one, append, expect_held, invert, invert_view, kernel, number};
use crate::conform::case::{Case, Outcome, expect_all, expect_eq, expect_error};
use crate::{Buffer, ErrorKind, NdRange, Queue};

pub fn cases() -> Vec<Case> {
    let plain = plain!("buffer";
        constructors, empty, large, sub_buffer_with_local_variables, disjoint_sub_buffers_are_independent,
        reinterpret, into_vec, write_back_can_be_turned_off, shared_slice_is_read_only, frozen, outlives_its_handle,
        empty_use_outlives_its_scope,
    );
    let offsets = vec![
        Case::new("buffer", "bytes_at_any_offset", pointer_at_any_offset::<u8>),
        Case::new("buffer", "longs_at_any_offset", pointer_at_any_offset::<u64>),
    ];
    [swept!("buffer"; new_reads_as_zero, sub_buffers), offsets, plain].concat()
}

fn new_reads_as_zero<T: Element, const D: usize>(queue: &Queue) -> Outcome {
    let zeros = vec![T::zeroed(); count(&shape::<D>())];
    expect_all("a buffer that no device has seen", &zeros, &Buffer::<T, D>::new(shape::<D>())?.to_vec()?)?;
    // The second round may get the memory of the first.
    for _ in 0..2 {
        let buffer = Buffer::<T, D>::new(shape::<D>())?;
        expect_eq("the shape and length", (shape::<D>(), zeros.len()), (buffer.shape(), buffer.len()))?;
        invert(queue, buffer.read_write())?;
        expect_all("inverted zeros", &vec![!T::zeroed(); zeros.len()], &buffer.to_vec()?)?;
    }
    Ok(())
}

fn sub_buffers<T: Element, const D: usize>(queue: &Queue) -> Outcome {
    Model::<T, D>::in_each(queue, &Place::buffers(), |model| {
        for part in parts::<D>() {
            let sub_buffer = model.buffer.sub_buffer(part.clone())?;
            invert_view(queue, sub_buffer.read_write())?;
            model.invert(&part);
            expect_all(&format!("the sub-buffer {part:?}"), &model.get(&part), &sub_buffer.to_vec()?)?;
        }
        let inner = model.buffer.sub_buffer(inside::<D>())?.sub_buffer([(); D].map(|()| 1..2))?;
        expect_eq("the row pitch", shape::<D>()[D - 1], inner.row_pitch())?;
        invert_view(queue, inner.read_write())?;
        model.invert(&[(); D].map(|()| 2..3));
        Ok(())
    })
}

/// Offsets on and beside every alignment that drivers ask for.
const OFFSETS: [usize; 12] = [0, 1, 2, 3, 16, 31, 32, 64, 127, 128, 256, 512];

fn pointer_at_any_offset<T: Element>(queue: &Queue) -> Outcome {
    Model::<T, 1>::in_each(queue, &Place::buffers(), |model| {
        for part in OFFSETS.map(|start| start..start + 37) {
            invert(queue, model.buffer.sub_buffer(part.clone())?.read_write())?;
            model.invert(&[part]);
        }
        Ok(())
    })
}

fn sub_buffer_with_local_variables(queue: &Queue) -> Outcome {
    let reverse = kernel(queue, "reverse_eight")?;
    Model::<u32, 1>::in_each(queue, &Place::all(queue), |model| {
        for part in OFFSETS.map(|start| start..start + 8) {
            let eight = model.buffer.sub_buffer(part.clone())?;
            // SAFETY: the kernel touches eight elements.
            unsafe { queue.parallel_for(NdRange::new(8, 8), &reverse, eight.read_write()) }?;
            model.expected[part].reverse();
        }
        Ok(())
    })
}

fn disjoint_sub_buffers_are_independent(queue: &Queue) -> Outcome {
    let data = Buffer::from_vec(vec![1, 2, 3]);
    let (middle, last) = (data.sub_buffer(1..2)?, data.sub_buffer(2..)?);
    let gate = Gate::new(queue, middle.read_write())?;
    let behind = append(queue, &middle, 5)?;
    append(queue, &last, 6)?;
    expect_number(36, &last)?;
    expect_held("the kernel on the held part", &behind)?;
    drop(gate);
    expect_all("data", &[1, 25, 36], &data.to_vec()?)
}

fn constructors(queue: &Queue) -> Outcome {
    for buffer in [Buffer::from_vec(vec![1, 2]), Buffer::from_slice(&[1, 2]), vec![1, 2].into(), (1..3).collect()] {
        append(queue, &buffer.clone().named("pair"), 3)?;
        expect_eq("the label and the data", ("pair".into(), vec![13, 2]), (buffer.name(), buffer.to_vec()?))?;
    }
    Ok(())
}

fn empty(queue: &Queue) -> Outcome {
    let (line, grid) = (Buffer::<u32>::from_vec(Vec::new()), Buffer::<u32, 2>::new([3, 0])?);
    invert(queue, line.read_write())?;
    invert_view(queue, grid.read_write())?;
    queue.fill(grid.write(), 1)?;
    queue.copy(grid.read(), line.write())?;
    expect_true("both are empty", line.is_empty() && grid.to_vec()?.is_empty() && line.into_vec()?.is_empty())
}

/// Big enough to be used in place, or moved in stages.
fn large(queue: &Queue) -> Outcome {
    const LEN: usize = (5 << 17) + 3;
    Place::buffers().into_iter().try_for_each(|place| {
        Model::<u64, 1>::with(queue, place, [LEN], 0, &mut |model| {
            queue.prefetch(model.buffer.read())?;
            for part in [0..9, LEN / 2..LEN / 2 + 9, LEN - 9..LEN] {
                invert_view(queue, model.buffer.read_write().range(part.clone()))?;
                model.invert(&[part]);
            }
            Ok(())
        })
    })
}

fn reinterpret(queue: &Queue) -> Outcome {
    Model::<u64, 1>::in_each(queue, &Place::all(queue), |model| {
        let bytes = model.buffer.sub_buffer(1..7)?.reinterpret::<u8, 2>([4, 12])?;
        invert_view(queue, bytes.read_write().range((1..3, 5..6)))?;
        invert(queue, bytes.reinterpret::<u32, 3>([2, 3, 2])?.reshape(12)?.read_write().range(10..))?;
        let expected: &mut [u8] = bytemuck::cast_slice_mut(&mut model.expected[1..7]);
        [17, 29].into_iter().chain(40..48).for_each(|offset| expected[offset] ^= 0xff);
        expect_all("the bytes", expected, &bytes.to_vec()?)
    })
}

fn into_vec(queue: &Queue) -> Outcome {
    let elements = vec![1u32, 2];
    let (address, buffer) = (elements.as_ptr(), Buffer::from_vec(elements));
    append(queue, &buffer, 3)?;
    expect_all("a second handle's vector", &[13, 2], &buffer.clone().into_vec()?)?;
    expect_all("a part's vector", &[2], &buffer.sub_buffer(1..)?.into_vec()?)?;
    append(queue, &buffer, 4)?;
    let elements = buffer.into_vec()?;
    expect_eq("the last handle's vector and its address", (&[134, 2][..], address), (&elements, elements.as_ptr()))?;

    let fresh = Buffer::new(2)?;
    append(queue, &fresh, 7)?;
    expect_all("the vector of a buffer made from a shape", &[7, 0], &fresh.into_vec()?)
}

fn write_back_can_be_turned_off(queue: &Queue) -> Outcome {
    let (mut scratch, mut kept, out) = ([1], [1], number(0));
    let before = queue.device().memory_stats().downloaded;
    crate::scope(|scope| {
        let (scratch, kept) = (scope.buffer_mut(&mut scratch), scope.buffer_mut(&mut kept));
        scratch.set_write_back(false);
        kept.set_write_back(false);
        kept.set_write_back(true);
        Ok(append(queue, &scratch, 2).and(add_one(queue, scratch.read(), out.write())).and(append(queue, &kept, 5)))
    })??;
    expect_true("only one slice came back", queue.device().memory_stats().downloaded - before <= 4)?;
    expect_eq("the slice with write-back", [15], kept)?;
    expect_number(13, &out)
}

fn shared_slice_is_read_only(queue: &Queue) -> Outcome {
    let (input, mut output) = (pattern::<u32>(20_000, 0), [0; 4]);
    let escaped = crate::scope(|scope| {
        let input = scope.buffer(&input[1..]);
        Ok(expect_error(queue.fill(input.write(), 0), ErrorKind::Invalid, &[])
            .and(add_one(queue, input.read(), scope.buffer_mut(&mut output).write()))
            .map(|_| input))
    })??;
    expect_all("the output", &[1, 2, 3, 4].map(|index| input[index] + 1), &output)?;
    expect_error(escaped.to_vec(), ErrorKind::Invalid, &["scope"])
}

/// Nothing orders the end of the scope after a command that touches none of the slice.
fn empty_use_outlives_its_scope(queue: &Queue) -> Outcome {
    let (mut slice, out) = ([1u32; 4], number(4));
    let gate = Gate::new(queue, out.read_write())?;
    crate::scope(|scope| {
        let nothing = scope.buffer_mut(&mut slice).sub_buffer(2..2)?;
        queue
            .host_task((nothing.write(), out.read_write()), |(nothing, mut out)| out[0] += 1 + nothing.len() as u32)?;
        Ok(add_one(queue, nothing.read(), out.write()))
    })??;
    drop(gate);
    expect_number(5, &out)
}

fn frozen(queue: &Queue) -> Outcome {
    let (table, out) = (number(1), number(0));
    append(queue, &table, 2)?;
    let frozen = table.freeze();
    drop(frozen.clone());
    expect_error(queue.fill(table.write(), 0), ErrorKind::Invalid, &["number"])?;
    expect_error(table.host_write(), ErrorKind::Invalid, &["number"])?;
    add_one(queue, frozen.read(), out.discard_write())?;
    drop(frozen);
    append(queue, &table, 3)?;
    expect_number(13, &out).and(expect_number(123, &table))
}

fn outlives_its_handle(queue: &Queue) -> Outcome {
    expect_to_outlive(queue, Buffer::new(1)?)
}

/// Drops the last handle to a zero while the commands on it are held.
pub fn expect_to_outlive(queue: &Queue, zero: Buffer<u32>) -> Outcome {
    let (gate, out) = (Gate::new(queue, zero.read_write())?, number(0));
    append(queue, &zero, 6)?;
    add_one(queue, zero.read(), out.discard_write())?;
    drop(zero);
    drop(gate);
    expect_number(7, &out)
}
