//! Platforms and devices. They are found once and live as long as the process.

mod aspect;
mod per_device;
mod platform;
mod selector;

use std::fmt;

pub use aspect::Aspect;
pub(crate) use per_device::PerDevice;
pub use platform::Platform;
pub(crate) use platform::known_devices;

use crate::Result;
use crate::driver::{self, Capabilities, DeviceId, DeviceInfo, DeviceKind};
use crate::memory::{Heap, MemoryStats};
use crate::schedule::Lanes;

/// A CPU, a GPU or another accelerator.
///
/// ```
/// use syclone::{Aspect, Device};
///
/// let device = Device::best()?;
/// println!("{device} has {} compute units", device.info().compute_units);
/// assert!(Device::all()?.contains(&device));
/// let roomiest = Device::best_by(|device| Some(device.info().global_memory))?;
/// assert!(roomiest.has(Aspect::Usm));
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Device(&'static DeviceState);

struct DeviceState {
    id: DeviceId,
    platform: Platform,
    info: DeviceInfo,
    capabilities: Capabilities,
    lanes: std::sync::OnceLock<Lanes>,
    heap: Heap,
}

impl Device {
    /// The device's name.
    pub fn name(&self) -> &'static str {
        &self.0.info.name
    }

    /// CPU, GPU or other.
    pub fn kind(&self) -> DeviceKind {
        self.0.info.kind
    }

    /// Its limits and versions.
    pub fn info(&self) -> &'static DeviceInfo {
        &self.0.info
    }

    /// The driver that it belongs to. A platform's devices share one context.
    pub fn platform(&self) -> Platform {
        self.0.platform
    }

    /// Whether it has an OpenCL extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.0.info.extensions.iter().any(|extension| extension == name)
    }

    /// Limits the bytes that buffers and USM take on this device; `None` allows all its memory.
    ///
    /// Beyond the budget, the copies that were used longest ago move to the host. Under a budget, a
    /// device that shares the host's memory gets copies of its own too.
    pub fn set_memory_budget(&self, bytes: Option<usize>) {
        self.0.heap.set_budget(bytes);
    }

    /// Waits for the work that the driver has, and gives it back all memory that no buffer holds.
    pub fn trim_memory(&self) {
        self.0.heap.trim(*self);
        self.0.heap.staging.lock().take();
    }

    /// How much memory it holds now, and how many bytes have moved so far.
    pub fn memory_stats(&self) -> MemoryStats {
        self.0.heap.stats()
    }

    pub(crate) fn id(self) -> DeviceId {
        self.0.id
    }

    pub(crate) fn context(self) -> Result<&'static driver::Context> {
        self.0.platform.context()
    }

    pub(crate) fn capabilities(self) -> &'static Capabilities {
        &self.0.capabilities
    }

    pub(crate) fn lanes(self) -> &'static Lanes {
        self.0.lanes.get_or_init(|| Lanes::new(self))
    }

    pub(crate) fn heap(self) -> &'static Heap {
        &self.0.heap
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.platform().info().name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
