//! The conformance suite: cases that `syclone conform` and `cargo test` both run.

mod case;
mod host;
mod kernels;
mod known;
mod status;

pub use case::{Case, Outcome, Verdict};
pub use status::Status;

/// Every case, by category.
pub fn cases() -> Vec<Case> {
    let mut cases = [host::cases(), kernels::cases()].concat();
    cases.sort_by_key(|case| case.category);
    cases
}
