//! A recording identifies a control by its role, label and context, and never by its position.

use serde::{Deserialize, Serialize};

use super::pattern::{Pattern, Wildcards, filled_in, with_placeholders, with_wildcards};
use crate::qa::decide::Task;
use crate::qa::language::vocabulary::{DESTRUCTIVE, Term, content};
use crate::qa::model::observation::{Control, FieldKind, Observation};
use crate::support::redact::Redactor;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordedTarget {
    role: String,
    label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    form: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dialog: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame: Option<String>,
}

fn label(control: &Control) -> &str {
    control.label().unwrap_or(&control.hint)
}

fn group(control: &Control) -> &str {
    control.field.as_ref().map_or("", |field| &field.group)
}

impl RecordedTarget {
    /// Returns the loosest description that fits `control` and nothing else on the page.
    pub(super) fn of(control: &Control, page: &Observation, task: &Task) -> Self {
        let has_same_label =
            |other: &&Control| other.role == control.role && label(other) == label(control);
        let has_duplicates = page.controls.iter().filter(has_same_label).count() > 1;
        let control = &control.redacted(&task.redactor);
        let row = with_placeholders(&control.row, task);
        let is_of_this_run = row != control.row;
        let own = content(label(control));
        let said = content(&task.goal);
        let in_row = content(&control.row);
        let is_typed_into = |other: &&Control| {
            other.field.as_ref().is_some_and(|field| field.kind == FieldKind::Text)
        };
        let fields = page.controls.iter().filter(is_typed_into);
        let of_fields: Vec<_> = fields.flat_map(|field| content(&field.name)).collect();
        let is_named = said.iter().any(|word| {
            let has = |terms: &[_]| has_stem(terms, &word.stem);
            has(&in_row) && !has(&own) && !has(&of_fields)
        });
        // The text around a lone button changes freely. It matters where it says which record is meant.
        let destroys = own.iter().any(|term| DESTRUCTIVE.has(&term.text));
        let keeps_row = has_duplicates || is_of_this_run || is_named || destroys;
        let describe = |wildcards: Wildcards| {
            let text =
                |text: &str| with_wildcards(&with_placeholders(text, task), wildcards, &task.goal);
            let unless_empty = |part: &str| (!part.is_empty()).then(|| text(part));
            let has_count = label(control).ends_with(')') || is_of_this_run;
            let label_wildcards = if has_count || wildcards == Wildcards::Nothing {
                wildcards
            } else {
                Wildcards::Times
            };
            Self {
                role: control.role.clone(),
                label: with_wildcards(
                    &with_placeholders(label(control), task),
                    label_wildcards,
                    &task.goal,
                ),
                row: if keeps_row && !control.is_row { unless_empty(&control.row) } else { None },
                group: unless_empty(group(control)),
                form: unless_empty(&control.form),
                dialog: control.dialog.as_deref().map(text),
                frame: control.frame.as_deref().map(text),
            }
        };
        let numbers_may_change = is_of_this_run || !(has_duplicates || destroys);
        let choices = numbers_may_change
            .then_some(Wildcards::TimesAndNumbers)
            .into_iter()
            .chain([Wildcards::Times]);
        let is_only = |target: &Self| matches!(target.find(page, task)[..], [only] if only.node == control.node);
        choices.map(describe).find(is_only).unwrap_or_else(|| describe(Wildcards::Nothing))
    }

    pub(super) fn find<'a>(&self, page: &'a Observation, task: &Task) -> Vec<&'a Control> {
        let pattern = |text: &str| Pattern::new(text, &task.variables);
        let or_empty = |text: &Option<String>| pattern(text.as_deref().unwrap_or_default());
        let wanted = pattern(&self.label);
        let row = self.row.as_deref().map(pattern);
        let in_group = or_empty(&self.group);
        let form = or_empty(&self.form);
        let dialog = or_empty(&self.dialog);
        let frame = or_empty(&self.frame);
        let fits = |pattern: &Pattern, text: &str| {
            pattern.matches(text) || pattern.matches(&task.redactor.text(text))
        };
        let is_in = |recorded: &Option<String>, pattern, actual: &Option<String>| {
            recorded.is_some() == actual.is_some()
                && fits(pattern, actual.as_deref().unwrap_or_default())
        };
        let is_match = |control: &&Control| {
            // Chrome takes an anchor with a click handler and no address for a link.
            let was_clickable = control.role == "link" && control.href.is_empty();
            (control.role == self.role || (was_clickable && self.role == "clickable"))
                && fits(&wanted, label(control))
                && row.as_ref().is_none_or(|row| fits(row, &control.row))
                && fits(&in_group, group(control))
                // A form that has no name cannot contradict the recorded one.
                && (fits(&form, &control.form) || (control.form.is_empty() && control.form_id.is_some()))
                && is_in(&self.dialog, &dialog, &control.dialog)
                && is_in(&self.frame, &frame, &control.frame)
        };
        let mut found: Vec<_> = page.controls.iter().filter(is_match).collect();
        found.dedup_by(|one, other| {
            one.href == other.href
                && one.row == other.row
                && one.href.starts_with("http")
                && !one.href.contains('#')
                && one.href != page.url
        });
        found
    }

    /// Hides what the run found to be a secret only after it had acted on this control.
    pub(super) fn hide_secrets(&mut self, redactor: &Redactor) {
        let Self { role: _, label, row, group, form, dialog, frame } = self;
        for text in [row, group, form, dialog, frame].into_iter().flatten().chain([label]) {
            *text = redactor.known_secrets(text);
        }
    }

    pub(super) fn is_option(&self) -> bool {
        self.role == "option"
    }

    pub(super) fn label(&self, task: &Task) -> String {
        filled_in(&self.label, &task.variables)
    }

    pub(super) fn describe(&self, task: &Task) -> String {
        let text = |text: &String| filled_in(text, &task.variables);
        let control = Control {
            role: self.role.clone(),
            name: text(&self.label),
            row: self.row.as_ref().map(text).unwrap_or_default(),
            form: self.form.as_ref().map(text).unwrap_or_default(),
            dialog: self.dialog.as_ref().map(text),
            frame: self.frame.as_ref().map(text),
            ..Control::default()
        };
        control.describe()
    }
}

fn has_stem(terms: &[Term], stem: &str) -> bool {
    terms.iter().any(|term| term.stem == stem)
}
