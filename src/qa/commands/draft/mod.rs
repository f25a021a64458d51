//! Writes a contract from the evidence of one journey.

mod drafter;
mod infer;
mod marking;
mod narrowest;
mod template;
mod yaml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use url::Url;

pub(crate) use self::drafter::Drafter;
pub(crate) use self::infer::{Inferred, Observer};
use self::marking::{Entries, Marker, SharedEntries, marked};
use self::template::placeholder;
pub(crate) use self::yaml::inline as to_yaml_line;
use crate::qa::browser::Browser;
use crate::qa::contract::{
    Contract, Mode, Permissions, Place, RUN_ID, Scenario, Step, TextMap, Variables,
};
use crate::qa::decide::passwords;
use crate::qa::model::action::Entry;
use crate::qa::model::observation::Observation;
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::Report;
use crate::qa::run::{Journey, Settings};
use crate::qa::suite::{Options, Prepared};
use crate::support::deadline::Deadline;
use crate::support::redact::Redactor;
use crate::support::text::shorten;

const DEFAULT_FOLDER: &str = "jevqa/drafts";
const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('`', '`')];

/// What to do, and where to write it down.
#[derive(Debug, Clone, Default)]
pub(crate) struct Brief {
    /// A URL, or a path on the base URL.
    pub url: String,
    pub goals: Vec<String>,
    pub fixtures: TextMap,
    pub login: Option<PathBuf>,
    pub name: Option<String>,
    pub out: Option<PathBuf>,
    /// Type every text as it is given, with no run id added.
    pub exact: bool,
}

/// The files that were written.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Drafted {
    pub contract: PathBuf,
    pub policy: PathBuf,
    /// What the reviewer should know. The contract begins with the same notes.
    pub notes: Vec<String>,
    pub left_behind: Vec<String>,
}

/// Performs the goals once, and writes the contract and its policy.
pub(crate) async fn draft(
    brief: &Brief,
    permissions: Permissions,
    options: &Options,
    deadline: &Deadline,
) -> Result<Drafted, Stop> {
    let first_goal = brief.goals.first().ok_or_else(|| Stop::error("give at least one goal"))?;
    let name = brief.name.clone().unwrap_or_else(|| shorten(&without_passwords(first_goal), 80));
    let out =
        brief.out.clone().unwrap_or_else(|| Path::new(DEFAULT_FOLDER).join(slug(&name) + ".yaml"));
    drafter::require_free(&out).map_err(Stop::error)?;
    let steps = brief.goals.iter().map(|goal| Step {
        id: slug(&without_passwords(goal)),
        goal: Some(goal.clone()),
        fixtures: brief.fixtures.clone(),
        ..Step::default()
    });
    let (start_url, login) = (brief.url.clone(), brief.login.clone());
    let plan = Scenario {
        name,
        mode: Mode::Exploratory,
        start_url,
        login,
        steps: steps.collect(),
        ..Scenario::default()
    };
    let contract = Contract::new(plan, options.base_url.as_ref()).map_err(Stop::error)?;
    contract.check_against(&permissions).map_err(Stop::policy)?;
    let Prepared { settings, source } = Prepared::under(permissions.watched(), options)?;
    let browser = Browser::start(&source, deadline).await.map_err(Stop::error)?;
    let (drafter, report) =
        Box::pin(perform(&browser, &contract, &settings, brief.exact, deadline)).await;
    browser.close().await;
    let left: String =
        report.left_behind.iter().map(|made| format!("; left behind: {made}")).collect();
    let drafter = drafter.map_err(|refusal| {
        Stop::of_verdict(refusal.verdict(), format!("{refusal}; nothing was written{left}"))
    })?;
    let base_url: Option<&Url> = options.base_url.as_ref().filter(|_| brief.url.starts_with('/'));
    let drafted = drafter.save(&out, &settings, base_url).map_err(Stop::error)?;
    Ok(Drafted { left_behind: report.left_behind, ..drafted })
}

async fn perform(
    browser: &Browser,
    contract: &Contract,
    settings: &Settings,
    exact: bool,
    deadline: &Deadline,
) -> (Result<Drafter, Stop>, Report) {
    let entries = SharedEntries::default();
    let shared = entries.clone();
    let mut journey = Journey::new(browser, contract, settings, deadline)
        .traced()
        .with_decider(Arc::new(move |inner| Box::new(Marker::new(inner, shared.clone(), !exact))));
    let mut drafter = Drafter::new(contract);
    let drafting = async {
        let mut marked_texts: Vec<String> = Vec::new();
        for (index, planned) in contract.scenario.steps.iter().enumerate() {
            let goal = planned.goal.as_deref().unwrap_or_default();
            // A later goal that names what was typed means this run's record.
            let goal =
                marked_texts.iter().fold(goal.to_owned(), |goal, text| mark_quoted(&goal, text));
            let step = Step { goal: Some(goal), ..planned.clone() };
            let result = journey.take(&step, Place::Step(index)).await.cloned().unwrap_or_default();
            if !result.status.is_success() || result.actions.is_empty() {
                let cause = result
                    .note
                    .as_deref()
                    .unwrap_or("it led to no action; name the control to use");
                let nearest: Vec<_> =
                    result.candidates.iter().map(|one| one.target.as_str()).collect();
                let nearest = if nearest.is_empty() {
                    String::new()
                } else {
                    format!(" (nearest: {})", nearest.join("; "))
                };
                return Err(Stop::of_verdict(
                    result.status.max(Verdict::Blocked),
                    format!("goal {}: {cause}{nearest}", index + 1),
                ));
            }
            let entries = std::mem::take(&mut *entries.lock());
            marked_texts.extend(entries.marked.iter().map(|(_, text)| text.clone()));
            let step = as_performed(step, entries, journey.redactor());
            drafter.add(&mut journey, &step, &result).await;
        }
        Ok(())
    };
    let outcome = drafting.await.map(|()| drafter);
    (outcome, journey.finish().await)
}

/// The step with only the fixtures that it used, and with the mark where it was typed.
fn as_performed(mut step: Step, entries: Entries, redactor: &Redactor) -> Step {
    let all = step.clone();
    let may_have_checked = |key: &String| entries.has_checked && !redactor.is_secret_name(key);
    step.fixtures
        .retain(|key, _| entries.used.contains(key) || may_have_checked(key) || all.uses(key));
    match entries.marked {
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

fn mark_quoted(goal: &str, text: &str) -> String {
    let marked = marked(text, &placeholder(RUN_ID));
    QUOTES.iter().fold(goal.to_owned(), |goal, (open, close)| {
        goal.replace(&format!("{open}{text}{close}"), &format!("{open}{marked}{close}"))
    })
}

/// A goal as it may stand in the name of a file, a contract or a step.
fn without_passwords(goal: &str) -> String {
    let step = Step { goal: Some(goal.to_owned()), ..Step::default() };
    let found = passwords(&step, &Variables::default(), &Observation::default());
    found
        .iter()
        .fold(goal.to_owned(), |goal, it| replace_quoted(&goal, it.expose(), "the password"))
}

/// Puts `words` in the place of each quotation of `text`, and of its quotation marks.
fn replace_quoted(goal: &str, text: &str, words: &str) -> String {
    QUOTES.iter().fold(goal.to_owned(), |goal, (open, close)| {
        goal.replace(&format!("{open}{text}{close}"), words)
    })
}

/// A short name for a goal: its last quoted label, which is usually what commits it.
fn slug(goal: &str) -> String {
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
