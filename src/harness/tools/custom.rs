//! Calls a tool that the host program or an MCP server has added.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::call::{CallResult, PermissionRequest, PreparedCall};
use crate::Deadline;
use crate::harness::model::{Effect, ToolSpec};
use crate::harness::policy::Facts;
use crate::harness::services::Commands;
use crate::harness::session::{Tool, ToolContext};
use crate::harness::workspace::Workspace;
use crate::llm::Tier;

pub(crate) fn prepare(
    commands: Commands,
    tool: Arc<dyn Tool>,
    spec: &ToolSpec,
    arguments: Value,
) -> PreparedCall<'static> {
    let effect = spec.effect;
    let mut facts = Facts::new(spec.name.clone(), effect);
    facts.command = arguments.to_string();
    let work = async move {
        let calling = call(&commands.project.workspace, &commands.deadline, &*tool, arguments);
        if effect == Effect::Read {
            return calling.await;
        }
        let watch = commands.watch().await?;
        let result = calling.await;
        // The watch must end even if the call was cancelled.
        let changes = watch.end(false).await?;
        let mut result = result?;
        result.text.extend(changes.note.map(|note| format!("\n{note}")));
        Ok(CallResult { changed: changes.changed, ..result })
    };
    PreparedCall::new(work).needing(PermissionRequest::new(facts)).running_code()
}

async fn call(
    workspace: &Workspace,
    deadline: &Deadline,
    tool: &dyn Tool,
    arguments: Value,
) -> Result<CallResult> {
    let context = ToolContext::new(workspace.clone(), deadline.child());
    Ok(match deadline.run(tool.call(arguments, &context)).await? {
        Ok(text) => CallResult::new(text, Tier::Standard),
        Err(text) => CallResult::failed(text, Tier::Standard),
    })
}
