//! Finds and loads the browser contracts of the gate.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use url::Url;

use crate::harness::session::Project;
use crate::harness::workspace::Workspace;
use crate::qa::contract::{Contract, NamedFiles};
use crate::qa::suite;

pub(crate) fn discover(workspace: &Workspace, names: &[String]) -> Result<Vec<PathBuf>> {
    let paths: Vec<_> = names.iter().map(|name| workspace.root().join(name)).collect();
    if paths.is_empty() { Ok(paths) } else { suite::discover(&paths) }
}

pub(super) fn base_url(project: &Project) -> Result<Option<Url>> {
    let named = project.settings.qa.base_url.clone().or(std::env::var("JEV_QA_BASE_URL").ok());
    let parse =
        |text: String| text.parse().with_context(|| format!("qa.base_url is not a URL: {text}"));
    named.filter(|text| !text.is_empty()).map(parse).transpose()
}

/// Loads each contract, and the logins that it uses.
pub(super) fn load(project: &Project, paths: &[PathBuf]) -> Result<Vec<Contract>> {
    let base_url = base_url(project)?;
    let mut all = Vec::new();
    for path in paths {
        for contract in Contract::load_all(path, base_url.as_ref())? {
            let logins = contract.login.iter().chain(contract.logins.values());
            all.extend(logins.map(|login| Contract::clone(login)));
            all.push(contract);
        }
    }
    Ok(all)
}

/// Returns every file that decides what these contracts check.
pub(super) fn with_logins(project: &Project, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    load(project, paths)?;
    // The paths are those that the scenario uses, so that a link to a login is locked too.
    let named = paths.iter().flat_map(|path| NamedFiles::all_of(path));
    Ok(paths.iter().cloned().chain(named).collect())
}

/// Returns the `baseline` contracts, and those that the run has added to their folders.
pub(crate) fn current(project: &Project, baseline: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut added = discover(&project.workspace, &project.settings.gate.contracts)?;
    added.retain(|path| !baseline.contains(path));
    ensure_no_new_secret(project, baseline, &added)?;
    Ok([baseline, &added].concat())
}

/// Fails if `scenarios` use a secret that the `baseline` contracts do not. The agent may have
/// written them, and a scenario can type any environment variable into the app.
pub(crate) fn ensure_no_new_secret(
    project: &Project,
    baseline: &[PathBuf],
    scenarios: &[PathBuf],
) -> Result<()> {
    ensure_secrets_are_known(project, baseline, secrets_of(project, scenarios)?)
}

/// Fails unless the `baseline` contracts use each of these variables, or the user passes it on.
pub(crate) fn ensure_secrets_are_known(
    project: &Project,
    baseline: &[PathBuf],
    names: Vec<String>,
) -> Result<()> {
    let allowed = secrets_of(project, baseline)?;
    for name in names {
        ensure!(
            allowed.contains(&name) || project.settings.security.pass_env.contains(&name),
            "the secret {name} is in none of the gate's contracts, nor in security.pass_env"
        );
    }
    Ok(())
}

fn secrets_of(project: &Project, paths: &[PathBuf]) -> Result<Vec<String>> {
    let contracts = load(project, paths)?;
    let steps = contracts.iter().flat_map(|contract| contract.scenario.all_steps());
    let sources = steps.flat_map(|(_, step)| step.secrets.values());
    Ok(sources.map(|source| source.variable().to_owned()).collect())
}
