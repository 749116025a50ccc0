//! Scans: running totals.

use bytemuck::Pod;

use super::operator::Family;
use super::{Again, CPU_RUN, Elements, Operator, contiguous, group_size, scratch};
use crate::driver::Grid;
use crate::error::ensure;
use crate::memory::{Mode, Use};
use crate::schedule::Work;
use crate::{Accessor, ByValue, DeviceKind, Event, Handler, Local, Queue, Result, Writable};

/// As in cl/algorithm/scan.cl.
const INCLUSIVE: i32 = 1;
const EXCLUSIVE: i32 = 2;
/// The elements that an item of a GPU takes from each tile.
const RUN: usize = 8;

impl Handler<'_> {
    /// Sets each element of `output` to the total of `input` up to and including its own.
    ///
    /// The two have one length and no gaps, and are either the same elements or apart.
    ///
    /// ```
    /// # use syclone::prelude::*;
    /// let x = Buffer::from_vec(vec![1, 2, 3, 4]);
    /// Queue::new()?.inclusive_scan(x.read(), x.write(), &Operator::sum())?;
    /// assert_eq!(x.to_vec()?, [1, 3, 6, 10]);
    /// # Ok::<(), syclone::Error>(())
    /// ```
    pub fn inclusive_scan<T: Pod, const D: usize, M>(
        &mut self,
        input: Accessor<T, D, M>,
        output: Accessor<T, D, Writable>,
        operator: &Operator<T>,
    ) -> Result<()> {
        self.scan(input, output, operator, INCLUSIVE)
    }

    /// As [`inclusive_scan`](Self::inclusive_scan), without each element's own: the first is the identity.
    pub fn exclusive_scan<T: Pod, const D: usize, M>(
        &mut self,
        input: Accessor<T, D, M>,
        output: Accessor<T, D, Writable>,
        operator: &Operator<T>,
    ) -> Result<()> {
        self.scan(input, output, operator, EXCLUSIVE)
    }

    fn scan<T: Pod, const D: usize, M>(
        &mut self,
        input: Accessor<T, D, M>,
        output: Accessor<T, D, Writable>,
        operator: &Operator<T>,
        kind: i32,
    ) -> Result<()> {
        self.command.name.get_or_insert("scan".into());
        self.act(|handler| {
            let (device, code) = (handler.device(), &operator.code);
            let (input, output) =
                (contiguous(input.access)?, Use { mode: Mode::DiscardWrite, ..contiguous(output.access)? });
            let [count, room] = [&input, &output].map(|used| used.region.bytes() / size_of::<T>());
            ensure!(
                count == room,
                Shape,
                "a scan of {count} elements of {} does not fit {room} of {}",
                input.storage,
                output.storage
            );
            ensure!(
                !input.conflicts(&output) || input.window == output.window,
                Invalid,
                "a scan's input and output overlap in part in {}",
                input.storage
            );
            code.check(device)?;

            let (total, scan) = (code.kernel(Family::Scan, "total_blocks")?, code.kernel(Family::Scan, "scan_blocks")?);
            let (is_cpu, units) = (device.kind() == DeviceKind::Cpu, device.info().compute_units as usize);
            let size = group_size(scan.on(device)?, size_of::<T>(), if is_cpu { 1 } else { 256 })
                .min(total.on(device)?.info.max_work_group_size);
            let groups =
                if is_cpu { count.div_ceil(CPU_RUN) } else { (count / (size * RUN * 2)).min(16 * units) }.max(1);
            let identity = ByValue(bytemuck::pod_read_unaligned::<T>(&code.identity));
            let rest = |block: usize| (block, if is_cpu { block.max(1) } else { RUN }, identity, Local::<T>::new(size));
            let (block, first) = (count.div_ceil(groups).next_multiple_of(size * RUN), handler.command.uses.len());

            // The first step declares the input, and whichever needs the output first declares that.
            let (mut ops, input, output) = (Vec::new(), Elements(input, code.element), Elements(output, code.element));
            if groups == 1 {
                ops.extend_from_slice(&handler.describe(
                    Grid::groups(1, size),
                    &scan,
                    (input, output, Again(first), kind, rest(block)),
                )?);
            } else {
                let (totals, grid) =
                    (Elements(scratch(groups * size_of::<T>()), code.element), Grid::groups(groups, size));
                let carries = || Again(first + 1);
                ops.extend_from_slice(&handler.describe(grid, &total, (input, totals, rest(block)))?);
                ops.extend_from_slice(&handler.describe(
                    Grid::groups(1, size),
                    &scan,
                    (carries(), carries(), carries(), EXCLUSIVE, rest(groups)),
                )?);
                ops.extend_from_slice(&handler.describe(
                    grid,
                    &scan,
                    (Again(first), output, carries(), kind, rest(block)),
                )?);
            }
            Ok(Work::Device(ops.into()))
        })
    }
}

impl Queue {
    /// Submits [`Handler::inclusive_scan`].
    pub fn inclusive_scan<T: Pod, const D: usize, M>(
        &self,
        input: Accessor<T, D, M>,
        output: Accessor<T, D, Writable>,
        operator: &Operator<T>,
    ) -> Result<Event> {
        self.submit(|h| h.inclusive_scan(input, output, operator))
    }

    /// Submits [`Handler::exclusive_scan`].
    pub fn exclusive_scan<T: Pod, const D: usize, M>(
        &self,
        input: Accessor<T, D, M>,
        output: Accessor<T, D, Writable>,
        operator: &Operator<T>,
    ) -> Result<Event> {
        self.submit(|h| h.exclusive_scan(input, output, operator))
    }
}
