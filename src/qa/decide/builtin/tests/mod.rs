mod goals;
mod labelled;
mod targets;
mod wordings;

use futures::executor::block_on;

use super::*;
use crate::qa::model::action::Entry;
use crate::qa::model::observation::Field;

fn control(role: &str, name: &str) -> Control {
    Control { role: role.into(), name: name.into(), ..Control::default() }
}

fn button(name: &str) -> Control {
    control("button", name)
}

fn in_row(row: &str, control: Control) -> Control {
    Control { row: row.into(), ..control }
}

fn in_form(id: u32, control: Control) -> Control {
    Control { form_id: Some(id), submits: control.role == "button", ..control }
}

fn field(kind: FieldKind, label: &str, name: &str) -> Control {
    let (role, checked) = match kind {
        FieldKind::Text => ("textbox", None),
        FieldKind::Select => ("combobox", None),
        FieldKind::Checkbox => ("checkbox", Some(false)),
        FieldKind::Radio => ("radio", Some(false)),
        FieldKind::File => ("button", None),
    };
    let field = Some(Field { kind, name: name.into(), ..Field::default() });
    Control { field, checked, ..control(role, label) }
}

fn textbox(label: &str, name: &str) -> Control {
    field(FieldKind::Text, label, name)
}

fn page(controls: &[Control]) -> Observation {
    let numbered = (0..).zip(controls.to_vec());
    let controls =
        numbered.map(|(element, it)| Control { node: Node { document: 1, element }, ..it });
    Observation {
        url: "http://app.test/".into(),
        controls: controls.collect(),
        other_tabs: 1,
        ..Observation::default()
    }
}

fn task(goal: &str, fixtures: &[(&str, &str)]) -> Task {
    let mut task = Task::of_goal(goal);
    task.step.fixtures =
        fixtures.iter().map(|(key, text)| (key.to_string(), text.to_string())).collect();
    task.variables = task.variables.for_step(&task.step).unwrap();
    let input = |(key, text): &(&str, &str)| Input {
        key: key.to_string(),
        value: if text.ends_with(".png") {
            InputValue::File
        } else {
            InputValue::Text(text.to_string())
        },
        is_variable: task.step.uses(key),
    };
    Task { inputs: fixtures.iter().map(input).collect(), ..task.clone() }
}

/// What the decider does, as `OPERATION place=entry; …`. Each click turns to the next page, if any.
fn follow(task: Task, pages: &[&[Control]]) -> String {
    let mut decider = Builtin::new();
    decider.begin(task);
    let mut turned = 0;
    let mut shown = page(pages[0]);
    let mut done = Vec::new();
    while done.len() < 200 {
        let remaining = decider.remaining();
        let action = match block_on(decider.decide(&shown, &Deadline::never())) {
            Decision::Act(choice) => choice.action,
            Decision::Done => break,
            Decision::NotYet(_) | Decision::Stop(..) => {
                return [done, vec!["blocked".into()]].concat().join("; ");
            }
        };
        assert_eq!(remaining, Remaining::Something);
        decider.acted(&action);
        let place = action.target.as_ref().map(|it| it.node.element as usize);
        let detail = match &action.operation {
            Operation::Type(Entry::Input(key))
            | Operation::Select(Entry::Input(key))
            | Operation::Upload(key) => format!("=${key}"),
            Operation::Type(Entry::Literal(text))
            | Operation::Select(Entry::Literal(text))
            | Operation::TypeAtCaret(Entry::Literal(text))
            | Operation::ScrollTo(text) => format!("={text}"),
            Operation::Press(key) if action.operation_name() == "PRESS_KEY" => format!("={key}"),
            Operation::Drag(onto) => format!("={}", onto.node.element),
            _ => String::new(),
        };
        let place_text = place.map(|place| format!(" {place}")).unwrap_or_default();
        done.push(format!("{}{place_text}{detail}", action.operation_name()));
        if let (Operation::Type(_), Some(place)) = (&action.operation, place) {
            shown.controls[place].field.as_mut().unwrap().value.push('x');
        } else if action.operation == Operation::Click && turned + 1 < pages.len() {
            turned += 1;
            shown = page(pages[turned]);
        }
    }
    done.join("; ")
}

/// Reports every goal that goes wrong, not only the first.
#[track_caller]
fn expect(pages: &[&[Control]], fixtures: &[(&str, &str)], cases: &[(&str, &str)]) {
    let results =
        cases.iter().map(|(goal, expected)| (goal, expected, follow(task(goal, fixtures), pages)));
    let wrong = results.filter(|(_, expected, actual)| *expected != actual);
    let wrong: Vec<_> = wrong
        .map(|(goal, expected, actual)| {
            format!("{goal}\n  expected {expected}\n  actual   {actual}")
        })
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
