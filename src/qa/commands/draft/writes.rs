//! Turns a write that a step made into a `network` assertion.

use serde_json::{Value, json};

use super::probe::StepProbe;
use super::template::without_blanks;
use crate::qa::contract::Check;
use crate::qa::judge::{self, Outcome, payload_json, response_json};
use crate::qa::model::evidence::{Exchange, Traffic};

/// Returns the writes in a request, as checks can name them. A policy judges the request that is
/// sent, so a call whose method or folder differs from its request's is checked as that request.
pub(super) fn checkable_writes(sent: &Exchange) -> Vec<Exchange> {
    let folder = |exchange: &Exchange| exchange.url.join(".").ok();
    let writes = judge::writes_in(sent);
    if writes.iter().all(|call| call.method == sent.method && folder(call) == folder(sent)) {
        writes
    } else {
        vec![sent.clone()]
    }
}

/// Returns the method that the server acts on, which a request may override.
pub(super) fn method_of(write: &Exchange) -> String {
    match &judge::writes_in(write)[..] {
        [only] => only.method.clone(),
        _ => write.method.clone(),
    }
}

/// Returns the fields of a `network` assertion that say which request it is about.
pub(super) fn route(check: &Value) -> [&Value; 4] {
    [&check["origin"], &check["method"], &check["path"], &check["graphql"]]
}

/// Returns the most detailed `network` assertion on this write that passes on the step's traffic.
pub(super) fn network_check(probe: &StepProbe, write: &Exchange, traffic: &Traffic) -> Value {
    let mut check = without_blanks(json!({
        "kind": "network",
        "method": write.method,
        "path": probe.template.path(&write.url),
        "origin": write.foreign.then(|| write.url.origin().ascii_serialization()),
        "graphql": judge::graphql_name(write),
        "expected_status": write.status,
    }));
    let judge = |check: &Value| {
        let check = Check::of(&serde_json::from_value(check.clone()).ok()?);
        Some(judge::traffic(check.as_traffic()?, &probe.variables, traffic))
    };
    let repeats = judge(&check).map(|judged| judged.observed["requests"].clone());
    let keep_booleans = method_of(write) != "POST";
    let details = [
        ("count", repeats.unwrap_or_default()),
        (
            "payload_contains",
            json!(probe.template.input_parts(&payload_json(write), keep_booleans)),
        ),
        ("response_contains", json!(probe.template.input_parts(&response_json(write), false))),
    ];
    for (field, detail) in details.into_iter().filter(|(_, detail)| !detail.is_null()) {
        let mut fuller = check.clone();
        fuller[field] = detail;
        if judge(&fuller).is_some_and(|judged| judged.outcome == Outcome::Passed) {
            check = fuller;
        }
    }
    check
}
