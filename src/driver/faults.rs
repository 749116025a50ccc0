//! Drivers' faults that no query shows, and that the calls of this module make up for.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use super::PlatformId;
use crate::Result;

static TAKES_TURNS: AtomicBool = AtomicBool::new(false);
static TURN: ReentrantMutex<()> = ReentrantMutex::new(());

#[derive(Clone, Copy)]
pub struct Faults {
    /// `clFinish` and blocking calls don't wait for what was flushed before them, as in rusticl 22.3.
    pub forgets_flushed_work: bool,
}

impl Faults {
    /// Call it before the platform gets any work.
    pub fn prepare_for(platform: PlatformId) -> Result<Self> {
        let name = platform.name()?;
        // It runs kernels inside the caller's call, and aborts if two threads do so at once.
        TAKES_TURNS.fetch_or(name == "Oclgrind", Relaxed);
        Ok(Self { forgets_flushed_work: name == "rusticl" })
    }
}

/// Keeps other threads' calls out, once a driver that is not thread-safe is in use.
#[inline]
pub fn turn() -> Option<ReentrantMutexGuard<'static, ()>> {
    TAKES_TURNS.load(Relaxed).then(|| TURN.lock())
}

/// Oclgrind's and NVIDIA's logs ignore `#line`, and count the lines of all the source under a name of their own.
pub fn apply_line_marks(log: String, source: impl FnOnce() -> String) -> String {
    let Some(own_name) = ["input.cl:", "<kernel>:"].into_iter().find(|name| log.contains(name)) else { return log };
    let source = source();
    let lines: Vec<&str> = source.lines().collect();
    let marked = |message: &str| {
        let (number, rest) = message.strip_prefix(own_name)?.split_once(':')?;
        let before = lines.get(..number.parse::<usize>().ok()?.checked_sub(1)?)?;
        before.iter().rev().enumerate().find_map(|(distance, line)| {
            let (first, file) = line.strip_prefix("#line ")?.split_once(' ')?;
            Some(format!("{}:{}:{rest}", file.trim_matches('"'), first.parse::<usize>().ok()? + distance))
        })
    };
    log.split_inclusive('\n').map(|message| marked(message).unwrap_or_else(|| message.to_owned())).collect()
}
