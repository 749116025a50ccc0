//! The `syclone` command, as its users run it. Nothing here depends on the driver, so one driver is enough.

mod common;

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;
use syclone::Device;

const WITHOUT_KERNELS: [&str; 3] = ["device", "device_selector", "platform"];

/// The command with these arguments, which hold no spaces.
fn syclone(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_syclone"));
    command.args(arguments.split(' ')).env_remove("SYCLONE_DEVICE");
    command
}

fn under_layer(settings: &str, arguments: &str) -> Command {
    let mut command = syclone(arguments);
    command.env("OPENCL_LAYERS", common::layer_path()).env("SYCLONE_LAYER", settings);
    command
}

/// Runs it, expects the exit status, and gives its output followed by its errors.
#[track_caller]
fn expect_exit(code: i32, command: &mut Command) -> String {
    let _limit = common::time_limit_plus(std::time::Duration::from_mins(10));
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

#[track_caller]
fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

/// What a run of `syclone conform` reports, in each of its forms.
struct Reports {
    text: String,
    json: Value,
    junit: String,
}

impl Reports {
    #[track_caller]
    fn of(code: i32, command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [json, junit] = ["a report.json", "a report.xml"].map(|name| folder.path().join(name));
        let text = expect_exit(code, command.arg("--json").arg(&json).arg("--junit").arg(&junit));
        let [json, junit] = [json, junit].map(|path| fs::read_to_string(path).unwrap());
        let reports = Self { text, json: serde_json::from_str(&json).unwrap(), junit };
        assert_eq!(reports.json["passed"], code == 0);
        assert_eq!(reports.junit_texts("testcase").len(), reports.cases().count());
        assert_eq!(reports.junit_texts("failure").len(), reports.with_status("failed").len());
        reports
    }

    fn cases(&self) -> impl Iterator<Item = &Value> {
        self.json["devices"].as_array().unwrap().iter().flat_map(|device| device["cases"].as_array().unwrap())
    }

    fn with_status(&self, status: &str) -> Vec<&Value> {
        self.cases().filter(|case| case["status"] == status).collect()
    }

    fn junit_texts(&self, tag: &str) -> Vec<String> {
        let document = roxmltree::Document::parse(&self.junit).unwrap();
        let nodes = document.descendants().filter(|node| node.has_tag_name(tag));
        nodes.map(|node| node.text().unwrap_or_default().to_owned()).collect()
    }

    /// Expects that this case failed with these words, and that every other passed, the last one included.
    #[track_caller]
    fn assert_fails_alone(&self, name: &str, words: &str) {
        let others: Vec<&Value> = self.cases().filter(|case| case["status"] != "passed").collect();
        assert!(others.len() == 1 && others[0]["name"] == name, "{}", self.text);
        assert_mentions(others[0]["message"].as_str().unwrap(), &[words]);
        assert_eq!(self.cases().last().unwrap()["status"], "passed");
    }
}

#[test]
fn devices_shows_each_device_with_its_aspects() {
    let text = expect_exit(0, &mut syclone("devices"));
    for (index, device) in Device::all().unwrap().into_iter().enumerate() {
        assert_mentions(&text, &[&format!("{index}: {device}"), &format!("{:?}", device.aspects()[0]), "USM"]);
    }
    assert_eq!(text.matches("the default").count(), 1);
}

#[test]
fn with_no_driver_it_says_what_to_install() {
    let empty = tempfile::tempdir().unwrap();
    let run = |code, arguments| expect_exit(code, syclone(arguments).env("OCL_ICD_VENDORS", empty.path()));
    assert_mentions(&run(2, "devices"), &["install", "pocl"]);
    assert_mentions(&run(2, "conform"), &["install", "pocl"]);
    assert_mentions(&run(0, "conform --list"), &["usm::"]);
}

#[test]
fn filters_choose_cases() {
    let all = expect_exit(0, &mut syclone("conform --list"));
    assert_eq!(all.lines().count(), syclone::conform::cases().len());
    let check = |filters: &str, wanted: fn(&str) -> bool| {
        let chosen = expect_exit(0, &mut syclone(&format!("conform --list {filters}")));
        assert_eq!(Vec::from_iter(chosen.lines()), Vec::from_iter(all.lines().filter(|id| wanted(id))), "{filters}");
    };
    check("accessor", |id| id.starts_with("accessor::"));
    check("awaited platform", |id| id.contains("awaited") || id.starts_with("platform::"));
    check("usm --skip svm --skip ranged", |id| {
        id.starts_with("usm::") && !id.contains("svm") && !id.contains("ranged")
    });
    check("--exact buffer::empty", |id| id == "buffer::empty");
}

#[test]
fn a_run_that_cannot_start_says_why() {
    let device = Device::all().unwrap()[0];
    let mistakes = [
        ("conform platform acessor", "acessor"),
        ("conform --exact buffer::emp", "buffer::emp"),
        ("conform platform --skip platform", "no case"),
        ("conform --device absent", device.name()),
        ("conform --timeout 0", "--timeout"),
        ("conform --json Cargo.toml/report.json", "Cargo.toml/report.json"),
    ];
    for (arguments, words) in mistakes {
        assert_mentions(&expect_exit(2, &mut syclone(arguments)), &[words]);
    }
}

/// PoCL shows two devices here.
#[test]
fn it_runs_on_every_device_or_on_the_chosen_ones() {
    let run = |arguments| Reports::of(0, syclone(arguments).env("POCL_DEVICES", "pthread basic"));
    let every = run("conform platform");
    let count = every.json["devices"].as_array().unwrap().len();
    assert!(count >= Device::all().unwrap().len());
    assert_eq!(every.with_status("passed").len(), 2 * count);
    let row = every.text.lines().find(|line| line.starts_with("platform")).unwrap();
    assert_eq!(row.matches("2 passed").count(), count);

    let last = format!("conform platform --device {}", count - 1);
    let chosen = run(&last);
    assert_eq!(chosen.junit_texts("testsuite").len(), 1);
    assert_eq!(chosen.json["devices"][0]["name"], every.json["devices"][count - 1]["name"]);
}

#[test]
fn a_skip_has_its_reason_in_every_report() {
    let reports = Reports::of(0, &mut under_layer("svm=none", "conform -d 0 usm::zeroed_on_fine_svm"));
    let reason = reports.with_status("skipped")[0]["reason"].as_str().unwrap();
    assert_mentions(reason, &["lacks", "FineSvm"]);
    assert_mentions(&reports.text, &[reason]);
    assert_mentions(&reports.junit_texts("skipped")[0], &[reason]);
}

#[test]
fn a_failure_shows_the_values_and_a_command_that_repeats_it() {
    let reports = Reports::of(1, &mut under_layer("drop-kernels", "conform -d 0 queue::out_of_order platform"));
    let repeat = reports.with_status("failed")[0]["repeat"].as_str().unwrap();
    for report in [&reports.text, &reports.junit_texts("failure")[0]] {
        assert_mentions(report, &["expected 42, got 4", repeat]);
    }
    let arguments = repeat.strip_prefix("syclone ").unwrap();
    assert_eq!(Reports::of(1, &mut under_layer("drop-kernels", arguments)).cases().count(), 1);
    expect_exit(0, &mut syclone(arguments));
}

/// Only `long_chain` gets to the hundredth launch of its process.
#[test]
fn a_crash_fails_one_case_alone() {
    let reports = Reports::of(1, &mut under_layer("crash=100", "conform -d 0 queue"));
    reports.assert_fails_alone("long_chain", "crashed");
    assert_mentions(&reports.text, &["prints during queue::long_chain:", "> syclone-layer"]);
}

/// The other cases build nothing, so a short limit is enough for them.
#[test]
fn a_hang_fails_one_case_alone() {
    let reports = Reports::of(1, &mut under_layer("hang=1", "conform -d 0 --timeout 10 event::status platform"));
    reports.assert_fails_alone("status", "hung");
}

#[test]
fn a_hung_worker_ends_with_its_supervisor() {
    let _limit = common::time_limit();
    let mut worker = under_layer("hang=1", "worker").stdin(Stdio::piped()).spawn().unwrap();
    writeln!(worker.stdin.take().unwrap(), "event::status").unwrap();
    assert!(!worker.wait().unwrap().success());
}

/// The case fails with the name of a temporary folder that doesn't exist.
#[test]
fn markup_in_a_failure_stays_text() {
    let (parent, markup) = (tempfile::tempdir().unwrap(), "<failure a='b'>&amp;]]> é {\"");
    let folder = parent.path().join(format!("{markup}\x1b[2J\n"));
    let reports = Reports::of(1, syclone("conform -d 0 kernel::from_files").env("TMPDIR", folder));
    let message = reports.with_status("failed")[0]["message"].as_str().unwrap();
    for report in [message, &reports.text, &reports.junit_texts("failure")[0]] {
        assert_mentions(report, &[markup.trim_end_matches('"')]);
    }
    assert!(!reports.text.contains('\x1b'));
}

#[test]
fn wrong_results_fail_every_category_that_runs_kernels() {
    let mut expected: BTreeSet<&str> = syclone::conform::cases().iter().map(|case| case.category).collect();
    expected.retain(|category| !WITHOUT_KERNELS.contains(category));
    for fault in ["corrupt,svm=fine,usm=off", "drop-kernels"] {
        let reports = Reports::of(1, &mut under_layer(fault, "conform -d 0 --fail-fast"));
        let failed = reports.with_status("failed").into_iter().map(|case| case["category"].as_str().unwrap());
        assert_eq!(BTreeSet::from_iter(failed), expected, "with {fault}:\n{}", reports.text);
    }
}
