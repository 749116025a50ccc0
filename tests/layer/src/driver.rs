//! The layer's own calls to the driver below it. They are not counted, checked or made to fail.

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

pub type Handle = *mut c_void;
pub type Result<T = ()> = std::result::Result<T, cl_int>;

pub static CORE: OnceLock<cl_icd_dispatch> = OnceLock::new();

/// Calls a function of the driver, from its core table unless another is named.
macro_rules! driver {
    ($name:ident($($argument:expr),*)) => { driver!($crate::driver::CORE, $name($($argument),*)) };
    ($table:path, $name:ident($($argument:expr),*)) => {{
        let function = $table.get().and_then(|table| table.$name).expect(concat!("no ", stringify!($name)));
        // SAFETY: the arguments are the application's, for which it vouches, or the layer's own live values.
        unsafe { function($($argument),*) }
    }};
}

/// Asks one of the driver's `clGet*Info` functions.
macro_rules! info {
    ($name:ident($($argument:expr),*)) => {
        $crate::driver::Info::ask(|capacity, value, size| driver!($name($($argument,)* capacity, value, size)))
    };
}

pub fn check(status: cl_int) -> Result {
    if status == CL_SUCCESS { Ok(()) } else { Err(status) }
}

pub fn status(result: Result) -> cl_int {
    result.err().unwrap_or(CL_SUCCESS)
}

/// Runs a call that returns a handle and reports its status through its last argument.
pub fn create(call: impl FnOnce(*mut cl_int) -> Handle) -> Result<Handle> {
    let mut status = CL_SUCCESS;
    let handle = call(&raw mut status);
    check(status).map(|()| handle)
}

/// The answer to a query.
pub struct Info(pub Vec<u8>);

impl Info {
    pub fn ask(query: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Self> {
        let mut size = 0;
        check(query(0, null_mut(), &raw mut size))?;
        let mut bytes = vec![0u8; size];
        if size > 0 {
            check(query(size, bytes.as_mut_ptr().cast(), null_mut()))?;
        }
        Ok(Self(bytes))
    }

    pub fn from_text(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).trim_end_matches('\0').to_owned()
    }

    /// The answer as an array of `size_t`; a single narrower number gives one element.
    pub fn numbers(&self) -> Vec<usize> {
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte));
        self.0.chunks(size_of::<usize>()).map(number).collect()
    }

    pub fn number(&self) -> usize {
        self.numbers().first().copied().unwrap_or(0)
    }

    /// Changes each of the numbers, keeping its width.
    pub fn map(self, mut change: impl FnMut(usize) -> usize) -> Self {
        Self(self.numbers().into_iter().flat_map(|number| change(number).to_le_bytes()).take(self.0.len()).collect())
    }
}

/// A wait list as the driver takes it.
pub fn wait_list(events: &[Handle]) -> (u32, *const Handle) {
    (events.len() as u32, if events.is_empty() { std::ptr::null() } else { events.as_ptr() })
}

pub fn first_device(context: Handle) -> Result<Handle> {
    Ok(info!(clGetContextInfo(context, CL_CONTEXT_DEVICES))?.number() as Handle)
}

/// The layer's own reference to an event.
pub struct OwnEvent(pub Handle);

impl OwnEvent {
    pub fn wait(&self) -> Result {
        check(driver!(clWaitForEvents(1, &self.0)))
    }
}

impl Clone for OwnEvent {
    fn clone(&self) -> Self {
        driver!(clRetainEvent(self.0));
        Self(self.0)
    }
}

impl Drop for OwnEvent {
    fn drop(&mut self) {
        driver!(clReleaseEvent(self.0));
    }
}

pub fn event_status(event: Handle) -> Result<cl_int> {
    Ok(info!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))?.number() as cl_int)
}

pub fn is_pending(event: Handle) -> bool {
    event_status(event).is_ok_and(|status| status > CL_COMPLETE)
}
