//! Testing an element-wise declaration. Half of the items run alone, twice: the second time the other half's
//! elements are changed. Those must stay untouched, and must make no difference.

use std::ops::Range;

use super::Sandbox;
use crate::Result;
use crate::driver::Grid;
use crate::error::ensure;
use crate::memory::Region;

pub fn check(sandbox: &Sandbox<'_>) -> Result<()> {
    let (launch, grid) = (sandbox.launch, sandbox.launch.grid);
    let axis = usize::from(grid.dimensions) - 1;
    let step = grid.local.map_or(1, |local| local[axis]);
    let half = grid.global[axis] / step / 2 * step;
    // Such a kernel would do other work in half a range.
    if half == 0 || launch.kernel.habits.sees_extent || sandbox.has_outside_effects() {
        return Ok(());
    }
    let declared: Vec<usize> = launch
        .args
        .iter()
        .filter_map(|arg| arg.pointee().filter(|(_, declared)| *declared))
        .map(|(index, _)| index)
        .collect();
    let place = |index: usize| sandbox.copies.iter().position(|copy| copy.uses.contains(&index));
    for items in [0..half, half..grid.global[axis]].into_iter().filter(|_| !declared.is_empty()) {
        let mut part = grid;
        (part.offset[axis], part.global[axis]) = (grid.offset[axis] + items.start, items.len());
        let before = sandbox.contents(0);
        let plain = sandbox.run(&part, &before)?;
        for (&index, number) in declared.iter().filter_map(|index| Some((index, place(*index)?))) {
            let (used, copy, (argument, size)) =
                (&sandbox.command.uses[index], &sandbox.copies[number], sandbox.argument(index));
            let Some(own) = own_bytes(&used.region, used.window.start, &part, size) else { continue };
            let others: Vec<usize> = used
                .region
                .runs()
                .flatten()
                .filter(|byte| !own.contains(byte))
                .map(|byte| copy.position(byte))
                .collect();
            // Another accessor to the same data may reach further, and rightly.
            if copy
                .uses
                .iter()
                .any(|other| !declared.contains(other) || sandbox.command.uses[*other].window != used.window)
            {
                continue;
            }
            let mut changed = before.clone();
            others.iter().for_each(|&at| changed[number][at] ^= 0x41);
            let mut outcome = sandbox.run(&part, &changed)?;
            let writes = others
                .iter()
                .any(|&at| plain[number][at] != before[number][at] || outcome[number][at] != changed[number][at]);
            others.iter().for_each(|&at| outcome[number][at] ^= 0x41);
            // Only element-wise results are compared: atomics may leave others different from run to run.
            let reads =
                declared.iter().filter_map(|index| place(*index)).any(|number| outcome[number] != plain[number]);
            ensure!(
                !writes && !reads,
                Check,
                "kernel `{}` declares its argument `{argument}` ({}) element-wise, but an item {} another's element",
                launch.kernel.name,
                used.storage,
                if writes { "writes" } else { "reads" }
            );
        }
    }
    Ok(())
}

/// The bytes from the first to the last element of `part`'s items, where the layout leaves no doubt.
fn own_bytes(region: &Region, start: usize, part: &Grid, size: usize) -> Option<Range<usize>> {
    let axis = usize::from(part.dimensions) - 1;
    let inner: usize = part.global[..axis].iter().product();
    let stride = match axis {
        0 if region.is_contiguous() => size,
        1 | 2 if region.extent[2 - axis] > 1 && region.extent[..2 - axis].iter().all(|&length| length == 1) => {
            region.pitch[2 - axis]
        }
        1 | 2 if region.extent[..2] == [1, 1] && region.bytes().is_multiple_of(inner * size) => inner * size,
        _ => return None,
    };
    Some(start + part.offset[axis] * stride..start + (part.offset[axis] + part.global[axis]) * stride)
}
