//! The start and the end of a process.

use std::fs;
use std::path::Path;

use syclone::prelude::*;
use syclone::{ErrorKind, EventStatus, Platform};

use crate::common::{Child, Gate, in_child};
use crate::support::*;

#[test]
fn a_process_ends_cleanly_with_work_in_flight() {
    let runs = if in_child() { 100 } else { scaled(&Queue::new().unwrap(), 100).max(8) };
    for run in 0..runs {
        let child = if run % 2 == 0 { Child::new().returning_from_main() } else { Child::new() };
        child.run(|| {
            let queue = if run % 4 < 2 { Queue::global().unwrap() } else { Box::leak(Queue::new().unwrap().into()) };
            let (data, gate) = (zeros(256), Gate::new());
            (0..20).for_each(|_| drop(queue.fill(data.discard_write(), 1).unwrap()));
            // Building takes most of a run, so few have a kernel.
            if run < 4 {
                // `exit` from this thread can't wait for a driver's first compile: see docs/runtime.md.
                add(queue, &data, 1).wait().unwrap();
                add(queue, &data, 1);
            }
            queue.host_task(data.read_write(), |mut data| data.fill(2)).unwrap();
            queue.fill(data.discard_write(), 3).unwrap();
            gate.event(queue);
            std::mem::forget(gate);
        });
    }
}

/// A driver that compiles at the first launch is then still at it, with state that it tears down at exit.
#[test]
fn main_returns_during_a_first_launch_from_another_thread() {
    let child = Child::new().env("POCL_KERNEL_CACHE", "0").env("SYCLONE_CACHE", "off");
    child.returning_from_main().run(|| drop(add(Queue::global().unwrap(), &zeros(16), 1)));
}

#[test]
fn unseen_errors_of_the_default_queue_are_printed_at_exit() {
    let fail_unseen = || {
        let event = spoil(Queue::global().unwrap(), &zeros(1), "nobody saw this");
        while event.status() == EventStatus::Submitted {
            std::thread::yield_now();
        }
    };
    Child::new().returning_from_main().run_and(fail_unseen, |output| {
        assert!(output.status.success());
        assert_eq!(String::from_utf8_lossy(&output.stderr).matches("nobody saw this").count(), 1);
    });
}

fn assert_it_works() {
    let data = zeros(4);
    Queue::new().unwrap().fill(data.discard_write(), 1).unwrap();
    assert_all(&data, 1);
}

/// An empty file that comes first in the search path stands for a missing library.
#[test]
fn the_library_is_found_by_its_versioned_name_or_the_error_says_what_to_install() {
    let folder = (!in_child()).then(|| tempfile::tempdir().unwrap());
    let without = |name: &str| {
        let Some(folder) = &folder else { return Child::new() };
        fs::write(folder.path().join(name), "").unwrap();
        let path = format!("{}:{}", folder.path().display(), std::env::var("LD_LIBRARY_PATH").unwrap_or_default());
        Child::new().env("LD_LIBRARY_PATH", path).env_remove("OPENCL_DYLIB_PATH")
    };
    without("libOpenCL.so").run(assert_it_works);
    without("libOpenCL.so.1").run(|| assert_error(Queue::new(), ErrorKind::NoDevice, &["library", "install"]));
}

/// A child that sees the drivers with these libraries, in this order where the loader keeps it.
fn with_drivers(libraries: &[String], body: impl FnOnce()) {
    if in_child() {
        return Child::new().run(body);
    }
    let folder = tempfile::tempdir().unwrap();
    for (index, library) in libraries.iter().enumerate() {
        fs::write(folder.path().join(format!("{index}.icd")), library).unwrap();
    }
    let child = Child::new().env("OCL_ICD_VENDORS", folder.path()).env("OCL_ICD_PLATFORM_SORT", "none");
    child.env_remove("OCL_ICD_FILENAMES").run(body);
}

#[test]
fn with_no_platform_the_error_says_what_to_install() {
    with_drivers(&[], || assert_error(Queue::new(), ErrorKind::NoDevice, &["install"]));
}

/// Mesa's Clover has no device without an AMD card. It goes before the others, and after.
#[test]
fn a_platform_with_no_device_is_passed_over() {
    let vendors = std::env::var("OCL_ICD_VENDORS").unwrap_or("/etc/OpenCL/vendors".into());
    let files = fs::read_dir(Path::new(&vendors)).unwrap();
    let mut libraries: Vec<String> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    libraries.push("libMesaOpenCL.so.1\n".into());
    for _ in 0..2 {
        with_drivers(&libraries, || {
            assert_it_works();
            let kept = Platform::all().unwrap();
            assert!(kept.iter().all(|platform| !platform.devices().is_empty()));
            if opencl3::platform::get_platforms().unwrap().len() == kept.len() {
                println!("skipped: every platform has a device");
            }
        });
        libraries.reverse();
    }
}
