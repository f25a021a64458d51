//! Carries out an action that was chosen on an earlier look at the page.

use async_trait::async_trait;

use crate::qa::decide::repeat_guard::is_twin;
use crate::qa::decide::{Choice, Decider, Decision, NoActionReason, Remaining, Task};
use crate::qa::model::action::Action;
use crate::qa::model::observation::{Control, Observation};
use crate::qa::model::record::DecidedBy;
use crate::qa::model::stop::Cause;
use crate::support::deadline::Deadline;

/// Returns the same action on a page that may have been drawn again, if each of its controls is
/// still there, or has exactly one twin.
pub(super) fn find_again(action: &Action, page: &Observation) -> Option<Action> {
    let find = |old: &Control| {
        let twins: Vec<_> = page.controls.iter().filter(|new| is_twin(old, new)).collect();
        match twins[..] {
            [only] => Some(only.clone()),
            _ => twins.into_iter().find(|new| new.node == old.node).cloned(),
        }
    };
    let mut action = action.clone();
    for control in action.target.iter_mut().chain(action.operation.destination_mut()) {
        *control = find(control)?;
    }
    Some(action)
}

/// A decider that chooses only the action which the caller gave it, and only once.
pub(super) struct GivenAction(pub Option<Action>);

#[async_trait]
impl Decider for GivenAction {
    fn begin(&mut self, _: Task) {}

    fn mentions(&self) -> Vec<String> {
        Vec::new()
    }

    fn remaining(&self) -> Remaining {
        if self.0.is_some() { Remaining::Something } else { Remaining::Nothing }
    }

    async fn decide(&mut self, page: &Observation, _: &Deadline) -> Decision {
        let Some(given) = &self.0 else { return Decision::Done };
        let Some(action) = find_again(given, page) else {
            let reason = format!("cannot {}: it is no longer on the page", given.describe());
            return Decision::NotYet(NoActionReason::new(Cause::NoControl, reason));
        };
        Decision::Act(Box::new(Choice::of(action, DecidedBy::Builtin)))
    }

    fn acted(&mut self, _: &Action) {
        self.0 = None;
    }
}
