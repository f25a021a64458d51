//! The input that a decider can ask for.

use crate::qa::model::observation::Control;

/// One operation, and the observed control that it applies to.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Action {
    pub operation: Operation,
    /// `None` for keys sent to whatever has the focus, page scrolling, tabs and waiting.
    pub target: Option<Control>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Operation {
    Click,
    DoubleClick,
    RightClick,
    Hover,
    /// Replaces a field's content.
    Type(Entry),
    /// Chooses an option by its label or value. A custom select is opened first.
    Select(Entry),
    /// Chooses a combobox's option with this text. If it has none, it must keep the text as typed.
    TypeOrSelect(Entry),
    /// Leaves a checkbox, switch or radio in this state, with a click only if it needs one.
    Check(bool),
    /// Gives the files with this key to a file input, the chooser that the target opens, or a drop zone.
    Upload(String),
    /// Drops the files with this key on the target, even if it has a chooser too.
    DropFiles(String),
    /// A key or a chord, such as `Enter` or `Control+Shift+K`.
    Press(String),
    /// Drags the target onto this control.
    Drag(Box<Control>),
    ScrollDown,
    ScrollUp,
    /// Scrolls the target, or else the page or its main pane, as far as it goes.
    ScrollToBottom,
    ScrollToTop,
    /// Scrolls lists and the page until this text appears.
    ScrollTo(String),
    Back,
    /// Goes to the tab that was in front before this one.
    SwitchTab,
    CloseTab,
    Wait,
}

/// Where the text for a field comes from. A decider never holds a secret.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Entry {
    /// The fixture or secret with this key.
    Input(String),
    /// Text that the goal spells out.
    Literal(String),
}

impl Action {
    /// The operation's name in reports and in questions to Jev.
    pub(crate) fn operation_name(&self) -> &'static str {
        match &self.operation {
            Operation::Click => "CLICK",
            Operation::DoubleClick => "DOUBLE_CLICK",
            Operation::RightClick => "RIGHT_CLICK",
            Operation::Hover => "HOVER",
            Operation::Type(_) | Operation::TypeOrSelect(_) => "TYPE_TEXT",
            Operation::Select(_) => "SELECT",
            Operation::Check(true) => "CHECK",
            Operation::Check(false) => "UNCHECK",
            Operation::Upload(_) | Operation::DropFiles(_) => "UPLOAD",
            Operation::Press(key) => match key.as_str() {
                "Enter" => "PRESS_ENTER",
                "Escape" => "PRESS_ESCAPE",
                "ArrowDown" => "ARROW_DOWN",
                "ArrowUp" => "ARROW_UP",
                _ => "PRESS_KEY",
            },
            Operation::Drag(_) => "DRAG",
            Operation::ScrollDown if self.target.is_some() => "SCROLL_ELEMENT_DOWN",
            Operation::ScrollUp if self.target.is_some() => "SCROLL_ELEMENT_UP",
            Operation::ScrollDown => "SCROLL_DOWN",
            Operation::ScrollUp => "SCROLL_UP",
            Operation::ScrollToBottom => "SCROLL_TO_BOTTOM",
            Operation::ScrollToTop => "SCROLL_TO_TOP",
            Operation::ScrollTo(_) => "SCROLL_TO",
            Operation::Back => "BACK",
            Operation::SwitchTab => "SWITCH_TAB",
            Operation::CloseTab => "CLOSE_TAB",
            Operation::Wait => "WAIT",
        }
    }
}

impl Operation {
    /// The text that it puts into a field.
    pub(crate) fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Type(entry) | Self::Select(entry) | Self::TypeOrSelect(entry) => Some(entry),
            _ => None,
        }
    }

    /// The key of the fixture, secret or files that it enters.
    pub(crate) fn input_key(&self) -> Option<&String> {
        match (self, self.entry()) {
            (Self::Upload(key) | Self::DropFiles(key), _) | (_, Some(Entry::Input(key))) => {
                Some(key)
            }
            _ => None,
        }
    }

    /// Whether this is the kind of input that submits what was entered before it.
    pub(crate) fn commits(&self) -> bool {
        matches!(self, Self::Click | Self::DoubleClick | Self::Press(_) | Self::Drag(_))
    }
}
