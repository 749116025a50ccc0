//! A context, with the extension functions of its platform.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use opencl_sys::CL_CONTEXT_PLATFORM;

use super::faults::Faults;
use super::remote::Server;
use super::usm::IntelUsm;
use super::{DeviceId, PlatformId, Raw, library};
use crate::Result;

handle!(Handle, clRetainContext, clReleaseContext);

pub struct Context {
    handle: Handle,
    pub(super) usm: Option<IntelUsm>,
    /// `clCreateBufferNV`.
    pub(super) create_located: Option<unsafe extern "C" fn(Raw, u64, u64, usize, Raw, *mut i32) -> Raw>,
    pub(super) faults: Faults,
    pub(super) server: Option<Server>,
}

impl PlatformId {
    /// An extension's function, which the loader doesn't export. `F` must be its own type.
    pub(super) unsafe fn function<F>(self, name: &CStr) -> Option<F> {
        let address = library().ok()?.clGetExtensionFunctionAddressForPlatform(self.0 as Raw, name.as_ptr())?;
        // SAFETY: the caller's promise.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }
}

impl Context {
    pub fn new(platform: PlatformId, devices: &[DeviceId]) -> Result<Self> {
        let properties = [CL_CONTEXT_PLATFORM, platform.0 as isize, 0];
        let ids: Vec<Raw> = devices.iter().map(|device| device.raw()).collect();
        let raw = create!(clCreateContext(properties.as_ptr(), ids.len() as u32, ids.as_ptr(), None, null_mut()))?;
        let mut context = Self::of(platform, Handle(raw))?;
        if let [device] = *devices
            && device.is_remote()?
        {
            context.server = Some(Server::new(raw, device)?);
        }
        Ok(context)
    }

    /// Shares a live context of the user's.
    pub unsafe fn adopt(platform: PlatformId, raw: Raw) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::of(platform, unsafe { Handle::retain(raw)? })
    }

    fn of(platform: PlatformId, handle: Handle) -> Result<Self> {
        // SAFETY: the field has the type that the extension gives its function.
        let create_located = unsafe { platform.function(c"clCreateBufferNV") };
        Ok(Self {
            handle,
            usm: IntelUsm::load(platform),
            create_located,
            faults: Faults::prepare_for(platform)?,
            server: None,
        })
    }

    pub fn raw(&self) -> Raw {
        self.handle.raw()
    }

    /// A reference that the caller must release.
    pub fn share(&self) -> Result<Raw> {
        call!(clRetainContext(self.raw())).map(|()| self.raw())
    }

    pub fn sampler(&self, normalized: bool, addressing: u32, filter: u32) -> Result<super::Sampler> {
        create!(clCreateSampler(self.raw(), normalized.into(), addressing, filter)).map(super::Sampler::own)
    }
}

/// A list's address as OpenCL wants it: null when the list is empty.
pub(super) fn pointer_or_null<T>(list: &[T]) -> *const T {
    if list.is_empty() { null() } else { list.as_ptr() }
}
