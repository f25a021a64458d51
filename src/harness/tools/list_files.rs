//! The tool `list_files`.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PreparedCall, built_in_spec};
use super::file_access::{FileAccess, Scope};
use crate::harness::model::{Effect, ToolName, ToolSpec};
use crate::llm::Tier;

const MOST_LISTED: usize = 500;

pub(super) fn spec() -> ToolSpec {
    let description = "List the files under a folder. Ignored files, dependencies and build \
        output are left out.";
    let properties = json!({
        "path": { "type": "string", "description": "The folder; by default, the workspace" },
        "glob": {
            "type": "string",
            "maxLength": 500,
            "description": "Only files that match, such as *.rs or src/**"
        }
    });
    built_in_spec(ToolName::ListFiles, Effect::Read, description, &[], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: Option<String>,
    glob: Option<String>,
}

pub(crate) fn prepare(access: FileAccess, arguments: Arguments) -> Result<PreparedCall<'static>> {
    let scope = Scope::new(&access.project.workspace, &arguments.path, &arguments.glob)?;
    let permission = access.read_permission(ToolName::ListFiles, &scope.path);
    let work = async move { access.spawn_blocking(move |access| list(access, &scope)).await };
    Ok(PreparedCall::new(work).needing(permission))
}

fn list(access: &FileAccess, scope: &Scope) -> CallResult {
    let mut names: Vec<_> =
        access.files_in(scope).map(|(_, name)| name).take(100 * MOST_LISTED).collect();
    let all = names.len();
    // The files nearest the top say most about a project.
    names.sort_by_key(|name| name.matches('/').count());
    names.truncate(MOST_LISTED);
    names.sort();
    match all {
        0 => names.push("no files".into()),
        1..=MOST_LISTED => {}
        _ => names.push(format!("[{} deeper files left out; list a folder]", all - MOST_LISTED)),
    }
    CallResult::new(names.join("\n"), Tier::Open)
}
