//! Runs browser scenarios for the gate and for the `qa` tool.

use std::path::PathBuf;

use anyhow::Result;
use futures::FutureExt;
use url::Url;

use super::contracts;
use crate::Deadline;
use crate::harness::launch::ports::Forwards;
use crate::harness::services::{ChangeWatch, Commands, WorkspaceChanges};
use crate::harness::session::Project;
use crate::qa::contract::Permissions;
use crate::qa::{Suite, Verdict};
use crate::support::http::is_loopback;

pub(crate) struct BrowserResult {
    /// This is true if every scenario passed.
    pub(crate) passed: bool,
    pub(crate) evidence: String,
    /// The files that changed while the app ran.
    pub(crate) changed: Vec<String>,
}

/// Runs `scenarios`. If `qa.serve` is set, the app is started in the sandbox for them.
pub(crate) async fn run_in_browser(
    commands: &Commands,
    scenarios: &[PathBuf],
    uses_jev: bool,
    deadline: &Deadline,
) -> Result<BrowserResult> {
    let project = &*commands.project;
    let root = project.workspace.root();
    let suite = suite_of(project, uses_jev)?.scenarios(scenarios);
    let judge = async |suite: Suite| {
        // The future is boxed, because it is large and would otherwise be part of every turn's.
        let outcome = suite.run(deadline).boxed().await;
        let summary = outcome.summary().replace(&format!("{}/", root.display()), "");
        BrowserResult {
            passed: outcome.verdict() == Verdict::Pass,
            evidence: summary,
            changed: Vec::new(),
        }
    };
    let Some(serve) = &project.settings.qa.serve else { return Ok(judge(suite).await) };
    let first = contracts::load(project, scenarios.get(..1).unwrap_or_default())?.pop();
    let (app, line) = ServedApp::prepare(commands, serve, first.map(|it| it.start_url)).await?;
    let mut result = judge(suite.serve(line)).await;
    let changes = app.end().await?;
    result.evidence.extend(changes.note.map(|note| format!("\n{note}")));
    Ok(BrowserResult { changed: changes.changed, ..result })
}

/// Returns a suite with the project's settings, but for its `serve`.
pub(super) fn suite_of(project: &Project, uses_jev: bool) -> Result<Suite> {
    let suite = Suite::new(project.workspace.root().join(project.settings.qa_policy()))
        .artifacts(project.workspace.state_folder().join("qa"))
        .defaults(project.settings.qa.scenario_defaults())
        .hiding(project.secrets.redactor())
        .use_jev(uses_jev);
    Ok(match contracts::base_url(project)? {
        Some(url) => suite.base_url(url),
        None => suite,
    })
}

/// What the app needs for as long as it runs in the sandbox.
pub(super) struct ServedApp {
    forwards: Forwards,
    watch: ChangeWatch,
}

impl ServedApp {
    /// Also returns the shell line that starts the app.
    pub(super) async fn prepare(
        commands: &Commands,
        serve: &str,
        first_page: Option<Url>,
    ) -> Result<(Self, String)> {
        let project = &*commands.project;
        let forwards = forward_ports(project, first_page)?;
        let app = Self { forwards, watch: commands.watch().await? };
        let prefix = app.watch.sandbox_prefix(serve, project.workspace.root());
        match prefix.and_then(|words| project.launcher.serve_line(serve, words)) {
            Ok(line) => Ok((app, line)),
            Err(error) => app.end().await.and(Err(error)),
        }
    }

    /// Call it once the app has stopped.
    pub(super) async fn end(self) -> Result<WorkspaceChanges> {
        self.forwards.close().await;
        self.watch.end(false).await
    }
}

/// Lets Chrome reach the app in the sandbox, at its own port and at the others of the QA policy.
fn forward_ports(project: &Project, first_page: Option<Url>) -> Result<Forwards> {
    let port = |url: &Url| if is_loopback(url) { url.port_or_known_default() } else { None };
    let base_url = contracts::base_url(project)?;
    let Some(app) = base_url.as_ref().or(first_page.as_ref()).and_then(port) else {
        return Ok(Forwards::default());
    };
    let policy = project.workspace.root().join(project.settings.qa_policy());
    let origins = Permissions::load(&policy, base_url.as_ref()).ok().and_then(|it| it.origins());
    let others = origins.into_iter().flatten().filter_map(|origin| port(&origin.parse().ok()?));
    project.launcher.forward_out(app, others.collect())
}
