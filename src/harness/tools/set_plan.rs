//! The tool `set_plan`.

use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PreparedCall, built_in_spec};
use crate::harness::model::{Effect, ToolName, ToolSpec};
use crate::harness::services::History;
use crate::harness::session::Project;
use crate::llm::Tier;

pub(super) fn spec() -> ToolSpec {
    let description = "Record or revise the plan and its progress. It stays in view on every \
        turn.";
    let properties = json!({ "plan": { "type": "string", "maxLength": 4000 } });
    built_in_spec(ToolName::SetPlan, Effect::Read, description, &["plan"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    plan: String,
}

/// `seen_tier` is the tier of what the author has seen, which the plan may quote.
pub(crate) fn prepare<'a>(
    project: &'a Project,
    history: &'a History,
    seen_tier: Tier,
    arguments: Arguments,
) -> PreparedCall<'a> {
    PreparedCall::new(async move {
        let plan = project.redact(&arguments.plan);
        history.set_plan(&plan, seen_tier)?;
        Ok(CallResult::new(plan, Tier::Open))
    })
}
