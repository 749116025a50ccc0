//! Decides which calls fail, and what becomes of each kernel launch.

use crate::driver::Result;
use crate::object::state;
use crate::report;
use crate::settings::{SETTINGS, reject};
use opencl_sys::*;
use std::sync::Once;

pub fn injected() {
    report::add("faults.injected", 1);
}

/// Rejects a `fail=` that names a call which the layer doesn't see.
pub fn check_names() {
    for name in SETTINGS.fail.iter().filter_map(|(name, _)| name.as_ref()) {
        if !name.starts_with("cl") || report::get(&format!("calls.{name}")).is_none() {
            reject(&format!("`fail={name}:N` in SYCLONE_LAYER names no call that the layer intercepts"));
        }
    }
}

/// These calls do their work even when they fail.
pub fn is_release(name: &str) -> bool {
    name.starts_with("clRelease") || (name.contains("Free") && !name.starts_with("clEnqueue"))
}

fn is_allocation(name: &str) -> bool {
    ["clCreateBuffer", "clCreateSubBuffer", "clCreateImage", "clSVMAlloc"].iter().any(|start| name.starts_with(start))
        || name.ends_with("MemAllocINTEL")
}

fn needs_device(name: &str) -> bool {
    let starts = ["clEnqueue", "clFlush", "clFinish", "clCreate", "clClone", "clBuild", "clCompile", "clLink"];
    is_allocation(name) || starts.iter().any(|start| name.starts_with(start))
}

/// The error, if any, for the `number`-th call of this name.
pub fn on_call(name: &str, number: i64) -> Result {
    static LOSS: Once = Once::new();
    let total = report::add("calls.total", 1);
    let enqueues = report::add("enqueues", name.starts_with("clEnqueue").into());
    if SETTINGS.lose.is_some_and(|first| enqueues >= first) {
        LOSS.call_once(|| {
            injected();
            state().lose_device();
        });
        if needs_device(name) {
            return Err(CL_OUT_OF_RESOURCES);
        }
    }
    let is_chosen = |(only, chosen): &(Option<String>, i64)| match only {
        Some(only) => only == name && *chosen == number,
        None => *chosen == total,
    };
    if !SETTINGS.fail.iter().any(is_chosen) {
        return Ok(());
    }
    injected();
    Err(match name {
        _ if is_allocation(name) => CL_MEM_OBJECT_ALLOCATION_FAILURE,
        _ if needs_device(name) || name == "clWaitForEvents" => CL_OUT_OF_RESOURCES,
        _ => CL_OUT_OF_HOST_MEMORY,
    })
}

/// What becomes of a command.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Run,
    Drop,
    FailLate,
    Hang,
}

/// Counts a kernel launch and gives its fate, unless that is to crash.
pub fn on_launch() -> Fate {
    let number = Some(report::add("launches", 1));
    let fate = match number {
        _ if number == SETTINGS.crash => {
            injected();
            report::write();
            reject("crashing, as asked");
        }
        _ if number == SETTINGS.hang => Fate::Hang,
        _ if number == SETTINGS.fail_late => Fate::FailLate,
        _ if SETTINGS.drop_kernels => Fate::Drop,
        _ => return Fate::Run,
    };
    injected();
    fate
}

/// Never returns. The report is written first, since the process is likely to be killed.
pub fn hang() -> ! {
    report::write();
    loop {
        std::thread::park();
    }
}
