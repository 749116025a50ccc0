//! `syclone conform`: chooses the cases and devices, runs them in workers, and writes the reports.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use syclone::Device;
use syclone::conform::{self, Case, Status, Verdict};

use crate::report::{self, DeviceReport, Record};
use crate::worker::Supervisor;
use crate::{Result, show};

#[derive(clap::Args)]
pub struct Options {
    /// Runs only this category, or else the cases that have this in their `category::name`
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Leaves out what this filter would choose; may be repeated
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// Takes a filter as a whole `category::name`
    #[arg(long)]
    exact: bool,
    /// A kind, an index or a part of a name; may be repeated [default: every device]
    #[arg(long, short, env = "SYCLONE_DEVICE")]
    device: Vec<String>,
    /// Lists the chosen cases, and runs none
    #[arg(long)]
    list: bool,
    /// Skips the rest of a category after its first failure on a device
    #[arg(long)]
    fail_fast: bool,
    /// How long a case may take before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Writes a report in JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Writes a report in JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

/// Says whether no case failed.
pub fn run(options: &Options) -> Result<bool> {
    let cases = choose_cases(options)?;
    if options.list {
        return show(&cases.iter().map(|case| case.id() + "\n").collect::<String>()).map(|()| true);
    }
    let devices = choose_devices(&options.device)?;
    // A bad path shows before the run, and no old report outlives a run that is cut short.
    for path in options.junit.iter().chain(&options.json) {
        save(path, |_| Ok(()))?;
    }
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let bar = ProgressBar::new((cases.len() * devices.len()) as u64).with_style(style);
    bar.enable_steady_tick(Duration::from_secs(1));
    let reports: Vec<DeviceReport> =
        devices.into_iter().map(|(index, device)| run_on(index, device, &cases, options, &bar)).collect();
    bar.finish_and_clear();

    show(&report::text(&reports))?;
    if let Some(path) = &options.junit {
        save(path, |file| report::junit(&reports, file))?;
    }
    if let Some(path) = &options.json {
        save(path, |file| report::json(&reports, file))?;
    }
    Ok(!report::has_failure(&reports))
}

fn choose_cases(options: &Options) -> Result<Vec<Case>> {
    let all = conform::cases();
    let categories: HashSet<&str> = all.iter().map(|case| case.category).collect();
    let chooses = |filter: &String, case: &Case| match () {
        () if categories.contains(filter.as_str()) => case.category == filter,
        () if options.exact => case.id() == *filter,
        () => case.id().contains(filter),
    };
    if let Some(filter) = options.filters.iter().find(|filter| !all.iter().any(|case| chooses(filter, case))) {
        return Err(format!("no case matches {filter:?}; `syclone conform --list` shows them all").into());
    }
    let any = |filters: &[String], case: &Case| filters.iter().any(|filter| chooses(filter, case));
    let wanted = |case: &Case| (options.filters.is_empty() || any(&options.filters, case)) && !any(&options.skip, case);
    let chosen: Vec<Case> = all.into_iter().filter(wanted).collect();
    if chosen.is_empty() { Err("`--skip` leaves no case".into()) } else { Ok(chosen) }
}

/// Each with its index among all.
fn choose_devices(wishes: &[String]) -> Result<Vec<(usize, Device)>> {
    let wanted = wishes.iter().map(|wish| Device::matching(wish)).collect::<Result<Vec<_>, _>>()?.concat();
    Ok(Device::all()?.into_iter().enumerate().filter(|(_, one)| wishes.is_empty() || wanted.contains(one)).collect())
}

fn run_on(index: usize, device: Device, cases: &[Case], options: &Options, bar: &ProgressBar) -> DeviceReport {
    let mut supervisor = Supervisor::new(index, Duration::from_secs(options.timeout.into()), bar.clone());
    let (mut records, mut given_up) = (Vec::new(), None);
    for (place, case) in cases.iter().enumerate() {
        bar.set_message(format!("device {index}: {}", case.id()));
        let start = Instant::now();
        let mut outcome = match given_up == Some(case.category) {
            true => Err(Verdict::Skipped("an earlier case of its category failed".into())),
            false => supervisor.run(case),
        };
        if place + 1 == cases.len() {
            outcome = supervisor.finish().and(outcome);
        }
        let status = Status::of(case, device, outcome);
        if status.is_failure() {
            bar.println(format!("FAILED {} on device {index}", case.id()));
            given_up = options.fail_fast.then_some(case.category);
        }
        records.push(Record::new(case, index, status, start.elapsed()));
        bar.inc(1);
    }
    DeviceReport::new(index, device, records)
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let written = File::create(path).map(io::BufWriter::new).and_then(|mut file| write(&mut file).and(file.flush()));
    written.map_err(|error| format!("{} could not be written: {error}", path.display()).into())
}
