//! The tool `delegate`, which puts a question to a read-only sub-agent.

use anyhow::Result;
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

use super::call::{CallResult, PreparedCall, built_in_spec};
use crate::harness::model::{
    DecidedBy, Decision, Effect, Event, Halt, Status, ToolName, ToolOutcome, ToolRecord, ToolSpec,
};
use crate::harness::services::{Events, Task};
use crate::harness::session::Project;
use crate::llm::Tier;
use crate::support::text::fold_spaces;

pub(super) fn spec() -> ToolSpec {
    let description = "Give a question about the code to a read-only sub-agent, and get only its \
        answer. It sees none of this session.";
    let properties = json!({ "goal": { "type": "string", "minLength": 1, "maxLength": 4000 } });
    built_in_spec(ToolName::Delegate, Effect::Read, description, &["goal"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    goal: String,
}

/// How a sub-agent ended.
pub(crate) struct SubAgentResult {
    pub(crate) halt: Halt,
    pub(crate) answer: String,
    /// The tier of what the sub-agent saw.
    pub(crate) tier: Tier,
}

/// `run_sub_agent` takes a goal, and runs the turn loop on it.
pub(crate) fn prepare<'a>(
    project: &'a Project,
    task: &'a Task,
    events: &'a Events,
    run_sub_agent: impl FnOnce(String) -> BoxFuture<'static, Result<SubAgentResult>> + Send + 'a,
    arguments: Arguments,
) -> PreparedCall<'a> {
    PreparedCall::new(async move {
        let goal = project.redact(&arguments.goal);
        if let Some(earlier) = earlier_answer(task, &goal) {
            events.emit(Event::Decision(Decision::new(
                "delegate",
                "duplicate",
                DecidedBy::Heuristic,
            )));
            let text = format!("Already asked as \"{}\":\n{}", earlier.subject, earlier.output);
            return Ok(CallResult::new(text, earlier.tier));
        }
        let SubAgentResult { halt, answer, tier } = run_sub_agent(goal).await?;
        if halt.status == Status::Completed {
            return Ok(CallResult::new(answer, tier));
        }
        let text = format!("the sub-agent ended {}: {}\n{answer}", halt.status, halt.reason);
        Ok(CallResult::failed(text, tier))
    })
}

/// Finds an earlier call with the same question. The words must be the same and in the same order,
/// because one word can change the meaning.
fn earlier_answer(task: &Task, goal: &str) -> Option<ToolRecord> {
    let plain = |question: &str| fold_spaces(question).trim_end_matches(['.', '?']).to_owned();
    let state = task.state();
    // An answer may be out of date once a file has changed.
    let since_change = state.records.iter().rev().take_while(|call| !call.has_changed_files());
    since_change
        .filter(|call| call.tool == ToolName::Delegate && call.outcome == ToolOutcome::Ok)
        .filter(|call| plain(&call.subject) == plain(goal))
        .last()
        .cloned()
}
