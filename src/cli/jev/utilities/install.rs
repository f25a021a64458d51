//! `jev harness`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use serde_json::json;

use super::input::existing_folder;
use crate::advice::hosts::install::{Change, Installer, State};
use crate::advice::hosts::{Host, Launcher, Part};
use crate::advice::{Advisor, Caller};
use crate::cli::jev::output::{exit_code_for, note, print, print_json, print_table};

#[derive(clap::Args)]
pub(in crate::cli::jev) struct Args {
    /// What to do
    action: Action,
    /// The coding agent; `status` and `preview` cover all five without it
    #[arg(long, alias = "harness", value_name = "HOST")]
    target: Option<Host>,
    #[command(flatten)]
    place: ScopeArgs,
    /// Write the changes, as `install` and `restore` do by default
    #[arg(long, conflicts_with = "dry_run")]
    apply: bool,
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Action {
    /// Show the entries that `install` would add
    Preview,
    /// Add the hook and the MCP server
    Install,
    /// Show which entries are in place
    Status,
    /// Remove our entries, unless you have changed them
    Restore,
}

#[derive(clap::Args, Default, PartialEq)]
pub(super) struct ScopeArgs {
    /// Whose settings to change [default: user]
    #[arg(long)]
    scope: Option<Scope>,
    /// The project, for `--scope project` [default: the current folder]
    #[arg(long, value_name = "DIR")]
    project_root: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Scope {
    User,
    Project,
}

impl ScopeArgs {
    pub(super) fn project(&self) -> anyhow::Result<Option<PathBuf>> {
        if self.scope != Some(Scope::Project) {
            ensure!(self.project_root.is_none(), "--project-root needs --scope project");
            return Ok(None);
        }
        existing_folder(self.project_root.as_deref().unwrap_or(Path::new("."))).map(Some)
    }
}

pub(super) fn launcher() -> anyhow::Result<Launcher> {
    let advisor = Advisor::load(Caller::Host)?;
    let text = |path: &Path| {
        path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8", path.display()))
    };
    Ok(Launcher {
        program: text(&std::env::current_exe()?)?,
        home: text(&advisor.home)?,
        key_variable: advisor.client.endpoint().key_variable_in_use().to_owned(),
    })
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let is_edit = matches!(args.action, Action::Install | Action::Restore);
    ensure!(args.target.is_some() || !is_edit, "name the coding agent with --target HOST");
    let mut installer = Installer::new(launcher()?, args.place.project()?)?;
    let mut changes = Vec::new();
    for host in args.target.as_ref().map_or(Host::value_variants(), std::slice::from_ref) {
        changes.extend(match args.action {
            Action::Status => installer.status(*host)?,
            Action::Preview | Action::Install => installer.install(*host)?,
            Action::Restore => installer.restore(*host)?,
        });
    }
    let applies = is_edit && !args.dry_run;
    if applies {
        installer.apply()?;
    }
    let is_clean = has_no_conflict(&changes);
    if args.json {
        let status = if is_clean { "ok" } else { "conflict" };
        print_json(&json!({"status": status, "applied": applies, "entries": changes}))?;
    } else {
        show(&changes, applies)?;
    }
    if applies && args.action == Action::Install && !Advisor::load(Caller::Host)?.settings.enabled {
        note("note: the hook and the MCP server call Jev only after `jev setup`");
    }
    Ok(exit_code_for(is_clean || !is_edit))
}

pub(super) fn has_no_conflict(changes: &[Change]) -> bool {
    changes.iter().all(|change| change.after != State::Modified)
}

pub(super) fn show(changes: &[Change], applied: bool) -> anyhow::Result<()> {
    let row = |change: &Change| {
        let state = match (change.after, change.before == change.after, applied) {
            (State::Modified, ..) => "changed by you; left alone",
            (State::Outdated, ..) => "outdated; install again",
            (State::Absent, true, _) => "not installed",
            (State::Absent, false, true) => "removed",
            (State::Absent, false, false) => "would be removed",
            (State::Installed, true, _) => "in place",
            (State::Installed, false, true) => "added",
            (State::Installed, false, false) => "would be added",
        };
        let part = if change.part == Part::Hook { "hook" } else { "MCP server" };
        [change.host.name(), part, state, &change.file.to_string_lossy()].map(str::to_owned)
    };
    print_table(&changes.iter().map(row).collect::<Vec<_>>())?;
    let is_new =
        |change: &&Change| change.after == State::Installed && change.before != change.after;
    for change in changes.iter().filter(is_new) {
        if !applied {
            print(&format!("\n{}:\n{:#}\n", change.file.display(), change.entry))?;
        } else if (change.host, change.part) == (Host::Codex, Part::Hook) {
            note("note: Codex skips a new hook until you trust it in /hooks");
        }
    }
    Ok(())
}
