//! What a step requires, what the evidence says of each requirement, and how that is reported.

use super::turn::Turn;
use crate::qa::contract::{Assertion, EvidenceSource, Step};
use crate::qa::judge::{Judgement, Outcome};
use crate::qa::model::record::AssertionResult;
use crate::qa::model::verdict::Verdict;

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
    /// That the input led to no failure which the step does not expect.
    Failure,
}

impl Check {
    fn kind(&self, step: &Step) -> &'static str {
        match self.subject {
            Subject::Request => "request",
            Subject::Assertion(index) => step.assertions[index].kind(),
            Subject::Capture(_) => "capture",
            Subject::Failure => "failure",
        }
    }

    pub(super) fn name(&self, step: &Step) -> String {
        match &self.subject {
            Subject::Request => format!("{}.request", step.id),
            Subject::Assertion(index) => format!("{}.{index}.{}", step.id, self.kind(step)),
            Subject::Capture(name) => format!("{}.capture.{name}", step.id),
            Subject::Failure => format!("{}.failure", step.id),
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
            passed: outcome == Outcome::Passed,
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
        basis: EvidenceSource,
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
        self.checks.iter().map(|check| check.judgement.outcome).max().unwrap_or(Outcome::Passed)
    }

    /// Checks that have not had their full chance cannot fail.
    pub(super) fn leave_open(&mut self, reason: &str) {
        for check in &mut self.checks {
            let Judgement { outcome, detail, .. } = &mut check.judgement;
            if *outcome == Outcome::NotYet {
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
        if self.result.status > Verdict::Fail {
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
                    if !is_whole
                        && !self.is_watched()
                        && assertion.basis() == EvidenceSource::Absence =>
                {
                    if check.judgement.outcome == Outcome::Passed {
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
                Subject::Failure => self.place.to_string(),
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
        self.assertions_on(EvidenceSource::Fresh).any(|(index, _)| is_noted(index))
    }
}
