//! What stops a step short of judging it.

use crate::qa::browser::BrowserError;
use crate::qa::contract::VariableError;
use crate::qa::report::Verdict;

/// The cause and the next thing to try. It is not redacted yet.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct Halt {
    pub verdict: Verdict,
    pub reason: String,
}

impl Halt {
    pub(crate) fn blocked(reason: impl Into<String>) -> Self {
        Self { verdict: Verdict::Blocked, reason: reason.into() }
    }

    pub(crate) fn error(reason: impl Into<String>) -> Self {
        Self { verdict: Verdict::Error, reason: reason.into() }
    }
}

impl From<BrowserError> for Halt {
    fn from(error: BrowserError) -> Self {
        match error {
            BrowserError::Script(thrown) if thrown.contains("is not a valid selector") => {
                Self::error(thrown.split_once("': ").map_or(thrown.as_str(), |(_, cause)| cause))
            }
            other => Self::blocked(other.to_string()),
        }
    }
}

impl From<VariableError> for Halt {
    fn from(error: VariableError) -> Self {
        Self::blocked(error.to_string())
    }
}
