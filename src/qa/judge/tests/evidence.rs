use url::Url;

use super::*;
use crate::qa::model::evidence::{ElementFacts, Lineage, PageFacts, Unfinished};

const LOAD: Lineage =
    Lineage { round: 1, is_input: false, is_load: true, repeats: false, is_withheld: false };
const INPUT: Lineage = Lineage { round: 2, is_input: true, is_load: false, ..LOAD };
const LATER_INPUT: Lineage = Lineage { round: 3, ..INPUT };
const LATER_LOAD: Lineage = Lineage { round: 3, ..LOAD };

fn sent(request: &str, payload: &str, lineage: Lineage) -> Exchange {
    Exchange { lineage, ..exchange(request, json!(payload), 200, Value::Null) }
}

fn visible() -> Value {
    json!({"kind": "visible", "selector": {"text": "Saved"}})
}

fn hidden() -> Value {
    json!({"kind": "hidden", "selector": {"text": "Edit"}})
}

fn status(path: &str, status: u16) -> Value {
    json!({"kind": "status", "method": "GET", "path": path, "expected_status": status})
}

#[test]
fn only_an_inputs_own_reads_and_any_new_write_are_fresh() {
    let heartbeat = sent("POST /alive", "1", LOAD);
    let fresh = [sent("GET /list", "", INPUT), sent("POST /autosave", "new", LOAD)];
    let all = [&[sent("GET /count", "", LOAD), heartbeat.clone()], &fresh[..]].concat();
    assert_eq!(fresh_traffic(window(&all), INPUT.round, || vec![heartbeat]).exchanges, fresh);
}

#[test]
fn a_check_that_only_the_load_meets_blocks_and_says_so() {
    let check = traffic_check(&status("/stock", 200));
    let judged = |whole: &[Exchange]| {
        traffic_after_input(&check, &variables(), &window(&[]), &window(whole))
    };
    assert_eq!(judged(&[]).outcome, NotYet);
    let loaded = judged(&[bare("GET /stock", 200)]);
    assert_eq!(loaded.outcome, Unknown);
    assert!(loaded.detail.unwrap().contains("a step with no goal"));
}

#[test]
fn a_message_is_left_over_only_if_every_match_is() {
    let age = |matches: &[(bool, bool)]| {
        let facts = |&(message, left_over): &(bool, bool)| ElementFacts {
            visible: true,
            message,
            left_over,
            ..ElementFacts::default()
        };
        let elements = matches.iter().map(facts).collect();
        message_age(&page_check(&visible()), &PageFacts { elements, ..PageFacts::default() })
    };
    assert_eq!(age(&[(true, true)]), Some(MessageAge::LeftOver));
    assert_eq!(age(&[(true, true), (true, false)]), Some(MessageAge::New));
    assert_eq!(age(&[(true, false), (false, false)]), None);
    assert_eq!(age(&[]), None);
}

#[test]
fn checks_that_held_before_need_another_proof() {
    let missing = |checks: &[(Value, bool, Option<MessageAge>)], has_written| {
        let assertions: Vec<_> = checks.iter().map(|check| compiled(&check.0)).collect();
        let held = assertions.iter().zip(checks).map(|(check, (_, passed_before, message))| {
            PassedCheck { check, passed_before: *passed_before, message: *message }
        });
        missing_proof(&held.collect::<Vec<_>>(), has_written, false)
    };
    let (old, as_before) = ((visible(), true, Some(MessageAge::LeftOver)), (hidden(), true, None));
    let stored = (json!({"kind": "persistence", "path": "/notes"}), false, None);
    let silent = (json!({"kind": "no_request", "method": "POST", "path": "/save"}), false, None);
    assert_eq!(missing(&[as_before.clone(), old.clone()], true), Some(MissingProof::OldMessage(1)));
    assert_eq!(
        missing(&[as_before.clone(), stored.clone()], false),
        Some(MissingProof::NothingNew)
    );
    assert_eq!(missing(&[old.clone(), stored], true), None);
    assert_eq!(missing(&[old.clone(), (hidden(), false, None)], false), None);
    assert_eq!(missing(&[old, (status("/list", 200), false, None)], false), None);
    assert_eq!(missing(&[as_before, silent], false), None);
}

#[test]
fn a_message_may_go_unless_the_app_took_it_back() {
    let then = ["Saved".to_owned(), "Online".to_owned()];
    assert!(may_have_gone(&[bare("POST /save", 200)], &then, &then[1..]));
    assert!(!may_have_gone(&[bare("POST /save", 409)], &then, &[]));
    assert!(!may_have_gone(&[], &then, &["Could not save".to_owned()]));
    assert!(may_have_gone(&[foreign(bare("POST /track", 400))], &then, &[]));
}

#[test]
fn a_late_write_counts_for_the_step_that_led_to_it() {
    let (usual, own) = ([sent("POST /seen", "", LOAD)], [sent("POST /charge", "5", INPUT)]);
    let step = StepWrites { round: INPUT.round, before_input: &usual, own: &own };
    assert!(step.includes(&sent("DELETE /cart", "", INPUT)));
    assert!(step.includes(&sent("POST /charge", "5", LATER_LOAD)));
    assert!(!step.includes(&sent("POST /charge", "5", LATER_INPUT)));
    assert!(!step.includes(&sent("POST /charge", "6", LATER_LOAD)));
    assert!(!step.includes(&sent("POST /alive", "", Lineage { repeats: true, ..INPUT })));
    assert!(step.includes_on_reload(&sent("POST /charge", "6", LATER_LOAD)));
    assert!(!step.includes_on_reload(&sent("POST /seen", "again", LATER_LOAD)));
}

/// The doubt about absence on a page at `address`, for which `/reports` was asked.
fn doubt(address: &str, status: u16, is_blank: bool, reads: &[Exchange], more: &[Value]) -> String {
    let url = |place: &str| Url::parse(&format!("http://app.test{place}")).unwrap();
    let checks: Vec<_> = more.iter().chain([&hidden()]).map(compiled).collect();
    let page = Arrival {
        url: &url(address),
        asked_for: Some(&url("/reports")),
        status: Some(status),
        is_blank,
        sent: reads,
        checks: &checks,
        ignored: &["/optional".to_owned()],
        background: &[],
    };
    page.doubt_about(&page_check(&hidden())).unwrap_or_default()
}

#[test]
fn absence_needs_the_page_that_was_asked_for_or_a_check_of_the_other() {
    let at_login = json!({"kind": "url", "path": "/login"});
    for same in ["/reports", "/reports/?page=1", "/reports#/"] {
        assert_eq!(doubt(same, 200, false, &[], &[]), "");
    }
    assert!(doubt("/reports#/login?token=1", 200, false, &[], &[]).contains("/reports#/login,"));
    assert!(doubt("/reports", 200, true, &[], &[]).contains("blank"));
    assert!(doubt("/login", 500, false, &[], std::slice::from_ref(&at_login)).contains("500"));
    assert_eq!(doubt("/login", 200, false, &[], &[at_login]), "");
    assert_eq!(doubt("/login", 500, false, &[], &[visible()]), "");
    assert_eq!(doubt("/reports", 403, true, &[], &[status("/reports", 403)]), "");
}

#[test]
fn absence_needs_every_read_answered_or_named() {
    let doubt = |reads: &[Exchange], more: &[Value]| doubt("/reports", 200, false, reads, more);
    let refused = [bare("GET /list", 401)];
    assert!(doubt(&refused, &[visible()]).contains("GET /list got status 401"));
    assert!(doubt(&[bare("GET /list", 404)], &[]).contains("404"));
    assert!(doubt(&[bare("DELETE /notes/7", 204), bare("GET /notes", 404)], &[]).contains("404"));
    let retry = Exchange { lineage: Lineage { repeats: true, ..LOAD }, ..bare("GET /list", 500) };
    assert!(doubt(&[bare("GET /list", 500), retry.clone()], &[]).contains("500"));
    assert_eq!(doubt(&[bare("GET /list", 200), retry], &[]), "");
    assert_eq!(doubt(&refused, &[status("/list", 401)]), "");
    assert_eq!(doubt(&[bare("GET /list", 401), bare("GET /list", 200)], &[]), "");
    assert_eq!(doubt(&[bare("DELETE /notes/7", 204), bare("GET /notes/7", 404)], &[]), "");
    assert_eq!(doubt(&[bare("GET /optional", 404), foreign(bare("GET /ads", 403))], &[]), "");
}

#[test]
fn an_unfinished_read_blocks_absence_and_an_unanswered_write_blocks_all() {
    let blocks = |check: Value, is_write| {
        let work = Unfinished { what: "GET /slow".into(), is_write };
        doubt_about_unfinished(&compiled(&check), &work).is_some()
    };
    assert!(blocks(hidden(), false) && blocks(json!({"kind": "no_errors"}), false));
    assert!(!blocks(visible(), false) && blocks(visible(), true));
}
