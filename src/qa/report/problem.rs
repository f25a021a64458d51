//! What went wrong in a run, in the form that every report shows.

use std::borrow::Cow;

use serde_json::Value;

use super::{Report, StepResult};
use crate::qa::model::record::{AssertionResult, Candidate};
use crate::support::text::{one_line, shorten};

const LONGEST_VALUE: usize = 400;

/// An assertion that did not pass, or a step that stopped for another reason.
pub(crate) struct Problem<'a> {
    pub line: Option<usize>,
    /// The assertion's name or the step's id.
    pub subject: &'a str,
    pub message: &'a str,
    pub values: Option<(Cow<'a, Value>, &'a Value)>,
    pub candidates: &'a [Candidate],
    pub in_cleanup: bool,
}

impl Report {
    pub(crate) fn problems(&self) -> Vec<Problem<'_>> {
        let stopped = || self.steps.iter().filter(|step| !step.status.is_success());
        let mut problems: Vec<_> = stopped().flat_map(of_step).collect();
        // The run's note repeats that of the step that stopped it, unless the cause lies elsewhere.
        let note = self.note.as_deref().unwrap_or_default();
        let is_explained = stopped().any(|step| {
            step.status == self.verdict && note.ends_with(step.note.as_deref().unwrap_or_default())
        });
        if !self.verdict.is_success() && !is_explained {
            let whole_run = Problem {
                line: None,
                subject: "run",
                message: self.note.as_deref().unwrap_or(self.verdict.as_str()),
                values: None,
                candidates: &[],
                in_cleanup: false,
            };
            problems.insert(0, whole_run);
        }
        problems
    }
}

/// An assertion that could not be judged is left out unless it is what stopped the step.
fn of_step(step: &StepResult) -> Vec<Problem<'_>> {
    let note = step.note.as_deref().unwrap_or(step.status.as_str());
    let is_named = |assertion: &AssertionResult| note.contains(&assertion.name);
    let unmet = || step.assertions.iter().filter(|assertion| !assertion.passed);
    let causes = unmet().filter(|assertion| !assertion.inconclusive || is_named(assertion));
    let mut problems: Vec<_> = causes.map(|assertion| of_assertion(step, assertion)).collect();
    if problems.is_empty() || (step.note.is_some() && !unmet().any(is_named)) {
        let stop = Problem {
            line: step.line,
            subject: &step.id,
            message: note,
            values: None,
            candidates: &step.candidates,
            in_cleanup: step.cleanup,
        };
        problems.insert(0, stop);
    }
    problems
}

fn of_assertion<'a>(step: &StepResult, assertion: &'a AssertionResult) -> Problem<'a> {
    let outcome = if assertion.inconclusive { "could not be judged" } else { "did not hold" };
    let (expected, actual) = (assertion.comparable(), &assertion.observed);
    Problem {
        line: assertion.line.or(step.line),
        subject: &assertion.name,
        message: assertion.detail.as_deref().unwrap_or(outcome),
        values: (!expected.is_null() || !actual.is_null()).then_some((expected, actual)),
        candidates: &[],
        in_cleanup: step.cleanup,
    }
}

impl AssertionResult {
    /// What was expected, in the shape of what was observed. The JSON has a whole `network` check.
    pub(super) fn comparable(&self) -> Cow<'_, Value> {
        let ("network", Value::Object(fields)) = (self.kind.as_str(), &self.expected) else {
            return Cow::Borrowed(&self.expected);
        };
        let compared = fields.iter().filter_map(|(key, value)| {
            let key = match key.as_str() {
                "kind" | "method" | "path" | "capture" => return None,
                "expected_status" => "status",
                other => other.trim_end_matches("_contains"),
            };
            (!value.is_null()).then(|| (key, value.clone()))
        });
        Cow::Owned(compared.collect())
    }
}

impl Problem<'_> {
    pub(crate) fn headline(&self) -> String {
        let stage = if self.in_cleanup { "cleanup " } else { "" };
        format!("{stage}{}: {}", one_line(self.subject), self.message)
    }

    /// The lines under the headline.
    pub(super) fn details(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some((expected, actual)) = &self.values {
            lines.push(format!("expected: {}", shorten(&expected.to_string(), LONGEST_VALUE)));
            lines.push(format!("actual:   {}", shorten(&actual.to_string(), LONGEST_VALUE)));
        }
        let unnamed = self.candidates.iter().filter(|near| !self.message.contains(&near.target));
        lines.extend(unnamed.map(|near| match near.probability {
            Some(probability) => format!("nearest:  {} ({probability:.2})", near.target),
            None => format!("nearest:  {}", near.target),
        }));
        lines
    }
}
