//! Recorded graphs.
//!
//! Recording yields commands. The plan merges runs of them, once. Linking applies the bindings of the
//! moment, drops any merge that they make unsafe, and joins the rest into as few commands as it can.

mod join;
mod link;
mod plan;

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use parking_lot::Mutex;

use link::{Binding, Linked};
use plan::Run;

use crate::error::ensure;
use crate::queue::Recording;
use crate::schedule::{self, Command};
use crate::{Buffer, Device, Event, Queue, Result};

/// Commands recorded once, to replay as one command that its buffers order like any other.
///
/// Runs of small kernels become one launch by themselves. Neighbouring kernels over one range become one
/// kernel if all that they share is declared [`element_wise`](crate::Accessor::element_wise).
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let add = queue.build("kernel void add(global int* x, int step) { *x += step; }")?.kernel("add")?;
/// let (x, step) = (Buffer::<i32>::new(1)?, Variable::new(1));
/// let graph = queue.record(|queue| {
///     // SAFETY: the kernel touches one element.
///     (0..10).try_for_each(|_| unsafe { queue.single_task(&add, (x.read_write(), &step)) }.map(drop))
/// })?;
/// queue.replay(&graph)?;
/// step.set(100);
/// queue.replay(&graph)?;
/// assert_eq!(x.host_read()?[0], 1010);
/// println!("{graph}"); // what was merged, and why the rest was not
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Graph {
    device: Device,
    runs: Vec<Run>,
    bindings: Vec<Binding>,
    linked: Mutex<Option<Arc<Linked>>>,
}

/// How a step of a [`Graph`] runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// Its commands run as they were recorded.
    None,
    /// One work-group runs its kernels in turn.
    Batched,
    /// Each item runs its kernels in turn.
    Fused,
}

/// Some neighbouring commands of a [`Graph`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphStep {
    /// Their names.
    pub commands: Vec<String>,
    /// Whether they are one launch.
    pub merge: Merge,
    /// Why they are not merged with each other, or else why not with the step before.
    pub reason: Option<String>,
}

impl Queue {
    /// Records what `body` submits to the queue that it is given, and runs none of it.
    ///
    /// The events that it gets have completed already. Merged kernels are built now.
    pub fn record(&self, body: impl FnOnce(&Queue) -> Result<()>) -> Result<Graph> {
        let runs = plan::plan(Recording::capture(self, body)?);
        let graph = Graph { device: self.device(), runs, bindings: Vec::new(), linked: Mutex::new(None) };
        graph.link().map(|_| graph)
    }

    /// Runs a graph that was recorded for this device, with its variables' values of the moment.
    ///
    /// It is one command: if any part fails, all that it was to write from there on has failed.
    pub fn replay(&self, graph: &Graph) -> Result<Event> {
        ensure!(
            graph.device == self.device(),
            Invalid,
            "the graph was recorded for {}, not {}",
            graph.device,
            self.device()
        );
        ensure!(!self.is_recording(), Invalid, "a graph can't be replayed into a recording; record its commands again");
        let linked = graph.link()?;
        let mut whole = linked.whole.clone();
        whole.values.iter_mut().for_each(|(cell, value)| *value = cell.get());
        self.in_turn(&mut whole, false, |whole| match linked.stages.as_slice() {
            [] => schedule::submit(whole, self.account()),
            stages => {
                let stages =
                    stages.iter().map(|stage| Command { values: whole.values.clone(), ..stage.clone() }).collect();
                schedule::submit_stages(whole, stages, self.account())
            }
        })
    }
}

impl Graph {
    /// Makes later replays use `new` wherever `recorded` or a part of it was recorded. Nothing is rebuilt.
    ///
    /// The two need one shape and row pitch. To swap two buffers, rebind each to the other.
    ///
    /// # Safety
    ///
    /// Each recorded launch's promise must hold for the new buffers too, with any aliasing that they bring.
    pub unsafe fn rebind<T: Pod, const D: usize>(&mut self, recorded: &Buffer<T, D>, new: &Buffer<T, D>) -> Result<()> {
        let binding = Binding::new(recorded, new, &self.runs)?;
        self.bindings.retain(|known| !binding.replaces(known));
        self.bindings.push(binding);
        *self.linked.get_mut() = None;
        Ok(())
    }

    /// What is merged under the present bindings, and why the rest is not.
    pub fn steps(&self) -> Vec<GraphStep> {
        self.runs.iter().map(|run| link::describe(run, &self.bindings)).collect()
    }

    fn link(&self) -> Result<Arc<Linked>> {
        let mut linked = self.linked.lock();
        match linked.as_ref().filter(|linked| linked.memory_limit == self.device.heap().limit()) {
            Some(current) => Ok(current.clone()),
            None => Ok(linked.insert(Arc::new(Linked::new(&self.runs, &self.bindings, self.device)?)).clone()),
        }
    }
}

/// A line for each step.
impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for GraphStep { commands, merge, reason } in self.steps() {
            let counted = |same: &[String]| {
                if same.len() > 1 { format!("{:?} × {}", same[0], same.len()) } else { format!("{:?}", same[0]) }
            };
            let names: Vec<String> = commands.chunk_by(|a, b| a == b).map(counted).collect();
            let merge = match merge {
                Merge::None => "as recorded",
                Merge::Batched => "batched",
                Merge::Fused => "fused",
            };
            writeln!(
                f,
                "{merge}: {}{}",
                names.join(", "),
                reason.map_or_else(String::new, |reason| format!(" ({reason})"))
            )?;
        }
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.steps()).finish()
    }
}
