//! What one clause of a goal asks for.

use super::target::GoalTarget;
use crate::qa::model::action::Operation;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Instruction {
    /// Enter the step's fixtures, secrets and files.
    Fill(Fill),
    /// Enter a text that the goal spells out.
    Enter {
        text: String,
        field: GoalTarget,
        style: EntryStyle,
    },
    /// Choose an option of this field, group or menu.
    ChooseIn {
        option: String,
        field: GoalTarget,
        is_quoted: bool,
        /// The wording says that the field has a list.
        is_from_list: bool,
    },
    /// Choose an option, wherever it is offered.
    Choose(GoalTarget),
    /// Click, hover, press a key in, or scroll this control.
    On(Operation, GoalTarget),
    /// Click the control that the clause names, or submit the form that was filled.
    Command {
        target: GoalTarget,
        verb: String,
    },
    Check(bool, GoalTarget),
    /// Move one control to another. The operation's own destination is still empty.
    Drag {
        operation: Operation,
        from: GoalTarget,
        to: GoalTarget,
    },
    /// Send input that has no target.
    Plain(Operation),
}

/// What a clause's verb says about how a value gets into its field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EntryStyle {
    Types,
    Chooses,
    Drops,
    /// The value is entered in whatever way the field needs.
    Sets,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Fill {
    /// The keys of the inputs that the clause mentions.
    pub keys: Vec<String>,
    pub field: GoalTarget,
    /// The clause quotes the field's label, which takes priority over the input's key.
    pub is_explicit: bool,
    pub style: EntryStyle,
}

impl Instruction {
    pub(crate) fn targets(&self) -> Vec<&GoalTarget> {
        match self {
            Self::Choose(target) | Self::On(_, target) | Self::Check(_, target) => vec![target],
            Self::Command { target, .. } | Self::ChooseIn { field: target, .. } => vec![target],
            Self::Drag { from, to, .. } => vec![from, to],
            Self::Fill(_) | Self::Enter { .. } | Self::Plain(_) => Vec::new(),
        }
    }

    /// Returns true if it could submit what was entered before it.
    pub(crate) fn commits(&self) -> bool {
        match self {
            Self::On(operation, _) | Self::Plain(operation) | Self::Drag { operation, .. } => {
                operation.commits()
            }
            Self::Command { .. } => true,
            _ => false,
        }
    }
}
