//! Recording what ran, to draw the graph or a timeline. With no trace running it costs one load a submit.

mod dot;
mod record;
mod timeline;

use std::collections::VecDeque;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

pub use record::Record;

use crate::Result;
use crate::error::error;

/// A trace keeps this many of the latest commands.
const MOST_COMMANDS: usize = 1 << 16;

static RUNNING: AtomicUsize = AtomicUsize::new(0);
static LOGS: Mutex<Vec<Arc<Log>>> = Mutex::new(Vec::new());

type Log = Mutex<VecDeque<Arc<Record>>>;

/// The commands of all queues, from its start until its drop. It keeps the latest 65,536.
///
/// `SYCLONE_DOT=file` and `SYCLONE_TRACE=file` run one for the whole process, and write it at exit.
///
/// ```
/// # use syclone::prelude::*;
/// let (queue, x) = (Queue::new()?, Buffer::<f32>::new(8)?.named("x"));
/// let trace = syclone::Trace::start();
/// queue.fill(x.discard_write(), 1.0)?;
/// queue.host_task(x.read(), |x| println!("{x:?}"))?;
/// queue.wait()?;
/// assert_eq!(trace.edges(), [("fill".into(), "host task".into())]);
/// assert!(trace.to_dot().starts_with("digraph"));
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Trace(Arc<Log>);

impl Trace {
    /// Starts recording. Traced commands get times, which costs some speed.
    pub fn start() -> Self {
        let log = Arc::<Log>::default();
        LOGS.lock().push(log.clone());
        RUNNING.fetch_add(1, Relaxed);
        Self(log)
    }

    fn records(&self) -> Vec<Arc<Record>> {
        self.0.lock().iter().cloned().collect()
    }

    /// The edges of the graph, as the names of an earlier and a later command.
    pub fn edges(&self) -> Vec<(String, String)> {
        let records = self.records();
        let mut pairs: Vec<(usize, usize)> =
            record::edges(&records).into_iter().map(|(from, to, _)| (from, to)).collect();
        pairs.sort_unstable_by_key(|&(from, to)| (to, from));
        pairs.dedup();
        pairs.into_iter().map(|(from, to)| (records[from].name.clone(), records[to].name.clone())).collect()
    }

    /// The graph, for Graphviz: commands by label, edges by buffer and mode, transfers, and devices by colour.
    pub fn to_dot(&self) -> String {
        dot::render(&self.records())
    }

    /// The timeline, as JSON that Perfetto opens. It waits for the traced work that the drivers have.
    pub fn to_timeline(&self) -> String {
        timeline::render(&self.records())
    }

    /// Writes [`to_dot`](Self::to_dot) to a file.
    pub fn write_dot(&self, path: impl AsRef<Path>) -> Result<()> {
        write(path.as_ref(), &self.to_dot())
    }

    /// Writes [`to_timeline`](Self::to_timeline) to a file.
    pub fn write_timeline(&self, path: impl AsRef<Path>) -> Result<()> {
        write(path.as_ref(), &self.to_timeline())
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Relaxed);
        LOGS.lock().retain(|log| !Arc::ptr_eq(log, &self.0));
        self.0.lock().drain(..).for_each(|record| _ = record.traces.fetch_sub(1, Relaxed));
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    std::fs::write(path, text).map_err(|cause| error!(Io, "could not write {}: {cause}", path.display()))
}

#[inline]
fn is_running() -> bool {
    RUNNING.load(Relaxed) > 0
}

/// Adds a command to the running traces, once it is sure to run.
pub(crate) fn publish(record: &Arc<Record>) {
    for log in LOGS.lock().iter() {
        let mut log = log.lock();
        record.traces.fetch_add(1, Relaxed);
        log.push_back(record.clone());
        if log.len() > MOST_COMMANDS
            && let Some(oldest) = log.pop_front()
        {
            oldest.traces.fetch_sub(1, Relaxed);
        }
    }
    record.traces.fetch_sub(usize::from(record.was_traced), Relaxed);
}

type Writer = fn(&Trace, std::ffi::OsString) -> Result<()>;
const REQUESTS: [(&str, Writer); 2] = [("SYCLONE_DOT", Trace::write_dot), ("SYCLONE_TRACE", Trace::write_timeline)];

fn requested_file(variable: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(variable).filter(|path| !path.is_empty())
}

static REQUESTED: LazyLock<Option<Trace>> =
    LazyLock::new(|| REQUESTS.iter().any(|(variable, _)| requested_file(variable).is_some()).then(Trace::start));

/// Starts the trace that the environment asks for.
pub(crate) fn start_requested() {
    LazyLock::force(&REQUESTED);
}

pub(crate) fn write_requested() {
    for (variable, write) in REQUESTS {
        if let Some(Err(error)) =
            REQUESTED.as_ref().zip(requested_file(variable)).map(|(trace, path)| write(trace, path))
        {
            drop(writeln!(std::io::stderr(), "syclone: {variable}: {error}"));
        }
    }
}
