//! What kinds of input a control takes, and what a plan for it may be.

use crate::qa::decide::goal::Instruction;
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::{Control, FieldKind};

pub(super) enum PlannedAction {
    Completes(Action),
    /// The instruction needs another action after this one.
    Prepares(Action),
    /// On this page, the instruction means these.
    Becomes(Vec<Instruction>),
    NeedsNothing,
}

pub(super) fn act(operation: Operation, control: &Control) -> Action {
    Action { operation, target: Some(control.clone()) }
}

pub(super) fn kind(control: &Control) -> Option<FieldKind> {
    control.field.as_ref().map(|field| field.kind)
}

pub(super) fn is_checkable(control: &Control) -> bool {
    matches!(kind(control), Some(FieldKind::Checkbox | FieldKind::Radio))
}

pub(super) fn takes_clicks(control: &Control) -> bool {
    !matches!(control.role.as_str(), "text" | "scrollable" | "cell" | "gridcell")
}

pub(super) fn is_pressable(control: &Control) -> bool {
    takes_clicks(control) && kind(control) != Some(FieldKind::Text)
}
