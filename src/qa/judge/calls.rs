//! Finds out what a request does, even if it overrides its method or is a batch of several calls.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::batch::{call_in_batch, status_in};
use super::body::{payload_of, response_of};
use super::operation::{self, OperationKind, is_unknown_query, operation};
use super::trpc::procedures;
use crate::qa::contract::{METHODS, is_read_method};
use crate::qa::model::evidence::Exchange;

const OVERRIDE_HEADERS: [&str; 3] =
    ["x-http-method-override", "x-http-method", "x-method-override"];

/// Returns each call that a request carries, as the exchange that it would be if it were sent
/// alone.
pub(super) fn calls(sent: &Exchange) -> Vec<Cow<'_, Exchange>> {
    let batch = procedures(sent).or_else(|| enclosed_requests(sent)).or_else(|| operations(sent));
    match (batch, overriding_method(sent)) {
        (Some(batch), _) => batch.into_iter().map(Cow::Owned).collect(),
        (None, Some(method)) => vec![Cow::Owned(Exchange { method, ..sent.clone() })],
        (None, None) => vec![Cow::Borrowed(sent)],
    }
}

/// Returns true if the request may change something. A GET, HEAD, OPTIONS or GraphQL query cannot.
pub(crate) fn is_write(exchange: &Exchange) -> bool {
    let is_query =
        |call: &Exchange| operation(call).is_some_and(|one| one.kind == OperationKind::Query);
    !is_read_method(&exchange.method)
        && calls(exchange).iter().any(|call| !is_read_method(&call.method) && !is_query(call))
}

/// Returns the calls of a request that are writes.
pub(crate) fn writes_in(sent: &Exchange) -> Vec<Exchange> {
    let writes = calls(sent).into_iter().filter(|call| is_write(call) && !is_unknown_query(call));
    writes.map(Cow::into_owned).collect()
}

/// Returns the name of the request's GraphQL operation.
pub(crate) fn graphql_name(call: &Exchange) -> Option<String> {
    operation(call)?.name
}

/// Describes a request as `POST /api/todos`, followed by the names of any GraphQL operations.
pub(crate) fn describe(exchange: &Exchange) -> String {
    let calls = calls(exchange);
    let names = calls.iter().filter_map(|call| graphql_name(call));
    let names: String = names.map(|name| format!(" ({name})")).collect();
    format!("{} {}{names}", exchange.method, exchange.url.path())
}

/// Returns the method that a POST asks the server to use in its place.
pub(super) fn overriding_method(sent: &Exchange) -> Option<String> {
    (sent.method == "POST").then(|| asked_method(sent))?
}

/// Returns the method override of any request. Most servers obey one only on a POST.
pub(super) fn asked_method(sent: &Exchange) -> Option<String> {
    let in_header = OVERRIDE_HEADERS.iter().find_map(|name| sent.request_headers.get(*name));
    let in_url = || sent.url.query_pairs().find(|(name, _)| name == "_method");
    let in_body = || match &payload_of(sent)["_method"] {
        // A form's button can repeat its hidden field, and servers take the last.
        Value::Array(all) => http_method(all.last()?.as_str()?),
        one => http_method(one.as_str()?),
    };
    let named = in_header.and_then(|name| http_method(name));
    named.or_else(|| http_method(&in_url()?.1)).or_else(in_body).filter(|it| *it != sent.method)
}

fn http_method(name: &str) -> Option<String> {
    Some(name.trim().to_uppercase()).filter(|name| METHODS.contains(&name.as_str()))
}

/// Splits a GraphQL batch: a list of operations, answered by a list in the same order.
fn operations(sent: &Exchange) -> Option<Vec<Exchange>> {
    let Value::Array(batch) = operation::operations_in(sent) else { return None };
    batch.iter().find_map(|fields| operation::of_fields(fields, sent))?;
    let answers = response_of(sent);
    let call = |(index, fields)| call_in_batch(sent, fields, answers.get::<usize>(index));
    Some(batch.iter().enumerate().map(call).collect())
}

/// Splits a batch of whole requests in JSON, each with its method, URL and body. Logs have the same
/// shape, so the path must contain the word `batch`.
fn enclosed_requests(sent: &Exchange) -> Option<Vec<Exchange>> {
    if !sent.url.path().to_lowercase().contains("batch") {
        return None;
    }
    let payload = payload_of(sent);
    let response = response_of(sent);
    let requests = payload.get("requests").unwrap_or(&payload).as_array()?;
    let answers = response.get("responses").unwrap_or(&response).as_array();
    let call = |(index, request): (usize, &Value)| {
        let (method, address) = route_in(request)?;
        // Answers that have ids may come in any order.
        let answer = answers.and_then(|answers| match request.get("id") {
            Some(id) => answers.iter().find(|answer| answer["id"] == *id),
            None => answers.get(index),
        });
        let mut call = call_in_batch(sent, &request["body"], answer.map(|answer| &answer["body"]));
        (call.method, call.url) = (method, sent.url.join(address).ok()?);
        if sent.status < Some(300) {
            let status = |answer: &Value| {
                ["status", "code", "statusCode"].iter().find_map(|key| status_in(&answer[key]))
            };
            call.status = answer.and_then(status);
        }
        Some(call)
    };
    requests.iter().enumerate().map(call).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}

fn route_in(request: &Value) -> Option<(String, &str)> {
    let address =
        ["url", "path", "relative_url", "uri"].iter().find_map(|key| request[key].as_str());
    Some((http_method(request["method"].as_str()?)?, address?))
}

/// Returns the method and URL of each request that a payload describes, in JSON at any depth or as
/// the request line of a multipart batch. The server may or may not make these requests.
pub(super) fn mentioned(sent: &Exchange) -> Vec<(String, String)> {
    static REQUEST_LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^([A-Z]+) (\S+)(?: HTTP/\S+)?\r?$").expect("the pattern is valid")
    });
    fn collect(value: &Value, found: &mut Vec<(String, String)>) {
        found.extend(route_in(value).map(|(method, address)| (method, address.to_owned())));
        match value {
            Value::Array(items) => items.iter().for_each(|item| collect(item, found)),
            Value::Object(fields) => fields.values().for_each(|field| collect(field, found)),
            Value::String(text) => match serde_json::from_str(text) {
                Ok(inner) => collect(&inner, found),
                Err(_) => {
                    let lines = REQUEST_LINE.captures_iter(text);
                    found.extend(lines.map(|line| (line[1].to_owned(), line[2].to_owned())));
                }
            },
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect(&payload_of(sent), &mut found);
    found
}
