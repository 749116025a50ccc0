//! A trace in the Trace Event format: a process for each device and the host, a track for each lane and thread.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::record::{Record, Span, edges};
use crate::{Device, Profile};

/// A span on its own clock.
struct Slice {
    name: String,
    category: &'static str,
    device: Option<Device>,
    track: String,
    start: i128,
    end: i128,
}

#[derive(Default)]
struct Timeline {
    slices: Vec<Slice>,
    /// The host's clock less each device's. The driver stamps a command before the host does, so the least is best.
    offsets: HashMap<Device, i128>,
}

impl Timeline {
    fn add(&mut self, name: &str, category: &'static str, span: &Span) -> Option<usize> {
        let (device, track, start, end) = match span {
            Span::Host { thread, start, end } => (None, thread.clone(), *start, *end),
            Span::Device { point, events: [first, last], enqueued } => {
                point.wait().ok()?;
                let (profile, device) = (first.profile_until(last).ok()?, point.lane.device);
                // A driver with no clock, such as rusticl 22.3, starts each command at zero. The host keeps the order.
                let at_once = Profile { submit: *enqueued, start: *enqueued, end: *enqueued };
                let profile = if profile.submit == 0 { at_once } else { profile };
                let offset = self.offsets.entry(device).or_insert(i128::MAX);
                *offset = (*offset).min(i128::from(*enqueued) - i128::from(profile.submit));
                (Some(device), format!("lane {}", point.lane.index), profile.start, profile.end)
            }
        };
        self.slices.push(Slice {
            name: name.to_owned(),
            category,
            device,
            track,
            start: start.into(),
            end: end.into(),
        });
        Some(self.slices.len() - 1)
    }

    fn microseconds(&self, slice: &Slice, time: i128) -> f64 {
        (time + slice.device.map_or(0, |device| self.offsets[&device])).max(0) as f64 / 1e3
    }
}

pub fn render(records: &[Arc<Record>]) -> String {
    let mut timeline = Timeline::default();
    let mut runs: Vec<Vec<usize>> = Vec::new();
    for record in records {
        let details = record.details.lock().clone();
        details.transfers.iter().for_each(|(label, span)| _ = timeline.add(label, "transfer", span));
        runs.push(details.runs.iter().filter_map(|span| timeline.add(&record.name, "command", span)).collect());
    }

    let (mut events, mut places) = (Vec::<Value>::new(), Vec::new());
    let (mut processes, mut tracks) = (HashMap::new(), HashMap::new());
    for slice in &timeline.slices {
        let (next_process, next_track) = (processes.len() + 1, tracks.len() + 1000);
        let pid = *processes.entry(slice.device).or_insert_with(|| {
            let name = slice.device.map_or_else(|| "host".to_owned(), |device| device.to_string());
            events.push(json!({"ph": "M", "name": "process_name", "pid": next_process, "args": {"name": name}}));
            next_process
        });
        let tid = *tracks.entry((pid, &slice.track)).or_insert_with(|| {
            events.push(
                json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": next_track, "args": {"name": slice.track}}),
            );
            next_track
        });
        let (ts, dur) = (timeline.microseconds(slice, slice.start), (slice.end - slice.start).max(1) as f64 / 1e3);
        events.push(
            json!({"ph": "X", "name": slice.name, "cat": slice.category, "pid": pid, "tid": tid, "ts": ts, "dur": dur}),
        );
        places.push((pid, tid, ts + dur / 2.0));
    }
    for (id, (from, to, label)) in edges(records).into_iter().enumerate() {
        let Some((&from, &to)) = runs[from].last().zip(runs[to].first()) else { continue };
        for (phase, (pid, tid, ts)) in [("s", places[from]), ("f", places[to])] {
            events.push(json!({"ph": phase, "bp": "e", "id": id, "name": label, "cat": "edge", "pid": pid, "tid": tid, "ts": ts}));
        }
    }
    json!({"traceEvents": events, "displayTimeUnit": "ns"}).to_string()
}
