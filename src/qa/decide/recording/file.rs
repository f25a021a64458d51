//! `<scenario>.recording.json`.

use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pattern::{filled_in, with_placeholders};
use super::target::Target;
use crate::qa::decide::{Task, fixtures};
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::support::files;
use crate::support::redact::REDACTED;
use crate::support::slips;

/// Version 2 added `scroll_to_bottom` and `scroll_to_top`.
const VERSION: &str = "2";
const READABLE_VERSIONS: [&str; 2] = ["1", VERSION];
const LARGEST_FILE: u64 = 16 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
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
    pub target: Option<Target>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RecordedOperation {
    Click,
    DoubleClick,
    RightClick,
    Hover,
    /// The input with this key, in whatever way its field and its present value need.
    Enter(String),
    Type(String),
    Select(String),
    Check,
    Uncheck,
    Press(String),
    DragTo(Box<Target>),
    ScrollDown,
    ScrollUp,
    ScrollToBottom,
    ScrollToTop,
    ScrollTo(String),
    Back,
    SwitchTab,
    CloseTab,
}

impl RecordedStep {
    /// The step with no actions yet. It is redacted as it is saved.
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

    pub(super) fn has_place_of(&self, other: &Self) -> bool {
        (&self.id, self.cleanup) == (&other.id, other.cleanup)
    }

    /// The first thing that the two steps ask differently.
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
    /// `None` for waiting, which a replay does by itself. `input` is the key that the action enters.
    pub(super) fn of(
        action: &Action,
        input: Option<&str>,
        page: &Observation,
        task: &Task,
    ) -> Option<Self> {
        use RecordedOperation as Recorded;
        let text = |text: &str| with_placeholders(&task.redactor.text(text), task);
        let entered = |text: &str| with_placeholders(text, task);
        let operation = match (&action.operation, input) {
            (Operation::Wait, _) => return None,
            (_, Some(key)) => Recorded::Enter(key.to_owned()),
            (
                Operation::Type(Entry::Input(key))
                | Operation::Select(Entry::Input(key))
                | Operation::TypeOrSelect(Entry::Input(key))
                | Operation::Upload(key)
                | Operation::DropFiles(key),
                _,
            ) => Recorded::Enter(key.clone()),
            (
                Operation::Type(Entry::Literal(literal))
                | Operation::TypeOrSelect(Entry::Literal(literal)),
                _,
            ) => Recorded::Type(entered(literal)),
            (Operation::Select(Entry::Literal(literal)), _) => Recorded::Select(entered(literal)),
            (Operation::Click, _) => Recorded::Click,
            (Operation::DoubleClick, _) => Recorded::DoubleClick,
            (Operation::RightClick, _) => Recorded::RightClick,
            (Operation::Hover, _) => Recorded::Hover,
            (Operation::Check(true), _) => Recorded::Check,
            (Operation::Check(false), _) => Recorded::Uncheck,
            (Operation::Press(key), _) => Recorded::Press(key.clone()),
            (Operation::Drag(onto), _) => Recorded::DragTo(Box::new(Target::of(onto, page, task))),
            (Operation::ScrollDown, _) => Recorded::ScrollDown,
            (Operation::ScrollUp, _) => Recorded::ScrollUp,
            (Operation::ScrollToBottom, _) => Recorded::ScrollToBottom,
            (Operation::ScrollToTop, _) => Recorded::ScrollToTop,
            (Operation::ScrollTo(sought), _) => Recorded::ScrollTo(text(sought)),
            (Operation::Back, _) => Recorded::Back,
            (Operation::SwitchTab, _) => Recorded::SwitchTab,
            (Operation::CloseTab, _) => Recorded::CloseTab,
        };
        Some(Self {
            operation,
            target: action.target.as_ref().map(|it| Target::of(it, page, task)),
        })
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = &Target> {
        let onto = match &self.operation {
            RecordedOperation::DragTo(onto) => Some(&**onto),
            _ => None,
        };
        self.target.iter().chain(onto)
    }

    /// The action on the controls that `targets` found; `None` if they cannot take it.
    pub(super) fn on(&self, controls: &[&Control], task: &Task) -> Option<Action> {
        use RecordedOperation as Recorded;
        let text = |text: &str| filled_in(text, &task.variables);
        let literal =
            |written: &str| (!written.contains(REDACTED)).then(|| Entry::Literal(text(written)));
        let operation = match &self.operation {
            Recorded::Enter(key) => {
                let input = task.inputs.iter().find(|input| input.key == *key)?;
                return fixtures::entering(input, controls.first()?);
            }
            Recorded::Type(written) => Operation::Type(literal(written)?),
            Recorded::Select(written) => Operation::Select(literal(written)?),
            Recorded::Click => Operation::Click,
            Recorded::DoubleClick => Operation::DoubleClick,
            Recorded::RightClick => Operation::RightClick,
            Recorded::Hover => Operation::Hover,
            Recorded::Check => Operation::Check(true),
            Recorded::Uncheck => Operation::Check(false),
            Recorded::Press(key) => Operation::Press(key.clone()),
            Recorded::DragTo(_) => Operation::Drag(Box::new((*controls.get(1)?).clone())),
            Recorded::ScrollDown => Operation::ScrollDown,
            Recorded::ScrollUp => Operation::ScrollUp,
            Recorded::ScrollToBottom => Operation::ScrollToBottom,
            Recorded::ScrollToTop => Operation::ScrollToTop,
            Recorded::ScrollTo(sought) => Operation::ScrollTo(text(sought)),
            Recorded::Back => Operation::Back,
            Recorded::SwitchTab => Operation::SwitchTab,
            Recorded::CloseTab => Operation::CloseTab,
        };
        Some(Action { operation, target: controls.first().map(|control| (*control).clone()) })
    }
}

/// `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Vec<RecordedStep>>, String> {
    let text = match files::read_text(path, LARGEST_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| error.to_string())?,
    };
    let unreadable = |error| {
        let cause = slips::explain_json(&text, &error);
        format!("{}: {cause}; mend the file, or delete it and run with `--record`", path.display())
    };
    let value: Value = serde_json::from_str(&text).map_err(unreadable)?;
    match value["recording_version"].as_str() {
        Some(version) if !READABLE_VERSIONS.contains(&version) => Err(format!(
            "{}: the recording has version {version}, and this jev-qa reads up to version {VERSION}; update jev-qa",
            path.display()
        )),
        _ => Ok(Some(serde_json::from_str::<File>(&text).map_err(unreadable)?.steps)),
    }
}

pub(super) fn write(path: &Path, steps: Vec<RecordedStep>) -> Result<(), String> {
    let file = File { recording_version: VERSION.to_owned(), steps };
    let text = serde_json::to_string_pretty(&file).map_err(|error| error.to_string())?;
    files::replace(path, text + "\n").map_err(|error| error.to_string())
}
