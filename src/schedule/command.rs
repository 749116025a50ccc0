//! The description of a command: what a handler yields, a queue runs and a graph records.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Durations, Event, Pace};
use crate::driver::{self, Enqueue, Grid};
use crate::error::ensure;
use crate::memory::{Binding, HostPart, Placement, Uses};
use crate::program::DeviceKernel;
use crate::queue::VariableCell;
use crate::{Device, DeviceKind, Result};

/// About how much faster a GPU goes through its own memory than a CPU does.
const GPU_SPEED: usize = 16;

/// The bytes of an argument that is passed by value.
pub type Value = SmallVec<u8, 16>;

#[derive(Clone, Default)]
pub struct Command {
    pub name: Option<Cow<'static, str>>,
    pub uses: Uses,
    /// Commands to follow, whose failure skips this one.
    pub needs: Vec<Event>,
    /// Commands to follow, however they end.
    pub follows: SmallVec<Event, 1>,
    /// The values that its variables had when it was submitted.
    pub values: Vec<(Arc<VariableCell>, Value)>,
    /// What it has taken before, if it is a recording's.
    pub durations: Option<Arc<Durations>>,
    pub work: Work,
}

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a box would cost every submit an allocation")]
pub enum Work {
    Device(Ops),
    /// With no task, the data is only brought to the host.
    Host(Option<HostTask>),
}

/// Steps that run in turn in one lane. They name memory by the index of a use.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a box would cost every submit an allocation")]
pub enum Ops {
    One(Op),
    Many(Arc<[Op]>),
}

#[derive(Clone)]
pub enum Op {
    Launch(Launch),
    Copy { from: usize, to: usize },
    Fill { to: usize, pattern: Value },
    Native(NativeCall),
}

pub type NativeCall = Arc<Mutex<dyn FnMut(&mut Enqueue<'_>, &[Binding<'_>]) -> Result<()> + Send>>;

type HostCall = dyn FnMut(&[HostPart]) -> Result<()> + Send;

#[derive(Clone)]
pub struct HostTask {
    pub call: Arc<Mutex<HostCall>>,
    pub is_repeatable: bool,
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: Arc<DeviceKernel>,
    pub args: SmallVec<Arg, 4>,
    pub grid: Grid,
}

#[derive(Clone)]
pub enum Arg {
    /// A pointer to the first byte of a use's window.
    Memory {
        index: usize,
        element_wise: bool,
    },
    /// A pointer to the start of the allocation that holds it.
    Base {
        index: usize,
        element_wise: bool,
    },
    /// The bytes from that start to the window, as a `long`.
    Offset(usize),
    Value(Value),
    Variable(Arc<VariableCell>),
    Local(usize),
    Sampler(Arc<driver::Sampler>),
}

impl Default for Work {
    fn default() -> Self {
        Self::Host(None)
    }
}

impl Work {
    /// Device work that only takes a place in a lane.
    pub fn nothing() -> Self {
        Self::Device(Ops::Many(Arc::new([])))
    }
}

impl std::ops::Deref for Ops {
    type Target = [Op];

    #[inline]
    fn deref(&self) -> &[Op] {
        match self {
            Self::One(op) => std::slice::from_ref(op),
            Self::Many(ops) => ops,
        }
    }
}

impl From<Vec<Op>> for Ops {
    fn from(mut ops: Vec<Op>) -> Self {
        if ops.len() == 1 { Self::One(ops.remove(0)) } else { Self::Many(ops.into()) }
    }
}

impl Op {
    /// Changes the index of each use that it names.
    pub fn renumber(&mut self, new: impl Fn(usize) -> usize) {
        match self {
            Self::Launch(launch) => launch.args.iter_mut().for_each(|arg| {
                if let Arg::Memory { index, .. } | Arg::Base { index, .. } | Arg::Offset(index) = arg {
                    *index = new(*index);
                }
            }),
            Self::Copy { from, to } => (*from, *to) = (new(*from), new(*to)),
            Self::Fill { to, .. } => *to = new(*to),
            Self::Native(_) => {}
        }
    }
}

impl Arg {
    pub fn value(value: &impl bytemuck::Pod) -> Self {
        Self::Value(Value::from(bytemuck::bytes_of(value)))
    }

    /// The use that it points into, and whether that is declared element-wise.
    pub fn pointee(&self) -> Option<(usize, bool)> {
        match *self {
            Self::Memory { index, element_wise } | Self::Base { index, element_wise } => Some((index, element_wise)),
            _ => None,
        }
    }
}

impl Command {
    #[inline]
    pub fn ops(&self) -> &[Op] {
        match &self.work {
            Work::Device(ops) => ops,
            Work::Host(_) => &[],
        }
    }

    /// Its own name, or else what it does.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or_else(|| match (&self.work, self.ops().first()) {
            (Work::Host(Some(_)), _) => "host task",
            (Work::Host(None), _) => "update_host",
            (_, Some(Op::Launch(launch))) => &launch.kernel.name,
            (_, Some(Op::Copy { .. })) => "copy",
            (_, Some(Op::Fill { .. })) => "fill",
            (_, Some(Op::Native(_))) => "native command",
            (_, None) => "empty command",
        })
    }

    #[inline]
    pub fn pace(&self, device: Device) -> Pace {
        let speed = if device.kind() == DeviceKind::Gpu { GPU_SPEED } else { 1 };
        let bytes = |index: usize| self.uses[index].region.bytes();
        let is_on_device = |index: usize| self.uses[index].placement == Placement::Device;
        let of = |op: &Op| match op {
            Op::Launch(launch) => Pace::of_kernel(launch.grid.items(), speed, launch.kernel.durations.as_ref()),
            Op::Copy { from, to } if !is_on_device(*from) || !is_on_device(*to) => Pace::of_bytes(bytes(*to)),
            Op::Copy { to, .. } | Op::Fill { to, .. } => Pace::of_bytes(bytes(*to) / speed),
            Op::Native(_) => Pace { long: true, wide: true, ..Pace::default() },
        };
        match &self.durations {
            Some(durations) => Pace { wide: true, ..Pace::of_kernel(1, speed, Some(durations)) },
            // Of a reduction's or a scan's steps, the first sees all the data.
            None => self.ops().first().map_or_else(Pace::default, of),
        }
    }

    /// Refuses what `device` could never hold, and makes the uses of each storage agree on their memory.
    #[inline]
    pub fn seal(&mut self, device: Device) -> Result<()> {
        if matches!(self.work, Work::Host(_)) {
            return Ok(());
        }
        let mut total = 0usize;
        for index in 0..self.uses.len() {
            let (earlier, rest) = self.uses.split_at_mut(index);
            let used = &mut rest[0];
            let (storage, bytes, largest) = (&used.storage, used.window.len(), device.info().max_allocation);
            if let Some(home) = storage.home.as_ref().filter(|_| used.placement != Placement::Nowhere) {
                let at_home = home.device.platform() == device.platform();
                ensure!(
                    at_home,
                    Invalid,
                    "{storage} belongs to the context of {}, so {device} can't use it",
                    home.device
                );
            } else if used.needs_memory() && used.placement != Placement::Host {
                ensure!(
                    bytes as u64 <= largest,
                    OutOfMemory,
                    "it needs {bytes} bytes of {storage} at once, but the largest allocation of {device} is {largest}; use a part of it"
                );
                total += bytes;
            }
            let id = storage.id;
            for other in earlier.iter_mut().filter(|other| other.storage.id == id) {
                used.agree_with(other);
            }
        }
        if total > device.heap().limit() { self.ensure_fits(device) } else { Ok(()) }
    }

    #[cold]
    fn ensure_fits(&self, device: Device) -> Result<()> {
        let on_device = |used: &&crate::memory::Use| {
            used.storage.home.is_none()
                && matches!(used.placement, Placement::Device | Placement::Object | Placement::Image)
        };
        let mut windows: Vec<_> =
            self.uses.iter().filter(on_device).map(|used| (&used.storage, used.window.clone())).collect();
        windows.sort_by_key(|(storage, window)| (storage.id, window.start));
        windows.dedup_by(|next, kept| {
            let joins = next.0.id == kept.0.id && next.1.start < kept.1.end;
            kept.1.end = if joins { kept.1.end.max(next.1.end) } else { kept.1.end };
            joins
        });
        let (total, limit) = (windows.iter().map(|(_, window)| window.len()).sum::<usize>(), device.heap().limit());
        let parts: Vec<String> =
            windows.iter().map(|(storage, window)| format!("{} of {storage}", window.len())).collect();
        ensure!(
            total <= limit,
            OutOfMemory,
            "it needs {total} bytes at once ({}), but {device} allows {limit}",
            parts.join(", ")
        );
        Ok(())
    }
}
