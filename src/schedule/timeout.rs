//! The limit on a user's blocking waits.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::Result;
use crate::error::ensure;

/// In nanoseconds; the largest value means none.
static TIMEOUT: AtomicU64 = AtomicU64::new(u64::MAX);

/// Limits each blocking wait in this process, for devices that may stop answering. By default there is no limit.
///
/// A wait that runs out returns [`ErrorKind::Timeout`](crate::ErrorKind::Timeout) and changes nothing: the
/// work goes on, and can be waited for again. Only the end of a [`scope`](crate::scope) can't give up on
/// commands that use its slices.
pub fn set_timeout(limit: Option<Duration>) {
    TIMEOUT.store(limit.and_then(|limit| limit.as_nanos().try_into().ok()).unwrap_or(u64::MAX), Relaxed);
}

#[inline]
pub fn deadline() -> Option<Instant> {
    let limit = TIMEOUT.load(Relaxed);
    (limit != u64::MAX).then(|| Instant::now().checked_add(Duration::from_nanos(limit)))?
}

pub fn ensure_before(deadline: Option<Instant>, waiting_for: impl std::fmt::Display) -> Result<()> {
    let limit = Duration::from_nanos(TIMEOUT.load(Relaxed));
    ensure!(deadline.is_none_or(|end| Instant::now() < end), Timeout, "{waiting_for} did not finish within {limit:?}");
    Ok(())
}
