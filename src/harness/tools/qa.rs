//! The tool `qa`, which runs scenarios or makes one call of a live session.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PermissionRequest, PreparedCall, built_in_spec};
use super::file_access::FileAccess;
use super::writing::prepare_writes;
use crate::harness::gate::{Gate, SessionCall, contracts, run_in_browser};
use crate::harness::model::{Effect, ToolName, ToolSpec};
use crate::harness::policy::Facts;
use crate::harness::services::{Advisor, Commands};
use crate::harness::session::Project;
use crate::harness::workspace::FileWrite;
use crate::llm::Tier;
use crate::qa::commands::session::arguments::{Act, Check, Close, Look, Open, Save, schema_of};

pub(super) fn spec() -> ToolSpec {
    let description = "Test the app in Chrome. Give one argument. `scenarios` runs contracts, and \
        gets each verdict with its evidence. The others use the app step by step, and save that \
        as a contract.";
    let mut properties = json!({
        "scenarios": {
            "type": "array",
            "maxItems": 100,
            "items": { "type": "string", "minLength": 1 },
            "description": "Scenario files or folders; by default, the project's contracts"
        },
        "open": schema_of::<Open>(),
        "act": schema_of::<Act>(),
        "look": schema_of::<Look>(),
        "check": schema_of::<Check>(),
        "save": schema_of::<Save>(),
        "close": schema_of::<Close>(),
    });
    // A tool's result is only text.
    if let Some(look) = properties["look"]["properties"].as_object_mut() {
        look.shift_remove("picture");
    }
    built_in_spec(ToolName::Qa, Effect::Exec, description, &[], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    #[serde(default)]
    scenarios: Vec<String>,
    open: Option<Open>,
    act: Option<Box<Act>>,
    look: Option<Look>,
    check: Option<Check>,
    save: Option<Save>,
    close: Option<Close>,
}

pub(crate) fn prepare<'a>(
    commands: Commands,
    access: FileAccess,
    advisor: &Advisor,
    gate: &'a Gate,
    arguments: Arguments,
) -> Result<PreparedCall<'a>> {
    let Arguments { scenarios, open, act, look, check, save, close } = arguments;
    let uses_jev = advisor.is_assisting();
    let calls = [
        open.map(|open| SessionCall::Open { open, uses_jev }),
        act.map(SessionCall::Act),
        look.map(SessionCall::Look),
        check.map(SessionCall::Check),
        close.map(|_| SessionCall::Close),
    ];
    let mut calls: Vec<_> = calls.into_iter().flatten().collect();
    let given = calls.len() + usize::from(save.is_some()) + usize::from(!scenarios.is_empty());
    ensure!(given <= 1, "give only one of scenarios, open, act, look, check, save and close");
    match (calls.pop(), save) {
        (Some(call), _) => prepare_session_call(commands, &access, gate, call),
        (None, Some(save)) => prepare_save(commands, access, gate, save),
        (None, None) => Ok(prepare_run(commands, gate, scenarios, uses_jev)),
    }
}

fn permission(project: &Project, starts_app: bool) -> PermissionRequest {
    let mut facts = Facts::new(ToolName::Qa, Effect::Exec);
    facts.is_test = true;
    // With no app to start, the project's code runs only in Chrome.
    facts.sandboxed = !starts_app || project.settings.qa.serve.is_none() || project.has_sandbox();
    PermissionRequest::new(facts)
}

fn prepare_run(
    commands: Commands,
    gate: &Gate,
    names: Vec<String>,
    uses_jev: bool,
) -> PreparedCall<'_> {
    let permission = permission(&commands.project, true);
    let work = async move {
        let scenarios = find_scenarios(&commands.project, &gate.baseline.contracts, &names)?;
        gate.live.stop_app().await?;
        let result = run_in_browser(&commands, &scenarios, uses_jev, &commands.deadline).await?;
        commands.deadline.check()?;
        let call = CallResult {
            changed: result.changed,
            ..CallResult::new(result.evidence, Tier::Standard)
        };
        Ok(call.failed_if(!result.passed))
    };
    PreparedCall::new(work).needing(permission).running_code()
}

fn prepare_session_call<'a>(
    commands: Commands,
    access: &FileAccess,
    gate: &'a Gate,
    call: SessionCall,
) -> Result<PreparedCall<'a>> {
    let (project, baseline) = (&*commands.project, &gate.baseline.contracts);
    match &call {
        SessionCall::Open { open: Open { login: Some(login), .. }, .. } => {
            let login = readable(access, &login.to_string_lossy())?;
            contracts::ensure_no_new_secret(project, baseline, &[login])?;
        }
        SessionCall::Act(act) => {
            act.uploads().try_for_each(|name| readable(access, name).map(drop))?;
            let names = act.secrets.values().map(|source| source.variable().to_owned());
            contracts::ensure_secrets_are_known(project, baseline, names.collect())?;
        }
        _ => {}
    }
    let permission = permission(project, matches!(call, SessionCall::Open { .. }));
    let work = async move {
        let (reply, changed) = gate.live.call(&commands, call).await?;
        commands.deadline.check()?;
        let result = CallResult { changed, ..CallResult::new(reply.text, Tier::Standard) };
        Ok(result.failed_if(!reply.has_gone_well))
    };
    Ok(PreparedCall::new(work).needing(permission).running_code())
}

/// A contract is a new file like any other, so it is permitted and recorded as `write_file`'s is.
fn prepare_save(
    commands: Commands,
    access: FileAccess,
    gate: &Gate,
    mut save: Save,
) -> Result<PreparedCall<'_>> {
    let workspace = &commands.project.workspace;
    let path = workspace.resolve(&save.path.to_string_lossy())?;
    save.path = workspace.name(&path).into();
    let write = move |text: String| {
        let writes = vec![FileWrite { path: path.clone(), before: None, after: text }];
        prepare_writes(access.clone(), &gate.baseline.locked, ToolName::WriteFile, writes)
    };
    // The text is known only once the cleanup has been tried.
    let permission = write("# The steps and checks of the live session.\n".into()).permission;
    let work = async move {
        let saved = gate.live.save(&commands, &save).await?;
        let written = write(saved.text).work.await?;
        Ok(CallResult { text: saved.reply.text, tier: written.tier.max(Tier::Standard), ..written })
    };
    Ok(PreparedCall { permission, ..PreparedCall::new(work).running_code() })
}

/// The app gets what a session reads from a file, and may show it to the model.
fn readable(access: &FileAccess, name: &str) -> Result<PathBuf> {
    let project = &access.project;
    let path = project.workspace.resolve(name)?;
    let is_allowed = |path: &Path| {
        !project.special_paths.is_sensitive(path) && access.may_read(ToolName::ReadFile, path)
    };
    ensure!(
        project.workspace.contains(&path) && is_allowed(&path),
        "the policy denies access to {name}"
    );
    Ok(path)
}

fn find_scenarios(
    project: &Project,
    baseline: &[PathBuf],
    names: &[String],
) -> Result<Vec<PathBuf>> {
    for name in names {
        let path = project.workspace.resolve(name)?;
        ensure!(!project.special_paths.is_sensitive(&path), "the policy denies access to {name}");
    }
    let scenarios = if names.is_empty() {
        contracts::current(project, baseline)?
    } else {
        contracts::discover(&project.workspace, names)?
    };
    ensure!(!scenarios.is_empty(), "the project has no contracts; name the scenarios to run");
    contracts::ensure_no_new_secret(project, baseline, &scenarios)?;
    Ok(scenarios)
}
