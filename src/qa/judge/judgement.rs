//! The result of a check, and the helpers that build one.

use serde::Serialize;
use serde_json::Value;

use crate::qa::contract::{VariableError, exact_json};
use crate::qa::model::evidence::Traffic;

/// What the evidence so far says of one assertion.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Passed,
    /// Evidence that it needs is missing or still on its way. Blocks if that never changes.
    Unknown,
    /// Not so, but it may yet be. Fails if that never changes.
    NotYet,
    /// Contradicted for good, so there is nothing to wait for.
    Failed,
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
    /// It held on messages alone.
    pub message: Option<MessageAge>,
}

/// Whether the message that a check matched was written by the latest input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MessageAge {
    New,
    LeftOver,
}

pub(super) type Judged = Result<Judgement, VariableError>;

/// A placeholder with no value yet leaves the question open.
pub(super) fn unknown_if_unfilled(judge: impl FnOnce() -> Judged) -> Judgement {
    judge().unwrap_or_else(|error| Judgement::unknown(error.to_string()))
}

/// Why evidence does not bear an assertion out.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Objection(pub Outcome, pub String);

pub(super) type Verified<T = ()> = Result<T, Objection>;

pub(super) fn unknown<T>(detail: impl Into<String>) -> Verified<T> {
    Err(Objection(Outcome::Unknown, detail.into()))
}

pub(super) fn not_yet<T>(detail: impl Into<String>) -> Verified<T> {
    Err(Objection(Outcome::NotYet, detail.into()))
}

pub(super) fn failed<T>(detail: impl Into<String>) -> Verified<T> {
    Err(Objection(Outcome::Failed, detail.into()))
}

/// Absence and counts cannot be shown by a window that may have lost events.
pub(super) fn require_no_gap(seen: &Traffic) -> Verified {
    seen.gap.as_ref().map_or(Ok(()), |why| unknown(format!("events may be missing: {why}")))
}

impl Judgement {
    /// For a check that could not be made at all.
    pub(crate) fn unknown(detail: impl Into<String>) -> Self {
        Self::of((), (), unknown(detail))
    }

    pub(super) fn of(
        expected: impl Serialize,
        observed: impl Serialize,
        verified: Verified,
    ) -> Self {
        let (outcome, detail) = match verified {
            Ok(()) => (Outcome::Passed, None),
            Err(Objection(outcome, detail)) => (outcome, Some(detail)),
        };
        Self {
            outcome,
            expected: exact_json::shown(serde_json::to_value(expected).unwrap_or_default()),
            observed: exact_json::shown(serde_json::to_value(observed).unwrap_or_default()),
            detail,
            warnings: Vec::new(),
            captures: Vec::new(),
            wrote_run_id: false,
            owns_captures: false,
            message: None,
        }
    }

    /// The same evidence, which for this reason settles nothing.
    pub(crate) fn in_doubt(self, reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::Unknown, detail: Some(reason.into()), ..self }
    }

    pub(super) fn warning(mut self, warning: Option<impl Into<String>>) -> Self {
        if self.outcome == Outcome::Passed {
            self.warnings.extend(warning.map(Into::into));
        }
        self
    }
}
