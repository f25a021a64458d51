//! The done gate: the project's commands and browser contracts, which a run cannot weaken.

mod browser;
mod definitions;
mod examples;
mod held;
mod kinds;
mod locked;
mod parts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;

pub(super) use self::browser::{qa_policy, run_tool};
use self::held::Held;
pub(super) use self::locked::{put_back_changes, review_changes};
use super::approval::Approval;
use super::checkpoint::{Change, Owner};
use super::event::{CheckResult, Decision, Event, Status};
use super::permit::{ask_person, permit_checks};
use super::run::{Halt, Run};
use super::sensitivity::Tier;
use super::tools::shell::{self, Job, Reach};
use super::tools::{Outcome, ToolName, clip};
use crate::jev::{Question, Questions};
use crate::support::text::list;
use crate::support::text::shorten;

const EVIDENCE_CHARACTERS: usize = 4_000;
const AS_THEY_WERE: &str = " (with the tests as they were)";

/// What defined the checks when the run began.
#[derive(Default)]
pub(super) struct Baseline {
    contracts: Vec<PathBuf>,
    pub(super) locked: BTreeSet<PathBuf>,
    held: Held,
}

impl Baseline {
    /// Also takes the run's first checkpoint.
    pub(super) fn take(run: &Run) -> Result<(Self, Owner)> {
        let (core, gate) = (&run.core, &run.core.settings.gate);
        let contracts = browser::discover(&core.workspace, &gate.contracts)
            .context("cannot use gate.contracts")?;
        let locked = locked::paths(core, &contracts)?;
        let mut held = Held::default();
        if !gate.commands.is_empty() {
            core.checkpoints.take()?;
            held = Held::find(core)?;
        }
        let watched = Vec::from_iter(held.definitions.files.iter().cloned());
        let owner = core.checkpoints.begin_run(run.id(), &run.goal(), &locked, &watched)?;
        Ok((Self { contracts, locked: locked.into_iter().collect(), held }, owner))
    }
}

/// Runs every check, and returns why the run is not done, if it is not.
pub(super) async fn refusal(run: &Run) -> Result<Option<String>, Halt> {
    run.aside(|run| run.core.checkpoints.take()).await??;
    let mut notes: Vec<_> = review_changes(run).await?.into_iter().collect();
    run.state().checks.clear();
    if let Some(why) = permit_checks(run).await? {
        return Err(Halt::new(Status::Blocked, format!("the checks cannot run: {why}")));
    }
    let baseline = run.baseline();
    let stamps = baseline.held.stamps();
    // A check may write files of its own, so what the author changed is found first.
    let authored = baseline.held.to_put_back(&run.core, &baseline.locked)?;
    run_commands(run, "", &mut notes).await?;
    run_contracts(run, &mut notes).await?;
    let mut rewritten = differing(&stamps, &baseline.held.stamps());
    let mut failures = failures(run, 0);
    if failures.is_empty() {
        let mut changes = baseline.held.to_put_back(&run.core, &baseline.locked)?;
        // What a check itself creates is no change to the checks.
        changes.retain(|it| it.new.is_some() || authored.iter().any(|other| other.path == it.path));
        let first = run.state().checks.len();
        if !changes.is_empty() {
            rewritten = check_as_they_were(run, &changes, &mut notes).await?;
        }
        failures = self::failures(run, first);
        let names = |paths: &[PathBuf]| {
            list(&Vec::from_iter(paths.iter().map(|it| run.core.workspace.name(it))))
        };
        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let doubt = if !failures.is_empty() {
            Some(format!("they pass only with the changes to {}", names(&paths)))
        } else {
            (!rewritten.is_empty()).then(|| format!("running them rewrote {}", names(&rewritten)))
        };
        if let Some(doubt) = doubt {
            match ask_to_accept(run, &changes, &doubt).await? {
                None => {
                    run.state().checks.truncate(first);
                    failures.clear();
                }
                Some(why) => failures.insert(0, format!(
                    "The checks were weakened: {doubt}, and {why}. Make them pass as they were, or \
                     call blocked and say why they must change."
                )),
            }
        }
    }
    if failures.is_empty() {
        let checks = run.state().checks.clone();
        return Ok(veto(run, &checks).await);
    }
    notes.extend(failures);
    Ok(Some(format!("Not done: the checks do not pass.\n{}", notes.join("\n\n"))))
}

fn differing<V: PartialEq>(
    before: &BTreeMap<PathBuf, V>,
    after: &BTreeMap<PathBuf, V>,
) -> Vec<PathBuf> {
    let changed = before.iter().filter(|(path, stamp)| after.get(*path) != Some(stamp));
    changed.map(|(path, _)| path.clone()).collect()
}

/// The evidence of each failed check, from the `first` on.
fn failures(run: &Run, first: usize) -> Vec<String> {
    let state = run.state();
    let failed = state.checks[first..].iter().filter(|check| !check.passed);
    failed.map(|check| format!("`{}` failed:\n{}", check.name, check.evidence)).collect()
}

/// Runs the checks again with the held files put back for a while. Returns those that it rewrote.
async fn check_as_they_were(
    run: &Run,
    changes: &[Change],
    notes: &mut Vec<String>,
) -> Result<Vec<PathBuf>, Halt> {
    let (baseline, checkpoints) = (run.baseline(), &run.core.checkpoints);
    // A locked file differs only if it may be a person's edit after a kill, so a person must say.
    let exchange = if changes.iter().any(|change| baseline.locked.contains(&change.path)) {
        Err(anyhow::anyhow!("a protected file changed around the time that a run was killed"))
    } else {
        checkpoints.begin_exchange(run.id(), changes)
    };
    let exchange = match exchange {
        Ok(exchange) => exchange,
        Err(error) => {
            conclude(run, AS_THEY_WERE.trim(), Instant::now(), false, &format!("{error:#}"));
            return Ok(Vec::new());
        }
    };
    baseline.held.backdate_programs(&run.core, changes);
    let stamps = baseline.held.stamps();
    let outcome = run_commands(run, AS_THEY_WERE, notes).await;
    let rewritten = differing(&stamps, &baseline.held.stamps());
    checkpoints.end_exchange(run.id(), exchange)?.iter().for_each(|note| run.notice(note));
    outcome.map(|()| rewritten)
}

/// Returns why the changes do not stand, if they do not.
async fn ask_to_accept(
    run: &Run,
    put_back: &[Change],
    doubt: &str,
) -> Result<Option<String>, Halt> {
    let checkpoints = &run.core.checkpoints;
    let made = put_back.iter().map(|it| Change {
        path: it.path.clone(),
        old: it.new.clone(),
        new: it.old.clone(),
    });
    let diff: String = made.map(|change| checkpoints.describe(&change)).collect();
    let reason = format!("{doubt}; yes accepts that as done");
    let refusal =
        ask_person(run, Approval::of_checks("the checks".into(), run.core.clean(&diff), &reason))
            .await?;
    if refusal.is_none() {
        checkpoints.accept(put_back.iter().map(|change| change.path.as_path()))?;
    }
    Ok(refusal)
}

async fn run_commands(run: &Run, suffix: &str, notes: &mut Vec<String>) -> Result<(), Halt> {
    let settings = &run.core.settings.gate;
    let limit = Duration::from_secs(settings.timeout_seconds);
    for command in &settings.commands {
        let started = Instant::now();
        let job = Job { command, folder: run.core.workspace.root(), limit, reach: Reach::Confined };
        let ended = shell::execute(run, job).await?;
        run.deadline.check()?;
        // A check runs the project's code, which could rewrite the check while it runs.
        let rewritten = put_back_changes(run)?;
        let passed = ended.code == Some(0) && rewritten.is_none();
        conclude(run, &format!("{command}{suffix}"), started, passed, &ended.report());
        notes.extend(rewritten);
    }
    Ok(())
}

async fn run_contracts(run: &Run, notes: &mut Vec<String>) -> Result<(), Halt> {
    let settings = &run.core.settings.gate;
    if settings.contracts.is_empty() {
        return Ok(());
    }
    let (started, deadline) =
        (Instant::now(), run.deadline.within(Duration::from_secs(settings.timeout_seconds)));
    let outcome = match browser::contracts_now(run) {
        Ok(contracts) => browser::check(run, &contracts, &deadline)
            .await
            .map(|it| (it.outcome == Outcome::Ok, it.text)),
        Err(error) => Err(error),
    };
    run.deadline.check()?;
    let (passed, evidence) = outcome.unwrap_or_else(|error| (false, format!("{error:#}")));
    let (name, rewritten) =
        (format!("qa {}", settings.contracts.join(" ")), put_back_changes(run)?);
    conclude(run, &name, started, passed && rewritten.is_none(), &evidence);
    notes.extend(rewritten);
    Ok(())
}

fn conclude(run: &Run, name: &str, started: Instant, passed: bool, evidence: &str) {
    let check = CheckResult {
        name: name.to_owned(),
        passed,
        evidence: clip(run.core.clean(evidence).trim(), EVIDENCE_CHARACTERS),
        duration_ms: started.elapsed().as_millis() as u64,
    };
    run.state().checks.push(check.clone());
    run.emit(Event::Check(check));
}

/// Jev may say that the task is not done. It is never asked whether a failed check matters.
async fn veto(run: &Run, checks: &[CheckResult]) -> Option<String> {
    let history = run.history();
    let done = history
        .iter()
        .filter(|record| record.tool != ToolName::Finish && record.outcome != Outcome::Denied);
    let mut actions: Vec<_> = done
        .rev()
        .take(20)
        .map(|call| json!({"tool": call.tool, "on": shorten(&call.subject, 200), "result": clip(&call.output, 600)}))
        .collect();
    actions.reverse();
    let passed: Vec<_> = checks.iter().map(|check| &check.name).collect();
    let reply = run.state().answer.as_deref().map(|answer| shorten(answer, 2_000));
    let state = json!({"task": shorten(&run.goal(), 4_000), "actions": actions, "passed_checks": passed, "reply": reply});
    let options = [
        ("complete", "Everything that `task` asks for has been done or answered"),
        ("continue", "Something that `task` asks for is still missing"),
    ];
    let questions = Questions::new().with("done", Question::choice("Is `task` done?", options));
    let advice =
        run.advise("the done check", run.taint().max(Tier::Standard), state, questions).await?;
    let choice = advice.choice("done").ok()?;
    let vetoes =
        advice.record(run, Decision::of_choice("done", choice)) && choice.selected == "continue";
    vetoes.then(|| "Not done: no check failed, but Jev finds part of the task missing. Read the task again.".into())
}
