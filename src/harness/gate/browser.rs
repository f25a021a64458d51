//! Browser QA for the gate and for the `qa` tool.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use url::Url;

use crate::Deadline;
use crate::harness::config::{Mode, Settings};
use crate::harness::lock;
use crate::harness::run::Run;
use crate::harness::sensitivity::Tier;
use crate::harness::session::Core;
use crate::harness::tools::Output;
use crate::harness::workspace::Workspace;
use crate::qa::contract::Contract;
use crate::qa::{Suite, Verdict, suite};

pub(in crate::harness) fn qa_policy(settings: &Settings) -> PathBuf {
    settings.qa.policy.clone().unwrap_or(suite::DEFAULT_POLICY.into())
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

/// Whether every scenario passed, and the evidence.
pub(super) async fn check(run: &Run, scenarios: &[PathBuf], deadline: &Deadline) -> (bool, String) {
    let (core, root) = (&run.core, run.core.workspace.root());
    let uses_jev = core.controls().mode == Mode::Assist && core.jev.is_configured();
    let mut suite = Suite::new(root.join(qa_policy(&core.settings)))
        .scenarios(scenarios)
        .artifacts(core.workspace.state_folder().join("qa"))
        .use_jev(uses_jev);
    // A bad address has already stopped whoever loaded the scenarios.
    if let Ok(Some(url)) = base_url(core) {
        suite = suite.base_url(url);
    }
    if let Some(command) = &core.settings.qa.serve {
        // The app is the agent's code, so it gets no more of the environment than a command does.
        let quote = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
        let is_name =
            |name: &&String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let hidden: Vec<_> =
            core.hidden_variables.iter().filter(is_name).map(String::as_str).collect();
        let folder = quote(&root.to_string_lossy());
        suite = suite.serve(format!("cd {folder} || exit; unset {}; {command}", hidden.join(" ")));
    }
    // Boxed, or the whole browser's future becomes part of every turn's.
    let outcome = suite.run(deadline).boxed().await;
    let summary = outcome.summary().replace(&format!("{}/", root.display()), "");
    (outcome.verdict() == Verdict::Pass, summary)
}

pub(in crate::harness) async fn run_tool(run: &Run, names: &[String]) -> Result<Output> {
    let (core, contracts) = (&run.core, lock(&run.shared.baseline).contracts.clone());
    for name in names {
        ensure!(
            !core.policy.is_sensitive(&core.workspace.resolve(name)?),
            "the policy denies access to {name}"
        );
    }
    let scenarios =
        if names.is_empty() { contracts.clone() } else { discover(&core.workspace, names)? };
    ensure!(!scenarios.is_empty(), "the project has no contracts; name the scenarios to run");
    // The agent may have written these, and a scenario can type any variable into the app.
    let secrets = |paths| {
        let steps = load(core, paths)?.into_iter().flat_map(|contract| {
            contract.scenario.all_steps().map(|(_, step)| step.clone()).collect::<Vec<_>>()
        });
        anyhow::Ok(steps.flat_map(|step| step.secrets.into_values()).collect::<Vec<_>>())
    };
    let allowed = secrets(&contracts)?;
    for name in secrets(&scenarios)? {
        ensure!(
            allowed.contains(&name) || core.settings.security.pass_env.contains(&name),
            "the secret {name} is in none of the gate's contracts, nor in security.pass_env"
        );
    }
    let (passed, evidence) = check(run, &scenarios, &run.deadline).await;
    run.deadline.check()?;
    Ok(Output::new(evidence, Tier::Standard).failed_if(!passed))
}
