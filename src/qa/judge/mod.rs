//! Pure functions from an assertion and evidence to a result. No browser, no model, no clock.

use serde_json::Value;

/// What the evidence so far says of one assertion.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Held,
    /// Evidence that it needs is missing or still on its way. Blocks if that never changes.
    Unknown,
    /// Not so, but it may yet be. Fails if that never changes.
    Unmet,
    /// Contradicted for good, so there is nothing to wait for.
    Broken,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Judgement {
    pub outcome: Outcome,
    pub expected: Value,
    pub observed: Value,
    /// One sentence on why it did not hold.
    pub detail: Option<String>,
    /// Ways in which a result that held could mislead.
    pub warnings: Vec<String>,
    /// Captured values with their JSON types. Empty unless it held.
    pub captures: Vec<(String, Value)>,
    /// It held on a successful write that reached the server with the run id in its payload.
    pub wrote_run_id: bool,
    /// That write was a POST, so what it captured is this run's own.
    pub owns_captures: bool,
}
