//! One launch over several queues.

use std::ops::Range;

use bytemuck::Pod;

use super::{Arguments, Handler, LaunchRange, give_offsets};
use crate::driver::Grid;
use crate::error::ensure;
use crate::{Accessor, Event, Kernel, Queue, Result};

/// The part of a range that one queue runs in a [`split`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chunk<const D: usize> {
    /// The queue's place in the list.
    pub index: usize,
    /// The global ids of its items. Only the first dimension is cut.
    pub items: [Range<usize>; D],
}

/// Runs one `parallel_for` over several queues, each with an equal share of the first dimension.
///
/// The kernel sees the same global ids and pointers as in one launch. `arguments` is called for each chunk,
/// and each accessor says what that needs: its [`own`](Accessor::own) elements, a
/// [`neighborhood`](Accessor::neighborhood), whole [`rows`](Accessor::rows), any part that it is
/// [`touching`](Accessor::touching), or by default everything. Only that moves to the chunk's device.
///
/// Chunks that would write what another uses are refused, and then none runs.
///
/// ```
/// # use syclone::prelude::*;
/// let queues = [Queue::new()?, Queue::new()?];
/// let source = "kernel void slope(global const int* x, global int* y) {
///     size_t i = get_global_id(0);
///     y[i] = x[i + 1] - x[i];
/// }";
/// let slope = Program::new(source)?.kernel("slope")?;
/// let (x, y) = (Buffer::from_vec(vec![0, 1, 4, 9, 16]), Buffer::<i32>::new(4)?);
/// // SAFETY: an item reads one element beyond its own, and writes its own.
/// unsafe { syclone::split(&queues, 4, &slope, |chunk| (x.read().neighborhood(chunk, 1), y.discard_write().own(chunk))) }?;
/// assert_eq!(y.to_vec()?, [1, 3, 5, 7]);
/// # Ok::<(), syclone::Error>(())
/// ```
///
/// # Safety
///
/// As for [`Handler::parallel_for`], with each chunk's items touching only what its accessors say.
pub unsafe fn split<const D: usize, A: Arguments>(
    queues: &[Queue],
    range: impl LaunchRange<D>,
    kernel: &Kernel,
    mut arguments: impl FnMut(&Chunk<D>) -> A,
) -> Result<Vec<Event>> {
    let (grid, name) = (range.grid(), kernel.name());
    ensure!(!queues.is_empty(), Invalid, "kernel `{name}` is split over no queues");
    let mut handlers: Vec<Handler<'_>> = Vec::new();
    for (index, queue) in queues.iter().enumerate() {
        let sees_extent = queues.len() > 1 && kernel.on(queue.device())?.habits.sees_extent;
        ensure!(
            !sees_extent,
            Invalid,
            "kernel `{name}` may ask for the size of its range or the id of its group, which a split changes; pass the size as an argument"
        );
        let part = share(&grid, D - 1, index, queues.len());
        let items = std::array::from_fn(|axis| {
            part.offset[D - 1 - axis]..part.offset[D - 1 - axis] + part.global[D - 1 - axis]
        });
        let mut handler = Handler::new(queue);
        handler.launch(part, kernel, arguments(&Chunk { index, items }))?;
        handler.finish()?;
        give_offsets(&mut handler.command.clone(), queue.device())?;
        for used in handler.command.uses.iter().filter(|used| used.needs_memory()) {
            used.storage.state.lock().admit(used)?;
            let clashes = |earlier: &Handler<'_>| {
                earlier.command.uses.iter().any(|other| other.needs_memory() && other.conflicts(used))
            };
            ensure!(
                !handlers.iter().any(clashes),
                Invalid,
                "two chunks of kernel `{name}` overlap in {}, and one writes; say what each needs, as with `own(chunk)`",
                used.storage
            );
        }
        handlers.push(handler);
    }
    handlers.iter_mut().map(|handler| handler.queue.run(handler)).collect()
}

/// One of `count` shares along `axis`, in whole work-groups. The last takes any rest, so that it is refused.
fn share(grid: &Grid, axis: usize, index: usize, count: usize) -> Grid {
    let (step, length) = (grid.local.map_or(1, |local| local[axis].max(1)), grid.global[axis]);
    let edge = |index: usize| {
        if index == count { length } else { ((length / step) as u128 * index as u128 / count as u128) as usize * step }
    };
    let mut part = *grid;
    (part.offset[axis], part.global[axis]) = (edge(index), edge(index + 1) - edge(index));
    part
}

/// What a chunk of a [`split`] needs. Each is clipped to the accessor's shape.
impl<T: Pod, const D: usize, M> Accessor<T, D, M> {
    /// The elements at the chunk's own ids.
    pub fn own(self, chunk: &Chunk<D>) -> Self {
        self.neighborhood(chunk, 0)
    }

    /// Its own elements, and those up to `reach` away in each dimension.
    pub fn neighborhood(self, chunk: &Chunk<D>, reach: usize) -> Self {
        let shape = self.shape();
        let grow = |axis: usize| {
            clip(
                chunk.items[axis].start.saturating_sub(reach)..chunk.items[axis].end.saturating_add(reach),
                shape[axis],
            )
        };
        self.touching(std::array::from_fn::<_, D, _>(grow))
    }

    /// All of the rows, or in three dimensions the slices, at the chunk's ids in the first dimension.
    pub fn rows<const E: usize>(self, chunk: &Chunk<E>) -> Self {
        let shape = self.shape();
        self.touching(std::array::from_fn::<_, D, _>(|axis| {
            if axis == 0 { clip(chunk.items[0].clone(), shape[0]) } else { 0..shape[axis] }
        }))
    }
}

fn clip(range: Range<usize>, length: usize) -> Range<usize> {
    range.start.min(length)..range.end.min(length)
}
