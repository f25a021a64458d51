//! Writes a contract from the evidence of one run.

mod drafter;
mod edits;
mod infer;
mod inferred;
mod marking;
mod narrowest;
mod probe;
mod quotes;
mod records;
mod removal;
mod template;
mod writes;
mod yaml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::drafter::{Drafted, Drafter, relative, require_free};
pub(crate) use self::edits::{changes_record, earlier_name};
pub(crate) use self::infer::CheckInferrer;
pub(crate) use self::inferred::Inferred;
use self::marking::{MarkerHooks, StepInputs};
pub(crate) use self::marking::{is_words, marked, takes_free_text};
use self::quotes::{QUOTES, replace_quoted};
pub(crate) use self::removal::{removes, try_removal};
use self::template::placeholder;
pub(crate) use self::template::{is_volatile, without_blanks};
pub(crate) use self::yaml::{inline as to_yaml_line, to_yaml};
use crate::qa::contract::{
    Contract, Mode, Permissions, Place, RUN_ID, Scenario, Step, TextMap, Variables,
};
use crate::qa::decide::passwords;
use crate::qa::model::action::Entry;
use crate::qa::model::observation::Observation;
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::run::{Engine, RunOptions, ScenarioRun, Settings, StepOutcome};
use crate::support::deadline::Deadline;
use crate::support::redact::Redactor;
use crate::support::text::shorten;

pub(crate) const DEFAULT_FOLDER: &str = "jevqa/drafts";

/// The goals to perform, and where to save the draft.
#[derive(Debug, Clone, Default)]
pub(crate) struct DraftRequest {
    /// A URL, or a path on the base URL.
    pub url: String,
    pub goals: Vec<String>,
    pub fixtures: TextMap,
    pub login: Option<PathBuf>,
    pub name: Option<String>,
    pub out: Option<PathBuf>,
    /// If true, every text is typed as given, with no run id added.
    pub exact: bool,
}

/// Performs the goals once, and writes the contract and its policy.
pub(crate) async fn draft(
    request: &DraftRequest,
    permissions: Permissions,
    settings: &Settings,
    deadline: &Deadline,
) -> Result<Drafted, Stop> {
    let first_goal = request.goals.first().ok_or_else(|| Stop::error("give at least one goal"))?;
    let name = request.name.clone().unwrap_or_else(|| shorten(&without_passwords(first_goal), 80));
    let out = request
        .out
        .clone()
        .unwrap_or_else(|| Path::new(DEFAULT_FOLDER).join(slug(&name) + ".yaml"));
    require_free(&out).map_err(Stop::error)?;
    let steps = request.goals.iter().map(|goal| Step {
        id: slug(&without_passwords(goal)),
        goal: Some(goal.clone()),
        fixtures: request.fixtures.clone(),
        ..Step::default()
    });
    let scenario = Scenario {
        name,
        mode: Mode::Exploratory,
        start_url: request.url.clone(),
        login: request.login.clone(),
        steps: steps.collect(),
        ..Scenario::default()
    };
    let contract = Contract::new(scenario, settings.base_url.as_ref()).map_err(Stop::error)?;
    let engine = Engine::with_permissions(settings, permissions.watched())?;
    let marking = Arc::new(MarkerHooks::new(!request.exact));
    let options =
        RunOptions { hooks: marking.clone(), keeps_evidence: true, ..RunOptions::new(contract) };
    let mut run = engine.open(options, deadline).await?;
    let drafter = Box::pin(perform_goals(&mut run, &marking)).await;
    let left_behind = Box::pin(run.finish()).await.report.left_behind;
    engine.close_chrome().await;

    let drafter = drafter.map_err(|stop| {
        let left: String = left_behind.iter().map(|it| format!("; left behind: {it}")).collect();
        Stop::new(stop.cause, format!("{stop}; nothing was written{left}"))
    })?;
    let base_url = if request.url.starts_with('/') { settings.base_url.as_ref() } else { None };
    let left_behind = if drafter.has_cleaned_up() { Vec::new() } else { left_behind };
    let drafted = drafter.save(&out, &engine, base_url).map_err(Stop::error)?;
    Ok(Drafted { left_behind, ..drafted })
}

async fn perform_goals(run: &mut ScenarioRun, marking: &MarkerHooks) -> Result<Drafter, Stop> {
    let mut drafter = Drafter::new(run.contract());
    let mut marked_texts: Vec<String> = Vec::new();
    for (index, planned) in run.contract().scenario.steps.clone().into_iter().enumerate() {
        // A later goal that quotes a typed text refers to this run's record, so it needs the run id
        // too.
        let goal = planned.goal.clone().unwrap_or_default();
        let goal = marked_texts.iter().fold(goal, |goal, text| mark_quoted(&goal, text));
        let step = Step { goal: Some(goal), ..planned };
        let outcome = run.run_step(&step, Place::Step(index)).await;
        ensure_performed(&outcome, index + 1)?;
        let inputs = marking.take_inputs();
        marked_texts.extend(inputs.marked.iter().map(|(_, text)| text.clone()));
        let step = as_performed(step, inputs, run.redactor());
        drafter.add(run, &step, &outcome).await;
    }
    drafter.add_cleanup(run).await;
    Ok(drafter)
}

fn ensure_performed(outcome: &StepOutcome, number: usize) -> Result<(), Stop> {
    let stop = match &outcome.stop {
        Some(stop) => stop.clone(),
        None if outcome.actions.is_empty() => {
            Stop::new(Cause::UnclearGoal, "it led to no action; name the control to use")
        }
        None => return Ok(()),
    };
    let mut reason = format!("goal {number}: {}", stop.reason);
    if !stop.candidates.is_empty() {
        let nearest: Vec<_> = stop.candidates.iter().map(|it| it.target.as_str()).collect();
        reason += &format!(" (nearest: {})", nearest.join("; "));
    }
    // A draft gives no verdict on the app, so a failure only keeps it from being written.
    let cause = if stop.cause == Cause::FailedCheck { Cause::MissingEvidence } else { stop.cause };
    Err(Stop::new(cause, reason))
}

/// Returns the step with only the fixtures that it used, and with the run id added where it was
/// typed.
fn as_performed(mut step: Step, inputs: StepInputs, redactor: &Redactor) -> Step {
    let original = step.clone();
    let may_have_checked = |key: &String| inputs.has_checked && !redactor.is_secret_name(key);
    step.fixtures
        .retain(|key, _| inputs.used.contains(key) || may_have_checked(key) || original.uses(key));
    match inputs.marked {
        Some((Entry::Input(key), _)) => {
            step.fixtures.entry(key).and_modify(|text| *text = marked(text, &placeholder(RUN_ID)));
        }
        Some((Entry::Literal(_), text)) => {
            step.goal = step.goal.map(|goal| mark_quoted(&goal, &text))
        }
        None => {}
    }
    step
}

/// Adds the run id's placeholder to each quotation of `text` in the goal.
fn mark_quoted(goal: &str, text: &str) -> String {
    let marked = marked(text, &placeholder(RUN_ID));
    QUOTES.iter().fold(goal.to_owned(), |goal, (open, close)| {
        goal.replace(&format!("{open}{text}{close}"), &format!("{open}{marked}{close}"))
    })
}

/// Removes passwords from a goal, so that it can name a file, a contract or a step.
fn without_passwords(goal: &str) -> String {
    let step = Step { goal: Some(goal.to_owned()), ..Step::default() };
    let found = passwords(&step, &Variables::default(), &Observation::default());
    found
        .iter()
        .fold(goal.to_owned(), |goal, it| replace_quoted(&goal, it.expose(), "the password"))
}

/// Returns a short name for a goal. It uses the last quoted label, which is usually the submit
/// button.
pub(crate) fn slug(goal: &str) -> String {
    let clause = goal.rsplit_once(" in the \"").map_or(goal, |(before, _)| before);
    let label =
        clause.split(['"', '“', '”']).skip(1).step_by(2).last().unwrap_or(goal).to_lowercase();
    let words: Vec<_> = label
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(5)
        .collect();
    if words.is_empty() { "step".into() } else { words.join("-").chars().take(40).collect() }
}
