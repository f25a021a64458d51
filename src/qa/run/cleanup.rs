//! Decides which cleanup steps run, and sums up how the cleanup went.

use super::history::EndedStep;
use crate::qa::model::event::CleanupNote;
use crate::qa::model::record::CleanupStatus;
use crate::qa::model::stop::Stop;

#[derive(Debug, PartialEq)]
pub(super) enum CleanupPlan {
    Run,
    Skip {
        reason: String,
    },
    /// The step cannot run, and that spoils a run which had gone well.
    Block(Stop),
}

/// `obstacle` keeps any step from running, such as the end of the run's time.
pub(super) fn plan(
    owns_record: bool,
    obstacle: Option<Stop>,
    earlier: &[EndedStep],
) -> CleanupPlan {
    let all_went_well = earlier.iter().all(|step| step.stop.is_none());
    match obstacle {
        // A run that leaves its record behind is no success, however well its steps went.
        Some(stop) if owns_record && all_went_well => CleanupPlan::Block(stop),
        Some(stop) => CleanupPlan::Skip { reason: stop.reason },
        None if owns_record => CleanupPlan::Run,
        None => CleanupPlan::Skip {
            reason: "no passing check shows that this run created the record".to_owned(),
        },
    }
}

pub(super) fn status(steps: &[EndedStep], has_skipped: bool) -> CleanupStatus {
    let ran = || steps.iter().filter(|step| step.is_cleanup);
    if ran().any(|step| step.stop.is_some()) {
        CleanupStatus::Failed
    } else if has_skipped {
        CleanupStatus::Skipped
    } else if ran().next().is_some() {
        CleanupStatus::Done
    } else {
        CleanupStatus::None
    }
}

/// One note for each cleanup step that ran.
pub(super) fn notes(steps: &[EndedStep]) -> impl Iterator<Item = CleanupNote> {
    steps.iter().filter(|step| step.is_cleanup).map(|step| {
        let text = match &step.stop {
            Some(stop) => format!("{}: {}", stop.verdict().as_str(), stop.reason),
            None => "done".to_owned(),
        };
        CleanupNote { step: step.id.clone(), text }
    })
}
