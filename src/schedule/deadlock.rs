//! Finding the waits that can never end: those that need the waiting thread itself, or one that has ended.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::node::Node;
use crate::error::error;
use crate::memory::{Storage, Use};
use crate::{Error, Result};

/// A thread, and the node that it is blocked on. Each node that the thread owns has a weak reference to it.
type Party = Mutex<Option<Arc<Node>>>;

/// One search at a time, so that a cycle fails only one of its waits.
static SEARCH: Mutex<()> = Mutex::new(());

thread_local! {
    static ME: Arc<Party> = Arc::default();
}

/// The thread without which a node can't resolve.
pub struct Owner {
    /// `None` if the thread was already ending, and can't be followed.
    party: Option<Weak<Party>>,
    what: &'static str,
    storages: SmallVec<Weak<Storage>, 1>,
}

impl Owner {
    /// This thread, as `what` of `uses`.
    pub fn new(what: &'static str, uses: &[Use]) -> Self {
        let storages = uses.iter().map(|used| Arc::downgrade(&used.storage)).collect();
        Self { party: ME.try_with(Arc::downgrade).ok(), what, storages }
    }

    fn deadlock(&self, whose: &str, why: &str) -> Error {
        let names: Vec<String> =
            self.storages.iter().filter_map(Weak::upgrade).map(|storage| storage.to_string()).collect();
        let of = if names.is_empty() { String::new() } else { format!(" of {}", names.join(" and ")) };
        error!(Deadlock, "this wait could never end: it depends on {whose} {}{of}, {why}", self.what)
    }
}

/// This thread's wait for a node.
pub struct Blocked<'a> {
    goal: &'a Arc<Node>,
    /// `None` if the thread owns no node, so that nobody waits for it.
    party: Option<Arc<Party>>,
}

impl<'a> Blocked<'a> {
    pub fn on(goal: &'a Arc<Node>) -> Self {
        let party = ME.try_with(|me| (Arc::weak_count(me) > 0).then(|| me.clone())).ok().flatten();
        if let Some(party) = &party {
            *party.lock() = Some(goal.clone());
        }
        Self { goal, party }
    }

    pub fn may_block_others(&self) -> bool {
        self.party.is_some()
    }

    /// Follows the goal's edges, and the waits of the threads that own nodes along them. An error ends the wait.
    pub fn ensure_can_end(&self) -> Result<()> {
        let _search = SEARCH.lock();
        let (mut open, mut seen) = (vec![self.goal.clone()], HashSet::new());
        while let Some(node) = open.pop() {
            let blockers = node.inspect(|owner, before| match owner {
                Some(owner) => self.goal_of(owner).map(Vec::from_iter),
                None => Ok(before.to_vec()),
            });
            let blockers = blockers.inspect_err(|_| self.end())?;
            open.extend(blockers.into_iter().filter(|next| seen.insert(Arc::as_ptr(next))));
        }
        Ok(())
    }

    fn goal_of(&self, owner: &Owner) -> Result<Option<Arc<Node>>> {
        match owner.party.as_ref().map(Weak::upgrade) {
            None => Ok(None),
            Some(None) => Err(owner.deadlock("a", "whose thread has ended without dropping it")),
            Some(Some(party)) if self.party.as_ref().is_some_and(|me| Arc::ptr_eq(me, &party)) => {
                Err(owner.deadlock("this thread's own", "which must end first"))
            }
            Some(Some(party)) => Ok(party.lock().clone()),
        }
    }

    fn end(&self) {
        if let Some(party) = &self.party {
            *party.lock() = None;
        }
    }
}

impl Drop for Blocked<'_> {
    fn drop(&mut self) {
        self.end();
    }
}
