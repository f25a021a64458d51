//! One time limit and one cancellation signal, passed through every operation that waits.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// Stands in for "no limit", and keeps a huge limit from overflowing the clock.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Why a wait ended before its work did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Stopped {
    /// The time limit passed.
    #[error("the time limit passed")]
    TimedOut,
    /// The work was cancelled.
    #[error("interrupted")]
    Cancelled,
}

/// A time limit with cancellation. Clones share both.
#[derive(Debug, Clone)]
pub struct Deadline {
    at: Instant,
    cancellation: CancellationToken,
}

impl Deadline {
    /// A deadline that passes after `limit`.
    pub fn after(limit: Duration) -> Self {
        Self { at: Instant::now() + limit.min(LONGEST), cancellation: CancellationToken::new() }
    }

    /// A deadline that only cancellation ends.
    pub fn never() -> Self {
        Self::after(LONGEST)
    }

    /// A child that passes after `limit` at the latest. Cancelling it leaves this one running.
    pub fn within(&self, limit: Duration) -> Self {
        Self {
            at: self.at.min(Instant::now() + limit.min(LONGEST)),
            cancellation: self.cancellation.child_token(),
        }
    }

    /// Stops all work under this deadline and its children.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    pub(crate) fn child(&self) -> Self {
        self.within(LONGEST)
    }

    pub(crate) fn remaining(&self) -> Duration {
        self.at.saturating_duration_since(Instant::now())
    }

    pub(crate) fn check(&self) -> Result<(), Stopped> {
        if self.cancellation.is_cancelled() {
            Err(Stopped::Cancelled)
        } else if self.remaining().is_zero() {
            Err(Stopped::TimedOut)
        } else {
            Ok(())
        }
    }

    /// Drives `work` until it ends or the deadline does. Stopped work is never polled again.
    pub(crate) async fn run<T>(&self, work: impl Future<Output = T>) -> Result<T, Stopped> {
        self.check()?;
        tokio::select! {
            biased;
            () = self.cancellation.cancelled() => Err(Stopped::Cancelled),
            () = tokio::time::sleep_until(self.at) => Err(Stopped::TimedOut),
            value = work => Ok(value),
        }
    }

    pub(crate) async fn sleep(&self, pause: Duration) -> Result<(), Stopped> {
        self.run(tokio::time::sleep(pause)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn cancellation_flows_down_and_never_up() {
        let parent = Deadline::never();
        let first = parent.child();
        let second = parent.child();
        first.cancel();
        assert_eq!((parent.check(), second.check()), (Ok(()), Ok(())));
        parent.cancel();
        assert_eq!(second.run(async {}).await, Err(Stopped::Cancelled));
    }

    #[tokio::test]
    async fn a_child_cannot_outlive_its_parent() {
        let child = Deadline::after(Duration::from_millis(1)).within(Duration::MAX);
        assert_eq!(child.run(std::future::pending::<()>()).await, Err(Stopped::TimedOut));
    }
}
