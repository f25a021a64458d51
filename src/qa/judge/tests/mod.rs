mod fresh_page;
mod page;
mod persistence;
mod traffic;

use serde_json::json;

use super::Outcome::{Broken, Held, Unknown, Unmet};
use super::*;
use crate::qa::evidence::{Body, Exchange, Headers, Progress, Resource};

fn variables() -> Variables {
    let mut variables = Variables::new("RUN");
    variables.capture("id", json!(7));
    variables.capture("from_url", json!("7"));
    variables
}

fn assertion(written: &Value) -> Assertion {
    serde_json::from_value(written.clone()).unwrap()
}

/// `base` with more fields.
fn with(base: &Value, more: Value) -> Value {
    base.as_object()
        .into_iter()
        .chain(more.as_object())
        .flatten()
        .map(|(k, v)| (k, v.clone()))
        .collect()
}

/// A string is sent as it is, and null as no body.
fn body(value: Value) -> Body {
    match value {
        Value::Null => Body::Empty,
        Value::String(text) => Body::Bytes(text.as_bytes().into()),
        other => Body::Bytes(other.to_string().as_bytes().into()),
    }
}

fn exchange(request: &str, payload: Value, status: u16, response: Value) -> Exchange {
    let (method, path) = request.split_once(' ').unwrap();
    Exchange {
        method: method.into(),
        url: format!("http://app.test{path}").parse().unwrap(),
        resource: Resource::Data,
        request_headers: Headers::new(),
        request_body: body(payload),
        status: Some(status),
        response_headers: Headers::new(),
        response_body: body(response),
        progress: Progress::Answered,
        stubbed: false,
        lineage: Default::default(),
        foreign: false,
        form_charset: None,
    }
}

fn bare(request: &str, status: u16) -> Exchange {
    exchange(request, Value::Null, status, Value::Null)
}
