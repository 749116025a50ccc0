//! Commands that the driver doesn't have: host tasks, host accessors, and whatever is held behind them.
//!
//! A node resolves once, when it has ended or the driver has it. Either implies the same of all before it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::deadlock::{Blocked, Owner};
use super::{Point, Points, timeout};
use crate::memory::Use;
use crate::{Error, Result};

/// A host task often ends sooner than a parked thread would wake.
const SPIN: Duration = Duration::from_micros(20);
const FIRST_PATIENCE: Duration = Duration::from_millis(100);
const MOST_PATIENCE: Duration = Duration::from_secs(5);

type Continuation = Box<dyn FnOnce(Points) + Send>;

#[derive(Default)]
pub struct Node {
    outcome: OnceLock<Outcome>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct Outcome {
    /// Where the driver has it.
    pub point: Option<Point>,
    pub error: Option<Error>,
}

#[derive(Default)]
struct State {
    before: Vec<Arc<Node>>,
    /// How many of `before` it still waits for, and what to do then.
    continuation: Option<(usize, Continuation)>,
    dependents: Vec<Arc<Node>>,
    wakers: Vec<Waker>,
    owner: Option<Owner>,
}

thread_local! {
    /// Nodes to continue, while this thread is releasing some. A loop instead of recursion: chains are long.
    static READY: RefCell<Option<VecDeque<Arc<Node>>>> = const { RefCell::new(None) };
}

impl Node {
    pub fn after(before: Vec<Arc<Node>>) -> Arc<Self> {
        Arc::new(Self { outcome: OnceLock::new(), state: Mutex::new(State { before, ..State::default() }) })
    }

    #[inline]
    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.get()
    }

    /// Calls `continuation` with the points of the nodes before this one, once they have all resolved.
    /// Call it with no lock held.
    pub fn then(self: &Arc<Self>, continuation: impl FnOnce(Points) + Send + 'static) {
        let mut state = self.state.lock();
        state.continuation = Some((state.before.len() + 1, Box::new(continuation)));
        let before = state.before.clone();
        drop(state);
        let waits = |earlier: &&Arc<Self>| {
            let mut state = earlier.state.lock();
            earlier.outcome().is_none().then(|| state.dependents.push(self.clone())).is_some()
        };
        if self.count_down(before.len() + 1 - before.iter().filter(waits).count()) {
            release([self.clone()]);
        }
    }

    fn count_down(&self, count: usize) -> bool {
        self.state.lock().continuation.as_mut().is_some_and(|(waiting, _)| {
            *waiting -= count;
            *waiting == 0
        })
    }

    /// Call it with no lock held: it runs what was waiting.
    pub fn resolve(&self, outcome: Outcome) {
        let mut state = self.state.lock();
        self.outcome.get_or_init(|| outcome);
        let State { dependents, wakers, .. } = std::mem::take(&mut *state);
        drop(state);
        release(dependents.into_iter().filter(|dependent| dependent.count_down(1)));
        wakers.into_iter().for_each(Waker::wake);
    }

    /// The outcome, or else `waker` is woken when there is one.
    pub fn poll(&self, waker: &Waker) -> Option<&Outcome> {
        let mut state = self.state.lock();
        if self.outcome().is_none() && !state.wakers.iter().any(|known| known.will_wake(waker)) {
            state.wakers.push(waker.clone());
        }
        self.outcome()
    }

    /// Blocks until it resolves, unless that needs this very thread or one that has ended.
    pub fn wait(self: &Arc<Self>) -> Result<&Outcome> {
        if let Some(outcome) = self.outcome() {
            return Ok(outcome);
        }
        let blocked = Blocked::on(self);
        if blocked.may_block_others() {
            blocked.ensure_can_end()?;
        }
        let (start, deadline) = (Instant::now(), timeout::deadline());
        while self.outcome().is_none() && start.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        // An owner can end, or begin a wait that can't fail, at any time. So the check repeats, ever more rarely.
        let mut patience = FIRST_PATIENCE;
        loop {
            let check = Instant::now() + patience;
            if let Some(outcome) = self.park(Some(deadline.map_or(check, |end| end.min(check)))) {
                return Ok(outcome);
            }
            timeout::ensure_before(deadline, "a held command")?;
            blocked.ensure_can_end()?;
            patience = (2 * patience).min(MOST_PATIENCE);
        }
    }

    /// Blocks until it resolves, whatever happens. If that closes a cycle, another wait in it fails.
    pub fn finish(self: &Arc<Self>) {
        let _blocked = Blocked::on(self);
        self.park(None);
    }

    fn park(&self, end: Option<Instant>) -> Option<&Outcome> {
        if self.outcome().is_none() {
            let waker = Waker::from(Arc::new(Unpark(thread::current())));
            while self.poll(&waker).is_none() {
                match end {
                    Some(end) => thread::park_timeout(end.checked_duration_since(Instant::now())?),
                    None => thread::park(),
                }
            }
        }
        self.outcome()
    }

    /// Ties the node to this thread, as `what` of `uses`, until `disown`.
    pub fn own(&self, what: &'static str, uses: &[Use]) {
        self.state.lock().owner = Some(Owner::new(what, uses));
    }

    pub fn disown(&self) {
        self.state.lock().owner = None;
    }

    /// Shows what keeps it from resolving: its owner, or else the nodes before it.
    pub fn inspect<R>(&self, show: impl FnOnce(Option<&Owner>, &[Arc<Self>]) -> R) -> R {
        let state = self.state.lock();
        show(state.owner.as_ref(), &state.before)
    }
}

fn release(nodes: impl IntoIterator<Item = Arc<Node>>) {
    let mut nodes: VecDeque<Arc<Node>> = nodes.into_iter().collect();
    if nodes.is_empty() {
        return;
    }
    // A thread that is ending may have lost its list; it then keeps one of its own.
    let nested = READY.try_with(|ready| match &mut *ready.borrow_mut() {
        Some(outer) => {
            outer.append(&mut nodes);
            true
        }
        none => {
            *none = Some(VecDeque::new());
            false
        }
    });
    if nested == Ok(true) {
        return;
    }
    while let Some(node) = nodes.pop_front() {
        let mut state = node.state.lock();
        let (before, continuation) = (std::mem::take(&mut state.before), state.continuation.take());
        drop(state);
        let mut points = Points::default();
        points.extend(before.iter().filter_map(|earlier| earlier.outcome()?.point));
        if let Some((_, continuation)) = continuation {
            continuation(points);
        }
        _ = READY.try_with(|ready| nodes.extend(ready.borrow_mut().iter_mut().flat_map(|more| more.drain(..))));
    }
    _ = READY.try_with(RefCell::take);
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
