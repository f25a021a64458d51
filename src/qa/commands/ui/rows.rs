//! The list of steps: those of a file, and those that a run has taken.

use serde::Serialize;
use serde_json::Value;

use super::project::Project;
use crate::qa::contract::{Contract, Part, Step, Variables};
use crate::qa::decide::passwords;
use crate::qa::model::observation::Observation;
use crate::qa::model::record::{ActionRecord, AssertionResult};
use crate::qa::model::stop::Cause;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::StepResult;
use crate::support::redact::Redactor;
use crate::support::text::{count, excerpt};

const LONGEST_VALUE: usize = 300;

/// A step as it is written.
#[derive(Serialize)]
pub(super) struct Outlined {
    id: String,
    summary: String,
    is_cleanup: bool,
    file: Option<String>,
    line: Option<usize>,
    /// Where it stands in that file, such as `steps/2`.
    place: String,
}

pub(super) fn outline(contract: &Contract, project: &Project) -> Vec<Outlined> {
    let redactor = Redactor::default();
    for (_, step) in contract.scenario.all_steps() {
        let variables = Variables::default().for_step(step).unwrap_or_default();
        let found = passwords(step, &variables, &Observation::default());
        found.iter().for_each(|password| redactor.add_typed_secret(password));
    }
    let outlined = contract.scenario.all_steps().map(|(place, step)| {
        let file = contract.included_file_of(place, Part::Step).or(contract.path.clone());
        Outlined {
            id: step.id.clone(),
            summary: redactor.text(&summary(step)),
            is_cleanup: place.is_cleanup(),
            file: file.and_then(|file| project.name_of(&file)),
            line: contract.line_of(place, Part::Step),
            place: contract.written_place_of(place),
        }
    });
    outlined.collect()
}

fn summary(step: &Step) -> String {
    match step {
        Step { goal: Some(goal), .. } => goal.clone(),
        Step { actions, .. } if !actions.is_empty() => count(actions.len(), "exact action"),
        Step { request: Some(call), .. } => format!("{} {}", call.method, call.path),
        Step { url: Some(url), .. } => format!("Open {url}"),
        Step { assertions, .. } => count(assertions.len(), "check"),
    }
}

/// A step that a run has taken, or is taking.
#[derive(Clone, Serialize)]
pub(super) struct Row {
    id: String,
    goal: Option<String>,
    /// A step that is under way has none.
    pub verdict: Option<Verdict>,
    cause: Option<Cause>,
    note: Option<String>,
    is_cleanup: bool,
    duration_ms: u64,
    actions: Vec<RowAction>,
    checks: Vec<RowCheck>,
    nearest: Vec<String>,
}

#[derive(Clone, Serialize)]
struct RowAction {
    kind: String,
    target: String,
    text: Option<String>,
}

#[derive(Clone, Serialize)]
struct RowCheck {
    kind: String,
    /// It is `None` if the check could not be judged.
    has_held: Option<bool>,
    /// The values of a check that failed.
    compared: Option<[String; 2]>,
}

impl Row {
    pub(super) fn of(step: &StepResult) -> Self {
        let action = |action: &ActionRecord| RowAction {
            kind: action.kind.clone(),
            target: match (&action.target, &action.text) {
                (Some(target), _) => target.clone(),
                (None, Some(_)) => String::new(),
                (None, None) => action.label.clone(),
            },
            text: action.text.clone(),
        };
        let shown = |value: &Value| excerpt(&value.to_string(), LONGEST_VALUE);
        let check = |check: &AssertionResult| RowCheck {
            kind: check.kind.clone(),
            has_held: (check.passed || !check.inconclusive).then_some(check.passed),
            compared: (!check.passed && !check.inconclusive && !check.expected.is_null())
                .then(|| [shown(&check.expected), shown(&check.observed)]),
        };
        Self {
            id: step.id.clone(),
            goal: step.goal.clone(),
            verdict: Some(step.status),
            cause: step.cause,
            note: step.note.clone(),
            is_cleanup: step.cleanup,
            duration_ms: step.duration_ms,
            actions: step.actions.iter().map(action).collect(),
            checks: step.assertions.iter().map(check).collect(),
            nearest: step.candidates.iter().map(|near| near.target.clone()).collect(),
        }
    }
}
