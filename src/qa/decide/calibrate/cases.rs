//! Goals on pages of real apps, each with the control that it means. The labels are a model's.

use serde::Deserialize;

use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::{Control, Field, FieldKind, Node, Observation};

const CASES: &str = include_str!("decisions.jsonl");

#[derive(Debug, Clone, Deserialize)]
pub(in crate::qa::decide) struct Case {
    pub id: u32,
    url: String,
    pub kind: CaseKind,
    pub goal: String,
    pub fixture: Option<String>,
    /// The indexes of the right controls. It is empty if the page has no such control.
    #[serde(rename = "gold")]
    pub right_controls: Vec<u32>,
    candidates: Vec<SampleControl>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::qa::decide) enum CaseKind {
    /// The goal uses the control's visible label.
    Label,
    Paraphrase,
    /// The page has no such control.
    None,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct SampleControl {
    i: u32,
    role: String,
    name: String,
    desc: String,
    near: String,
    hint: String,
    row: String,
    form: String,
    value: String,
    dialog: Option<String>,
    frame: Option<u32>,
    disabled: bool,
}

pub(in crate::qa::decide) fn cases() -> Vec<Case> {
    CASES.lines().map(|line| serde_json::from_str(line).expect("a test reads every case")).collect()
}

impl Case {
    pub fn page(&self) -> Observation {
        let controls = self.candidates.iter().cloned().map(Control::from).collect();
        Observation { url: self.url.clone(), controls, ..Observation::default() }
    }

    /// Returns the same case with its right control removed from the page, as in a regression.
    pub fn without_right_control(&self) -> Option<Self> {
        let candidates =
            self.candidates.iter().filter(|it| !self.right_controls.contains(&it.i)).cloned();
        let changed =
            Self { right_controls: Vec::new(), candidates: candidates.collect(), ..self.clone() };
        (!self.right_controls.is_empty()).then_some(changed)
    }

    pub fn is_met_by(&self, action: &Action) -> bool {
        let is_right = |control: &Control| self.right_controls.contains(&control.node.element);
        action.operation != Operation::Hover && action.target.as_ref().is_some_and(is_right)
    }
}

impl From<SampleControl> for Control {
    fn from(sample: SampleControl) -> Self {
        let kind = match sample.role.as_str() {
            "textbox" | "searchbox" | "spinbutton" | "slider" => Some(FieldKind::Text),
            "combobox" | "listbox" => Some(FieldKind::Select),
            "checkbox" | "switch" => Some(FieldKind::Checkbox),
            "radio" => Some(FieldKind::Radio),
            _ => None,
        };
        Self {
            node: Node { document: 0, element: sample.i },
            checked: matches!(kind, Some(FieldKind::Checkbox | FieldKind::Radio)).then_some(false),
            field: kind.map(|kind| Field { kind, value: sample.value, ..Field::default() }),
            role: sample.role,
            name: sample.name,
            description: sample.desc,
            near: sample.near,
            hint: sample.hint,
            row: sample.row,
            form: sample.form,
            dialog: sample.dialog,
            frame: sample.frame.map(|_| String::new()),
            disabled: sample.disabled,
            in_viewport: true,
            ..Self::default()
        }
    }
}
