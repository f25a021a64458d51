//! Why a command, a run or a step cannot go on.

use std::fmt::{self, Display};

use super::browser::BrowserError;
use super::contract::VariableError;
use super::report::Verdict;
use crate::support::deadline::Stopped;
use crate::support::redact::Redactor;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) struct Stop {
    pub cause: Cause,
    /// What happened, and the next thing to try. It is not redacted yet.
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The user interrupted the run, or its time ran out.
    Deadline(Stopped),
    /// The page, the policy or the decider left no way on.
    Obstacle,
    /// A file or a setting is wrong, or a tool broke.
    Error,
    /// An earlier check found a fault in the app.
    FailedCheck,
}

impl Stop {
    pub(crate) fn because(cause: Cause, reason: impl Display) -> Self {
        Self { cause, reason: format!("{reason:#}") }
    }

    /// Passes on the end of a step or a run that did not go well.
    pub(crate) fn new(verdict: Verdict, reason: impl Display) -> Self {
        match verdict {
            Verdict::Error => Self::error(reason),
            Verdict::Fail => Self::because(Cause::FailedCheck, reason),
            Verdict::Pass | Verdict::Complete | Verdict::Blocked => Self::blocked(reason),
        }
    }

    pub(crate) fn blocked(reason: impl Display) -> Self {
        Self::because(Cause::Obstacle, reason)
    }

    pub(crate) fn error(reason: impl Display) -> Self {
        Self::because(Cause::Error, reason)
    }

    pub(crate) fn interrupted() -> Self {
        Self::because(Cause::Deadline(Stopped::Cancelled), "interrupted")
    }

    pub(crate) fn verdict(&self) -> Verdict {
        match self.cause {
            Cause::Deadline(_) | Cause::Obstacle => Verdict::Blocked,
            Cause::Error => Verdict::Error,
            Cause::FailedCheck => Verdict::Fail,
        }
    }
}

/// Shows the reason without credentials of known shapes.
impl Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Redactor::default().text(&self.reason))
    }
}

impl From<BrowserError> for Stop {
    fn from(error: BrowserError) -> Self {
        match error {
            BrowserError::Selector(_) => Self::error(error),
            other => Self::blocked(other),
        }
    }
}

impl From<VariableError> for Stop {
    fn from(error: VariableError) -> Self {
        Self::blocked(error)
    }
}
