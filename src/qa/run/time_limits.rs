//! A run's time limits, and waits that keep to them.

use std::time::Duration;

use crate::qa::browser::{BrowserError, TIMEOUTS_PER_WAIT};
use crate::qa::contract::Limits;
use crate::qa::model::stop::{Cause, Stop};
use crate::support::deadline::{Deadline, Stopped};

const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// Each `doing` below completes "while …" in a message.
#[derive(Clone)]
pub(super) struct TimeLimits {
    pub deadline: Deadline,
    limits: Limits,
    /// The time of the whole suite ends before the run's own.
    ends_with_suite: bool,
}

impl TimeLimits {
    /// The run's `own` time counts from now.
    pub(super) fn start(limits: Limits, own: Duration, outer: &Deadline) -> Self {
        Self { deadline: outer.within(own), limits, ends_with_suite: outer.remaining() < own }
    }

    /// The same limits with `time` from now, even if the run's own time has run out.
    pub(super) fn renewed(&self, time: Duration) -> Self {
        Self { deadline: Deadline::after(time), ..self.clone() }
    }

    pub(super) fn page_timeout(&self) -> Duration {
        self.limits.navigation_timeout_seconds.duration()
    }

    pub(super) fn input_timeout(&self) -> Duration {
        self.limits.input_timeout_seconds.duration()
    }

    /// How long a page may take to finish its work and to say so.
    pub(super) fn longest_wait(&self) -> Duration {
        self.input_timeout() * TIMEOUTS_PER_WAIT + self.page_timeout()
    }

    /// Fails if the run has been interrupted, or its time has run out.
    pub(super) fn ensure_time_left(&self, doing: &str) -> Result<(), Stop> {
        self.deadline.check().map_err(|stopped| {
            let reason = match stopped {
                Stopped::Cancelled => format!("the run was interrupted while {doing}"),
                Stopped::TimedOut if self.ends_with_suite => {
                    format!("the suite's time ran out while {doing}; raise --suite-timeout")
                }
                Stopped::TimedOut => format!(
                    "the run's time ran out while {doing}; limits.max_seconds is {}; raise it, or \
                     split the scenario",
                    self.limits.max_seconds.0
                ),
            };
            Stop::new(stopped.into(), reason)
        })
    }

    /// Gives `work` all the time that the run has left.
    pub(super) async fn within_run<T>(
        &self,
        doing: &str,
        work: impl Future<Output = T>,
    ) -> Result<T, Stop> {
        self.within(Duration::MAX, doing, work).await
    }

    /// Gives `work` until `limit`, or until the run's time runs out.
    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        doing: &str,
        work: impl Future<Output = T>,
    ) -> Result<T, Stop> {
        if let Ok(result) = self.deadline.within(limit).run(work).await {
            return Ok(result);
        }
        self.ensure_time_left(doing)?;
        let reason = format!(
            "the page did not respond within {} s while {doing}; if it is only slow, \
             raise limits.navigation_timeout_seconds",
            limit.as_secs_f64()
        );
        Err(Stop::new(Cause::PageLoad, reason))
    }

    /// Repeats `attempt` for as long as a navigation takes its document away.
    pub(super) async fn retry_after_navigation<T, F: Future<Output = Result<T, BrowserError>>>(
        &self,
        doing: &str,
        attempt: impl Fn() -> F,
    ) -> Result<T, Stop> {
        let attempts = async move {
            loop {
                match attempt().await {
                    Err(BrowserError::Gone) => {}
                    result => return result,
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        };
        Ok(self.within(self.page_timeout(), doing, attempts).await??)
    }
}
