//! The checks that were inferred for one step.

use serde_json::{Map, Value};

use crate::qa::model::evidence::Exchange;

/// The checks that one step could have, each in the form that a contract uses.
#[derive(Debug, Default)]
pub(crate) struct Inferred {
    /// The step's main write.
    pub write: Option<StepWrite>,
    /// Checks of the step's other writes that carried its input.
    pub other_writes: Vec<Value>,
    /// Checks of what the page showed after the step.
    pub visible: Vec<Value>,
    /// Ids to read from the URL, for the step's `capture`.
    pub captures: Map<String, Value>,
    /// A check that reads the data again and finds the write's effect.
    pub fresh: Option<Value>,
}

impl Inferred {
    /// Returns true if `fresh` proves the whole write by itself.
    pub(crate) fn is_proven(&self) -> bool {
        let is_whole = |check: &Value| check.get("except").is_none();
        self.fresh
            .as_ref()
            .is_some_and(|it| it["kind"] == "deleted" || (it["kind"] == "saved" && is_whole(it)))
    }
}

/// A write that a step made.
#[derive(Debug, Clone)]
pub(crate) struct StepWrite {
    /// The call that wrote, which may be one of several in a batch.
    pub exchange: Exchange,
    /// The request that carried the call.
    pub sent: Exchange,
    /// The `network` assertion that checks the write.
    pub check: Value,
}
