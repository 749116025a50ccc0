//! Several devices: splits, what moves between devices, and servers that die.
//!
//! The tests use the devices that the process has, and report a skip where they need more. To give it several:
//! `POCL_DEVICES="pthread pthread" ci/on pocl`, `ci/on pocl+intel` or `ci/on remote`. In the last, the test
//! of a dead server ends one, so it runs alone and only when asked: see `dead_server.rs`.

#[path = "../common/mod.rs"]
mod common;
mod dead_server;
mod movement;
#[path = "../../examples/heat/plate.rs"]
mod plate;
mod splitting;

use std::io::Write;

use syclone::prelude::*;

/// Says so past the harness, which would hide the output of a test that passes.
fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("skipped {test}: {reason}\n").as_bytes()).unwrap();
}

/// A queue on each device.
fn all_queues() -> Vec<Queue> {
    Device::all().unwrap().into_iter().map(|device| Queue::on(device).unwrap()).collect()
}

/// This many queues, on the devices in turn.
fn queues(count: usize) -> Vec<Queue> {
    all_queues().into_iter().cycle().take(count).collect()
}
