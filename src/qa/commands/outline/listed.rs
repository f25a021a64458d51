//! One control, as `inspect`, an outline and a planner are shown it.

use serde::Serialize;

use super::lines::quote;
use crate::qa::model::observation::{Control, FieldKind};
use crate::support::text::shorten;

const MOST_OPTIONS: usize = 20;
const SUBMITS: &str = "submits";

/// What a person or a planner needs to know about one control.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct ListedControl {
    role: String,
    label: String,
    /// The control's role, label and context.
    description: String,
    /// A goal that uses this control.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// The key under which a fixture fills this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    fixture_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    options: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    states: Vec<&'static str>,
}

impl ListedControl {
    /// The caller must have redacted `control`.
    pub(crate) fn of(control: &Control) -> Self {
        let label = control.label().unwrap_or_default();
        let field = control.field.as_ref();
        let all_options = field.map_or(&[][..], |field| &field.options);
        let mut options: Vec<_> = all_options.iter().take(MOST_OPTIONS).cloned().collect();
        let unlisted = all_options.len() - options.len();
        if unlisted > 0 {
            options.push(format!("… and {unlisted} more"));
        }
        let states = [
            ("checked", control.checked == Some(true)),
            ("selected", control.selected == Some(true)),
            ("expanded", control.expanded == Some(true)),
            ("collapsed", control.expanded == Some(false)),
            ("disabled", control.disabled),
            ("required", field.is_some_and(|field| field.required)),
            ("invalid", field.is_some_and(|field| field.invalid)),
            ("takes a file", field.is_some_and(|field| field.kind == FieldKind::File)),
            (SUBMITS, control.submits),
            ("draggable", control.draggable),
        ];
        let has_value = |value: &&String| !value.is_empty() && control.checked.is_none();
        Self {
            role: control.role.clone(),
            label: label.to_owned(),
            description: control.describe(),
            goal: None,
            fixture_key: control.fixture_key(),
            value: field.map(|field| &field.value).filter(has_value).map(|it| shorten(it, 120)),
            options,
            states: states
                .into_iter()
                .filter_map(|(name, applies)| applies.then_some(name))
                .collect(),
        }
    }

    /// Returns its value, options and states, as they follow its name in an outline.
    pub(super) fn condition(&self) -> String {
        let value = self.value.as_ref().map(|value| format!(" = {}", quote(value)));
        let options = quote(&self.options.join(" | "));
        let options = (!self.options.is_empty()).then(|| format!(" of {options}"));
        let states: Vec<_> = self.states.iter().copied().filter(|it| *it != SUBMITS).collect();
        let states = (!states.is_empty()).then(|| format!(" [{}]", states.join(", ")));
        [value, options, states].into_iter().flatten().collect()
    }

    /// Returns its description and states, as a line of `inspect`.
    pub(crate) fn headline(&self) -> String {
        if self.states.is_empty() {
            return self.description.clone();
        }
        format!("{}  [{}]", self.description, self.states.join(", "))
    }

    /// Returns what an author needs to use it, if there is anything.
    pub(crate) fn details(&self) -> Option<String> {
        let details = [
            self.goal.as_ref().map(|goal| format!("goal: {goal}")),
            self.fixture_key.as_ref().map(|key| format!("fixture key: {key}")),
            self.value.as_ref().map(|value| format!("value: {value:?}")),
            (!self.options.is_empty()).then(|| format!("options: {}", self.options.join(" | "))),
        ];
        let details: Vec<_> = details.into_iter().flatten().collect();
        (!details.is_empty()).then(|| details.join("; "))
    }
}
