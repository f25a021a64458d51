//! What a step has done towards its goal, which its checks ask about afterwards.

use crate::qa::browser::{Context, LogPosition};
use crate::qa::judge;
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::evidence::Unfinished;

/// What has been done towards the goal.
#[derive(Default)]
pub(super) struct GoalProgress {
    /// Each delivered action, with the end of the log just before it.
    pub actions: Vec<(Action, LogPosition)>,
    /// The indexes of the page checks that held before the first input.
    pub baseline: Vec<usize>,
    /// The page's address at that time.
    pub first_address: Option<String>,
    /// Why the goal may not have been carried out in full.
    pub cut_short: Option<&'static str>,
    /// The wait after the goal's last action, if nothing has happened since.
    pub last_wait: Option<EndedWait>,
}

pub(super) struct EndedWait {
    pub unfinished: Option<Unfinished>,
}

impl GoalProgress {
    pub(super) fn has_acted(&self) -> bool {
        self.actions.iter().any(|(action, _)| action.operation != Operation::Wait)
    }

    pub(super) fn has_committed(&self) -> bool {
        self.actions.iter().any(|(action, _)| action.operation.commits())
    }

    pub(super) fn passed_before(&self, assertion: usize) -> bool {
        self.baseline.contains(&assertion)
    }

    /// The indexes of the actions that a write followed.
    pub(super) fn writing_actions(&self, browser: &Context, end: LogPosition) -> Vec<usize> {
        let has_written = |index: &usize| {
            let next = self.actions.get(index + 1).map_or(end, |(_, position)| *position);
            browser.traffic(self.actions[*index].1, next).exchanges.iter().any(judge::is_write)
        };
        (0..self.actions.len()).filter(has_written).collect()
    }
}
