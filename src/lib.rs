#![doc = include_str!("../README.md")]

mod algorithm;
mod check;
pub mod compat;
#[cfg(feature = "conform")]
pub mod conform;
mod device;
mod driver;
mod error;
mod graph;
pub mod interop;
#[cfg(doctest)]
mod manual;
mod memory;
#[cfg(doctest)]
mod misuse;
mod program;
mod queue;
mod schedule;
mod trace;

pub use algorithm::{Indexed, Integer, Operator, Reduction};
pub use bytemuck::{self, Pod, Zeroable};
pub use device::{Aspect, Device, Platform};
pub use driver::{Addressing, DeviceInfo, DeviceKind, Filter, KernelInfo, PlatformInfo, Profile, UsmBacking, UsmKind};
pub use error::{Error, ErrorKind, Result};
pub use graph::{Graph, GraphStep, Merge};
pub use half::f16;
pub use memory::{
    Accessor, Address, AllocationInfo, Awaited, Blocking, Bounds, Buffer, Channel, Frozen, HostAccessor,
    HostAccessorFuture, Image, ImageAccessor, MemoryStats, Number, Pixel, ReadOnly, Sampler, Scope, Shape, Token,
    TokenAccessor, Usm, UsmOptions, Writable, scope, vector,
};
pub use program::{Kernel, Program, Source};
pub use queue::{
    Accessors, Argument, Arguments, ByValue, Chunk, Handler, LaunchRange, Local, NdRange, Queue, QueueBuilder,
    TaskResult, Unchecked, Variable, split,
};
pub use schedule::{Event, EventFuture, EventStatus, set_timeout};
pub use trace::Trace;

/// The names that most programs need.
pub mod prelude {
    pub use crate::{
        Addressing, Aspect, Buffer, ByValue, Device, Event, Filter, Graph, Handler, Image, Kernel, Local, NdRange,
        Operator, Program, Queue, Sampler, Source, Token, Usm, Variable,
    };
}
