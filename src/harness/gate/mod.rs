//! The done gate: the project's commands and browser contracts, as they were when the run began.

mod baseline;
mod browser;
mod definitions;

use std::time::{Duration, Instant};

use serde_json::json;

pub(super) use self::baseline::{Baseline, put_back_changes, review_changes};
pub(super) use self::browser::{qa_policy, run_tool};
use super::event::{CheckResult, Decision, Event};
use super::lock;
use super::run::{Halt, Run};
use super::sensitivity::Tier;
use super::tools::{Outcome, clip, shell};
use crate::jev::{Question, Questions};
use crate::support::text::shorten;

const EVIDENCE_CHARACTERS: usize = 4_000;

/// Runs every check, and returns why the run is not done, if it is not.
pub(super) async fn refusal(run: &Run) -> Result<Option<String>, Halt> {
    let settings = &run.core.settings.gate;
    let limit = Duration::from_secs(settings.timeout_seconds);
    let mut notes: Vec<_> = review_changes(run).await?.into_iter().collect();
    run.state().checks.clear();
    let contracts = lock(&run.shared.baseline).contracts.clone();
    for command in &settings.commands {
        let started = Instant::now();
        let ended = shell::execute(run, command, run.core.workspace.root(), limit).await?;
        // A check runs the project's code, which could rewrite the check while it runs.
        let rewritten = put_back_changes(run)?;
        conclude(
            run,
            command,
            started,
            ended.code == Some(0) && rewritten.is_none(),
            &ended.report(),
        );
        notes.extend(rewritten);
    }
    if !contracts.is_empty() {
        let started = Instant::now();
        let (passed, evidence) = browser::check(run, &contracts, &run.deadline.within(limit)).await;
        run.deadline.check()?;
        let (name, rewritten) =
            (format!("qa {}", settings.contracts.join(" ")), put_back_changes(run)?);
        conclude(run, &name, started, passed && rewritten.is_none(), &evidence);
        notes.extend(rewritten);
    }
    let checks = run.state().checks.clone();
    let failures = checks.iter().filter(|check| !check.passed);
    let failures: Vec<_> =
        failures.map(|check| format!("`{}` failed:\n{}", check.name, check.evidence)).collect();
    if failures.is_empty() {
        return Ok(veto(run, &checks).await);
    }
    notes.extend(failures);
    Ok(Some(format!("Not done: the checks do not pass.\n{}", notes.join("\n\n"))))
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
        .filter(|record| record.tool != "finish" && record.outcome != Outcome::Denied);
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
