//! Data: the handles and accessors that users hold, and the storage behind them.

mod accessor;
mod buffer;
mod coherence;
mod element;
mod heap;
mod host_accessor;
mod host_memory;
mod image;
mod interval_map;
mod region;
mod region_map;
mod scope;
mod shortage;
mod storage;
mod token;
mod usage;
mod usm;

pub use accessor::{Access, Accessor, ReadOnly, Writable};
pub use buffer::{Buffer, Frozen};
pub use coherence::{Binding, Fetch, Place, Room};
pub use element::{ElementType, Number, Scalar, vector};
pub use heap::{Block, Heap, MemoryStats};
pub use host_accessor::{Awaited, Blocking, HostAccessor, HostAccessorFuture, HostPart};
pub use host_memory::HostMemory;
pub use image::{Channel, Image, ImageAccessor, Pixel, Sampler};
pub use region::{Bounds, Region, Shape};
pub use region_map::RegionMap;
pub use scope::{Scope, scope};
pub use shortage::Shortage;
pub use storage::{Home, Locked, Storage};
pub use token::{Token, TokenAccessor};
pub use usage::{Mode, Placement, Use, Uses};
pub use usm::{Address, AllocationInfo, Usm, UsmOptions};
