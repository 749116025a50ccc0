//! The cases of `syclone conform`, on the default device.

use std::process::ExitCode;

/// The cases are behind a feature, so that examples and benchmarks don't wait for them to compile.
/// A plain `cargo test` gets them by building this test again with it.
#[cfg(not(feature = "conform"))]
fn main() -> ExitCode {
    let status = std::process::Command::new(env!("CARGO"))
        .args(["test", "--features=conform", "--test=conform", "--"])
        .args(std::env::args_os().skip(1))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status()
        .expect("no cargo to build the cases with: build this test with `--features conform`");
    ExitCode::from(u8::from(!status.success()))
}

#[cfg(feature = "conform")]
fn main() -> ExitCode {
    use libtest_mimic::{Arguments, Completion, Failed, Trial};
    use syclone::conform::{self, Case, Status};

    fn run(case: &Case) -> Result<Completion, Failed> {
        let device = syclone::Device::best()?;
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

    syclone::set_timeout(Some(std::time::Duration::from_mins(5)));
    // Some cases count the bytes that the device moves.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    let trials = conform::cases().into_iter().map(|case| Trial::ignorable_test(case.id(), move || run(&case)));
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
