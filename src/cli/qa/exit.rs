//! The exit code that a verdict gives the process.

use std::process::ExitCode;

use crate::qa::model::verdict::Verdict;

pub(super) fn exit(verdict: Verdict) -> ExitCode {
    ExitCode::from(verdict.exit_code())
}
