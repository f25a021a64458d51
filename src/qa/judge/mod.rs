//! Pure functions from an assertion and evidence to a result. No browser, no model, no clock.

mod address;
mod body;
mod calls;
mod events;
mod failures;
mod fresh_page;
mod freshness;
mod lasting;
mod network;
mod operation;
mod page;
mod paging;
mod pattern;
mod persistence;
mod reading;
mod request;
#[cfg(test)]
mod tests;
mod trpc;
mod whole;

use serde::Serialize;
use serde_json::Value;

pub(crate) use self::body::{form_pairs, payload_charset, payload_json, response_json};
pub(crate) use self::calls::{describe, graphql_name, is_write, writes_in};
pub(crate) use self::failures::unexplained_failure;
pub(crate) use self::fresh_page::fresh_page;
pub(crate) use self::freshness::{
    MessageAge, MissingProof, PassedCheck, carries_text, fresh_traffic, has_activity, message_age,
    missing_proof, traffic_after_input,
};
pub(crate) use self::lasting::{StepWrites, is_expected_by, may_have_gone};
pub(crate) use self::network::api_call;
pub(crate) use self::page::{page, page_capture};
pub(crate) use self::paging::Read;
pub(crate) use self::persistence::Lookup;
pub(crate) use self::request::{path_matches, stub_matches};
pub(crate) use self::whole::{Arrival, doubt_about_unfinished};
use crate::qa::contract::{TrafficCheck, VariableError, Variables, exact_json};
use crate::qa::model::evidence::Traffic;
use crate::support::text::count as counted;
use crate::support::text::shorten;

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

/// Judges a check on what happened during its step. Its placeholders are filled in here.
pub(crate) fn traffic(check: &TrafficCheck, variables: &Variables, seen: &Traffic) -> Judgement {
    settle(|| match check {
        TrafficCheck::Network(request) => network::network(request, variables, seen),
        TrafficCheck::Status(request) => {
            let mut judgement = network::network(request, variables, seen)?;
            if let Some(status) = judgement.observed.get("status") {
                judgement.observed = status.clone();
            }
            Ok(Judgement { expected: request.expected_status.into(), ..judgement })
        }
        TrafficCheck::NoRequest(request) => {
            Ok(network::no_request(&variables.fill(request)?, seen))
        }
        TrafficCheck::Websocket { direction, contains, absent } => {
            events::websocket(*direction, contains, *absent, variables, seen)
        }
        TrafficCheck::Download { name, contains, sha256 } => {
            let name = variables.fill(name)?;
            let contains = variables.fill(contains)?;
            let sha256 = variables.fill(sha256)?;
            Ok(events::download(&name, contains.as_deref(), sha256.as_deref(), seen))
        }
        TrafficCheck::NoErrors { ignore } => {
            Ok(failures::no_errors(&variables.fill(ignore)?, seen))
        }
    })
}

type Judged = Result<Judgement, VariableError>;

/// A placeholder with no value yet leaves the question open.
fn settle(judge: impl FnOnce() -> Judged) -> Judgement {
    judge().unwrap_or_else(|error| Judgement::unknown(error.to_string()))
}

/// Why evidence does not bear an assertion out.
#[derive(Debug, Clone, PartialEq)]
struct Objection(Outcome, String);

type Verified<T = ()> = Result<T, Objection>;

fn unknown<T>(detail: impl Into<String>) -> Verified<T> {
    Err(Objection(Outcome::Unknown, detail.into()))
}

fn unmet<T>(detail: impl Into<String>) -> Verified<T> {
    Err(Objection(Outcome::NotYet, detail.into()))
}

fn broken<T>(detail: impl Into<String>) -> Verified<T> {
    Err(Objection(Outcome::Failed, detail.into()))
}

/// Absence and counts cannot be shown by a window that may have lost events.
fn complete(seen: &Traffic) -> Verified {
    seen.gap.as_ref().map_or(Ok(()), |why| unknown(format!("events may be missing: {why}")))
}

/// The first few of a list, for a sentence.
fn some_of(items: impl IntoIterator<Item = String>) -> String {
    let items: indexmap::IndexSet<_> = items.into_iter().collect();
    let shown: Vec<_> = items.iter().take(4).map(String::as_str).collect();
    let more = if items.len() > shown.len() { ", …" } else { "" };
    shown.join(", ") + more
}

/// A value for a sentence. One too long to quote is left out whole, since a secret that was cut
/// in two could no longer be redacted.
fn quoted(value: &Value) -> String {
    let text = exact_json::to_text(value);
    match value {
        Value::Array(items) if !items.is_empty() => {
            format!("a list of {}", counted(items.len(), "item"))
        }
        Value::Object(fields) if !fields.is_empty() => "an object".into(),
        _ if shorten(&text, 200) != text => "a long text".into(),
        _ => text,
    }
}

impl Judgement {
    /// For a check that could not be made at all.
    pub(crate) fn unknown(detail: impl Into<String>) -> Self {
        Self::of((), (), unknown(detail))
    }

    fn of(expected: impl Serialize, observed: impl Serialize, verified: Verified) -> Self {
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

    fn warning(mut self, warning: Option<impl Into<String>>) -> Self {
        if self.outcome == Outcome::Passed {
            self.warnings.extend(warning.map(Into::into));
        }
        self
    }
}
