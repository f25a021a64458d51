//! What a session reports as it works.

/// One thing that happened in a session or one of its forks.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// Its place among the session's events, from 0.
    pub number: u64,
    /// What happened.
    pub kind: EventKind,
}

/// What an [`Event`] reports.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum EventKind {
    /// Jev chose a route.
    Decided(Decision),
    /// The program node of this name began.
    NodeStarted(String),
    /// The program node of this name gave its value.
    NodeFinished(String),
    /// A run of a program ended. Each run has exactly one, after all its other events.
    Ended(Outcome),
}

/// A choice that Jev made.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// The router's id.
    pub slot: String,
    /// The winner and up to three runners-up, each with its probability.
    pub options: Vec<(String, f64)>,
    /// How concentrated the distribution is, from 0 to 1.
    pub confidence: f64,
}

/// How a run of a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It gave a value.
    Completed,
    /// A step or a request failed.
    Failed,
    /// A definition or a value was refused.
    Invalid,
    /// The caller cancelled it.
    Cancelled,
    /// A limit or the deadline was reached.
    Exhausted,
}
