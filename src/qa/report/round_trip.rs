//! Reads the evidence of `saved` and `deleted`: the writes that went out, and the fresh reads.

use serde_json::Value;

use crate::qa::model::record::AssertionResult;

/// One write or one read.
pub(super) struct Leg<'a> {
    pub is_write: bool,
    /// The request and its status, such as `POST /api/todos → 201`.
    pub title: String,
    pub is_refused: bool,
    /// The write's payload, or what the read found of the record.
    pub content: Option<&'a Value>,
}

impl Leg<'_> {
    pub(super) fn role(&self) -> &'static str {
        if self.is_write { "write" } else { "read" }
    }

    /// Returns what to say of a leg that has no content.
    pub(super) fn lack(&self) -> &'static str {
        if self.is_write { "no payload" } else { "not found" }
    }
}

impl AssertionResult {
    /// Returns `None` for a check of another kind, and for one that has no such evidence.
    pub(super) fn round_trip(&self) -> Option<Vec<Leg<'_>>> {
        let observed = &self.observed;
        if !matches!(self.kind.as_str(), "saved" | "deleted") || !observed["writes"].is_array() {
            return None;
        }
        let list = |key: &str| observed[key].as_array().into_iter().flatten();
        let writes = list("writes").map(|it| leg(true, it, "request", "payload"));
        Some(writes.chain(list("reads").map(|it| leg(false, it, "read", "found"))).collect())
    }
}

fn leg<'a>(is_write: bool, entry: &'a Value, name: &str, content: &str) -> Leg<'a> {
    let name = entry[name].as_str().unwrap_or_default();
    let status = entry["status"].as_u64();
    let content = match &entry[content] {
        Value::Null => None,
        Value::Array(found) if !is_write && found.len() <= 1 => found.first(),
        other => Some(other),
    };
    Leg {
        is_write,
        title: status.map_or(name.to_owned(), |status| format!("{name} → {status}")),
        is_refused: is_write && status >= Some(400),
        content,
    }
}
