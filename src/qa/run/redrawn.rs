//! Finds the controls of an action that was chosen on an earlier look at the page.

use crate::qa::decide::repeat_guard::is_twin;
use crate::qa::model::action::Action;
use crate::qa::model::observation::{Control, Observation};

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
