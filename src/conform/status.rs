//! A case's outcome, judged against what its driver is known to fail.

use serde::Serialize;

use super::known::KNOWN_FAILURES;
use super::{Case, Outcome, Verdict};
use crate::Device;

/// What a report says of one case on one device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Status {
    /// All was as expected.
    Passed,
    /// It did not run.
    Skipped {
        /// Why not.
        reason: String,
    },
    /// It failed, and no declaration covers that.
    Failed {
        /// What was expected, and what came.
        message: String,
    },
    /// It failed, as declared for this driver and version.
    KnownFailure {
        /// What was expected, and what came.
        message: String,
        /// The driver's fault.
        reason: String,
    },
    /// It passed, though it is declared to fail.
    UnexpectedPass {
        /// The fault that did not show.
        reason: String,
    },
}

impl Status {
    /// Judges how `case` ended on `device`.
    pub fn of(case: &Case, device: Device, outcome: Outcome) -> Self {
        let (platform, version, id) = (&device.platform().info().name, &device.info().driver_version, case.id());
        let known = KNOWN_FAILURES.iter().find(|known| known.covers(platform, version, &id));
        Self::judge(outcome, known.map(|known| known.reason))
    }

    fn judge(outcome: Outcome, known_fault: Option<&str>) -> Self {
        match (outcome, known_fault.map(str::to_owned)) {
            (Err(Verdict::Skipped(reason)), _) => Self::Skipped { reason },
            (Ok(()), None) => Self::Passed,
            (Ok(()), Some(reason)) => Self::UnexpectedPass { reason },
            (Err(Verdict::Failed(message)), None) => Self::Failed { message },
            (Err(Verdict::Failed(message)), Some(reason)) => Self::KnownFailure { message, reason },
        }
    }

    /// Whether it fails the run.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed { .. })
    }

    /// Its name, in a word or two.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Skipped { .. } => "skipped",
            Self::Failed { .. } => "FAILED",
            Self::KnownFailure { .. } => "known failure",
            Self::UnexpectedPass { .. } => "unexpected pass",
        }
    }

    /// All that there is to say beyond the label.
    pub fn details(&self) -> String {
        match self {
            Self::Passed => String::new(),
            Self::Skipped { reason: text } | Self::Failed { message: text } => text.clone(),
            Self::KnownFailure { message, reason } => format!("a known fault of the driver: {reason}\n{message}"),
            Self::UnexpectedPass { reason } => format!("passed, though declared to fail: {reason}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_excuses_a_failure_and_marks_a_pass() {
        let failure = || Err(Verdict::Failed("got 2".into()));
        assert!(Status::judge(failure(), None).is_failure());
        let known = Status::judge(failure(), Some("rounds up"));
        assert!(!known.is_failure() && known.details().contains("rounds up") && known.details().contains("got 2"));
        assert_eq!(Status::judge(Ok(()), Some("rounds up")), Status::UnexpectedPass { reason: "rounds up".into() });
        assert_eq!(Status::judge(Err(Verdict::Skipped("no fp64".into())), Some("rounds up")).label(), "skipped");
    }
}
