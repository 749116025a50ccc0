//! Allocations with an address: SVM, and Intel's USM extension.

use std::ffi::c_void;
use std::ptr::null;

use opencl_sys::{CL_MEM_READ_WRITE, CL_MEM_SVM_FINE_GRAIN_BUFFER};

use super::{Address, Context, DeviceId, Memory, Object, PlatformId, Raw, check, library};
use crate::Result;
use crate::error::{ensure, error};

/// Where a USM allocation prefers to live. The host can reach all three through an accessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UsmKind {
    /// On the device: SYCL's `malloc_device`.
    Device,
    /// In host memory that the device can reach: `malloc_host`.
    Host,
    /// Wherever it is used: `malloc_shared`.
    Shared,
}

/// The OpenCL feature behind a USM allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UsmBacking {
    /// `cl_intel_unified_shared_memory`.
    Intel,
    /// Fine-grained shared virtual memory.
    FineSvm,
    /// Coarse-grained shared virtual memory. The host works on a copy that the runtime keeps current.
    CoarseSvm,
    /// A plain memory object, which has no stable address.
    Object,
}

impl UsmBacking {
    /// Whether the host may use the allocation's own address.
    pub(crate) fn is_host_visible(self, kind: UsmKind) -> bool {
        self == Self::FineSvm || (self == Self::Intel && kind != UsmKind::Device)
    }
}

type Allocate = unsafe extern "C" fn(Raw, Raw, *const u64, usize, u32, *mut i32) -> Raw;

pub(super) struct IntelUsm {
    device_alloc: Allocate,
    shared_alloc: Allocate,
    host_alloc: unsafe extern "C" fn(Raw, *const u64, usize, u32, *mut i32) -> Raw,
    free: unsafe extern "C" fn(Raw, Raw) -> i32,
    pub set_argument: unsafe extern "C" fn(Raw, u32, *const c_void) -> i32,
    pub copy: unsafe extern "C" fn(Raw, u32, Raw, *const c_void, usize, u32, *const Raw, *mut Raw) -> i32,
    pub fill: unsafe extern "C" fn(Raw, Raw, *const c_void, usize, usize, u32, *const Raw, *mut Raw) -> i32,
}

impl IntelUsm {
    pub fn load(platform: PlatformId) -> Option<Self> {
        // SAFETY: each field has the type that the extension gives its function.
        unsafe {
            Some(Self {
                device_alloc: platform.function(c"clDeviceMemAllocINTEL")?,
                shared_alloc: platform.function(c"clSharedMemAllocINTEL")?,
                host_alloc: platform.function(c"clHostMemAllocINTEL")?,
                free: platform.function(c"clMemFreeINTEL")?,
                set_argument: platform.function(c"clSetKernelArgMemPointerINTEL")?,
                copy: platform.function(c"clEnqueueMemcpyINTEL")?,
                fill: platform.function(c"clEnqueueMemFillINTEL")?,
            })
        }
    }
}

/// Freed on drop, which must come after the last command that uses it.
pub struct Allocation {
    context: &'static Context,
    start: usize,
    pub(super) address: Address,
}

// SAFETY: the address is a number until a command uses it.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Context {
    pub(super) fn intel_usm(&self) -> Result<&IntelUsm> {
        self.usm.as_ref().ok_or_else(|| error!(Unsupported, "the platform has no functions for Intel's USM"))
    }

    pub fn allocate(
        &'static self,
        device: DeviceId,
        (backing, kind): (UsmBacking, UsmKind),
        bytes: usize,
        alignment: usize,
    ) -> Result<Memory> {
        // Drivers promise no alignment beyond their widest vector, so a larger one comes from slack.
        const NATURAL: usize = 128;
        let size = bytes + alignment.saturating_sub(NATURAL);
        let start = match backing {
            UsmBacking::Object => return Object::new(self, bytes).map(Memory::Object),
            UsmBacking::Intel => {
                let (usm, mut status) = (self.intel_usm()?, 0);
                let (context, device, natural) = (self.raw(), device.raw(), NATURAL as u32);
                // SAFETY: the handles are live.
                let start = unsafe {
                    match kind {
                        UsmKind::Device => (usm.device_alloc)(context, device, null(), size, natural, &mut status),
                        UsmKind::Shared => (usm.shared_alloc)(context, device, null(), size, natural, &mut status),
                        UsmKind::Host => (usm.host_alloc)(context, null(), size, natural, &mut status),
                    }
                };
                start as usize
            }
            UsmBacking::FineSvm | UsmBacking::CoarseSvm => {
                let grain = if backing == UsmBacking::FineSvm { CL_MEM_SVM_FINE_GRAIN_BUFFER } else { 0 };
                let start = library()?.clSVMAlloc(self.raw(), CL_MEM_READ_WRITE | grain, size, NATURAL as u32);
                start.map_or(0, |start| start as usize)
            }
        };
        ensure!(start != 0, OutOfMemory, "the driver could not allocate {size} bytes of USM");
        let aligned = if alignment > NATURAL { start.next_multiple_of(alignment) } else { start };
        let address = if backing == UsmBacking::Intel { Address::IntelUsm(aligned) } else { Address::Pointer(aligned) };
        Ok(Memory::Allocation(Allocation { context: self, start, address }))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let (context, start) = (self.context, self.start as Raw);
        super::release(|| match self.address {
            Address::IntelUsm(_) => {
                // SAFETY: the allocation came from this context, and is freed once.
                check("clMemFreeINTEL", unsafe { (context.intel_usm()?.free)(context.raw(), start) })
            }
            _ => library().map(|library| library.clSVMFree(context.raw(), start).unwrap_or_default()),
        });
    }
}
