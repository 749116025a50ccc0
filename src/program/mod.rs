//! Programs and kernels. They belong to no device, and build where they are first used.

mod build;
mod cache;
mod kernel;
mod signature;
mod source;
mod text;
mod wrapper;

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

pub use build::{Build, Code};
pub use kernel::{DeviceKernel, Kernel};
pub use signature::{Parameter, Role};
pub use source::Source;
pub use text::{Habits, Text};
pub use wrapper::{Fold, Style, Wrapper};

use crate::device::PerDevice;
use crate::error::error;
use crate::memory::Number;
use crate::{Device, Result};

const MOST_VARIANTS: usize = 64;

/// Kernels from one source.
///
/// ```
/// # use syclone::prelude::*;
/// let program = Program::new("kernel void scale(global float* x) { x[get_global_id(0)] *= FACTOR; }")?;
/// let triple = program.with_constant("FACTOR", 3.0f32)?.kernel("scale")?;
/// let x = Buffer::from_vec(vec![1.0f32, 2.0]);
/// // SAFETY: each item touches its own element.
/// unsafe { Queue::new()?.parallel_for(2, &triple, x.read_write()) }?;
/// assert_eq!(x.to_vec()?, [3.0, 6.0]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    code: Code,
    builds: PerDevice<Arc<Build>>,
    kernels: Mutex<HashMap<Arc<str>, kernel::Built>>,
    /// The latest specialisations, by their constant and its value.
    variants: Mutex<VecDeque<(String, Program)>>,
}

impl Program {
    /// Reads the source and its includes now. Nothing is compiled yet.
    pub fn new(source: impl Into<Source>) -> Result<Self> {
        source.into().into_code().map(Self::of)
    }

    pub(crate) fn of(code: Code) -> Self {
        Self(Arc::new(Inner {
            code,
            builds: PerDevice::default(),
            kernels: Mutex::default(),
            variants: Mutex::default(),
        }))
    }

    /// Builds it for a device now, so that errors come here and not from the first launch.
    pub fn build_for(&self, device: Device) -> Result<&Self> {
        self.built(device).map(|_| self)
    }

    /// A kernel by its name. If the program is not built yet, a wrong name is an error at the first launch.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.0.builds.values().next().map(|build| build.signature(name)).transpose()?;
        let name: Arc<str> = name.into();
        let built = self.0.kernels.lock().entry(name.clone()).or_default().clone();
        Ok(Kernel::new(self.clone(), name, built))
    }

    /// The names of its kernels, as built for a device.
    pub fn kernel_names(&self, device: Device) -> Result<Vec<String>> {
        Ok(self.built(device)?.signatures.iter().map(|signature| signature.name.clone()).collect())
    }

    /// The compiler's warnings. A program from the cache has those of its first build.
    pub fn build_log(&self, device: Device) -> Result<String> {
        Ok(self.built(device)?.log.clone())
    }

    /// The program with a specialisation constant set: the macro `name` is a literal of exactly this value
    /// and type. Give it a default under `#ifndef`. Asking again for a recent value builds nothing.
    pub fn with_constant<T: Number>(&self, name: &str, value: T) -> Result<Self> {
        let define = source::define(name, &source::literal(value))?;
        self.variant(define.clone(), |code| match code {
            Code::Text(text) => Ok(Code::Text(Arc::new(text.with_defines(&define)))),
            _ => Err(error!(Invalid, "only a program from OpenCL C has constants by name; see `with_spirv_constant`")),
        })
    }

    /// The SPIR-V program with the specialisation constant of this id set.
    pub fn with_spirv_constant<T: Number>(&self, id: u32, value: T) -> Result<Self> {
        let bytes = bytemuck::bytes_of(&value).to_vec();
        self.variant(format!("{id} {bytes:?}"), |code| match code.clone() {
            Code::Spirv { module, mut constants, options } => {
                constants.push((id, bytes));
                Ok(Code::Spirv { module, constants, options })
            }
            _ => Err(error!(Invalid, "only a program from SPIR-V has constants by id; see `with_constant`")),
        })
    }

    fn variant(&self, key: String, make: impl FnOnce(&Code) -> Result<Code>) -> Result<Self> {
        let mut variants = self.0.variants.lock();
        if let Some((_, known)) = variants.iter().find(|(known, _)| *known == key) {
            return Ok(known.clone());
        }
        let program = Self::of(make(&self.0.code)?);
        variants.truncate(MOST_VARIANTS - 1);
        variants.push_front((key, program.clone()));
        Ok(program)
    }

    pub(crate) fn built(&self, device: Device) -> Result<&Arc<Build>> {
        self.0.builds.get_or_make(device, || Build::new(&self.0.code, device).map(Arc::new))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices: Vec<Device> = self.0.builds.values().map(|build| build.device).collect();
        f.debug_struct("Program").field("built_for", &devices).finish()
    }
}
