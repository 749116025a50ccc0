//! Learning how far a lane has come, and what to do when the driver reports a failure late.

use std::sync::Arc;
use std::sync::atomic::Ordering::*;
use std::time::{Duration, Instant};

use super::{Lane, State};
use crate::driver::{self, Progress};
use crate::schedule::{Point, exit, timeout};
use crate::{Error, Result};

/// A wait that polls does so without a pause for this long.
const EAGER: Duration = Duration::from_millis(2);
/// A lane that grew by this much in a round is left to the thread that fills it, which flushes at each mark: on
/// NVIDIA the watcher's calls would stall that thread.
const HURRIED: u64 = 32;

/// What shows that a lane has reached a position.
enum Proof {
    Mark(u64, Arc<driver::Event>),
    Finish(u64, Arc<driver::Queue>),
}

impl Lane {
    /// Blocks until `position` has ended, well or not. The only error is a time-out.
    pub fn wait(&self, position: u64, deadline: Option<Instant>) -> Result<()> {
        while self.done() < position {
            let polls = deadline.is_some() || (self.device.capabilities().wait_spins && self.has_long_work());
            let (reached, outcome) = match self.proof(position, !polls) {
                None => continue,
                Some(Proof::Finish(tail, queue)) => (tail, queue.finish()),
                Some(Proof::Mark(reached, event)) if polls => (reached, self.poll_until_done(&event, deadline)?),
                Some(Proof::Mark(reached, event)) => (reached, event.wait()),
            };
            self.retire(reached, outcome);
        }
        Ok(())
    }

    /// Pauses for a hundredth of the time so far, so a long wait ends that late at most, and costs no core.
    fn poll_until_done(&self, event: &driver::Event, deadline: Option<Instant>) -> Result<Result<()>> {
        let start = Instant::now();
        loop {
            match event.poll() {
                Ok(false) => timeout::ensure_before(deadline, format_args!("work on {}", self.device))?,
                ended => return Ok(ended.map(drop)),
            }
            match start.elapsed() {
                waited if waited < EAGER => std::hint::spin_loop(),
                waited => std::thread::sleep((waited / 100).min(EAGER)),
            }
        }
    }

    /// Asks the driver about `position`. If it has not ended, gives a flushed event that covers it.
    pub fn poll(&self, position: u64) -> Option<Arc<driver::Event>> {
        while self.done() < position {
            match self.proof(position, false) {
                None => {}
                Some(Proof::Finish(tail, queue)) => self.retire(tail, queue.finish()),
                Some(Proof::Mark(reached, event)) => match event.poll() {
                    Ok(false) => return Some(event),
                    ended => self.retire(reached, ended.map(drop)),
                },
            }
        }
        None
    }

    pub fn progress(&self, position: u64) -> Progress {
        self.poll(position)
            .map_or(Progress::Complete, |event| event.progress().unwrap_or(Progress::Waiting).min(Progress::Running))
    }

    /// `None` if the position has ended meanwhile. Finishing the queue saves an event, and is the way
    /// out when the driver refuses one.
    fn proof(&self, position: u64, may_finish: bool) -> Option<Proof> {
        let mut state = self.state.lock();
        let tail = self.tail.load(Relaxed);
        if self.done() >= position {
            return None;
        }
        if state.last_marked < position && (may_finish || state.mark(tail).is_err()) {
            state.flushed = tail;
            return state.queue.clone().map(|queue| Proof::Finish(tail, queue));
        }
        let mark = &state.marks[state.marks.partition_point(|mark| mark.position < position)];
        let (reached, event) = (mark.position, mark.event.clone());
        if state.flushed < reached {
            drop(state);
            self.flush();
        }
        (self.done() < position).then_some(Proof::Mark(reached, event))
    }

    pub fn flush(&self) {
        let mut state = self.state.lock();
        let tail = self.tail.load(Relaxed);
        if std::mem::replace(&mut state.flushed, tail) < tail
            && let Some(Err(error)) = state.queue.as_ref().map(|queue| queue.flush())
        {
            drop(state);
            self.retire(tail, Err(error));
        }
    }

    /// The watcher's round: starts what is not flushed, and notes what has ended. Says whether work is left.
    pub fn tend(&self, is_awaited: bool) -> bool {
        let tail = self.tail.load(Acquire);
        let growth = tail - self.watched.swap(tail, Relaxed);
        if self.done() == tail {
            return false;
        }
        if growth >= HURRIED && !is_awaited {
            return true;
        }
        self.flush();
        let oldest_mark = || self.state.lock().marks.front().map(|mark| mark.position);
        while oldest_mark().is_some_and(|position| self.poll(position).is_none()) {}
        // A lane that is being filled will get marks of its own.
        if growth == 0 {
            self.poll(tail);
        }
        true
    }

    /// Whether it has work, seen through its lock so that no `run` slips between.
    pub fn is_busy(&self) -> bool {
        let _state = self.state.lock();
        self.done() < self.tail.load(Relaxed)
    }

    /// Takes the driver's word that the lane has reached a position, or has failed.
    pub fn retire(&self, reached: u64, outcome: Result<()>) {
        let mut failure = outcome.err();
        let mut state = self.state.lock();
        // Drivers differ on what follows a failed event, so the other lanes are asked themselves.
        while failure.is_none()
            && let Some(&(position, other)) = state.crossings.front().filter(|(position, _)| *position <= reached)
        {
            parking_lot::MutexGuard::unlocked(&mut state, || other.finish());
            failure = other.failure();
            if failure.is_none() && state.crossings.front() == Some(&(position, other)) {
                state.crossings.pop_front();
            }
        }
        if self.done() >= reached {
            return;
        }
        while failure.is_none()
            && let Some(mark) = state.marks.front().filter(|mark| mark.position <= reached)
        {
            failure = mark.event.progress().err();
            if let Some((sample, first)) = &mark.sample
                && let Ok(profile) = first.profile_until(&mark.event)
            {
                sample.note(profile.duration());
            }
            self.long_count.fetch_sub(mark.long.into(), Relaxed);
            state.marks.pop_front();
        }
        let (reached, unsettled) = match failure {
            Some(error) => (self.tail.load(Relaxed), self.fail(&mut state, error)),
            None => (reached, Vec::new()),
        };
        self.done.store(reached, Release);
        if reached == self.tail.load(Relaxed) && !state.suspects.is_empty() {
            state.suspects.clear();
            state.kernel_rounds += 1;
            // Launches set a driver's compiler up, and the first ones most of it.
            if state.kernel_rounds.is_power_of_two() {
                exit::come_first();
            }
        }
        let count = state.kept.partition_point(|(position, ..)| *position <= reached);
        let freed: Vec<_> = state.kept.drain(..count).collect();
        state.kept_bytes -= freed.iter().map(|(_, bytes, _)| bytes).sum::<usize>();
        self.overfull.store(state.kept_bytes > super::MOST_KEPT_BYTES, Relaxed);
        drop(state);
        unsettled.into_iter().for_each(Point::finish);
    }

    /// Fails all that was enqueued since the lane was last known good. Gives what that was waiting for.
    #[cold]
    fn fail(&self, state: &mut State, error: Error) -> Vec<Point> {
        // The error may have been the wait's own, with commands still running on memory that is about to go.
        if let Some(queue) = state.queue.take() {
            drop(queue.finish());
        }
        let error = match state.suspects.as_slice() {
            [] => error.during(format_args!("a transfer failed on {}", self.device)),
            names => error.during(format_args!("`{}` or a transfer failed on {}", names.join("`, `"), self.device)),
        };
        tracing::warn!(%error, lane = self.index, "a lane has failed");
        let (done, tail) = (self.done(), self.tail.load(Relaxed));
        self.failures.lock().push((done + 1..tail + 1, error.clone()));
        self.has_failed.store(true, Release);
        self.device.lanes().report(self.index, done, &error);
        self.long_count.store(0, Relaxed);
        state.marks.clear();
        state.crossings.drain(..).map(|(_, other)| other).collect()
    }
}
