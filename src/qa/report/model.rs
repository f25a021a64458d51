//! The JSON report. Every text in it has been redacted.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::qa::model::event::WaitingFor;
use crate::qa::model::record::{
    ActionRecord, AssertionResult, Candidate, CleanupStatus, ConsoleRecord, ExchangeRecord,
    PageRecord, Screenshot,
};
use crate::qa::model::stop::Cause;
use crate::qa::model::verdict::Verdict;

/// Sets the exit code to 3, and turns a success into an error. Any other verdict is kept.
pub(super) fn note_lost_output(
    (verdict, exit, note): (&mut Verdict, &mut u8, &mut Option<String>),
    reason: &str,
) {
    if verdict.is_success() {
        *verdict = Verdict::Error;
    }
    *exit = Verdict::Error.exit_code();
    *note = Some(note.take().map_or(reason.to_owned(), |earlier| format!("{earlier}\n{reason}")));
}

impl Report {
    /// Notes that one of the run's reports could not be delivered.
    pub(crate) fn note_lost_output(&mut self, reason: &str) {
        note_lost_output((&mut self.verdict, &mut self.exit, &mut self.note), reason);
        self.cause.get_or_insert(Cause::Error);
    }

    /// Makes the verdict `error`, whatever the steps showed, because of a problem found after the
    /// run.
    pub(crate) fn overrule(&mut self, reason: String) {
        self.verdict = Verdict::Error;
        self.exit = self.verdict.exit_code();
        self.cause = Some(Cause::Error);
        self.note = Some(reason);
    }
}

pub(super) fn is_zero(count: &usize) -> bool {
    *count == 0
}

pub(crate) const REPORT_VERSION: &str = "1";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Report {
    pub report_version: String,
    pub scenario_name: String,
    pub scenario_file: Option<PathBuf>,
    pub run_id: String,
    pub verdict: Verdict,
    pub exit: u8,
    pub model_provider: String,
    pub model_used: Option<String>,
    pub started_at_ms: u64,
    pub completed_at_ms: u64,
    pub execution_mode: String,
    /// The steps that ran, then the cleanup steps that ran.
    pub steps: Vec<StepResult>,
    pub steps_not_run: Vec<String>,
    pub metadata: BTreeMap<String, String>,
    pub findings: BTreeMap<String, Vec<String>>,
    pub warnings: Vec<String>,
    /// Requests that `drop_origins` refused, as `METHOD url`.
    pub dropped_requests: Vec<String>,
    pub cleanup_status: CleanupStatus,
    pub cleanup_notes: Vec<String>,
    /// What this run made and did not remove.
    pub left_behind: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Why the run did not pass.
    pub note: Option<String>,
    pub screenshots: Vec<Screenshot>,
    pub exploration: Vec<Value>,
    pub session_stats: SessionStats,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StepResult {
    pub id: String,
    pub status: Verdict,
    pub goal: Option<String>,
    /// The included file that `line` counts in. Without one, it is the scenario's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    pub line: Option<usize>,
    pub cleanup: bool,
    pub duration_ms: u64,
    pub assertions: Vec<AssertionResult>,
    pub actions: Vec<ActionRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait>,
    /// The page on which the step did not pass, if it could be read and may be stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<PageRecord>,
    pub evidence: Vec<ExchangeRecord>,
    /// How many more requests there were than `evidence` lists.
    #[serde(skip_serializing_if = "is_zero")]
    pub evidence_omitted: usize,
    pub console: Vec<ConsoleRecord>,
    /// Each JavaScript dialog and how it was answered.
    pub dialogs: Vec<String>,
    /// The nearest controls, when the decider would not act.
    pub candidates: Vec<Candidate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The name of the check that decided the step, if the step did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    pub note: Option<String>,
}

/// A time in which a step waited for one thing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wait {
    #[serde(rename = "for")]
    pub subject: WaitingFor,
    /// How many of the step's actions came before it.
    pub after_actions: usize,
    pub started_at_ms: u64,
    pub duration_ms: u64,
    /// The requests that the action before it led to.
    pub requests: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SessionStats {
    pub duration_ms: u64,
    pub actions: usize,
    pub assertions_passed: usize,
    pub assertions_failed: usize,
    pub screenshots_saved: usize,
    /// The Jev client's totals for this run.
    pub jev: Value,
    pub planner: Map<String, Value>,
}
