//! Why a request to a model failed.

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    pub(super) message: String,
    /// Whether the same request might succeed later.
    pub(crate) is_transient: bool,
    pub(crate) retry_after: Option<Duration>,
    /// The provider had accepted the request, so it may bill for it.
    pub(crate) was_accepted: bool,
}

impl Failure {
    pub(super) fn permanent(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            is_transient: false,
            retry_after: None,
            was_accepted: false,
        }
    }

    pub(super) fn transient(message: impl Into<String>) -> Self {
        Self { is_transient: true, ..Self::permanent(message) }
    }
}
