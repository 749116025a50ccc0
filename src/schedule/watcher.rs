//! The thread that makes progress without the user: it flushes lanes, sees what has ended, and frees or
//! releases what waited for that. It polls, because a driver's callback comes later than a poll would.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::task::{Poll, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;

use super::workers::{self, Job};
use super::{Lane, Points, exit};
use crate::device::known_devices;

const ROUND: Duration = Duration::from_millis(1);
/// The first round after a new watch. Later ones grow to `ROUND`.
const PROMPT_ROUND: Duration = Duration::from_micros(20);
/// Waking costs the submitting thread a system call, so it stays up through short pauses.
const IDLE_ROUNDS: u32 = 50;

type Condition = Box<dyn FnMut() -> bool + Send>;

static WATCHES: Mutex<Vec<(Condition, Job)>> = Mutex::new(Vec::new());
static AWAKE: AtomicBool = AtomicBool::new(false);
static THREAD: LazyLock<Option<Thread>> = LazyLock::new(|| {
    let spawned = thread::Builder::new().name("syclone-watcher".into()).spawn(watch);
    spawned
        .inspect_err(|error| tracing::error!(%error, "the watcher could not start"))
        .ok()
        .map(|handle| handle.thread().clone())
});

/// Says that there is work to watch.
#[inline]
pub fn nudge() {
    if !AWAKE.load(SeqCst) {
        wake();
    }
}

#[cold]
fn wake() {
    AWAKE.store(true, SeqCst);
    if let Some(thread) = &*THREAD {
        thread.unpark();
    }
}

/// Runs `job` on a worker once `condition` holds.
pub fn when(condition: impl FnMut() -> bool + Send + 'static, job: impl FnOnce() + Send + 'static) {
    WATCHES.lock().push((Box::new(condition), Box::new(job)));
    wake();
}

/// Runs `job` on a worker once `points` have ended.
pub fn after(points: Points, job: impl FnOnce() + Send + 'static) {
    workers::spawn(move || {
        let Some(alive) = exit::alive() else { return std::mem::forget(job) };
        if points.is_brief() {
            points.finish();
        }
        let ended = has_ended(&points);
        drop(alive);
        if ended { job() } else { when(move || points.is_finished(), job) }
    });
}

/// Asks the driver, which also leaves marks for the watcher to see.
fn has_ended(points: &Points) -> bool {
    points.iter().filter(|point| point.lane.poll(point.position).is_some()).count() == 0
}

/// Wakes a future when some points have ended.
#[derive(Default)]
pub struct Alarm(Option<Arc<Mutex<Option<Waker>>>>);

impl Alarm {
    pub fn poll(&mut self, points: &Points, waker: &Waker) -> Poll<()> {
        if has_ended(points) {
            self.0 = None;
            return Poll::Ready(());
        }
        let slot = self.0.get_or_insert_default().clone();
        // An empty slot has no watch, or one that has fired.
        if slot.lock().replace(waker.clone()).is_none() {
            let points = points.clone();
            when(
                move || points.is_finished(),
                move || {
                    let waker = slot.lock().take();
                    if let Some(waker) = waker {
                        waker.wake();
                    }
                },
            );
        }
        Poll::Pending
    }
}

fn watch() {
    let lanes = || known_devices().into_iter().flat_map(|device| device.lanes().iter());
    let (mut watches, mut pause, mut idle) = (Vec::new(), ROUND, 0);
    loop {
        thread::park_timeout(pause);
        let Some(alive) = exit::alive() else { return };
        let known = watches.len();
        watches.append(&mut WATCHES.lock());
        let is_new = watches.len() > known;
        let busy = lanes().filter(|lane| lane.tend(!watches.is_empty())).count() > 0;
        watches.extract_if(.., |(condition, _)| condition()).for_each(|(_, job)| workers::spawn(job));
        pause = if watches.is_empty() {
            ROUND
        } else if is_new {
            PROMPT_ROUND
        } else {
            (pause + pause / 8).min(ROUND)
        };
        idle = if workers::relieve() || busy || !watches.is_empty() { 0 } else { idle + 1 };
        if idle > IDLE_ROUNDS {
            drop(alive);
            AWAKE.store(false, SeqCst);
            if !lanes().any(Lane::is_busy) && !workers::relieve() {
                thread::park();
            }
            AWAKE.store(true, SeqCst);
            idle = 0;
        }
    }
}
