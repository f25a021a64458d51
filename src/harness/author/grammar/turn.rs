//! What the grammar author knows during one turn, and how it shows its progress.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::state::AuthorState;
use crate::grammar::vocabulary::{Vocabulary, distinct};
use crate::grammar::{Brief, Progress};
use crate::harness::model::{DecidedBy, Decision, Event, Halt, ToolRecord, event};
use crate::harness::run::Run;
use crate::harness::text::keep_ends;
use crate::program::{EventKind, Limits, Session};
use crate::support::text::shorten;

const MAX_FILES: usize = 100;
const RECENT_CALLS: usize = 6;

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("__jev_pending_[a-z0-9]+__").expect("the pattern is valid"));

pub(super) struct Turn<'a> {
    pub(super) author: &'a AuthorState,
    pub(super) run: &'a Run,
    pub(super) history: Vec<ToolRecord>,
    pub(super) vocabulary: Vocabulary,
    /// The workspace's files, those that this run wrote first.
    pub(super) files: Vec<String>,
    task: String,
    notes: String,
    session: Session,
}

/// Returns the task. If the user only wrote "retry", that is the task before it.
fn task(run: &Run) -> String {
    let is_retry = |goal: &str| {
        let words = goal.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        matches!(words.as_str(), "retry" | "try again")
    };
    let goal = run.task.goal();
    let earlier =
        if is_retry(&goal) { run.history.earlier_goals(&run.task.run_id) } else { Vec::new() };
    earlier.into_iter().rfind(|goal| !is_retry(goal)).unwrap_or(goal)
}

/// Summarises the plan and the recent calls. The newest comes last, because long notes lose their
/// start.
fn notes(plan: &str, history: &[ToolRecord]) -> String {
    let plan = (!plan.is_empty()).then(|| format!("Plan: {plan}"));
    let recent = history.iter().enumerate().skip(history.len().saturating_sub(RECENT_CALLS));
    let calls = recent.map(|(at, call)| {
        let output = keep_ends(&call.output, if at + 2 >= history.len() { 800 } else { 120 });
        format!("{} {} ({:?}): {output}", call.tool, shorten(&call.subject, 120), call.outcome)
    });
    plan.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
}

impl<'a> Turn<'a> {
    pub(super) async fn begin(author: &'a AuthorState, run: &'a Run) -> Result<Self, Halt> {
        let task = task(run);
        let history = run.task.records_up_to(run.advisor.clearance());
        let listed = run.spawn_blocking(|run| {
            let project = &run.project;
            let clearance = run.advisor.clearance();
            let names = project
                .workspace
                .files(project.workspace.root())
                .map(|it| project.workspace.name(&it));
            let visible = names.filter(|name| project.classifier.of_path(name) <= clearance);
            visible.take(MAX_FILES).collect::<Vec<_>>()
        });
        let changed = history.iter().rev().flat_map(|call| &call.changes);
        let changed: Vec<String> = changed.map(|change| change.path.clone()).collect();
        let files = distinct(changed.into_iter().chain(listed.await?));
        let (plan, tier) = run.history.plan();
        let plan = if tier <= run.advisor.clearance() { plan } else { String::new() };
        let requests = run.budget.requests_left();
        let concurrency = author.options.concurrency;
        let limits = Limits { requests, concurrency, ..Limits::default() };
        Ok(Self {
            session: Session::new(&run.budget.jev, limits, &run.deadline),
            vocabulary: Vocabulary::of(&task),
            notes: notes(&plan, &history),
            author,
            run,
            history,
            files,
            task,
        })
    }

    /// A session whose decisions are shown as part of the argument `field`.
    pub(super) fn session(&self, field: Option<&str>) -> Session {
        let run = self.run.clone();
        let field = field.map(str::to_owned);
        self.session.fork().observed(move |event| {
            let EventKind::Decided(made) = &event.kind else { return };
            let decision = Decision::new(&made.slot, &made.options[0].0, DecidedBy::Jev);
            run.events.emit(Event::Usage(run.budget.usage()));
            run.events.emit(Event::Decision(Decision {
                confidence: Some(made.confidence),
                field: field.clone(),
                unit: unit_of(&made.slot),
                ..decision.among(made.options.clone())
            }));
        })
    }

    /// A brief whose progress is shown under `title`.
    pub(super) fn brief(&self, title: &str, path: &str) -> Brief {
        let run = self.run.clone();
        let title = title.to_owned();
        let progress = move |progress| match progress {
            Progress::Source { slot, text } => run.events.emit(Event::Draft(event::Draft {
                path: title.clone(),
                source: MARKER.replace_all(&text, event::Draft::PENDING).into_owned(),
                unit: unit_of(&slot),
                slot,
            })),
            Progress::Candidate { helper, index, dropped } => {
                let result = dropped.map_or("kept".to_owned(), |why| format!("dropped ({why})"));
                run.events.notice(format!("search · {helper} · candidate {index} · {result}"));
            }
        };
        Brief {
            notes: self.notes.clone(),
            search_width: self.author.options.search_width,
            max_steps: self.author.options.max_steps,
            progress: Arc::new(progress),
            ..Brief::new(&self.task, path)
        }
    }
}

/// The helper that a slot such as `greet.0/1` belongs to.
fn unit_of(slot: &str) -> Option<String> {
    let (unit, place) = slot.split_once('.')?;
    let is_body = place.starts_with(|c: char| c.is_ascii_digit()) && !matches!(unit, "main" | "sh");
    is_body.then(|| unit.to_owned())
}
