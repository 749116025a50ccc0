//! OpenCL events: waiting, polling and times.

use opencl_sys::*;

use crate::Result;

handle!(Event, clRetainEvent, clReleaseEvent);

/// How far a command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Waiting,
    Running,
    Complete,
}

/// When a command was handed over, began and ended, in nanoseconds.
///
/// A device's commands are on that device's clock, and host tasks on one of the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    /// When the driver got the command.
    pub submit: u64,
    /// When it began to run.
    pub start: u64,
    /// When it ended.
    pub end: u64,
}

impl Profile {
    /// How long the command ran.
    pub fn duration(&self) -> std::time::Duration {
        std::time::Duration::from_nanos(self.end.saturating_sub(self.start))
    }
}

impl Event {
    pub(super) fn own(raw: super::Raw) -> Self {
        Self(raw)
    }

    /// Blocks, and makes the command's writes visible to this thread.
    pub fn wait(&self) -> Result<()> {
        call!(clWaitForEvents(1, &self.0)).map_err(|error| self.progress().err().unwrap_or(error))
    }

    pub fn progress(&self) -> Result<Progress> {
        match query!(clGetEventInfo(self.0, CL_EVENT_COMMAND_EXECUTION_STATUS))? {
            CL_COMPLETE => Ok(Progress::Complete),
            CL_RUNNING => Ok(Progress::Running),
            status if status < 0 => Err(super::failure("a command", status)),
            _ => Ok(Progress::Waiting),
        }
    }

    /// Whether the command has ended; if so, its writes are visible.
    pub fn poll(&self) -> Result<bool> {
        Ok(self.progress()? == Progress::Complete && self.wait().map(|()| true)?)
    }

    /// The times from this command to `last`. Both must have ended, on a queue that profiles.
    pub fn profile_until(&self, last: &Self) -> Result<Profile> {
        Ok(Profile {
            submit: query!(clGetEventProfilingInfo(self.0, CL_PROFILING_COMMAND_QUEUED))?,
            start: query!(clGetEventProfilingInfo(self.0, CL_PROFILING_COMMAND_START))?,
            end: query!(clGetEventProfilingInfo(last.0, CL_PROFILING_COMMAND_END))?,
        })
    }
}
