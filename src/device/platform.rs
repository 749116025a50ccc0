//! Finding the platforms, and the one context of each.

use std::fmt;
use std::sync::OnceLock;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::{Device, DeviceState};
use crate::Result;
use crate::driver::{self, DeviceId, INSTALL_HINT, PlatformId, PlatformInfo};
use crate::error::error;
use crate::memory::Heap;

/// An OpenCL driver and its devices, which share one context. Each PoCL-Remote device is a platform of its own.
///
/// ```
/// for platform in syclone::Platform::all()? {
///     println!("{}: {:?}", platform.info().name, platform.devices());
/// }
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Platform(&'static PlatformState);

struct PlatformState {
    id: PlatformId,
    info: PlatformInfo,
    devices: OnceLock<Vec<Device>>,
    context: OnceCell<driver::Context>,
}

/// Every platform so far, with those that stand for the user's own contexts.
static KNOWN: Mutex<Vec<Platform>> = Mutex::new(Vec::new());

pub fn known_devices() -> Vec<Device> {
    KNOWN.lock().iter().flat_map(Platform::devices).copied().collect()
}

impl Platform {
    /// The platforms that have a device. With none, the error says what to install.
    pub fn all() -> Result<&'static [Self]> {
        static ALL: OnceCell<Vec<Platform>> = OnceCell::new();
        ALL.get_or_try_init(discover).map(Vec::as_slice)
    }

    /// Its name, vendor and version.
    pub fn info(&self) -> &'static PlatformInfo {
        &self.0.info
    }

    /// Its devices.
    pub fn devices(&self) -> &'static [Device] {
        self.0.devices.get().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn context(self) -> Result<&'static driver::Context> {
        self.0.context.get_or_try_init(|| {
            driver::Context::new(self.0.id, &self.devices().iter().map(|device| device.id()).collect::<Vec<_>>())
        })
    }

    /// The platform that stands for a live context of the user's, which holds `devices`.
    pub(crate) unsafe fn adopt(context: driver::Raw, devices: &[DeviceId]) -> Result<Self> {
        let holds = |platform: &&Self| platform.0.context.get().is_some_and(|known| known.raw() == context);
        if let Some(platform) = KNOWN.lock().iter().find(holds) {
            return Ok(*platform);
        }
        let id = devices.first().ok_or_else(|| error!(Invalid, "the context has no device"))?.platform()?;
        // SAFETY: the caller's promise.
        Self::new(id, devices, OnceCell::with_value(unsafe { driver::Context::adopt(id, context)? }))
    }

    fn new(id: PlatformId, devices: &[DeviceId], context: OnceCell<driver::Context>) -> Result<Self> {
        let descriptions = devices.iter().map(|device| device.describe()).collect::<Result<Vec<_>>>()?;
        let platform =
            Self(Box::leak(Box::new(PlatformState { id, info: id.info()?, devices: OnceLock::new(), context })));
        let devices = devices.iter().zip(descriptions).map(|(&id, (info, capabilities))| {
            let heap = Heap::new(&info);
            Device(Box::leak(Box::new(DeviceState { id, platform, info, capabilities, lanes: OnceLock::new(), heap })))
        });
        platform.0.devices.get_or_init(|| devices.collect());
        KNOWN.lock().push(platform);
        Ok(platform)
    }
}

/// A platform that fails is passed over, so that it can't hide the ones that work.
fn discover() -> Result<Vec<Platform>> {
    let (mut platforms, mut failure) = (Vec::new(), None);
    for id in PlatformId::all()? {
        let open = |devices: &Vec<DeviceId>| Platform::new(id, devices, OnceCell::new());
        match id.device_groups().and_then(|groups| groups.iter().map(open).collect::<Result<Vec<_>>>()) {
            Ok(opened) => platforms.extend(opened),
            Err(error) => {
                tracing::warn!(%error, "an OpenCL platform is passed over");
                failure = Some(error);
            }
        }
    }
    if platforms.is_empty() {
        return Err(failure.unwrap_or_else(|| error!(NoDevice, "no OpenCL device was found; {INSTALL_HINT}")));
    }
    Ok(platforms)
}

impl PartialEq for Platform {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Platform {}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(f)
    }
}
