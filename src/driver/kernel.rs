//! Kernel objects: their declarations, limits and arguments.

use std::ffi::{CString, c_void};
use std::ptr::null;

use opencl_sys::*;
use serde::{Deserialize, Serialize};

use super::{Address, Context, DeviceId, Program, Raw, check};
use crate::Result;
use crate::error::error;

handle!(Handle, clRetainKernel, clReleaseKernel);

pub struct Kernel {
    handle: Handle,
    /// What each argument was last set to, so that setting it again costs no call.
    arguments: Vec<Option<u128>>,
}

/// The items of a launch, in OpenCL's order: the fastest dimension first, unused ones 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub dimensions: u8,
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
    pub offset: [usize; 3],
}

impl Grid {
    /// A plain range in one dimension.
    pub fn line(items: usize) -> Self {
        Self { dimensions: 1, global: [items, 1, 1], local: None, offset: [0; 3] }
    }

    /// Work-groups in one dimension.
    pub fn groups(count: usize, size: usize) -> Self {
        Self { local: Some([size, 1, 1]), ..Self::line(count * size) }
    }

    /// The range in the largest groups of up to `most` items, within a device's `max_work_item_sizes`.
    /// With `pads` the range grows to whole groups; without, they divide it.
    #[inline]
    pub fn grouped(mut self, mut most: usize, limits: [usize; 3], pads: bool) -> Self {
        self.local = Some([0, 1, 2].map(|axis| {
            let length = self.global[axis];
            let size = (1..=most.min(limits[2 - axis]).min(length))
                .rev()
                .find(|&size| pads || length.is_multiple_of(size))
                .unwrap_or(1);
            (most, self.global[axis]) = (most / size, length.next_multiple_of(size));
            size
        }));
        self
    }

    #[inline]
    pub fn items(&self) -> usize {
        self.global[0].saturating_mul(self.global[1]).saturating_mul(self.global[2])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    ReadImage,
    WriteImage,
    ReadWriteImage,
}

/// A kernel's parameter, as the driver reports it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub space: Space,
    pub type_name: String,
    pub is_const: bool,
}

/// A kernel's limits on one device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelInfo {
    /// The number of its parameters.
    pub parameters: usize,
    /// The most items in a work-group.
    pub max_work_group_size: usize,
    /// Work-groups run best at a multiple of this size.
    pub preferred_work_group_multiple: usize,
    /// Its `reqd_work_group_size`, the fastest dimension last.
    pub required_work_group_size: Option<[usize; 3]>,
    /// The bytes of local memory that it uses besides its arguments.
    pub local_memory: u64,
    /// The bytes of private memory for each item.
    pub private_memory: u64,
}

impl Kernel {
    pub fn new(program: &Program, name: &str) -> Result<Self> {
        let name = CString::new(name).map_err(|_| error!(Build, "a kernel's name contains a NUL character"))?;
        Ok(Self { handle: Handle(create!(clCreateKernel(program.raw(), name.as_ptr()))?), arguments: Vec::new() })
    }

    pub fn raw(&self) -> Raw {
        self.handle.raw()
    }

    /// Call it before any argument is set.
    pub fn info(&self, device: DeviceId) -> Result<KernelInfo> {
        let (kernel, device) = (self.raw(), device.raw());
        let [x, y, z]: [usize; 3] =
            query!(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE))?;
        let multiple = CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;
        Ok(KernelInfo {
            parameters: self.parameters()? as usize,
            max_work_group_size: query!(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE))?,
            preferred_work_group_multiple: query!(clGetKernelWorkGroupInfo(kernel, device, multiple))?,
            required_work_group_size: (x != 0).then_some([z, y, x]),
            local_memory: query!(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE))?,
            private_memory: query!(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE))?,
        })
    }

    fn parameters(&self) -> Result<u32> {
        query!(clGetKernelInfo(self.raw(), CL_KERNEL_NUM_ARGS))
    }

    /// `None` where the driver has not kept them, as for some binaries.
    pub fn declarations(&self) -> Result<Option<Vec<Declaration>>> {
        match (0..self.parameters()?).map(|index| self.declaration(index)).collect() {
            Err(error) if crate::Error::code(&error) == Some(CL_KERNEL_ARG_INFO_NOT_AVAILABLE) => Ok(None),
            declarations => declarations.map(Some),
        }
    }

    fn declaration(&self, index: u32) -> Result<Declaration> {
        let kernel = self.raw();
        let type_name: String = query!(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME))?;
        let qualifiers: u64 = query!(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER))?;
        let access: u32 = query!(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER))?;
        let space = match (access, query!(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER))?) {
            (CL_KERNEL_ARG_ACCESS_READ_ONLY, _) if !type_name.ends_with('*') => Space::ReadImage,
            (CL_KERNEL_ARG_ACCESS_WRITE_ONLY, _) if !type_name.ends_with('*') => Space::WriteImage,
            (CL_KERNEL_ARG_ACCESS_READ_WRITE, _) if !type_name.ends_with('*') => Space::ReadWriteImage,
            (_, CL_KERNEL_ARG_ADDRESS_GLOBAL) => Space::Global,
            (_, CL_KERNEL_ARG_ADDRESS_CONSTANT) => Space::Constant,
            (_, CL_KERNEL_ARG_ADDRESS_LOCAL) => Space::Local,
            _ => Space::Private,
        };
        let name = query!(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME))?;
        let is_const = space == Space::Constant || qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
        Ok(Declaration { name, space, type_name, is_const })
    }

    /// Runs `set` unless the argument already has the value that `key` stands for.
    #[inline(always)]
    fn set(&mut self, index: usize, key: Option<u128>, set: impl FnOnce(Raw, u32) -> Result<()>) -> Result<()> {
        if self.arguments.len() <= index {
            self.arguments.resize(index + 1, None);
        }
        if key.is_none() || self.arguments[index] != key {
            self.arguments[index] = None;
            set(self.raw(), index as u32)?;
            self.arguments[index] = key;
        }
        Ok(())
    }

    #[inline]
    pub fn set_value(&mut self, index: usize, value: &[u8]) -> Result<()> {
        let mut bytes = [0; 16];
        let key =
            bytes.get_mut(..value.len()).map(|key| key.copy_from_slice(value)).map(|()| u128::from_ne_bytes(bytes));
        self.set(index, key, |kernel, index| call!(clSetKernelArg(kernel, index, value.len(), value.as_ptr().cast())))
    }

    pub fn set_local(&mut self, index: usize, bytes: usize) -> Result<()> {
        self.set(index, Some(bytes as u128), |kernel, index| call!(clSetKernelArg(kernel, index, bytes, null())))
    }

    pub fn set_sampler(&mut self, index: usize, sampler: &super::Sampler) -> Result<()> {
        self.set(index, None, |kernel, index| set_handle(kernel, index, sampler.raw()))
    }

    /// `identity` tells this memory from any that had the same address before; `None` if it has none.
    #[inline]
    pub fn set_memory(
        &mut self,
        index: usize,
        context: &Context,
        address: Address,
        identity: Option<u64>,
    ) -> Result<()> {
        let key = identity.map(|identity| u128::from(identity) << 64 | address.pointer().unwrap_or(0) as u128);
        self.set(index, key, |kernel, index| match address {
            Address::Object(object) | Address::Image(object, _) => set_handle(kernel, index, object),
            Address::Pointer(pointer) => call!(clSetKernelArgSVMPointer(kernel, index, pointer as *const c_void)),
            Address::IntelUsm(pointer) => {
                // SAFETY: the kernel is live, and the driver only stores the pointer.
                let status = unsafe { (context.intel_usm()?.set_argument)(kernel, index, pointer as *const c_void) };
                check("clSetKernelArgMemPointerINTEL", status)
            }
        })
    }

    /// Names the allocations that the next launch reaches through stored addresses.
    pub fn declare_indirect(&mut self, addresses: &[Address]) -> Result<()> {
        for (intel, name) in [(false, CL_KERNEL_EXEC_INFO_SVM_PTRS), (true, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL)] {
            let chosen = addresses.iter().filter(|address| matches!(address, Address::IntelUsm(_)) == intel);
            let pointers: Vec<usize> = chosen.filter_map(|address| address.pointer()).collect();
            if !pointers.is_empty() {
                call!(clSetKernelExecInfo(self.raw(), name, size_of_val(&*pointers), pointers.as_ptr().cast()))?;
            }
        }
        // Intel's CPU runtime refuses a launch unless each kind of memory in its list is allowed as well.
        if addresses.iter().any(|address| matches!(address, Address::IntelUsm(_))) {
            let yes = CL_TRUE;
            for name in
                CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL
            {
                call!(clSetKernelExecInfo(self.raw(), name, size_of_val(&yes), (&raw const yes).cast()))?;
            }
        }
        Ok(())
    }
}

fn set_handle(kernel: Raw, index: u32, handle: Raw) -> Result<()> {
    call!(clSetKernelArg(kernel, index, size_of::<Raw>(), (&raw const handle).cast()))
}
