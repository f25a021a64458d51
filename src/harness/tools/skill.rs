//! The tool `skill`.

use anyhow::ensure;
use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PreparedCall, built_in_spec};
use crate::harness::model::{Effect, ToolName, ToolSpec};
use crate::harness::skills::{self, Skill};
use crate::llm::Tier;

pub(super) fn spec() -> ToolSpec {
    let description = "Load the instructions of a skill.";
    let properties = json!({ "name": { "type": "string" } });
    built_in_spec(ToolName::Skill, Effect::Read, description, &["name"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    name: String,
}

pub(crate) fn prepare(installed: &[Skill], arguments: Arguments) -> PreparedCall<'_> {
    PreparedCall::new(async move {
        let skill = skills::named(installed, &arguments.name)?;
        ensure!(skill.is_for_model, "only the user may load the skill {}", arguments.name);
        Ok(CallResult::new(skill.text(), Tier::Standard))
    })
}
