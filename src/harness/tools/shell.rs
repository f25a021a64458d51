//! The tool `shell`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PermissionRequest, PreparedCall, built_in_spec};
use crate::harness::model::{Effect, Halt, ToolName, ToolSpec};
use crate::harness::services::{Commands, Isolation, ShellCommand};
use crate::harness::session::Project;
use crate::llm::Tier;

const DEFAULT_SECONDS: u64 = 120;

pub(super) fn spec() -> ToolSpec {
    let description = "Run a Bash command and get its output and exit code. It has no input, and \
        whatever it starts ends with it. In the sandbox it has no network, and can \
        write only the workspace, /tmp and build caches.";
    let properties = json!({
        "command": { "type": "string", "minLength": 1, "maxLength": 60000 },
        "cwd": { "type": "string", "description": "The folder to run in; use this rather than cd" },
        "timeout_seconds": {
            "type": "integer",
            "minimum": 1,
            "maximum": 600,
            "description": "By default, 120"
        },
        "outside_sandbox": {
            "type": "boolean",
            "description": "Ask the user to run it with no sandbox, as installing a package needs"
        }
    });
    built_in_spec(ToolName::Shell, Effect::Exec, description, &["command"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    command: String,
    cwd: Option<String>,
    timeout_seconds: Option<u64>,
    #[serde(default)]
    outside_sandbox: bool,
}

pub(crate) fn prepare(commands: Commands, arguments: Arguments) -> Result<PreparedCall<'static>> {
    let project = &commands.project;
    let leaves_sandbox = arguments.outside_sandbox && project.has_sandbox();
    let command = ShellCommand {
        text: arguments.command,
        folder: project.workspace.resolve(arguments.cwd.as_deref().unwrap_or("."))?,
        limit: Duration::from_secs(arguments.timeout_seconds.unwrap_or(DEFAULT_SECONDS)),
        isolation: if leaves_sandbox { Isolation::Unsandboxed } else { Isolation::Sandboxed },
    };
    let is_sandboxed = project.has_sandbox() && !leaves_sandbox;
    let permission = PermissionRequest {
        facts: project.policy.command_facts(&command.text, &command.folder, is_sandboxed),
        preview: Some(commands.preview(&command)),
        needs_person: leaves_sandbox.then_some("it would run outside the sandbox"),
        changes_checks: false,
    };
    let work = async move { run(&commands, command).await };
    Ok(PreparedCall::new(work).needing(permission).running_code())
}

pub(crate) async fn run(commands: &Commands, command: ShellCommand) -> Result<CallResult> {
    let project = &commands.project;
    let mut paths = Vec::from_iter(project.command_facts(&command.text, &command.folder).touches);
    let tier = output_tier(project, &paths, &command.folder);
    paths.truncate(50);
    let result = commands.run(command).await?;
    let halt = commands.deadline.check().err().map(Halt::from);
    let text =
        if halt.is_some() { format!("{}[interrupted]", result.output) } else { result.report() };
    let call = CallResult {
        paths,
        halt,
        changed: result.changed,
        exit_code: result.code,
        ..CallResult::new(text, tier)
    };
    Ok(call.failed_if(result.code != Some(0)))
}

/// Returns the highest tier of the `paths` that a command names and the `folder` that it runs in.
fn output_tier(project: &Project, paths: &[String], folder: &Path) -> Tier {
    // A folder has the tier that a file in it would have.
    let in_folder = format!("{}/_", project.workspace.name(folder));
    let names =
        paths.iter().flat_map(|path| [path.clone(), format!("{path}/_")]).chain([in_folder]);
    names.map(|name| project.classifier.of_path(&name)).fold(Tier::Standard, Tier::max)
}
