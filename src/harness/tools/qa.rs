//! The tool `qa`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PermissionRequest, PreparedCall, built_in_spec};
use crate::harness::gate::{contracts, run_in_browser};
use crate::harness::model::{Effect, ToolName, ToolSpec};
use crate::harness::policy::Facts;
use crate::harness::services::{Advisor, Commands};
use crate::harness::session::Project;
use crate::llm::Tier;

pub(super) fn spec() -> ToolSpec {
    let description = "Run browser QA scenarios in Chrome against the app, and get each verdict \
        with its evidence.";
    let properties = json!({
        "scenarios": {
            "type": "array",
            "maxItems": 100,
            "items": { "type": "string", "minLength": 1 },
            "description": "Scenario files or folders; by default, the project's contracts"
        }
    });
    built_in_spec(ToolName::Qa, Effect::Exec, description, &[], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    #[serde(default)]
    scenarios: Vec<String>,
}

/// `baseline` has the contracts that the run began with.
pub(crate) fn prepare<'a>(
    commands: Commands,
    advisor: &'a Advisor,
    baseline: &'a [PathBuf],
    arguments: Arguments,
) -> PreparedCall<'a> {
    let project = &commands.project;
    let mut facts = Facts::new(ToolName::Qa, Effect::Exec);
    facts.is_test = true;
    // With no app to start, the project's code runs only in Chrome.
    facts.sandboxed = project.settings.qa.serve.is_none() || project.has_sandbox();
    let work = async move {
        let scenarios = find_scenarios(&commands.project, baseline, &arguments.scenarios)?;
        let result =
            run_in_browser(&commands, &scenarios, advisor.is_assisting(), &commands.deadline)
                .await?;
        commands.deadline.check()?;
        let call = CallResult {
            changed: result.changed,
            ..CallResult::new(result.evidence, Tier::Standard)
        };
        Ok(call.failed_if(!result.passed))
    };
    PreparedCall::new(work).needing(PermissionRequest::new(facts)).running_code()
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
