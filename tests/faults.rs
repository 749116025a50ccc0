//! Fails one driver call after another in the reference programs and a graph replay. Each run must give the
//! right result or an error: never a hang, a panic, a wrong value, a leak or a misuse of the driver.
//!
//! The programs are the examples' own code, which checks its values. A seeded sample of the calls fails by
//! default, and every call under `SYCLONE_FULL_SWEEP=1`.

#[path = "../examples/axpy/main.rs"]
mod axpy;
mod common;
#[path = "../examples/conjugate_gradient/main.rs"]
mod conjugate_gradient;
#[path = "../examples/device_event/main.rs"]
mod device_event;
#[path = "../examples/fibonacci/main.rs"]
mod fibonacci;
#[path = "../examples/shared_memory/main.rs"]
mod shared_memory;
#[path = "../examples/simd_memory_access/main.rs"]
mod simd_memory_access;

use std::collections::BTreeMap;
use std::process::{self, Command, ExitCode, Termination};
use std::sync::LazyLock;
use std::{env, fs};

/// Names the program that a child process runs.
const PROGRAM: &str = "SYCLONE_TEST_PROGRAM";
/// The calls that fail in each test by default.
const SAMPLE: usize = 8;

/// In a child process, becomes the program. Any other status than 0 and 1 is a crash or a panic.
fn become_program() {
    let Ok(name) = env::var(PROGRAM) else { return };
    let _limit = common::time_limit();
    let code = match name.as_str() {
        "discovery" => syclone::Device::all().map(drop).report(),
        "axpy" => axpy::main().report(),
        "conjugate_gradient" => conjugate_gradient::main().report(),
        "device_event" => device_event::main().report(),
        "fibonacci" => fibonacci::main().report(),
        "shared_memory" => shared_memory::main().report(),
        "simd_memory_access" => simd_memory_access::main().report(),
        _ => panic!("there is no program {name}"),
    };
    process::exit(i32::from(code != ExitCode::SUCCESS));
}

/// What a child process did, and what the layer counted in it.
struct Run {
    status: process::ExitStatus,
    errors: String,
    figures: BTreeMap<String, u64>,
}

impl Run {
    /// Keeps any imitation that this process runs under.
    fn new(program: &str, size: &str, failing: Option<u64>) -> Self {
        let report = tempfile::NamedTempFile::new().unwrap();
        let mut settings = vec!["strict".to_owned(), format!("report={}", report.path().display())];
        settings.extend(env::var("SYCLONE_LAYER").ok().filter(|inherited| !inherited.is_empty()));
        settings.extend(failing.map(|call| format!("fail={call}")));
        // The harness takes the program's argument for a filter that matches nothing. With one thread it runs
        // the test on the main thread, so the process ends as the example's does.
        let output = Command::new(env::current_exe().unwrap())
            .args([size, "in_discovery", "--exact", "--nocapture", "--test-threads=1"])
            .env(PROGRAM, program)
            .env("OPENCL_LAYERS", common::layer_path())
            .env("SYCLONE_LAYER", settings.join(","))
            .output()
            .unwrap();
        let figure = |line: &str| line.split_once(' ').and_then(|(key, value)| Some((key.into(), value.parse().ok()?)));
        let figures = fs::read_to_string(report).unwrap().lines().filter_map(figure).collect();
        Self { status: output.status, errors: String::from_utf8_lossy_owned(output.stderr), figures }
    }

    fn clean(program: &str, size: &str) -> Self {
        let run = Self::new(program, size, None);
        assert!(run.status.success(), "{program} fails with no fault: {}\n{}", run.status, run.errors);
        assert!(!run.figures.is_empty(), "the OpenCL loader did not load the layer");
        assert_eq!(run.flaw(&run), None, "{}", run.errors);
        run
    }

    /// What is wrong with this run. What lasts until the end of a clean run, such as the context, is no leak.
    fn flaw(&self, clean: &Self) -> Option<String> {
        let leaks = |(key, count): &(&String, &u64)| key.starts_with("live.") && **count > clean.figures[*key];
        match self.status.code() {
            _ if self.errors.contains("panicked") => Some("a panic or a wrong value".into()),
            Some(1) if !self.errors.contains("Error: ") => Some("a failure with no message".into()),
            Some(0 | 1) if self.figures["violations"] > 0 => Some("a misuse of the driver".into()),
            Some(0 | 1) => self.figures.iter().find(leaks).map(|(key, count)| format!("a leak, with {key} {count}")),
            _ => Some(self.status.to_string()),
        }
    }
}

/// The calls that find the devices. They come first, and are the same in every program.
static DISCOVERY: LazyLock<u64> = LazyLock::new(|| Run::clean("discovery", "0").figures["calls.total"]);

/// Fails the program's calls from `first` to `last`, or to its end.
fn sweep(program: &str, size: &str, first: u64, last: Option<u64>) {
    // The first run fills the cache of programs, which changes the calls.
    Run::clean(program, size);
    let clean = Run::clean(program, size);
    // One run may poll thousands of times, and the next not at all.
    let sure = clean.figures["calls.total"] - clean.figures.get("calls.clGetEventInfo").unwrap_or(&0);
    let (end, is_full) = (last.unwrap_or(sure), env::var_os("SYCLONE_FULL_SWEEP").is_some());
    let calls: Box<dyn Iterator<Item = u64>> = match is_full {
        true => Box::new(first..=last.unwrap_or(u64::MAX)),
        false => Box::new(fastrand::Rng::with_seed(1).choose_multiple(first..=end, SAMPLE).into_iter()),
    };
    let (mut flaws, mut injected, mut failed) = (Vec::new(), 0, 0);
    for call in calls {
        let run = Run::new(program, size, Some(call));
        flaws.extend(run.flaw(&clean).map(|flaw| format!("{program} with fail={call}: {flaw}\n{}", run.errors)));
        // Polling makes the number of calls differ between runs.
        match run.figures.get("faults.injected") {
            Some(0) if is_full && call > end => break,
            Some(0) => {}
            _ => (injected, failed) = (injected + 1, failed + usize::from(!run.status.success())),
        }
    }
    println!("{program}: of {injected} faults, {failed} ended in an error");
    assert!(flaws.is_empty(), "{}", flaws.join("\n"));
    assert!(injected > 0 || end <= first, "no fault was injected");
}

fn sweep_after_discovery(program: &str, size: &str) {
    sweep(program, size, *DISCOVERY + 1, None);
}

/// It is also the test that every child process is asked to run.
#[test]
fn in_discovery() {
    become_program();
    sweep("shared_memory", "0", 1, Some(*DISCOVERY));
}

#[test]
fn in_axpy() {
    sweep_after_discovery("axpy", "0");
}

#[test]
fn in_shared_memory() {
    sweep_after_discovery("shared_memory", "0");
}

#[test]
fn in_fibonacci() {
    sweep_after_discovery("fibonacci", "4");
}

#[test]
fn in_simd_memory_access() {
    sweep_after_discovery("simd_memory_access", "32");
}

#[test]
fn in_device_event() {
    sweep_after_discovery("device_event", "1");
}

#[test]
fn in_a_graph_replay() {
    sweep_after_discovery("conjugate_gradient", "3");
}
