//! Only `engine` needs Chrome.

mod checks;
mod cleanup;
mod engine;
mod events;
mod late_checks;
mod ownership;
mod waiting;

use serde_json::{Value, json};

use super::checks::{CheckResults, StepChecks};
use super::window::WindowTraffic;
use crate::qa::contract::{Place, Step, Variables};
use crate::qa::model::evidence::{Body, Exchange, Headers, Lineage, Progress, Resource, Traffic};

/// The round of the input of the step under test.
const ROUND: usize = 2;

fn step(assertions: Value) -> Step {
    let written = json!({"id": "save", "goal": "Click \"Save\"", "assertions": assertions});
    serde_json::from_value(written).unwrap()
}

fn creates() -> Value {
    json!({"kind": "network", "method": "POST", "path": "/todos", "expected_status": 201,
           "capture": {"id": "$.id"}})
}

fn never_deletes() -> Value {
    json!({"kind": "no_request", "method": "DELETE", "path": "/todos/*"})
}

/// A request that the step's input led to. Its answer has the id 7.
fn exchange(request: &str, title: &str, status: u16) -> Exchange {
    let (method, path) = request.split_once(' ').unwrap();
    let body = |json: Value| Body::Bytes(json.to_string().as_bytes().into());
    Exchange {
        method: method.into(),
        url: format!("http://app.test{path}").parse().unwrap(),
        resource: Resource::Data,
        request_headers: Headers::new(),
        request_body: body(json!({ "title": title })),
        status: Some(status),
        response_headers: Headers::new(),
        response_body: body(json!({"id": 7})),
        progress: Progress::Answered,
        stubbed: false,
        foreign: false,
        form_charset: None,
        lineage: Lineage { round: ROUND, is_input: true, ..Lineage::default() },
    }
}

fn traffic(exchanges: &[Exchange]) -> Traffic {
    Traffic { exchanges: exchanges.to_vec(), ..Traffic::default() }
}

fn window(exchanges: &[Exchange]) -> WindowTraffic {
    let whole = traffic(exchanges);
    WindowTraffic { fresh: Some(whole.clone()), whole, has_downloads: true }
}

/// Judges the step's checks of traffic, in a run with the id `RUN`.
fn judged(step: &Step, exchanges: &[Exchange]) -> (StepChecks, CheckResults) {
    let checks = StepChecks::of(step, Place::Step(0));
    let mut results = CheckResults::new(Variables::new("RUN"));
    results.judge_traffic(checks.traffic(), &window(exchanges));
    (checks, results)
}
