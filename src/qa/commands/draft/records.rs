//! Finds records, and their ids, in JSON bodies.

use serde_json::Value;

use super::template::Template;
use super::writes::method_of;
use crate::qa::contract::JsonPath;
use crate::qa::judge::response_json;
use crate::qa::model::evidence::Exchange;

const ID_KEYS: [&str; 7] = ["id", "uuid", "_id", "pk", "number", "key", "slug"];
/// At most this many places in one response are searched for a record.
pub(super) const MOST_RECORD_PATHS: usize = 6;

/// Returns the outermost object that has an entered text as a direct field, and its JSON path.
pub(super) fn find_record<'v>(
    template: &Template,
    value: &'v Value,
    path: &str,
) -> Option<(String, &'v Value)> {
    if let Value::Array(items) = value {
        let mut items = items.iter().enumerate();
        return items.find_map(|(at, item)| find_record(template, item, &format!("{path}[{at}]")));
    }
    let fields = value.as_object()?;
    let is_entered = |field: &Value| template.entered().iter().any(|(typed, _)| field == typed);
    if fields.values().any(is_entered) {
        return Some((path.to_owned(), value));
    }
    // Nested lists are skipped, because they are likely to hold older records too.
    let mut inner = fields.iter().filter(|(_, inner)| inner.is_object());
    inner.find_map(|(key, inner)| find_record(template, inner, &JsonPath::child(path, key)))
}

/// Returns the JSON path, key and value of the id in the response to a successful POST.
pub(super) fn created_id(template: &Template, write: &Exchange) -> Option<(String, String, Value)> {
    let response = response_json(write);
    let (path, record) = find_record(template, &response, "$").unwrap_or(("$".into(), &response));
    let is_id =
        |key: &&str| record[key].is_u64() || record[key].as_str().is_some_and(|id| !id.is_empty());
    let key = ID_KEYS.into_iter().find(is_id)?;
    let was_created = method_of(write) == "POST" && write.status < Some(300);
    was_created.then(|| (JsonPath::child(&path, key), key.to_owned(), record[key].clone()))
}

/// Adds to `found` the JSON path of each list that could hold records, and of each record with an
/// id.
pub(super) fn collect_record_paths(value: &Value, path: &str, found: &mut Vec<String>) {
    match value {
        Value::Array(items) if items.iter().all(Value::is_object) => found.push(path.into()),
        Value::Object(fields) if found.len() < MOST_RECORD_PATHS => {
            found.extend(ID_KEYS.iter().any(|key| fields.contains_key(*key)).then(|| path.into()));
            fields.iter().for_each(|(key, inner)| {
                collect_record_paths(inner, &JsonPath::child(path, key), found)
            });
        }
        _ => {}
    }
}
