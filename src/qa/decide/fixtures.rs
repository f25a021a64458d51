//! Which field a fixture, secret or file goes into. Code settles this for every decider.

use super::label::{self, Closeness, key};
use super::{Input, InputValue, NoActionReason, describe};
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Field, FieldKind, Observation};
use crate::qa::model::stop::Cause;

const MOST_REFILLS: usize = 2;

/// The actions that would enter `input`, one for each field that its key fits best.
pub(super) fn bind(input: &Input, page: &Observation) -> Vec<Action> {
    bind_among(input, page, |_| true)
}

pub(super) fn bind_among(
    input: &Input,
    page: &Observation,
    is_meant: impl Fn(&Control) -> bool,
) -> Vec<Action> {
    let wanted = key(&input.key);
    let fits = page.controls.iter().filter(|control| is_meant(control)).filter_map(|control| {
        Some((fit(input, &wanted, control, page)?, entering(input, control)?))
    });
    let fits: Vec<_> = fits.collect();
    let best = fits.iter().map(|(rank, _)| *rank).min();
    fits.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, action)| action).collect()
}

/// Less is better.
fn fit(input: &Input, wanted: &str, control: &Control, page: &Observation) -> Option<u8> {
    let labelled = || label::closeness(control, wanted, page).filter(|it| *it != Closeness::InRow);
    let Some(field) = &control.field else {
        // A button may open the chooser, and plain text may be a drop zone.
        let rank = if control.role == "text" { 10 } else { 9 };
        return (input.value == InputValue::File).then(labelled).flatten().map(|_| rank);
    };
    let labels = label::labels(control);
    let is_respelt = |text: &str| !text.is_empty() && squeeze(text) == squeeze(wanted);
    let last_part = field.name.rsplit(['[', ']', '.']).find(|part| !part.is_empty());
    let tests = [
        field.name == input.key,
        key(&control.name) == wanted || key(&field.group) == wanted,
        field.id == input.key,
        labelled().is_some(),
        labels.iter().chain([&field.name, &field.id, &field.group]).any(|text| is_respelt(text)),
        labels.iter().any(|label| is_respelt(without_requirement(label))),
        field.autocomplete.split(' ').any(is_respelt) || last_part.is_some_and(is_respelt),
        wanted == "password" && field.input_type == "password",
    ];
    (0..).zip(tests).find_map(|(rank, holds)| (holds && !wanted.is_empty()).then_some(rank))
}

/// `First name`, `first_name` and `firstName` are one key.
fn squeeze(text: &str) -> String {
    key(text).replace([' ', '_', '-'], "")
}

fn without_requirement(label: &str) -> &str {
    label.trim_end_matches(" (required)").trim_end_matches(" (optional)")
}

/// The action that gives `input` to `control`, if the control can take it.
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

/// The action that gives a text from the goal to `control`, if the control can take it.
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
    let state = || match key(text?).as_str() {
        "true" | "yes" | "on" | "1" | "checked" => Some(true),
        "false" | "no" | "off" | "0" | "unchecked" | "" => Some(false),
        _ => None,
    };
    let is_the_one = || {
        text.is_some_and(|text| {
            label::labels(control).contains(&key(text)) || (field.value == text && !text.is_empty())
        })
    };
    let is_keyed_by_label =
        matches!(&entry, Entry::Input(name) if label::labels(control).contains(&key(name)));
    match field.kind {
        FieldKind::Text => Some(Operation::Type(entry)),
        FieldKind::Select => Some(Operation::Select(entry)),
        FieldKind::Checkbox if is_the_one() => Some(Operation::Check(true)),
        FieldKind::Checkbox => state().map(Operation::Check),
        FieldKind::Radio => {
            let is_chosen = is_the_one() || (is_keyed_by_label && state() == Some(true));
            is_chosen.then_some(Operation::Check(true))
        }
        FieldKind::File => None,
    }
}

pub(super) fn no_field(input: &Input, page: &Observation) -> NoActionReason {
    let fields = page.controls.iter().filter(|control| control.field.is_some());
    let wanted = key(&input.key);
    let is_keyed = fields.clone().any(|control| fit(input, &wanted, control, page).is_some());
    let reason = if is_keyed {
        format!(
            "the field \"{}\" cannot take its value: a checkbox takes true or false, a radio the \
             label of one of its choices, and a file input an entry of `files`",
            input.key
        )
    } else {
        format!(
            "no field matches the key \"{}\"; use a field's label or name as the key",
            input.key
        )
    };
    let cause = if is_keyed { Cause::InputRefused } else { Cause::NoControl };
    NoActionReason::new(cause, reason).with_candidates(describe::nearest(&input.key, fields))
}

/// A step's inputs, and which of them have been entered.
#[derive(Debug, Default)]
pub(super) struct Progress {
    inputs: Vec<Input>,
    entered: Vec<String>,
    /// What was typed since the last input that could have submitted it.
    unsent: Vec<(String, Control)>,
    refills: usize,
}

impl Progress {
    pub(super) fn new(inputs: Vec<Input>) -> Self {
        Self { inputs, ..Self::default() }
    }

    pub(super) fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| !self.entered.contains(&input.key))
    }

    /// The first input that has to reach a field and has not.
    pub(super) fn owed(&self) -> Option<&Input> {
        self.pending().find(|input| !input.is_variable)
    }

    /// The key of the pending input that `action` enters, if it enters one.
    pub(super) fn entered_by(&self, action: &Action, page: &Observation) -> Option<String> {
        let bound = || self.pending().find(|input| bind(input, page).contains(action));
        action.operation.input_key().or_else(|| bound().map(|input| &*input.key)).map(str::to_owned)
    }

    /// Notes a delivered action, and the key of the input that it entered.
    pub(super) fn note(&mut self, action: &Action, key: Option<&str>) {
        self.entered.extend(key.map(str::to_owned));
        match (&action.operation, &action.target) {
            (Operation::Type(Entry::Input(key)), Some(field)) => {
                self.unsent.push((key.clone(), field.clone()));
            }
            (Operation::Type(_), Some(field)) => {
                self.unsent.retain(|(_, typed)| typed.node != field.node);
            }
            (operation, _) if operation.commits() => self.unsent.clear(),
            _ => {}
        }
    }

    /// A script that starts late may reset a form. What was typed there is then pending again,
    /// passwords included, though their loss cannot be seen.
    pub(super) fn notice_losses(&mut self, page: &Observation) -> Result<(), NoActionReason> {
        let Some((lost, _)) = self.unsent.iter().find(|(key, then)| self.is_lost(key, then, page))
        else {
            return Ok(());
        };
        if self.refills == MOST_REFILLS {
            let reason =
                format!("the page keeps resetting the field \"{lost}\" after it is filled");
            return Err(NoActionReason::new(Cause::InputRefused, reason));
        }
        self.refills += 1;
        let again = std::mem::take(&mut self.unsent);
        self.entered.retain(|key| again.iter().all(|(typed, _)| typed != key));
        Ok(())
    }

    fn is_lost(&self, key: &str, then: &Control, page: &Observation) -> bool {
        let input = self.inputs.iter().find(|input| input.key == key);
        let (Some(InputValue::Text(text)), Some(before)) = (input.map(|it| &it.value), &then.field)
        else {
            return false;
        };
        let is_readable =
            before.input_type != "password" && then.role == "textbox" && before.list.is_none();
        let is_same = |now: &&Control| {
            let names = now.field.as_ref().map(|field| (&field.name, &field.id));
            (&now.name, &now.form, names)
                == (&then.name, &then.form, Some((&before.name, &before.id)))
        };
        let by_node = page.controls.iter().find(|now| now.node == then.node);
        let now = by_node.or_else(|| page.controls.iter().find(is_same));
        let value = now.and_then(|now| now.field.as_ref()).map(|field| field.value.trim());
        // A mask may redraw the same value as before, so only letters and digits are compared.
        is_readable
            && value.is_some_and(|value| {
                (value.is_empty() || value == before.value.trim())
                    && letters(value) != letters(text)
            })
    }
}

fn letters(text: &str) -> String {
    key(text).chars().filter(|c| c.is_alphanumeric()).collect()
}
