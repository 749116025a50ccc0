//! Which neighbouring launches become one. The rules are fixed, so timing never changes a result.

use super::Merge;
use super::join::Joined;
use crate::Result;
use crate::driver::{Grid, Space};
use crate::memory::{Placement, Use};
use crate::program::{DeviceKernel, Style, Wrapper};
use crate::schedule::{Arg, Command, Launch, Op};

/// Beyond these, a merge saves next to nothing more, and takes longer to build.
const MOST_BATCHED: usize = 128;
const MOST_FUSED: usize = 16;
/// Kernels that work as a group take longer to build, and more than in proportion.
const MOST_AS_GROUPS: usize = 32;
/// A plain range up to this size is as fast in one work-group.
const MOST_BATCHED_ITEMS: usize = 256;

type Verdict<T = ()> = std::result::Result<T, String>;

/// Neighbouring commands, and the one that can stand for them.
pub struct Run {
    pub commands: Vec<Command>,
    pub merged: Option<(Merge, Command)>,
    pub reason: Option<String>,
}

pub fn plan(commands: Vec<Command>) -> Vec<Run> {
    let (mut runs, mut reason, mut rest) = (Vec::new(), None, commands.as_slice());
    while !rest.is_empty() {
        let (batched, why_no_batch) = longest(rest, Style::Batch, MOST_BATCHED);
        let (fused, why_no_fusion) = longest(rest, Style::Fusion, MOST_FUSED);
        let (style, merge, count) = if batched >= fused {
            (Style::Batch, Merge::Batched, batched)
        } else {
            (Style::Fusion, Merge::Fused, fused)
        };
        let mut run = Run { commands: rest[..count].to_vec(), merged: None, reason: reason.take() };
        match (count > 1).then(|| build(&run.commands, style)) {
            Some(Ok(command)) => run.merged = Some((merge, command)),
            Some(Err(error)) => run.reason = Some(format!("the merged kernel did not build: {error}")),
            None => {}
        }
        reason = match (why_no_batch.filter(|_| batched == count), why_no_fusion.filter(|_| fused == count)) {
            (Some(batch), Some(fusion)) if batch != fusion => {
                Some(format!("no batch, since {batch}; no fusion, since {fusion}"))
            }
            (batch, fusion) => batch.or(fusion),
        };
        runs.push(run);
        rest = &rest[count..];
    }
    runs
}

/// How many of the first commands can merge, and why the next can't join them.
fn longest(commands: &[Command], style: Style, most: usize) -> (usize, Option<String>) {
    let mut joined = Joined::of(&commands[..1]);
    for count in 1..commands.len() {
        let (earlier, next) = (&commands[..count], &commands[count]);
        let verdict = callable(next).and_then(|launch| {
            require(count < most, || format!("a merge has {most} kernels at most"))?;
            let first = callable(&earlier[0])?;
            let texts = first.kernel.build.text.as_deref().zip(launch.kernel.build.text.as_deref());
            require(texts.is_some_and(|(a, b)| a.rounds_like(b)), || {
                format!("`{}` has other build options or pragmas", next.label())
            })?;
            if style == Style::Fusion {
                earlier.iter().try_for_each(|command| fusible(command, next))?;
            }
            joined.add(next);
            builds_soon(&joined)?;
            let (wrapper, _) = wrap(&joined, style)?;
            require(wrapper.fits(), || "the device has no room for more arguments".to_owned())
        });
        if let Err(reason) = verdict {
            return (count, Some(reason));
        }
    }
    (commands.len(), None)
}

fn require(condition: bool, reason: impl FnOnce() -> String) -> Verdict {
    if condition { Ok(()) } else { Err(reason()) }
}

/// The command's one launch, if a merged kernel may call it.
fn callable(command: &Command) -> Verdict<&Launch> {
    let name = command.label();
    require(!crate::check::is_enabled(), || "SYCLONE_CHECK looks at each kernel by itself".to_owned())?;
    let [Op::Launch(launch)] = command.ops() else { return Err(format!("`{name}` is not a single launch")) };
    launch.kernel.why_not_callable().map_or(Ok(()), |reason| Err(format!("`{name}` can't be called, as {reason}")))?;
    // Both are read through caches that don't see a kernel's own writes.
    let is_plain = |space| matches!(space, Space::Private | Space::Global | Space::Local);
    let plain = launch.kernel.parameters.iter().flatten().all(|parameter| is_plain(parameter.space));
    require(plain, || format!("`{name}` takes an image or `constant` memory"))?;
    require(launch.grid.offset == [0; 3], || format!("`{name}` is a chunk of a split"))?;
    Ok(launch)
}

fn launches(joined: &Joined) -> impl Iterator<Item = &Launch> {
    joined.ops.iter().filter_map(|op| if let Op::Launch(launch) = op { Some(launch) } else { None })
}

fn builds_soon(joined: &Joined) -> Verdict {
    let count = |has: fn(&DeviceKernel) -> bool| launches(joined).filter(|launch| has(&launch.kernel)).count();
    require(count(|kernel| kernel.habits.sees_groups) <= MOST_AS_GROUPS, || {
        format!("a merge has at most {MOST_AS_GROUPS} kernels that use their group")
    })?;
    let is_slow = |kernel: &DeviceKernel| {
        kernel.habits.has_branching_barriers && !kernel.build.device.capabilities().compiles_many_barriers
    };
    require(count(is_slow) <= 1, || "this driver takes too long to build two kernels with barriers as one".to_owned())
}

fn wrap(joined: &Joined, style: Style) -> Verdict<(Wrapper<'_>, Grid)> {
    let grid = match style {
        Style::Batch => one_group(joined)?,
        _ => {
            aliasing(&joined.command).map_or(Ok(()), Err)?;
            launches(joined).next().map_or(Grid::line(0), |launch| launch.grid)
        }
    };
    let mut wrapper = Wrapper::new(style);
    launches(joined).for_each(|launch| wrapper.call(launch, launch.grid.global != grid.global, &[]));
    Ok((wrapper, grid))
}

fn build(commands: &[Command], style: Style) -> Result<Command> {
    let mut joined = Joined::of(commands);
    let (wrapper, mut grid) = wrap(&joined, style).map_err(|reason| crate::error::error!(Build, "{reason}"))?;
    let launch = wrapper.finish(grid)?;
    crate::queue::check_range(&mut grid, &launch.kernel)?;
    joined.ops = vec![Op::Launch(launch)];
    Ok(joined.into_command())
}

/// The one work-group that can run all the launches. A kernel that can't tell may run in part of it.
fn one_group(joined: &Joined) -> Verdict<Grid> {
    let largest = launches(joined).map(|launch| launch.grid).max_by_key(Grid::items).unwrap_or(Grid::line(0));
    for Launch { kernel, grid, args } in launches(joined) {
        let is_single = grid.local.map_or(grid.items() <= MOST_BATCHED_ITEMS, |local| local == grid.global);
        let is_within = largest.items() <= kernel.info.max_work_group_size
            && (0..3).all(|axis| {
                grid.global[axis] <= largest.global[axis].min(kernel.build.device.info().max_work_item_sizes[2 - axis])
            });
        require(is_single, || format!("`{}` has more than one work-group", kernel.name))?;
        let may_guard = kernel.habits.is_blind() && !args.iter().any(|arg| matches!(arg, Arg::Local(_)));
        let fits = is_within && grid.dimensions == largest.dimensions && (grid.global == largest.global || may_guard);
        require(fits, || format!("`{}` needs a work-group of another shape", kernel.name))?;
    }
    Ok(Grid { local: Some(largest.global), ..largest })
}

/// Whether each item can run `later` right after `earlier`, without waiting for the other items.
fn fusible(earlier: &Command, later: &Command) -> Verdict {
    let (first, second) = (callable(earlier)?, callable(later)?);
    for (command, launch) in [(earlier, first), (later, second)] {
        let is_plain = !launch.args.iter().any(|arg| matches!(arg, Arg::Local(_)))
            && !command.uses.iter().any(|used| used.indirect);
        require(is_plain, || format!("`{}` has local memory, a reduction, or stored addresses", command.label()))?;
    }
    require(first.grid == second.grid, || format!("`{}` has another range", later.label()))?;
    for (index, used) in earlier.uses.iter().enumerate() {
        for (other, _) in later.uses.iter().enumerate().filter(|(_, other)| other.conflicts(used)) {
            let sizes = [(earlier, first, index), (later, second, other)].map(|(command, launch, index)| {
                own_element(launch, index)
                    .ok_or_else(|| format!("`{}` does not declare {} element-wise", command.label(), used.storage))
            });
            let [a, b] = sizes;
            require(a? == b?, || format!("the kernels see {} as elements of different sizes", used.storage))?;
        }
    }
    Ok(())
}

/// The size of an item's own element of a use, if that is all that it touches.
fn own_element(launch: &Launch, index: usize) -> Option<usize> {
    let mut arguments = launch.args.iter().zip(launch.kernel.parameters.as_deref()?);
    let (_, parameter) = arguments.find(|(arg, _)| arg.pointee() == Some((index, true)))?;
    Some(parameter.element?.size)
}

/// Why a command's distinct uses can't be `restrict` pointers, if so.
pub fn aliasing(command: &Command) -> Option<String> {
    let uses = &command.uses;
    let clashes = |(index, used): &(usize, &Use)| {
        used.placement != Placement::Nowhere && uses[..*index].iter().any(|other| other.conflicts(used))
    };
    uses.iter().enumerate().find(clashes).map(|(_, used)| format!("two accessors overlap in {}", used.storage))
}
