//! Asks whether an agent's evidence supports its goal. It can find a gap, but it proves nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::advisor::TIME_LIMIT;
use super::{Advice, Advisor};
use crate::Deadline;
use crate::jev::{Question, Questions};

const SUPPORT: &str = "Do `recent_actions` and `last_output` show that `goal` was achieved?";
const GAP: &str = "Is some part of `goal` left unchecked by `recent_actions` and `last_output`?";

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Claim {
    /// What was to be done.
    pub(crate) goal: String,
    /// What was run or changed.
    pub(crate) recent_actions: String,
    /// The output of the last check.
    pub(crate) last_output: String,
}

/// The probabilities are null when Jev gave no answer.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Support {
    pub(crate) support_probability: Option<f64>,
    pub(crate) verification_gap_probability: Option<f64>,
    /// Only checks that really ran can show that the work is done.
    verification_authority: &'static str,
}

pub(crate) async fn assess(
    advisor: &Advisor,
    claim: &Claim,
    deadline: &Deadline,
) -> Advice<Support> {
    let deadline = deadline.within(TIME_LIMIT);
    let scrubber = advisor.scrubber(&deadline).await;
    let state = json!({
        "goal": scrubber.log(&claim.goal),
        "recent_actions": scrubber.log(&claim.recent_actions),
        "last_output": scrubber.log(&claim.last_output),
    });
    let questions =
        Questions::new().with("support", Question::noul(SUPPORT)).with("gap", Question::noul(GAP));
    let envelope = advisor.ask("verify", &state, &questions, &deadline).await;
    let probability = |id| envelope.outcome().ok()?.noul(id).ok();
    let support = Support {
        support_probability: probability("support"),
        verification_gap_probability: probability("gap"),
        verification_authority: "recorded_execution_evidence",
    };
    Advice::new(support, envelope)
}
