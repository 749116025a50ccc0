//! The shapes of launches, row-major as in SYCL, and their limits.

use crate::driver::Grid;
use crate::error::ensure;
use crate::program::DeviceKernel;
use crate::{Result, Shape};

/// Not every driver counts items in more than 32 bits.
const MOST_ITEMS: usize = u32::MAX as usize;

/// The items of a launch: a `usize`, an array of 1 to 3 lengths, or an [`NdRange`].
///
/// Ranges are row-major, so the last length varies fastest: `[a, b, c]` reaches the kernel as OpenCL's
/// `{c, b, a}`, and `get_global_id(0)` counts along `c`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the range of a launch",
    note = "pass a `usize`, an array such as `[rows, columns]`, or an `NdRange`"
)]
pub trait LaunchRange<const D: usize> {
    #[doc(hidden)]
    fn grid(self) -> Grid;
}

/// A range cut into work-groups, whose lengths must divide its own.
///
/// ```
/// let tiles = syclone::NdRange::new([64, 128], [8, 16]);
/// assert_eq!(tiles.groups(), [8, 8]);
/// assert_eq!(syclone::NdRange::covering(100, 32).global, [128]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange<const D: usize> {
    /// The items in all.
    pub global: [usize; D],
    /// The items of one group.
    pub local: [usize; D],
}

impl<const D: usize> NdRange<D> {
    /// `global` items in groups of `local`.
    pub fn new(global: impl Shape<D>, local: impl Shape<D>) -> Self {
        Self { global: global.lengths(), local: local.lengths() }
    }

    /// As many whole groups as cover `items`. The kernel must skip the items beyond.
    pub fn covering(items: impl Shape<D>, local: impl Shape<D>) -> Self {
        let (items, local) = (items.lengths(), local.lengths());
        let global =
            std::array::from_fn(|axis| items[axis].checked_next_multiple_of(local[axis].max(1)).unwrap_or(usize::MAX));
        Self { global, local }
    }

    /// The number of groups along each dimension.
    pub fn groups(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.global[axis] / self.local[axis].max(1))
    }
}

#[inline]
fn reversed<const D: usize>(lengths: [usize; D]) -> [usize; 3] {
    const { assert!(D >= 1 && D <= 3, "a range has 1 to 3 dimensions") };
    std::array::from_fn(|axis| if axis < D { lengths[D - 1 - axis] } else { 1 })
}

impl LaunchRange<1> for usize {
    #[inline]
    fn grid(self) -> Grid {
        Grid::line(self)
    }
}

impl<const D: usize> LaunchRange<D> for [usize; D] {
    #[inline]
    fn grid(self) -> Grid {
        Grid { dimensions: D as u8, global: reversed(self), local: None, offset: [0; 3] }
    }
}

impl<const D: usize> LaunchRange<D> for NdRange<D> {
    #[inline]
    fn grid(self) -> Grid {
        Grid { local: Some(reversed(self.local)), ..self.global.grid() }
    }
}

/// Refuses what the device would, and takes the group size that the kernel requires.
#[inline]
pub fn check(grid: &mut Grid, kernel: &DeviceKernel) -> Result<()> {
    let (name, device) = (&kernel.name, kernel.build.device);
    let dimensions = usize::from(grid.dimensions);
    let shown = |lengths: [usize; 3]| lengths[..dimensions].iter().rev().copied().collect::<Vec<_>>();
    ensure!(
        grid.items() <= MOST_ITEMS,
        Shape,
        "the range {:?} of kernel `{name}` passes the limit of {MOST_ITEMS} items",
        shown(grid.global)
    );
    if let Some(required) = kernel.info.required_work_group_size {
        let local = *grid.local.get_or_insert(reversed(required));
        ensure!(
            local == reversed(required),
            Shape,
            "kernel `{name}` requires work-groups of {required:?}, not {:?}",
            shown(local)
        );
    }
    let Some(local) = grid.local else { return Ok(()) };
    let divides = (0..3).all(|axis| local[axis] > 0 && grid.global[axis].is_multiple_of(local[axis]));
    ensure!(
        divides,
        Shape,
        "the work-group {:?} of kernel `{name}` does not divide the range {:?}; see `NdRange::covering`",
        shown(local),
        shown(grid.global)
    );
    let (items, most) = (Grid { global: local, ..*grid }.items(), kernel.info.max_work_group_size);
    ensure!(
        items <= most,
        Shape,
        "a work-group of {items} items passes the limit of {most} for kernel `{name}` on {device}"
    );
    let sizes = reversed(device.info().max_work_item_sizes);
    let fits = (0..3).all(|axis| local[axis] <= sizes[axis]);
    ensure!(
        fits,
        Shape,
        "the work-group {:?} of kernel `{name}` passes the limit of {:?} on {device}",
        shown(local),
        shown(sizes)
    );
    Ok(())
}
