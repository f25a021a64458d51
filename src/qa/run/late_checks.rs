//! Keeps a step's traffic checks open to the end of the run, so that a late write or a late
//! failure fails the step that led to it.

use std::cell::LazyCell;
use std::sync::Arc;

use url::Url;

use super::checks::{Check, Subject, traffic_checks};
use super::window::{Input, Window};
use super::{Journey, record};
use crate::qa::browser::{Context, LogPosition, Wait};
use crate::qa::contract::{self, Network, Step, TrafficCheck, Variables};
use crate::qa::judge::{self, Outcome, StepWrites};
use crate::qa::model::evidence::{Body, Exchange, Progress};
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;

pub(super) struct LateCheck {
    pub step: Step,
    /// The step's place among the report's steps.
    pub result: usize,
    pub context: Arc<Context>,
    pub variables: Variables,
    pub window: Window,
    /// The window's input is this step's, and not that of a step before it.
    pub has_input: bool,
    /// Where the window ended, once the step's reload or another window has begun.
    pub closed: Option<LogPosition>,
    /// Where the step's own reload ended.
    pub reloaded: Option<LogPosition>,
    /// The requests that later steps expect, which this step therefore does not forbid.
    pub expected_later: Vec<Network>,
}

/// Whether a write that came later could contradict one of the step's checks.
pub(super) fn counts_writes(step: &Step) -> bool {
    step.checks().any(|check| check.as_traffic().is_some_and(TrafficCheck::counts_writes))
}

impl LateCheck {
    /// The first check that no longer holds.
    fn broken(&self, ignored: &[String]) -> Option<Check> {
        let Self { step, context, variables, window, .. } = self;
        let now = context.position();
        let late = if counts_writes(step) { self.late_writes(now) } else { Vec::new() };
        let is_unclaimed = |write: &&Exchange| {
            !self.expected_later.iter().any(|it| judge::is_expected_by(it, write))
        };
        let unclaimed = late.iter().filter(is_unclaimed).cloned().collect();
        let with = |late| window.traffic(context, self.closed.unwrap_or(now)).with(late);
        for (is_absence, late) in [(false, late), (true, unclaimed)] {
            let traffic = LazyCell::new(|| with(late));
            let checks = traffic_checks(step, is_absence).into_iter();
            let mut judged = checks.map(|(index, assertion)| Check {
                subject: Subject::Assertion(index),
                judgement: traffic.judge(&assertion, variables),
            });
            if let Some(broken) = judged.find(|it| it.judgement.outcome == Outcome::Failed) {
                return Some(broken);
            }
        }
        let mut caused = self.has_input.then(|| window.caused(context, now))?;
        // A later step's stub is not the app's doing.
        for sent in caused.exchanges.iter_mut().filter(|sent| sent.stubbed) {
            (sent.status, sent.progress) = (None, Progress::Cancelled);
            sent.response_body = Body::Empty;
        }
        let judgement = judge::unexplained_failure(step, ignored, variables, &caused)?;
        Some(Check { subject: Subject::Failure, judgement })
    }

    /// The writes outside the step's window that are the step's all the same.
    fn late_writes(&self, now: LogPosition) -> Vec<Exchange> {
        let Some(Input { mark, round }) = self.window.input else { return Vec::new() };
        let (context, closed) = (&self.context, self.closed.unwrap_or(now));
        let reloaded = self.reloaded.unwrap_or(closed);
        let (in_fresh_pages, own): (Vec<_>, Vec<_>) =
            context.writes(mark, closed).into_iter().partition(|it| it.lineage.is_in_fresh_page());
        let before_input = context.writes(LogPosition::default(), mark);
        let writes = StepWrites { round, before_input: &before_input, own: &own };
        let on_reload = context.writes(closed, reloaded).into_iter();
        let others = in_fresh_pages.into_iter().chain(context.writes(reloaded, now));
        (on_reload.filter(|late| writes.includes_on_reload(late)))
            .chain(others.filter(|late| writes.includes(late)))
            .collect()
    }
}

impl Journey<'_> {
    /// Notes the requests that a step which is about to begin expects.
    pub(super) fn expect_requests(&mut self, checks: &[contract::Check]) {
        for late in &mut self.late_checks {
            late.expected_later
                .extend(checks.iter().filter_map(|check| check.as_traffic()?.as_network()));
        }
    }

    /// Ends this context's open windows where its next one begins.
    pub(super) fn close_windows(&mut self, context: &Arc<Context>, end: LogPosition) {
        for late in self.late_checks.iter_mut().filter(|it| Arc::ptr_eq(&it.context, context)) {
            late.closed.get_or_insert(end);
        }
    }

    /// Judges the earlier steps again. Says whether they all still hold.
    pub(super) fn recheck_steps(&mut self) -> bool {
        let mut all_hold = true;
        for late in std::mem::take(&mut self.late_checks) {
            match late.broken(&self.contract.scenario.ignore_errors) {
                Some(broken) => {
                    self.fail_late(&late, &broken);
                    all_hold = false;
                }
                None => self.late_checks.push(late),
            }
        }
        all_hold
    }

    /// The rounds of input in this context whose steps a later write could contradict.
    pub(super) fn rounds_with_counted_writes(&self, context: &Arc<Context>) -> Vec<usize> {
        let own = self.late_checks.iter().filter(|late| Arc::ptr_eq(&late.context, context));
        let counting = own.filter(|late| counts_writes(&late.step));
        counting.filter_map(|late| Some(late.window.input?.round)).collect()
    }

    /// For a page that is about to go, with the timers that these rounds have set on it. Returns
    /// true if there were any.
    pub(super) async fn run_timers_early(
        &mut self,
        context: &Context,
        rounds: &[usize],
    ) -> Result<bool, Stop> {
        const DOING: &str = "running its timers ahead of time";
        if rounds.is_empty() {
            return Ok(false);
        }
        let (before, horizon) = (context.position(), self.input_timeout());
        let running = Box::pin(context.run_timers_early(rounds, horizon));
        let ran = self.bounded(self.longest_wait(), DOING, running).await;
        self.check(context, DOING)?;
        let writes = context.writes(before, context.position());
        if let Some(write) = writes.iter().find(|it| it.lineage.is_withheld && !it.foreign) {
            self.withheld_write = Some(judge::describe(write));
        }
        Ok(ran??)
    }

    /// As `recheck_steps`, when no input follows. Anything denied since the last step blocks it.
    pub(super) async fn conclude_steps(&mut self) {
        for role in self.seats.keys().cloned().collect::<Vec<_>>() {
            if !self.report.steps.last().is_some_and(|last| last.status.is_success()) {
                break;
            }
            let ended = Box::pin(self.conclude_role(&role)).await;
            if let (Err(stop), Some(last)) = (ended, self.report.steps.last_mut()) {
                last.status = stop.verdict();
                last.note =
                    Some(self.redactor.text(&format!("after {}, {}", last.id, stop.reason)));
            }
        }
        self.recheck_steps();
    }

    async fn conclude_role(&mut self, role: &Option<String>) -> Result<(), Stop> {
        let context = self.seats[role].context.clone();
        let rounds = self.rounds_with_counted_writes(&context);
        if rounds.is_empty() {
            return context.take_violation().map_or(Ok(()), Err);
        }
        self.settle(&context, Wait::Load).await?;
        let needs_page = self.contract.scenario.cleanup.iter().any(|step| step.goal.is_some());
        let before = if needs_page { Some(self.address_of(&context).await?) } else { None };
        let mark = context.position();
        if self.run_timers_early(&context, &rounds).await?
            && let Some(before) = before
            && (!context.writes(mark, context.position()).is_empty()
                || self.address_of(&context).await? != before)
        {
            self.seats[role].must_reload = Some(before);
        }
        Ok(())
    }

    async fn address_of(&self, context: &Context) -> Result<Url, Stop> {
        self.read(context, "reading it", |tab| async move { tab.address().await }).await
    }

    fn fail_late(&mut self, late: &LateCheck, broken: &Check) {
        let LateCheck { step, context, window, .. } = late;
        let Some(result) = self.report.steps.get_mut(late.result) else { return };
        let listed = result.assertions.iter().position(|listed| listed.name == broken.name(step));
        let line = listed.map_or(result.line, |index| result.assertions[index].line);
        let entry = record::redacted_assertion(broken.result(step, line), &self.redactor);
        match listed {
            Some(index) => result.assertions[index] = entry,
            None => result.assertions.push(entry),
        }
        result.status = Verdict::Fail;
        result.note = Some(self.redactor.text(&broken.explain(step)));
        let everything = context.all_traffic(window.from, context.position());
        record::add_evidence(result, &everything, &self.redactor);
    }
}
