use std::sync::Arc;

use serde_json::{Value, json};

use super::recorded::{Recorded, Target};
use super::sentences::Writer;
use crate::qa::contract::{DialogAnswer, Selector, Step};
use crate::qa::model::action::{Entry, Operation};
use crate::qa::model::observation::{Control, Observation};

const RUN_ID: &str = "0b5e7c1a-77aa-4c1d-9e0f-3d2b6a8c4e51";
const WRITER: Writer = Writer { run_id: RUN_ID };

fn page(controls: Vec<Value>) -> Arc<Observation> {
    let numbered = controls.into_iter().zip(1..).map(|(mut control, element)| {
        control["node"] = json!({ "element": element });
        serde_json::from_value::<Control>(control).unwrap()
    });
    Arc::new(Observation { controls: numbered.collect(), ..Observation::default() })
}

fn field(name: &str) -> Value {
    json!({ "role": "textbox", "name": name, "field": { "kind": "text" } })
}

fn button(name: &str) -> Value {
    json!({ "role": "button", "name": name })
}

fn typing(text: &str) -> Operation {
    Operation::Type(Entry::Literal(text.to_owned()))
}

fn made(operation: Operation, page: &Arc<Observation>, index: usize) -> Recorded {
    let selector = Some(Selector { css: Some(format!("#c{index}")), ..Selector::default() });
    let target = Target { control: Some(page.controls[index].clone()), selector, phrase: None };
    Recorded::new(operation, page.clone(), Some(target))
}

fn steps(mut actions: Vec<Recorded>) -> Vec<Step> {
    actions.iter_mut().for_each(|action| WRITER.name(action));
    WRITER.steps(&actions)
}

fn goals(steps: &[Step]) -> Vec<&str> {
    steps.iter().map(|step| step.goal.as_deref().unwrap_or("actions")).collect()
}

#[test]
fn a_form_is_one_sentence_with_its_fixtures_and_secrets() {
    let mut name = field("Name");
    name["field"]["value"] = format!("Ann {RUN_ID}").into();
    let [empty, page] =
        [field("Name"), name].map(|it| page(vec![it, field("PIN"), button("Save")]));
    let steps = steps(vec![
        made(typing(&format!("Ann {RUN_ID}")), &empty, 0),
        Recorded { secret: Some("QA_PIN".into()), ..made(typing("4711"), &page, 1) },
        made(Operation::Click, &page, 2),
    ]);
    assert_eq!(goals(&steps), [r#"Fill in "Name" and "PIN", then click "Save""#]);
    assert_eq!(
        json!([steps[0].fixtures, steps[0].secrets]),
        json!([{ "Name": "Ann {{run_id}}" }, { "PIN": "QA_PIN" }])
    );
}

#[test]
fn the_only_row_is_still_named_since_a_replay_adds_another() {
    let title = format!("Milk {RUN_ID}");
    let position = json!({ "list": 1, "index": 0, "count": 1 });
    let edit = json!({ "role": "button", "name": "Edit", "row": format!("{title} Edit"), "rowTexts": [title, "Edit"], "rowPosition": position });
    let steps = steps(vec![made(Operation::Click, &page(vec![edit]), 0)]);
    assert_eq!(goals(&steps), [r#"Click "Edit" in the "Milk {{run_id}}" row"#]);
}

#[test]
fn twins_become_actions_between_the_sentences() {
    let page = page(vec![button("Open"), button("Go"), button("Go"), field("Key"), field("Key")]);
    let steps = steps(vec![
        made(Operation::Click, &page, 0),
        made(Operation::Click, &page, 2),
        Recorded { secret: Some("QA_KEY".into()), ..made(typing("4711"), &page, 4) },
        made(Operation::Click, &page, 0),
    ]);
    assert_eq!(goals(&steps), [r#"Click "Open""#, "actions", r#"Click "Open""#]);
    let exact = json!(steps[1].actions);
    assert_eq!([&exact[0]["click"]["css"], &exact[1]["fill"]["css"]], ["#c2", "#c4"]);
    assert!(!json!(steps).to_string().contains("4711"));
}

#[test]
fn each_answer_to_a_dialog_has_a_step_of_its_own() {
    let page = page(vec![button("Delete")]);
    let answered = |answer| Recorded { dialog: Some(answer), ..made(Operation::Click, &page, 0) };
    let steps = steps(vec![answered(DialogAnswer::Dismiss), answered(DialogAnswer::Accept)]);
    assert_eq!(json!([steps[0].dialog, steps[1].dialog]), json!(["dismiss", "accept"]));
}

/// A label may hold the words and marks of a goal. It must not become an instruction.
#[test]
fn no_label_loses_an_action_or_adds_one() {
    let mut random = fastrand::Rng::with_seed(17);
    let pieces = [
        "Save",
        " and click ",
        "\"",
        "`",
        "'",
        ", then ",
        "Delete",
        " in the ",
        "é",
        "{{",
        "2",
        ". ",
    ];
    for _ in 0..60 {
        let mut label = || {
            (0..random.usize(1..4)).map(|_| *random.choice(&pieces).unwrap()).collect::<String>()
        };
        let page = page(vec![field(label().trim()), button(label().trim()), button("Delete")]);
        let steps = steps(vec![made(typing("hello"), &page, 0), made(Operation::Click, &page, 1)]);
        let written = json!(steps).to_string();
        let is_typed = |step: &&Step| json!(step).to_string().contains("hello");
        assert_eq!(steps.iter().filter(is_typed).count(), 1, "{written}");
        let is_click = |step: &Step| {
            step.actions.iter().any(|it| it.click.is_some())
                || step.goal.as_ref().is_some_and(|goal| goal.to_lowercase().contains("click "))
        };
        assert!(steps.last().is_some_and(is_click), "{written}");
    }
}
