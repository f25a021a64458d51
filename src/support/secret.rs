//! Text that must never be printed.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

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

/// A secret whose text may depend on when it is used, as a one-time code's does.
#[derive(Clone)]
pub(crate) struct SecretValue(Arc<dyn TimedSecret>);

pub(crate) trait TimedSecret: Send + Sync {
    fn now(&self) -> Secret;

    /// How long to wait for a text that will last long enough to be entered and sent.
    fn time_until_usable(&self) -> Duration {
        Duration::ZERO
    }
}

impl TimedSecret for Secret {
    fn now(&self) -> Secret {
        self.clone()
    }
}

impl SecretValue {
    pub(crate) fn new(secret: impl TimedSecret + 'static) -> Self {
        Self(Arc::new(secret))
    }

    pub(crate) fn now(&self) -> Secret {
        self.0.now()
    }

    pub(crate) async fn until_usable(&self) {
        let wait = self.0.time_until_usable();
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
    }
}

impl fmt::Debug for SecretValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(REDACTED)
    }
}
