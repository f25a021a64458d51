//! One turn: choose an action, then draft or repair what it needs.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::{Value, json};

use super::{Grammar, arguments};
use crate::grammar::text::Field;
use crate::grammar::vocabulary::{Vocabulary, distinct};
use crate::grammar::{Brief, Draft, Progress, SourceFile, bash};
use crate::harness::author::Step;
use crate::harness::event::{self, DecidedBy, Decision, Event, Status};
use crate::harness::lock;
use crate::harness::run::{Halt, Run};
use crate::harness::tools::{Outcome, ToolName, ToolRecord, ToolSpec, clip};
use crate::jev;
use crate::program::{Error, EventKind, Limits, Router, Session};
use crate::support::files;
use crate::support::text::shorten;

const MOST_REPAIRS: usize = 2;
const MOST_FILES: usize = 100;
const RECENT_CALLS: usize = 6;
const REPAIR: &str = "repair";
/// Their arguments are prose for another model, or ids that only one could have seen.
const NEEDS_A_TEXT_MODEL: [ToolName; 3] = [ToolName::Delegate, ToolName::Recall, ToolName::Skill];

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("__jev_pending_[a-z0-9]+__").expect("the pattern is valid"));

#[derive(Clone)]
pub(super) struct Written {
    path: String,
    draft: Draft,
    repairs: usize,
}

pub(super) struct Turn<'a> {
    pub(super) author: &'a Grammar,
    pub(super) run: &'a Run,
    pub(super) history: Vec<ToolRecord>,
    pub(super) vocabulary: Vocabulary,
    /// The workspace's files, those that this run wrote first.
    pub(super) files: Vec<String>,
    task: String,
    notes: String,
    session: Session,
}

/// "Retry" stands for the task before it.
fn task(run: &Run) -> String {
    let is_retry = |goal: &str| {
        let words = goal.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        matches!(words.as_str(), "retry" | "try again")
    };
    let goal = run.goal();
    let earlier = if is_retry(&goal) { run.earlier_goals() } else { Vec::new() };
    earlier.into_iter().rfind(|goal| !is_retry(goal)).unwrap_or(goal)
}

/// The newest comes last, where a cut to size spares it.
fn notes(plan: &str, history: &[ToolRecord]) -> String {
    let plan = (!plan.is_empty()).then(|| format!("Plan: {plan}"));
    let recent = history.iter().enumerate().skip(history.len().saturating_sub(RECENT_CALLS));
    let calls = recent.map(|(at, call)| {
        let output = clip(&call.output, if at + 2 >= history.len() { 800 } else { 120 });
        format!("{} {} ({:?}): {output}", call.tool, shorten(&call.subject, 120), call.outcome)
    });
    plan.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
}

/// A draft's path, which is relative to its main file, as the workspace knows it.
fn beside(main: &str, file: &SourceFile) -> String {
    Path::new(main).with_file_name(&file.path).to_string_lossy().into_owned()
}

fn write_call(main: &str, files: &[&SourceFile]) -> Step {
    let entry = |file: &&SourceFile| json!({"path": beside(main, file), "content": file.content});
    match files {
        [only] => Step::call(ToolName::WriteFile, entry(only)),
        _ => Step::call(
            ToolName::WriteFiles,
            json!({"files": files.iter().map(entry).collect::<Value>()}),
        ),
    }
}

impl<'a> Turn<'a> {
    pub(super) async fn begin(author: &'a Grammar, run: &'a Run) -> Result<Self, Halt> {
        let (task, history) = (task(run), run.history());
        let listed = run.aside(|run| {
            let (core, clearance) = (&run.core, run.jev_clearance());
            let names =
                core.workspace.files(core.workspace.root()).map(|it| core.workspace.name(&it));
            let visible = names.filter(|name| core.classifier.of_path(name) <= clearance);
            visible.take(MOST_FILES).collect::<Vec<_>>()
        });
        let changed = history.iter().rev().flat_map(|call| &call.changes);
        let changed: Vec<String> = changed.map(|change| change.path.clone()).collect();
        let files = distinct(changed.into_iter().chain(listed.await?));
        let (plan, tier) = lock(&run.conversation.plan).clone();
        let plan = if tier <= run.jev_clearance() { plan } else { String::new() };
        let (requests, concurrency) = (run.requests_left(), author.options.concurrency);
        let limits = Limits { requests, concurrency, ..Limits::default() };
        Ok(Self {
            session: Session::new(run.jev(), limits, &run.deadline),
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
        let (run, field) = (self.run.clone(), field.map(str::to_owned));
        self.session.fork().observed(move |event| {
            let EventKind::Decided(made) = &event.kind else { return };
            let decision = Decision::new(&made.slot, &made.options[0].0, DecidedBy::Jev);
            run.emit(Event::Usage(run.usage()));
            run.emit(Event::Decision(Decision {
                confidence: Some(made.confidence),
                field: field.clone(),
                unit: unit_of(&made.slot),
                ..decision.among(made.options.clone())
            }));
        })
    }

    /// A brief whose progress is shown under `title`.
    pub(super) fn brief(&self, title: &str, path: &str) -> Brief {
        let (run, title) = (self.run.clone(), title.to_owned());
        let progress = move |progress| match progress {
            Progress::Source { slot, text } => run.emit(Event::Draft(event::Draft {
                path: title.clone(),
                source: MARKER.replace_all(&text, event::Draft::PENDING).into_owned(),
                unit: unit_of(&slot),
                slot,
            })),
            Progress::Candidate { helper, index, dropped } => {
                let fate = dropped.map_or("kept".to_owned(), |why| format!("dropped ({why})"));
                run.notice(format!("search · {helper} · candidate {index} · {fate}"));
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

    pub(super) async fn take(self) -> Result<Step, Halt> {
        loop {
            let tools = self.tools();
            let repairable = self.repairable(&tools);
            let action =
                self.choose(&tools, repairable.is_some()).await.map_err(|it| self.halt(it))?;
            let (tool, step) = match (action, repairable) {
                (Some(tool), _) => (tool.name.clone(), self.call(&tool).await.map(Some)),
                (None, written) => (ToolName::WriteFile, self.repair(written).await),
            };
            return match step {
                Ok(None) => continue,
                Ok(Some(step)) => Ok(step),
                Err(
                    error @ (Error::Invalid(_)
                    | Error::Failed(_)
                    | Error::Jev(jev::Error::RequestTooLarge)),
                ) => Ok(Step::failed(tool, error.to_string())),
                Err(error) => Err(self.halt(error)),
            };
        }
    }

    fn halt(&self, error: Error) -> Halt {
        if let Err(halt) = self.run.check_budget() {
            return halt;
        }
        match error {
            Error::Exhausted(why) => {
                Halt::new(Status::Limited, format!("{why}; --max-requests allows more"))
            }
            Error::Jev(jev::Error::CapReached { .. }) => {
                Halt::new(Status::Limited, error.to_string())
            }
            _ => Halt::new(Status::Error, error.to_string()),
        }
    }

    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        let mut tools = self.run.offered();
        tools.retain(|tool| {
            tool.name == ToolName::WriteFiles
                || !NEEDS_A_TEXT_MODEL.contains(&tool.name) && arguments::can_fill(tool)
        });
        tools
    }

    /// The latest draft, if it has been run since it was written and nobody has changed it.
    fn repairable(&self, tools: &[Arc<ToolSpec>]) -> Option<Written> {
        let written = lock(&self.author.written).clone()?;
        let mut since = self.history.iter().rev().take_while(|call| call.changes.is_empty());
        let is_on_disk = |file: &SourceFile| {
            let path = self.run.core.workspace.resolve(&beside(&written.path, file));
            let path = path.ok().filter(|path| path.is_file());
            let bytes = path.and_then(|it| files::read_bytes(&it, file.content.len() as u64).ok());
            // A package's marker may have had content of its own all along.
            file.content.is_empty() || bytes.is_some_and(|it| it == file.content.as_bytes())
        };
        let is_open = written.repairs < MOST_REPAIRS
            && tools.iter().any(|tool| tool.name == ToolName::WriteFile)
            && since.any(is_trial)
            && written.draft.is_repairable()
            && written.draft.files().iter().all(is_on_disk);
        is_open.then_some(written)
    }

    /// `None` is a repair.
    async fn choose(
        &self,
        tools: &[Arc<ToolSpec>],
        can_repair: bool,
    ) -> Result<Option<Arc<ToolSpec>>, Error> {
        let has_failed =
            self.history.last().is_some_and(|it| is_trial(it) && it.outcome == Outcome::Failed);
        let mut router = Router::new(
            "tool",
            "Which action comes next for `task`? `notes` shows what has happened.",
        );
        if can_repair {
            router = router.route(
                REPAIR,
                "Change one value or operator in the program that was just run.",
                None,
            );
        }
        let is_rewrite =
            |tool: &ToolSpec| matches!(tool.name, ToolName::WriteFile | ToolName::WriteFiles);
        let offered = tools.iter().filter(|tool| !(can_repair && has_failed && is_rewrite(tool)));
        let router = router.offering(offered.map(|tool| {
            let about = match tool.name {
                ToolName::WriteFiles => "Write a Python package together with its main script.",
                _ => tool.snippet(),
            };
            (tool.name.to_string(), about.to_owned(), Some(tool.clone()))
        }));
        let mut state = self.brief("", "").state("");
        state["files"] = self.files.iter().take(30).cloned().collect();
        Ok(self.session(None).select(&state, &router).await?.value)
    }

    async fn call(&self, tool: &ToolSpec) -> Result<Step, Error> {
        let known = match tool.name {
            ToolName::WriteFile => return self.write(false).await,
            ToolName::WriteFiles => return self.write(true).await,
            ToolName::Finish => return Ok(Step::call(ToolName::Finish, json!({}))),
            ToolName::Shell => json!({"command": self.command().await?}),
            _ => json!({}),
        };
        Ok(Step::call(tool.name.clone(), self.arguments(tool, known).await?))
    }

    async fn command(&self) -> Result<String, Error> {
        let latest = lock(&self.author.written).as_ref().map(|written| written.path.clone());
        let paths = latest.iter().filter(|path| self.files.contains(path)).chain(&self.files);
        let ready = paths
            .filter_map(|path| Some(self.author.languages.for_path(path)?.language.commands(path)));
        let (session, brief) = (self.session(Some("command")), self.brief("command", ""));
        bash::command(&session, &brief, ready.flatten().collect(), &self.files).await
    }

    /// The task's own paths, a main file for each language that it names, then existing files.
    fn destinations(&self, is_package: bool) -> Vec<String> {
        let languages = &self.author.languages;
        let is_named =
            |name: &String| self.vocabulary.words.iter().any(|it| it.eq_ignore_ascii_case(name));
        let named =
            languages.entries().iter().filter(|it| it.language.names().iter().any(is_named));
        let named = named.chain(languages.entries().first());
        let mains =
            named.filter_map(|it| Some(format!("main.{}", it.language.extensions().first()?)));
        let mut paths =
            distinct(self.vocabulary.paths.iter().cloned().chain(mains).chain(self.files.clone()));
        paths.retain(|path| {
            !is_package || languages.for_path(path).is_some_and(|it| it.has_packages)
        });
        paths
    }

    async fn write(&self, is_package: bool) -> Result<Step, Error> {
        let about = if is_package {
            "the path of the main script"
        } else {
            "the path of the file to write"
        };
        let field = Field {
            id: "path",
            about,
            candidates: self.destinations(is_package),
            most_pieces: 32,
            grid_batch: None,
        };
        let path = field.choose(&self.session(Some("path")), &self.brief("path", "")).await?;
        // Find out before any request is spent on its content.
        self.run.core.workspace.resolve(&path).map_err(|error| Error::Failed(error.to_string()))?;
        let session = self.session(Some("content"));
        let brief = Brief { package: is_package, ..self.brief(&path, &path) };
        if !is_package && self.author.languages.for_path(&path).is_none() {
            let lines =
                self.vocabulary.literals.iter().flat_map(|it| [format!("{it}\n"), it.clone()]);
            let field = self.text_field("content", "the whole content of `file`", lines.collect());
            let content = field.choose(&session, &brief).await?;
            return Ok(Step::call(ToolName::WriteFile, json!({"path": path, "content": content})));
        }
        let draft = self.author.languages.write(&session, &brief).await?;
        // An empty file only marks a package, and must not wipe one that has content.
        let is_kept = |file: &&SourceFile| {
            let path = self.run.core.workspace.resolve(&beside(&path, file));
            !(file.content.is_empty() && path.is_ok_and(|path| path.exists()))
        };
        let step = write_call(&path, &draft.files().iter().filter(is_kept).collect::<Vec<_>>());
        *lock(&self.author.written) = Some(Written { path, draft, repairs: 0 });
        Ok(step)
    }

    /// `None` if no single change would help, after which a rewrite is on offer again.
    async fn repair(&self, written: Option<Written>) -> Result<Option<Step>, Error> {
        let Some(Written { path, draft, repairs }) = written else { return Ok(None) };
        *lock(&self.author.written) = None;
        let (session, brief) = (self.session(Some("content")), self.brief(&path, &path));
        let Some(repaired) = draft.repair(&session, &brief).await? else { return Ok(None) };
        let changed = repaired.files().iter().filter(|file| !draft.files().contains(file));
        let step = write_call(&path, &changed.collect::<Vec<_>>());
        *lock(&self.author.written) = Some(Written { path, draft: repaired, repairs: repairs + 1 });
        Ok(Some(step))
    }
}

/// Whether a call put the code to the test: a command, or the done gate.
fn is_trial(call: &ToolRecord) -> bool {
    matches!(call.tool, ToolName::Shell | ToolName::Finish) && call.outcome != Outcome::Denied
}

/// The helper that a slot such as `greet.0/1` belongs to.
fn unit_of(slot: &str) -> Option<String> {
    let (unit, place) = slot.split_once('.')?;
    let is_body = place.starts_with(|c: char| c.is_ascii_digit()) && !matches!(unit, "main" | "sh");
    is_body.then(|| unit.to_owned())
}
