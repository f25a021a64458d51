//! Refuses a model's or a recording's choice of a row, label or option that is not the goal's.

use std::collections::HashSet;

use crate::qa::decide::goal::{GoalTarget, Instruction, PlaceKind};
use crate::qa::decide::row_naming::RowNaming;
use crate::qa::language::label::{self, Closeness, has_name, has_words};
use crate::qa::language::normalize::normalize;
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Observation};

/// What a goal names, and which of that its actions have reached.
#[derive(Default)]
pub(super) struct GoalNames {
    phrases: Vec<Phrase>,
    reached: HashSet<String>,
}

/// The words of one instruction for one control.
#[derive(Default)]
struct Phrase {
    label: Option<String>,
    rows: Vec<Row>,
    /// The label is an option, which must be chosen before any later phrase's control is used.
    is_option: bool,
}

struct Row {
    name: String,
    kind: RowKind,
}

#[derive(PartialEq)]
enum RowKind {
    /// The goal calls it a row.
    Stated,
    /// The goal quotes it, but it could also be a form's or a dialog's name.
    Quoted,
    /// The name of a form or a section, which may be a record's card.
    Heading,
    /// The goal gives it as capitalised words with no quotes.
    Unquoted,
}

impl Phrase {
    fn of(target: &GoalTarget) -> Self {
        let quoted = target.places.iter().filter_map(|place| match place.kind {
            PlaceKind::Row => Some(Row { name: place.text.clone(), kind: RowKind::Stated }),
            PlaceKind::Any => Some(Row { name: place.text.clone(), kind: RowKind::Quoted }),
            PlaceKind::Form | PlaceKind::Section => {
                Some(Row { name: place.text.clone(), kind: RowKind::Heading })
            }
            _ => None,
        });
        let unquoted = target.names().into_iter().map(|name| Row { name, kind: RowKind::Unquoted });
        Self {
            label: target.label.clone(),
            rows: quoted.chain(unquoted).collect(),
            is_option: false,
        }
    }

    fn has_label_of(&self, control: &Control, page: &Observation, naming: &RowNaming) -> bool {
        let Some(wanted) = self.label.as_deref().map(normalize) else { return false };
        let is_named = || {
            has_name(&normalize(&control.row), &wanted)
                && naming.accepts(&wanted, &control.row_texts)
        };
        let is_fields_name = control.field.as_ref().is_some_and(|field| {
            [&field.name, &field.group].iter().any(|name| normalize(name) == wanted)
        });
        match label::closeness(control, &wanted, page) {
            Some(Closeness::InRow) => naming.accepts(&wanted, &control.row_texts),
            Some(_) => true,
            None => is_fields_name || (control.checked.is_some() && is_named()),
        }
    }
}

impl Row {
    fn contains(&self, control: &Control, naming: &RowNaming) -> bool {
        let wanted = normalize(&self.name);
        let row = if control.row.is_empty() { &control.name } else { &control.row };
        has_name(&normalize(row), &wanted) && naming.accepts(&wanted, &control.row_texts)
    }

    /// Returns advice for the user if the control's row has a longer name with this one in it.
    fn near_miss(&self, control: &Control, naming: &RowNaming) -> Option<String> {
        let wanted = normalize(&self.name);
        let group = control.field.as_ref().map_or("", |field| &field.group);
        let is_around = control.dialog.is_some()
            || [&control.form, group].iter().any(|text| has_words(&normalize(text), &wanted));
        // A model may take "Carol" for "Carol Diaz", but not where that destroys something.
        let destroys = label::destroys(control);
        let is_destroyed_card = destroys
            && control.dialog.is_none()
            && [&control.form, group].iter().all(|name| normalize(name) != wanted);
        let counts = match self.kind {
            RowKind::Stated => true,
            RowKind::Quoted => !is_around || is_destroyed_card,
            RowKind::Heading => is_destroyed_card,
            RowKind::Unquoted => !is_around && (destroys || wanted.contains(' ')),
        };
        let is_in_row = counts && has_words(&normalize(&control.row), &wanted);
        (is_in_row && !self.contains(control, naming)).then(|| {
            let other = || format!("its row is not named \"{}\"", self.name);
            naming.advice(&self.name, &control.row_texts).unwrap_or_else(other)
        })
    }
}

impl GoalNames {
    pub(super) fn of(instructions: &[Instruction]) -> Self {
        let mut phrases = Vec::new();
        for instruction in instructions.iter().flat_map(Instruction::likeliest) {
            match instruction {
                Instruction::Enter { field, .. } => phrases.push(Phrase::of(field)),
                Instruction::Fill(fill) => phrases.push(Phrase::of(&fill.field)),
                _ => phrases.extend(instruction.targets().into_iter().map(Phrase::of)),
            }
            if let Instruction::ChooseIn { option, is_quoted: true, .. } = instruction {
                let label = Some(option.clone());
                phrases.push(Phrase { label, is_option: true, ..Phrase::default() });
            }
        }
        Self { phrases, ..Self::default() }
    }

    /// Takes the names from the quotations of a goal that only a model can read.
    pub(super) fn of_quotations(quotations: &[String]) -> Self {
        let row = |name: &String| Row { name: name.clone(), kind: RowKind::Quoted };
        let phrase = |label: &String| Phrase {
            label: Some(label.clone()),
            rows: quotations.iter().filter(|other| *other != label).map(row).collect(),
            is_option: false,
        };
        let rows = Phrase { rows: quotations.iter().map(row).collect(), ..Phrase::default() };
        Self { phrases: quotations.iter().map(phrase).chain([rows]).collect(), ..Self::default() }
    }

    /// Notes the names that an action used. They may then appear in longer text, as in "Delete
    /// Bob?".
    pub(super) fn note(&mut self, action: &Action, naming: &RowNaming) {
        if let Operation::Select(Entry::Literal(text)) | Operation::Type(Entry::Literal(text)) =
            &action.operation
        {
            self.reached.insert(text.clone());
        }
        let page = Observation::default();
        for (control, phrase) in action
            .controls()
            .flat_map(|control| self.phrases.iter().map(move |phrase| (control, phrase)))
        {
            let rows = phrase.rows.iter().filter(|row| row.contains(control, naming));
            self.reached.extend(rows.map(|row| row.name.clone()));
            if phrase.has_label_of(control, &page, naming) {
                self.reached.extend(phrase.label.clone());
            }
        }
    }

    pub(super) fn objection(
        &self,
        action: &Action,
        page: &Observation,
        naming: &RowNaming,
    ) -> Option<String> {
        let is_bound_by_code = action.operation.input_key().is_some();
        action.controls().find_map(|control| {
            let has_label = |phrase: &&Phrase| phrase.has_label_of(control, page, naming);
            let own: Vec<_> = self.phrases.iter().filter(has_label).collect();
            if own.is_empty() {
                let longer_label =
                    if is_bound_by_code { None } else { self.longer_label(control, naming) };
                return longer_label.or_else(|| self.longer_row(control, naming));
            }
            let mut misses = own.iter().map(|phrase| self.other_row(phrase, control, page, naming));
            let first = misses.next().flatten();
            if first.is_some() && misses.all(|miss| miss.is_some()) {
                return first;
            }
            if !action.operation.commits() {
                return None;
            }
            let place = self.phrases.iter().position(|phrase| has_label(&phrase))?;
            self.skipped_option(place, page)
        })
    }

    fn longer_label(&self, control: &Control, naming: &RowNaming) -> Option<String> {
        let labels = label::labels(control);
        let mut quoted = self.phrases.iter().filter_map(|phrase| phrase.label.as_ref());
        let part = quoted.find(|label| {
            let wanted = normalize(label);
            !self.reached.contains(*label)
                && !naming.may_be_part(&wanted)
                && labels.iter().any(|label| has_words(label, &wanted))
        })?;
        Some(format!("the goal says \"{part}\", and a quoted label must be exact"))
    }

    fn longer_row(&self, control: &Control, naming: &RowNaming) -> Option<String> {
        let rows = || self.phrases.iter().flat_map(|phrase| &phrase.rows);
        let is_named =
            rows().any(|row| row.kind != RowKind::Unquoted && row.contains(control, naming));
        let mut open = rows().filter(|row| !is_named && !self.reached.contains(&row.name));
        open.find_map(|row| row.near_miss(control, naming))
    }

    /// Returns why a control with the phrase's label is not in the phrase's row, if it is not.
    fn other_row(
        &self,
        phrase: &Phrase,
        control: &Control,
        page: &Observation,
        naming: &RowNaming,
    ) -> Option<String> {
        phrase.rows.iter().filter(|row| !row.contains(control, naming)).find_map(|row| {
            let is_right =
                |other: &Control| other.name == control.name && row.contains(other, naming);
            let is_settled =
                self.reached.contains(&row.name) && !page.controls.iter().any(is_right);
            if is_settled {
                return None;
            }
            // A model can read a row's name from a field in it, which these rules cannot.
            let is_in_field = |other: &Control| {
                other
                    .field
                    .as_ref()
                    .is_some_and(|field| normalize(&field.value) == normalize(&row.name))
                    && other.row == control.row
            };
            let is_elsewhere = row.kind == RowKind::Stated
                && !control.row.is_empty()
                && !page.controls.iter().any(is_in_field);
            let elsewhere =
                || is_elsewhere.then(|| format!("it is not in the \"{}\" row", row.name));
            row.near_miss(control, naming).or_else(elsewhere)
        })
    }

    /// Reports an option that a phrase before `place` asks for, and that has not been chosen.
    fn skipped_option(&self, place: usize, page: &Observation) -> Option<String> {
        let is_shown = |option: &str| {
            page.controls.iter().any(|control| match (&control.field, control.checked) {
                (_, Some(checked)) => checked && normalize(&control.name) == option,
                (Some(field), _) => {
                    normalize(&field.value).split(", ").any(|shown| shown == option)
                }
                _ => control.selected == Some(true) && normalize(&control.name) == option,
            })
        };
        let options = self.phrases[..place].iter().filter(|phrase| phrase.is_option);
        let mut options = options.filter_map(|phrase| phrase.label.as_ref());
        let skipped =
            options.find(|it| !self.reached.contains(*it) && !is_shown(&normalize(it)))?;
        Some(format!("\"{skipped}\" has not been chosen yet; check that the list has that option"))
    }
}
