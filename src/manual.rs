//! The pages of docs/, so that their Rust blocks run as doctests.

#[doc = include_str!("../docs/debugging.md")]
mod debugging {}
#[doc = include_str!("../docs/devices.md")]
mod devices {}
#[doc = include_str!("../docs/graphs.md")]
mod graphs {}
#[doc = include_str!("../docs/kernels.md")]
mod kernels {}
#[doc = include_str!("../docs/porting.md")]
mod porting {}
