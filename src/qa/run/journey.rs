//! A scenario in progress, which can also be driven one step at a time.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::cleanup::Ownership;
use super::late_checks::LateCheck;
use super::seat::Seat;
use super::turn::Turn;
use super::{Settings, record};
use crate::qa::browser::{Browser, RequestRule};
use crate::qa::contract::{Contract, Limits, Mode, Place, Step, Variables};
use crate::qa::decide::{Decider, DeciderFactory, FinishedRun};
use crate::qa::model::evidence::Traffic;
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::model::verdict::Verdict;
use crate::qa::report::{Report, StepResult};
use crate::support::deadline::{Deadline, Stopped};
use crate::support::env::Env;
use crate::support::redact::Redactor;
use crate::support::secret::Secret;

/// How long Chrome gets to close a context, and then to show that it still answers.
const CLOSING_TIME: Duration = Duration::from_secs(3);

/// Defects to inject.
pub(crate) trait Faults: Send + Sync {
    /// Asked as each step begins. It comes before the step's stubs.
    fn interference(&self, place: Place, variables: &Variables) -> Option<Arc<dyn RequestRule>>;

    /// Whether the step's action with this index counts as delivered without being sent.
    fn swallows(&self, place: Place, action: usize) -> bool;
}

type WrapDecider = Arc<dyn Fn(Box<dyn Decider>) -> Box<dyn Decider> + Send + Sync>;

/// What one step did, not redacted.
#[derive(Debug, Clone, Default)]
pub(crate) struct StepEvidence {
    /// The traffic that the step's assertions saw.
    pub traffic: Traffic,
    /// What came after that: the reload, and fresh reads.
    pub reads: Traffic,
    /// The indexes of the actions that a write followed.
    pub writing_actions: Vec<usize>,
    /// The run id, the captures and the step's fixtures.
    pub variables: Variables,
}

pub(crate) struct Journey<'a> {
    pub(super) browser: &'a Browser,
    pub(super) contract: &'a Contract,
    pub(super) settings: &'a Settings,
    pub(super) deadline: Deadline,
    pub(super) deciders: DeciderFactory,
    pub(super) wrap_decider: WrapDecider,
    pub(super) variables: Variables,
    pub(super) redactor: Redactor,
    pub(super) secrets: Vec<Secret>,
    /// By role; `None` is the scenario's own.
    pub(super) seats: IndexMap<Option<String>, Seat>,
    pub(super) late_checks: Vec<LateCheck>,
    /// A step blocked because its checks showed nothing of its input.
    pub(super) lacks_proof: bool,
    /// A write whose timer was run early. It was never sent, so a later failure may be our doing.
    pub(super) withheld_write: Option<String>,
    pub(super) ownership: Ownership,
    pub(super) report: Report,
    pub(super) faults: Option<Arc<dyn Faults>>,
    pub(super) traces: Option<Vec<StepEvidence>>,
}

impl<'a> Journey<'a> {
    /// Opens nothing yet. The scenario's `max_seconds` counts from now.
    pub(crate) fn new(
        browser: &'a Browser,
        contract: &'a Contract,
        settings: &'a Settings,
        deadline: &Deadline,
    ) -> Self {
        let deciders = settings.deciders.for_run();
        let mut report = record::new_report(Some(contract));
        record::describe_setting(&mut report, browser, settings);
        let mut journey = Self {
            browser,
            contract,
            settings,
            deadline: deadline.within(contract.scenario.limits.max_seconds.duration()),
            variables: Variables::new(&report.run_id),
            redactor: settings.permissions.redactor(),
            secrets: Vec::new(),
            seats: IndexMap::new(),
            late_checks: Vec::new(),
            lacks_proof: false,
            withheld_write: None,
            ownership: Ownership::default(),
            wrap_decider: Arc::new(|decider| decider),
            faults: None,
            traces: None,
            report,
            deciders,
        };
        journey.redactor.add_secret(&journey.deciders.key().unwrap_or(Secret::new("")));
        journey.keep_foreseen_secrets();
        match journey.deciders.with_recording_of(contract) {
            Ok(deciders) => journey.deciders = deciders,
            Err(problem) => journey.stop("preflight", &Stop::error(problem)),
        }
        journey
    }

    pub(crate) fn with_faults(self, faults: Arc<dyn Faults>) -> Self {
        Self { faults: Some(faults), ..self }
    }

    /// Passes each step's decider through `wrap_decider`.
    pub(crate) fn with_decider(self, wrap_decider: WrapDecider) -> Self {
        Self { wrap_decider, ..self }
    }

    /// Keeps a [`StepEvidence`] of each step, with the bodies of reads.
    pub(crate) fn traced(self) -> Self {
        Self { traces: Some(Vec::new()), ..self }
    }

    pub(crate) fn traces(&self) -> &[StepEvidence] {
        self.traces.as_deref().unwrap_or_default()
    }

    /// Knows every secret that the run has met so far.
    pub(crate) fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    pub(super) fn limits(&self) -> Limits {
        self.contract.scenario.limits
    }

    /// What a step that went well is called: an exploration never passes.
    pub(super) fn success(&self) -> Verdict {
        match self.contract.scenario.mode {
            Mode::Contract => Verdict::Pass,
            Mode::Exploratory => Verdict::Complete,
        }
    }

    pub(crate) fn lacks_proof(&self) -> bool {
        self.lacks_proof
    }

    pub(crate) fn has_gone_well(&self) -> bool {
        self.report.steps.iter().all(|step| step.cleanup || step.status.is_success())
    }

    pub(super) fn read_secret(&mut self, name: &str) -> Result<Secret, Stop> {
        let env = Env::load().map_err(|error| Stop::error(error.to_string()))?;
        let unset =
            || Stop::blocked(format!("the secret {name} is not set; export it, or put it in .env"));
        let secret = env.get(name).ok_or_else(unset)?.value;
        self.keep_secret(&secret);
        Ok(secret)
    }

    pub(super) fn keep_secret(&mut self, secret: &Secret) {
        if !secret.expose().trim().is_empty() && !self.secrets.contains(secret) {
            self.redactor.add_typed_secret(secret);
            self.settings.secrets.add_secrets_of(&self.redactor);
            self.secrets.push(secret.clone());
        }
    }

    /// Runs the scenario's steps, until one does not go well.
    pub(crate) async fn take_steps(&mut self) {
        let contract = self.contract;
        for (index, step) in contract.scenario.steps.iter().enumerate() {
            if self.has_gone_well() {
                self.take(step, Place::Step(index)).await;
            } else {
                self.report.steps_not_run.push(step.id.clone());
            }
        }
    }

    /// Runs any step, and adds it to the report. `None` if an earlier step failed late, so that
    /// this one sent no input.
    pub(crate) async fn take(&mut self, step: &Step, place: Place) -> Option<&StepResult> {
        tracing::debug!(step = %self.redactor.text(&step.id), "step begins");
        let Some(result) = Box::pin(Turn::take(self, step, place)).await else {
            self.report.steps_not_run.push(step.id.clone());
            return None;
        };
        tracing::debug!(status = result.status.as_str(), note = result.note, "step ends");
        self.report.steps.push(result);
        self.report.steps.last()
    }

    /// Ends the run for a reason outside any step, unless a step has ended it already.
    pub(crate) fn stop(&mut self, id: &str, stop: &Stop) {
        if self.has_gone_well() {
            record::add_stop(
                &mut self.report,
                id,
                stop.verdict(),
                &self.redactor.text(&stop.reason),
            );
        }
    }

    /// Checks the last step's counts again, cleans up, and closes the contexts.
    pub(crate) async fn finish(mut self) -> Report {
        self.conclude_steps().await;
        Box::pin(self.clean_up()).await;
        self.late_checks.clear();
        for seat in std::mem::take(&mut self.seats).into_values() {
            let dropped = seat.context.dropped().into_iter();
            let dropped =
                dropped.map(|(method, url)| format!("{method} {}", self.redactor.url(&url)));
            self.report.dropped_requests.extend(dropped);
            if let Some(context) = Arc::into_inner(seat.context)
                && tokio::time::timeout(CLOSING_TIME, context.close()).await.is_err()
            {
                self.browser.drop_if_unresponsive(CLOSING_TIME).await;
            }
        }
        let success = self.success();
        self.report.session_stats.jev =
            serde_json::to_value(self.deciders.usage()).unwrap_or_default();
        record::redact_again(&mut self.report, &self.redactor);
        record::conclude(&mut self.report, success);
        let report = &mut self.report;
        let actions = report.steps.iter().flat_map(|step| &step.actions);
        let run = FinishedRun {
            has_passed: report.verdict == Verdict::Pass,
            has_cleaned_up: report.cleanup_status == crate::qa::model::record::CleanupStatus::Done,
            steps: report.steps.iter().map(|step| (step.id.clone(), step.cleanup)).collect(),
            drifts: actions.filter_map(|it| Some((it.step.clone(), it.drift.clone()?))).collect(),
        };
        let recording = self.deciders.finish_recording(&run, &self.redactor);
        report.warnings.extend(recording.warnings);
        match recording.saved {
            Some(Ok(path)) => {
                report.metadata.insert("recording".to_owned(), path.display().to_string());
            }
            Some(Err(reason)) => report.overrule(reason),
            None => {}
        }
        self.report
    }

    pub(super) fn warn(&mut self, warning: &str) {
        let warning = self.redactor.text(warning);
        if !self.report.warnings.contains(&warning) {
            self.report.warnings.push(warning);
        }
    }

    /// Gives `work` until `limit`. `doing` completes "while …".
    pub(super) async fn bounded<T>(
        &self,
        limit: Duration,
        doing: &str,
        work: impl Future<Output = T>,
    ) -> Result<T, Stop> {
        self.deadline.within(limit).run(work).await.map_err(|_| {
            self.check_time(doing).err().unwrap_or_else(|| {
                Stop::blocked(format!(
                    "the page did not respond within {} s while {doing}; if it is only slow, \
                     raise limits.navigation_timeout_seconds",
                    limit.as_secs_f64()
                ))
            })
        })
    }

    pub(super) fn check_time(&self, doing: &str) -> Result<(), Stop> {
        self.deadline.check().map_err(|stopped| {
            let reason = match stopped {
                Stopped::Cancelled => format!("interrupted while {doing}"),
                Stopped::TimedOut => format!(
                    "the run's time ran out while {doing}; limits.max_seconds is {}",
                    self.limits().max_seconds.0
                ),
            };
            Stop::new(Cause::from(stopped), reason)
        })
    }
}
