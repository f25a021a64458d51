//! The turn loop: an author proposes calls, the harness judges and runs them, and so on.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::author::{Author, Generative};
use super::checkpoint::Change;
use super::event::{Event, RunResult, SCHEMA, Start, Status};
use super::gate::{self, Baseline};
use super::journal::Journal;
use super::progress::Progress;
use super::run::{Halt, Run};
use super::sensitivity::Tier;
use super::state::Kind;
use super::tools::{self, Outcome};
use super::{guards, lock};
use crate::support::text::{count, list};

/// Takes a run from its prompt to its status.
pub(super) async fn drive(run: &Run) -> RunResult {
    let (core, started_at) = (&run.core, jiff::Timestamp::now());
    let progress = Progress::start(run);
    let halt = match begin(run).await {
        Ok(()) => turns(run, &*core.author, core.settings.session.max_turns, Some(&progress)).await,
        Err(halt) => halt,
    };
    let (settling, status) = (run.clone(), halt.status);
    let changes = tokio::task::spawn_blocking(move || settle(&settling, status)).await;
    let changes = changes.unwrap_or_else(|error| Err(error.into())).unwrap_or_else(|error| {
        run.notice(format!("{error:#}"));
        Vec::new()
    });
    let files = changes.iter().map(|change| core.workspace.name(&change.path)).collect();
    let summary = summarise(run, &halt, &changes);
    if let Err(error) = core.store.end_run(run.id(), halt.status) {
        run.notice(format!("cannot record the end of the run: {error:#}"));
    }
    progress.finish(halt.status).await;
    let (usage, state) = (run.usage(), run.state());
    let result = RunResult {
        status: halt.status,
        summary: core.clean(&summary),
        answer: state.answer.clone(),
        files,
        run_id: run.id().to_owned(),
        session: run.conversation.id.clone(),
        turns: state.turn,
        duration_ms: run.elapsed_ms(),
        checks: state.checks.clone(),
        usage,
        turn_timings_ms: state.timings_ms.clone(),
        started_at,
        ended_at: jiff::Timestamp::now(),
    };
    drop(state);
    run.emit(Event::End(result.clone()));
    result
}

async fn begin(run: &Run) -> Result<(), Halt> {
    let (core, goal, session) = (&run.core, run.goal(), &run.conversation.id);
    if let Some(folder) = &core.journals {
        *lock(&run.shared.journal) = Some(Journal::create(folder, run.id())?);
    }
    run.emit(Event::Start(Start {
        schema: SCHEMA,
        session: session.clone(),
        goal: goal.clone(),
        author: core.author.name().to_owned(),
        advisor: core.advisor(),
        max_requests: core.settings.session.max_requests,
    }));
    if goal.is_empty() {
        return Err(Halt::new(Status::Error, "the task is empty"));
    }
    core.author.check(core)?;
    let (stale, too_large) = run.aside(take_first_checkpoint).await??;
    if !too_large.is_empty() && run.earlier_goals().is_empty() {
        run.notice(format!(
            "Too large for a checkpoint, so undo cannot restore: {}",
            list(&too_large)
        ));
    }
    core.launcher.open_ports(core.settings.qa.serve.is_some()).await?;
    core.tools.connect(run).await?;
    let killed = core.store.runs(Some(session))?.pop().filter(|last| last.status.is_none());
    core.store.begin_run(run.id(), session, &run.goal())?;
    run.conversation.turn.fetch_add(1, Ordering::Relaxed);
    if let Some(call) = killed.and_then(|killed| killed.pending) {
        let text = format!("The last run was killed during `{call}`, which may have taken effect.");
        run.remember(Kind::Note, "harness", &text, Vec::new(), Tier::Open)?;
        run.notice(text);
    }
    if !stale.is_empty() {
        let text = format!("These have changed since you last saw them: {}", list(&stale));
        run.remember(Kind::Note, "harness", &text, stale, Tier::Standard)?;
        lock(&run.conversation.prefix).clear();
    }
    Ok(run.remember(Kind::User, "user", &run.goal(), Vec::new(), Tier::Open)?)
}

/// Returns the files that have changed since the model read them, and those that are not kept.
fn take_first_checkpoint(run: &Run) -> anyhow::Result<(Vec<String>, Vec<String>)> {
    let (core, checkpoints) = (&run.core, &run.core.checkpoints);
    core.learn_secrets();
    let goal = core.clean(&run.goal());
    run.state().goal = goal;
    let mut notices = std::mem::take(&mut core.controls().notices);
    notices.extend(checkpoints.recover()?);
    if let Some(why) = core.launcher.absence()
        && !std::mem::replace(&mut core.controls().is_warned, true)
    {
        notices.push(format!(
            "There is no sandbox: {why}. A command can do all that you can, so whatever may run \
             the project's code needs a yes."
        ));
    }
    notices.iter().for_each(|notice| run.notice(notice));
    let (baseline, owner) = Baseline::take(run)?;
    *lock(&run.shared.baseline) = Arc::new(baseline);
    *lock(&run.shared.owner) = Some(owner);
    let names = |paths: Vec<_>| paths.iter().map(|it: &PathBuf| core.workspace.name(it)).collect();
    Ok((
        names(checkpoints.forget_stale_readings(&run.conversation.id)?),
        names(checkpoints.too_large()?),
    ))
}

/// Takes the run's last checkpoint, and returns all that it has changed.
fn settle(run: &Run, status: Status) -> anyhow::Result<Vec<Change>> {
    let Some(owner) = lock(&run.shared.owner).take() else { return Ok(Vec::new()) };
    let checkpoints = &run.core.checkpoints;
    checkpoints.take()?;
    if let Err(error) = gate::put_back_changes(run) {
        run.notice(format!("{error:#}"));
    }
    let changes = checkpoints.changes_of(run.id())?;
    checkpoints.end_run(run.id(), owner, status == Status::Completed)?;
    Ok(changes)
}

/// Runs a sub-agent to its end.
pub(super) async fn drive_delegate(run: &Run) -> Halt {
    turns(run, &Generative, run.core.settings.session.subagent_turns, None).await
}

async fn turns(run: &Run, author: &dyn Author, most: u32, progress: Option<&Progress>) -> Halt {
    for _ in 0..most {
        if let Err(halt) = run.check_budget() {
            return halt;
        }
        let (started, requests) = (Instant::now(), run.usage().requests());
        run.state().turn += 1;
        run.conversation.turn.fetch_add(1, Ordering::Relaxed);
        run.emit(Event::TurnStart { max_turns: most });
        let outcome = turn(run, author, progress).await;
        let (duration_ms, usage) = (started.elapsed().as_millis() as u64, run.usage());
        run.state().timings_ms.push(duration_ms);
        let requests = usage.requests() - requests;
        run.emit(Event::Usage(usage));
        run.emit(Event::TurnEnd { duration_ms, requests });
        if let Err(halt) = outcome {
            return halt;
        }
    }
    Halt::new(Status::Limited, format!("used all {}; --max-turns allows more", count(most, "turn")))
}

async fn turn(run: &Run, author: &dyn Author, progress: Option<&Progress>) -> Result<(), Halt> {
    apply_updates(run)?;
    let step = run.deadline.run(author.next(run)).await??;
    let text = run.core.clean(step.text.trim());
    if !text.is_empty() {
        run.remember(Kind::Note, "you said", &text, Vec::new(), run.taint())?;
        run.state().answer = Some(text.clone());
        run.emit(Event::Text { text });
    }
    run.emit(Event::Usage(run.usage()));
    for call in step.calls {
        let record = tools::perform(run, call).await?;
        if let Some(progress) = progress.filter(|_| record.has_changed_files()) {
            progress.publish(&record);
        }
        guards::check_progress(&run.state().records)?;
        // The calls that follow were written on the assumption that this one would work.
        if record.outcome != Outcome::Ok && !record.tool.only_looks() {
            break;
        }
    }
    Ok(())
}

fn apply_updates(run: &Run) -> Result<(), Halt> {
    if run.is_delegated {
        return Ok(());
    }
    let updates = std::mem::take(&mut run.core.controls().updates);
    for text in updates {
        run.remember(Kind::User, "user", &text, Vec::new(), Tier::Open)?;
        run.state().goal.push_str(&format!("\n\nUpdate: {text}"));
        run.emit(Event::Update { text });
    }
    Ok(())
}

pub(super) fn files_written(run: &Run) -> Vec<String> {
    let state = run.state();
    let changes = state.records.iter().flat_map(|record| &record.changes);
    let by_commands = state.records.iter().flat_map(|record| record.changed.clone());
    let names = changes.map(|change| change.path.clone()).chain(by_commands);
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

/// One line of facts. The author's words have no part in it, but for why it is blocked.
fn summarise(run: &Run, halt: &Halt, changes: &[Change]) -> String {
    let state = run.state();
    let mut facts = vec![halt.reason.clone()];
    let commands: Vec<_> = state.records.iter().filter_map(|record| record.exit_code).collect();
    for (verb, is_gone) in [("wrote", false), ("deleted", true)] {
        let changes = changes.iter().filter(|change| change.new.is_none() == is_gone);
        let names: Vec<_> = changes.map(|change| run.core.workspace.name(&change.path)).collect();
        facts.extend((!names.is_empty()).then(|| format!("{verb} {}", list(&names))));
    }
    facts.extend(changes.is_empty().then(|| "wrote no files".into()));
    if let Some(last) = commands.last() {
        facts.push(format!("ran {} (last exit {last})", count(commands.len(), "command")));
    }
    let passed = state.checks.iter().filter(|check| check.passed).count();
    match state.checks.len() {
        0 if halt.status == Status::Completed => {
            facts.push("unchecked: no gate is set in jev.toml".into())
        }
        0 => {}
        all => facts.push(format!("{passed} of {} passed", count(all, "check"))),
    }
    facts.retain(|fact| !fact.is_empty());
    crate::support::text::fold_spaces(&facts.join("; "))
}
