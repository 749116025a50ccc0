//! What the test binaries share: a time limit, a gate, child processes and the test layer.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::cell::Cell;
use std::ffi::{CString, OsStr, c_char, c_void};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::time::Duration;
use std::{env, process, thread};

/// Far beyond what any test needs on a busy machine: only a hang gets here.
const TIME_LIMIT: Duration = Duration::from_mins(4);
/// Tells a child process which of its test's bodies to run.
const CHILD_INDEX: &str = "SYCLONE_TEST_CHILD";
const CHILD_STARTED: &str = "the child runs its body";

/// The harness names each test's thread after the test.
fn test_name() -> String {
    thread::current().name().expect("call this on the test's own thread").to_owned()
}

/// Aborts the process if it is still alive when its time is up.
#[must_use = "the limit ends when this is dropped"]
pub struct TimeLimit(mpsc::Sender<()>);

/// Turns a hang into a failure that names the test: `let _limit = time_limit();`.
pub fn time_limit() -> TimeLimit {
    time_limit_plus(Duration::ZERO)
}

/// The same for a test that is meant to take `extra` time.
pub fn time_limit_plus(extra: Duration) -> TimeLimit {
    let (name, (sender, receiver)) = (test_name(), mpsc::channel());
    thread::spawn(move || {
        if receiver.recv_timeout(TIME_LIMIT + extra) == Err(mpsc::RecvTimeoutError::Timeout) {
            // `eprintln!` would be captured by the harness, and lost.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{name} hangs\n").as_bytes());
            process::abort();
        }
    });
    TimeLimit(sender)
}

/// Holds host tasks until the test lets them go. It also opens when dropped, so that a failed test doesn't hang.
#[derive(Default)]
pub struct Gate(Arc<OnceLock<()>>);

impl Gate {
    /// A shut gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// A function that blocks until the gate is open, for a host task to call.
    pub fn waiter(&self) -> impl Fn() + Send + Sync + 'static + use<> {
        let open = self.0.clone();
        move || *open.wait()
    }

    /// Submits a host task that ends when the gate opens. What depends on the event is gated.
    pub fn event(&self, queue: &syclone::Queue) -> syclone::Event {
        let wait = self.waiter();
        queue.submit(|h| h.host_task((), move |()| wait())).unwrap()
    }

    pub fn open(&self) {
        self.0.get_or_init(|| ());
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open();
    }
}

/// Runs a part of the current test in a new process: `Child::new().layer("strict").run(|| ...)`.
///
/// The child runs the test again from its start, passes over the test's earlier children, and exits after its own
/// body, which has the time limit. So keep what comes before cheap and free of OpenCL, and hand over what differs
/// between processes (a temporary folder) through [`Child::env`].
pub struct Child {
    command: Command,
    extra_time: Duration,
    returns: bool,
}

impl Child {
    pub fn new() -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([&test_name(), "--exact", "--nocapture"]);
        Self { command, extra_time: Duration::ZERO, returns: false }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Lengthens the time limit.
    pub fn extra_time(self, extra_time: Duration) -> Self {
        Self { extra_time, ..self }
    }

    /// After its body the child runs the rest of the test and returns from `main`, instead of calling `exit`.
    pub fn returning_from_main(self) -> Self {
        Self { returns: true, ..self }
    }

    /// Loads the test layer with these settings (tests/layer/README.md), in place of any that the parent has.
    pub fn layer(self, settings: &str) -> Self {
        if in_child() { self } else { self.env("OPENCL_LAYERS", layer_path()).env("SYCLONE_LAYER", settings) }
    }

    /// Fails the test unless the body returns, the child exits with status 0 and the layer saw no violation.
    pub fn run(self, body: impl FnOnce()) {
        self.run_and(body, |output| {
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() && !errors.contains("syclone-layer: violation"), "{}", output.status);
        });
    }

    /// Leaves the verdict to `check`, which runs in the parent alone.
    pub fn run_and(mut self, body: impl FnOnce(), check: impl FnOnce(&Output)) {
        thread_local!(static CHILDREN: Cell<u32> = const { Cell::new(0) });
        let index = CHILDREN.replace(CHILDREN.get() + 1).to_string();
        match env::var(CHILD_INDEX) {
            Ok(own) if own == index => {
                // It runs on through the exit, which may hang too.
                std::mem::forget(time_limit_plus(self.extra_time));
                println!("{CHILD_STARTED}");
                body();
                if !self.returns {
                    process::exit(0);
                }
            }
            Ok(_) => {}
            Err(_) => {
                let output = self.command.env(CHILD_INDEX, index).output().unwrap();
                let printed = String::from_utf8_lossy(&output.stdout);
                // Passed on, so that a failure explains itself and a driver's findings reach the log.
                print!("{printed}");
                eprint!("{}", String::from_utf8_lossy(&output.stderr));
                assert!(printed.contains(CHILD_STARTED), "the child never reached its body: {}", output.status);
                check(&output);
            }
        }
    }
}

/// Whether this process is a [`Child`].
pub fn in_child() -> bool {
    env::var_os(CHILD_INDEX).is_some()
}

/// The test layer's library: `SYCLONE_TEST_LAYER`, or else built now.
pub fn layer_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> =
        LazyLock::new(|| env::var_os("SYCLONE_TEST_LAYER").map_or_else(build_layer, PathBuf::from));
    &PATH
}

fn build_layer() -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--package=syclone-layer", "--message-format=json-render-diagnostics"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .expect("no cargo to build the layer with: set SYCLONE_TEST_LAYER to its library");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let artifact = messages.flatten().find(|message| message["target"]["name"] == "syclone_layer");
    artifact.expect("cargo names what it built")["filenames"][0].as_str().unwrap().into()
}

/// A live figure of the layer that this process runs under, such as `"live.mem"` or `"bytes.written"`.
pub fn layer_count(key: &str) -> i64 {
    let library = CString::new(env::var("OPENCL_LAYERS").expect("this process has no layer")).unwrap();
    let name = CString::new(key).unwrap();
    // SAFETY: the strings end in a zero, and the layer defines the symbol with this type.
    let count = unsafe {
        let symbol = libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_NOW), c"syclone_layer_count".as_ptr());
        assert!(!symbol.is_null(), "{library:?} is not the test layer");
        std::mem::transmute::<*mut c_void, extern "C" fn(*const c_char) -> i64>(symbol)(name.as_ptr())
    };
    assert!(count >= 0, "the layer has no figure {key}");
    count
}

/// The memory that this process has resident, in bytes.
pub fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}
