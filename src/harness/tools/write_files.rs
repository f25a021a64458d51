//! The tool `write_files`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::call::{PreparedCall, built_in_spec};
use super::file_access::FileAccess;
use super::writing::{NewFile, plan_replacements, prepare_writes};
use crate::harness::model::{Effect, ToolName, ToolSpec};

pub(super) fn spec() -> ToolSpec {
    let description = "Create or replace several files together. All are written, or none is.";
    let properties = json!({
        "files": {
            "type": "array",
            "minItems": 1,
            "maxItems": 200,
            "items": {
                "type": "object",
                "required": ["path", "content"],
                "additionalProperties": false,
                "properties": { "path": { "type": "string", "minLength": 1 }, "content": { "type": "string" } }
            }
        }
    });
    built_in_spec(ToolName::WriteFiles, Effect::Write, description, &["files"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    files: Vec<NewFile>,
}

pub(crate) fn prepare(
    access: FileAccess,
    locked: &BTreeSet<PathBuf>,
    arguments: Arguments,
) -> Result<PreparedCall<'_>> {
    let writes = plan_replacements(&access, arguments.files)?;
    Ok(prepare_writes(access, locked, ToolName::WriteFiles, writes))
}
