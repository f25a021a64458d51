//! Everything that a run tells the outside. The report, the progress line, `-v` and the trace file
//! all read these events, and nothing else.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::record::{
    ActionRecord, AssertionResult, Candidate, CleanupStatus, ConsoleRecord, DecidedBy,
    ExchangeRecord, PageRecord, Screenshot,
};
use super::stop::{Cause, Stop};
use super::verdict::Verdict;

/// The name and id in the report of a scenario that could not be loaded.
pub(crate) const UNLOADED: &str = "unloaded";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TimedEvent {
    /// Milliseconds since 1970. It never goes back within a run.
    pub at_ms: u64,
    #[serde(flatten)]
    pub event: RunEvent,
}

/// The events from `StepStarted` to the next `StepEnded` or `StepSkipped` belong to that step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum RunEvent {
    RunStarted(RunDescription),
    StepStarted {
        id: String,
        goal: Option<String>,
        /// The included file that `line` counts in. Without one, it is the scenario's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<PathBuf>,
        line: Option<usize>,
        cleanup: bool,
    },
    /// The wait lasts until the next event.
    Waiting {
        #[serde(rename = "for")]
        subject: WaitingFor,
    },
    /// The page was read for the decider.
    Observed {
        controls: usize,
    },
    /// The decider chose an action, which has not been sent yet.
    Decided {
        action: String,
        decided_by: DecidedBy,
        confidence: Option<f64>,
    },
    Acted(ActionRecord),
    /// The wait after an action has ended, and the page made these requests meanwhile.
    Requested {
        requests: Vec<String>,
    },
    Screenshot(Screenshot),
    ScreenshotFailed {
        reason: String,
    },
    Exchanges(StepTraffic),
    Checked(AssertionResult),
    /// The step is about to end without passing, on this page.
    Page(PageRecord),
    StepEnded {
        #[serde(flatten)]
        ending: Ending,
        /// The name of the check that decided the step, if it did not go well.
        check: Option<String>,
        candidates: Vec<Candidate>,
        dialogs: Vec<String>,
    },
    /// Later evidence changed the result of a step that had gone well.
    StepRevised {
        /// Counts the steps that have ended, from 0.
        step: usize,
        #[serde(flatten)]
        ending: Ending,
        /// The check that no longer holds.
        check: Option<AssertionResult>,
        /// Replaces the step's traffic.
        traffic: Option<StepTraffic>,
    },
    /// The step sent nothing to the app, even if it had started.
    StepSkipped {
        id: String,
    },
    Warning {
        text: String,
    },
    CleanupEnded {
        status: CleanupStatus,
        notes: Vec<CleanupNote>,
        left_behind: Vec<String>,
    },
    RunEnded {
        #[serde(flatten)]
        ending: Ending,
        /// Requests that `drop_origins` refused.
        dropped_requests: Vec<DroppedRequest>,
        /// The totals of the run's requests to a model.
        usage: Value,
        /// The recording that the run wrote.
        recording: Option<PathBuf>,
    },
}

/// What is known of a run before its first step.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunDescription {
    pub scenario_name: String,
    pub scenario_file: Option<PathBuf>,
    pub run_id: String,
    pub model_provider: String,
    pub model_used: Option<String>,
    /// The run uses the profile of a Chrome that was already running.
    pub attached: bool,
    /// The run was refused before it reached a browser.
    pub refused: bool,
    pub metadata: BTreeMap<String, String>,
    /// The warnings about the scenario's file.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WaitingFor {
    #[strum(to_string = "the login")]
    Login,
    #[strum(to_string = "a page to load")]
    PageLoad,
    #[strum(to_string = "the page to finish its work")]
    PageWork,
    #[strum(to_string = "a control that fits the goal")]
    Control,
    #[strum(to_string = "the checks to hold")]
    Checks,
    #[strum(to_string = "the quiet period to end")]
    QuietPeriod,
    #[strum(to_string = "a fresh read")]
    FreshRead,
}

/// How a step or a run ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub verdict: Verdict,
    pub cause: Option<Cause>,
    pub note: Option<String>,
}

impl Ending {
    /// `success` is the verdict if nothing stopped the step or run.
    pub(crate) fn new(stop: Option<&Stop>, success: Verdict) -> Self {
        Self {
            verdict: stop.map_or(success, Stop::verdict),
            cause: stop.map(|stop| stop.cause),
            note: stop.map(|stop| stop.reason.clone()),
        }
    }
}

/// The requests and console lines of one step.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StepTraffic {
    pub exchanges: Vec<ExchangeRecord>,
    /// How many more requests there were than `exchanges` lists.
    pub omitted: usize,
    pub console: Vec<ConsoleRecord>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CleanupNote {
    pub step: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DroppedRequest {
    pub method: String,
    pub url: String,
}

impl RunEvent {
    /// Whether it only shows progress, so that a run which polls may leave its repeats out.
    pub(crate) fn is_progress(&self) -> bool {
        matches!(self, Self::Waiting { .. } | Self::Observed { .. } | Self::Decided { .. })
    }
}

/// The note of a run that ended because of the step with this note.
pub(crate) fn run_note(step_note: &str, is_cleanup: bool) -> String {
    if is_cleanup {
        format!("the steps went well, but cleanup did not: {step_note}")
    } else {
        step_note.to_owned()
    }
}
