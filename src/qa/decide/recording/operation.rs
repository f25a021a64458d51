//! An operation as a recording stores it: `"click"`, or a name with its argument, such as
//! `{"press": "Enter"}`. The names come from the table of operations.

use std::fmt;
use std::sync::LazyLock;

use indexmap::IndexSet;
use serde::de::{self, EnumAccess, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::target::RecordedTarget;
use crate::qa::model::operation::{Operation, Recorded};

const TYPE_NAME: &str = "RecordedOperation";
const ENTER: &str = "enter";

/// Every name that a file may use, for the message about an unknown one.
static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let names: IndexSet<_> = Operation::all().filter_map(|it| stored_name(&it)).collect();
    names.into_iter().chain([ENTER]).collect()
});

#[derive(Debug, Clone, PartialEq)]
pub(super) enum RecordedOperation {
    /// Enters the input with this key, in whatever way its field and its present value need.
    Enter(String),
    /// Its text, if it has one, may hold placeholders.
    Simple(Operation),
    /// The operation's own destination is empty until a replay finds the recorded one.
    WithDestination(Operation, Box<RecordedTarget>),
}

fn stored_name(operation: &Operation) -> Option<&'static str> {
    match operation.recorded() {
        Recorded::As(name) | Recorded::Verbatim(name) => Some(name),
        Recorded::No => None,
    }
}

fn operation_named(name: &str) -> Option<Operation> {
    Operation::all().find(|operation| stored_name(operation) == Some(name))
}

/// Returns the operation that a file gives back for this one, with an empty argument.
pub(super) fn blank_form(operation: &Operation) -> Option<Operation> {
    operation_named(stored_name(operation)?)
}

impl Serialize for RecordedOperation {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let name = |operation| {
            stored_name(operation)
                .ok_or_else(|| ser::Error::custom("the operation has no name in recordings"))
        };
        match self {
            Self::Enter(key) => out.serialize_newtype_variant(TYPE_NAME, 0, ENTER, key),
            Self::Simple(operation) => match operation.text() {
                Some(text) => out.serialize_newtype_variant(TYPE_NAME, 0, name(operation)?, text),
                None => out.serialize_unit_variant(TYPE_NAME, 0, name(operation)?),
            },
            Self::WithDestination(operation, destination) => {
                out.serialize_newtype_variant(TYPE_NAME, 0, name(operation)?, destination)
            }
        }
    }
}

impl<'de> Deserialize<'de> for RecordedOperation {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_enum(TYPE_NAME, NAMES.as_slice(), OperationVisitor)
    }
}

struct OperationVisitor;

impl<'de> Visitor<'de> for OperationVisitor {
    type Value = RecordedOperation;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an operation")
    }

    fn visit_enum<A: EnumAccess<'de>>(self, input: A) -> Result<Self::Value, A::Error> {
        let (name, argument) = input.variant::<String>()?;
        if name == ENTER {
            return argument.newtype_variant().map(RecordedOperation::Enter);
        }
        let Some(mut operation) = operation_named(&name) else {
            return Err(de::Error::unknown_variant(&name, NAMES.as_slice()));
        };
        if operation.destination().is_some() {
            return Ok(RecordedOperation::WithDestination(operation, argument.newtype_variant()?));
        }
        match operation.text_mut() {
            Some(text) => *text = argument.newtype_variant()?,
            None => argument.unit_variant()?,
        }
        Ok(RecordedOperation::Simple(operation))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn every_stored_form_is_read_and_written_back() {
        let bare = "click double_click right_click hover check uncheck scroll_down scroll_up \
                    scroll_to_bottom scroll_to_top back switch_tab close_tab";
        let with_text =
            ["enter", "type", "select", "press", "scroll_to"].map(|it| json!({it: "a"}));
        let drag = json!({"drag_to": {"role": "text", "label": "Done"}});
        for stored in bare.split(' ').map(Value::from).chain(with_text).chain([drag]) {
            assert_eq!(json!(from_value::<RecordedOperation>(stored.clone()).unwrap()), stored);
        }
    }

    #[test]
    fn an_unknown_name_or_a_wrong_argument_is_refused() {
        for stored in [json!("wait"), json!("type"), json!({"click": "a"}), json!({"drag_to": "a"})]
        {
            assert!(from_value::<RecordedOperation>(stored.clone()).is_err(), "{stored}");
        }
    }
}
