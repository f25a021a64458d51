//! Lists the controls that a decider would be offered, so that an author can see what to write.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::outline::{ListedControl, entries_of, observe_when_drawn};
use crate::qa::contract::{Place, Scenario, Selector, Step};
use crate::qa::decide::goal_for;
use crate::qa::model::observation::{Control, Observation};
use crate::qa::model::stop::Stop;
use crate::qa::run::{Engine, RunOptions, ScenarioRun, Settings};
use crate::support::deadline::Deadline;
use crate::support::text::one_line;

/// Each goal is tried against the whole page, so only the first controls of a long page get one.
const MOST_GOALS: usize = 200;

/// The page to inspect.
#[derive(Debug, Clone, Default)]
pub(crate) struct InspectRequest {
    /// A URL, or a path on the base URL.
    pub url: String,
    pub login: Option<PathBuf>,
    pub scope: Option<Selector>,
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
    #[serde(skip)]
    control_lines: Vec<String>,
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}  {}", self.url, one_line(&self.title))?;
        if let Some(name) = &self.modal {
            writeln!(out, "The dialog \"{name}\" is open, and only its controls count.")?;
        }
        for (kind, texts) in [("Heading", &self.headings), ("Alert", &self.alerts)] {
            for text in texts {
                writeln!(out, "{kind}: {}", one_line(text))?;
            }
        }
        for line in &self.control_lines {
            writeln!(out, "{}", one_line(line))?;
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
    let scenario = Scenario {
        name: "inspect".to_owned(),
        start_url: request.url.clone(),
        login: request.login.clone(),
        ..Scenario::default()
    };
    let engine = Engine::new(settings)?;
    let options = RunOptions::exploring(scenario, settings.base_url.as_ref())?;
    let mut run = engine.open(options, deadline).await?;
    let observed =
        Box::pin(look_after_goals(&mut run, &request.goals, request.scope.as_ref())).await;
    let redactor = run.redactor().clone();
    Box::pin(run.finish()).await;
    engine.close().await;

    let page = observed.map_err(|stop| stop.redacted(&redactor))?;
    let redacted: Vec<_> = page.controls.iter().map(|it| it.redacted(&redactor)).collect();
    let list = |(index, control): (usize, &Control)| {
        let mut listed = ListedControl::of(&redacted[index]);
        let goal = if index < MOST_GOALS { goal_for(control, &page) } else { None };
        listed.goal = goal.map(|goal| redactor.text(&goal));
        listed
    };
    let controls: Vec<_> = page.controls.iter().enumerate().map(list).collect();
    Ok(Listing {
        url: redactor.url(&page.url),
        title: redactor.text(&page.title),
        modal: page.modal.as_ref().map(|name| redactor.text(name)),
        headings: page.headings.iter().map(|text| redactor.text(text)).collect(),
        alerts: page.alerts.iter().map(|text| redactor.text(text)).collect(),
        control_lines: control_lines(&redacted, &controls),
        controls,
    })
}

/// Gives a row one line. One goal for each list shows how to name its rows.
fn control_lines(controls: &[Control], listed: &[ListedControl]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut follows_row = false;
    for entry in entries_of(controls) {
        let own = &listed[entry.controls.clone()];
        let (line, details) = match (&entry.row, own) {
            (None, [only]) => (only.headline(), only.details()),
            _ => {
                let last = own.last().filter(|_| !follows_row);
                (entry.line(), last.and_then(ListedControl::details))
            }
        };
        follows_row = entry.row.is_some();
        lines.push(format!("  {line}"));
        lines.extend(details.map(|details| format!("      {details}")));
    }
    lines
}

async fn look_after_goals(
    run: &mut ScenarioRun,
    goals: &[String],
    scope: Option<&Selector>,
) -> Result<Observation, Stop> {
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
    observe_when_drawn(run, scope).await
}
