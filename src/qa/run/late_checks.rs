//! Judges a step that went well again, on evidence that came after it.
//!
//! A write that is sent twice, or a request that fails, may come long after its step has ended. It
//! must then fail the step that led to it, and not the one that happens to be running.

use super::checks::{CheckResult, StepChecks, Subject};
use super::window::WindowTraffic;
use crate::qa::contract::{Network, Step, Variables};
use crate::qa::judge::{self, Outcome, StepWrites};
use crate::qa::model::content::ProvenWrite;
use crate::qa::model::evidence::{Body, Exchange, Progress, Traffic};

pub(super) struct LateCheck {
    pub step: Step,
    pub checks: StepChecks,
    pub variables: Variables,
    /// The requests that later steps expect, which this step therefore does not forbid.
    pub expected_later: Vec<Network>,
    /// The writes that `saved` and `deleted` found.
    pub proven: Vec<(Subject, ProvenWrite)>,
}

/// What the browser has seen by now. Parts that the step's checks do not need are left empty.
#[derive(Default)]
pub(super) struct LateEvidence {
    pub window: WindowTraffic,
    pub writes: WritesOfRun,
    /// All that the step's own input has led to.
    pub caused: Traffic,
}

/// A role's writes, divided by where they lie from one step.
#[derive(Default)]
pub(super) struct WritesOfRun {
    /// The round of the step's input.
    pub round: usize,
    pub before_input: Vec<Exchange>,
    pub in_window: Vec<Exchange>,
    /// These were made while the step's `reload_after` loaded the page.
    pub on_reload: Vec<Exchange>,
    pub afterwards: Vec<Exchange>,
}

impl WritesOfRun {
    /// The writes that the step's window lacks, but that are the step's all the same.
    fn late(self) -> Vec<Exchange> {
        let (in_fresh_pages, own): (Vec<_>, Vec<_>) =
            self.in_window.into_iter().partition(|write| write.lineage.is_in_fresh_page());
        let step = StepWrites { round: self.round, before_input: &self.before_input, own: &own };
        let on_reload = self.on_reload.into_iter().filter(|write| step.includes_on_reload(write));
        let others = in_fresh_pages.into_iter().chain(self.afterwards);
        on_reload.chain(others.filter(|write| step.includes(write))).collect()
    }
}

impl LateCheck {
    /// Returns the first check that has failed for good since the step ended.
    pub(super) fn first_failure(
        &self,
        evidence: LateEvidence,
        ignored: &[String],
    ) -> Option<CheckResult> {
        let in_window = evidence.writes.in_window.clone();
        let late = evidence.writes.late();
        for (subject, proven) in &self.proven {
            let unseen = in_window.iter().skip(proven.writes_seen);
            let unseen = unseen.filter(|write| !write.lineage.is_in_fresh_page());
            let later: Vec<_> = unseen.chain(&late).cloned().collect();
            if let Some(failure) = judge::spoiled_later(proven, &later) {
                return Some(CheckResult::new(subject.clone(), failure));
            }
        }
        let is_unexpected = |write: &&Exchange| {
            !self.expected_later.iter().any(|check| judge::is_expected_by(check, write))
        };
        let unexpected = late.iter().filter(is_unexpected).cloned().collect();
        let with_late = evidence.window.clone().with(late);
        let with_unexpected = evidence.window.with(unexpected);

        let expected = self.checks.expected_traffic().map(|check| (check, &with_late));
        let forbidden = self.checks.forbidden_traffic().map(|check| (check, &with_unexpected));
        for ((index, check), traffic) in expected.chain(forbidden) {
            let judgement = traffic.judge(check, &self.variables);
            if judgement.outcome == Outcome::Failed {
                return Some(CheckResult::new(Subject::Assertion(index), judgement));
            }
        }
        let caused = without_stubbed_answers(evidence.caused);
        let failure = judge::unexplained_failure(&self.step, ignored, &self.variables, &caused)?;
        Some(CheckResult::new(Subject::NoUnexplainedError, failure))
    }
}

/// An error from a later step's stub is not the app's doing.
fn without_stubbed_answers(mut traffic: Traffic) -> Traffic {
    for exchange in traffic.exchanges.iter_mut().filter(|exchange| exchange.stubbed) {
        exchange.status = None;
        exchange.progress = Progress::Cancelled;
        exchange.response_body = Body::Empty;
    }
    traffic
}
