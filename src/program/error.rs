//! Why a program returned no value.

use super::Outcome;
use crate::jev;
use crate::support::deadline::Stopped;

/// Why a selection, a program or a tree gave no value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A step of your own failed.
    #[error("{0}")]
    Failed(String),
    /// A definition is malformed, or a validator refused the value.
    #[error("{0}")]
    Invalid(String),
    /// The caller cancelled the work.
    #[error("interrupted")]
    Cancelled,
    /// A limit or the deadline was reached.
    #[error("{0}")]
    Exhausted(String),
    /// A request to Jev failed.
    #[error(transparent)]
    Jev(#[from] jev::Error),
}

impl Error {
    pub(super) fn outcome(&self) -> Outcome {
        match self {
            Self::Failed(_) | Self::Jev(_) => Outcome::Failed,
            Self::Invalid(_) => Outcome::Invalid,
            Self::Cancelled => Outcome::Cancelled,
            Self::Exhausted(_) => Outcome::Exhausted,
        }
    }
}

impl From<Stopped> for Error {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::TimedOut => Self::Exhausted(stopped.to_string()),
            Stopped::Cancelled => Self::Cancelled,
        }
    }
}
