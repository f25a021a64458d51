//! A tool call as an author proposes it, and the record of what it did.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tool_name::ToolName;
use crate::llm::Tier;

#[derive(Debug)]
pub(crate) struct ToolCall {
    pub(crate) tool: ToolName,
    /// An error is recorded as a failed call, and the run goes on.
    pub(crate) arguments: Result<Value, String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ToolOutcome {
    #[default]
    Ok,
    Failed,
    /// It was not run.
    Denied,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FileChange {
    pub(crate) path: String,
    pub(crate) diff: String,
    pub(crate) created: bool,
}

/// What one call really did.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ToolRecord {
    pub(crate) tool: ToolName,
    pub(crate) subject: String,
    /// The `tool_start` event carries these.
    #[serde(skip)]
    pub(crate) arguments: Value,
    pub(crate) outcome: ToolOutcome,
    pub(crate) output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) changes: Vec<FileChange>,
    /// The files that changed while a command or a custom tool ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) changed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<String>,
    pub(crate) duration_ms: u64,
    pub(crate) tier: Tier,
}

impl ToolRecord {
    pub(crate) fn has_changed_files(&self) -> bool {
        !self.changes.is_empty() || !self.changed.is_empty()
    }
}
