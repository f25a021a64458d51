//! Finds the field that a fixture, secret or file goes into. Every decider uses these rules.

use super::{Input, InputValue, NoActionReason, describe};
use crate::qa::language::label::{self, Closeness};
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::Words;
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Field, FieldKind, Observation};
use crate::qa::model::stop::Cause;

/// Returns the actions that would enter `input`, one for each field that its key fits best.
pub(super) fn bind(input: &Input, page: &Observation) -> Vec<Action> {
    bind_among(input, page, |_| true)
}

pub(super) fn bind_among(
    input: &Input,
    page: &Observation,
    is_meant: impl Fn(&Control) -> bool,
) -> Vec<Action> {
    let wanted = normalize(&input.key);
    let fits = page.controls.iter().filter(|control| is_meant(control)).filter_map(|control| {
        Some((fit(input, &wanted, control, page)?, entering(input, control)?))
    });
    // A field in parts comes before those of its parts that have the same label.
    let is_part =
        |it: &Action| it.target.iter().flat_map(|it| &it.field).any(|field| field.is_part);
    let fits: Vec<_> = fits.map(|(rank, action)| ((rank, is_part(&action)), action)).collect();
    let best = fits.iter().map(|(rank, _)| *rank).min();
    fits.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, action)| action).collect()
}

/// Returns how well the input's key fits the control. A lower rank is better.
fn fit(input: &Input, wanted: &str, control: &Control, page: &Observation) -> Option<u8> {
    let labelled = || label::closeness(control, wanted, page).filter(|it| *it != Closeness::InRow);
    let Some(field) = &control.field else {
        // A button may open the chooser, and plain text may be a drop zone.
        let rank = if control.role == "text" { 10 } else { 9 };
        return (input.value == InputValue::File).then(labelled).flatten().map(|_| rank);
    };
    let labels = label::labels(control);
    let is_same_name =
        |text: &str| !text.is_empty() && without_separators(text) == without_separators(wanted);
    let last_part = field.name.rsplit(['[', ']', '.']).find(|part| !part.is_empty());
    let tests = [
        field.name == input.key,
        normalize(&control.name) == wanted || normalize(&field.group) == wanted,
        field.id == input.key,
        labelled().is_some(),
        labels.iter().chain([&field.name, &field.id, &field.group]).any(|text| is_same_name(text)),
        labels.iter().any(|label| is_same_name(without_requirement(label))),
        field.autocomplete.split(' ').any(is_same_name) || last_part.is_some_and(is_same_name),
        wanted == "password" && field.input_type == "password",
        normalize(&control.column) == wanted,
        field.input_type == "code"
            && wanted.split([' ', '_']).any(|word| Words("code otp pin").has(word)),
    ];
    (0..).zip(tests).find_map(|(rank, holds)| (holds && !wanted.is_empty()).then_some(rank))
}

/// Makes `First name`, `first_name` and `firstName` equal.
fn without_separators(text: &str) -> String {
    normalize(text).replace([' ', '_', '-'], "")
}

fn without_requirement(label: &str) -> &str {
    label.trim_end_matches(" (required)").trim_end_matches(" (optional)")
}

/// Returns the action that gives `input` to `control`, if the control can take it.
pub(super) fn entering(input: &Input, control: &Control) -> Option<Action> {
    let entry = Entry::Input(input.key.clone());
    let operation = match (&input.value, &control.field) {
        (InputValue::File, None) => Operation::Upload(input.key.clone()),
        (InputValue::File, Some(field)) if field.kind == FieldKind::File => {
            Operation::Upload(input.key.clone())
        }
        (InputValue::File, Some(_)) | (_, None) => return None,
        (InputValue::Secret, Some(field)) => operation(entry, None, control, field)?,
        (InputValue::Text(text), Some(field)) => operation(entry, Some(text), control, field)?,
    };
    Some(Action { operation, target: Some(control.clone()) })
}

/// Returns the action that gives a text from the goal to `control`, if the control can take it.
pub(super) fn entering_literal(text: &str, control: &Control) -> Option<Action> {
    let entry = Entry::Literal(text.to_owned());
    let operation = operation(entry, Some(text), control, control.field.as_ref()?)?;
    Some(Action { operation, target: Some(control.clone()) })
}

fn operation(
    entry: Entry,
    text: Option<&str>,
    control: &Control,
    field: &Field,
) -> Option<Operation> {
    let state = || match normalize(text?).as_str() {
        "true" | "yes" | "on" | "1" | "checked" => Some(true),
        "false" | "no" | "off" | "0" | "unchecked" | "" => Some(false),
        _ => None,
    };
    let is_named_by_value = || {
        text.is_some_and(|text| {
            label::labels(control).contains(&normalize(text))
                || (field.value == text && !text.is_empty())
        })
    };
    let is_keyed_by_label =
        matches!(&entry, Entry::Input(name) if label::labels(control).contains(&normalize(name)));
    match field.kind {
        FieldKind::Text => Some(Operation::Type(entry)),
        FieldKind::Select => Some(Operation::Select(entry)),
        FieldKind::Checkbox if is_named_by_value() => Some(Operation::Check(true)),
        FieldKind::Checkbox => state().map(Operation::Check),
        FieldKind::Radio => {
            let is_chosen = is_named_by_value() || (is_keyed_by_label && state() == Some(true));
            is_chosen.then_some(Operation::Check(true))
        }
        FieldKind::File => None,
    }
}

impl Control {
    /// Returns the key under which a fixture fills this field.
    pub(crate) fn fixture_key(&self) -> Option<String> {
        let field = self.field.as_ref()?;
        let label = if field.kind == FieldKind::Radio {
            &field.group
        } else {
            self.label().unwrap_or_default()
        };
        let keys = [label.trim_matches([' ', ':', '*']), &field.name, &field.id, &self.column];
        keys.into_iter().find(|key| !key.is_empty()).map(str::to_owned)
    }
}

pub(super) fn no_field(input: &Input, page: &Observation) -> NoActionReason {
    let fields = page.controls.iter().filter(|control| control.field.is_some());
    let wanted = normalize(&input.key);
    let is_keyed = fields.clone().any(|control| fit(input, &wanted, control, page).is_some());
    let nearest = describe::nearest(&input.key, fields.clone());
    let example = fields
        .into_iter()
        .find(|it| nearest.first().is_some_and(|near| near.target == it.describe()));
    let example = example.and_then(Control::fixture_key).map(|key| format!(", such as \"{key}\""));
    let reason = if is_keyed {
        format!(
            "the field \"{}\" cannot take the value that the step gives; a checkbox takes true or \
             false, a radio takes the label of one choice, and a file input takes an entry of `files`",
            input.key
        )
    } else {
        format!(
            "no field matches the key \"{}\"; use a field's label or name as the key{}",
            input.key,
            example.unwrap_or_default()
        )
    };
    let cause = if is_keyed { Cause::InputRefused } else { Cause::NoControl };
    NoActionReason::new(cause, reason).with_candidates(nearest)
}
