use serde_json::{Value, json};

use super::{creates, exchange, judged, step};
use crate::qa::contract::Step;
use crate::qa::judge;
use crate::qa::model::evidence::Exchange;
use crate::qa::run::ownership::{Ownership, StepEffects};

const LEFT: &str = "the record that step save created with POST /todos (it contains RUN)";

fn track(ownership: &mut Ownership, assertions: Value, exchanges: &[Exchange]) {
    let step = step(assertions);
    let (checks, results) = judged(&step, exchanges);
    ownership.track_created_records(&StepEffects {
        step: &step,
        checks: &checks,
        results: &results,
        exchanges,
        has_gone_well: results.all_passed(),
        is_cleanup: false,
    });
}

/// The step's check names the title that the request has.
fn after_creating(request: Exchange) -> Ownership {
    let mut check = creates();
    check["payload_contains"] = judge::payload_json(&request);
    let mut ownership = Ownership::default();
    track(&mut ownership, json!([check]), &[request]);
    ownership
}

fn delete(path: &str) -> Step {
    let written = json!({"id": "delete", "request": {"method": "DELETE", "path": path}});
    serde_json::from_value(written).unwrap()
}

#[test]
fn an_id_from_a_creation_that_held_the_run_id_is_the_runs_own() {
    let ownership = after_creating(exchange("POST /todos", "Buy milk RUN", 201));
    assert!(ownership.owns_record_of(&delete("/todos/{{id}}")));
    assert!(!ownership.owns_record_of(&delete("/todos/1")));
    assert_eq!(ownership.left_behind(false), [LEFT]);
    assert_eq!(ownership.left_behind(true), [""; 0]);
}

#[test]
fn nothing_is_owned_after_a_write_without_the_run_id_or_one_that_a_stub_answered() {
    let stubbed = Exchange { stubbed: true, ..exchange("POST /todos", "Buy milk RUN", 201) };
    for request in [exchange("POST /todos", "Buy milk", 201), stubbed] {
        let ownership = after_creating(request);
        assert!(!ownership.owns_record_of(&delete("/todos/{{id}}")));
        assert_eq!(ownership.left_behind(false), [""; 0]);
    }
}

#[test]
fn an_id_is_not_owned_unless_the_check_itself_names_the_run_id() {
    let mut ownership = Ownership::default();
    track(&mut ownership, json!([creates()]), &[exchange("POST /todos", "Buy milk RUN", 201)]);
    assert!(!ownership.owns_record_of(&delete("/todos/{{id}}")));
}

#[test]
fn a_name_that_is_captured_again_from_a_read_is_no_longer_owned() {
    let mut ownership = after_creating(exchange("POST /todos", "Buy milk RUN", 201));
    let reads = json!({"kind": "network", "method": "GET", "path": "/latest",
                       "expected_status": 200, "capture": {"id": "$.id"}});
    track(&mut ownership, json!([reads]), &[exchange("GET /latest", "", 200)]);
    assert!(!ownership.owns_record_of(&delete("/todos/{{id}}")));
}

#[test]
fn a_creation_that_failed_its_check_may_outlast_the_cleanup() {
    let ownership = after_creating(exchange("POST /todos", "Buy milk RUN", 200));
    assert!(!ownership.owns_record_of(&delete("/todos/{{id}}")));
    assert_eq!(ownership.left_behind(true), [format!("{LEFT}, unless cleanup removed it")]);
}

#[test]
fn a_404_is_fine_only_for_a_record_that_the_run_has_deleted() {
    let mut ownership = after_creating(exchange("POST /todos", "Buy milk RUN", 201));
    let not_found = |path| exchange(&format!("DELETE {path}"), "", 404);
    assert!(!ownership.has_already_removed(&not_found("/todos/7")));

    track(&mut ownership, json!([]), &[exchange("DELETE /todos/7", "", 204)]);
    assert!(ownership.has_already_removed(&not_found("/todos/7")));
    assert!(!ownership.has_already_removed(&not_found("/todo/7")));
    assert_eq!(ownership.left_behind(false), [""; 0]);
}
