//! The `syclone` command: lists the OpenCL devices, and runs the conformance suite on them.

mod conform;
mod devices;
mod report;
mod worker;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Lists the OpenCL devices, and tests whether their drivers can be trusted.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Shows each device, its aspects, and how syclone will use it
    Devices,
    /// Runs the conformance suite; exits with 1 if a case fails, and with 2 if it can't run
    Conform(conform::Options),
    #[command(hide = true)]
    Worker,
}

fn main() -> ExitCode {
    std::sync::LazyLock::force(&worker::ENVIRONMENT);
    let passed = match Command::parse() {
        Command::Devices => devices::describe_all().and_then(|text| show(&text)).map(|()| true),
        Command::Conform(options) => conform::run(&options),
        Command::Worker => worker::serve().map(|()| true),
    };
    match passed {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("syclone: {}", report::printable(&error.to_string()));
            ExitCode::from(2)
        }
    }
}

/// Prints text that a driver had a part in. A reader that has left, such as `head`, is no error.
fn show(text: &str) -> Result<()> {
    match io::stdout().write_all(report::printable(text).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
