//! Browser QA for the gate and for the `qa` tool.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use url::Url;

use crate::Deadline;
use crate::harness::config::{Mode, Settings};
use crate::harness::launch::ports::Forwards;
use crate::harness::run::Run;
use crate::harness::sensitivity::Tier;
use crate::harness::session::Core;
use crate::harness::tools::Output;
use crate::harness::watch::Watch;
use crate::harness::workspace::Workspace;
use crate::qa::contract::{Contract, Permissions};
use crate::qa::{Suite, Verdict, suite};
use crate::support::http::is_loopback;

pub(in crate::harness) fn qa_policy(settings: &Settings) -> PathBuf {
    settings.qa.policy.clone().unwrap_or(crate::qa::run::DEFAULT_POLICY.into())
}

pub(super) fn discover(workspace: &Workspace, names: &[String]) -> Result<Vec<PathBuf>> {
    let paths: Vec<_> = names.iter().map(|name| workspace.root().join(name)).collect();
    if paths.is_empty() { Ok(paths) } else { suite::discover(&paths) }
}

fn base_url(core: &Core) -> Result<Option<Url>> {
    let named = core.settings.qa.base_url.clone().or(std::env::var("JEV_QA_BASE_URL").ok());
    let parse =
        |text: String| text.parse().with_context(|| format!("qa.base_url is not a URL: {text}"));
    named.filter(|text| !text.is_empty()).map(parse).transpose()
}

/// Each contract, then the logins that it uses.
fn load(core: &Core, paths: &[PathBuf]) -> Result<Vec<Contract>> {
    let base_url = base_url(core)?;
    let mut all = Vec::new();
    for path in paths {
        let contract = Contract::load(path, base_url.as_ref())?;
        let logins = contract.login.iter().chain(contract.logins.values());
        all.extend(logins.map(|login| Contract::clone(login)));
        all.push(contract);
    }
    Ok(all)
}

/// Every file that decides what these contracts check.
pub(super) fn with_logins(core: &Core, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = paths.to_vec();
    for contract in load(core, paths)? {
        let scenario = &contract.scenario;
        // By the names that the scenario uses, so that a link to a login cannot be turned aside.
        let logins = scenario.login.iter().chain(scenario.logins.values());
        files.extend(logins.map(|login| contract.file(login)));
        let uploads = scenario.all_steps().flat_map(|(_, step)| step.files.values());
        files.extend(uploads.flat_map(|list| list.paths()).map(|upload| contract.file(upload)));
    }
    Ok(files)
}

/// The contracts that the run began with, and those that it has added to their folders.
pub(super) fn contracts_now(run: &Run) -> Result<Vec<PathBuf>> {
    let mut contracts = run.baseline().contracts.clone();
    let mut added = discover(&run.core.workspace, &run.core.settings.gate.contracts)?;
    added.retain(|path| !contracts.contains(path));
    ensure_no_new_secret(run, &added)?;
    contracts.extend(added);
    Ok(contracts)
}

/// The agent may have written `scenarios`, and a scenario can type any variable into the app.
fn ensure_no_new_secret(run: &Run, scenarios: &[PathBuf]) -> Result<()> {
    let secrets = |paths: &[PathBuf]| {
        let steps = load(&run.core, paths)?.into_iter().flat_map(|contract| {
            contract.scenario.all_steps().map(|(_, step)| step.clone()).collect::<Vec<_>>()
        });
        anyhow::Ok(steps.flat_map(|step| step.secrets.into_values()).collect::<Vec<_>>())
    };
    let allowed = secrets(&run.baseline().contracts)?;
    for name in secrets(scenarios)? {
        ensure!(
            allowed.contains(&name) || run.core.settings.security.pass_env.contains(&name),
            "the secret {name} is in none of the gate's contracts, nor in security.pass_env"
        );
    }
    Ok(())
}

/// Lets Chrome reach the app in the sandbox, at its own port and at the others of the QA policy.
fn forward_ports(core: &Core, scenarios: &[PathBuf]) -> Result<Forwards> {
    let port = |url: &Url| url.port_or_known_default().filter(|_| is_loopback(url));
    let base_url = base_url(core)?;
    let first_page = load(core, scenarios.get(..1).unwrap_or_default())?
        .pop()
        .map(|contract| contract.start_url);
    let Some(app) = base_url.as_ref().or(first_page.as_ref()).and_then(port) else {
        return Ok(Forwards::default());
    };
    let policy = core.workspace.root().join(qa_policy(&core.settings));
    let origins = Permissions::load(&policy, base_url.as_ref()).ok().and_then(|it| it.origins());
    let others = origins.into_iter().flatten().filter_map(|origin| port(&origin.parse().ok()?));
    core.launcher.forward_out(app, others.collect())
}

/// Succeeds if every scenario passed. The text is the evidence.
pub(super) async fn check(run: &Run, scenarios: &[PathBuf], deadline: &Deadline) -> Result<Output> {
    let (core, root) = (&run.core, run.core.workspace.root());
    let uses_jev = core.controls().mode == Mode::Assist && core.jev.is_configured();
    let mut suite = Suite::new(root.join(qa_policy(&core.settings)))
        .scenarios(scenarios)
        .artifacts(core.workspace.state_folder().join("qa"))
        .hiding(core.secrets.redactor())
        .use_jev(uses_jev);
    if let Some(url) = base_url(core)? {
        suite = suite.base_url(url);
    }
    let judge = async |suite: Suite| {
        // Boxed, or the whole browser's future becomes part of every turn's.
        let outcome = suite.run(deadline).boxed().await;
        let summary = outcome.summary().replace(&format!("{}/", root.display()), "");
        Output::new(summary, Tier::Standard).failed_if(outcome.verdict() != Verdict::Pass)
    };
    let Some(serve) = &core.settings.qa.serve else { return Ok(judge(suite).await) };
    let forwards = forward_ports(core, scenarios)?;
    let watch = Watch::begin(run).await?;
    let confinement = watch.confinement(run, &core.command_facts(serve, root), root);
    let output = match confinement.and_then(|words| core.launcher.serve_line(serve, words)) {
        Ok(line) => Ok(judge(suite.serve(line)).await),
        Err(error) => Err(error),
    };
    forwards.close().await;
    let (aftermath, mut output) = (watch.end(run, false).await?, output?);
    output.text.extend(aftermath.note.map(|note| format!("\n{note}")));
    Ok(Output { changed: aftermath.changed, ..output })
}

pub(in crate::harness) async fn run_tool(run: &Run, names: &[String]) -> Result<Output> {
    let core = &run.core;
    for name in names {
        ensure!(
            !core.places.is_sensitive(&core.workspace.resolve(name)?),
            "the policy denies access to {name}"
        );
    }
    let scenarios =
        if names.is_empty() { contracts_now(run)? } else { discover(&core.workspace, names)? };
    ensure!(!scenarios.is_empty(), "the project has no contracts; name the scenarios to run");
    ensure_no_new_secret(run, &scenarios)?;
    let output = check(run, &scenarios, &run.deadline).await?;
    run.deadline.check()?;
    Ok(output)
}
