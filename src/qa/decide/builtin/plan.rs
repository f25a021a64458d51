//! Plans the action that carries out one instruction on one page.

use super::find::{FindError, Finder, Found, share_a_form};
use crate::qa::decide::fixtures::entering_literal;
use crate::qa::decide::goal::{GoalTarget, Instruction, PlaceKind, WordKind};
use crate::qa::decide::{NoActionReason, roles};
use crate::qa::language::label;
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{self as words, Words, content};
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, FieldKind};
use crate::qa::model::operation::AppliesTo;
use crate::qa::model::stop::Cause;

pub(super) enum PlannedAction {
    Completes(Action),
    /// The instruction needs another action after this one.
    Prepares(Action),
    NeedsNothing,
}

fn act(operation: Operation, control: &Control) -> Action {
    Action { operation, target: Some(control.clone()) }
}

fn kind(control: &Control) -> Option<FieldKind> {
    control.field.as_ref().map(|field| field.kind)
}

fn is_checkable(control: &Control) -> bool {
    matches!(kind(control), Some(FieldKind::Checkbox | FieldKind::Radio))
}

fn takes_clicks(control: &Control) -> bool {
    !matches!(control.role.as_str(), "text" | "scrollable")
}

fn is_pressable(control: &Control) -> bool {
    takes_clicks(control) && kind(control) != Some(FieldKind::Text)
}

/// Returns `found`, or the result of `second` if nothing matched at all.
fn or_absent<'a>(found: Found<'a>, second: impl FnOnce() -> Found<'a>) -> Found<'a> {
    if matches!(found, Err(FindError::Absent)) { second() } else { found }
}

impl<'a> Finder<'a> {
    pub(super) fn plan(&self, instruction: &Instruction) -> Result<PlannedAction, NoActionReason> {
        let action = match instruction {
            Instruction::Fill(_) => return Ok(PlannedAction::NeedsNothing),
            Instruction::Plain(operation) => self.plain(operation)?,
            Instruction::On(_, target)
            | Instruction::Choose(target)
            | Instruction::Check(_, target)
                if target.places.iter().any(|place| place.kind == PlaceKind::Menu) =>
            {
                return self.through_menu(instruction, target);
            }
            Instruction::ChooseIn { option, field, .. } => return self.choose_in(option, field),
            Instruction::On(operation, target) => self.on(operation, target)?,
            Instruction::Enter { text, field, .. } => self.enter(text, field)?,
            Instruction::Choose(target) => self.choose(target)?,
            Instruction::Check(state, target) => self.check(*state, target)?,
            Instruction::Command { target, verb } => self.command(verb, target)?,
            Instruction::Drag { operation, from, to } => {
                let draggable = self.control(from, |control| control.draggable);
                let source = or_absent(draggable, || self.control(from, |_| true));
                let source = source.map_err(|error| self.explain(error, from))?;
                let place = self.control(to, |control| control.node != source.node);
                let place = place.map_err(|error| self.explain(error, to))?;
                act(operation.clone().with_destination(place.clone()), source)
            }
        };
        Ok(PlannedAction::Completes(action))
    }

    fn plain(&self, operation: &Operation) -> Result<Action, NoActionReason> {
        if matches!(operation, Operation::SwitchTab | Operation::CloseTab)
            && self.page.other_tabs == 0
        {
            let reason = "no other tab is open; add the click that opens one to the goal";
            return Err(NoActionReason::new(Cause::NoControl, reason));
        }
        // In a step with a scope, the pane to scroll is the scope's.
        let is_to_end = matches!(operation, Operation::ScrollToBottom | Operation::ScrollToTop);
        let panes: Vec<_> =
            self.page.controls.iter().filter(|control| control.role == "scrollable").collect();
        let target = match panes[..] {
            [only] if is_to_end && self.is_scoped => Some(only),
            _ => None,
        };
        Ok(Action { operation: operation.clone(), target: target.cloned() })
    }

    fn on(&self, operation: &Operation, target: &GoalTarget) -> Result<Action, NoActionReason> {
        let found = match operation.applies_to() {
            AppliesTo::Clickable => {
                // "Search" names both a field and its button; a click means the button.
                let says_field = target.words.iter().any(|word| roles::is_noun(&word.term.text));
                let is_search = |control: &Control| {
                    control.role == "searchbox" || normalize(&control.name) == "search"
                };
                let was_filled = |control: &Control| {
                    self.recent.last_field.as_ref().is_some_and(|it| it.node == control.node)
                };
                self.control(target, |control| {
                    is_pressable(control)
                        || (takes_clicks(control)
                            && (says_field || !(is_search(control) || was_filled(control))))
                })
            }
            AppliesTo::Pane => {
                let scrolls = |control: &Control| control.role == "scrollable";
                let all = || self.page.controls.iter().filter(|control| scrolls(control)).collect();
                let named = self.control(target, scrolls);
                if target.label.is_some() { named } else { or_absent(named, || self.only(all())) }
            }
            AppliesTo::Field => self.field(target, |control| control.field.is_some()),
            AppliesTo::Focusable => or_absent(self.field(target, |it| it.field.is_some()), || {
                self.control(target, takes_clicks)
            }),
            AppliesTo::AnyElement => self.control(target, |control| control.role != "scrollable"),
            AppliesTo::Page => return self.plain(operation),
        };
        found
            .map(|control| act(operation.clone(), control))
            .map_err(|error| self.explain(error, target))
    }

    /// `Click "Save" in the "File" menu` opens the menu first.
    fn through_menu(
        &self,
        instruction: &Instruction,
        target: &GoalTarget,
    ) -> Result<PlannedAction, NoActionReason> {
        let (menus, places) =
            target.places.iter().cloned().partition(|it| it.kind == PlaceKind::Menu);
        let menus: Vec<_> = menus;
        let item = GoalTarget { places, ..target.clone() };
        let opener =
            GoalTarget { places: item.places.clone(), ..GoalTarget::labelled(&menus[0].text) };
        let is_open = self.was_last(&menus[0].text)
            || self.control(&opener, takes_clicks).is_ok_and(|it| it.expanded == Some(true));
        let item = if is_open { GoalTarget { places: Vec::new(), ..item } } else { target.clone() };
        let action = match instruction {
            Instruction::On(operation, _) => self.on(operation, &item),
            Instruction::Check(state, _) => self.check(*state, &item),
            _ => self.choose(&item),
        };
        match action {
            Err(_) if !is_open => self.on(&Operation::Click, &opener).map(PlannedAction::Prepares),
            action => action.map(PlannedAction::Completes),
        }
    }

    fn was_last(&self, label: &str) -> bool {
        let last = self.recent.last_target.as_ref();
        last.is_some_and(|last| label::closeness(last, &normalize(label), self.page).is_some())
    }

    fn enter(&self, text: &str, field: &GoalTarget) -> Result<Action, NoActionReason> {
        let takes_it = |control: &Control| entering_literal(text, control).is_some();
        let found = if field.is_blank() {
            let typed = self.page.controls.iter().filter(|it| kind(it) == Some(FieldKind::Text));
            let focused: Vec<_> = typed.clone().filter(|control| control.focused).collect();
            or_absent(self.only(focused), || self.only(typed.collect()))
        } else {
            self.field(field, takes_it)
        };
        let control = found.map_err(|error| self.explain(error, field))?;
        entering_literal(text, control).ok_or_else(|| self.explain(FindError::Absent, field))
    }

    fn choose_in(&self, option: &str, field: &GoalTarget) -> Result<PlannedAction, NoActionReason> {
        let no_action = match self.enter(option, field) {
            Ok(action) => return Ok(PlannedAction::Completes(action)),
            Err(no_action) => no_action,
        };
        let opener = self.control(field, |control| control.expanded.is_some()).ok();
        let is_open =
            self.was_last(&field.mention()) || opener.is_some_and(|it| it.expanded == Some(true));
        let within = GoalTarget { places: field.as_row().places, ..GoalTarget::labelled(option) };
        match opener {
            _ if is_open => {
                self.choose(&GoalTarget::labelled(option)).map(PlannedAction::Completes)
            }
            Some(opener) => Ok(PlannedAction::Prepares(act(Operation::Click, opener))),
            None if within.places.is_empty() => Err(no_action),
            None => self.choose(&within).map(PlannedAction::Completes).map_err(|_| no_action),
        }
    }

    fn choose(&self, target: &GoalTarget) -> Result<Action, NoActionReason> {
        let is_choice = |control: &Control| is_checkable(control) || control.role == "option";
        let wanted = normalize(&target.mention());
        let offers = |control: &&Control| {
            let mut options = control.field.iter().flat_map(|field| &field.options);
            options.any(|option| normalize(option) == wanted) && self.is_in(&target.places, control)
        };
        let selects: Vec<_> = self.page.controls.iter().filter(offers).collect();
        let found = or_absent(self.control(target, is_choice), || self.only(selects));
        let found = or_absent(found, || self.control(target, is_pressable));
        let found = or_absent(found, || self.field(&target.as_row(), is_checkable));
        let control = found.map_err(|error| self.explain(error, target))?;
        let mut options = control.field.iter().flat_map(|field| &field.options);
        let operation = match options.find(|option| normalize(option) == wanted) {
            Some(option) => Operation::Select(Entry::Literal(option.clone())),
            None if is_checkable(control) => Operation::Check(true),
            None => Operation::Click,
        };
        Ok(act(operation, control))
    }

    fn check(&self, state: bool, target: &GoalTarget) -> Result<Action, NoActionReason> {
        let can = |control: &Control| {
            is_checkable(control) && (state || kind(control) != Some(FieldKind::Radio))
        };
        let verb =
            target.words.first().map(|word| format!("{} ", word.term.text)).unwrap_or_default();
        let found = or_absent(self.control(target, can), || self.field(&target.as_row(), can));
        // "Enable alerts" may be a button's label.
        let is_button = |control: &Control| {
            control.field.is_none() && normalize(&control.name).starts_with(&verb)
        };
        let found =
            or_absent(found, || self.control(target, |it| is_pressable(it) && is_button(it)));
        let control = found.map_err(|error| self.explain(error, target))?;
        Ok(act(if can(control) { Operation::Check(state) } else { Operation::Click }, control))
    }

    fn command(&self, verb: &str, target: &GoalTarget) -> Result<Action, NoActionReason> {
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
                self.plain(&Operation::Press("Enter".to_owned()))
            }
            (Err(FindError::Absent), None) if words::TYPING.has(verb) => Err(NoActionReason::new(
                Cause::UnclearGoal,
                format!(
                    "`{}` does not say what to type; give the step `fixtures`, or quote the text",
                    target.written
                ),
            )),
            (found, _) => found
                .map(|control| act(Operation::Click, control))
                .map_err(|error| self.explain(error, target)),
        }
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
