//! The cases about what kernels see and compute. Each file's kernels are in the `.cl` file beside it.

mod reduction;
mod scan;
mod support;

use super::Case;

pub fn cases() -> Vec<Case> {
    [reduction::cases(), scan::cases()].concat()
}
