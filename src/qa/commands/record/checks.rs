//! The checks that `draft` does not infer: what a person points at, downloads, and a last resort.

use serde_json::{Value, json};

use super::performer::Performer;
use super::recorded::{Recorded, Target, control_at, generalized};
use crate::qa::commands::draft::{to_yaml_line, without_blanks};
use crate::qa::contract::Check;
use crate::qa::judge::Outcome;
use crate::qa::model::action::Operation;
use crate::qa::model::evidence::Traffic;
use crate::qa::model::observation::{Control, FieldKind, Observation};

/// Returns the checks that say how a target is now, the best first. `text` is the text at the point.
pub(super) fn checks_of(target: &Target, text: &str, run_id: &str) -> Vec<Value> {
    let control = target.control.as_ref();
    let named = control.filter(|it| !it.name.is_empty()).map(|it| match it.field {
        Some(_) => json!({ "label": it.name.trim_matches([' ', ':', '*']) }),
        None => json!({ "role": it.role, "name": it.name }),
    });
    let selectors = || named.clone().into_iter().chain(target.selector.iter().map(|it| json!(it)));
    let with = |field: &str, kind: &str, value: Value| -> Vec<Value> {
        selectors().map(|it| json!({ "kind": kind, "selector": it, field: value })).collect()
    };
    let visible = |selector: Value| json!({ "kind": "visible", "selector": selector });
    let checks = match control.map(|it| (it, it.field.as_ref())) {
        Some((Control { checked: Some(checked), .. }, _)) => {
            with("checked", "state", json!(checked))
        }
        Some((it, Some(field))) if !it.is_password() && field.kind != FieldKind::File => {
            let several: Vec<_> = field.value.split(", ").collect();
            let whole = with("expected", "value", json!(field.value));
            [whole, with("expected", "value", json!(several))].concat()
        }
        Some((Control { disabled: true, .. }, _)) => with("enabled", "state", json!(false)),
        _ if text.is_empty() || control.is_some_and(|it| it.field.is_some()) => {
            selectors().map(visible).collect()
        }
        _ => {
            // A text in the run's own row must be in that row, and not in an older one.
            let row = target.selector.as_ref().and_then(|it| it.within.as_ref());
            let row = row.filter(|_| !text.contains(run_id));
            let own = visible(without_blanks(json!({ "text": text, "within": row })));
            [own].into_iter().chain(with("expected", "text", json!(text))).collect()
        }
    };
    checks.iter().filter_map(|check| generalized_check(check, run_id)).collect()
}

fn generalized_check(check: &Value, run_id: &str) -> Option<Value> {
    serde_json::from_str(&generalized(&check.to_string(), run_id)).ok()
}

/// Returns the first check that passes on the page, and that holds no secret.
pub(super) async fn first_passing(performer: &mut Performer, checks: Vec<Value>) -> Option<Value> {
    let variables = performer.variables();
    for check in checks {
        let written = check.to_string();
        let Ok(assertion) = serde_json::from_value(check.clone()) else { continue };
        let judged = performer.run.check(&None, &Check::of(&assertion), &variables).await;
        if judged.is_ok_and(|it| it.outcome == Outcome::Passed)
            && performer.run.redactor().known_secrets(&written) == written
        {
            return Some(check);
        }
    }
    None
}

/// Returns checks for a last step that neither wrote nor led anywhere, and that left this page.
pub(super) fn closing_checks(actions: &[Recorded], page: &Observation, run_id: &str) -> Vec<Value> {
    let Some(first) = actions.first() else { return Vec::new() };
    let entered = actions.iter().rev().filter(|it| it.secret.is_none()).filter_map(|action| {
        let mut control = control_at(page, action.node()?)?.clone();
        match &action.operation {
            Operation::Check(_) | Operation::Select(_) => {}
            Operation::Type(_) => control.field.as_mut()?.value = action.operation.text()?.into(),
            _ => return None,
        }
        Some(Target { control: Some(control), ..action.target.clone()? })
    });
    let is_new = |it: &&Control| {
        first.page.controls.iter().all(|old| old.name != it.name)
            && matches!(it.role.as_str(), "button" | "link" | "tab" | "menuitem" | "textbox")
            && it.name.contains(char::is_alphabetic)
            && !it.name.replace(run_id, "").contains(char::is_numeric)
    };
    let shown = page.controls.iter().filter(is_new).take(3);
    let shown = shown
        .map(|it| json!({ "kind": "visible", "selector": { "role": it.role, "name": it.name } }));
    let titled = [json!({ "kind": "title", "expected": page.title })];
    let others = shown.chain(titled).filter_map(|check| generalized_check(&check, run_id));
    entered.flat_map(|target| checks_of(&target, "", run_id)).chain(others).collect()
}

/// A number in a file's name is likely to be a date or an id.
pub(super) fn download_checks(traffic: &Traffic, run_id: &str) -> Vec<Value> {
    let pattern = |name: &str| {
        let name = generalized(name, run_id);
        let (stem, ending) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let mut letters: Vec<_> = stem.replace(char::is_numeric, "*").chars().collect();
        letters.dedup_by(|one, other| *one == '*' && *other == '*');
        String::from_iter(letters) + ending
    };
    let downloads = traffic.downloads.iter();
    downloads.map(|it| json!({ "kind": "download", "name": pattern(&it.name) })).collect()
}

/// Returns a check's kind, and a few words on what it is about.
pub(super) fn describe_check(check: &Value) -> Value {
    let selector = &check["selector"];
    let subject = ["text", "label", "name", "css"].map(|field| &selector[field]);
    let own = ["method", "path", "name", "text", "expected", "contains", "checked", "except"];
    let words =
        subject.into_iter().chain(own.map(|field| &check[field])).filter(|it| !it.is_null());
    let words = words.map(|it| it.as_str().map_or_else(|| to_yaml_line(it), String::from));
    json!({ "kind": check["kind"], "about": words.collect::<Vec<_>>().join(" ") })
}
