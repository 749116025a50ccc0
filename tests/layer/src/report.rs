//! The figures and the violations, and the file that holds them at exit.
//! Their lock is never held over a call to the driver, so the report can be written whatever other threads are doing.

use crate::driver::Result;
use crate::settings::SETTINGS;
use opencl_sys::cl_int;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{LazyLock, Mutex, MutexGuard};

/// The figures other than the calls by name, which `install` functions add.
const FIGURES: &str = "live.total live.context live.queue live.mem live.program live.kernel live.event live.sampler \
                       live.svm live.usm calls.total enqueues launches bytes.read bytes.written bytes.copied \
                       bytes.allocated faults.injected violations";

struct Report {
    figures: BTreeMap<&'static str, i64>,
    violations: Vec<String>,
}

thread_local! {
    pub static CURRENT_CALL: Cell<&'static str> = const { Cell::new("") };
}

fn report() -> MutexGuard<'static, Report> {
    static REPORT: LazyLock<Mutex<Report>> = LazyLock::new(|| {
        Mutex::new(Report { figures: FIGURES.split_whitespace().map(|key| (key, 0)).collect(), violations: Vec::new() })
    });
    REPORT.lock().expect("a panic in the layer aborts")
}

/// Adds to a figure and returns its new value.
pub fn add(key: &'static str, amount: i64) -> i64 {
    *report().figures.entry(key).and_modify(|figure| *figure += amount).or_insert(amount)
}

pub fn add_live(key: &'static str, amount: i64) {
    add(key, amount);
    add("live.total", amount);
}

pub fn get(key: &str) -> Option<i64> {
    report().figures.get(key).copied()
}

pub fn violation(message: String) {
    // One write, so that the lines of several threads don't mix.
    let _ = std::io::stderr().write_all(format!("syclone-layer: violation: {message}\n").as_bytes());
    add("violations", 1);
    report().violations.push(message);
}

/// Under `strict`, refuses the current call with `code` if `wrong` holds. Otherwise the driver decides.
pub fn forbid(wrong: bool, code: cl_int, message: impl std::fmt::Display) -> Result {
    if wrong && SETTINGS.strict {
        violation(format!("{}: {message}", CURRENT_CALL.get()));
        return Err(code);
    }
    Ok(())
}

pub fn write() {
    let Some(file) = &SETTINGS.report else { return };
    let file = file.replace("%p", &std::process::id().to_string());
    let report = report();
    let figures = report.figures.iter().map(|(key, figure)| format!("{key} {figure}\n"));
    let violations = report.violations.iter().map(|message| format!("violation {message}\n"));
    if let Err(error) = std::fs::write(&file, figures.chain(violations).collect::<String>()) {
        eprintln!("syclone-layer: can't write {file}: {error}");
    }
}
