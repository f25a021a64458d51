//! The tool `blocked`, which ends the run with a question for the user.

use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PreparedCall, built_in_spec};
use crate::harness::model::{Effect, Halt, Status, ToolName, ToolSpec};
use crate::harness::services::Task;
use crate::harness::session::Project;
use crate::llm::Tier;
use crate::support::text::shorten;

pub(super) fn spec() -> ToolSpec {
    let description = "Stop, because something is missing that only the user can give or \
        decide.";
    let properties = json!({ "reason": { "type": "string", "minLength": 1 } });
    built_in_spec(ToolName::Blocked, Effect::Read, description, &["reason"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    reason: String,
}

pub(crate) fn prepare<'a>(
    project: &'a Project,
    task: &'a Task,
    arguments: Arguments,
) -> PreparedCall<'a> {
    PreparedCall::new(async move {
        let reason = project.redact(&arguments.reason);
        task.state().answer = Some(reason.clone());
        let halt = Some(Halt::new(Status::Blocked, shorten(&reason, 300)));
        Ok(CallResult { halt, ..CallResult::new(reason, Tier::Open) })
    })
}
