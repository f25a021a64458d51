//! Recordings: the actions of a run that passed, replayed with no model.
//! They choose actions only. Every assertion is judged afresh.

mod file;
mod pattern;
mod replay;
mod secrets;
mod target;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

pub(super) use replay::Replay;

use self::file::RecordedStep;
use crate::qa::model::record::CleanupStatus;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::Report;
use crate::support::redact::Redactor;
use crate::support::sync::lock;

/// The longest that a missing target is awaited before another decider is asked.
const LONGEST_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum RecordingMode {
    /// Replay a recording if there is one; on a miss, the decider takes over.
    #[default]
    Replay,
    /// The same, and write the recording after a pass.
    Record,
    /// Only replay: a miss blocks.
    Frozen,
}

/// One run's recording: what it had at the start, and what the run did.
#[derive(Debug)]
pub(super) struct Recording {
    path: PathBuf,
    mode: RecordingMode,
    patience: Duration,
    /// `None` if there is no file.
    before: Option<Vec<RecordedStep>>,
    taken: Mutex<Vec<RecordedStep>>,
}

impl Recording {
    /// `None` if there is nothing to replay, write or insist on.
    pub(super) fn open(
        scenario: &Path,
        mode: RecordingMode,
        input_timeout: Duration,
    ) -> Result<Option<Self>, String> {
        let path = scenario.with_extension("recording.json");
        let before = file::read(&path)?;
        let patience = LONGEST_PATIENCE.min(input_timeout / 4);
        let is_needed = before.is_some() || mode != RecordingMode::Replay;
        Ok(is_needed.then(|| Self { path, mode, patience, before, taken: Mutex::default() }))
    }

    fn taken(&self) -> MutexGuard<'_, Vec<RecordedStep>> {
        lock(&self.taken)
    }

    /// The recorded step that asks what `wanted` asks, or why there is none.
    fn step(&self, wanted: &RecordedStep, redactor: &Redactor) -> Result<RecordedStep, String> {
        let steps = self
            .before
            .as_ref()
            .ok_or_else(|| format!("{} does not exist", self.path.display()))?;
        // Ids need not be unique, so the nth step of an id goes with the nth recorded.
        let earlier = self
            .taken()
            .iter()
            .filter(|it| it.has_place_of(wanted) && it.difference(wanted).is_none())
            .count();
        let namesakes = || {
            let namesakes = steps.iter().filter(|step| step.has_place_of(wanted));
            namesakes.map(|step| step.clone().revealed(wanted, redactor))
        };
        let same = namesakes().filter(|step| step.difference(wanted).is_none()).nth(earlier);
        same.ok_or_else(|| match namesakes().find_map(|step| step.difference(wanted)) {
            Some(part) => format!("the step's {part} changed since it was recorded"),
            None => "the recording does not have this step".to_owned(),
        })
    }

    /// Writes the recording if that was asked for and earned, and notes any drift in the report.
    pub(super) fn finish(&self, report: &mut Report, redactor: &Redactor) {
        let drifts = report.steps.iter().flat_map(|step| &step.actions);
        let drifts = drifts.filter_map(|action| Some((&action.step, action.drift.as_ref()?)));
        let is_written = self.mode == RecordingMode::Record && report.verdict == Verdict::Pass;
        let next = if is_written {
            "the recording now has the change"
        } else {
            "update it with `--record`"
        };
        let warnings: Vec<_> = drifts
            .map(|(step, drift)| {
                format!("step `{step}` drifted from its recording: {drift}; {next}")
            })
            .collect();
        report.warnings.extend(warnings);
        if !is_written {
            return;
        }
        let mut steps: Vec<_> =
            self.taken().iter().map(|step| step.clone().concealed(redactor)).collect();
        steps.retain(|step| !step.cleanup || report.cleanup_status == CleanupStatus::Done);
        // A step that had nothing to do this time may have work in the next run.
        let is_in_report = |old: &RecordedStep| {
            report.steps.iter().any(|it| (&it.id, it.cleanup) == (&old.id, old.cleanup))
        };
        let idle = self
            .before
            .iter()
            .flatten()
            .filter(|old| is_in_report(old) && !steps.iter().any(|it| it.has_place_of(old)));
        let idle: Vec<_> = idle.cloned().collect();
        steps.extend(idle);
        steps.sort_by_key(|step| {
            report.steps.iter().position(|it| (&it.id, it.cleanup) == (&step.id, step.cleanup))
        });
        let written = if self.before.as_ref() == Some(&steps) {
            Ok(())
        } else {
            file::write(&self.path, steps)
        };
        match written {
            Ok(()) => drop(
                report.metadata.insert("recording".to_owned(), self.path.display().to_string()),
            ),
            Err(problem) => {
                report.overrule(format!("the contract passed, but it was not recorded: {problem}"));
            }
        }
    }
}
