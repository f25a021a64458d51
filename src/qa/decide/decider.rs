//! What the runner asks of a decider, and the answers that it can get.

use std::fmt::Display;

use async_trait::async_trait;

use super::task::Task;
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::Observation;
use crate::qa::model::record::{Candidate, DecidedBy};
use crate::qa::model::stop::Cause;
use crate::support::deadline::Deadline;

/// Works through one step's goal at a time.
#[async_trait]
pub(crate) trait Decider: Send {
    /// Starts a step, and forgets the previous one.
    fn begin(&mut self, task: Task);

    /// Returns the labels in the goal, so that plain text with one of them is observed too.
    fn mentions(&self) -> Vec<String>;

    /// Returns what is left of the goal, as far as that is known without looking at the page.
    fn remaining(&self) -> Remaining;

    /// Chooses the next action. It may be called many times before an action is taken, so only
    /// `acted` moves the goal forward.
    async fn decide(&mut self, page: &Observation, deadline: &Deadline) -> Decision;

    /// Tells this decider that another one chose `action`, so that it can take over later.
    fn shadow(&mut self, _action: &Action, _page: &Observation) {}

    /// Returns true if the action last chosen types a query, and the next one picks from the list
    /// that the query brings up.
    fn picks_next(&self, _typed: &str) -> bool {
        false
    }

    /// Tells the decider that the action last chosen was delivered.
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
    /// The goal needs no more input. This is not a pass.
    Done,
    /// Nothing can be done on this page yet. The step blocks if that does not change.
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
    /// The controls that are most like the one that was wanted.
    pub candidates: Vec<Candidate>,
    /// Text that scrolling a long list might bring into the page.
    pub seek: Option<String>,
    /// The input that was asked for, if that is known.
    pub meant: Option<Operation>,
}

impl Choice {
    pub(crate) fn of(action: Action, decided_by: DecidedBy) -> Self {
        Self { action, decided_by, confidence: None, candidates: Vec::new(), drift: None }
    }
}

impl NoActionReason {
    pub(crate) fn new(cause: Cause, reason: impl Display) -> Self {
        Self { cause, reason: reason.to_string(), candidates: Vec::new(), seek: None, meant: None }
    }

    pub(crate) fn with_candidates(self, candidates: Vec<Candidate>) -> Self {
        Self { candidates, ..self }
    }
}
