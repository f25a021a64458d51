//! A way for stubs and injected faults to stand between the page and the server.

use std::time::Duration;

use crate::qa::model::evidence::{Exchange, Headers};

/// Sees each allowed request of the app before it is sent. Never sees a fresh read.
pub(crate) trait RequestRule: Send + Sync {
    /// `None` leaves the request alone.
    fn override_for(&self, request: &Exchange) -> Option<RequestOverride>;
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RequestOverride {
    pub delay: Duration,
    pub handling: Handling,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Handling {
    Forward,
    /// Forwards the request with this body, which the evidence then shows.
    Rewrite(Vec<u8>),
    Answer(StubResponse),
    /// As a lost connection does.
    Fail,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct StubResponse {
    pub status: u16,
    pub headers: Headers,
    pub body: Vec<u8>,
}
