//! How a run or a step ended.

use serde::{Deserialize, Serialize};

/// How a run or a step ended. They are ordered by their exit codes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every assertion held, on complete evidence.
    Pass,
    /// An exploration ended. This is not a pass.
    Complete,
    /// Evidence contradicted an assertion.
    Fail,
    /// The run could not tell.
    Blocked,
    /// A file, the model's service or the runner was at fault.
    #[default]
    Error,
}

impl Verdict {
    /// The process's exit code for this verdict.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass | Self::Complete => 0,
            Self::Fail => 1,
            Self::Blocked => 2,
            Self::Error => 3,
        }
    }

    /// The verdict as reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Complete => "complete",
            Self::Fail => "fail",
            Self::Blocked => "blocked",
            Self::Error => "error",
        }
    }

    pub(crate) fn is_success(self) -> bool {
        self.exit_code() == 0
    }

    /// Among the scenarios of a suite, the gravest gives the verdict. A `fail` is graver than a
    /// `blocked`: the app is known to be wrong, whatever else could not be told.
    pub(crate) fn gravity(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Complete => 1,
            Self::Blocked => 2,
            Self::Fail => 3,
            Self::Error => 4,
        }
    }
}
