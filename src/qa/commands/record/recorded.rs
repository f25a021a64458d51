//! One thing that a person did, with the page as it was just before.

use std::sync::Arc;

use crate::qa::contract::{DialogAnswer, RUN_ID, Selector};
use crate::qa::model::action::Operation;
use crate::qa::model::observation::{Control, Node, Observation};

/// What an action was made on.
#[derive(Clone, Default)]
pub(super) struct Target {
    /// `None` for an element that no goal could name.
    pub control: Option<Control>,
    pub selector: Option<Selector>,
    /// The words for it in a goal, if any lead to it.
    pub phrase: Option<String>,
}

#[derive(Clone)]
pub(super) struct Recorded {
    /// An entry holds its text, even if that is a secret.
    pub operation: Operation,
    pub page: Arc<Observation>,
    pub target: Option<Target>,
    /// Where a drag ended.
    pub destination: Option<Target>,
    /// The environment variable for an entry that is a secret.
    pub secret: Option<String>,
    /// The files of an upload, from the contract's folder.
    pub files: Vec<String>,
    pub dialog: Option<DialogAnswer>,
}

impl Recorded {
    pub(super) fn new(
        operation: Operation,
        page: Arc<Observation>,
        target: Option<Target>,
    ) -> Self {
        let (destination, secret, files, dialog) = Default::default();
        Self { operation, page, target, destination, secret, files, dialog }
    }

    pub(super) fn control(&self) -> Option<&Control> {
        self.target.as_ref()?.control.as_ref()
    }

    pub(super) fn node(&self) -> Option<Node> {
        self.control().map(|control| control.node)
    }

    /// Returns the same target and page with another operation.
    pub(super) fn with(&self, operation: Operation) -> Self {
        Self::new(operation, self.page.clone(), self.target.clone())
    }
}

pub(super) fn control_at(page: &Observation, node: Node) -> Option<&Control> {
    page.controls.iter().find(|control| control.node == node)
}

/// Returns a text as a contract writes it, so that it fits every run.
pub(super) fn generalized(text: &str, run_id: &str) -> String {
    text.replace(run_id, &format!("{{{{{RUN_ID}}}}}"))
}

pub(super) fn generalized_selector(selector: &Selector, run_id: &str) -> Option<Selector> {
    serde_json::from_str(&generalized(&serde_json::to_string(selector).ok()?, run_id)).ok()
}
