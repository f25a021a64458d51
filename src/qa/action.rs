//! The input that a decider can ask for.

use super::observation::Control;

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
    /// Leaves a checkbox, switch or radio in this state, with a click only if it needs one.
    Check(bool),
    /// Gives the file with this key to a file input, or to the chooser that the target opens.
    Upload(String),
    /// A key or a chord, such as `Enter` or `Control+Shift+K`.
    Press(String),
    /// Drags the target onto this control.
    Drag(Box<Control>),
    ScrollDown,
    ScrollUp,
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
            Operation::Type(_) => "TYPE_TEXT",
            Operation::Select(_) => "SELECT",
            Operation::Check(true) => "CHECK",
            Operation::Check(false) => "UNCHECK",
            Operation::Upload(_) => "UPLOAD",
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
            Operation::ScrollTo(_) => "SCROLL_TO",
            Operation::Back => "BACK",
            Operation::SwitchTab => "SWITCH_TAB",
            Operation::CloseTab => "CLOSE_TAB",
            Operation::Wait => "WAIT",
        }
    }
}

impl Operation {
    /// Whether this is the kind of input that submits what was entered before it.
    pub(crate) fn commits(&self) -> bool {
        matches!(self, Self::Click | Self::DoubleClick | Self::Press(_) | Self::Drag(_))
    }
}
