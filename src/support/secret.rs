//! Text that must never be printed.

use std::fmt;

/// The text that is shown in place of a secret.
pub(crate) const REDACTED: &str = "[REDACTED]";

/// A key or password. It has no `Display` or `Serialize`, so it cannot leak by accident.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Secret(String);

impl Secret {
    pub(crate) fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(REDACTED)
    }
}
