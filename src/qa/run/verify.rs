//! Gathers evidence for a step's checks of the page and its traffic, until it is conclusive.

use std::time::Duration;

use tokio::time::Instant;

use super::turn::Turn;
use crate::qa::browser::{Tab, Timers};
use crate::qa::contract::{Assertion, Basis, PageCapture, Selector, Step};
use crate::qa::evidence::{Exchange, Needs, PageFacts, Progress, Resource, Traffic};
use crate::qa::judge::{self, Judgement, Outcome};
use crate::qa::report::AssertionResult;
use crate::qa::stop::Stop;

pub(super) const POLL: Duration = Duration::from_millis(25);
const LONGEST_LOAD: Duration = Duration::from_secs(4);
const NO_FRAME: &str = "the selector's `frame` matches no loaded frame";

/// Something that a step requires, and what the evidence says of it.
#[derive(Clone)]
pub(super) struct Check {
    pub subject: Subject,
    pub judgement: Judgement,
}

#[derive(Clone, PartialEq)]
pub(super) enum Subject {
    Request,
    Assertion(usize),
    Capture(String),
}

impl Check {
    fn kind(&self, step: &Step) -> &'static str {
        match self.subject {
            Subject::Request => "request",
            Subject::Assertion(index) => step.assertions[index].kind(),
            Subject::Capture(_) => "capture",
        }
    }

    pub(super) fn name(&self, step: &Step) -> String {
        match &self.subject {
            Subject::Request => format!("{}.request", step.id),
            Subject::Assertion(index) => format!("{}.{index}.{}", step.id, self.kind(step)),
            Subject::Capture(name) => format!("{}.capture.{name}", step.id),
        }
    }

    pub(super) fn explain(&self, step: &Step) -> String {
        format!(
            "{}: {}",
            self.name(step),
            self.judgement.detail.as_deref().unwrap_or("it did not hold")
        )
    }

    pub(super) fn result(&self, step: &Step, line: Option<usize>) -> AssertionResult {
        let Judgement { outcome, expected, observed, detail, .. } = self.judgement.clone();
        AssertionResult {
            name: self.name(step),
            kind: self.kind(step).to_owned(),
            passed: outcome == Outcome::Held,
            inconclusive: outcome == Outcome::Unknown,
            line,
            expected,
            observed,
            detail,
        }
    }
}

impl<'j> Turn<'j, '_> {
    pub(super) fn assertions_on(
        &self,
        basis: Basis,
    ) -> impl Iterator<Item = (usize, &'j Assertion)> + use<'j> {
        self.step
            .assertions
            .iter()
            .enumerate()
            .filter(move |(_, assertion)| assertion.basis() == basis)
    }

    pub(super) fn note(&mut self, subject: Subject, judgement: Judgement) {
        for (name, value) in &judgement.captures {
            self.variables.capture(name, value.clone());
        }
        match self.checks.iter_mut().find(|check| check.subject == subject) {
            Some(check) => check.judgement = judgement,
            None => self.checks.push(Check { subject, judgement }),
        }
    }

    pub(super) fn worst(&self) -> Outcome {
        self.checks.iter().map(|check| check.judgement.outcome).max().unwrap_or(Outcome::Held)
    }

    fn judge_traffic(&mut self, basis: Basis, traffic: &Traffic) {
        for (index, assertion) in self.assertions_on(basis) {
            let judgement = match assertion {
                Assertion::Download { .. } if !self.context.keeps_downloads() => {
                    Judgement::unknown(
                        "downloads can be read only from a Chrome that jev-qa started",
                    )
                }
                _ => judge::traffic(assertion, &self.variables, traffic),
            };
            self.note(Subject::Assertion(index), judgement);
        }
    }

    /// Whether the traffic so far contradicts an assertion for good. If so, that is on record.
    pub(super) fn has_broken_traffic(&mut self) -> bool {
        let (traffic, before) = (self.traffic(), self.checks.clone());
        self.judge_traffic(Basis::Traffic, &traffic);
        self.judge_traffic(Basis::Absence, &traffic);
        let is_broken = self.worst() == Outcome::Broken;
        if is_broken {
            self.leave_open("the step ended at a conclusive failure");
        } else {
            self.checks = before;
        }
        is_broken
    }

    /// Whether an assertion expects a write that has not been made.
    pub(super) fn awaits_another_write(&self) -> bool {
        let traffic = self.traffic();
        self.assertions_on(Basis::Traffic).any(|(_, assertion)| {
            let method = match assertion {
                Assertion::Network(network) => &network.method,
                Assertion::Status { method, .. } => method,
                _ => "GET",
            };
            !method.eq_ignore_ascii_case("GET")
                && judge::traffic(assertion, &self.variables, &traffic).outcome == Outcome::Unmet
        })
    }

    /// `tab` is a helper's, or else the one in front is read.
    pub(super) async fn facts_for(
        &self,
        tab: Option<&Tab>,
        selector: Option<&Selector>,
        needs: Option<Needs<'_>>,
    ) -> Result<Result<PageFacts, Judgement>, Stop> {
        let selector = match self.variables.expand_all(&selector.cloned()) {
            Ok(selector) => selector,
            Err(unnamed) => return Ok(Err(Judgement::unknown(unnamed.to_string()))),
        };
        let selector = selector.as_ref();
        let read = |front: Tab| async move { tab.unwrap_or(&front).facts(selector, needs).await };
        let facts = self.journey.read(&self.context, "checking it", read).await?;
        let facts =
            facts.map(|page| PageFacts { foreign: self.context.is_foreign(&page.url), ..page });
        Ok(facts.ok_or_else(|| Judgement::unknown(NO_FRAME)))
    }

    pub(super) async fn judge_on_page(
        &self,
        tab: Option<&Tab>,
        assertion: &Assertion,
    ) -> Result<Judgement, Stop> {
        let facts = self.facts_for(tab, assertion.selector(), Some(Needs::of(assertion))).await?;
        Ok(facts.map_or_else(
            |unknown| unknown,
            |facts| judge::page(assertion, &self.variables, &facts),
        ))
    }

    async fn judge_page(&mut self) -> Result<(), Stop> {
        for (index, assertion) in self.assertions_on(Basis::Page) {
            let judgement = self.judge_on_page(None, assertion).await?;
            self.note(Subject::Assertion(index), judgement);
        }
        Ok(())
    }

    async fn judge_capture(&mut self, name: &str, capture: &PageCapture) -> Result<(), Stop> {
        let facts = self
            .facts_for(None, capture.selector.as_ref(), Some(Needs::of_capture(capture)))
            .await?;
        let judge = |facts| judge::page_capture(name, capture, &self.variables, &facts);
        self.note(Subject::Capture(name.to_owned()), facts.map_or_else(|unknown| unknown, judge));
        Ok(())
    }

    pub(super) async fn take_baseline(&mut self) -> Result<(), Stop> {
        self.pursuit.baseline.clear();
        for (index, assertion) in self.assertions_on(Basis::Page) {
            let judgement = self.judge_on_page(None, assertion).await?;
            self.pursuit.baseline.push((index, judgement));
        }
        Ok(())
    }

    /// Whether the evidence shows the goal reached, so that a model need not be asked.
    pub(super) async fn is_conclusive(&mut self) -> Result<bool, Stop> {
        let has_committed =
            self.pursuit.actions.last().is_some_and(|(action, _)| action.operation.commits());
        let (since_input, before) =
            (self.pursuit.actions.first().map(|(_, mark)| *mark), self.checks.clone());
        let Some(since_input) =
            since_input.filter(|_| has_committed && self.has_entered_everything())
        else {
            return Ok(false);
        };
        // What held before the first input, such as the page's own load, shows nothing.
        self.judge_traffic(Basis::Traffic, &self.context.traffic(since_input, self.context.mark()));
        if self.all_held() {
            self.judge_page().await?;
        }
        let is_new = self.assertions_on(Basis::Traffic).next().is_some()
            || self.pursuit.baseline.iter().any(|(_, before)| before.outcome != Outcome::Held);
        let is_conclusive = is_new && self.all_held();
        self.checks = before;
        Ok(is_conclusive)
    }

    pub(super) async fn verify(&mut self) -> Result<(), Stop> {
        self.let_new_page_load().await?;
        let gives_up = Instant::now() + self.journey.input_timeout();
        self.await_evidence(gives_up).await?;
        if self.all_held() && self.watch_aftermath().await? {
            self.look_again(gives_up).await?;
        }
        if self.worst() == Outcome::Broken {
            self.leave_open("the step ended at a conclusive failure");
        } else if let Some(write) = self.pending_write() {
            self.warn(&format!("{write} was still unanswered when the step was judged"));
            self.leave_open(&format!(
                "{write} is still unanswered; raise limits.input_timeout_seconds"
            ));
        } else if let Some(reason) = self.pursuit.cut_short.clone() {
            self.leave_open(&reason);
        }
        Ok(())
    }

    /// What a page has not drawn yet would look absent.
    async fn let_new_page_load(&self) -> Result<(), Stop> {
        let is_new =
            self.traffic().exchanges.iter().any(|exchange| exchange.resource == Resource::Document);
        if !is_new || !self.step.assertions.iter().any(Assertion::expects_nothing) {
            return Ok(());
        }
        // A long poll cannot be told from a slow read, so it costs this much.
        let patience = (self.journey.input_timeout() / 2).min(LONGEST_LOAD);
        let load = |tab: Tab| async move { tab.finish_loading(patience).await };
        self.journey.read(&self.context, "waiting for it to load", load).await
    }

    async fn await_evidence(&mut self, gives_up: Instant) -> Result<(), Stop> {
        loop {
            let is_last_look = Instant::now() >= gives_up;
            self.journey.check(&self.context, "waiting for the assertions to hold")?;
            self.judge_traffic(Basis::Traffic, &self.traffic());
            self.judge_page().await?;
            for (name, capture) in &self.step.capture {
                self.judge_capture(name, capture).await?;
            }
            self.judge_traffic(Basis::Absence, &self.traffic());
            if is_last_look || matches!(self.worst(), Outcome::Held | Outcome::Broken) {
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Lets timers run out, and watches for what must not happen. Says if any time passed.
    async fn watch_aftermath(&mut self) -> Result<bool, Stop> {
        let has_absence = self.assertions_on(Basis::Absence).next().is_some();
        let quiet = if has_absence {
            self.journey.limits().quiet_seconds.duration()
        } else {
            Duration::ZERO
        };
        let ends = Instant::now() + quiet;
        let had_timers = self.settle(Timers::Await).await?;
        while Instant::now() < ends && self.all_held() {
            self.context.next_event(POLL).await;
            self.journey.check(&self.context, "watching for what must not happen")?;
            self.judge_traffic(Basis::Absence, &self.traffic());
        }
        if has_absence && self.all_held() {
            // A busy page may be behind the clock, so it must answer once more.
            self.settle(Timers::Await).await?;
        }
        let traffic = self.traffic();
        self.judge_traffic(Basis::Traffic, &traffic);
        self.judge_traffic(Basis::Absence, &traffic);
        Ok(had_timers || has_absence || !self.all_held())
    }

    /// The page must still agree once it is at rest, unless what was seen was a passing message.
    async fn look_again(&mut self, gives_up: Instant) -> Result<(), Stop> {
        let seen = self.checks.clone();
        while self.worst() != Outcome::Broken {
            let is_last_look = Instant::now() >= gives_up;
            self.judge_traffic(Basis::Traffic, &self.traffic());
            self.judge_page().await?;
            self.excuse_passing_messages(&seen);
            if is_last_look || self.all_held() {
                break;
            }
            tokio::time::sleep(POLL).await;
            self.journey.check(&self.context, "waiting for the assertions to hold")?;
        }
        Ok(())
    }

    fn excuse_passing_messages(&mut self, seen: &[Check]) {
        use Assertion::{Contains, Equals, Text, Visible};
        let is_refused = |write: &Exchange| {
            judge::is_write(write) && write.status.is_none_or(|status| status >= 400)
        };
        // After a refused write, what went away was an optimistic update.
        if self.traffic().exchanges.iter().any(is_refused) {
            return;
        }
        for (index, before) in self.pursuit.baseline.clone() {
            let is_message = matches!(
                self.step.assertions[index],
                Visible { .. } | Text { .. } | Contains { .. } | Equals { .. }
            );
            let is_this = |check: &&Check| check.subject == Subject::Assertion(index);
            let is_as_before = self.checks.iter().find(is_this).is_some_and(|now| {
                now.judgement.outcome != Outcome::Held && now.judgement.observed == before.observed
            });
            if let Some(held) = seen.iter().find(is_this).filter(|_| is_message && is_as_before) {
                let mut judgement = held.judgement.clone();
                judgement
                    .warnings
                    .push("it held only for a moment, as a passing message does".into());
                self.note(Subject::Assertion(index), judgement);
            }
        }
    }

    fn pending_write(&self) -> Option<String> {
        let traffic = self.traffic();
        let mut writes = traffic.exchanges.iter().filter(|exchange| judge::is_write(exchange));
        let write = writes.find(|exchange| exchange.progress == Progress::Pending)?;
        Some(format!("{} {}", write.method, write.url.path()))
    }

    /// Checks that have not had their full chance cannot fail.
    fn leave_open(&mut self, reason: &str) {
        for check in &mut self.checks {
            let Judgement { outcome, detail, .. } = &mut check.judgement;
            if *outcome == Outcome::Unmet {
                *outcome = Outcome::Unknown;
                *detail = Some(format!(
                    "{}, but {reason}",
                    detail.as_deref().unwrap_or("it does not hold yet")
                ));
            }
        }
    }

    /// Lists every assertion in the step's result, those that were never reached too.
    pub(super) fn report_checks(&mut self) {
        let is_whole = self.result.status.is_success();
        if self.result.status > crate::qa::report::Verdict::Fail {
            self.leave_open("the step was stopped");
        }
        let mut checks = self.checks.clone();
        for (index, assertion) in self.step.assertions.iter().enumerate() {
            let subject = Subject::Assertion(index);
            let unreached = Judgement::unknown("it was not checked, because the step ended first");
            match checks.iter_mut().find(|check| check.subject == subject) {
                None => checks.push(Check { subject, judgement: unreached }),
                // Absence is shown only by the whole watch.
                Some(check)
                    if !is_whole && !self.is_watched() && assertion.basis() == Basis::Absence =>
                {
                    if check.judgement.outcome == Outcome::Held {
                        check.judgement = unreached;
                    }
                }
                Some(_) => {}
            }
        }
        for check in checks {
            let place = match &check.subject {
                Subject::Request => format!("{}/request", self.place),
                Subject::Assertion(index) => format!("{}/assertions/{index}", self.place),
                Subject::Capture(name) => format!("{}/capture/{name}", self.place),
            };
            self.result
                .assertions
                .push(check.result(self.step, self.journey.contract.line(&place)));
            for warning in &check.judgement.warnings {
                self.journey.warn(&format!("{}: {warning}", check.name(self.step)));
            }
        }
    }

    /// Fresh checks begin only after the watch.
    fn is_watched(&self) -> bool {
        let is_noted =
            |index| self.checks.iter().any(|check| check.subject == Subject::Assertion(index));
        self.assertions_on(Basis::Fresh).any(|(index, _)| is_noted(index))
    }
}
