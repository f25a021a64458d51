//! Runs browser scenarios for the gate and for the `qa` tool.

use std::path::PathBuf;

use anyhow::Result;
use futures::FutureExt;
use url::Url;

use super::contracts;
use crate::Deadline;
use crate::harness::launch::ports::Forwards;
use crate::harness::services::Commands;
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
    let mut suite = Suite::new(root.join(project.settings.qa_policy()))
        .scenarios(scenarios)
        .artifacts(project.workspace.state_folder().join("qa"))
        .defaults(project.settings.qa.scenario_defaults())
        .hiding(project.secrets.redactor())
        .use_jev(uses_jev);
    if let Some(url) = contracts::base_url(project)? {
        suite = suite.base_url(url);
    }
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
    let forwards = forward_ports(project, scenarios)?;
    let watch = commands.watch().await?;
    let prefix = watch.sandbox_prefix(serve, root);
    let result = match prefix.and_then(|words| project.launcher.serve_line(serve, words)) {
        Ok(line) => Ok(judge(suite.serve(line)).await),
        Err(error) => Err(error),
    };
    forwards.close().await;
    let changes = watch.end(false).await?;
    let mut result = result?;
    result.evidence.extend(changes.note.map(|note| format!("\n{note}")));
    Ok(BrowserResult { changed: changes.changed, ..result })
}

/// Lets Chrome reach the app in the sandbox, at its own port and at the others of the QA policy.
fn forward_ports(project: &Project, scenarios: &[PathBuf]) -> Result<Forwards> {
    let port = |url: &Url| if is_loopback(url) { url.port_or_known_default() } else { None };
    let base_url = contracts::base_url(project)?;
    let first_page = contracts::load(project, scenarios.get(..1).unwrap_or_default())?
        .pop()
        .map(|contract| contract.start_url);
    let Some(app) = base_url.as_ref().or(first_page.as_ref()).and_then(port) else {
        return Ok(Forwards::default());
    };
    let policy = project.workspace.root().join(project.settings.qa_policy());
    let origins = Permissions::load(&policy, base_url.as_ref()).ok().and_then(|it| it.origins());
    let others = origins.into_iter().flatten().filter_map(|origin| port(&origin.parse().ok()?));
    project.launcher.forward_out(app, others.collect())
}
