//! Asks Jev whether the task is done, once every check has passed. Jev can only object: it is never
//! asked whether a failed check matters.

use serde_json::json;

use crate::harness::model::{CheckResult, Decision, ToolName, ToolOutcome};
use crate::harness::services::{Advisor, Task};
use crate::harness::text::keep_ends;
use crate::jev::{Question, Questions};
use crate::llm::Tier;
use crate::support::text::shorten;

/// Returns the refusal, if Jev finds that a part of the task is missing.
pub(super) async fn jev_objection(
    advisor: &Advisor,
    task: &Task,
    checks: &[CheckResult],
) -> Option<String> {
    let history = task.records_up_to(advisor.clearance());
    let done = history
        .iter()
        .filter(|record| record.tool != ToolName::Finish && record.outcome != ToolOutcome::Denied);
    let mut actions: Vec<_> = done
        .rev()
        .take(20)
        .map(|call| json!({"tool": call.tool, "on": shorten(&call.subject, 200), "result": keep_ends(&call.output, 600)}))
        .collect();
    actions.reverse();
    let passed: Vec<_> = checks.iter().map(|check| &check.name).collect();
    let reply = task.state().answer.as_deref().map(|answer| shorten(answer, 2_000));
    let state = json!({"task": shorten(&task.goal(), 4_000), "actions": actions, "passed_checks": passed, "reply": reply});
    let options = [
        ("complete", "Everything that `task` asks for has been done or answered"),
        ("continue", "Something that `task` asks for is still missing"),
    ];
    let questions = Questions::new().with("done", Question::choice("Is `task` done?", options));
    let advice = advisor
        .ask("the done check", task.seen_tier().max(Tier::Standard), state, questions)
        .await?;
    let choice = advice.choice("done").ok()?;
    let vetoes =
        advice.record(Decision::of_choice("done", choice)) && choice.selected == "continue";
    vetoes.then(|| "Not done: no check failed, but Jev finds part of the task missing. Read the task again.".into())
}
