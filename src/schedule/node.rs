//! Commands that the driver doesn't have: host tasks, host accessors, and whatever is held behind them.
//!
//! A node resolves once, when it has ended or the driver has it. Either implies the same of all before it.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, LazyLock, OnceLock, Weak};
use std::task::{Wake, Waker};
use std::thread::{self, Thread, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Point, Points, timeout};
use crate::error::error;
use crate::memory::{Storage, Use};
use crate::{Error, Result};

/// A host task often ends sooner than a parked thread would wake.
const SPIN: Duration = Duration::from_micros(20);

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

/// The thread without which a node can't resolve.
struct Owner {
    thread: ThreadId,
    what: &'static str,
    storages: smallvec::SmallVec<[Weak<Storage>; 1]>,
}

/// What each thread that owns a node is blocked on.
static BLOCKED: LazyLock<Mutex<HashMap<ThreadId, Arc<Node>>>> = LazyLock::new(Mutex::default);

thread_local! {
    static OWNED: Cell<usize> = const { Cell::new(0) };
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

    /// Blocks until it resolves, unless that needs this very thread.
    pub fn wait(self: &Arc<Self>) -> Result<&Outcome> {
        if let Some(outcome) = self.outcome() {
            return Ok(outcome);
        }
        let _blocked = (OWNED.get() > 0).then(|| Blocked::on(self)).transpose()?;
        let (start, deadline) = (Instant::now(), timeout::deadline());
        while self.outcome().is_none() && start.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            if let Some(outcome) = self.poll(&waker) {
                return Ok(outcome);
            }
            timeout::ensure_before(deadline, "a held command")?;
            deadline
                .map_or_else(thread::park, |end| thread::park_timeout(end.saturating_duration_since(Instant::now())));
        }
    }

    /// Ties the node to this thread, as `what` of `uses`, until `disown`.
    pub fn own(&self, what: &'static str, uses: &[Use]) {
        let storages = uses.iter().map(|used| Arc::downgrade(&used.storage)).collect();
        self.state.lock().owner = Some(Owner { thread: thread::current().id(), what, storages });
        OWNED.set(OWNED.get() + 1);
    }

    pub fn disown(&self) {
        if self.state.lock().owner.take().is_some() {
            OWNED.set(OWNED.get() - 1);
        }
    }
}

fn release(nodes: impl IntoIterator<Item = Arc<Node>>) {
    let mut nodes: VecDeque<Arc<Node>> = nodes.into_iter().collect();
    if nodes.is_empty() {
        return;
    }
    // A thread that is ending may have lost its list; it then keeps one of its own.
    let nested = READY.try_with(|ready| match &mut *ready.borrow_mut() {
        Some(outer) => (outer.append(&mut nodes), true).1,
        none => none.replace(VecDeque::new()).is_some(),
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
        continuation.into_iter().for_each(|(_, continuation)| continuation(points.clone()));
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

/// This thread's entry in `BLOCKED`.
struct Blocked(ThreadId);

impl Blocked {
    /// Fails if `goal` needs a node of this thread, directly or through other blocked threads.
    fn on(goal: &Arc<Node>) -> Result<Self> {
        let (me, mut blocked) = (thread::current().id(), BLOCKED.lock());
        let (mut open, mut seen) = (vec![goal.clone()], HashSet::new());
        while let Some(node) = open.pop() {
            let state = node.state.lock();
            match &state.owner {
                Some(owner) if owner.thread == me => return Err(owner.deadlock()),
                Some(owner) => {
                    open.extend(blocked.get(&owner.thread).filter(|next| seen.insert(Arc::as_ptr(next))).cloned())
                }
                None => open.extend(state.before.iter().filter(|next| seen.insert(Arc::as_ptr(next))).cloned()),
            }
        }
        blocked.insert(me, goal.clone());
        Ok(Self(me))
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        BLOCKED.lock().remove(&self.0);
    }
}

impl Owner {
    fn deadlock(&self) -> Error {
        let names: Vec<String> =
            self.storages.iter().filter_map(Weak::upgrade).map(|storage| storage.to_string()).collect();
        let of = if names.is_empty() { String::new() } else { format!(" of {}", names.join(" and ")) };
        error!(
            Deadlock,
            "this wait could never end: it depends on this thread's own {}{of}, which must end first", self.what
        )
    }
}
