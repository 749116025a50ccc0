//! Copies and fills: one OpenCL call where there is one, and a built-in kernel otherwise.

use bytemuck::Pod;

use super::{Arguments, Binder, Handler};
use crate::algorithm::transfer_kernel;
use crate::driver::Grid;
use crate::error::ensure;
use crate::memory::{Access, ElementType, Mode, Placement, Region, Scalar, Use};
use crate::schedule::{Command, Op, Ops, Value, Work};
use crate::{Accessor, Buffer, Result, Writable};

impl Handler<'_> {
    /// Copies all of `from` over all of `to`, between any buffers, allocations and scoped slices.
    ///
    /// They need one shape, or the same number of elements if one has no gaps between its rows. They may
    /// not overlap.
    pub fn copy<T: Pod, const D: usize, const E: usize, M>(
        &mut self,
        from: Accessor<T, D, M>,
        to: Accessor<T, E, Writable>,
    ) -> Result<()> {
        self.act(|handler| {
            let shapes = (from.shape(), to.shape());
            let (mut from, mut to) = (whole(from.access, Mode::Read)?, whole(to.access, Mode::DiscardWrite)?);
            match (from.region.is_contiguous(), to.region.is_contiguous()) {
                _ if from.region.extent == to.region.extent || from.region.bytes() != to.region.bytes() => {}
                (true, _) => from.region = packed(from.region.start, to.region.extent),
                (_, true) => to.region = packed(to.region.start, from.region.extent),
                (false, false) => {}
            }
            let fits = from.region.extent == to.region.extent || (from.region.is_empty() && to.region.is_empty());
            ensure!(
                fits,
                Shape,
                "a copy from {:?} elements of {} does not fit {:?} of {}",
                shapes.0,
                from.storage,
                shapes.1,
                to.storage
            );
            ensure_apart(&from, &to)?;
            handler.describe_copy(from, to).map(Work::Device)
        })
    }

    fn describe_copy(&mut self, mut from: Use, mut to: Use) -> Result<Ops> {
        // Data that is only on the host need not be on the device first, nor a borrowed slice's.
        let is_at_host = |used: &Use, is_source: bool| {
            let stays = || !self.queue.is_recording() && used.storage.state.lock().residence.is_only_on_host();
            used.storage.home.is_none()
                && (used.placement == Placement::InPlace || ((is_source || used.storage.borrowed) && stays()))
        };
        let device = self.device();
        let host_end = match () {
            () if from.shares_storage(&to) => None,
            () if is_at_host(&to, false) => Some(1),
            () => is_at_host(&from, true).then_some(0),
        };
        let [from_pointer, to_pointer] =
            [(&from, 0), (&to, 1)].map(|(used, end)| host_end == Some(end) || used.storage.is_pointer_on(device));
        let is_strided = !(from.region.is_contiguous() && to.region.is_contiguous());
        let is_opaque = from.storage.is_opaque() || to.storage.is_opaque();
        let by_kernel = match (from_pointer, to_pointer) {
            (true, true) => is_strided && (host_end.is_none() || device.capabilities().takes_host_pointers),
            // Within one object, OpenCL copies a box only to a place with the same pitches.
            (false, false) => is_strided && from.shares_storage(&to) && from.region.pitch[1] != to.region.pitch[1],
            _ => is_opaque,
        };
        let first = self.command.uses.len();
        if to.region.is_empty() {
            self.command.uses.extend([from, to]);
            return Ok(Vec::new().into());
        }
        if by_kernel {
            let unit = common_unit(&[&from.region, &to.region], 16);
            self.command.name.get_or_insert("copy".into());
            return self.describe(
                grid_of(&to.region, unit),
                &transfer_kernel("copy", unit)?,
                (Units(from, unit), Units(to, unit)),
            );
        }
        match host_end {
            Some(0) => from.placement = Placement::Host,
            Some(_) => to.placement = Placement::Host,
            None => {}
        }
        self.command.uses.extend([from, to]);
        Ok(Ops::One(Op::Copy { from: first, to: first + 1 }))
    }

    /// Sets every element of `to` to `value`.
    pub fn fill<T: Pod, const D: usize>(&mut self, to: Accessor<T, D, Writable>, value: T) -> Result<()> {
        self.act(|handler| {
            handler.describe_fill(whole(to.access, Mode::DiscardWrite)?, bytemuck::bytes_of(&value)).map(Work::Device)
        })
    }

    pub(crate) fn describe_fill(&mut self, to: Use, value: &[u8]) -> Result<Ops> {
        let region = to.region;
        let widest = self.device().capabilities().widest_pattern;
        let repeats = |size: &usize| {
            *size <= widest
                && value.len().is_multiple_of(*size)
                && region.start.is_multiple_of(*size)
                && value.chunks(*size).all(|chunk| chunk == &value[..*size])
        };
        // Drivers fill faster with a wider pattern.
        let call_pattern = [128, 64, 32, 16, 8, 4, 2, 1].into_iter().find(repeats).filter(|_| region.is_contiguous());
        if region.is_empty() {
            self.command.uses.push(to);
            return Ok(Vec::new().into());
        }
        if let Some(size) = call_pattern {
            self.command.uses.push(to);
            return Ok(Ops::One(Op::Fill { to: self.command.uses.len() - 1, pattern: Value::from(&value[..size]) }));
        }
        let unit = common_unit(&[&region], 1 << (value.len() | 16).trailing_zeros());
        let pattern = Buffer::from_slice(value).named("fill pattern").read().access.used;
        self.command.name.get_or_insert("fill".into());
        self.describe(
            grid_of(&region, unit),
            &transfer_kernel("fill", unit)?,
            (Units(pattern, unit), value.len() / unit, Units(to, unit)),
        )
    }
}

/// The use of all that an accessor touches, in the mode that the command really has.
fn whole(access: Access, mode: Mode) -> Result<Use> {
    access.into_use().map(|used| Use { window: used.region.hull(), mode, ..used })
}

fn packed(start: usize, extent: [usize; 3]) -> Region {
    Region { start, extent, pitch: [extent[1] * extent[2], extent[2]] }
}

/// The widest power of two up to `most` that divides every offset and size.
fn common_unit(regions: &[&Region], most: usize) -> usize {
    1 << regions
        .iter()
        .fold(most, |bits, region| bits | region.start | region.extent[2] | region.pitch[0] | region.pitch[1])
        .trailing_zeros()
}

fn grid_of(region: &Region, unit: usize) -> Grid {
    Grid {
        dimensions: 3,
        global: [region.extent[2] / unit, region.extent[1], region.extent[0]],
        local: None,
        offset: [0; 3],
    }
}

/// A use as three dimensions of units, for the built-in kernels.
struct Units(Use, usize);

impl Arguments for Units {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.memory(Access::new(self.0), ElementType::vector(Scalar::Uchar, self.1 as u8), 3, true)
    }
}

fn ensure_apart(from: &Use, to: &Use) -> Result<()> {
    ensure!(!from.conflicts(to), Invalid, "the source and the target of a copy overlap in {}", to.storage);
    Ok(())
}

/// Refuses overlaps that would make a copy undefined, or give a host task two references to one element.
#[inline]
pub fn ensure_no_aliasing(command: &Command) -> Result<()> {
    let uses = &command.uses;
    if let [Op::Copy { from, to }] = command.ops() {
        ensure_apart(&uses[*from], &uses[*to])?;
    }
    if matches!(command.work, Work::Host(Some(_))) {
        let mut sorted: smallvec::SmallVec<&Use, 4> = uses.iter().filter(|used| used.needs_memory()).collect();
        sorted.sort_by_key(|used| used.storage.id);
        for (index, used) in sorted.iter().enumerate() {
            let clashes = sorted[index + 1..]
                .iter()
                .take_while(|other| other.shares_storage(used))
                .any(|other| other.conflicts(used));
            ensure!(
                !clashes,
                Invalid,
                "a host task has two overlapping accessors to {}, and one writes; pass one `read_write`",
                used.storage
            );
        }
    }
    Ok(())
}
