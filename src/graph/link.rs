//! Turning a plan and the bindings of the moment into commands to submit.

use std::sync::Arc;

use super::join::Joined;
use super::plan::{Run, aliasing};
use super::{GraphStep, Merge};
use crate::error::ensure;
use crate::memory::{Mode, Placement, Region, Storage, Use};
use crate::queue::{ensure_no_aliasing, give_offsets};
use crate::schedule::{Command, Op, Work};
use crate::{Buffer, Device, Result};

/// Keeps the work on a stage's uses, which goes pair by pair, small.
const MOST_USES: usize = 256;

/// Puts one buffer in the place of another.
pub struct Binding {
    recorded: (Arc<Storage>, Region),
    new: (Arc<Storage>, Region),
}

impl Binding {
    pub fn new<T: bytemuck::Pod, const D: usize>(
        recorded: &Buffer<T, D>,
        new: &Buffer<T, D>,
        runs: &[Run],
    ) -> Result<Self> {
        let layout = |region: &Region| {
            (region.extent, [0, 1].map(|axis| if region.extent[axis] > 1 { region.pitch[axis] } else { 0 }))
        };
        ensure!(
            layout(&recorded.region) == layout(&new.region),
            Shape,
            "{new:?} has another shape or row pitch than {recorded:?}"
        );
        let binding =
            Self { recorded: (recorded.storage.clone(), recorded.region), new: (new.storage.clone(), new.region) };
        let commands = || runs.iter().flat_map(|run| &run.commands);
        let touched: Vec<&Use> = commands()
            .flat_map(|command| &command.uses)
            .filter(|used| Arc::ptr_eq(&used.storage, &recorded.storage) && used.region.overlaps(&recorded.region))
            .collect();
        ensure!(!touched.is_empty() || recorded.is_empty(), Invalid, "the graph was not recorded with {recorded:?}");
        ensure!(
            touched.iter().all(|used| binding.covers(used)),
            Shape,
            "the graph uses more of {} than this part of it",
            recorded.storage
        );
        ensure!(
            touched.iter().all(|used| !used.indirect),
            Invalid,
            "the graph reaches {} through stored addresses",
            recorded.storage
        );
        let unit = commands().flat_map(units).filter(|(used, _)| binding.covers(used)).map(|(_, unit)| unit).max();
        let unit = unit.unwrap_or(1);
        ensure!(
            recorded.region.start.abs_diff(new.region.start).is_multiple_of(unit),
            Shape,
            "the graph moves {unit} bytes of {recorded:?} at a time, and {new:?} is not aligned as that is"
        );
        // Which calls a copy makes was settled by the kind of its memory.
        let kind = |storage: &Storage| storage.home.as_ref().map(|home| (home.pointer.is_some(), home.opaque));
        ensure!(
            kind(&recorded.storage) == kind(&new.storage),
            Invalid,
            "{new:?} is another kind of memory than {recorded:?}"
        );
        Ok(binding)
    }

    pub fn replaces(&self, older: &Self) -> bool {
        Arc::ptr_eq(&self.recorded.0, &older.recorded.0) && self.recorded.1.contains(&older.recorded.1)
    }

    fn covers(&self, used: &Use) -> bool {
        let (storage, region) = &self.recorded;
        let is_within = region.start <= used.window.start && used.window.end <= region.hull().end;
        Arc::ptr_eq(&used.storage, storage) && is_within && region.contains(&used.region)
    }

    fn apply(&self, used: &mut Use) {
        let shift = |offset: usize| offset - self.recorded.1.start + self.new.1.start;
        used.region.start = shift(used.region.start);
        (used.storage, used.window) = (self.new.0.clone(), shift(used.window.start)..shift(used.window.end));
    }
}

/// The uses that a command fills, or reaches through a pointer to a built-in type, each with that many bytes.
fn units(command: &Command) -> Vec<(&Use, usize)> {
    let mut units = Vec::new();
    for op in command.ops() {
        match op {
            Op::Fill { to, pattern } => units.push((&command.uses[*to], pattern.len())),
            Op::Launch(launch) => {
                let arguments = launch.args.iter().zip(launch.kernel.parameters.iter().flatten());
                units.extend(arguments.filter_map(|(arg, parameter)| {
                    let element = parameter.element.filter(|element| element.scalar.is_some())?;
                    Some((&command.uses[arg.pointee()?.0], element.size))
                }));
            }
            _ => {}
        }
    }
    units
}

fn bound(command: &Command, bindings: &[Binding]) -> Command {
    let mut command = command.clone();
    for used in &mut command.uses {
        if let Some(binding) = bindings.iter().rfind(|binding| binding.covers(used)) {
            binding.apply(used);
        }
    }
    command
}

/// A run's merged command under these bindings, or why it can't be used.
fn merged(run: &Run, bindings: &[Binding]) -> std::result::Result<(Merge, Command), Option<String>> {
    let (merge, command) = run.merged.as_ref().ok_or_else(|| run.reason.clone())?;
    let command = bound(command, bindings);
    match aliasing(&command).filter(|_| *merge == Merge::Fused) {
        Some(reason) => Err(Some(format!("with the new bindings {reason}"))),
        None => Ok((*merge, command)),
    }
}

pub fn describe(run: &Run, bindings: &[Binding]) -> GraphStep {
    let (merge, reason) =
        merged(run, bindings).map_or_else(|reason| (Merge::None, reason), |(merge, _)| (merge, run.reason.clone()));
    GraphStep { commands: run.commands.iter().map(|command| command.label().to_owned()).collect(), merge, reason }
}

pub struct Linked {
    /// The graph as one command. If there are stages, it only orders them.
    pub whole: Command,
    pub stages: Vec<Command>,
    pub memory_limit: usize,
}

impl Linked {
    pub fn new(runs: &[Run], bindings: &[Binding], device: Device) -> Result<Self> {
        let ready = |mut command: Command| {
            ensure_no_aliasing(&command)?;
            command.seal(device).and_then(|()| give_offsets(&mut command, device)).map(|()| command)
        };
        let mut commands = Vec::new();
        for run in runs {
            let originals = || run.commands.iter().map(|command| bound(command, bindings));
            // A merged command may need more memory at once than the device has.
            match merged(run, bindings).ok().and_then(|(_, command)| ready(command).ok()) {
                Some(command) => commands.push(command),
                None => originals().try_for_each(|command| ready(command).map(|command| commands.push(command)))?,
            }
        }
        let mut whole = Joined::of(&commands).command;
        let mut stages = into_stages(commands, device);
        if stages.len() <= 1 {
            whole = Command {
                needs: whole.needs,
                values: whole.values,
                ..stages.pop().unwrap_or_else(|| Joined::default().into_command())
            };
        } else {
            whole.work = Work::nothing();
        }
        whole.name = Some("graph".into());
        Ok(Self { whole, stages, memory_limit: device.heap().limit() })
    }
}

/// Whether a command's memory is the same that any other would get, so that it can share a stage.
fn is_joinable(command: &Command) -> bool {
    // The check needs each launch's own modes.
    matches!(command.work, Work::Device(_))
        && !crate::check::is_enabled()
        && !command.ops().iter().any(|op| matches!(op, Op::Native(_)))
        && command.uses.iter().all(|used| {
            !used.staged && matches!(used.placement, Placement::Device | Placement::Image | Placement::Nowhere)
        })
}

fn into_stages(commands: Vec<Command>, device: Device) -> Vec<Command> {
    let (mut stages, mut rest) = (Vec::new(), commands.as_slice());
    while let Some(first) = rest.first() {
        let mut joined = Joined::of([first]);
        let mut count = 1;
        for command in rest[1..].iter().take_while(|command| is_joinable(first) && is_joinable(command)) {
            if joined.command.uses.len() >= MOST_USES {
                break;
            }
            joined.add(command);
            count += 1;
        }
        stages.push(loop {
            let mut stage = if count == 1 {
                first.clone()
            } else {
                spare_overwritten(Joined::of(&rest[..count]).into_command(), &rest[..count])
            };
            if count == 1 || stage.seal(device).is_ok() {
                stage.durations = (stage.ops().len() > 1).then(Arc::default);
                break stage;
            }
            count /= 2;
        });
        rest = &rest[count..];
    }
    stages
}

/// What an earlier command of the stage overwrites need not be brought, nor be sound, before the stage.
fn spare_overwritten(mut stage: Command, commands: &[Command]) -> Command {
    let is_needed_first = |used: &Use| {
        let touches = |command: &&Command| {
            command.uses.iter().any(|other| other.shares_storage(used) && other.region.overlaps(&used.region))
        };
        commands.iter().find(touches).is_none_or(|first| {
            let mut same =
                first.uses.iter().filter(|other| other.shares_storage(used) && other.region.overlaps(&used.region));
            !same.all(|other| {
                other.mode == Mode::DiscardWrite
                    && other.region.contains(&used.region)
                    && other.placement == used.placement
            })
        })
    };
    stage
        .uses
        .iter_mut()
        .filter(|used| used.mode.needs_contents() && !is_needed_first(used))
        .for_each(|used| used.mode = Mode::DiscardWrite);
    stage
}
