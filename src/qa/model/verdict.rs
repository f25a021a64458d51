//! How a run or a step ended.

use serde::{Deserialize, Serialize};

/// How a run or a step ended. Those that are no fault come first, and the rest are ordered by their
/// exit codes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every assertion held, on complete evidence.
    Pass,
    /// An exploration ended, or a scenario with a skipped step did. This is not a pass.
    Complete,
    /// Its author set `skip`, so it was not run.
    Skipped,
    /// Evidence contradicted an assertion.
    Fail,
    /// The run could not tell.
    Blocked,
    /// A file, the model's service or the runner was at fault.
    #[default]
    Error,
}

impl Verdict {
    /// The process's exit code for this verdict. A command that skipped everything showed nothing,
    /// so it exits as a blocked one does.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass | Self::Complete => 0,
            Self::Fail => 1,
            Self::Blocked | Self::Skipped => 2,
            Self::Error => 3,
        }
    }

    /// The verdict as reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Complete => "complete",
            Self::Skipped => "skipped",
            Self::Fail => "fail",
            Self::Blocked => "blocked",
            Self::Error => "error",
        }
    }

    /// Returns true if nothing went wrong, which is not to say that it passed.
    pub(crate) fn is_success(self) -> bool {
        self < Self::Fail
    }

    /// Among the scenarios of a suite, the gravest gives the verdict. A `fail` is graver than a
    /// `blocked`: the app is known to be wrong, whatever else could not be told.
    pub(crate) fn gravity(self) -> u8 {
        match self {
            Self::Skipped => 0,
            Self::Pass => 1,
            Self::Complete => 2,
            Self::Blocked => 3,
            Self::Fail => 4,
            Self::Error => 5,
        }
    }
}
