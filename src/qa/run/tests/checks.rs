use serde_json::json;

use super::{creates, exchange, judged, never_deletes, step, traffic};
use crate::qa::judge::Outcome::{Passed, Unknown};
use crate::qa::model::stop::Cause;
use crate::qa::run::checks::{CheckResults, Doubt, StepChecks};

fn ending(checks: &StepChecks, results: &CheckResults) -> Option<(Cause, Option<String>)> {
    results.reason_to_stop(checks, None).map(|it| (it.stop.cause, it.check))
}

#[test]
fn checks_that_hold_end_well_and_pass_on_their_captures() {
    let (checks, results) = judged(&step(json!([creates()])), &[exchange("POST /todos", "a", 201)]);
    assert_eq!(ending(&checks, &results), None);
    assert_eq!(results.variables.get("id").as_deref(), Some("7"));
}

#[test]
fn a_failure_decides_the_step_before_a_check_that_is_still_open() {
    let step = step(json!([creates(), never_deletes()]));
    let (checks, results) = judged(&step, &[exchange("DELETE /todos/1", "", 200)]);
    let expected = (Cause::FailedCheck, Some("save.1.no_request".into()));
    assert_eq!(ending(&checks, &results), Some(expected));
}

#[test]
fn a_check_that_never_held_fails_unless_its_wait_was_cut_short() {
    let (checks, mut results) = judged(&step(json!([creates()])), &[]);
    assert_eq!(ending(&checks, &results).unwrap().0, Cause::FailedCheck);
    results.mark_inconclusive(Cause::UnfinishedWork, "a write is unanswered");
    let stop = results.reason_to_stop(&checks, None).unwrap().stop;
    assert_eq!(stop.cause, Cause::UnfinishedWork);
    assert!(stop.reason.ends_with(", but a write is unanswered"), "{stop}");
}

#[test]
fn a_doubt_blocks_a_check_that_holds_with_its_own_cause() {
    let (checks, mut results) = judged(&step(json!([never_deletes()])), &[]);
    results.add_doubt(Doubt { index: 0, cause: Cause::NoProof, reason: "it held before".into() });
    assert_eq!(ending(&checks, &results), Some((Cause::NoProof, Some("save.0.no_request".into()))));
}

#[test]
fn after_a_withheld_write_only_the_apps_own_error_is_a_failure() {
    let step = step(json!([creates()]));
    let (checks, results) = judged(&step, &[]);
    let cause = |results: &CheckResults| {
        results.reason_to_stop(&checks, Some("PUT /draft")).unwrap().stop.cause
    };
    assert_eq!(cause(&results), Cause::WithheldWrite);

    let (_, mut results) = judged(&step, &[exchange("POST /todos", "a", 201)]);
    results.judge_failures(&step, &[], &traffic(&[exchange("POST /audit", "a", 500)]));
    assert_eq!(cause(&results), Cause::FailedCheck);
}

#[test]
fn a_step_that_ends_early_has_shown_neither_absence_nor_what_it_never_reached() {
    let step = step(json!([never_deletes(), {"kind": "title", "expected": "Todos"}]));
    let (checks, results) = judged(&step, &[]);
    let outcomes = |has_gone_well| -> Vec<_> {
        results
            .with_unreached(&checks, has_gone_well)
            .iter()
            .map(|it| it.judgement.outcome)
            .collect()
    };
    assert_eq!(outcomes(false), [Unknown, Unknown]);
    assert_eq!(outcomes(true), [Passed, Unknown]);
}
