//! The host's turn with some data: the node behind a host accessor.

use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use super::event::Stamp;
use super::node::{Node, Outcome};
use super::submit::{Edges, enter};
use super::watcher::{self, Alarm};
use super::{Attempts, Event};
use crate::memory::{Fetch, HostMemory, HostPart, Locked, Place, Use};
use crate::trace::Record;
use crate::{Error, Result};

/// Holds later commands from its making until its drop.
pub struct Claim {
    used: Use,
    node: Arc<Node>,
    edges: Edges,
    attempts: Attempts,
    alarm: Alarm,
    record: Option<(Arc<Record>, Instant)>,
    granted: bool,
    /// A guard can outlive a scope, so it gets a copy of a borrowed slice's bytes.
    detour: Option<HostMemory>,
}

/// Starts what makes `uses` valid on the host. Says whether they are; if not, wait for `after` and ask again.
pub fn bring_to_host(uses: &[Use], locked: &mut Locked<'_>, mut fetch: Fetch<'_>) -> Result<bool> {
    for used in uses.iter().filter(|used| used.needs_memory()) {
        let residence = &mut locked[used].residence;
        residence.ensure_host(&used.storage, HostMemory::ALIGNMENT)?;
        if used.mode.needs_contents() {
            residence.fetch(&used.storage, &used.region, Place::HOST, &mut fetch)?;
        }
    }
    Ok(!fetch.blocked && fetch.after.is_empty())
}

impl Claim {
    pub fn new(used: Use) -> Result<Self> {
        crate::queue::ensure_not_recorded(&used)?;
        Self::enter(used, true)
    }

    fn enter(used: Use, admit: bool) -> Result<Self> {
        let (uses, record) = (std::slice::from_ref(&used), Record::of_host_access(&used));
        let (mut locked, mut edges) = (Locked::new(uses), Edges::default());
        if admit {
            locked[&used].admit(&used)?;
        }
        edges.find(uses, &mut locked, record.as_deref());
        let node = Node::after(edges.nodes.clone());
        enter(uses, &mut locked, &Event { stamp: Stamp::Node(node.clone()), record: record.clone() });
        drop(locked);
        let (attempts, alarm, record) =
            (Attempts::default(), Alarm::default(), record.map(|record| (record, Instant::now())));
        Ok(Self { used, node, edges, attempts, alarm, record, granted: false, detour: None })
    }

    /// Blocks until all that conflicts with the use has ended, and touches nothing.
    pub fn wait_for_turn(used: Use) -> Result<()> {
        let mut claim = Self::enter(used, false)?;
        claim.wait_for_nodes()?;
        claim.edges.points.wait()
    }

    fn wait_for_nodes(&mut self) -> Result<()> {
        while let Some(earlier) = self.edges.nodes.pop() {
            self.edges.points.extend(earlier.wait()?.point);
        }
        Ok(())
    }

    /// Blocks until the host has the data, and ties the claim to this thread.
    pub fn wait(&mut self) -> Result<HostPart> {
        self.wait_for_nodes().map_err(|error| error.during(format_args!("host access to {}", self.used.storage)))?;
        loop {
            if let Some(part) = self.try_grant(true)? {
                self.node.own("host accessor", std::slice::from_ref(&self.used));
                return Ok(part);
            }
            self.edges.points.wait()?;
        }
    }

    /// The data, or else `waker` is woken when it is worth asking again.
    pub fn poll(&mut self, waker: &Waker) -> Result<Option<HostPart>> {
        while let Some(earlier) = self.edges.nodes.last() {
            let Some(outcome) = earlier.poll(waker) else { return Ok(None) };
            self.edges.points.extend(outcome.point);
            self.edges.nodes.pop();
        }
        loop {
            let part = self.try_grant(false)?;
            if part.is_some() || self.alarm.poll(&self.edges.points, waker).is_pending() {
                return Ok(part);
            }
        }
    }

    fn try_grant(&mut self, waits: bool) -> Result<Option<HostPart>> {
        let (used, after) = (&self.used, &mut self.edges.points);
        let (uses, storage) = (std::slice::from_ref(used), &used.storage);
        let unreadable = |error: Error| error.during(format_args!("host access to {storage}")).reported();
        self.attempts.note(after).map_err(unreadable)?;
        let mut locked = Locked::new(uses);
        locked[used].ensure_open(storage)?;
        let sound = locked[used].residence.check(used, after);
        sound.map_err(|cause| cause.root_cause().during(format_args!("{storage} holds failed data")).reported())?;
        let record = self.record.as_ref().map(|(record, _)| &**record);
        if !bring_to_host(uses, &mut locked, Fetch { waits, ..Fetch::new(None, after, record) }).map_err(unreadable)? {
            return Ok(None);
        }
        self.detour =
            storage.borrowed.then(|| HostMemory::allocate(used.window.len(), HostMemory::ALIGNMENT)).transpose()?;
        let mut part = locked[used].residence.grant_host(used);
        if let Some(detour) = &self.detour {
            let copy = HostPart { address: detour.address(), ..part };
            // SAFETY: the storage is open and locked, and the detour has room for the region's hull.
            unsafe { part.copy_to(copy.address) };
            part = copy;
        }
        self.granted = true;
        if let Some((_, start)) = &mut self.record {
            *start = Instant::now();
        }
        Ok(Some(part))
    }

    fn return_from_detour(&self, detour: &HostMemory) {
        let (state, region) = (self.used.storage.state.lock(), self.used.region);
        if let Some(host) = state.residence.host_address().filter(|_| self.used.mode.writes() && !state.closed) {
            // SAFETY: the slice is still borrowed, and the claim still has the region.
            unsafe { HostPart { address: detour.address(), region }.copy_to(host + region.start) };
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.granted {
            if let Some(detour) = &self.detour {
                self.return_from_detour(detour);
            }
            if let Some((record, start)) = &self.record {
                record.ran_on_host(*start);
            }
            self.node.disown();
            return self.node.resolve(Outcome::default());
        }
        // Later commands follow this node in place of the earlier ones, so it ends only after them.
        let (node, mut after) = (self.node.clone(), std::mem::take(&mut self.edges.points));
        self.node.then(move |points| {
            after.merge(&points);
            if after.is_finished() {
                node.resolve(Outcome::default());
            } else {
                watcher::after(after, move || node.resolve(Outcome::default()));
            }
        });
    }
}
