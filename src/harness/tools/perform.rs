//! One call, from its arguments to its record.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::files::{self, Scope};
use super::shell::{self, Job, Reach};
use super::{
    Effect, FileChange, Outcome, Tool, ToolContext, ToolName, ToolRecord, ToolSpec, clip, delegate,
    search,
};
use crate::harness::approval::Approval;
use crate::harness::author::Call;
use crate::harness::event::{Event, Status};
use crate::harness::permit::permit;
use crate::harness::policy::Facts;
use crate::harness::run::{Halt, Run};
use crate::harness::sensitivity::Tier;
use crate::harness::state::Kind;
use crate::harness::watch::Watch;
use crate::harness::writes::{Change, unified_diff};
use crate::harness::{gate, guards, lock, skills};
use crate::support::text::list;
use crate::support::text::{fold_spaces, nearest, shorten};

const SHELL_SECONDS: u64 = 120;

/// A built-in tool's arguments, once the schema has passed them.
#[derive(Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case")]
enum Arguments {
    ListFiles {
        path: Option<String>,
        glob: Option<String>,
    },
    ReadFile {
        path: String,
        start_line: Option<usize>,
        lines: Option<usize>,
    },
    Grep {
        pattern: String,
        path: Option<String>,
        glob: Option<String>,
    },
    Search(search::Query),
    WriteFile(files::NewFile),
    WriteFiles {
        files: Vec<files::NewFile>,
    },
    EditFile {
        path: String,
        old: String,
        new: String,
    },
    Shell {
        command: String,
        cwd: Option<String>,
        timeout_seconds: Option<u64>,
        outside_sandbox: Option<bool>,
    },
    Qa {
        scenarios: Option<Vec<String>>,
    },
    SetPlan {
        plan: String,
    },
    Delegate {
        goal: String,
    },
    Recall {
        id: String,
    },
    Skill {
        name: String,
    },
    Finish {
        summary: Option<String>,
    },
    Blocked {
        reason: String,
    },
}

/// A call that is ready to be judged. Nothing has been shown to a model or changed.
enum Action {
    List(Scope),
    Read { path: PathBuf, start_line: usize, lines: usize },
    Grep(Scope, String),
    Search(Scope, search::Query),
    Write { changes: Vec<Change>, is_edit: bool },
    Shell { command: String, folder: PathBuf, limit: Duration, reach: Reach },
    Qa(Vec<String>),
    External(Arc<dyn Tool>, Effect, Value),
    Plan(String),
    Delegate(String),
    Recall(String),
    Skill(String),
    Finish(Option<String>),
    Blocked(String),
}

#[derive(Default)]
pub(in crate::harness) struct Output {
    pub(in crate::harness) text: String,
    pub(in crate::harness) outcome: Outcome,
    pub(in crate::harness) tier: Tier,
    pub(in crate::harness) paths: Vec<String>,
    pub(in crate::harness) exit_code: Option<i32>,
    pub(in crate::harness) changes: Vec<FileChange>,
    pub(in crate::harness) changed: Vec<String>,
    /// Ends the run once the call is on record.
    pub(in crate::harness) halt: Option<Halt>,
}

impl Output {
    pub(in crate::harness) fn new(text: impl Into<String>, tier: Tier) -> Self {
        Self { text: text.into(), tier, ..Self::default() }
    }

    pub(in crate::harness) fn failed_if(self, has_failed: bool) -> Self {
        Self { outcome: if has_failed { Outcome::Failed } else { self.outcome }, ..self }
    }
}

/// The argument that says what a call is about.
fn subject_of(tool: &ToolName, arguments: &Value) -> String {
    let names = ["command", "pattern", "query", "path", "goal", "name", "id"];
    let listed = arguments["files"].as_array().or(arguments["scenarios"].as_array());
    match (names.iter().find_map(|name| arguments[name].as_str()), listed) {
        (Some(path), _)
            if *tool == ToolName::ReadFile
                && !(arguments["start_line"].is_null() && arguments["lines"].is_null()) =>
        {
            let count =
                arguments["lines"].as_u64().map(|lines| format!("+{lines}")).unwrap_or_default();
            format!("{path}:{}{count}", arguments["start_line"].as_u64().unwrap_or(1))
        }
        (Some(text), _) => text.to_owned(),
        (None, Some(items)) => {
            let paths = items.iter().filter_map(|item| item.as_str().or(item["path"].as_str()));
            paths.collect::<Vec<_>>().join(", ")
        }
        (None, None) => String::new(),
    }
}

pub(in crate::harness) async fn perform(run: &Run, call: Call) -> Result<ToolRecord, Halt> {
    let arguments = call.arguments.clone().unwrap_or_else(|_| json!({}));
    let mut record = begin(run, &call.tool, arguments);
    let mut started = Instant::now();
    let output = async {
        let (spec, action) = prepare(run, call)?;
        if let Some(facts) = facts(run, &spec, &action) {
            let refusal =
                permit(run, facts, approval(run, &record, &action)).await.map_err(Halted)?;
            if let Some(reason) = refusal {
                return Ok(Output { outcome: Outcome::Denied, ..Output::new(reason, Tier::Open) });
            }
        }
        started = Instant::now();
        if !record.tool.only_looks() && !run.is_delegated {
            let pending = shorten(&format!("{} {}", record.tool, record.subject), 200);
            let pending =
                if run.taint() >= Tier::Restricted { record.tool.as_str() } else { &pending };
            run.core.store.set_pending(run.id(), Some(pending.trim_end()))?;
        }
        execute(run, action).await
    };
    let output = output.await.unwrap_or_else(|error: anyhow::Error| {
        let text = format!("{error:#}");
        let halt = error.downcast::<Halted>().ok().map(|halted| halted.0);
        let halt = halt.or(run.deadline.check().err().map(Halt::from));
        Output { halt, ..Output::new(text, Tier::Open).failed_if(true) }
    });
    record.duration_ms = started.elapsed().as_millis() as u64;
    conclude(run, record, output).await
}

/// Carries a [`Halt`] through code whose other errors only fail the call.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.reason)]
struct Halted(Halt);

/// Runs the person's own command.
pub(in crate::harness) async fn run_direct(run: &Run, command: &str) -> Result<(), Halt> {
    let learn = |run: &Run| {
        run.core.learn_committed_secrets();
        run.core.learn_secrets();
    };
    run.aside(learn).await?;
    let (mut record, started) =
        (begin(run, &ToolName::UserShell, json!({"command": command})), Instant::now());
    let folder = run.core.workspace.root();
    let job = Job { command, folder, limit: Duration::MAX, reach: Reach::Person };
    let output = shell::call(run, job).await?;
    // The command may have written an env file, and printed it.
    let _ = run.aside(learn).await;
    record.duration_ms = started.elapsed().as_millis() as u64;
    conclude(run, record, output).await.map(drop)
}

fn begin(run: &Run, tool: &ToolName, arguments: Value) -> ToolRecord {
    let subject = run.core.clean(&subject_of(tool, &arguments));
    let (tool, mut shown) = (ToolName::from(shorten(tool.as_str(), 64)), arguments.clone());
    run.core.secrets.redact_json(&mut shown);
    run.emit(Event::ToolStart { tool: tool.clone(), subject: subject.clone(), arguments: shown });
    ToolRecord { tool, subject, arguments, ..ToolRecord::default() }
}

async fn conclude(run: &Run, mut record: ToolRecord, output: Output) -> Result<ToolRecord, Halt> {
    let text = run.core.clean(&output.text);
    record.tier = output.tier.max(run.taint()).max(run.core.classifier.of_text(&text));
    (record.outcome, record.exit_code, record.changes) =
        (output.outcome, output.exit_code, output.changes);
    record.changed = output.changed;
    record.output = clip(&text, files::output_limit(run) + 1_000);
    let is_external = run.core.tools.external(&record.tool).is_some();
    if record.outcome == Outcome::Failed
        && output.halt.is_none()
        && (record.tool == ToolName::Shell || is_external)
    {
        record.hint = run.triage(&record).await;
    }
    let kind = match (&record.tool, record.outcome) {
        (ToolName::ReadFile, Outcome::Ok) => Kind::File,
        (ToolName::Delegate, Outcome::Ok) => Kind::SubAgent,
        _ if !record.changes.is_empty() => Kind::Diff,
        _ => Kind::Tool,
    };
    let verdict = match record.outcome {
        Outcome::Ok => "",
        Outcome::Failed => " (failed)",
        Outcome::Denied => " (denied, not run)",
    };
    let about = if is_external { record.arguments.to_string() } else { record.subject.clone() };
    let title = format!("{} {}", record.tool, shorten(&fold_spaces(&run.core.clean(&about)), 300));
    let changed =
        (!record.changed.is_empty()).then(|| format!("[changed {}]", list(&record.changed)));
    let body = [&record.output].into_iter().chain(&changed).chain(&record.hint);
    let body = body.map(String::as_str).collect::<Vec<_>>().join("\n");
    run.state().records.push(record.clone());
    run.emit(Event::ToolEnd(record.clone()));
    run.remember(
        kind,
        &format!("{}{verdict}", title.trim_end()),
        body.trim_end(),
        output.paths,
        record.tier,
    )?;
    if !record.tool.only_looks() && !run.is_delegated {
        run.core.store.set_pending(run.id(), None)?;
    }
    output.halt.map_or(Ok(record), Err)
}

fn prepare(run: &Run, call: Call) -> Result<(Arc<ToolSpec>, Action)> {
    let (arguments, tools) = (call.arguments.map_err(|why| anyhow!(why))?, run.tools());
    let spec = tools.iter().find(|tool| tool.name == call.tool).cloned().with_context(|| {
        let near = nearest(call.tool.as_str(), tools.iter().map(|tool| tool.name.as_str()));
        format!(
            "there is no such tool{}",
            near.map(|name| format!("; try {name}")).unwrap_or_default()
        )
    })?;
    spec.validate(&arguments)?;
    if let Some(objection) = guards::objection(&run.state().records, &call.tool, &arguments) {
        bail!(objection);
    }
    if let Some(tool) = run.core.tools.external(&call.tool) {
        let action = Action::External(tool, spec.effect, arguments);
        return Ok((spec, action));
    }
    let workspace = &run.core.workspace;
    let action = match serde_json::from_value(json!({"tool": call.tool, "arguments": arguments}))? {
        Arguments::ListFiles { path, glob } => Action::List(Scope::new(workspace, &path, &glob)?),
        Arguments::ReadFile { path, start_line, lines } => Action::Read {
            path: workspace.resolve(&path)?,
            start_line: start_line.unwrap_or(1),
            lines: lines.unwrap_or(usize::MAX),
        },
        Arguments::Grep { pattern, path, glob } => {
            Action::Grep(Scope::new(workspace, &path, &glob)?, pattern)
        }
        Arguments::Search(query) => {
            Action::Search(Scope::new(workspace, &query.path, &query.glob)?, query)
        }
        Arguments::WriteFile(file) => {
            Action::Write { changes: files::plan_writes(run, vec![file])?, is_edit: false }
        }
        Arguments::WriteFiles { files } => {
            Action::Write { changes: files::plan_writes(run, files)?, is_edit: false }
        }
        Arguments::EditFile { path, old, new } => Action::Write {
            changes: vec![files::plan_edit(run, &path, &old, &new)?],
            is_edit: true,
        },
        Arguments::Shell { command, cwd, timeout_seconds, outside_sandbox } => Action::Shell {
            command,
            folder: workspace.resolve(cwd.as_deref().unwrap_or("."))?,
            limit: Duration::from_secs(timeout_seconds.unwrap_or(SHELL_SECONDS)),
            reach: match (outside_sandbox, run.core.launcher.absence()) {
                (Some(true), None) => Reach::Unconfined,
                _ => Reach::Confined,
            },
        },
        Arguments::Qa { scenarios } => Action::Qa(scenarios.unwrap_or_default()),
        Arguments::SetPlan { plan } => Action::Plan(plan),
        Arguments::Delegate { goal } => Action::Delegate(goal),
        Arguments::Recall { id } => Action::Recall(id),
        Arguments::Skill { name } => Action::Skill(name),
        Arguments::Finish { summary } => Action::Finish(summary),
        Arguments::Blocked { reason } => Action::Blocked(reason),
    };
    Ok((spec, action))
}

/// What the policy judges. A call that touches only the session itself has nothing to judge.
fn facts(run: &Run, spec: &ToolSpec, action: &Action) -> Option<Facts> {
    let policy = &run.core.policy;
    let on = |paths: &[PathBuf]| policy.facts(&spec.name, spec.effect, paths);
    Some(match action {
        Action::List(scope) | Action::Grep(scope, _) | Action::Search(scope, _) => {
            on(std::slice::from_ref(&scope.path))
        }
        Action::Read { path, .. } => on(std::slice::from_ref(path)),
        Action::Write { changes, .. } => {
            on(&changes.iter().map(|change| change.path.clone()).collect::<Vec<_>>())
        }
        Action::Shell { command, folder, reach: Reach::Confined, .. } => {
            run.core.command_facts(command, folder)
        }
        Action::Shell { command, folder, .. } => policy.command_facts(command, folder, false),
        // With no app to start, the project's code runs only in Chrome.
        Action::Qa(_) => on(&[])
            .of_test(run.core.settings.qa.serve.is_none() || run.core.launcher.absence().is_none()),
        Action::External(.., arguments) => on(&[]).with_command(arguments.to_string()),
        Action::Plan(_)
        | Action::Delegate(_)
        | Action::Recall(_)
        | Action::Skill(_)
        | Action::Finish(_)
        | Action::Blocked(_) => return None,
    })
}

fn approval(run: &Run, record: &ToolRecord, action: &Action) -> Approval {
    let (core, workspace) = (&run.core, &run.core.workspace);
    let showing = |preview| Approval::new(&record.tool, record.subject.clone(), preview);
    match action {
        Action::Shell { command, folder, reach, .. } => {
            let approval = showing(shell::preview(run, command, folder));
            match reach {
                Reach::Confined => approval,
                _ => approval.only_for_person("it would run outside the sandbox"),
            }
        }
        Action::Write { changes, .. } => {
            let show = |change: &Change| {
                let before = change.before.as_deref().unwrap_or_default();
                format!("{}\n{}", workspace.name(&change.path), unified_diff(before, &change.after))
            };
            let approval = showing(core.clean(&changes.iter().map(show).collect::<String>()));
            let (baseline, survey) = (run.baseline(), core.survey());
            if changes.iter().any(|change| baseline.locked.contains(&change.path)) {
                let approval = Approval { changes_checks: true, ..approval };
                approval.only_for_person("it changes what the done gate checks")
            } else if changes.iter().any(|change| core.places.is_executed(&change.path, &survey)) {
                approval.only_for_person("other tools execute that file, outside any sandbox")
            } else {
                approval
            }
        }
        _ => showing(core.clean(&format!("{:#}", record.arguments))),
    }
}

async fn execute(run: &Run, action: Action) -> Result<Output> {
    let runs_code = matches!(action, Action::Shell { .. } | Action::External(..) | Action::Qa(_));
    let mut output = match action {
        Action::List(scope) => run.aside(move |run| files::list(run, &scope)).await??,
        Action::Read { path, start_line, lines } => {
            run.aside(move |run| files::read(run, &path, start_line, lines)).await??
        }
        Action::Grep(scope, pattern) => {
            run.aside(move |run| files::grep(run, &scope, &pattern)).await??
        }
        Action::Search(scope, query) => search::call(run, scope, query).await?,
        Action::Write { changes, is_edit } => files::write(run, &changes, is_edit)?,
        Action::Shell { command, folder, limit, reach } => {
            shell::call(run, Job { command: &command, folder: &folder, limit, reach }).await?
        }
        Action::Qa(scenarios) => gate::run_tool(run, &scenarios).await?,
        Action::External(tool, Effect::Read, arguments) => external(run, &*tool, arguments).await?,
        Action::External(tool, _, arguments) => {
            let watch = Watch::begin(run).await?;
            let output = external(run, &*tool, arguments).await;
            let (aftermath, mut output) = (watch.end(run, false).await?, output?);
            output.text.extend(aftermath.note.map(|note| format!("\n{note}")));
            Output { changed: aftermath.changed, ..output }
        }
        Action::Plan(plan) => {
            let plan = run.core.clean(&plan);
            run.remember(Kind::Plan, "plan", &plan, Vec::new(), run.taint())?;
            *lock(&run.conversation.plan) = (plan.clone(), run.taint());
            Output::new(plan, Tier::Open)
        }
        Action::Delegate(goal) => delegate::call(run, &goal).await?,
        Action::Recall(id) => {
            let chunk = run.core.store.chunk(&id)?;
            Output {
                paths: chunk.paths,
                ..Output::new(format!("{}\n{}", chunk.title, chunk.body), chunk.tier)
            }
        }
        Action::Skill(name) => {
            let skill = skills::named(&run.core.skills, &name)?;
            anyhow::ensure!(skill.is_for_model, "only the user may call up {name}");
            Output::new(skill.text(), Tier::Standard)
        }
        Action::Finish(summary) => finish(run, summary).await.map_err(Halted)?,
        Action::Blocked(reason) => {
            let reason = run.core.clean(&reason);
            run.state().answer = Some(reason.clone());
            let halt = Halt::new(Status::Blocked, shorten(&reason, 300));
            Output { halt: Some(halt), ..Output::new(reason, Tier::Open) }
        }
    };
    if runs_code
        && output.halt.is_none()
        && let Some(note) = gate::review_changes(run).await.map_err(Halted)?
    {
        output.text.push_str(&format!("\n{note}"));
    }
    Ok(output)
}

async fn external(run: &Run, tool: &dyn Tool, arguments: Value) -> Result<Output> {
    let context =
        ToolContext { workspace: run.core.workspace.clone(), deadline: run.deadline.child() };
    let result = run.deadline.run(tool.call(arguments, &context)).await?;
    let has_failed = result.is_err();
    Ok(Output::new(result.unwrap_or_else(|error| error), Tier::Standard).failed_if(has_failed))
}

async fn finish(run: &Run, summary: Option<String>) -> Result<Output, Halt> {
    let summary = summary.map(|text| run.core.clean(text.trim())).filter(|text| !text.is_empty());
    if let Some(text) = &summary {
        run.state().answer = Some(text.clone());
        run.emit(Event::Text { text: text.clone() });
    }
    if !run.is_delegated {
        if let Some(refusal) = gate::refusal(run).await? {
            run.state().answer = None;
            return Ok(Output::new(refusal, Tier::Standard).failed_if(true));
        }
        if !run.core.controls().updates.is_empty() {
            return Ok(Output {
                outcome: Outcome::Denied,
                ..Output::new("the user updated the task", Tier::Open)
            });
        }
    }
    let halt = Some(Halt::new(Status::Completed, ""));
    Ok(Output { halt, ..Output::new(summary.unwrap_or_default(), Tier::Open) })
}
