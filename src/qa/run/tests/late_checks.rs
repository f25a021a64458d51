use serde_json::{Value, json};

use super::{ROUND, creates, exchange, judged, never_deletes, step, traffic, window};
use crate::qa::model::evidence::{Exchange, Lineage};
use crate::qa::run::checks::Subject;
use crate::qa::run::late_checks::{LateCheck, LateEvidence, WritesOfRun};

fn create() -> Exchange {
    exchange("POST /todos", "Buy milk", 201)
}

/// A step that went well on one creation.
fn passed(assertions: Value) -> LateCheck {
    let step = step(assertions);
    let (checks, results) = judged(&step, &[create()]);
    assert!(results.all_passed());
    LateCheck {
        step,
        checks,
        variables: results.variables,
        expected_later: Vec::new(),
        proven: Vec::new(),
    }
}

fn evidence(change: impl FnOnce(&mut WritesOfRun)) -> LateEvidence {
    let mut writes = WritesOfRun { round: ROUND, in_window: vec![create()], ..Default::default() };
    change(&mut writes);
    LateEvidence { window: window(&[create()]), writes, caused: traffic(&[create()]) }
}

fn failure(late: &LateCheck, evidence: LateEvidence) -> Option<Subject> {
    late.first_failure(evidence, &[]).map(|result| result.subject)
}

#[test]
fn a_write_that_is_repeated_later_fails_the_step_that_made_it() {
    let late = passed(json!([creates()]));
    assert_eq!(failure(&late, evidence(|_| {})), None);
    let doubled = evidence(|writes| writes.afterwards.push(create()));
    assert_eq!(failure(&late, doubled), Some(Subject::Assertion(0)));
}

#[test]
fn the_same_write_from_a_later_steps_input_is_no_repeat() {
    let lineage = Lineage { round: ROUND + 1, is_input: true, ..Lineage::default() };
    let again = evidence(|writes| writes.afterwards.push(Exchange { lineage, ..create() }));
    assert_eq!(failure(&passed(json!([creates()])), again), None);
}

#[test]
fn a_write_on_reload_counts_unless_every_load_makes_it() {
    let late = passed(json!([never_deletes()]));
    let on_load = |round| Exchange {
        lineage: Lineage { round, is_load: true, ..Lineage::default() },
        ..exchange("DELETE /todos/old", "", 200)
    };
    let new = evidence(|writes| writes.on_reload.push(on_load(ROUND + 1)));
    assert_eq!(failure(&late, new), Some(Subject::Assertion(0)));
    let usual = evidence(|writes| {
        writes.before_input.push(on_load(ROUND - 1));
        writes.on_reload.push(on_load(ROUND + 1));
    });
    assert_eq!(failure(&late, usual), None);
}

#[test]
fn a_forbidden_write_is_allowed_once_a_later_step_expects_it() {
    let mut late = passed(json!([never_deletes()]));
    let deleted =
        || evidence(|writes| writes.afterwards.push(exchange("DELETE /todos/7", "", 200)));
    assert_eq!(failure(&late, deleted()), Some(Subject::Assertion(0)));
    let expected = json!({"method": "DELETE", "path": "/todos/7", "expected_status": 200});
    late.expected_later.push(serde_json::from_value(expected).unwrap());
    assert_eq!(failure(&late, deleted()), None);
}

#[test]
fn a_late_server_error_fails_the_step_unless_it_is_ignored_or_from_a_stub() {
    let late = passed(json!([creates()]));
    let after = |stubbed| {
        let error = Exchange { stubbed, ..exchange("POST /audit", "", 500) };
        LateEvidence { caused: traffic(&[create(), error]), ..evidence(|_| {}) }
    };
    assert_eq!(failure(&late, after(false)), Some(Subject::NoUnexplainedError));
    assert_eq!(failure(&late, after(true)), None);
    assert!(late.first_failure(after(false), &["/audit".to_owned()]).is_none());
}
