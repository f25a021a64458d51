//! The tool `write_file`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::call::{PreparedCall, built_in_spec};
use super::file_access::FileAccess;
use super::writing::{NewFile, plan_replacements, prepare_writes};
use crate::harness::model::{Effect, ToolName, ToolSpec};

pub(super) fn spec() -> ToolSpec {
    let description = "Create a file, or replace all of its content. Read an existing file \
        first.";
    let properties = json!({
        "path": { "type": "string", "minLength": 1 },
        "content": { "type": "string" }
    });
    built_in_spec(ToolName::WriteFile, Effect::Write, description, &["path", "content"], properties)
}

pub(crate) type Arguments = NewFile;

pub(crate) fn prepare(
    access: FileAccess,
    locked: &BTreeSet<PathBuf>,
    file: Arguments,
) -> Result<PreparedCall<'_>> {
    let writes = plan_replacements(&access, vec![file])?;
    Ok(prepare_writes(access, locked, ToolName::WriteFile, writes))
}
