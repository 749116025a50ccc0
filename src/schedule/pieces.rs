//! How a plain range reaches the driver.

use super::{Arg, Launch};
use crate::DeviceKind;
use crate::driver::Grid;

const SMALLEST_SPLIT: usize = 1 << 13;
const GPU_GROUP: usize = 256;

/// The one or two grids that run a launch.
#[inline]
pub fn pieces(launch: &Launch) -> (Grid, Option<Grid>) {
    let (body, rest) = split_awkward(launch);
    let device = launch.kernel.build.device;
    if body.local.is_some() || device.kind() != DeviceKind::Gpu {
        return (body, rest);
    }
    // NVIDIA's driver takes longer to choose a group size than to launch.
    let most = GPU_GROUP.min(launch.kernel.info.max_work_group_size);
    let grouped = |grid: Grid| grid.grouped(most, device.info().max_work_item_sizes, false);
    (grouped(body), rest.map(grouped))
}

/// A prime range has only groups of one item. For a kernel that can't tell, the round part and the rest
/// become two launches.
#[inline]
fn split_awkward(launch: &Launch) -> (Grid, Option<Grid>) {
    let (mut body, mut rest) = (launch.grid, launch.grid);
    let is_blind = || launch.kernel.habits.is_blind() && !launch.args.iter().any(|arg| matches!(arg, Arg::Local(_)));
    if body.items() < SMALLEST_SPLIT || body.local.is_some() || !is_blind() {
        return (body, None);
    }
    let Some(axis) = body.global.iter().position(|&length| length > 64) else { return (body, None) };
    let length = body.global[axis];
    let multiple = if length >= 4096 { 1024 } else { 32 };
    if length.is_multiple_of(multiple.min(256)) {
        return (body, None);
    }
    body.global[axis] = length / multiple * multiple;
    (rest.offset[axis], rest.global[axis]) = (rest.offset[axis] + body.global[axis], length % multiple);
    (body, Some(rest))
}
