//! The runtime's threads for host tasks and held commands.
//!
//! There is one for each core to begin with. When all are stuck and jobs wait, the watcher adds more.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::watcher;

pub type Job = Box<dyn FnOnce() + Send>;

const IDLE_LIFE: Duration = Duration::from_secs(10);

struct Pool {
    jobs: VecDeque<Job>,
    threads: usize,
    idle: usize,
    /// The watcher's rounds since a job last started.
    stalled: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), threads: 0, idle: 0, stalled: 0 });
static WORK: Condvar = Condvar::new();
static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(2, usize::from));

thread_local! {
    static FINISHING: Cell<bool> = const { Cell::new(false) };
    static NEXT: RefCell<Option<Job>> = const { RefCell::new(None) };
}

pub fn spawn(job: impl FnOnce() + Send + 'static) {
    if FINISHING.replace(false) {
        return NEXT.set(Some(Box::new(job)));
    }
    let mut pool = POOL.lock();
    pool.jobs.push_back(Box::new(job));
    if pool.idle >= pool.jobs.len() {
        WORK.notify_one();
    } else if pool.threads < *CORES {
        add_thread(&mut pool);
    }
    drop(pool);
    watcher::nudge();
}

/// Says that this worker's job is about to end, so it takes the next one that it spawns itself.
/// A chain of host tasks then wakes no thread.
pub fn finishing() {
    FINISHING.set(true);
}

/// The watcher's round. Says whether jobs are waiting.
pub fn relieve() -> bool {
    let mut pool = POOL.lock();
    if pool.jobs.is_empty() {
        return false;
    }
    pool.stalled += 1;
    if pool.idle > 0 {
        WORK.notify_all();
    } else if pool.stalled > 1 + pool.threads.saturating_sub(*CORES) / 8 {
        add_thread(&mut pool);
    }
    true
}

fn add_thread(pool: &mut Pool) {
    pool.stalled = 0;
    match std::thread::Builder::new().name(format!("syclone-host-{}", pool.threads)).spawn(work) {
        Ok(_) => pool.threads += 1,
        Err(error) => tracing::warn!(%error, "no thread could be started for host tasks"),
    }
}

fn work() {
    let mut pool = POOL.lock();
    loop {
        if let Some(job) = pool.jobs.pop_front() {
            pool.stalled = 0;
            MutexGuard::unlocked(&mut pool, || {
                let mut next = Some(job);
                while let Some(job) = next {
                    drop(catch_unwind(AssertUnwindSafe(job)));
                    FINISHING.set(false);
                    next = NEXT.take();
                }
            });
            continue;
        }
        pool.idle += 1;
        let timed_out = WORK.wait_for(&mut pool, IDLE_LIFE).timed_out();
        pool.idle -= 1;
        if timed_out && pool.jobs.is_empty() {
            pool.threads -= 1;
            return;
        }
    }
}
