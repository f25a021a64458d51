//! Finds a cleanup step for a draft, by removing the draft's own record through its row.

use serde_json::{Value, json};

use crate::qa::contract::{Check, DialogAnswer, Place, Selector, Step, Variables};
use crate::qa::judge::Outcome;
use crate::qa::model::observation::Control;
use crate::qa::run::ScenarioRun;

const REMOVING: [&str; 2] = ["delete", "remove"];
const CONFIRMING: [&str; 5] = ["delete", "remove", "yes", "confirm", "ok"];
const ROW_ROLES: [&str; 3] = ["row", "listitem", "article"];

/// Returns the words that name the control in a goal, if they begin with one of `words`.
fn label_of(control: &Control, words: &[&str]) -> Option<String> {
    let mut labels = [&control.text, &control.name].into_iter();
    let label = labels.find(|label| {
        let first = label.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
        words.contains(&first.to_lowercase().as_str()) && !label.contains(['"', '{'])
    });
    label
        .filter(|it| control.field.is_none() && !control.disabled && !it.contains(char::is_numeric))
        .cloned()
}

/// Returns true for a control that a cleanup would click.
pub(crate) fn removes(control: &Control) -> bool {
    label_of(control, &REMOVING).is_some()
}

async fn passes(run: &mut ScenarioRun, check: &Value, variables: &Variables) -> bool {
    let Ok(assertion) = serde_json::from_value(check.clone()) else { return false };
    let judged = run.check(&None, &Check::of(&assertion), variables).await;
    judged.is_ok_and(|judged| judged.outcome == Outcome::Passed)
}

/// Removes the record that has `text`, which holds the run id's placeholder. Returns the step that
/// did so, once a fresh look has shown it. `place` is that of the run's next step.
pub(crate) async fn try_removal(
    run: &mut ScenarioRun,
    text: &str,
    variables: &Variables,
    place: Place,
) -> Option<Value> {
    let mut scope = None;
    for role in ROW_ROLES {
        let row = json!({ "role": role, "has_text": text });
        if passes(run, &json!({ "kind": "count", "selector": row, "expected": 1 }), variables).await
        {
            scope = Some(row);
            break;
        }
    }
    let row: Selector = serde_json::from_value(scope.clone()?).ok()?;
    let controls = run.observe(Some(&variables.fill(&row).ok()?)).await.ok()?.page.controls;
    let labels: Vec<_> = controls.iter().filter_map(|it| label_of(it, &REMOVING)).collect();
    let [label] = &labels[..] else { return None };

    let mut goal = format!("Click \"{label}\"");
    let step = Step {
        id: "cleanup".to_owned(),
        goal: Some(goal.clone()),
        scope: Some(row),
        dialog: Some(DialogAnswer::Accept),
        ..Step::default()
    };
    let outcome = run.run_step(&step, place).await;
    if outcome.stop.is_some() {
        return None;
    }
    let had_dialog = outcome.evidence.had_dialog;
    if outcome.evidence.writing_actions.is_empty() {
        let controls = run.observe(None).await.ok()?.page.controls;
        let mut asking = controls.iter().filter(|it| it.dialog.is_some() && it.role == "button");
        let confirm =
            format!("click \"{}\" in the dialog", asking.find_map(|it| label_of(it, &CONFIRMING))?);
        goal = format!("{goal}, then {confirm}");
        let step = Step { goal: Some(confirm), scope: None, ..step };
        run.run_step(&step, place).await.stop.is_none().then_some(())?;
    }
    let check = json!({ "kind": "deleted", "text": text });
    passes(run, &check, variables).await.then(|| {
        json!({ "goal": goal, "scope": scope, "dialog": had_dialog.then_some("accept"), "assertions": [check] })
    })
}
