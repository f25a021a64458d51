//! Records the usage and cost of one HTTP attempt, even if its future is dropped halfway.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::ledger::{Reservation, Settlement};
use super::usage::UsageCounter;
use super::{Error, Usage};
use crate::Deadline;
use crate::support::sync::lock;

pub(super) struct Attempt<'a> {
    counter: &'a Mutex<UsageCounter>,
    reservation: Reservation,
    started: Instant,
    ended: Option<Settlement>,
    pub(super) usage: Usage,
    /// True if the request cannot have been billed.
    pub(super) was_free: bool,
    pub(super) retry_after: Option<Duration>,
}

const SUCCEEDED: &str = "ok";

impl<'a> Attempt<'a> {
    pub(super) fn start(counter: &'a Mutex<UsageCounter>, reservation: Reservation) -> Self {
        let started = Instant::now();
        let usage = Usage::default();
        Self {
            counter,
            reservation,
            started,
            ended: None,
            usage,
            was_free: false,
            retry_after: None,
        }
    }

    pub(super) async fn end(&mut self, error: Option<&Error>, deadline: &Deadline) {
        let settlement = self.settlement(error.map_or(SUCCEEDED, Error::code));
        self.ended = Some(settlement);
        self.reservation.settle(settlement, deadline).await;
    }

    fn settlement(&self, outcome: &'static str) -> Settlement {
        let tokens = if self.was_free { Some(0) } else { self.usage.input_tokens };
        Settlement { tokens, latency: self.started.elapsed(), outcome }
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if self.ended.is_none() {
            self.ended = Some(self.settlement(Error::TimedOut.code()));
            self.reservation.if_abandoned = self.ended;
        }
        if let Some(Settlement { latency, outcome, .. }) = self.ended {
            let mut counter = lock(self.counter);
            counter.record(self.usage, latency, outcome == SUCCEEDED);
        }
    }
}
