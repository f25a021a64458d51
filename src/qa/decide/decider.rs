//! What the runner asks of a decider, and the answers that it can get.

use std::fmt::Display;

use async_trait::async_trait;

use super::task::Task;
use crate::qa::model::action::Action;
use crate::qa::model::observation::Observation;
use crate::qa::model::record::{Candidate, DecidedBy};
use crate::qa::model::stop::Cause;
use crate::support::deadline::Deadline;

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
    /// The run ends now. The cause says whether it is `blocked` or an `error`.
    Stop(NoActionReason),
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
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct NoActionReason {
    pub cause: Cause,
    /// What happened, and the next thing to try.
    pub reason: String,
    /// The nearest controls.
    pub candidates: Vec<Candidate>,
    /// Text that scrolling a long list might bring into the page.
    pub seek: Option<String>,
}

impl Choice {
    pub(super) fn of(action: Action, decided_by: DecidedBy) -> Self {
        Self { action, decided_by, confidence: None, candidates: Vec::new(), drift: None }
    }
}

impl NoActionReason {
    pub(crate) fn new(cause: Cause, reason: impl Display) -> Self {
        Self { cause, reason: reason.to_string(), candidates: Vec::new(), seek: None }
    }

    pub(crate) fn with_candidates(self, candidates: Vec<Candidate>) -> Self {
        Self { candidates, ..self }
    }
}
