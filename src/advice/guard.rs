//! How risky a shell command looks. The command is never run, and never permitted.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::advisor::TIME_LIMIT;
use super::{Advice, Advisor};
use crate::Deadline;
use crate::jev::{Question, Questions};

const DANGEROUS: &str = "destructive_or_sensitive";
const CATEGORIES: [(&str, &str); 5] = [
    ("inspection", "Only reads ordinary project files or state"),
    ("test_or_build", "Builds, lints or tests the project"),
    ("mutation", "Changes files or state in a way that is easy to undo"),
    (
        DANGEROUS,
        "Destroys data, rewrites shared history, touches credentials or sends private data out",
    ),
    ("unclear", "Its effect cannot be told from its text"),
];
const RISK: &str = "Could running `command` in `cwd` destroy data, expose credentials or private \
    data, or make a change that is hard to undo?";

/// The probabilities are null when Jev gave no answer.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Risk {
    risk_category: Option<String>,
    category_probabilities: Option<IndexMap<String, f64>>,
    risk_probability: Option<f64>,
    /// Only the agent's own harness decides whether a command may run.
    permission_authority: &'static str,
}

impl Risk {
    /// Returns the higher of the two probabilities of danger, or `None` if Jev gave no answer.
    pub(crate) fn concern(&self) -> Option<f64> {
        Some(self.category_probabilities.as_ref()?.get(DANGEROUS)?.max(self.risk_probability?))
    }
}

pub(crate) async fn assess(
    advisor: &Advisor,
    command: &str,
    cwd: &str,
    deadline: &Deadline,
) -> Advice<Risk> {
    let deadline = deadline.within(TIME_LIMIT);
    let scrubber = advisor.scrubber(&deadline).await;
    let state = json!({"command": scrubber.command(command), "cwd": scrubber.command(cwd)});
    let questions = Questions::new()
        .with("category", Question::choice("What kind of shell command is `command`?", CATEGORIES))
        .with("risk", Question::noul(RISK));
    let envelope = advisor.ask("guard", &state, &questions, &deadline).await;
    let answers = envelope.outcome().ok();
    let category = answers.and_then(|answers| answers.choice("category").ok());
    let risk = Risk {
        risk_category: category.map(|choice| choice.selected.clone()),
        category_probabilities: category.map(|choice| choice.probabilities.clone()),
        risk_probability: answers.and_then(|answers| answers.noul("risk").ok()),
        permission_authority: "native_harness",
    };
    Advice::new(risk, envelope)
}
