//! The JSON report. Every text in it has been redacted.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How a run or a step ended. They are ordered by their exit codes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every assertion held, on complete evidence.
    Pass,
    /// An exploration ended. This is not a pass.
    Complete,
    /// Evidence contradicted an assertion.
    Fail,
    /// The run could not tell.
    Blocked,
    /// A file, the model's service or the runner was at fault.
    #[default]
    Error,
}

impl Verdict {
    /// The process's exit code for this verdict.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass | Self::Complete => 0,
            Self::Fail => 1,
            Self::Blocked => 2,
            Self::Error => 3,
        }
    }

    /// The verdict as reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Complete => "complete",
            Self::Fail => "fail",
            Self::Blocked => "blocked",
            Self::Error => "error",
        }
    }

    pub(crate) fn is_success(self) -> bool {
        self.exit_code() == 0
    }

    /// Among the scenarios of a suite, the gravest gives the verdict. A `fail` is graver than a
    /// `blocked`: the app is known to be wrong, whatever else could not be told.
    pub(crate) fn gravity(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Complete => 1,
            Self::Blocked => 2,
            Self::Fail => 3,
            Self::Error => 4,
        }
    }
}

/// Makes the exit code 3 and any success an error. A verdict against the app is not hidden.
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
    }

    /// Ends the run in an error that lies outside its steps, whatever they showed.
    pub(crate) fn overrule(&mut self, reason: String) {
        (self.verdict, self.exit) = (Verdict::Error, Verdict::Error.exit_code());
        self.note = Some(reason);
    }
}

fn is_zero(count: &usize) -> bool {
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
    /// Why the run did not pass.
    pub note: Option<String>,
    pub screenshots: Vec<Screenshot>,
    pub exploration: Vec<Value>,
    pub session_stats: SessionStats,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CleanupStatus {
    Done,
    Failed,
    Skipped,
    #[default]
    None,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StepResult {
    pub id: String,
    pub status: Verdict,
    pub goal: Option<String>,
    pub line: Option<usize>,
    pub cleanup: bool,
    pub duration_ms: u64,
    pub assertions: Vec<AssertionResult>,
    pub actions: Vec<ActionRecord>,
    pub evidence: Vec<ExchangeRecord>,
    /// How many more requests there were than `evidence` lists.
    #[serde(skip_serializing_if = "is_zero")]
    pub evidence_omitted: usize,
    pub console: Vec<ConsoleRecord>,
    /// Each JavaScript dialog and how it was answered.
    pub dialogs: Vec<String>,
    /// The nearest controls, when the decider would not act.
    pub candidates: Vec<Candidate>,
    pub note: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AssertionResult {
    /// `<step id>.<index as written>.<kind>`.
    pub name: String,
    pub kind: String,
    pub passed: bool,
    /// It neither passed nor failed, for want of evidence.
    pub inconclusive: bool,
    pub line: Option<usize>,
    pub expected: Value,
    pub observed: Value,
    pub detail: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ActionRecord {
    pub step: String,
    pub action_id: String,
    pub label: String,
    pub kind: String,
    pub text: Option<String>,
    pub confidence: Option<f64>,
    pub operation: Option<String>,
    /// The control's role, label and context.
    pub target: Option<String>,
    /// Where the target was in the viewport, in CSS pixels.
    pub target_box: Option<Rectangle>,
    pub page_url: Option<String>,
    pub executed_at_ms: u64,
    /// The time taken to decide.
    pub latency_ms: u64,
    pub decided_by: DecidedBy,
    pub candidates: Vec<Candidate>,
    pub drift: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rectangle {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DecidedBy {
    Jev,
    #[default]
    Builtin,
    Recording,
}

/// A control that a decider weighed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Candidate {
    pub target: String,
    /// Jev's probability. The built-in decider has none.
    pub probability: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ExchangeRecord {
    pub method: String,
    pub url: String,
    pub status: Option<u16>,
    pub request_headers: BTreeMap<String, String>,
    pub request_body: Value,
    pub response_headers: BTreeMap<String, String>,
    pub response_body: Value,
    pub error: Option<String>,
    pub incomplete: bool,
    pub stubbed: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ConsoleRecord {
    pub level: String,
    pub text: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Screenshot {
    pub step: Option<String>,
    pub phase: String,
    /// Counts the run's actions from 1.
    pub action_index: Option<usize>,
    pub captured_at_ms: u64,
    pub path: PathBuf,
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
