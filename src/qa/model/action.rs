//! The input that a decider can ask for.

use super::observation::Control;
use super::operation::OperationSpec;
pub(crate) use super::operation::{Argument, Entry, Operation};

/// One operation, and the observed control that it applies to.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Action {
    pub operation: Operation,
    /// `None` for keys sent to whatever has the focus, page scrolling, tabs and waiting.
    pub target: Option<Control>,
}

impl Action {
    pub(crate) fn spec(&self) -> OperationSpec<'_> {
        self.operation.spec(self.target.is_some())
    }

    /// Returns the operation's name in reports and in questions to a model.
    pub(crate) fn operation_name(&self) -> &'static str {
        self.spec().name
    }

    /// Returns the action's `kind` in a report.
    pub(crate) fn report_kind(&self) -> &'static str {
        self.spec().report_kind.into()
    }

    /// Returns words that complete "cannot …", such as `click button "Save"`.
    pub(crate) fn describe(&self) -> String {
        let verb = self.spec().wording.replace("{}", self.operation.text().unwrap_or_default());
        let target = self.target.as_ref().map_or("the page".to_owned(), Control::describe);
        format!("{verb} {target}")
    }

    /// Returns true for the Enter key, and for input that commits on a form's submit button.
    pub(crate) fn submits_form(&self) -> bool {
        let is_on_submit_button = self.target.as_ref().is_some_and(|target| target.submits);
        self.operation.is_enter_key() || (self.operation.commits() && is_on_submit_button)
    }

    /// Returns the target, and then the destination if there is one.
    pub(crate) fn controls(&self) -> impl Iterator<Item = &Control> {
        self.target.iter().chain(self.operation.destination())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_kind_and_wording_follow_the_argument_and_the_target() {
        let list = Control { role: "scrollable".into(), name: "Log".into(), ..Control::default() };
        let words = |operation, target: Option<&Control>| {
            let action = Action { operation, target: target.cloned() };
            format!("{} {}: {}", action.operation_name(), action.report_kind(), action.describe())
        };
        assert_eq!(words(Operation::ScrollUp, None), "SCROLL_UP scroll: scroll the page");
        assert_eq!(
            words(Operation::ScrollUp, Some(&list)),
            "SCROLL_ELEMENT_UP scroll_element: scroll scrollable \"Log\""
        );
        assert_eq!(
            words(Operation::Press("Enter".into()), None),
            "PRESS_ENTER key: press Enter in the page"
        );
        let typing = Operation::Type(Entry::Literal("private".into()));
        assert_eq!(words(typing, Some(&list)), "TYPE_TEXT fill: fill scrollable \"Log\"");
    }
}
