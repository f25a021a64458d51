//! Lists the controls that a decider would be offered, so that an author can see what to write.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::qa::contract::{Scenario, Selector};
use crate::qa::model::observation::{Control, FieldKind};
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::run::{Engine, RunOptions, Settings};
use crate::support::deadline::Deadline;
use crate::support::text::shorten;

const MOST_OPTIONS: usize = 20;

/// The page to inspect.
#[derive(Debug, Clone, Default)]
pub(crate) struct InspectRequest {
    /// A URL, or a path on the base URL.
    pub url: String,
    pub login: Option<PathBuf>,
    /// A CSS selector, as in a step's `scope`.
    pub scope: Option<String>,
}

/// A page's controls. Every text in it has been redacted.
#[derive(Debug, Serialize)]
pub(crate) struct Listing {
    url: String,
    title: String,
    /// The name of the open modal dialog. If there is one, only its controls are listed.
    modal: Option<String>,
    controls: Vec<ListedControl>,
}

/// What a person or a planner needs to know about one control.
#[derive(Debug, Clone, Serialize)]
pub(super) struct ListedControl {
    role: String,
    label: String,
    /// The control's role, label and context.
    description: String,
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
    pub(super) fn of(control: &Control) -> Self {
        let label = control.label().unwrap_or_default();
        let field = control.field.as_ref();
        let fixture_key = field.and_then(|field| {
            let label = if field.kind == FieldKind::Radio { &field.group } else { label };
            let keys = [label.trim_end_matches([' ', ':', '*']), &field.name, &field.id];
            keys.into_iter().find(|key| !key.is_empty()).map(str::to_owned)
        });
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
            ("submits", control.submits),
            ("draggable", control.draggable),
        ];
        let has_value = |value: &&String| !value.is_empty() && control.checked.is_none();
        Self {
            role: control.role.clone(),
            label: label.to_owned(),
            description: control.describe(),
            fixture_key,
            value: field.map(|field| &field.value).filter(has_value).map(|it| shorten(it, 120)),
            options,
            states: states
                .into_iter()
                .filter_map(|(name, applies)| applies.then_some(name))
                .collect(),
        }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}  {}", self.url, self.title)?;
        if let Some(name) = &self.modal {
            writeln!(out, "The dialog \"{name}\" is open, and only its controls count.")?;
        }
        for entry in &self.controls {
            let states = if entry.states.is_empty() {
                String::new()
            } else {
                format!("  [{}]", entry.states.join(", "))
            };
            writeln!(out, "  {}{states}", entry.description)?;
            let details = [
                entry.fixture_key.as_ref().map(|key| format!("fixture key: {key}")),
                entry.value.as_ref().map(|value| format!("value: {value:?}")),
                (!entry.options.is_empty())
                    .then(|| format!("options: {}", entry.options.join(" | "))),
            ];
            let details: Vec<_> = details.into_iter().flatten().collect();
            if !details.is_empty() {
                writeln!(out, "      {}", details.join("; "))?;
            }
        }
        write!(out, "Controls: {}", self.controls.len())
    }
}

/// Opens the page within the policy, and sends it no input.
pub(crate) async fn inspect(
    request: &InspectRequest,
    settings: &Settings,
    deadline: &Deadline,
) -> Result<Listing, Stop> {
    let scope = request.scope.clone().map(|css| Selector { css: Some(css), ..Selector::default() });
    let scenario = Scenario {
        name: "inspect".to_owned(),
        start_url: request.url.clone(),
        login: request.login.clone(),
        ..Scenario::default()
    };
    let engine = Engine::new(settings)?;
    let options = RunOptions::exploring(scenario, settings.base_url.as_ref())?;
    let mut run = engine.open(options, deadline).await?;
    let observed = Box::pin(run.observe(scope.as_ref())).await;
    let redactor = run.redactor().clone();
    Box::pin(run.finish()).await;
    engine.close().await;

    let observed = observed.map_err(|stop| stop.redacted(&redactor))?;
    if scope.is_some() && observed.scopes != 1 {
        let reason = format!("the scope matches {} elements, and must match one", observed.scopes);
        return Err(Stop::new(Cause::Scope, reason));
    }
    let page = observed.page;
    Ok(Listing {
        url: redactor.url(&page.url),
        title: redactor.text(&page.title),
        modal: page.modal.map(|name| redactor.text(&name)),
        controls: page
            .controls
            .iter()
            .map(|it| ListedControl::of(&it.redacted(&redactor)))
            .collect(),
    })
}
