//! Opens a scenario's recording, collects what the run does, and saves it.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::file::{self, RecordedStep};
use crate::support::redact::Redactor;
use crate::support::sync::lock;

/// The longest that a missing target is awaited before another decider is asked.
const LONGEST_TARGET_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum RecordingMode {
    /// Replay a recording if there is one. Where it no longer fits, the decider takes over.
    #[default]
    Replay,
    /// Do the same, and write the recording after a pass.
    Record,
    /// Only replay. The step blocks where the recording does not fit.
    Frozen,
}

/// What a recording needs to know about a run that has ended.
#[derive(Debug)]
pub(crate) struct FinishedRun {
    pub has_passed: bool,
    pub has_cleaned_up: bool,
    /// Each step's id and whether it is a cleanup step, in the order in which they ran.
    pub steps: Vec<(String, bool)>,
    /// A step's id, and how its page differed from the recording.
    pub drifts: Vec<(String, String)>,
}

#[derive(Debug, Default)]
pub(crate) struct RecordingOutcome {
    pub warnings: Vec<String>,
    /// The recording's path, or a whole message that says why it could not be written.
    /// It is `None` if nothing was to be written.
    pub saved: Option<Result<PathBuf, String>>,
}

/// One run's recording: what it had at the start, and what the run did.
#[derive(Debug)]
pub(in crate::qa::decide) struct Recording {
    path: PathBuf,
    pub(super) mode: RecordingMode,
    pub(super) target_timeout: Duration,
    /// The steps in the file, or `None` if there is no file.
    pub(super) old_steps: Option<Vec<RecordedStep>>,
    new_steps: Mutex<Vec<RecordedStep>>,
}

impl Recording {
    /// Returns `None` if there is no file and the mode needs none.
    pub(in crate::qa::decide) fn open(
        path: PathBuf,
        mode: RecordingMode,
        input_timeout: Duration,
    ) -> Result<Option<Self>, String> {
        let old_steps = file::read(&path)?;
        let target_timeout = LONGEST_TARGET_WAIT.min(input_timeout / 4);
        let is_needed = old_steps.is_some() || mode != RecordingMode::Replay;
        Ok(is_needed.then(|| Self {
            path,
            mode,
            target_timeout,
            old_steps,
            new_steps: Mutex::default(),
        }))
    }

    pub(super) fn new_steps(&self) -> MutexGuard<'_, Vec<RecordedStep>> {
        lock(&self.new_steps)
    }

    /// Returns the recorded step with the same id, goal, scope and inputs, or why there is none.
    pub(super) fn step(
        &self,
        wanted: &RecordedStep,
        redactor: &Redactor,
    ) -> Result<RecordedStep, String> {
        let steps = self
            .old_steps
            .as_ref()
            .ok_or_else(|| format!("{} does not exist", self.path.display()))?;
        // Ids need not be unique, so the nth step of an id goes with the nth recorded.
        let earlier = self
            .new_steps()
            .iter()
            .filter(|it| it.has_id_of(wanted) && it.difference(wanted).is_none())
            .count();
        let same_id = || {
            let same_id = steps.iter().filter(|step| step.has_id_of(wanted));
            same_id.map(|step| step.clone().with_secrets_restored(wanted, redactor))
        };
        let same = same_id().filter(|step| step.difference(wanted).is_none()).nth(earlier);
        same.ok_or_else(|| match same_id().find_map(|step| step.difference(wanted)) {
            Some(part) => format!("the step's {part} changed since it was recorded"),
            None => "the recording does not have this step".to_owned(),
        })
    }

    /// Warns of each drift, and writes the recording if that was asked for and the run passed.
    pub(in crate::qa::decide) fn finish(
        &self,
        run: &FinishedRun,
        redactor: &Redactor,
    ) -> RecordingOutcome {
        let should_save = self.mode == RecordingMode::Record && run.has_passed;
        let advice = if should_save {
            "the recording now has the change"
        } else {
            "update it with `--record`"
        };
        let warning = |(step, drift): &(String, String)| {
            format!("step `{step}` drifted from its recording: {drift}; {advice}")
        };
        RecordingOutcome {
            warnings: run.drifts.iter().map(warning).collect(),
            saved: should_save.then(|| self.save(run, redactor)),
        }
    }

    fn save(&self, run: &FinishedRun, redactor: &Redactor) -> Result<PathBuf, String> {
        let position = |step: &RecordedStep| {
            run.steps.iter().position(|(id, cleanup)| *id == step.id && *cleanup == step.cleanup)
        };
        let mut steps: Vec<_> = self
            .new_steps()
            .iter()
            .map(|step| step.clone().with_secrets_hidden(redactor))
            .collect();
        steps.retain(|step| !step.cleanup || run.has_cleaned_up);
        // A step that had nothing to do this time may have work in the next run.
        let was_idle = |old: &&RecordedStep| {
            position(old).is_some() && !steps.iter().any(|new| new.has_id_of(old))
        };
        let idle: Vec<_> = self.old_steps.iter().flatten().filter(was_idle).cloned().collect();
        steps.extend(idle);
        steps.sort_by_key(position);
        if self.old_steps.as_ref() != Some(&steps) {
            file::write(&self.path, steps).map_err(|problem| {
                format!("the scenario passed, but its recording could not be saved: {problem}")
            })?;
        }
        Ok(self.path.clone())
    }
}
