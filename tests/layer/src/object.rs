//! All that the layer knows of the application's objects, and their reference counts.
//!
//! One lock guards it. It is held over enqueues, so the layer sees commands in the driver's order, but not over a wait
//! that the application asks for. An object is forgotten before the driver frees it, since handles are reused.

use crate::allocation::Allocation;
use crate::driver::{Handle, Result};
use crate::kernel::Kernel;
use crate::mem::Mem;
use crate::queue::{Event, Queue};
use crate::report::{self, forbid};
use opencl_sys::*;
use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, Mutex, MutexGuard};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Context,
    Queue,
    Mem,
    Program,
    Kernel,
    Event,
    Sampler,
}

impl Kind {
    fn figure_and_error(self) -> (&'static str, cl_int) {
        match self {
            Self::Context => ("live.context", CL_INVALID_CONTEXT),
            Self::Queue => ("live.queue", CL_INVALID_COMMAND_QUEUE),
            Self::Mem => ("live.mem", CL_INVALID_MEM_OBJECT),
            Self::Program => ("live.program", CL_INVALID_PROGRAM),
            Self::Kernel => ("live.kernel", CL_INVALID_KERNEL),
            Self::Event => ("live.event", CL_INVALID_EVENT),
            Self::Sampler => ("live.sampler", CL_INVALID_SAMPLER),
        }
    }
}

#[derive(Default)]
pub struct State {
    references: HashMap<(Kind, Handle), usize>,
    pub queues: HashMap<Handle, Queue>,
    pub events: HashMap<Handle, Event>,
    pub mems: HashMap<Handle, Mem>,
    pub kernels: HashMap<Handle, Kernel>,
    /// SVM and USM allocations, by their first address.
    pub allocations: BTreeMap<usize, Allocation>,
    /// The number of the last command on any queue.
    pub last_command: u64,
}

// SAFETY: the pointers inside are OpenCL handles, which any thread may use.
unsafe impl Send for State {}

pub fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    STATE.lock().expect("a panic in the layer aborts")
}

impl State {
    /// Notes a reference that the application now holds.
    pub fn hold(&mut self, kind: Kind, handle: Handle) -> Handle {
        let references = self.references.entry((kind, handle)).or_insert_with(|| {
            report::add_live(kind.figure_and_error().0, 1);
            0
        });
        *references += 1;
        handle
    }

    pub fn check_live(&self, kind: Kind, handle: Handle) -> Result {
        let dead = !self.references.contains_key(&(kind, handle));
        forbid(dead, kind.figure_and_error().1, format_args!("{kind:?} {handle:?} was released, or never existed"))
    }

    fn let_go(&mut self, kind: Kind, handle: Handle) {
        if kind == Kind::Queue {
            // Any release of a queue flushes it, and happens whether or not that works.
            let _ = self.flush(handle);
        }
        let Some(references) = self.references.get_mut(&(kind, handle)) else { return };
        *references -= 1;
        if *references == 0 {
            self.references.remove(&(kind, handle));
            self.queues.remove(&handle);
            self.events.remove(&handle);
            self.mems.remove(&handle);
            self.kernels.remove(&handle);
            report::add_live(kind.figure_and_error().0, -1);
        }
    }
}

pub fn created(kind: Kind, handle: Result<Handle>) -> Result<Handle> {
    handle.map(|handle| state().hold(kind, handle))
}

fn retain(kind: Kind, handle: Handle, driver: impl Fn() -> Result) -> Result {
    created(kind, driver().map(|()| handle)).map(drop)
}

fn release(kind: Kind, handle: Handle, driver: impl Fn() -> Result) -> Result {
    state().let_go(kind, handle);
    driver()
}

intercept! {
    status clRetainContext(context: Handle) => |driver| retain(Kind::Context, context, driver);
    status clRetainCommandQueue(queue: Handle) => |driver| retain(Kind::Queue, queue, driver);
    status clRetainMemObject(mem: Handle) => |driver| retain(Kind::Mem, mem, driver);
    status clRetainProgram(program: Handle) => |driver| retain(Kind::Program, program, driver);
    status clRetainKernel(kernel: Handle) => |driver| retain(Kind::Kernel, kernel, driver);
    status clRetainEvent(event: Handle) => |driver| retain(Kind::Event, event, driver);
    status clRetainSampler(sampler: Handle) => |driver| retain(Kind::Sampler, sampler, driver);
    status clRetainDevice(device: Handle);
    status clReleaseContext(context: Handle) => |driver| release(Kind::Context, context, driver);
    status clReleaseCommandQueue(queue: Handle) => |driver| release(Kind::Queue, queue, driver);
    status clReleaseMemObject(mem: Handle) => |driver| release(Kind::Mem, mem, driver);
    status clReleaseProgram(program: Handle) => |driver| release(Kind::Program, program, driver);
    status clReleaseKernel(kernel: Handle) => |driver| release(Kind::Kernel, kernel, driver);
    status clReleaseEvent(event: Handle) => |driver| release(Kind::Event, event, driver);
    status clReleaseSampler(sampler: Handle) => |driver| release(Kind::Sampler, sampler, driver);
    status clReleaseDevice(device: Handle);
}
