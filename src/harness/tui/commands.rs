//! The slash commands.

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::app::{App, Work};
use super::screen::Item;
use crate::harness::config::Mode;
use crate::harness::model::Decision;
use crate::harness::session::Conversation;
use crate::harness::skills;
use crate::harness::view::{alternatives, decision_label, numbered, span, usage_line};
use crate::support::files;
use crate::support::sync::lock;
use crate::support::text::{count, duration, fold_spaces, nearest, shorten};

const COMMANDS: [(&str, &str, &str); 18] = [
    ("/help", "", "List these commands"),
    ("/status", "", "Workspace, model, grants, last run"),
    ("/plan", "", "The latest plan"),
    ("/history", "", "Recent tasks and their outcomes"),
    ("/files", "", "Files written in this session"),
    ("/diff", "", "What the last task changed"),
    ("/undo", "[step]", "Undo that, or its last step"),
    ("/show", "PATH", "View a file"),
    ("/trace", "[N]", "Recent decisions, with runners-up"),
    ("/model", "[ID|auto]", "List the models, or use only one"),
    ("/jev", "[MODE]", "assist, observe or off"),
    ("/permissions", "MODE", "ask, or auto to answer yes"),
    ("/resume", "[ID]", "List sessions, or resume one"),
    ("/skill:", "NAME TASK", "Do a task with a skill"),
    ("/paste", "", "Gather several lines until /end"),
    ("/clear", "", "Begin a new conversation"),
    ("/cancel", "", "Stop the work under way"),
    ("/exit", "", "Stop and quit"),
];
const KEYS: [(&str, &str); 4] = [
    ("!COMMAND", "Run it yourself; the agent sees it"),
    ("Alt-Enter, Tab", "New line; complete a command"),
    ("Ctrl-P, Ctrl-N", "Earlier and later input"),
    ("Up, PageUp, End", "Scroll the transcript"),
];
const MAX_SHOWN_LINES: usize = 2_000;

pub(super) fn names(app: &App) -> Vec<String> {
    let skills = app.harness.session.skills.iter().map(|skill| format!("/skill:{}", skill.name));
    COMMANDS.iter().map(|(name, ..)| (*name).to_owned()).chain(skills).collect()
}

/// Runs the slash command in `line`. Returns what to show, if anything.
pub(super) fn run(app: &mut App, line: &str) -> Result<Option<Item>> {
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let session = app.harness.session.clone();
    let argument = argument.trim();
    let needs_idle = matches!(name, "/clear" | "/resume" | "/undo") || name.starts_with("/skill:");
    ensure!(
        !needs_idle || app.work.is_none(),
        "{name} cannot run while work is under way; wait, or stop it with /cancel"
    );
    let or_else = |lines: Vec<String>, nothing: &str| {
        if lines.is_empty() { nothing.into() } else { lines.join("\n") }
    };
    let reply = match (name, argument) {
        ("/help", _) => return Ok(Some(help())),
        ("/show", path) => return show_file(app, path).map(Some),
        ("/diff", _) => {
            session.project.scan();
            return Ok(Some(Item::Diff(
                session.project.redact(&session.project.checkpoints.diff()?),
            )));
        }
        ("/undo", "" | "step") => session.project.checkpoints.undo(argument == "step")?.report,
        ("/undo", _) => bail!("write /undo, or /undo step"),
        ("/status", _) => status(app),
        ("/plan", _) => {
            let conversation = session.controls().conversation.clone();
            let plan = lock(&conversation.plan).0.clone();
            or_else(plan.lines().map(str::to_owned).collect(), "No plan has been recorded.")
        }
        ("/history", _) => {
            let runs = app.screen.results.iter().rev().take(20).rev().map(|(goal, result)| {
                format!(
                    "{} · {} · {}",
                    result.status,
                    duration(result.duration_ms),
                    shorten(&fold_spaces(goal), 80)
                )
            });
            or_else(runs.collect(), "No task has ended since jev was opened.")
        }
        ("/files", _) => or_else(
            app.screen.files.iter().cloned().collect(),
            "No file has been written since jev was opened.",
        ),
        ("/trace", most) => {
            let most =
                if most.is_empty() { 10 } else { most.parse().context("/trace takes a number")? };
            let last = app.screen.decisions.iter().rev().take(20_usize.min(most)).rev();
            or_else(
                last.map(|(turn, decision)| trace(*turn, decision)).collect(),
                "Nothing has been decided yet.",
            )
        }
        ("/model", "") => {
            let models = session.controls().catalog.0.clone();
            let describe = models.iter().map(|model| {
                format!(
                    "{} · {} · {} · sees up to {}",
                    model.id, model.role, model.provider, model.clearance
                )
            });
            or_else(describe.collect(), "No model is named; /model ID chooses one.")
        }
        ("/model", id) => {
            session.choose_model(id)?;
            app.describe_session();
            format!("The next turn begins with {}.", app.screen.model)
        }
        ("/jev", mode) => {
            if !mode.is_empty() {
                session.controls().mode =
                    Mode::from_str(mode, true).ok().context("/jev takes assist, observe or off")?;
            }
            app.screen.advisor = session.advisor();
            let jev = app.screen.usage().jev;
            let calls = count(jev.requests, "call");
            let questions = count(jev.questions, "question");
            format!("Advice from {}. This session: {calls}, {questions}.", session.advisor())
        }
        ("/permissions", "ask") => {
            let mut controls = session.controls();
            controls.is_unattended = false;
            controls.grants = Default::default();
            "You will be asked about every call that no rule covers.".into()
        }
        ("/permissions", "auto") => {
            session.controls().is_unattended = true;
            "Calls that no rule covers will run. Denials still apply.".into()
        }
        ("/permissions", _) => bail!("/permissions takes ask or auto"),
        ("/resume", "") => {
            let sessions = session.store.sessions()?.into_iter().take(20).map(|run| {
                format!(
                    "{} · {} · {}",
                    run.session,
                    run.started_at,
                    shorten(&fold_spaces(&run.goal), 60)
                )
            });
            or_else(sessions.collect(), "This workspace has no sessions.")
        }
        ("/resume", id) => {
            session.switch_to(Conversation::resume(&session.store, id)?);
            app.screen.clear();
            app.describe_session();
            return app.earlier_tasks();
        }
        ("/clear", _) => {
            session.switch_to(Conversation::new());
            app.screen.clear();
            app.describe_session();
            "This is a new conversation. Files and journals are as they were.".into()
        }
        ("/paste", _) => {
            app.screen.editor.get_or_insert_default().pasted = Some(Vec::new());
            return Ok(None);
        }
        ("/cancel" | "/exit", _) => {
            app.is_leaving |= name == "/exit";
            app.cancel();
            return Ok(None);
        }
        _ if name.starts_with("/skill:") => {
            skills::named(&session.skills, name.trim_start_matches("/skill:"))?;
            app.start(Work::Task(line.to_owned()));
            return Ok(None);
        }
        _ => match nearest(name, COMMANDS.map(|(name, ..)| name)) {
            Some(near) => bail!("there is no {name}; did you mean {near}?"),
            None => bail!("there is no {name}; /help lists the commands"),
        },
    };
    Ok(Some(Item::Reply(reply)))
}

fn show_file(app: &App, path: &str) -> Result<Item> {
    ensure!(!path.is_empty(), "/show takes a path");
    let located = app.harness.session.project.workspace.resolve(path)?;
    ensure!(located.is_file(), "{path} is not a file");
    let text = app.harness.session.project.redact(&files::read_text(&located, 32 << 20)?);
    let mut rows: Vec<_> =
        text.lines().zip(1..).take(MAX_SHOWN_LINES).map(|(line, at)| numbered(at, line)).collect();
    let left_out = text.lines().count() - rows.len();
    rows.extend(
        (left_out > 0)
            .then(|| Line::from(span(format!("  … {}", count(left_out, "more line"))).dim())),
    );
    Ok(Item::Rows(rows))
}

fn status(app: &App) -> String {
    let session = &app.harness.session;
    let screen = &app.screen;
    let permissions = {
        let controls = session.controls();
        let grants = controls.grants.iter().map(|(_, covered)| format!(", always {covered}"));
        format!(
            "{}{}",
            if controls.is_unattended { "auto" } else { "ask" },
            grants.collect::<String>()
        )
    };
    let gate = [
        session.project.settings.gate.commands.as_slice(),
        &session.project.settings.gate.contracts,
    ]
    .concat();
    let last = screen
        .results
        .last()
        .map(|(_, run)| format!("{} {} in {}", run.run_id, run.status, duration(run.duration_ms)));
    let activity = screen
        .activity
        .as_ref()
        .map(|now| format!("{} for {}", now.phase, duration(now.elapsed_ms)));
    let facts = [
        ("workspace", session.project.workspace.root().display().to_string()),
        ("session", session.conversation_id()),
        ("model", screen.model.clone()),
        ("advice", session.advisor()),
        ("permissions", permissions),
        ("sandbox", session.project.launcher.describe()),
        ("checks", gate.join(", ")),
        ("activity", activity.unwrap_or("idle".into())),
        ("last run", last.unwrap_or_default()),
        ("spent", usage_line(&screen.usage())),
    ];
    facts
        .map(|(name, fact)| format!("{name:<12}{}", if fact.is_empty() { "none" } else { &fact }))
        .join("\n")
}

fn help() -> Item {
    let usage = |(name, argument, what): (&str, &str, &'static str)| {
        (format!("{name} {argument}").replace(": ", ":"), what)
    };
    let all =
        COMMANDS.map(usage).into_iter().chain(KEYS.map(|(keys, what)| (keys.to_owned(), what)));
    Item::Rows(
        all.map(|(usage, what)| {
            Line::from(vec![span(format!("  {usage:<19}")).cyan(), span(what)])
        })
        .collect(),
    )
}

fn trace(turn: u32, decision: &Decision) -> String {
    let mut text =
        format!("turn {turn} · {} {} · {}", decision.point, decision_label(decision), decision.by);
    text.extend((!decision.detail.is_empty()).then(|| format!(" · {}", decision.detail)));
    text + &alternatives(decision)
}
