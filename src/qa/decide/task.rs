//! One step, as a decider sees it.

use crate::qa::contract::{Limits, Place, Step, Variables};
use crate::support::redact::Redactor;

/// What a decider is given at the start of a step.
#[derive(Debug, Clone)]
pub(crate) struct Task {
    /// The step as written, with its placeholders.
    pub step: Step,
    pub place: Place,
    /// The goal with its placeholders filled in.
    pub goal: String,
    pub inputs: Vec<Input>,
    pub variables: Variables,
    /// Everything that goes to a model or into a recording passes through this.
    pub redactor: Redactor,
    pub exploratory: bool,
    pub model_timeout: std::time::Duration,
}

/// A fixture, secret or file of the step.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Input {
    pub key: String,
    pub value: InputValue,
    /// The step also uses it as `{{key}}`, so it need not have a field.
    pub is_variable: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum InputValue {
    Text(String),
    Secret,
    File,
}

impl Task {
    /// Returns a task that has a goal and nothing else.
    pub(crate) fn of_goal(goal: &str) -> Self {
        Self {
            step: Step { goal: Some(goal.to_owned()), ..Step::default() },
            place: Place::Step(0),
            goal: goal.to_owned(),
            inputs: Vec::new(),
            variables: Variables::new(""),
            redactor: Redactor::default(),
            exploratory: false,
            model_timeout: Limits::default().model_timeout_seconds.duration(),
        }
    }
}
