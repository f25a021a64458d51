//! Gathers evidence for a step's checks of the page and its traffic, until it is conclusive.

use std::time::Duration;

use tokio::time::Instant;

use super::checks::{Subject, traffic_checks};
use super::turn::Turn;
use super::window::WindowTraffic;
use crate::qa::browser::{Tab, Wait};
use crate::qa::contract::{PageCapture, PageCheck, Selector};
use crate::qa::judge::{self, Judgement, Outcome};
use crate::qa::model::evidence::{Exchange, Needs, PageFacts, Progress, Resource, Unfinished};
use crate::qa::model::stop::Stop;

pub(super) const POLL: Duration = Duration::from_millis(25);
/// How often a page that is still at work is searched for a message.
const MESSAGE_POLL: Duration = Duration::from_millis(60);
const NO_FRAME: &str = "the selector's `frame` matches no loaded frame";

impl Turn<'_, '_> {
    fn judge_traffic(&mut self, is_absence: bool, traffic: &WindowTraffic) {
        for (index, check) in traffic_checks(self.step, is_absence) {
            let judgement = if check.needs_downloads() && !self.context.keeps_downloads() {
                Judgement::unknown("downloads can be read only from a Chrome that jev-qa started")
            } else {
                traffic.judge(&check, &self.variables)
            };
            self.note(Subject::Assertion(index), judgement);
        }
    }

    /// A step that only checks has no input of its own to answer for.
    fn judge_failures(&mut self) {
        self.checks.retain(|check| check.subject != Subject::Failure);
        let ignored = &self.journey.contract.scenario.ignore_errors;
        let failure = (self.step.goal.is_some()).then(|| {
            judge::unexplained_failure(self.step, ignored, &self.variables, &self.caused())
        });
        if let Some(failure) = failure.flatten() {
            self.note(Subject::Failure, failure);
        }
    }

    /// Whether the traffic so far contradicts an assertion for good. If so, that is on record.
    pub(super) fn has_broken_traffic(&mut self) -> bool {
        let (traffic, before) = (self.window_traffic(), self.checks.clone());
        self.judge_traffic(false, &traffic);
        self.judge_traffic(true, &traffic);
        self.judge_failures();
        let is_broken = self.worst() == Outcome::Failed;
        if is_broken {
            self.leave_open("the step ended at a conclusive failure");
        } else {
            self.checks = before;
        }
        is_broken
    }

    /// Whether an assertion expects a write that has not been made.
    pub(super) fn awaits_another_write(&self) -> bool {
        let traffic = self.window_traffic();
        traffic_checks(self.step, false).iter().any(|(_, assertion)| {
            assertion.expects_write()
                && traffic.judge(assertion, &self.variables).outcome == Outcome::NotYet
        })
    }

    /// `tab` is a helper's, or else the one in front is read.
    pub(super) async fn facts_for(
        &self,
        tab: Option<&Tab>,
        selector: Option<&Selector>,
        needs: Option<Needs<'_>>,
    ) -> Result<Result<PageFacts, Judgement>, Stop> {
        let selector = match self.variables.fill(&selector.cloned()) {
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
        assertion: &PageCheck,
    ) -> Result<Judgement, Stop> {
        let facts = self.facts_for(tab, assertion.selector(), Some(assertion.needs())).await?;
        Ok(facts.map_or_else(
            |unknown| unknown,
            |facts| Judgement {
                message: judge::message_age(assertion, &facts),
                ..judge::page(assertion, &self.variables, &facts)
            },
        ))
    }

    async fn judge_page(&mut self) -> Result<(), Stop> {
        for (index, assertion) in self.page_checks() {
            let judgement = self.judge_on_page(None, &assertion).await?;
            self.note(Subject::Assertion(index), judgement);
        }
        Ok(())
    }

    async fn judge_capture(&mut self, name: &str, capture: &PageCapture) -> Result<(), Stop> {
        let facts = self.facts_for(None, capture.selector.as_ref(), Some(capture.needs())).await?;
        let judge = |facts| judge::page_capture(name, capture, &self.variables, &facts);
        self.note(Subject::Capture(name.to_owned()), facts.map_or_else(|unknown| unknown, judge));
        Ok(())
    }

    pub(super) async fn take_baseline(&mut self) -> Result<(), Stop> {
        self.pursuit.baseline.clear();
        for (index, assertion) in self.page_checks() {
            let judgement = self.judge_on_page(None, &assertion).await?;
            self.pursuit.baseline.push((index, judgement));
        }
        Ok(())
    }

    /// Whether the evidence shows the goal reached, so that a model need not be asked.
    pub(super) async fn is_conclusive(&mut self) -> Result<bool, Stop> {
        let has_committed =
            self.pursuit.actions.last().is_some_and(|(action, _)| action.operation.commits());
        if !has_committed || !self.has_entered_everything() {
            return Ok(false);
        }
        let before = self.checks.clone();
        self.judge_traffic(false, &self.window_traffic());
        if self.all_held() {
            self.judge_page().await?;
        }
        let is_new = !traffic_checks(self.step, false).is_empty()
            || self.pursuit.baseline.iter().any(|(_, before)| before.outcome != Outcome::Passed);
        let is_conclusive = is_new && self.all_held();
        self.checks = before;
        Ok(is_conclusive)
    }

    /// Waits for the work of the latest load or input, and keeps the messages that show meanwhile.
    /// Returns what outlasted the wait.
    pub(super) async fn settle(&mut self) -> Result<Option<Unfinished>, Stop> {
        let mut seen = Vec::new();
        let settled = {
            let mut settling = Box::pin(self.journey.settle(&self.context, Wait::Round));
            loop {
                if let Ok(settled) = tokio::time::timeout(MESSAGE_POLL, &mut settling).await {
                    break settled;
                }
                // A page that cannot be read now will say why when it is judged.
                seen.push(Box::pin(self.look_for_messages()).await.unwrap_or_default());
            }
        };
        seen.into_iter().for_each(|seen| self.remember_messages(seen));
        settled
    }

    pub(super) async fn verify(&mut self) -> Result<(), Stop> {
        let mut unfinished = match self.pursuit.last_wait.take() {
            Some(unfinished) => unfinished,
            None => self.settle().await?,
        };
        if self.has_loaded_page() && self.absence_depends_on_load() {
            self.keep_messages().await?;
            self.journey.settle(&self.context, Wait::Earlier).await?;
        }
        let gives_up = Instant::now() + self.journey.input_timeout();
        let mut needs_quiet = !traffic_checks(self.step, true).is_empty();
        let mut is_at_rest = true;
        loop {
            let is_last_look = Instant::now() >= gives_up;
            self.journey.check(&self.context, "waiting for the assertions to hold")?;
            Box::pin(self.judge_all()).await?;
            if self.all_held() && (needs_quiet || !is_at_rest) {
                self.keep_messages().await?;
                if std::mem::take(&mut needs_quiet) {
                    self.watch_quiet_period().await?;
                }
                (unfinished, is_at_rest) = (self.settle().await?, true);
                continue;
            }
            if self.all_held() && unfinished.as_ref().is_some_and(|it| self.doubt_unfinished(it)) {
                break;
            }
            if self.all_held() {
                Box::pin(self.doubt_partial_page()).await?;
            }
            self.journey.lacks_proof = self.all_held() && self.doubt_missing_proof().await?;
            if is_last_look || matches!(self.worst(), Outcome::Passed | Outcome::Failed) {
                break;
            }
            self.keep_messages().await?;
            tokio::time::sleep(POLL).await;
            is_at_rest = false;
        }
        if self.worst() == Outcome::Failed {
            self.leave_open("the step ended at a conclusive failure");
        } else if let Some(write) = self.pending_write() {
            self.leave_open(&format!(
                "{write} is still unanswered; raise limits.input_timeout_seconds"
            ));
        } else if let Some(reason) = self.pursuit.cut_short.clone() {
            self.leave_open(&reason);
        }
        Ok(())
    }

    fn has_loaded_page(&self) -> bool {
        let is_load =
            |sent: &Exchange| sent.resource == Resource::Document && !sent.lineage.is_input;
        self.traffic().exchanges.iter().any(is_load)
    }

    async fn keep_messages(&mut self) -> Result<(), Stop> {
        let seen = Box::pin(self.look_for_messages()).await?;
        self.remember_messages(seen);
        Ok(())
    }

    async fn judge_all(&mut self) -> Result<(), Stop> {
        // A fresh read that was put in doubt has not been made yet.
        let fresh: Vec<_> = self.fresh_checks().iter().map(|it| Subject::Assertion(it.0)).collect();
        self.checks.retain(|check| !fresh.contains(&check.subject));
        self.judge_traffic(false, &self.window_traffic());
        self.judge_page().await?;
        self.excuse_gone_messages().await?;
        for (name, capture) in &self.step.capture {
            self.judge_capture(name, capture).await?;
        }
        self.judge_traffic(true, &self.window_traffic());
        self.judge_failures();
        Ok(())
    }

    /// Returns true if unfinished work puts a check in doubt.
    fn doubt_unfinished(&mut self, work: &Unfinished) -> bool {
        for (index, assertion) in self.step.checks().enumerate() {
            if let Some(doubt) = judge::doubt_about_unfinished(&assertion, work) {
                self.doubt(index, doubt);
            }
        }
        !self.all_held()
    }

    /// Watches for what must not happen.
    async fn watch_quiet_period(&mut self) -> Result<(), Stop> {
        let ends = Instant::now() + self.journey.limits().quiet_seconds.duration();
        while Instant::now() < ends && self.all_held() {
            self.context.next_event(POLL).await;
            self.journey.check(&self.context, "watching for what must not happen")?;
            self.judge_traffic(true, &self.window_traffic());
        }
        Ok(())
    }

    fn pending_write(&self) -> Option<String> {
        let traffic = self.caused();
        let mut writes = traffic.exchanges.iter().filter(|exchange| judge::is_write(exchange));
        let write = writes.find(|exchange| exchange.progress == Progress::Pending)?;
        Some(format!("{} {}", write.method, write.url.path()))
    }
}
