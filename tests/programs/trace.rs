//! The graph and the timeline. A trace sees the whole process, so each test has its own.

use serde_json::Value;
use syclone::Trace;

use super::*;

const AWKWARD: &str = "say \"hi\"\n\\N <b>&amp;</b>\" ]; evil [label=\"é";

/// A diamond: `fill` feeds two readers, and `last` overwrites what they read.
fn diamond(label: &'static str) -> Result<()> {
    let (queue, x, y) = (Queue::new()?, Buffer::<i32>::new(64)?.named(label), Buffer::<i32>::new(64)?.named("y"));
    let first = queue.fill(x.discard_write(), 1)?;
    // An edge is drawn even if its command has long ended.
    first.wait()?;
    queue.submit(|h| h.name(label).host_task(x.read(), |x| assert_eq!(x[0], 1)))?;
    queue.copy(x.read(), y.write())?;
    let last = queue.submit(|h| h.name("last").fill(x.write(), 2))?;
    queue.submit(|h| h.name("apart").depends_on(&last).fill(Buffer::<i32>::new(1)?.write(), 3))?;
    queue.wait()
}

fn traced(body: impl FnOnce() -> Result<()>) -> Trace {
    let trace = Trace::start();
    body().unwrap();
    trace
}

/// A timeline's events of one phase.
fn events(timeline: &str, phase: &str) -> Vec<Value> {
    let timeline: Value = serde_json::from_str(timeline).unwrap();
    timeline["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == phase).cloned().collect()
}

#[test]
fn the_edges_are_those_of_the_data_and_no_others() {
    Child::new().run(|| {
        diamond("before the trace").unwrap();
        let edges = traced(|| diamond("x")).edges();
        let edges: Vec<_> = edges.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        let needed = ["fill -> x", "fill -> copy", "x -> last", "copy -> last", "last -> apart"];
        assert!(edges.iter().filter(|edge| *edge != "fill -> last").eq(&needed), "{edges:?}");
    });
}

#[test]
fn labels_stay_text_in_the_graph() {
    Child::new().run(|| {
        let dot = traced(|| diamond(AWKWARD)).to_dot();
        let quoted = r#"say \"hi\"\n\\N <b>&amp;amp;</b>\" ]; evil [label=\"é"#;
        assert!(dot.contains(&format!("c1 [label=\"{quoted}")), "{dot}");
        assert!(dot.contains(&format!("c0 -> c1 [label=\" {quoted} (read)\"]")), "{dot}");
    });
}

#[test]
fn the_timeline_has_tracks_times_and_arrows() {
    Child::new().run(|| {
        let timeline = traced(|| diamond(AWKWARD)).to_timeline();
        let (slices, names) = (events(&timeline, "X"), events(&timeline, "M"));
        let slice = |name: &str| slices.iter().find(|slice| slice["name"] == name).expect(&timeline);
        let named = |slice: &Value, kind: &str, key: &str| {
            let entry = names.iter().find(|entry| entry["name"] == kind && entry[key] == slice[key]);
            entry.unwrap()["args"]["name"].as_str().unwrap()
        };
        assert_eq!(named(slice(AWKWARD), "process_name", "pid"), "host");
        assert!(named(slice("copy"), "thread_name", "tid").starts_with("lane"));
        let starts = ["fill", "copy", "last"].map(|name| slice(name)["ts"].as_f64().unwrap());
        assert!(starts.is_sorted(), "{timeline}");
        let arrows = ["s", "f"].map(|phase| events(&timeline, phase));
        assert!(arrows[0].len() >= 5 && arrows[0].len() == arrows[1].len(), "{timeline}");
        assert!(
            arrows[0].iter().zip(&arrows[1]).all(|(from, to)| from["ts"].as_f64() <= to["ts"].as_f64()),
            "{timeline}"
        );
    });
}

#[test]
fn transfers_replays_and_failures_show() {
    Child::new().layer("imitate=nvidia").run(|| {
        let queue = Queue::new().unwrap();
        let (x, sum) = (Buffer::from_vec(vec![1; 64]).named("x"), Buffer::<i32>::new(1).unwrap().named("sum"));
        let trace = traced(|| {
            queue.replay(
                &queue.record(|queue| queue.reduce(x.read(), sum.discard_write(), &Operator::sum()).map(drop))?,
            )?;
            assert_eq!(sum.to_vec()?, [64]);
            assert!(queue.host_task((), |()| Err("boom"))?.wait().is_err());
            Ok(())
        });
        assert_eq!(trace.edges(), [("graph".into(), "host access to sum".into())]);
        for export in [trace.to_dot(), trace.to_timeline()] {
            assert!(export.contains("upload x, 256 bytes") && export.contains("download sum, 4 bytes"), "{export}");
        }
        assert_eq!(trace.to_dot().matches("color=red").count(), 1);
        let many = Vec::from_iter((0..11).map(|i| Buffer::from_vec(vec![i]).read()));
        assert!(traced(|| queue.prefetch(many)?.wait()).to_dot().contains("4 bytes)\\n(and 3 more)"));
    });
}

#[test]
fn a_trace_keeps_the_latest_commands_in_bounded_memory() {
    const KEPT: usize = 1 << 16;
    Child::new().run(|| {
        let (trace, x) = (Trace::start(), Buffer::from_vec(vec![0]));
        let resident = [(); 3].map(|()| {
            (0..KEPT).for_each(|_| x.host_write().unwrap()[0] += 1);
            common::resident_bytes()
        });
        assert!(resident[2] < resident[1] + (4 << 20), "{resident:?}");
        assert_eq!(trace.edges().len(), KEPT - 1);
    });
}

#[test]
fn the_environment_asks_for_files_at_exit() {
    let folder = Folder::new();
    let [dot, timeline, nowhere] = ["run.dot", "run.json", "absent/run.dot"].map(|name| folder.join(name));
    let body = || diamond("x").unwrap();
    folder.child().env("SYCLONE_DOT", &dot).env("SYCLONE_TRACE", &timeline).run_and(body, |_| {
        assert!(fs::read_to_string(&dot).unwrap().contains("c0 -> c2 [label=\" x (read)\"]"));
        let slices = events(&fs::read_to_string(&timeline).unwrap(), "X");
        assert_eq!(slices.iter().filter(|slice| slice["cat"] == "command").count(), 5);
    });
    folder.child().env("SYCLONE_DOT", &nowhere).run_and(body, |output| {
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.contains("SYCLONE_DOT: could not write"), "{errors}");
    });
}
