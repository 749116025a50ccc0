//! Creating and building programs.

use std::ffi::CString;
use std::ptr::null_mut;

use opencl_sys::*;

use super::{Context, DeviceId, faults};
use crate::Result;
use crate::error::{ensure, error};

handle!(Program, clRetainProgram, clReleaseProgram);

impl Program {
    pub fn from_source(context: &Context, text: &str) -> Result<Self> {
        create!(clCreateProgramWithSource(context.raw(), 1, &text.as_ptr().cast(), &text.len())).map(Self)
    }

    pub fn from_binary(context: &Context, device: DeviceId, binary: &[u8]) -> Result<Self> {
        let (device, length, bytes) = (device.raw(), binary.len(), binary.as_ptr());
        create!(clCreateProgramWithBinary(context.raw(), 1, &device, &length, &bytes, null_mut())).map(Self)
    }

    pub fn from_spirv(context: &Context, module: &[u8], constants: &[(u32, Vec<u8>)]) -> Result<Self> {
        let program = create!(clCreateProgramWithIL(context.raw(), module.as_ptr().cast(), module.len())).map(Self)?;
        for (id, value) in constants {
            call!(clSetProgramSpecializationConstant(program.0, *id, value.len(), value.as_ptr().cast()))
                .map_err(|error| error.during(format_args!("specialisation constant {id} of {} bytes", value.len())))?;
        }
        Ok(program)
    }

    pub fn build(&self, device: DeviceId, options: &str) -> Result<()> {
        let text = CString::new(options).map_err(|_| error!(Build, "a build option contains a NUL character"))?;
        let Err(error) = call!(clBuildProgram(self.0, 1, &device.raw(), text.as_ptr(), None, null_mut())) else {
            return Ok(());
        };
        ensure!(error.code() != Some(CL_INVALID_BUILD_OPTIONS), Build, "the driver refuses the options `{options}`");
        ensure!(
            error.code() != Some(CL_BUILD_PROGRAM_FAILURE),
            Build,
            "the program does not compile:\n{}",
            self.log(device)
        );
        Err(error)
    }

    pub fn log(&self, device: DeviceId) -> String {
        let log = query!(clGetProgramBuildInfo(self.0, device.raw(), CL_PROGRAM_BUILD_LOG)).unwrap_or_default();
        faults::apply_line_marks(log, || query!(clGetProgramInfo(self.0, CL_PROGRAM_SOURCE)).unwrap_or_default())
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let count: usize = match query!(clGetProgramInfo(self.0, CL_PROGRAM_NUM_KERNELS)) {
            // Intel's driver says so of a program that has built, and has no kernel.
            Err(error) if crate::Error::code(&error) == Some(CL_INVALID_PROGRAM_EXECUTABLE) => 0,
            count => count?,
        };
        // NVIDIA's driver corrupts the heap when it lists no names.
        let names = if count == 0 { String::new() } else { query!(clGetProgramInfo(self.0, CL_PROGRAM_KERNEL_NAMES))? };
        Ok(names.split(';').filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    /// The binary for the one device that the program was built for.
    pub fn binary(&self) -> Result<Vec<u8>> {
        let sizes: Vec<usize> = query!(clGetProgramInfo(self.0, CL_PROGRAM_BINARY_SIZES))?;
        // Some drivers write through every pointer of the list, null or not.
        let mut binaries: Vec<Vec<u8>> = sizes.iter().map(|&size| vec![0; size]).collect();
        let mut pointers: Vec<*mut u8> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        let (size, list) = (size_of_val(&*pointers), pointers.as_mut_ptr().cast());
        call!(clGetProgramInfo(self.0, CL_PROGRAM_BINARIES, size, list, null_mut()))?;
        binaries
            .into_iter()
            .find(|binary| !binary.is_empty())
            .ok_or_else(|| error!(Driver, "the program has no binary"))
    }
}
