//! Tracks which of a step's fixtures, secrets and files have been entered, for every decider.

use super::fixtures::bind;
use super::{Input, InputValue, NoActionReason};
use crate::qa::language::moment::Moment;
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::Words;
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::qa::model::stop::Cause;

const MOST_REFILLS: usize = 2;

/// A step's inputs, and which of them have been entered.
#[derive(Debug, Default)]
pub(super) struct FixtureProgress {
    inputs: Vec<Input>,
    entered: Vec<String>,
    /// What was typed since the last input that could have submitted it.
    unsent: Vec<(String, Control)>,
    refills: usize,
}

impl FixtureProgress {
    pub(super) fn new(inputs: Vec<Input>) -> Self {
        Self { inputs, ..Self::default() }
    }

    pub(super) fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| !self.entered.contains(&input.key))
    }

    /// Returns the first input that must go into a field and has not been entered.
    pub(super) fn next_required(&self) -> Option<&Input> {
        self.pending().find(|input| !input.is_variable)
    }

    /// Returns the key of the pending input that `action` enters, if it enters one.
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

    /// Makes typed inputs pending again if the page has reset one of their fields, as a script that
    /// starts late may do. Passwords are included, because their fields cannot be read back.
    pub(super) fn detect_reset_fields(&mut self, page: &Observation) -> Result<(), NoActionReason> {
        let Some((lost, _)) = self.unsent.iter().find(|(key, then)| self.is_lost(key, then, page))
        else {
            return Ok(());
        };
        if self.refills == MOST_REFILLS {
            let reason = format!(
                "the page keeps resetting the field \"{lost}\" after it is filled; check whether a \
                 script draws the form again"
            );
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
        let is_readable = !Words("password code").has(&before.input_type)
            && then.role == "textbox"
            && before.list.is_none()
            && Moment::parse(text, false).is_none();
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
    normalize(text).chars().filter(|c| c.is_alphanumeric()).collect()
}
