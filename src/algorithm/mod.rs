//! Reductions and scans, on the kernels of cl/algorithm/.
//!
//! The order of combining depends only on the device and the input's size, so the same input gives the same bits.

mod operator;
mod reduce;
mod scan;

use std::sync::LazyLock;

pub use operator::{Indexed, Integer, Operator};
pub use reduce::{Reducing, Reduction, launch_with_reductions};

use crate::error::ensure;
use crate::memory::{Access, ElementType, Mode, Region, Scalar, Storage, Use};
use crate::program::DeviceKernel;
use crate::queue::{Arguments, Binder};
use crate::{Kernel, Program, Result, Source};

/// The most elements that an item of a CPU takes. Mesa's llvmpipe silently ends an item's loops after 65,535 turns.
const CPU_RUN: usize = 1 << 15;

/// The built-in `copy` or `fill`, moving `unit` bytes for each item: a power of two up to 16.
pub fn transfer_kernel(name: &str, unit: usize) -> Result<Kernel> {
    static PROGRAMS: LazyLock<[Result<Program>; 5]> = LazyLock::new(|| {
        [1, 2, 4, 8, 16].map(|lanes| {
            let unit = ElementType::vector(Scalar::Uchar, lanes).name().unwrap_or_default();
            Program::new(Source::new(include_str!("../../cl/algorithm/transfer.cl")).define("UNIT", unit))
        })
    });
    PROGRAMS[unit.trailing_zeros() as usize].clone()?.kernel(name)
}

/// An accessor's elements as one run to read.
fn contiguous(access: Access) -> Result<Use> {
    let used = access.into_use()?;
    ensure!(
        used.region.is_contiguous(),
        Shape,
        "this part of {} has gaps between its rows; copy it to a buffer of its own first",
        used.storage
    );
    Ok(Use { region: Region::run(used.region.hull()), window: used.region.hull(), mode: Mode::Read, ..used })
}

/// The largest group up to `most` that a kernel allows, with `bytes` of local memory for each item.
fn group_size(kernel: &DeviceKernel, bytes: usize, most: usize) -> usize {
    let room = kernel.build.device.info().local_memory as usize / 2 / bytes;
    1 << most.min(kernel.info.max_work_group_size).min(room).max(1).ilog2()
}

/// Memory that lives for one command.
fn scratch(bytes: usize) -> Use {
    let storage = Storage::new(bytes, None);
    *storage.label.lock() = Some("partial results".into());
    storage.into()
}

/// A use of elements that are known only at run time, as a view of one dimension.
struct Elements(Use, ElementType);

impl Arguments for Elements {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.memory(Access::new(self.0), self.1, 1, true)
    }
}

/// A view that the command has a use for already: an earlier step's results.
struct Again(usize);

impl Arguments for Again {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.view_again(self.0);
        Ok(())
    }
}
