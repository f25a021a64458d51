//! Lists the controls that a decider would be offered, so that an author can see what to write.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::qa::browser::ScopedObservation;
use crate::qa::contract::{Place, Scenario, Selector, Step};
use crate::qa::decide::goal_for;
use crate::qa::model::observation::{Control, FieldKind};
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::run::{Engine, RunOptions, ScenarioRun, Settings};
use crate::support::deadline::Deadline;
use crate::support::text::shorten;

const MOST_OPTIONS: usize = 20;
/// Each goal is tried against the whole page, so only the first controls of a long page get one.
const MOST_GOALS: usize = 200;
const STILL_TIME: Duration = Duration::from_millis(300);

/// The page to inspect.
#[derive(Debug, Clone, Default)]
pub(crate) struct InspectRequest {
    /// A URL, or a path on the base URL.
    pub url: String,
    pub login: Option<PathBuf>,
    /// A CSS selector, as in a step's `scope`.
    pub scope: Option<String>,
    /// Each is carried out in turn before the page is read.
    pub goals: Vec<String>,
}

/// A page's controls. Every text in it has been redacted.
#[derive(Debug, Serialize)]
pub(crate) struct Listing {
    url: String,
    title: String,
    /// The name of the open modal dialog. If there is one, only its controls are listed.
    modal: Option<String>,
    headings: Vec<String>,
    /// The texts of the alerts and status messages.
    alerts: Vec<String>,
    controls: Vec<ListedControl>,
}

/// What a person or a planner needs to know about one control.
#[derive(Debug, Clone, Serialize)]
pub(super) struct ListedControl {
    role: String,
    label: String,
    /// The control's role, label and context.
    description: String,
    /// A goal that uses this control.
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<String>,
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
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}  {}", self.url, self.title)?;
        if let Some(name) = &self.modal {
            writeln!(out, "The dialog \"{name}\" is open, and only its controls count.")?;
        }
        for (kind, texts) in [("Heading", &self.headings), ("Alert", &self.alerts)] {
            for text in texts {
                writeln!(out, "{kind}: {text}")?;
            }
        }
        for entry in &self.controls {
            let states = if entry.states.is_empty() {
                String::new()
            } else {
                format!("  [{}]", entry.states.join(", "))
            };
            writeln!(out, "  {}{states}", entry.description)?;
            let details = [
                entry.goal.as_ref().map(|goal| format!("goal: {goal}")),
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

/// Opens the page within the policy, and sends it no input but that of the request's goals.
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
    let observed = Box::pin(look_after_goals(&mut run, &request.goals, scope.as_ref())).await;
    let redactor = run.redactor().clone();
    Box::pin(run.finish()).await;
    engine.close().await;

    let observed = observed.map_err(|stop| stop.redacted(&redactor))?;
    if scope.is_some() && observed.scopes != 1 {
        let reason = format!("the scope matches {} elements, and must match one", observed.scopes);
        return Err(Stop::new(Cause::Scope, reason));
    }
    let page = observed.page;
    let listed = |(index, control): (usize, &Control)| {
        let goal = if index < MOST_GOALS { goal_for(control, &page) } else { None };
        let goal = goal.map(|goal| redactor.text(&goal));
        ListedControl { goal, ..ListedControl::of(&control.redacted(&redactor)) }
    };
    Ok(Listing {
        url: redactor.url(&page.url),
        title: redactor.text(&page.title),
        modal: page.modal.as_ref().map(|name| redactor.text(name)),
        headings: page.headings.iter().map(|text| redactor.text(text)).collect(),
        alerts: page.alerts.iter().map(|text| redactor.text(text)).collect(),
        controls: page.controls.iter().enumerate().map(listed).collect(),
    })
}

async fn look_after_goals(
    run: &mut ScenarioRun,
    goals: &[String],
    scope: Option<&Selector>,
) -> Result<ScopedObservation, Stop> {
    for (index, goal) in goals.iter().enumerate() {
        let step =
            Step { id: format!("goal-{}", index + 1), goal: Some(goal.clone()), ..Step::default() };
        if let Some(stop) = run.run_step(&step, Place::Step(index)).await.stop {
            return Err(Stop {
                cause: stop.cause,
                reason: stop.reason,
                candidates: stop.candidates,
            });
        }
    }
    // An app may draw itself well after it has loaded, and show only a spinner until then.
    let ends = Instant::now() + run.contract().scenario.limits.input_timeout_seconds.duration();
    let mut last = run.observe(scope).await?;
    loop {
        tokio::time::sleep(STILL_TIME).await;
        let now = run.observe(scope).await?;
        let is_loading = |line: &str| line.to_lowercase().starts_with("loading");
        let is_drawn = !now.page.controls.is_empty() && !now.page.text.lines().any(is_loading);
        if (is_drawn && now.page.controls.len() == last.page.controls.len())
            || Instant::now() > ends
        {
            return Ok(now);
        }
        last = now;
    }
}
