//! Finds the control for a verb that gives a purpose: its own button, or the submit button of the form
//! that was filled.

use super::controls::{act, is_pressable};
use super::find::{FindError, Finder, Found, Miss, or_absent, share_a_form};
use super::matcher::is_kind;
use crate::qa::decide::goal::{GoalTarget, Word, WordKind};
use crate::qa::decide::{NoActionReason, roles};
use crate::qa::language::label;
use crate::qa::language::vocabulary::{self as words, Words, content};
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::Control;
use crate::qa::model::stop::Cause;

impl<'a> Finder<'a> {
    pub(super) fn command(&self, verb: &str, target: &GoalTarget) -> Result<Action, Miss<'a>> {
        let filled =
            if words::SUBMITTING.has(verb) { self.recent.last_field.as_ref() } else { None };
        let found = match filled {
            Some(field) => self.submit(verb, target, field),
            None if verb == "submit" => {
                or_absent(self.control(target, is_pressable), || self.submit_lone_form(target))
            }
            None => self.control(target, is_pressable),
        };
        match (found, filled) {
            (Err(FindError::Absent), Some(_)) if verb == "search" => {
                Ok(Action { operation: Operation::Press("Enter".to_owned()), target: None })
            }
            (Err(FindError::Absent), None) if words::TYPING.has(verb) => {
                Err(Miss::Other(NoActionReason::new(
                    Cause::UnclearGoal,
                    format!(
                        "`{}` does not say what to type; give the step `fixtures`, or quote the text",
                        target.written
                    ),
                ).into()))
            }
            // `Accept the terms` must not untick them.
            (Ok(control), _)
                if control.checked.is_some() && Words("accept agree consent").has(verb) =>
            {
                Ok(act(Operation::Check(true), control))
            }
            (found, _) => found
                .map(|control| act(Operation::Click, control))
                .map_err(|error| error.of(target)),
        }
    }

    /// Returns the text field whose label or form speaks of what a command adds or sends.
    pub(super) fn field_for(&self, command: &GoalTarget) -> Found<'a> {
        let is_for_it = |field: &&Control| {
            let in_form =
                self.page.controls.iter().filter(|it| share_a_form(field, it) && it.submits);
            let beside = self.page.controls.iter().skip_while(|it| it.node != field.node).nth(1);
            let buttons = in_form.chain(beside.filter(|it| it.role == "button"));
            let own =
                label::labels(field).into_iter().chain([field.hint.clone(), field.form.clone()]);
            let texts = own.chain(buttons.map(|button| button.name.clone()));
            let known: Vec<_> = texts.flat_map(|text| content(&text)).collect();
            let is_known = |word: &Word| {
                known.iter().any(|it| it.stem == word.term.stem || it.is_synonym_of(&word.term))
            };
            let mut said = command.words.iter().filter(|word| word.kind != WordKind::Optional);
            roles::has_field_type("text", field)
                && !roles::has_field_type("search", field)
                && !field.is_password()
                && self.is_in(&command.places, field)
                && said.clone().any(is_known)
                && said.all(|word| {
                    is_known(word)
                        || word.kind == WordKind::Verb
                        || word.term.text == "new"
                        || is_kind(&word.term)
                })
        };
        self.only(self.page.controls.iter().filter(is_for_it).collect())
    }

    /// After a fill, "save" and its like mean that form, and never a link that leads away from it.
    fn submit(&self, verb: &str, target: &GoalTarget, field: &Control) -> Found<'a> {
        let is_button = |control: &Control| is_pressable(control) && control.role != "link";
        let named =
            self.control(target, |control| is_button(control) && share_a_form(field, control));
        let is_outside_forms = |control: &Control| is_button(control) && control.form_id.is_none();
        let found = or_absent(named, || self.submit_of(target, field));
        let found = or_absent(found, || {
            self.control(target, |it| {
                is_outside_forms(it) || (is_button(it) && !self.has_form_of(field))
            })
        });
        or_absent(found, || {
            let is_plain =
                |control: &&Control| is_outside_forms(control) && is_plain_submit(control);
            if verb != "submit" || field.form_id.is_some() {
                return Err(FindError::Absent);
            }
            self.only(self.page.controls.iter().filter(is_plain).collect())
        })
    }

    /// Returns true if the field's form is still the same element.
    fn has_form_of(&self, field: &Control) -> bool {
        self.page.controls.iter().any(|control| share_a_form(field, control))
    }

    fn submit_lone_form(&self, target: &GoalTarget) -> Found<'a> {
        let mut fields = self.page.controls.iter().filter(|control| control.field.is_some());
        let first = fields.next().ok_or(FindError::Absent)?;
        if fields.all(|other| share_a_form(first, other)) {
            self.submit_of(target, first)
        } else {
            Err(FindError::Absent)
        }
    }

    fn submit_of(&self, target: &GoalTarget, field: &Control) -> Found<'a> {
        let in_form = || self.page.controls.iter().filter(|control| share_a_form(field, control));
        let known: Vec<_> =
            in_form().flat_map(|it| [&it.name, &it.form]).flat_map(|text| content(text)).collect();
        // `Sign in with Google` and `Save as draft` ask for more than the form's own button.
        let asks_for_more = target.words.iter().any(|word| {
            let is_particular =
                word.kind == WordKind::Tail || (word.kind == WordKind::Head && word.term.is_name);
            let is_known = known.iter().any(|term| term.stem == word.term.stem)
                || words::REGIONS.has(&word.term.text);
            (is_particular && !is_known) || word.term.text == "and"
        });
        let has_other_purpose = |control: &Control| {
            let first =
                content(&control.name).into_iter().next().map(|term| term.stem).unwrap_or_default();
            Words("back previous").has(&first)
                || (words::is_verb(&first)
                    && !words::SUBMITTING.has(&first)
                    && !Words("go place buy pay book join set change upload").has(&first))
        };
        let is_placed = |control: &Control| self.is_in(&target.places, control);
        let submits = in_form()
            .filter(|it| it.submits && !has_other_purpose(it) && is_placed(it) && !asks_for_more);
        let submits: Vec<_> = submits.collect();
        let plain: Vec<_> =
            submits.iter().copied().filter(|control| is_plain_submit(control)).collect();
        // Between "Save" and "Save and add another", the first is meant.
        let extends =
            |label: &Control| submits.iter().all(|other| other.name.starts_with(&label.name));
        match plain[..] {
            [only] if extends(only) => self.only(plain),
            _ => self.only(submits),
        }
    }
}

fn is_plain_submit(control: &Control) -> bool {
    matches!(&content(&control.name)[..], [only] if words::SUBMITTING.has(&only.stem))
}
