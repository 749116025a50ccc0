//! When and where commands run.
//!
//! A command goes one way: the tracker finds what must come first, coherence brings its data, and a lane
//! takes it to the driver. If something before it is not yet with the driver, it is held in a node.
//!
//! Locks are taken in this order: storages by id, then one lane at a time. Nothing waits for the host
//! under a lock.

mod account;
mod claim;
mod command;
mod deadlock;
mod event;
pub mod exit;
mod held;
mod issue;
mod lane;
mod lanes;
mod node;
mod pace;
mod pieces;
mod point;
mod submit;
mod timeout;
mod tracker;
mod watcher;
mod workers;

pub use account::{Account, AsyncHandler};
pub use claim::Claim;
pub use command::{Arg, Command, HostTask, Launch, Op, Ops, Value, Work};
pub use event::{Event, EventFuture, EventStatus};
pub use issue::{Stop, set_arguments};
pub use lane::{Issued, Lane, Task};
pub use lanes::{LANES, Lanes};
pub use pace::{Durations, Pace};
pub use point::{Attempts, Point, Points};
pub use submit::{submit, submit_stages};
pub use timeout::set_timeout;
pub use tracker::Tracker;
