//! How the run's steps have ended so far, and the late checks that may still change that.

use std::collections::HashMap;
use std::sync::Arc;

use super::checks::CheckResult;
use super::context::StepContext;
use super::events::EventLog;
use super::journal::Journal;
use super::late_checks::{LateCheck, LateEvidence, WritesOfRun};
use super::role_page::RolePage;
use super::step_traffic;
use super::window::{InputStart, Window};
use crate::qa::browser::LogPosition;
use crate::qa::contract::{Check, Contract};
use crate::qa::model::event::{Ending, RunEvent, run_note};
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::model::verdict::Verdict;

pub(super) struct RunHistory {
    contract: Arc<Contract>,
    events: EventLog,
    steps: Vec<EndedStep>,
    watched: Vec<WatchedStep>,
    /// A write whose timer was run early. It was never sent, so a later failure may be our doing.
    withheld_write: Option<String>,
    /// What each role has entered, by the role's name.
    journals: HashMap<Option<String>, Journal>,
    /// Some step has a check that needs the journals.
    follows_input: bool,
    /// A step that fails late does not hold up the next.
    is_interactive: bool,
}

pub(super) struct EndedStep {
    pub id: String,
    pub is_cleanup: bool,
    /// `None` if it went well.
    pub stop: Option<Stop>,
}

/// A step that went well, and whose traffic is watched until the run ends.
struct WatchedStep {
    /// Its place among the ended steps.
    index: usize,
    late_check: LateCheck,
    page: RolePage,
    window: Window,
}

impl RunHistory {
    pub(super) fn new(contract: Arc<Contract>, events: EventLog, is_interactive: bool) -> Self {
        let follows_input = contract
            .scenario
            .all_steps()
            .any(|(_, step)| step.checks().any(|it| it.follows_input()));
        Self {
            contract,
            events,
            steps: Vec::new(),
            watched: Vec::new(),
            withheld_write: None,
            journals: HashMap::new(),
            follows_input,
            is_interactive,
        }
    }

    pub(super) fn journal(&mut self, role: &Option<String>) -> &mut Journal {
        self.journals.entry(role.clone()).or_default()
    }

    /// Returns the journal of the step's role, if the run keeps one.
    pub(super) fn kept_journal(&mut self, context: &StepContext<'_>) -> Option<&mut Journal> {
        let is_kept = self.follows_input || context.run.keeps_evidence;
        is_kept.then(|| self.journal(&context.step.role))
    }

    pub(super) fn steps(&self) -> &[EndedStep] {
        &self.steps
    }

    pub(super) fn withheld_write(&self) -> Option<&str> {
        self.withheld_write.as_deref()
    }

    /// Whether every step so far has gone well. Cleanup steps do not count.
    pub(super) fn has_gone_well(&self) -> bool {
        self.steps.iter().all(|step| step.is_cleanup || step.stop.is_none())
    }

    /// The first step that did not go well decides the run, even if it is a cleanup step.
    pub(super) fn first_stop(&self) -> Option<Stop> {
        self.steps.iter().find_map(|step| {
            let stop = step.stop.as_ref()?;
            Some(Stop::new(stop.cause, run_note(&stop.reason, step.is_cleanup)))
        })
    }

    pub(super) fn add(&mut self, step: EndedStep) {
        self.steps.push(step);
    }

    /// Watches the step that is about to be added.
    pub(super) fn watch(&mut self, late_check: LateCheck, page: RolePage, window: Window) {
        self.watched.push(WatchedStep { index: self.steps.len(), late_check, page, window });
    }

    /// Lets go of the pages, so that they can be closed.
    pub(super) fn stop_watching(&mut self) {
        self.watched.clear();
    }

    /// Notes the requests that a step which is about to begin expects.
    pub(super) fn expect_requests(&mut self, checks: &[Check]) {
        for watched in &mut self.watched {
            let expected = checks.iter().filter_map(Check::expected_request);
            watched.late_check.expected_later.extend(expected.cloned());
        }
    }

    /// Call it before a step sends the app anything. It opens the step's own window, and judges the
    /// earlier steps again. It fails with [`Cause::FailedCheck`] if one of them has failed
    /// meanwhile, unless the step is a cleanup step.
    pub(super) fn open_window(
        &mut self,
        page: &RolePage,
        window: &mut Window,
        is_cleanup: bool,
    ) -> Result<(), Stop> {
        if window.is_own {
            return Ok(());
        }
        *window = Window { is_own: true, ..window.next(page.browser.position()) };
        self.close_windows(page, window.from);
        if self.run_late_checks() || is_cleanup || self.is_interactive {
            return Ok(());
        }
        Err(Stop::new(Cause::FailedCheck, "an earlier step failed"))
    }

    /// Closes the windows on this page that are still open.
    pub(super) fn close_windows(&mut self, page: &RolePage, end: LogPosition) {
        for watched in self.watched.iter_mut().filter(|watched| watched.page.is_same(page)) {
            watched.window.closed.get_or_insert(end);
        }
    }

    /// Judges the watched steps again. Returns true if they all still hold.
    pub(super) fn run_late_checks(&mut self) -> bool {
        let mut all_hold = true;
        for watched in std::mem::take(&mut self.watched) {
            let ignored = &self.contract.scenario.ignore_errors;
            match watched.late_check.first_failure(watched.evidence(), ignored) {
                Some(failure) => {
                    self.fail_late(&watched, &failure);
                    all_hold = false;
                }
                None => self.watched.push(watched),
            }
        }
        all_hold
    }

    fn fail_late(&mut self, watched: &WatchedStep, failure: &CheckResult) {
        let checks = &watched.late_check.checks;
        let stop = Stop::new(Cause::FailedCheck, checks.explain(failure));
        let check = checks.record(failure, &self.contract);
        let browser = &watched.page.browser;
        let traffic = browser.all_traffic(watched.window.from, browser.position());
        self.events.send(RunEvent::StepRevised {
            step: watched.index,
            ending: Ending::new(Some(&stop), Verdict::Pass),
            traffic: Some(step_traffic::list(&traffic, Some(&stop), std::slice::from_ref(&check))),
            check: Some(check),
        });
        self.steps[watched.index].stop = Some(stop);
    }

    /// Blames the last step for what went wrong after it, when no other step follows.
    pub(super) fn stop_last_step(&mut self, stop: &Stop) {
        let Some(index) = self.steps.len().checked_sub(1) else { return };
        let last = &mut self.steps[index];
        let stop = Stop::new(stop.cause, format!("after {}, {}", last.id, stop.reason));
        let ending = Ending::new(Some(&stop), Verdict::Pass);
        self.events.send(RunEvent::StepRevised { step: index, ending, check: None, traffic: None });
        last.stop = Some(stop);
    }

    /// The rounds of input on this page whose steps a later write could contradict.
    pub(super) fn rounds_with_counted_writes(&self, page: &RolePage) -> Vec<usize> {
        let on_page = self.watched.iter().filter(|watched| watched.page.is_same(page));
        let counting = on_page.filter(|watched| watched.late_check.checks.counts_writes());
        counting.filter_map(|watched| Some(watched.window.input?.round)).collect()
    }

    /// Runs the timers that these rounds have set on a page that is about to go, so that their
    /// writes are judged too. Returns true if there were any timers.
    pub(super) async fn run_timers_early(
        &mut self,
        page: &RolePage,
        rounds: &[usize],
    ) -> Result<bool, Stop> {
        let timers = page.run_timers_early(rounds).await?;
        self.withheld_write = timers.withheld_write.or(self.withheld_write.take());
        Ok(timers.have_run)
    }
}

impl WatchedStep {
    fn evidence(&self) -> LateEvidence {
        let Self { window, page: RolePage { browser, .. }, late_check, .. } = self;
        let now = browser.position();
        let mut evidence = LateEvidence::default();
        if late_check.checks.traffic().next().is_some() {
            evidence.window = window.traffic(browser);
        }
        if window.is_own {
            evidence.caused = window.caused_until(browser, now);
        }
        if let Some(InputStart { position, round }) = window.input
            && late_check.checks.counts_writes()
        {
            let closed = window.closed.unwrap_or(now);
            let reloaded = window.reloaded.unwrap_or(closed);
            evidence.writes = WritesOfRun {
                round,
                before_input: browser.writes(LogPosition::default(), position),
                in_window: browser.writes(position, closed),
                on_reload: browser.writes(closed, reloaded),
                afterwards: browser.writes(reloaded, now),
            };
        }
        evidence
    }
}
