//! What is kept of a command that is profiled or traced.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use parking_lot::Mutex;

use crate::driver::{self, Profile};
use crate::memory::{Region, Storage, Use};
use crate::schedule::{Account, Command, Issued, Point, Work};
use crate::{Device, Event, Result};

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub struct Record {
    id: u64,
    pub(super) name: String,
    /// `None` for the host.
    pub(super) device: Option<Device>,
    pub is_profiled: bool,
    pub(super) was_traced: bool,
    /// The traces that hold it; until it is published, whether any would.
    pub(super) traces: AtomicUsize,
    submitted: u64,
    pub(super) details: Mutex<Details>,
}

#[derive(Clone, Default)]
pub(super) struct Details {
    /// An earlier command's id, and the buffer and mode that ask for the edge.
    edges: Vec<(u64, String)>,
    /// One, or one for each stage of a replay.
    pub runs: Vec<Span>,
    pub transfers: Vec<(String, Span)>,
    pub failed: bool,
}

#[derive(Clone)]
pub(super) enum Span {
    Device { point: Point, events: [Arc<driver::Event>; 2], enqueued: u64 },
    Host { thread: String, start: u64, end: u64 },
}

/// What moves, of what, and which part.
type Transfer<'a> = (&'static str, &'a Storage, &'a Region);

fn nanoseconds(time: Instant) -> u64 {
    time.saturating_duration_since(*EPOCH).as_nanos() as u64
}

impl Span {
    fn on_device(issued: &Issued) -> Option<Self> {
        let events = issued.events.clone().filter(|_| issued.point.lane.is_timed())?;
        Some(Self::Device { point: issued.point, events, enqueued: nanoseconds(Instant::now()) })
    }

    fn on_host(start: Instant) -> Self {
        let thread = std::thread::current();
        let thread = thread.name().map_or_else(|| format!("{:?}", thread.id()), str::to_owned);
        Self::Host { thread, start: nanoseconds(start), end: nanoseconds(Instant::now()) }
    }
}

impl Record {
    #[inline]
    pub fn of(command: &Command, account: &Account) -> Option<Arc<Self>> {
        let device = matches!(command.work, Work::Device(_)).then_some(account.device);
        (account.profiling || super::is_running())
            .then(|| Self::new(command.label().to_owned(), device, account.profiling))
    }

    #[inline]
    pub fn of_host_access(used: &Use) -> Option<Arc<Self>> {
        super::is_running().then(|| Self::new(format!("host access to {}", used.storage.name()), None, false))
    }

    fn new(name: String, device: Option<Device>, is_profiled: bool) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, was_traced) = (NEXT_ID.fetch_add(1, Relaxed), super::is_running());
        let (traces, submitted) = (AtomicUsize::new(was_traced.into()), nanoseconds(Instant::now().max(*EPOCH)));
        Arc::new(Self { id, name, device, is_profiled, was_traced, traces, submitted, details: Mutex::default() })
    }

    pub fn is_traced(&self) -> bool {
        self.traces.load(Relaxed) > 0
    }

    /// Notes an edge, for a use or else an explicit one.
    pub fn follows(&self, earlier: &Event, used: Option<&Use>) {
        if let Some(earlier) = earlier.record.as_ref().filter(|_| self.was_traced) {
            let label = used.map_or_else(String::new, |used| format!("{} ({})", used.storage.name(), used.mode.name()));
            let edges = &mut self.details.lock().edges;
            if !edges.iter().rev().take(32).any(|known| known.0 == earlier.id && known.1 == label) {
                edges.push((earlier.id, label));
            }
        }
    }

    pub fn ran_on_device(&self, issued: &Issued) {
        self.details.lock().runs.extend(Span::on_device(issued));
    }

    pub fn ran_on_host(&self, start: Instant) {
        self.details.lock().runs.push(Span::on_host(start));
    }

    pub fn has_failed(&self) {
        self.details.lock().failed = true;
    }

    pub fn device_transfer(record: Option<&Self>, transfer: Transfer<'_>, issued: &Issued) {
        Self::transfer(record, transfer, || Span::on_device(issued));
    }

    /// Runs a transfer that blocks this thread.
    pub fn host_transfer(
        record: Option<&Self>,
        transfer: Transfer<'_>,
        run: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let start = Instant::now();
        run().map(|()| Self::transfer(record, transfer, || Some(Span::on_host(start))))
    }

    fn transfer(record: Option<&Self>, (what, storage, region): Transfer<'_>, span: impl FnOnce() -> Option<Span>) {
        let label = || format!("{what} {}, {} bytes", storage.name(), region.bytes());
        tracing::trace!("{}", label());
        if let Some(record) = record.filter(|record| record.was_traced) {
            record.details.lock().transfers.extend(span().map(|span| (label(), span)));
        }
    }

    /// The times of a command that has ended, if it ran on one clock.
    pub fn profile(&self) -> Option<Result<Profile>> {
        let details = self.details.lock();
        match (details.runs.first()?, details.runs.last()?) {
            (Span::Device { events: [first, _], .. }, Span::Device { events: [_, last], .. }) => {
                Some(first.profile_until(last))
            }
            (Span::Host { start, .. }, Span::Host { end, .. }) => {
                Some(Ok(Profile { submit: self.submitted, start: *start, end: *end }))
            }
            _ => None,
        }
    }
}

/// The edges among `records`, by their indices, each with its label.
pub(super) fn edges(records: &[Arc<Record>]) -> Vec<(usize, usize, String)> {
    let index: HashMap<u64, usize> = records.iter().enumerate().map(|(index, record)| (record.id, index)).collect();
    let into = |(to, record): (usize, &Arc<Record>)| {
        let edges = record.details.lock().edges.clone();
        edges.into_iter().filter_map(|(from, label)| Some((*index.get(&from)?, to, label))).collect::<Vec<_>>()
    };
    records.iter().enumerate().flat_map(into).collect()
}
