//! Reads and writes `<scenario>.recording.json`.

use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::operation::{RecordedOperation, blank_form};
use super::pattern::{filled_in, with_placeholders};
use super::target::RecordedTarget;
use crate::qa::contract::is_default_id;
use crate::qa::decide::{Task, fixtures};
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::qa::model::operation::Recorded;
use crate::support::files;
use crate::support::redact::REDACTED;
use crate::support::slips;

/// Version 2 added `scroll_to_bottom` and `scroll_to_top`.
const VERSION: &str = "2";
const READABLE_VERSIONS: [&str; 2] = ["1", VERSION];
const LARGEST_FILE: u64 = 16 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordingFile {
    recording_version: String,
    steps: Vec<RecordedStep>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordedStep {
    pub id: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cleanup: bool,
    pub goal: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub scope: Value,
    /// The keys of the step's fixtures, secrets and files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    pub actions: Vec<RecordedAction>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordedAction {
    pub operation: RecordedOperation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<RecordedTarget>,
}

impl RecordedStep {
    /// Returns the step with no actions yet. It is redacted when it is saved.
    pub(super) fn of(task: &Task) -> Self {
        let mut inputs: Vec<_> = task.inputs.iter().map(|it| it.key.clone()).collect();
        inputs.sort();
        Self {
            id: task.step.id.clone(),
            cleanup: task.place.is_cleanup(),
            goal: task.step.goal.clone().unwrap_or_default(),
            scope: without_nulls(serde_json::json!(task.step.scope)),
            inputs,
            actions: Vec::new(),
        }
    }

    /// A step that is named by its position gets another id when a step is added before it, so its
    /// goal identifies it too.
    pub(super) fn has_id_of(&self, other: &Self) -> bool {
        let has_moved =
            is_default_id(&self.id) && is_default_id(&other.id) && self.goal == other.goal;
        self.cleanup == other.cleanup && (self.id == other.id || has_moved)
    }

    /// Returns the name of the first part in which the two steps differ.
    pub(super) fn difference(&self, other: &Self) -> Option<&'static str> {
        let parts = [
            ("goal", self.goal != other.goal),
            ("scope", self.scope != other.scope),
            ("fixture keys", self.inputs != other.inputs),
        ];
        parts.into_iter().find_map(|(part, differs)| differs.then_some(part))
    }
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let set = fields.into_iter().filter(|(_, value)| !value.is_null());
            set.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        other => other,
    }
}

impl RecordedAction {
    /// Returns `None` for waiting, which a replay does by itself. `input` is the key that the
    /// action enters.
    pub(super) fn of(
        action: &Action,
        input: Option<&str>,
        page: &Observation,
        task: &Task,
    ) -> Option<Self> {
        let operation = if let Some(key) = input.or(action.operation.input_key()) {
            RecordedOperation::Enter(key.to_owned())
        } else if let Some(destination) = action.operation.destination() {
            let destination = Box::new(RecordedTarget::of(destination, page, task));
            RecordedOperation::WithDestination(blank_form(&action.operation)?, destination)
        } else {
            let text = stored_text(&action.operation, task);
            RecordedOperation::Simple(blank_form(&action.operation)?.with_text(text))
        };
        Some(Self {
            operation,
            target: action.target.as_ref().map(|it| RecordedTarget::of(it, page, task)),
        })
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = &RecordedTarget> {
        let onto = match &self.operation {
            RecordedOperation::WithDestination(_, onto) => Some(&**onto),
            _ => None,
        };
        self.target.iter().chain(onto)
    }

    /// Returns the action on the controls found for `targets`, or `None` if they cannot take it.
    pub(super) fn on(&self, controls: &[&Control], task: &Task) -> Option<Action> {
        let operation = match &self.operation {
            RecordedOperation::Enter(key) => {
                let input = task.inputs.iter().find(|input| input.key == *key)?;
                return fixtures::entering(input, controls.first()?);
            }
            RecordedOperation::WithDestination(operation, _) => {
                operation.clone().with_destination((*controls.get(1)?).clone())
            }
            RecordedOperation::Simple(operation) => {
                operation.clone().with_text(replayed_text(operation, task)?)
            }
        };
        Some(Action { operation, target: controls.first().map(|control| (*control).clone()) })
    }
}

/// Returns the operation's text as a recording holds it.
fn stored_text(operation: &Operation, task: &Task) -> String {
    let text = operation.text().unwrap_or_default();
    match operation.recorded() {
        Recorded::Verbatim(_) => text.to_owned(),
        // A value for a field is redacted when the file is saved, in a way that can be replayed.
        _ if operation.entry().is_some() => with_placeholders(text, task),
        _ => with_placeholders(&task.redactor.text(text), task),
    }
}

/// Returns a recorded operation's text for this run, or `None` if it would type a hidden secret.
fn replayed_text(operation: &Operation, task: &Task) -> Option<String> {
    let text = operation.text().unwrap_or_default();
    match operation.recorded() {
        Recorded::Verbatim(_) => Some(text.to_owned()),
        _ if operation.entry().is_some() && text.contains(REDACTED) => None,
        _ => Some(filled_in(text, &task.variables)),
    }
}

/// Returns `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Vec<RecordedStep>>, String> {
    let text = match files::read_text(path, LARGEST_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| error.to_string())?,
    };
    let unreadable = |error| {
        let cause = slips::explain_json(&text, &error);
        format!(
            "{}: {cause}; correct the file, or delete it and run with `--record`",
            path.display()
        )
    };
    let value: Value = serde_json::from_str(&text).map_err(unreadable)?;
    match value["recording_version"].as_str() {
        Some(version) if !READABLE_VERSIONS.contains(&version) => Err(format!(
            "{}: the recording has version {version}, and this jev-qa reads up to version {VERSION}; update jev-qa",
            path.display()
        )),
        _ => Ok(Some(serde_json::from_str::<RecordingFile>(&text).map_err(unreadable)?.steps)),
    }
}

pub(super) fn write(path: &Path, steps: Vec<RecordedStep>) -> Result<(), String> {
    let file = RecordingFile { recording_version: VERSION.to_owned(), steps };
    let text = serde_json::to_string_pretty(&file).map_err(|error| error.to_string())?;
    files::replace(path, text + "\n").map_err(|error| error.to_string())
}
