//! Notices that the person works on a record which was there already.

use super::recorded::Recorded;
use crate::qa::commands::draft::removes;
use crate::qa::model::observation::Control;

/// A row that could be deleted before the action holds a record already.
pub(super) fn is_in_record(action: &Recorded) -> bool {
    let is_listed = |it: &&Control| it.row_position.is_some() && !it.has_loose_row;
    action.control().filter(is_listed).is_some_and(|control| {
        action.page.controls.iter().any(|it| removes(it) && it.shares_row_with(control))
    })
}
