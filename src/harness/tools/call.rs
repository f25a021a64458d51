//! What every tool hands to the turn loop: first a prepared call, and then its result.

use anyhow::Result;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use crate::harness::model::{Effect, FileChange, Halt, ToolName, ToolOutcome, ToolSpec};
use crate::harness::policy::Facts;
use crate::llm::Tier;

/// A call whose arguments are valid. Nothing has been changed or shown to a model yet.
pub(crate) struct PreparedCall<'a> {
    /// This is absent for a call that touches only the conversation, and so needs no permission.
    pub(crate) permission: Option<PermissionRequest>,
    /// If true, the call may change any file, so the locked files are checked after it.
    pub(crate) runs_code: bool,
    /// The loop awaits this once the call is permitted.
    pub(crate) work: BoxFuture<'a, Result<CallResult>>,
}

impl<'a> PreparedCall<'a> {
    pub(super) fn new(work: impl Future<Output = Result<CallResult>> + Send + 'a) -> Self {
        Self { permission: None, runs_code: false, work: Box::pin(work) }
    }

    pub(super) fn needing(self, permission: PermissionRequest) -> Self {
        Self { permission: Some(permission), ..self }
    }

    pub(super) fn running_code(self) -> Self {
        Self { runs_code: true, ..self }
    }
}

/// What the policy judges, and what the user is shown if the policy says to ask.
pub(crate) struct PermissionRequest {
    pub(crate) facts: Facts,
    /// The redacted command or diff. Without one, the user sees the call's arguments.
    pub(crate) preview: Option<String>,
    /// The reason why `--yes` cannot allow the call, if it cannot.
    pub(crate) needs_person: Option<&'static str>,
    pub(crate) changes_checks: bool,
}

impl PermissionRequest {
    pub(super) fn new(facts: Facts) -> Self {
        Self { facts, preview: None, needs_person: None, changes_checks: false }
    }
}

#[derive(Default)]
pub(crate) struct CallResult {
    pub(crate) text: String,
    pub(crate) outcome: ToolOutcome,
    pub(crate) tier: Tier,
    /// The files that the text is about.
    pub(crate) paths: Vec<String>,
    pub(crate) exit_code: Option<i32>,
    /// The diffs of a file tool.
    pub(crate) changes: Vec<FileChange>,
    /// The files that changed while a command or a custom tool ran.
    pub(crate) changed: Vec<String>,
    /// This ends the run once the call has been recorded.
    pub(crate) halt: Option<Halt>,
}

impl CallResult {
    pub(crate) fn new(text: impl Into<String>, tier: Tier) -> Self {
        Self { text: text.into(), tier, ..Self::default() }
    }

    pub(crate) fn failed(text: impl Into<String>, tier: Tier) -> Self {
        Self::new(text, tier).failed_if(true)
    }

    pub(crate) fn denied(reason: impl Into<String>) -> Self {
        Self { outcome: ToolOutcome::Denied, ..Self::new(reason, Tier::Open) }
    }

    pub(super) fn failed_if(self, has_failed: bool) -> Self {
        if has_failed { Self { outcome: ToolOutcome::Failed, ..self } } else { self }
    }
}

/// Describes a built-in tool. Its arguments are an object with these `properties` and no others.
pub(super) fn built_in_spec(
    name: ToolName,
    effect: Effect,
    description: &str,
    required: &[&str],
    properties: Value,
) -> ToolSpec {
    let schema = json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    });
    ToolSpec { name, description: description.into(), effect, schema }
}
