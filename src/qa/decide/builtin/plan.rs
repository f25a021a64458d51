//! Plans the action that carries out one instruction on one page.

use super::controls::{PlannedAction, act, is_pressable, takes_clicks};
use super::find::{FindError, Finder, Miss, or_absent};
use crate::qa::decide::fixtures::entering_literal;
use crate::qa::decide::goal::{GoalTarget, Instruction, Pick, PlaceKind, Reading};
use crate::qa::decide::{NoActionReason, roles};
use crate::qa::language::normalize::normalize;
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::Control;
use crate::qa::model::operation::AppliesTo;
use crate::qa::model::stop::Cause;

type Planned<'a> = Result<PlannedAction, Miss<'a>>;

impl<'a> Finder<'a> {
    /// `next` is the instruction after this one.
    pub(super) fn plan(
        &self,
        instruction: &Instruction,
        next: Option<&Instruction>,
    ) -> Planned<'a> {
        match self.plan_for_one(instruction, next) {
            Err(Miss::Control(FindError::Several(controls), target))
                if target.otherwise.iter().chain([&*target]).any(|it| {
                    it.pick == Pick::All || (it.pick == Pick::Both && controls.len() == 2)
                }) =>
            {
                let for_control = |control: &Control| {
                    let mut own = instruction.clone();
                    own.subjects_mut().into_iter().for_each(|it| *it = GoalTarget::known(control));
                    own
                };
                Ok(PlannedAction::Becomes(controls.into_iter().map(for_control).collect()))
            }
            planned => planned,
        }
    }

    fn plan_for_one(&self, instruction: &Instruction, next: Option<&Instruction>) -> Planned<'a> {
        let action = match instruction {
            Instruction::Fill(_) => return Ok(PlannedAction::NeedsNothing),
            Instruction::OneOf(readings) => return self.choose_reading(readings),
            Instruction::Plain(operation) => self.plain(operation)?,
            Instruction::On(_, target)
            | Instruction::Choose(target)
            | Instruction::Check(_, target)
                if target.places.iter().any(|place| place.kind == PlaceKind::Menu) =>
            {
                return self.through_menu(instruction, target);
            }
            Instruction::Open { target, next } => return self.open(target, next),
            Instruction::ChooseIn { option, field, .. } => {
                return self.choose_in(option, field, next);
            }
            Instruction::Enter { text, field, style } => {
                return self.enter(text, field, *style, next);
            }
            Instruction::Adjust(amount, field) => return self.adjust(*amount, field),
            Instruction::EnterFor { text, command } => {
                let field = self.field_for(command).map_err(|error| error.of(command))?;
                entering_literal(text, field).ok_or_else(|| FindError::Absent.of(command))?
            }
            Instruction::On(Operation::Expand(state), target) => self.expand(*state, target)?,
            Instruction::On(operation, target) => self.on(operation, target)?,
            Instruction::Choose(target) => self.choose(target)?,
            Instruction::Check(state, target) => self.check(*state, target)?,
            Instruction::Command { target, verb } => self.command(verb, target)?,
            Instruction::Drag { operation, from, to, side } => {
                self.drag(operation, from, to, *side)?
            }
        };
        Ok(PlannedAction::Completes(action))
    }

    fn choose_reading(&self, readings: &[Reading]) -> Planned<'a> {
        match self.first_that_fits(readings) {
            // A select that lacks the option says so better than a search for that option does.
            Err((0, miss)) if miss.is_absent() => {
                let mut all = readings.iter().map(|reading| &reading.instructions);
                let first =
                    all.find(|it| matches!(&it[..], [only] if self.plan(only, None).is_ok()));
                first.map(|instructions| PlannedAction::Becomes(instructions.clone())).ok_or(miss)
            }
            found => found.map(|it| PlannedAction::Becomes(it.to_vec())).map_err(|(_, miss)| miss),
        }
    }

    /// If no reading fits, this returns the miss of the one that got furthest, and how far that was.
    /// A reading that finds several controls ends the search, since a later one would be a guess.
    fn first_that_fits<'r>(
        &self,
        readings: &'r [Reading],
    ) -> Result<&'r [Instruction], (usize, Miss<'a>)> {
        let mut furthest: Option<(usize, Miss)> = None;
        for Reading { instructions, needed } in readings {
            let mut needed = instructions.iter().take(*needed).enumerate();
            match needed.find_map(|(index, it)| Some((index, self.miss_of(it)?))) {
                None => return Ok(instructions),
                Some((0, miss)) if !miss.is_absent() => return Err((0, miss)),
                Some((index, _)) if furthest.as_ref().is_some_and(|(most, _)| *most >= index) => {}
                miss => furthest = miss,
            }
        }
        furthest.map_or(Ok(&[]), Err)
    }

    /// A disabled control still shows which reading is meant.
    fn miss_of(&self, instruction: &Instruction) -> Option<Miss<'a>> {
        if let Instruction::OneOf(readings) = instruction {
            return self.first_that_fits(readings).err().map(|(_, miss)| miss);
        }
        match self.plan(instruction, None) {
            Ok(PlannedAction::Completes(action)) if lacks_option(&action) => {
                Some(FindError::Absent.of(&GoalTarget::labelled(action.operation.text()?)))
            }
            Ok(_) | Err(Miss::Control(FindError::Disabled(_), _)) => None,
            Err(miss) => Some(miss),
        }
    }

    /// Returns the reason to give, with the input that was meant.
    pub(super) fn explain_miss(&self, miss: Miss, instruction: &Instruction) -> NoActionReason {
        let literal = |text: &String| Entry::Literal(text.clone());
        let meant = match instruction.likeliest().first() {
            Some(Instruction::On(operation, _)) => Some(operation.clone()),
            Some(Instruction::Check(state, _)) => Some(Operation::Check(*state)),
            Some(Instruction::Enter { text, .. }) => Some(Operation::Type(literal(text))),
            Some(Instruction::ChooseIn { option, .. }) => Some(Operation::Select(literal(option))),
            _ => None,
        };
        match miss {
            Miss::Control(error, target) => {
                NoActionReason { meant, ..self.explain(error, &target) }
            }
            Miss::Other(reason) => *reason,
        }
    }

    fn plain(&self, operation: &Operation) -> Result<Action, Miss<'a>> {
        if matches!(operation, Operation::SwitchTab | Operation::CloseTab)
            && self.page.other_tabs == 0
        {
            let reason = "no other tab is open; add the click that opens one to the goal";
            return Err(Miss::Other(NoActionReason::new(Cause::NoControl, reason).into()));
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

    pub(super) fn on(
        &self,
        operation: &Operation,
        target: &GoalTarget,
    ) -> Result<Action, Miss<'a>> {
        let found = match operation.applies_to() {
            AppliesTo::Clickable => {
                // "Search" names both a field and its button; a click means the button.
                let says_field = target
                    .words
                    .iter()
                    .any(|word| roles::is_noun(&word.term.text) || word.term.text == "bar");
                let is_search = |control: &Control| {
                    control.role == "searchbox" || normalize(&control.name) == "search"
                };
                let was_filled = |control: &Control| {
                    self.recent.last_field.as_ref().is_some_and(|it| it.node == control.node)
                };
                let says_cell = target.says("cell") || matches!(target.pick, Pick::Known(_));
                let found = self.control(target, |control| {
                    is_pressable(control)
                        || (says_cell && control.role.ends_with("cell"))
                        || (takes_clicks(control)
                            && (says_field || !(is_search(control) || was_filled(control))))
                });
                // The header of a table that sorts may show no sign of taking clicks.
                let is_header = |control: &Control| {
                    control.role == "text"
                        && control.name == control.column
                        && target.says("column header heading")
                };
                or_absent(found, || self.control(target, is_header))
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
            AppliesTo::AnyElement => {
                // The text beside a checkbox names it for a click, but is itself what is double-clicked.
                let is_itself = |it: &Control| it.field.is_none() || !it.name.is_empty();
                let found = self.control(target, |it| it.role != "scrollable" && is_itself(it));
                or_absent(found, || self.control(target, |it| !is_itself(it)))
            }
            AppliesTo::Page => return self.plain(operation),
        };
        found.map(|control| act(operation.clone(), control)).map_err(|error| error.of(target))
    }

    /// `Click "Save" in the "File" menu` opens the menu first.
    fn through_menu(&self, instruction: &Instruction, target: &GoalTarget) -> Planned<'a> {
        let (menus, places): (Vec<_>, Vec<_>) =
            target.places.iter().cloned().partition(|it| it.kind == PlaceKind::Menu);
        let opener = GoalTarget {
            places: places.clone(),
            ..GoalTarget::labelled(&menus[menus.len() - 1].text)
        };
        let with_places = |places| {
            let mut own = instruction.clone();
            own.subjects_mut().into_iter().for_each(|it| it.places = Vec::clone(&places));
            own
        };
        if let [inner @ .., next, _] = &menus[..] {
            let open = Instruction::Open { target: opener, next: GoalTarget::labelled(&next.text) };
            let rest = with_places([inner, std::slice::from_ref(next)].concat());
            return Ok(PlannedAction::Becomes(vec![open, rest]));
        }
        let is_open = self.was_last(&menus[0].text)
            || self.control(&opener, takes_clicks).is_ok_and(|it| it.expanded == Some(true));
        let item = if is_open {
            GoalTarget { places: Vec::new(), ..target.clone() }
        } else {
            target.clone()
        };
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
}

/// Returns true for a choice in a native select whose options have no such label.
fn lacks_option(action: &Action) -> bool {
    let options = action.target.iter().flat_map(|it| &it.field).flat_map(|field| &field.options);
    let wanted = normalize(action.operation.text().unwrap_or_default());
    let mut options = options.peekable();
    matches!(action.operation, Operation::Select(_))
        && options.peek().is_some()
        && options.all(|option| normalize(option) != wanted)
}
