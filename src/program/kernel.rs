//! Kernels, and what is known of each on each device.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::wrapper::Recipe;
use super::{Build, Habits, Parameter, Program};
use crate::device::PerDevice;
use crate::driver::{self, KernelInfo};
use crate::schedule::{Durations, LANES};
use crate::{Device, Result};

/// A kernel of a [`Program`]. It holds no arguments, so any number of threads can launch it.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let kernel = queue.build("kernel void clear(global int* a) { a[get_global_id(0)] = 0; }")?.kernel("clear")?;
/// assert!(kernel.info(queue.device())?.max_work_group_size >= 1);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel {
    program: Program,
    name: Arc<str>,
    built: Built,
}

pub type Built = Arc<PerDevice<Arc<DeviceKernel>>>;

pub struct DeviceKernel {
    pub id: u64,
    /// What the user calls it. A wrapper goes by the name of what it wraps.
    pub name: Arc<str>,
    /// Its name in the program.
    pub entry: String,
    pub build: Arc<Build>,
    pub parameters: Option<Vec<Parameter>>,
    pub info: KernelInfo,
    pub habits: Habits,
    pub durations: Option<Arc<Durations>>,
    /// An OpenCL kernel holds its arguments, so each lane has its own.
    instances: [Mutex<Option<(u64, driver::Kernel)>>; LANES],
    /// The generated kernels whose first call is to this one.
    pub(super) wrappers: Mutex<HashMap<Recipe, Result<Arc<Self>>>>,
}

impl Kernel {
    pub(super) fn new(program: Program, name: Arc<str>, built: Built) -> Self {
        Self { program, name, built }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The program that it is from.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Its limits on a device. This builds the program there.
    pub fn info(&self, device: Device) -> Result<KernelInfo> {
        Ok(self.on(device)?.info.clone())
    }

    #[inline]
    pub(crate) fn on(&self, device: Device) -> Result<&Arc<DeviceKernel>> {
        self.built
            .get_or_make(device, || DeviceKernel::new(self.program.built(device)?.clone(), &self.name).map(Arc::new))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}`", self.name)
    }
}

impl DeviceKernel {
    pub(super) fn new(build: Arc<Build>, entry: &str) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let parameters = build.signature(entry)?.parameters.clone();
        let info = driver::Kernel::new(&build.program, entry)?.info(build.device.id())?;
        let habits = build.text.as_ref().map_or(Habits::ANY, |text| text.habits(entry));
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            name: entry.into(),
            entry: entry.to_owned(),
            durations: habits.has_loops.then(Arc::default),
            instances: Default::default(),
            wrappers: Mutex::default(),
            build,
            parameters,
            info,
            habits,
        })
    }

    pub fn new_instance(&self) -> Result<driver::Kernel> {
        driver::Kernel::new(&self.build.program, &self.entry)
    }

    /// `pointers` tells which arguments get addresses. NVIDIA's driver remembers an address past its
    /// replacement by a memory object, and refuses the launch once it is freed, so a change takes a new instance.
    #[inline]
    pub fn with_instance(
        &self,
        lane: usize,
        pointers: u64,
        launch: impl FnOnce(&mut driver::Kernel) -> Result<()>,
    ) -> Result<()> {
        match &mut *self.instances[lane].lock() {
            Some((known, instance)) if *known == pointers => launch(instance),
            other => launch(&mut other.insert((pointers, self.new_instance()?)).1),
        }
    }

    /// Why no generated kernel may call it, if so.
    pub fn why_not_callable(&self) -> Option<&'static str> {
        if self.build.text.is_none() || self.parameters.is_none() {
            Some("its source is not known")
        } else if self.habits.has_state {
            Some("its program has `global` variables; keep them in a buffer instead")
        } else {
            self.habits
                .declares_local
                .then_some("it declares `local` variables; pass them as `Local` arguments instead")
        }
    }
}
