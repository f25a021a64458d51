//! Chooses the next action of a step. A decider never gives a verdict.

mod builtin;
mod calibrate;
mod deciders;
mod describe;
mod exact;
mod fixtures;
mod goal;
mod jev;
mod label;
mod naming;
mod passwords;
mod recording;
pub(crate) mod repeat_guard;
mod roles;
mod vocabulary;

pub(crate) use self::label::bears_label;
use async_trait::async_trait;
pub(crate) use builtin::Builtin;
pub(crate) use calibrate::calibrate;
pub(crate) use deciders::{
    DEFAULT_CONFIDENCE_THRESHOLD, DeciderFactory, DeciderOptions, Preference,
};
pub(crate) use passwords::passwords;
pub(crate) use recording::RecordingMode;

use crate::qa::contract::{Limits, Place, Step, Variables};
use crate::qa::model::action::Action;
use crate::qa::model::observation::Observation;
use crate::qa::model::record::{Candidate, DecidedBy};
use crate::qa::model::verdict::Verdict;
use crate::support::deadline::Deadline;
use crate::support::redact::Redactor;

/// Works through one step's goal at a time.
#[async_trait]
pub(crate) trait Decider: Send {
    /// Starts a step, and forgets the one before.
    fn begin(&mut self, task: Task);

    /// Labels in the goal, so that plain text with one of them is observed as well.
    fn mentions(&self) -> Vec<String>;

    /// What is left of the goal, as far as that is known without looking at the page.
    fn remaining(&self) -> Remaining;

    /// May be asked many times before an action is taken, so only `acted` makes progress.
    async fn decide(&mut self, page: &Observation, deadline: &Deadline) -> Decision;

    /// Another decider chose `action` on `page`. This one keeps up, in case it has to take over.
    fn shadow(&mut self, _action: &Action, _page: &Observation) {}

    /// Whether the action after the one last chosen picks from the list that its typing brings up.
    fn picks_next(&self, _typed: &str) -> bool {
        false
    }

    /// The action last chosen was delivered.
    fn acted(&mut self, action: &Action);
}

/// One step, as a decider needs it.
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remaining {
    /// Every instruction has been carried out.
    Nothing,
    /// Instructions are left, so no check can end the step yet.
    Something,
    /// Only the model can say. Conclusive evidence may end the step without asking it.
    Unknown,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Decision {
    Act(Box<Choice>),
    /// Stop interacting. This is not a pass.
    Done,
    /// Nothing can be done on this page, but a later look may differ. Blocks if it never does.
    NotYet(NoActionReason),
    /// Ends the run now as `blocked` or `error`.
    Stop(Verdict, NoActionReason),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Choice {
    pub action: Action,
    pub decided_by: DecidedBy,
    pub confidence: Option<f64>,
    pub candidates: Vec<Candidate>,
    /// How the page differs from the recording, when another decider had to take over.
    pub drift: Option<String>,
}

/// Why a decider did not act.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct NoActionReason {
    /// The cause and the next thing to try.
    pub reason: String,
    /// The nearest controls.
    pub candidates: Vec<Candidate>,
    /// Text that scrolling a long list might bring into the page.
    pub seek: Option<String>,
}

impl Choice {
    fn of(action: Action, decided_by: DecidedBy) -> Self {
        Self { action, decided_by, confidence: None, candidates: Vec::new(), drift: None }
    }
}

impl Task {
    /// A step that has a goal and nothing else.
    fn of_goal(goal: &str) -> Self {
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
