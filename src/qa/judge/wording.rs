//! Puts values and lists into the sentence that explains a result.

use serde_json::Value;

use crate::qa::contract::exact_json;
use crate::support::text::{count as counted, shorten};

/// Lists the first few distinct items.
pub(super) fn short_list(items: impl IntoIterator<Item = String>) -> String {
    let items: indexmap::IndexSet<_> = items.into_iter().collect();
    let shown: Vec<_> = items.iter().take(4).map(String::as_str).collect();
    let more = if items.len() > shown.len() { ", …" } else { "" };
    shown.join(", ") + more
}

/// Quotes a value. A long one is left out and not shortened, because half of a secret could no
/// longer be redacted.
pub(super) fn quoted(value: &Value) -> String {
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
