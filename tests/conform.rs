//! The cases of `syclone conform`, on the default device.

use std::process::ExitCode;
use std::time::Duration;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use syclone::Device;
use syclone::conform::{self, Case, Status};

fn main() -> ExitCode {
    syclone::set_timeout(Some(Duration::from_secs(300)));
    // Some cases count the bytes that the device moves.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    let trials = conform::cases().into_iter().map(|case| Trial::ignorable_test(case.id(), move || run(&case)));
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

fn run(case: &Case) -> Result<Completion, Failed> {
    let device = Device::best()?;
    let status = Status::of(case, device, case.run(device));
    match status {
        Status::Passed => Ok(Completion::Completed),
        Status::Failed { message } => Err(format!("on {device}: {message}").into()),
        Status::Skipped { .. } | Status::KnownFailure { .. } => Ok(Completion::ignored_with(status.details())),
        Status::UnexpectedPass { .. } => {
            print!("{} ... ", status.details());
            Ok(Completion::Completed)
        }
    }
}
