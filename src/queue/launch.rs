//! Kernel launches.

use std::sync::Arc;

use super::{Arguments, Binder, Handler, LaunchRange, range};
use crate::algorithm::launch_with_reductions;
use crate::driver::Grid;
use crate::error::ensure;
use crate::memory::{Placement, Use};
use crate::program::{DeviceKernel, Style, Wrapper};
use crate::schedule::{Arg, Command, Launch, Op, Ops, Work};
use crate::{Device, Kernel, Result};

impl Handler<'_> {
    /// Runs `kernel` once for each item of `range`. An empty range runs nothing, and keeps its edges.
    ///
    /// The arguments are checked against the kernel's signature, and their accessors order the command.
    ///
    /// # Safety
    ///
    /// The kernel must be free of data races and undefined behaviour. It must touch only what its accessors
    /// cover, as their modes allow, and write every element of one that is `discard_write`.
    #[inline]
    pub unsafe fn parallel_for<const D: usize>(
        &mut self,
        range: impl LaunchRange<D>,
        kernel: &Kernel,
        arguments: impl Arguments,
    ) -> Result<()> {
        self.launch(range.grid(), kernel, arguments)
    }

    /// Runs `kernel` once.
    ///
    /// # Safety
    ///
    /// As for [`parallel_for`](Self::parallel_for).
    #[inline]
    pub unsafe fn single_task(&mut self, kernel: &Kernel, arguments: impl Arguments) -> Result<()> {
        self.launch(Grid::line(1), kernel, arguments)
    }

    #[inline]
    pub(crate) fn launch(&mut self, grid: Grid, kernel: &Kernel, arguments: impl Arguments) -> Result<()> {
        self.act(|handler| handler.describe(grid, kernel, arguments).map(Work::Device))
    }

    /// The steps of one launch, whose uses join the command's.
    #[inline]
    pub(crate) fn describe(&mut self, grid: Grid, kernel: &Kernel, arguments: impl Arguments) -> Result<Ops> {
        let kernel = kernel.on(self.device())?;
        let mut binder = Binder::new(kernel, &mut self.command);
        arguments.bind(&mut binder)?;
        let (launch, reductions) = finish(binder, kernel, grid)?;
        if !reductions.is_empty() {
            return launch_with_reductions(self, launch, reductions).map(Ops::from);
        }
        if launch.grid.items() == 0 {
            self.command.name.get_or_insert_with(|| kernel.name.to_string().into());
            self.command.uses.iter_mut().for_each(Use::order_only);
            return Ok(Vec::new().into());
        }
        Ok(Ops::One(Op::Launch(launch)))
    }
}

#[inline]
fn finish(
    binder: Binder<'_>,
    kernel: &Arc<DeviceKernel>,
    mut grid: Grid,
) -> Result<(Launch, Vec<crate::algorithm::Reducing>)> {
    binder.check_count()?;
    range::check(&mut grid, kernel)?;
    let launch = Launch { kernel: kernel.clone(), args: binder.args, grid };
    launch.check_local_memory(binder.local_bytes)?;
    Ok((launch, binder.reductions))
}

impl Launch {
    /// `arguments` is the bytes that its arguments take.
    #[inline]
    pub fn check_local_memory(&self, arguments: usize) -> Result<()> {
        let (name, device) = (&self.kernel.name, self.kernel.build.device);
        let (bytes, most) =
            (self.kernel.info.local_memory.saturating_add(arguments as u64), device.info().local_memory);
        ensure!(bytes <= most, Shape, "kernel `{name}` needs {bytes} bytes of local memory, but {device} has {most}");
        Ok(())
    }
}

/// A memory object can be passed only from an aligned offset. For any other, the kernel is called from a
/// wrapper that adds the offset, or where that is not legal, works on a copy that starts there.
#[inline]
pub fn give_offsets(command: &mut Command, device: Device) -> Result<()> {
    let is_unaligned = |used: &Use| {
        used.window.start != 0
            && !(device.capabilities().has_sub_buffers
                && used.window.start.is_multiple_of(device.info().base_alignment))
            && used.needs_memory()
            && (used.placement == Placement::Object || !used.storage.is_pointer_on(device))
    };
    if !command.uses.iter().any(is_unaligned) {
        return Ok(());
    }
    let unaligned = |launch: &Launch, uses: &[Use]| -> Vec<usize> {
        let direct =
            launch.args.iter().filter_map(|arg| if let Arg::Memory { index, .. } = arg { Some(*index) } else { None });
        direct.filter(|&index| is_unaligned(&uses[index])).collect()
    };
    let mut ops = command.ops().to_vec();
    for op in &mut ops {
        let Op::Launch(launch) = op else { continue };
        let indices = unaligned(launch, &command.uses);
        match launch.kernel.why_not_callable() {
            _ if indices.is_empty() => {}
            None => {
                let mut wrapper = Wrapper::new(Style::Single);
                wrapper.call(launch, false, &[]);
                *launch = wrapper.finish(launch.grid)?;
            }
            Some(reason) => {
                indices.into_iter().try_for_each(|index| stage(&mut command.uses, index, launch, reason))?
            }
        }
    }
    if matches!(command.work, Work::Device(_)) {
        command.work = Work::Device(ops.into());
    }
    Ok(())
}

fn stage(uses: &mut [Use], index: usize, launch: &Launch, reason: &str) -> Result<()> {
    let used = uses[index].clone();
    for other in uses.iter_mut().filter(|other| other.window == used.window && other.shares_storage(&used)) {
        other.staged = true;
    }
    ensure!(
        !uses.iter().any(|other| other.window != used.window && other.conflicts(&used)),
        Unsupported,
        "kernel `{}` gets overlapping parts of {} at an offset that the device can't align, and {reason}; or take them as `SYCLONE_VIEW`s",
        launch.kernel.name,
        used.storage
    );
    Ok(())
}
