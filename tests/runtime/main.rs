//! The runtime's rules (docs/runtime.md), through the public API.

#[path = "../common/mod.rs"]
mod common;
mod elements;
mod errors;
mod faults;
mod growth;
mod lifetimes;
mod memory;
mod ordering;
mod process;
mod shapes;
mod support;
mod waits;
