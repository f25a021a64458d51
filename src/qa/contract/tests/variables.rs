use serde_json::json;

use super::*;
use crate::support::secret::{Secret, SecretValue};

fn view(fixtures: &[(&str, &str)]) -> Result<Variables, VariableError> {
    let fixtures = fixtures.iter().map(|&(key, text)| (key.into(), text.into())).collect();
    let mut run = Variables::new("R");
    run.capture("id", json!(7));
    run.capture("odd", json!("a']?{{id}}"));
    run.capture("up", json!("x/%2e%2e"));
    run.for_step(&Step { fixtures, ..Step::default() })
}

#[test]
fn fixtures_refer_to_each_other_in_any_order_and_last_one_step() {
    let view = view(&[("a", "{{ First name }}-{{id}}"), ("First name", "{{run_id}}")]).unwrap();
    assert_eq!(view.expand("{{a}} {{7*7}} {{odd}}").unwrap(), "R-7 {{7*7}} a']?{{id}}");
    let next = view.for_step(&Step::default()).unwrap();
    assert_eq!(next.expand("{{id}}{{a}}"), Err(VariableError::Unknown("a".into())));
}

#[test]
fn fixtures_cannot_hide_a_name_loop_or_explode() {
    assert!(matches!(view(&[("id", "1")]), Err(VariableError::Hides(_))));
    assert!(matches!(view(&[("a", "{{a}}")]), Err(VariableError::Cycle(_))));
    let doubling: Vec<_> =
        (0..30).map(|n| (format!("f{n}"), format!("{{{{f{0}}}}}{{{{f{0}}}}}", n + 1))).collect();
    let doubling = doubling.iter().map(|(key, text)| (key.as_str(), text.as_str()));
    let doubling: Vec<_> = doubling.chain([("f30", "laugh")]).collect();
    assert!(matches!(view(&doubling), Err(VariableError::TooLong)));
}

#[test]
fn a_captured_value_stays_text_in_a_selector_a_pattern_and_a_path() {
    let view = view(&[]).unwrap();
    let written =
        json!({ "kind": "text", "selector": { "css": "[a='{{odd}}']" }, "matches": "^{{odd}}$" });
    let check = Check::of(&serde_json::from_value(written).unwrap());
    let Ok(Check::Page(PageCheck::Text { selector, matches, .. })) = view.fill(&check) else {
        panic!("the check is still a `text` check");
    };
    assert_eq!(selector.css.unwrap(), r"[a='a\27 \5d \3f \7b \7b id\7d \7d ']");
    assert_eq!(matches.unwrap(), r"^a'\]\?\{\{id\}\}$");
    assert_eq!(view.expand_url("/a/{{odd}}").unwrap(), "/a/a']%3F{{id}}");
    assert_eq!(view.expand_url("/a/{{up}}"), Err(VariableError::LeavesPath("up".into())));
}

#[test]
fn a_secret_goes_only_where_it_is_asked_for_and_a_capture_keeps_its_type() {
    let mut view = view(&[]).unwrap();
    view.add_secret("key", SecretValue::new(Secret::new("s3cret")));
    assert_eq!(view.expand("{{key}}"), Err(VariableError::Secret("key".into())));
    assert!(!format!("{view:?}{:?}", view.pairs()).contains("s3cret"));
    let body = view.expand_json(&json!({ "a": "{{id}}", "b": "#{{id}}", "c": "{{key}}" }));
    assert_eq!(body.unwrap(), json!({ "a": 7, "b": "#7", "c": "s3cret" }));
}
