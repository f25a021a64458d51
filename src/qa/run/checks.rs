//! What a step requires, what the evidence says of each requirement, and how that is reported.

use super::turn::Turn;
use crate::qa::contract::{self, FreshCheck, PageCheck, Part, Step, TrafficCheck};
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
            Subject::Assertion(index) => contract::Check::of(&step.assertions[index]).kind(),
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

pub(super) fn traffic_checks(step: &Step, is_absence: bool) -> Vec<(usize, TrafficCheck)> {
    let all = step.checks().enumerate();
    let traffic = all.filter_map(|(index, check)| Some((index, check.as_traffic()?.clone())));
    traffic.filter(|(_, check)| check.is_absence() == is_absence).collect()
}

impl Turn<'_, '_> {
    pub(super) fn page_checks(&self) -> Vec<(usize, PageCheck)> {
        let all = self.step.checks().enumerate();
        all.filter_map(|(index, check)| Some((index, check.as_page()?.clone()))).collect()
    }

    pub(super) fn fresh_checks(&self) -> Vec<(usize, FreshCheck)> {
        let fresh = |(index, check)| match check {
            contract::Check::Fresh(check) => Some((index, check)),
            _ => None,
        };
        self.step.checks().enumerate().filter_map(fresh).collect()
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
        for (index, assertion) in self.step.checks().enumerate() {
            let subject = Subject::Assertion(index);
            let unreached = Judgement::unknown("it was not checked, because the step ended first");
            match checks.iter_mut().find(|check| check.subject == subject) {
                None => checks.push(Check { subject, judgement: unreached }),
                // Absence is shown only by the whole watch.
                Some(check)
                    if !is_whole
                        && !self.is_watched()
                        && assertion.as_traffic().is_some_and(TrafficCheck::is_absence) =>
                {
                    if check.judgement.outcome == Outcome::Passed {
                        check.judgement = unreached;
                    }
                }
                Some(_) => {}
            }
        }
        for check in checks {
            let part = match &check.subject {
                Subject::Request => Part::Request,
                Subject::Assertion(index) => Part::Assertion(*index),
                Subject::Capture(name) => Part::Capture(name),
                Subject::Failure => Part::Step,
            };
            self.result
                .assertions
                .push(check.result(self.step, self.journey.contract.line_of(self.place, part)));
            for warning in &check.judgement.warnings {
                self.journey.warn(&format!("{}: {warning}", check.name(self.step)));
            }
        }
    }

    /// Fresh checks begin only after the watch.
    fn is_watched(&self) -> bool {
        let is_noted =
            |index| self.checks.iter().any(|check| check.subject == Subject::Assertion(index));
        self.fresh_checks().into_iter().any(|(index, _)| is_noted(index))
    }
}
