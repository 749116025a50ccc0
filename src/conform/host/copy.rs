//! The handler's copies: between every two places, of runs and of boxes.

use super::data::{Data, Model, Part, Place, inside, inverted, parts, pattern, shape};
use super::work::{expect_traffic, invert};
use crate::conform::case::{Case, Outcome, expect_all};
use crate::{Buffer, Queue, UsmKind};

/// USM stands for each backing that the device has.
type Places = fn(&Queue) -> Vec<Place>;

const ENDS: [(&str, Places); 6] = [
    ("host", |_| vec![Place::Host]),
    ("device", |_| vec![Place::Device]),
    ("slice", |_| vec![Place::Slice]),
    ("device_usm", |queue| Place::usm(queue, UsmKind::Device)),
    ("host_usm", |queue| Place::usm(queue, UsmKind::Host)),
    ("shared_usm", |queue| Place::usm(queue, UsmKind::Shared)),
];

pub fn cases() -> Vec<Case> {
    let directions = ENDS.into_iter().flat_map(|from| ENDS.map(|to| direction(from, to))).collect();
    let odd = Case::new("handler", "copy_parts_3_bytes", copy_parts::<[u8; 3], 2>);
    let plain = plain!("handler"; copy_within_a_buffer, copy_packs_and_unpacks, copy_needs_no_other_transfer);
    [directions, swept!("handler"; copy_parts), vec![odd], plain].concat()
}

fn direction((from_name, sources): (&str, Places), (to_name, targets): (&str, Places)) -> Case {
    Case::new("handler", format!("copy_{from_name}_to_{to_name}"), move |queue| {
        sources(queue).into_iter().try_for_each(|from| {
            targets(queue).into_iter().try_for_each(|to| {
                between::<u32, 1>(queue, from, to, &[inside()])?;
                between::<u32, 2>(queue, from, to, &[inside()])?;
                between::<u32, 3>(queue, from, to, &[inside()])
            })
        })
    })
}

/// Copies each part to another offset in a target with other pitches.
fn between<T: Data, const D: usize>(queue: &Queue, from: Place, to: Place, parts: &[Part<D>]) -> Outcome {
    Model::<T, D>::with(queue, from, shape(), 1, &mut |source| {
        Model::with(queue, to, shape().map(|length| length + 3), 2, &mut |target| {
            parts.iter().try_for_each(|part| {
                let moved = part.clone().map(|range| range.start + 2..range.end + 2);
                queue.copy(source.buffer.read().range(part.clone()), target.buffer.write().range(moved.clone()))?;
                target.set(&moved, source.get(part));
                target.check(format_args!("after a copy of {part:?} from {from:?}"))
            })
        })
    })
}

fn copy_parts<T: Data, const D: usize>(queue: &Queue) -> Outcome {
    let directions = [(Place::Host, Place::Device), (Place::Device, Place::Device), (Place::Device, Place::Slice)];
    directions.into_iter().try_for_each(|(from, to)| between::<T, D>(queue, from, to, &parts()))
}

/// Side by side, the rows of two boxes interleave though they don't overlap.
fn copy_within_a_buffer(queue: &Queue) -> Outcome {
    Model::<u32, 2>::in_each(queue, &Place::all(queue), |model| {
        for (from, to) in [([0..2, 0..21], [7..9, 0..21]), ([1..5, 2..7], [2..6, 9..14])] {
            queue.copy(model.buffer.read().range(from.clone()), model.buffer.write().range(to.clone()))?;
            model.set(&to, model.get(&from));
        }
        let last_row = model.buffer.sub_buffer((8.., 1..))?.reshape(20)?;
        queue.copy(model.buffer.read().range([1..5, 2..7]), last_row.write())?;
        model.set(&[8..9, 1..21], model.get(&[1..5, 2..7]));
        Ok(())
    })
}

fn copy_packs_and_unpacks(queue: &Queue) -> Outcome {
    Model::<u32, 3>::in_each(queue, &Place::all(queue), |model| {
        let (from, to) = (inside::<3>(), inside::<3>().map(|range| range.start + 1..range.end + 1));
        let packed = Buffer::<u32>::new(model.get(&from).len())?;
        queue.copy(model.buffer.read().range(from.clone()), packed.discard_write())?;
        invert(queue, packed.read_write())?;
        queue.copy(packed.read(), model.buffer.write().range(to.clone()))?;
        model.set(&to, inverted(&model.get(&from)));
        Ok(())
    })
}

fn copy_needs_no_other_transfer(queue: &Queue) -> Outcome {
    let (input, mut output, middle) = (pattern::<u32>(1000, 0), [0; 1000], Buffer::<u32>::new(1000)?);
    expect_traffic(queue, "what two copies fetch first", [0, 0], || {
        crate::scope(|scope| {
            queue.copy(scope.buffer(&input).read().range(100..200), middle.write().range(..100))?;
            queue.copy(middle.read().range(5..15), scope.buffer_mut(&mut output).write().range(..10))
        })?;
        Ok(())
    })?;
    expect_all("the output", &[&input[105..115], &[0; 990]].concat(), &output)
}
