//! One line for an event, for the progress line and for `-v`.
//!
//! These lines are shown at once, and a run may find out only later that a text is a secret. So
//! they leave out the step's traffic, what its checks observed, and the text of warnings.

use crate::qa::model::event::{Ending, RunEvent};
use crate::support::text::count;

pub(crate) fn line(event: &RunEvent) -> String {
    match event {
        RunEvent::RunStarted(_) => "the run starts".to_owned(),
        RunEvent::StepStarted { id, .. } => format!("step {id} starts"),
        RunEvent::Waiting { subject } => format!("waiting for {subject}"),
        RunEvent::Observed { controls } => format!("observed {}", count(*controls, "control")),
        RunEvent::Decided { action, .. } => format!("decided to {action}"),
        RunEvent::Acted(action) => format!("sent the {} action", action.kind),
        RunEvent::Requested { .. } => "the action led to requests".to_owned(),
        RunEvent::Page(_) => "read the page for the report".to_owned(),
        RunEvent::Screenshot(screenshot) => format!("saved the {} screenshot", screenshot.phase),
        RunEvent::ScreenshotFailed { reason } => reason.clone(),
        RunEvent::Exchanges(traffic) => {
            format!("saw {}", count(traffic.exchanges.len() + traffic.omitted, "request"))
        }
        RunEvent::Checked(check) if check.passed => format!("{} holds", check.name),
        RunEvent::Checked(check) if check.inconclusive => format!("{} is undecided", check.name),
        RunEvent::Checked(check) => format!("{} does not hold", check.name),
        RunEvent::StepEnded { ending, .. } => format!("the step ends: {}", describe(ending)),
        RunEvent::StepRevised { step, ending, .. } => {
            format!("step number {} is revised: {}", step + 1, ending.verdict.as_str())
        }
        RunEvent::StepSkipped { id } => format!("step {id} is not run"),
        RunEvent::Warning { .. } => "the report gets a warning".to_owned(),
        RunEvent::CleanupEnded { left_behind, .. } => {
            format!("cleanup ends with {} left behind", count(left_behind.len(), "record"))
        }
        RunEvent::RunEnded { ending, .. } => format!("the run ends: {}", ending.verdict.as_str()),
    }
}

fn describe(ending: &Ending) -> String {
    match &ending.note {
        Some(note) => format!("{}: {note}", ending.verdict.as_str()),
        None => ending.verdict.as_str().to_owned(),
    }
}
