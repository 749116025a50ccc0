//! Choosing a device.

use std::fmt::Display;

use crate::driver::DeviceKind;
use crate::error::error;
use crate::{Aspect, Device, Platform, Result};

impl Device {
    /// Every device of every platform. A device's place here is its index for `SYCLONE_DEVICE`.
    pub fn all() -> Result<Vec<Self>> {
        Ok(Platform::all()?.iter().flat_map(Platform::devices).copied().collect())
    }

    /// The default device: a GPU if there is one. `SYCLONE_DEVICE` overrides it, as in [`Device::matching`].
    pub fn best() -> Result<Self> {
        Self::with_aspects(&[])
    }

    /// The best CPU.
    pub fn cpu() -> Result<Self> {
        best("is a CPU", &Self::all()?, |device| device.has(Aspect::Cpu).then(|| rank(device)))
    }

    /// The best GPU.
    pub fn gpu() -> Result<Self> {
        best("is a GPU", &Self::all()?, |device| device.has(Aspect::Gpu).then(|| rank(device)))
    }

    /// The best device with all these aspects, among those that `SYCLONE_DEVICE` allows.
    pub fn with_aspects(aspects: &[Aspect]) -> Result<Self> {
        let allowed = match std::env::var_os("SYCLONE_DEVICE").filter(|wish| !wish.is_empty()) {
            Some(wish) => Self::matching(&wish.to_string_lossy()).map_err(|error| error.during("SYCLONE_DEVICE"))?,
            None => Self::all()?,
        };
        let fits = |device: &Self| aspects.iter().all(|&aspect| device.has(aspect));
        best(format_args!("that is allowed has {aspects:?}"), &allowed, |device| fits(device).then(|| rank(device)))
    }

    /// The first device with the highest score. A score of `None` rules a device out.
    pub fn best_by<S: Ord>(score: impl FnMut(&Self) -> Option<S>) -> Result<Self> {
        best("gets a score from the selector", &Self::all()?, score)
    }

    /// The devices of a kind (`cpu`, `gpu`, `accelerator`), at an index, or with `wish` in their own
    /// or their platform's name, in any case. With none, the error lists the devices.
    pub fn matching(wish: &str) -> Result<Vec<Self>> {
        let (all, text) = (Self::all()?, wish.trim().to_lowercase());
        let index = text.parse::<usize>().ok().filter(|_| text.len() < 3);
        let fits = |(place, device): &(usize, &Self)| match (text.as_str(), index) {
            ("cpu" | "gpu" | "accelerator", _) => format!("{:?}", device.kind()).to_lowercase() == text,
            (_, Some(index)) => *place == index,
            _ => [&device.to_string(), &device.platform().info().version]
                .iter()
                .any(|name| name.to_lowercase().contains(&text)),
        };
        let found: Vec<Self> = all.iter().enumerate().filter(fits).map(|(_, device)| *device).collect();
        if found.is_empty() { Err(none(format_args!("matches {wish:?}"))?) } else { Ok(found) }
    }
}

/// A GPU with memory of its own comes before one that is built into the processor.
fn rank(device: &Device) -> (u8, bool) {
    let kind = match device.kind() {
        DeviceKind::Gpu => 2,
        DeviceKind::Cpu => 1,
        DeviceKind::Accelerator => 0,
    };
    (kind, !device.info().host_unified_memory)
}

fn best<S: Ord>(wanted: impl Display, among: &[Device], mut score: impl FnMut(&Device) -> Option<S>) -> Result<Device> {
    let scored = among.iter().filter_map(|device| Some((score(device)?, *device)));
    match scored.reduce(|best, next| if next.0 > best.0 { next } else { best }) {
        Some((_, device)) => Ok(device),
        None => Err(none(wanted)?),
    }
}

fn none(wanted: impl Display) -> Result<crate::Error> {
    let line = |(index, device): (usize, Device)| format!("\n  {index}: {device}, {:?}", device.kind());
    let list: String = Device::all()?.into_iter().enumerate().map(line).collect();
    Ok(error!(NoDevice, "no device {wanted}; the devices are:{list}"))
}
