//! Reductions. Each is a reduction variable of some kernel: the user's, or a built-in one over an array.
//!
//! A generated wrapper gives each item a slot, and folds each group's slots into one result. While there
//! are several groups, the built-in kernel then reduces their results.

use std::sync::Arc;

use bytemuck::Pod;

use super::operator::{Family, OperatorCode};
use super::{Again, Elements, Operator, scratch};
use crate::driver::Grid;
use crate::error::{ensure, error};
use crate::memory::Use;
use crate::program::{Fold, Style, Wrapper};
use crate::queue::{Arguments, Binder};
use crate::schedule::{Arg, Launch, Op, Work};
use crate::{Accessor, DeviceKind, Event, Handler, Queue, Result, Writable};

/// A reduction variable, to pass to a kernel as a `local T*`: SYCL's `reduction`.
///
/// Each item finds the operator's identity behind the pointer, and combines its values into that.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let source = "kernel void inner(global const float* x, global const float* y, local float* sum) {
///     *sum += x[get_global_id(0)] * y[get_global_id(0)];
/// }";
/// let inner = queue.build(source)?.kernel("inner")?;
/// let (x, sum) = (Buffer::from_vec(vec![1.0f32, 2.0, 3.0]), Buffer::<f32>::new(1)?);
/// // SAFETY: each item reads its own elements.
/// unsafe { queue.parallel_for(3, &inner, (x.read(), x.read(), sum.discard_write().reduction(&Operator::sum()))) }?;
/// assert_eq!(sum.host_read()?[0], 14.0);
/// # Ok::<(), syclone::Error>(())
/// ```
#[must_use = "a reduction does nothing until a kernel takes it"]
pub struct Reduction(Result<Use>, Arc<OperatorCode>);

impl<R: Pod, const D: usize> Accessor<R, D, Writable> {
    /// Makes this one element the result of a reduction. With `discard_write` it is replaced; with
    /// `read_write` its value takes part, as it does by default in SYCL.
    pub fn reduction<T>(self, operator: &Operator<T, R>) -> Reduction {
        let shape = self.shape();
        let one = |used: Use| {
            ensure!(
                used.region.bytes() == size_of::<R>(),
                Shape,
                "a reduction's result is one element, but {} has {shape:?}",
                used.storage
            );
            Ok(Use { window: used.region.hull(), ..used })
        };
        Reduction(self.access.into_use().and_then(one), operator.code.clone())
    }
}

/// A reduction variable among a launch's arguments.
pub struct Reducing {
    position: usize,
    operator: Arc<OperatorCode>,
    /// The use of its result.
    result: usize,
}

/// A reduction into a use that the command has already.
struct Into(usize, Arc<OperatorCode>);

impl Arguments for Reduction {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.command.uses.push(self.0?);
        Into(binder.command.uses.len() - 1, self.1).bind(binder)
    }
}

impl Arguments for Into {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        let (Self(result, operator), position) = (self, binder.args.len());
        operator.check(binder.kernel.build.device)?;
        binder.slot(operator.element)?;
        binder.reductions.push(Reducing { position, operator, result });
        Ok(())
    }
}

impl Handler<'_> {
    /// Reduces all of `input`, which has no gaps between its rows, into the one element of `result`.
    ///
    /// With `discard_write` the result is replaced; with `read_write` its value takes part.
    pub fn reduce<T: Pod, R: Pod, const D: usize, const E: usize, M>(
        &mut self,
        input: Accessor<T, D, M>,
        result: Accessor<R, E, Writable>,
        operator: &Operator<T, R>,
    ) -> Result<()> {
        self.command.name.get_or_insert("reduce".into());
        self.act(|handler| {
            let (input, code) = (super::contiguous(input.access)?, &operator.code);
            let count = input.region.bytes() / size_of::<T>();
            let ops = reduce(
                handler,
                code,
                Family::ReduceInput,
                count,
                (Elements(input, code.input), result.reduction(operator)),
            )?;
            Ok(Work::Device(ops.into()))
        })
    }
}

impl Queue {
    /// Submits [`Handler::reduce`].
    pub fn reduce<T: Pod, R: Pod, const D: usize, const E: usize, M>(
        &self,
        input: Accessor<T, D, M>,
        result: Accessor<R, E, Writable>,
        operator: &Operator<T, R>,
    ) -> Result<Event> {
        self.submit(|h| h.reduce(input, result, operator))
    }
}

/// The built-in kernel over `count` elements.
fn reduce(
    handler: &mut Handler<'_>,
    operator: &OperatorCode,
    family: Family,
    count: usize,
    arguments: impl Arguments,
) -> Result<Vec<Op>> {
    let device = handler.device();
    operator.check(device)?;
    let (is_cpu, units) = (device.kind() == DeviceKind::Cpu, device.info().compute_units as usize);
    let kernel = operator.kernel(family, if is_cpu { "reduce_runs" } else { "reduce_strided" })?;
    let grid = if is_cpu {
        Grid::groups(count.div_ceil(super::CPU_RUN).max(1), 1)
    } else {
        let size = super::group_size(kernel.on(device)?, operator.element.size, 256);
        // What one group takes must include the most results that several leave.
        Grid::groups((count / (size * 64)).clamp(1, 32 * units), size)
    };
    Ok(handler.describe(grid, &kernel, arguments)?.to_vec())
}

/// The steps for a launch that has reduction variables.
pub fn launch_with_reductions(
    handler: &mut Handler<'_>,
    mut launch: Launch,
    reductions: Vec<Reducing>,
) -> Result<Vec<Op>> {
    if launch.grid.items() == 0 {
        return identities(handler, &reductions);
    }
    let kernel = launch.kernel.clone();
    if let Some(reason) = kernel.why_not_callable() {
        return Err(error!(Unsupported, "kernel `{}` can't have a reduction variable, since {reason}", kernel.name));
    }
    let slot_bytes: usize = reductions.iter().map(|reduction| reduction.operator.element.size).sum();
    let may_pad = kernel.habits.is_blind()
        && launch.args.iter().filter(|arg| matches!(arg, Arg::Local(_))).count() == reductions.len();
    let grid = grouped(&launch, slot_bytes, may_pad);
    let size = grid.local.map_or(1, |local| local.iter().product());
    let (groups, mut folds) = (grid.items() / size, Vec::new());
    for Reducing { position, operator, result } in &reductions {
        launch.args[*position] = Arg::Local(size * operator.element.size);
        let uses = &mut handler.command.uses;
        let keeps = groups == 1 && uses[*result].mode.needs_contents();
        uses.extend((groups > 1).then(|| scratch(groups * operator.element.size)));
        let results = if groups > 1 { uses.len() - 1 } else { *result };
        folds.push(Fold {
            position: *position,
            operator: (operator.id, operator.text()?),
            identity: operator.identity.clone(),
            results,
            keeps,
        });
    }
    launch
        .check_local_memory(launch.args.iter().map(|arg| if let Arg::Local(bytes) = arg { *bytes } else { 0 }).sum())?;
    let mut wrapper = Wrapper::new(Style::Single);
    wrapper.call(&launch, grid.global != launch.grid.global, &folds);
    let mut ops = vec![Op::Launch(wrapper.finish(grid)?)];
    for (reduction, fold) in reductions.iter().zip(&folds).filter(|_| groups > 1) {
        let arguments = (Again(fold.results), Into(reduction.result, reduction.operator.clone()));
        ops.extend(reduce(handler, &reduction.operator, Family::ReduceElements, groups, arguments)?);
    }
    Ok(ops)
}

/// Gives a plain range work-groups: padded if the kernel can't tell, and else of a size that divides it.
fn grouped(launch: &Launch, slot_bytes: usize, may_pad: bool) -> Grid {
    let (grid, device) = (launch.grid, launch.kernel.build.device);
    let most = super::group_size(&launch.kernel, slot_bytes, if device.kind() == DeviceKind::Cpu { 1024 } else { 256 });
    if grid.local.is_some() { grid } else { grid.grouped(most, device.info().max_work_item_sizes, may_pad) }
}

/// Over no items, a result that is replaced becomes the identity.
fn identities(handler: &mut Handler<'_>, reductions: &[Reducing]) -> Result<Vec<Op>> {
    let results: Vec<Use> = reductions.iter().map(|reduction| handler.command.uses[reduction.result].clone()).collect();
    let (mut ops, is_replaced) = (Vec::new(), |used: &Use| !used.mode.needs_contents());
    for (index, used) in handler.command.uses.iter_mut().enumerate() {
        if is_replaced(used) && reductions.iter().any(|reduction| reduction.result == index) {
            used.placement = crate::memory::Placement::Nowhere;
        }
        used.order_only();
    }
    for (reduction, result) in reductions.iter().zip(results).filter(|(_, result)| is_replaced(result)) {
        ops.extend(handler.describe_fill(result, &reduction.operator.identity)?.iter().cloned());
    }
    Ok(ops)
}
