//! Giving a device command to the driver: its memory, its transfers, its lane, its calls.

use smallvec::SmallVec;

use super::pieces::pieces;
use super::{Account, Arg, Command, Launch, Op, Point, Points, Task};
use crate::driver::{self, Address, Enqueue};
use crate::memory::{Binding, Fetch, Locked, Place, Placement, Room};
use crate::trace::Record;
use crate::{Device, Error, ErrorKind, Result};

/// Why a command is not with the driver. None of its own writes has begun, unless it has failed.
pub enum Stop {
    /// Try again once its points have ended.
    Blocked,
    NoRoom {
        bytes: usize,
        cause: Error,
    },
    Refused(Error),
    /// What it was to write is lost.
    Failed(Error),
}

/// Checks that the command's inputs are sound, and adds what their memory must wait for.
#[inline]
pub fn check_inputs(command: &Command, locked: &mut Locked<'_>, after: &mut Points) -> Result<()> {
    for event in &command.needs {
        if let Some(point) = event.point() {
            after.need(point);
        }
        event.failure().map_or(Ok(()), |cause| Err(skipped(command, "a command that it depends on failed", cause)))?;
    }
    // An empty use conflicts with nothing, so the end of its scope doesn't wait for it.
    for used in command.uses.iter().filter(|used| !used.window.is_empty()) {
        let (state, storage) = (&mut locked[used], &used.storage);
        state.ensure_open(storage).map_err(|error| failed(command, error))?;
        state
            .residence
            .check(used, after)
            .map_err(|cause| skipped(command, format_args!("{storage} holds failed data"), cause))?;
    }
    Ok(())
}

/// Names the root cause alone, so that a long chain of skips doesn't grow the message.
#[cold]
fn skipped(command: &Command, why: impl std::fmt::Display, cause: Error) -> Error {
    cause.root_cause().during(format_args!("command `{}` was skipped, since {why}", command.label()))
}

#[cold]
pub fn failed(command: &Command, error: Error) -> Error {
    error.during(format_args!("command `{}`", command.label())).mark_root_cause()
}

/// All nodes before the command have resolved, and `after` holds their points.
#[inline]
pub fn issue(
    command: &Command,
    account: &Account,
    record: Option<&Record>,
    locked: &mut Locked<'_>,
    after: &mut Points,
    room: Room,
) -> Result<Point, Stop> {
    let (device, uses) = (account.device, &*command.uses);
    check_inputs(command, locked, after).map_err(Stop::Failed)?;
    let mut places: SmallVec<Place, 8> = SmallVec::new();
    for used in uses {
        places.push(locked[used].residence.place(used, uses, device, room)?);
        locked[used].residence.follow_inherited(after);
    }
    // Some drivers allocate only when a command first needs the memory.
    let stop = |error: Error| match error.kind() {
        ErrorKind::OutOfMemory => Stop::NoRoom { bytes: uses.iter().map(|used| used.window.len()).sum(), cause: error },
        _ => Stop::Failed(failed(command, error)),
    };

    let pace = command.pace(device).timed_if(record.is_some());
    let lane = device.lanes().choose(after, &pace);
    let mut fetch = Fetch::new(Some(lane), after, record);
    for (used, &place) in uses.iter().zip(&places) {
        if used.needs_memory() && used.mode.needs_contents() {
            locked[used].residence.fetch(&used.storage, &used.region, place, &mut fetch).map_err(stop)?;
            if used.placement == Placement::Host && !used.mode.writes() {
                locked[used].residence.may_upload(&used.region, device, &mut fetch);
            }
        }
    }
    if fetch.blocked || after.waits_outside(device.platform()) {
        return Err(Stop::Blocked);
    }

    let lane = device.lanes().immediate(after, &pace).unwrap_or(lane);
    let mut bindings: SmallVec<Binding<'_>, 4> = SmallVec::new();
    uses.iter().zip(&places).for_each(|(used, &place)| bindings.push(locked[used].residence.bind(used, place)));
    let name =
        command.ops().iter().find_map(|op| if let Op::Launch(launch) = op { Some(&launch.kernel.name) } else { None });
    let mut begun = false;
    let issued = lane.run(Task { pace, name, account: Some(account) }, after, |enqueue| {
        let result = command.ops().iter().enumerate().try_for_each(|(index, op)| {
            enqueue.is_midway = index + 1 < command.ops().len() && (index > 0 || !lane.is_timed());
            run(op, command, &bindings, lane.index, device, enqueue)
        });
        begun = enqueue.calls > 0;
        result
    });
    drop(bindings);
    let point = match &issued {
        Ok(issued) => Some(issued.point),
        Err(_) => begun.then(|| lane.tail()),
    };
    for (used, &place) in uses.iter().zip(&places).filter(|_| point.is_some()) {
        locked[used].residence.commit(used, place, point);
    }
    let issued = issued.map_err(|error| if begun { Stop::Failed(failed(command, error)) } else { stop(error) })?;
    if let Some(record) = record {
        record.ran_on_device(&issued);
    }
    Ok(issued.point)
}

#[inline]
fn run(
    op: &Op,
    command: &Command,
    bindings: &[Binding<'_>],
    lane: usize,
    device: Device,
    enqueue: &mut Enqueue<'_>,
) -> Result<()> {
    match op {
        Op::Launch(launch) if crate::check::is_enabled() => {
            crate::check::launch(launch, command, bindings, device, enqueue)
        }
        Op::Launch(launch) => launch.kernel.with_instance(lane, pointers(launch, command, bindings), |kernel| {
            set_arguments(kernel, launch, command, bindings, enqueue.queue.context)?;
            let (body, rest) = pieces(launch);
            // SAFETY: the promise of whoever described the launch; the bindings stay until their users end.
            [Some(&body), rest.as_ref()]
                .into_iter()
                .flatten()
                .try_for_each(|grid| unsafe { enqueue.launch(kernel, grid) })
        }),
        Op::Copy { from, to } => {
            let [from_region, to_region] = [*from, *to].map(|index| command.uses[index].region);
            let contiguous = from_region.is_contiguous() && to_region.is_contiguous();
            let extent = if contiguous { [1, 1, to_region.bytes()] } else { to_region.extent };
            // SAFETY: the handler saw that the regions have one shape and don't overlap.
            unsafe { enqueue.copy(bindings[*from].location, bindings[*to].location, extent) }
        }
        Op::Fill { to, pattern } => {
            let Binding { location, bytes, .. } = bindings[*to];
            // SAFETY: the handler saw that the region is contiguous, and suits the pattern.
            unsafe { enqueue.fill(location.address, location.offset, bytes, pattern) }
        }
        Op::Native(call) => call.lock()(enqueue, bindings),
    }
}

/// A bit for each argument that is given an address, and one for each kind of address that is declared.
#[inline]
fn pointers(launch: &Launch, command: &Command, bindings: &[Binding<'_>]) -> u64 {
    let is_pointer =
        |arg: &Arg| arg.pointee().is_some_and(|(index, _)| bindings[index].location.address.pointer().is_some());
    let indirect = command.uses.iter().zip(bindings).filter(|(used, _)| used.indirect);
    let declared = indirect.fold(0u64, |kinds, (_, binding)| {
        kinds | 1 << u8::from(matches!(binding.location.address, Address::IntelUsm(_)))
    });
    launch.args.iter().fold(declared, |bits, arg| bits.rotate_left(1) ^ u64::from(is_pointer(arg)))
}

#[inline]
pub fn set_arguments(
    kernel: &mut driver::Kernel,
    launch: &Launch,
    command: &Command,
    bindings: &[Binding<'_>],
    context: &driver::Context,
) -> Result<()> {
    for (position, arg) in launch.args.iter().enumerate() {
        match arg {
            Arg::Memory { index, .. } => {
                let (address, identity) = bindings[*index].first_byte()?;
                kernel.set_memory(position, context, address, identity)
            }
            Arg::Base { index, .. } => {
                kernel.set_memory(position, context, bindings[*index].location.address, bindings[*index].identity())
            }
            Arg::Offset(index) => kernel.set_value(position, &(bindings[*index].location.offset as i64).to_ne_bytes()),
            Arg::Value(value) => kernel.set_value(position, value),
            Arg::Variable(cell) => {
                let known = command.values.iter().find(|(known, _)| std::sync::Arc::ptr_eq(known, cell));
                kernel.set_value(position, &known.map_or_else(|| cell.get(), |(_, value)| value.clone()))
            }
            Arg::Local(bytes) => kernel.set_local(position, *bytes),
            Arg::Sampler(sampler) => kernel.set_sampler(position, sampler),
        }?;
    }
    if !command.uses.iter().any(|used| used.indirect) {
        return Ok(());
    }
    let indirect = command.uses.iter().zip(bindings).filter(|(used, _)| used.indirect);
    kernel.declare_indirect(&indirect.map(|(_, binding)| binding.location.address).collect::<Vec<_>>())
}
