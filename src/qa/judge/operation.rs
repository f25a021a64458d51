//! Finds the GraphQL operation that a request carries, and reads the errors in its answer.

use serde_json::{Value, json};

use super::body::{content_type, payload_of, response_of};
use super::wording::quoted;
use crate::qa::contract::graphql;
use crate::qa::model::evidence::Exchange;

/// The fields under which clients send the id of a persisted document.
const DOCUMENT_IDS: [&str; 6] = ["documentId", "doc_id", "queryId", "sha256Hash", "hash", "id"];
const OTHER_FIELDS: [&str; 4] = ["query", "operationName", "variables", "extensions"];

pub(super) struct GraphqlOperation {
    pub name: Option<String>,
    pub kind: OperationKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OperationKind {
    Query,
    Mutation,
    /// Only the server has its text, so it may be a write.
    Persisted,
}

/// Returns the call's operation. A batch has none, because each of its calls has its own.
pub(super) fn operation(call: &Exchange) -> Option<GraphqlOperation> {
    let in_url: Value = call.url.query_pairs().into_owned().collect();
    let fields = match operations_in(call) {
        Value::Array(_) => return None,
        fields @ Value::Object(_) => fields,
        _ => in_url.clone(),
    };
    of_fields(&fields, call).or_else(|| {
        let name = text(&in_url["operationName"])?;
        Some(GraphqlOperation { name: Some(name), kind: OperationKind::Persisted })
    })
}

/// Returns the payload, or the part of it that holds an operation or a batch of them.
pub(super) fn operations_in(exchange: &Exchange) -> Value {
    let payload = payload_of(exchange);
    let upload = payload["operations"].as_str().and_then(|text| serde_json::from_str(text).ok());
    let is_graphql = content_type(&exchange.request_headers).starts_with("application/graphql");
    if is_graphql && payload.is_string() {
        json!({ "query": payload })
    } else {
        upload.unwrap_or(payload)
    }
}

pub(super) fn of_fields(fields: &Value, request: &Exchange) -> Option<GraphqlOperation> {
    let named = text(&fields["operationName"]);
    let defined = graphql::operations(fields["query"].as_str().unwrap_or_default());
    if let Some(chosen) = defined.into_iter().find(|each| named.is_none() || each.name == named) {
        let kind = if chosen.is_query { OperationKind::Query } else { OperationKind::Mutation };
        return Some(GraphqlOperation { name: chosen.name, kind });
    }
    let in_url = request.url.query_pairs().find(|(name, _)| name == "operationName");
    (named.is_some() || has_document_id(fields, request)).then(|| GraphqlOperation {
        name: named.or(in_url.map(|(_, name)| name.into_owned())),
        kind: OperationKind::Persisted,
    })
}

/// Any API may have an `id` field, so it counts only if all the other fields are GraphQL's.
fn has_document_id(fields: &Value, request: &Exchange) -> bool {
    let keys = || fields.as_object().into_iter().flat_map(|all| all.keys()).map(String::as_str);
    let is_id = |key: &str| DOCUMENT_IDS.contains(&key);
    fields["extensions"].to_string().contains("persistedQuery")
        || (keys().any(is_id)
            && keys().all(|key| is_id(key) || OTHER_FIELDS.contains(&key))
            && (fields.get("variables").is_some() || request.url.path().contains("graphql")))
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(String::from)
}

/// Returns true if the server ran nothing, and only asked for the text of a persisted query that it
/// does not know.
pub(super) fn is_unknown_query(call: &Exchange) -> bool {
    let says_so = |words: &Value| {
        let words = words.as_str().unwrap_or_default().replace('_', "").to_lowercase();
        matches!(words.as_str(), "persistedquerynotfound" | "persistedquerynotsupported")
    };
    operation(call).is_some_and(|operation| operation.kind == OperationKind::Persisted) && {
        let error = &response_of(call)["errors"][0];
        says_so(&error["message"]) || says_so(&error["extensions"]["code"])
    }
}

/// Describes the first of a response's `errors`.
pub(super) fn error_in(response: &Value) -> Option<String> {
    let first = response["errors"].get(0)?;
    let message = first.get("message").unwrap_or(first);
    Some(format!("GraphQL answered with an error: {}", quoted(message)))
}
