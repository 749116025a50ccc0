//! Cases run in a child process, so that a driver's crash or hang fails one case alone.
//!
//! A worker reads a case's id from each line of its input, and answers with a marked line of JSON. It serves
//! case after case, which so share their builds, and is replaced after a failure, which may have left the
//! driver in any state.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use syclone::Device;
use syclone::conform::{self, Case, Outcome, Verdict};

use crate::Result;
use crate::report::printable;

/// Tells an answer from what drivers print.
const MARK: &str = "\u{1e}syclone:";
const LINES_KEPT: usize = 20;
/// How often to see whether a silent worker is dead: a process that its driver started may hold the pipe open.
const POLL: Duration = Duration::from_millis(100);

/// Read it before OpenCL is loaded: some loaders cut the process's own `OCL_ICD_FILENAMES` short as they parse it,
/// and a worker would then see other devices.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| std::env::vars_os().collect());

/// The worker's side.
pub fn serve() -> Result<()> {
    static BUSY: AtomicBool = AtomicBool::new(false);
    let cases: HashMap<String, Case> = conform::cases().into_iter().map(|case| (case.id(), case)).collect();
    let (send, ids) = mpsc::channel();
    std::thread::spawn(move || {
        for id in io::stdin().lines().map_while(Result::ok) {
            BUSY.store(true, SeqCst);
            _ = send.send(id);
        }
        // Input ends in the middle of a case only if the supervisor was killed: nobody else would end a hang.
        if BUSY.load(SeqCst) {
            std::process::abort();
        }
    });
    for id in ids {
        let case = cases.get(&id).ok_or("a worker was asked for an unknown case")?;
        let outcome = Device::best().map_err(Verdict::from).and_then(|device| case.run(device));
        BUSY.store(false, SeqCst);
        io::stdout().write_all(format!("{MARK}{}\n", serde_json::to_string(&outcome)?).as_bytes())?;
    }
    Ok(())
}

/// Keeps a worker for one device.
pub struct Supervisor {
    device_index: usize,
    timeout: Duration,
    bar: ProgressBar,
    worker: Option<Worker>,
}

struct Worker {
    child: Child,
    /// Its output and its errors.
    lines: Receiver<String>,
}

impl Supervisor {
    pub fn new(device_index: usize, timeout: Duration, bar: ProgressBar) -> Self {
        Self { device_index, timeout, bar, worker: None }
    }

    pub fn run(&mut self, case: &Case) -> Outcome {
        let started = self.worker.take().map_or_else(|| Worker::start(self.device_index), Ok);
        let mut worker = started.map_err(|error| Verdict::Failed(format!("no worker could be started: {error}")))?;
        // If the worker is dead, listening tells how it died.
        _ = worker.child.stdin.as_mut().map(|input| writeln!(input, "{}", case.id()));
        let outcome = self.listen(&mut worker, &case.id());
        if !matches!(outcome, Err(Verdict::Failed(_))) {
            self.worker = Some(worker);
        }
        outcome
    }

    /// Lets the worker exit, which a driver can crash or hang in too.
    pub fn finish(&mut self) -> Outcome {
        let Some(mut worker) = self.worker.take() else { return Ok(()) };
        drop(worker.child.stdin.take());
        self.listen(&mut worker, "the exit").map_err(|(Verdict::Failed(message) | Verdict::Skipped(message))| {
            Verdict::Failed(format!("at the exit after this case, {message}"))
        })
    }

    fn show(&self, line: &str) {
        _ = self.bar.suspend(|| writeln!(io::stderr(), "{}", printable(line)));
    }

    /// Passes on what the worker prints, until it answers, ends or runs out of time.
    fn listen(&self, worker: &mut Worker, during: &str) -> Outcome {
        let (deadline, mut printed) = (Instant::now() + self.timeout, VecDeque::new());
        let fate = loop {
            match worker.lines.recv_timeout(POLL) {
                Ok(line) => {
                    let (text, answer) = line.split_once(MARK).map_or((&*line, None), |(a, b)| (a, Some(b)));
                    if !text.is_empty() {
                        if printed.is_empty() {
                            self.show(&format!("device {} prints during {during}:", self.device_index));
                        }
                        self.show(text);
                        printed.drain(..printed.len().saturating_sub(LINES_KEPT - 1));
                        printed.push_back(format!("\n> {text}"));
                    }
                    match answer.map(serde_json::from_str) {
                        Some(Ok(outcome)) => return outcome,
                        Some(Err(error)) => break format!("the worker's answer was garbled: {error}"),
                        None => {}
                    }
                }
                Err(silence) => match worker.child.try_wait() {
                    Ok(Some(status)) if status.success() && worker.child.stdin.is_none() => return Ok(()),
                    Ok(Some(status)) => break format!("the process crashed ({status})"),
                    _ if silence == RecvTimeoutError::Disconnected => std::thread::sleep(POLL / 20),
                    _ => {}
                },
            }
            if Instant::now() >= deadline {
                break format!("the process hung, and was stopped after {:?}", self.timeout);
            }
        };
        Err(Verdict::Failed(fate + &String::from_iter(printed)))
    }
}

impl Worker {
    fn start(device_index: usize) -> io::Result<Self> {
        let (output, writer) = io::pipe()?;
        let child = Command::new(std::env::current_exe()?)
            .arg("worker")
            .envs(ENVIRONMENT.iter().cloned())
            .env("SYCLONE_DEVICE", device_index.to_string())
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (send, lines) = mpsc::sync_channel(LINES_KEPT);
        std::thread::spawn(move || {
            let mut lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| send.send(String::from_utf8_lossy_owned(line)))
        });
        Ok(Self { child, lines })
    }
}

impl Drop for Worker {
    /// A process that is stuck in a kernel driver may outlast even a kill, so the wait for it is bounded.
    fn drop(&mut self) {
        _ = self.child.kill();
        let deadline = Instant::now() + Duration::from_secs(5);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(POLL / 20);
        }
    }
}
