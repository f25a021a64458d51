//! Keeps the state in step with the project's files, and runs what was saved.

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;

use super::history;
use super::project::{Entry, Project, changed_at_ms};
use super::state::{Overview, Ui};
use crate::qa::contract::PROJECT_FILE;
use crate::qa::suite::{Selection, Watcher};
use crate::support::deadline::Deadline;
use crate::support::http;
use crate::support::redact::Redactor;

/// How often the settings, the app and the report of `jev-qa run` are looked at.
const INTERVAL: Duration = Duration::from_secs(1);

type ReadProject<'a> = &'a (dyn Fn() -> anyhow::Result<Project> + Send + Sync);

pub(super) fn list_contracts(ui: &Ui) {
    let entries = ui.project().entries();
    ui.change(|state| state.contracts = entries);
}

pub(super) async fn keep_current(
    ui: Arc<Ui>,
    read_project: impl Fn() -> anyhow::Result<Project> + Send + Sync,
) {
    tokio::join!(run_saved(&ui, &read_project), follow_surroundings(&ui, &read_project));
}

/// Returns what is wrong with the settings. The earlier ones then stay in use.
fn reread(ui: &Ui, read_project: ReadProject) -> Option<String> {
    let read = read_project().and_then(|it| it.ensure_scenarios_are_inside().map(|()| it));
    read.map(|project| ui.set_project(project)).err().map(|error| format!("{error:#}"))
}

async fn run_saved(ui: &Ui, read_project: ReadProject<'_>) {
    let deadline = Deadline::never();
    loop {
        let project = ui.project();
        let selection = Selection { paths: project.scenarios.clone(), ..Selection::default() };
        let shared = vec![project.settings.policy.clone(), project.root.join(PROJECT_FILE)];
        let mut watcher = Watcher::new(selection, shared, &[]);
        // A file may have been saved since the last list, and before the watcher's first look.
        list_contracts(ui);
        while let Ok(Selection { only: Some(saved), .. }) = watcher.next(&deadline).await {
            list_contracts(ui);
            run_again(ui, |entry| saved.contains(&entry.path));
        }
        reread(ui, read_project);
        list_contracts(ui);
        let last_keys = ui.read(|state| state.last_keys.clone());
        let is_wanted = |entry: &Entry| last_keys.contains(&entry.key);
        let keys = ui.read(|state| keys_of(&state.contracts, is_wanted));
        if ui.read(|state| state.options.runs_on_save) {
            ui.run_again(keys);
        }
    }
}

fn keys_of(entries: &[Entry], is_wanted: impl Fn(&Entry) -> bool) -> Vec<String> {
    let wanted = entries.iter().filter(|entry| !entry.has_errors && is_wanted(entry));
    wanted.map(|entry| entry.key.clone()).collect()
}

/// Leaves out a contract with errors, so that a slip does not end the run that is being mended,
/// and one that the person has already started again.
fn run_again(ui: &Ui, was_saved: impl Fn(&Entry) -> bool) {
    let keys = ui.read(|state| {
        let is_current = |entry: &Entry| {
            let mut live = state.live.iter();
            live.any(|live| live.key == entry.key && live.started_at_ms > entry.changed_at_ms)
        };
        let is_wanted = |entry: &Entry| was_saved(entry) && !is_current(entry);
        state.options.runs_on_save.then(|| keys_of(&state.contracts, is_wanted))
    });
    ui.run_again(keys.unwrap_or_default());
}

async fn follow_surroundings(ui: &Ui, read_project: ReadProject<'_>) {
    let mut report_time = changed_at_ms(&ui.project().report);
    loop {
        let problem = reread(ui, read_project);
        let project = ui.project();
        let overview = overview(&project, problem, ui.is_watched()).await;
        if ui.read(|state| state.project != overview) {
            ui.change(|state| state.project = overview);
        }
        // The watcher tells only of files that there are.
        if ui.read(|state| state.contracts.iter().any(|entry| !entry.path.exists())) {
            list_contracts(ui);
        }
        let time = changed_at_ms(&project.report);
        if std::mem::replace(&mut report_time, time) != time {
            history::read_earlier_runs(ui);
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

async fn overview(project: &Project, problem: Option<String>, is_watched: bool) -> Overview {
    let settings = &project.settings;
    let has_policy = settings.policy.exists();
    let policy_problem = || settings.load_permissions().err().filter(|_| has_policy);
    let mut is_app_up = None;
    if let Some(app) = settings.base_url.as_ref().filter(|it| is_watched && http::is_loopback(it)) {
        // A connection with no request leaves nothing in the app's log.
        let connecting = TcpStream::connect(http::host_and_port(app));
        is_app_up = tokio::time::timeout(INTERVAL, connecting).await.ok().map(|it| it.is_ok());
    }
    Overview {
        name: project.root.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        base_url: settings.base_url.as_ref().map(|url| Redactor::default().url(url.as_str())),
        is_app_up,
        starts_app: settings.serve.is_some(),
        has_policy,
        folder: project.folder().and_then(|it| project.name_of(it)).unwrap_or_default(),
        problem: problem.or_else(|| policy_problem().map(|stop| stop.to_string())),
    }
}
