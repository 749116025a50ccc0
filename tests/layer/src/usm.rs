//! The calls of Intel's unified shared memory, which the application looks up by name.

use crate::allocation::{Api, Place, allocate, free, wait_for_users};
use crate::driver::{Handle, Result, check, create};
use crate::kernel::{Argument, set_argument};
use crate::settings::reject;
use opencl_sys::*;
use std::ffi::c_void;
use std::sync::{LazyLock, OnceLock};

/// Defines a dispatch table for these functions, like the one that the loader has for the core ones.
macro_rules! table {
    ($($name:ident: $type:ty,)*) => {
        #[allow(non_snake_case)]
        #[derive(Default)]
        pub struct Table {
            $($name: $type,)*
        }

        impl Table {
            fn load(platform: Handle) -> Self {
                Self {$($name: {
                    let name = concat!(stringify!($name), "\0").as_ptr().cast();
                    let address = driver!(clGetExtensionFunctionAddressForPlatform(platform, name));
                    // SAFETY: the address is null, or that of a function with this signature.
                    unsafe { std::mem::transmute::<Handle, $type>(address) }
                },)*}
            }

            fn address(&self, name: &str) -> Option<Handle> {
                match name {
                    $(stringify!($name) => self.$name.map(|function| function as Handle),)*
                    _ => None,
                }
            }
        }
    };
}

table! {
    clHostMemAllocINTEL: clHostMemAllocINTEL_t,
    clDeviceMemAllocINTEL: clDeviceMemAllocINTEL_t,
    clSharedMemAllocINTEL: clSharedMemAllocINTEL_t,
    clMemFreeINTEL: clMemFreeINTEL_t,
    clMemBlockingFreeINTEL: clMemBlockingFreeINTEL_t,
    clGetMemAllocInfoINTEL: clGetMemAllocInfoINTEL_t,
    clSetKernelArgMemPointerINTEL: clSetKernelArgMemPointerINTEL_t,
    clEnqueueMemcpyINTEL: clEnqueueMemcpyINTEL_t,
    clEnqueueMemFillINTEL: clEnqueueMemFillINTEL_t,
    clEnqueueMemsetINTEL: clEnqueueMemsetINTEL_t,
    clEnqueueMigrateMemINTEL: clEnqueueMigrateMemINTEL_t,
    clEnqueueMemAdviseINTEL: clEnqueueMemAdviseINTEL_t,
}

static REAL: OnceLock<Table> = OnceLock::new();

static WRAPPERS: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    install(&mut table);
    table
});

/// Makes the names of these calls known to the report.
pub fn declare() {
    LazyLock::force(&WRAPPERS);
}

/// The layer's stand-in for a function that the platform has, if it is one of USM.
pub fn wrapper(platform: Handle, name: &str) -> Option<Handle> {
    let wrapper = WRAPPERS.address(name)?;
    if REAL.get_or_init(|| Table::load(platform)).address(name) != Table::load(platform).address(name) {
        reject("two drivers have Intel's USM extension, and the layer can serve only one");
    }
    Some(wrapper)
}

intercept! {
    in REAL: Table;
    create clHostMemAllocINTEL(context: Handle, properties: *const u64, size: usize, alignment: u32)
    => |_| allocate(Api::Usm, Place::Host, size, |size| {
        create(|error| driver!(REAL, clHostMemAllocINTEL(context, properties, size, alignment, error)))
    });
    create clDeviceMemAllocINTEL(context: Handle, device: Handle, properties: *const u64, size: usize, alignment: u32)
    => |_| allocate(Api::Usm, Place::Device, size, |size| {
        create(|error| driver!(REAL, clDeviceMemAllocINTEL(context, device, properties, size, alignment, error)))
    });
    create clSharedMemAllocINTEL(context: Handle, device: Handle, properties: *const u64, size: usize, alignment: u32)
        => |driver| allocate(Api::Usm, Place::Shared, size, |_| driver());
    status clMemFreeINTEL(context: Handle, address: Handle)
        => |_| free(Api::Usm, address, |block| check(driver!(REAL, clMemFreeINTEL(context, block))));
    status clMemBlockingFreeINTEL(context: Handle, address: Handle) => |_| {
        wait_for_users(address);
        free(Api::Usm, address, |block| check(driver!(REAL, clMemBlockingFreeINTEL(context, block))))
    };
    query clGetMemAllocInfoINTEL(context: Handle, address: *const c_void, name: u32);
    status clSetKernelArgMemPointerINTEL(kernel: Handle, index: u32, address: *const c_void)
        => |driver| set_argument(kernel, index, Some(Argument::Address(Api::Usm, address)), driver);
    enqueue clEnqueueMemcpyINTEL(queue: Handle, blocking: u32, to: Handle, from: *const c_void, size: usize)
        => |command| command.copy_addresses(to, from, size);
    enqueue clEnqueueMemFillINTEL(queue: Handle, to: Handle, pattern: *const c_void, pattern_size: usize, size: usize)
        => |command| command.fill_address(to, pattern_size, size);
    enqueue clEnqueueMemsetINTEL(queue: Handle, to: Handle, value: i32, size: usize)
        => |command| command.fill_address(to, 1, size);
    enqueue clEnqueueMigrateMemINTEL(queue: Handle, address: *const c_void, size: usize, flags: u64);
    enqueue clEnqueueMemAdviseINTEL(queue: Handle, address: *const c_void, size: usize, advice: u32);
}
