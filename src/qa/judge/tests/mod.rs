mod bodies;
mod evidence;
mod failures;
mod fresh_page;
mod origins;
mod page;
mod paging;
mod persistence;
mod traffic;
mod wrapped;

use serde_json::{Value, json};

use super::Outcome::{Failed, NotYet, Passed, Unknown};
use super::*;
use crate::qa::contract::{Check, PageCheck, TrafficCheck, Variables};
use crate::qa::model::evidence::{Body, Exchange, Headers, Progress, Resource, Traffic};

fn variables() -> Variables {
    let mut variables = Variables::new("RUN");
    variables.capture("id", json!(7));
    variables.capture("from_url", json!("7"));
    variables
}

fn compiled(written: &Value) -> Check {
    Check::of(&serde_json::from_value(written.clone()).unwrap())
}

fn page_check(written: &Value) -> PageCheck {
    compiled(written).as_page().unwrap().clone()
}

fn traffic_check(written: &Value) -> TrafficCheck {
    compiled(written).as_traffic().unwrap().clone()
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

fn on(written: &Value, seen: &Traffic) -> Judgement {
    crate::qa::judge::traffic(&traffic_check(written), &variables(), seen)
}

fn window(exchanges: &[Exchange]) -> Traffic {
    Traffic { exchanges: exchanges.to_vec(), ..Traffic::default() }
}

fn outcome(written: &Value, exchanges: &[Exchange]) -> Outcome {
    on(written, &window(exchanges)).outcome
}

fn unanswered(exchange: Exchange, progress: Progress) -> Exchange {
    Exchange { status: None, progress, ..exchange }
}

fn bare(request: &str, status: u16) -> Exchange {
    exchange(request, Value::Null, status, Value::Null)
}

fn headed(mut exchange: Exchange, name: &str, value: &str) -> Exchange {
    exchange.request_headers.insert(name.into(), value.into());
    exchange
}

fn foreign(mut exchange: Exchange) -> Exchange {
    exchange.url.set_host(Some("other.test")).unwrap();
    Exchange { foreign: true, ..exchange }
}

/// Judges a `persistence` check against a server, and gives the reads that it took too.
fn look_up(written: Value, server: impl Fn(&Read) -> Exchange) -> (Judgement, Vec<Read>) {
    let (wanted, variables) = (serde_json::from_value(written).unwrap(), variables());
    let mut lookup = Lookup::new(&wanted, &variables);
    let url = format!("http://app.test{}", wanted.path).parse().unwrap();
    let mut reads = vec![Read { url, query: wanted.query.clone() }];
    loop {
        let read = reads.last().unwrap();
        match lookup.take(read.clone(), &server(read)) {
            std::ops::ControlFlow::Continue(next) => reads.push(next),
            std::ops::ControlFlow::Break(judgement) => return (judgement, reads),
        }
    }
}
