//! What a decider is told of a step. It gets the name of a secret, and never its value.

use super::context::StepContext;
use crate::qa::contract::Variables;
use crate::qa::decide::{Input, InputValue, Task};
use crate::qa::model::stop::Stop;

pub(super) fn task(context: &StepContext<'_>, variables: &Variables) -> Result<Task, Stop> {
    let StepContext { step, run, .. } = context;
    let value_of = |key: &String| match variables.get(key) {
        Some(text) if !context.secrets.contains_key(key) => InputValue::Text(text),
        _ => InputValue::Secret,
    };
    let texts = step.fixtures.keys().chain(step.secrets.keys()).map(|key| (key, value_of(key)));
    let inputs = texts.chain(step.files.keys().map(|key| (key, InputValue::File)));
    Ok(Task {
        step: (*step).clone(),
        place: context.place,
        goal: variables.expand(step.goal.as_deref().unwrap_or_default())?,
        inputs: inputs
            .map(|(key, value)| Input { key: key.clone(), value, is_variable: step.uses(key) })
            .collect(),
        variables: variables.clone(),
        redactor: run.secrets.redactor.clone(),
        exploratory: run.is_exploratory(),
        model_timeout: run.contract.scenario.limits.model_timeout_seconds.duration(),
    })
}
