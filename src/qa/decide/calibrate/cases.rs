//! Goals on pages of real apps, each with the control that it means. The labels are a model's.

use serde::Deserialize;

use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::{Control, Field, FieldKind, Node, Observation};

const CASES: &str = include_str!("decisions.jsonl");

#[derive(Debug, Clone, Deserialize)]
pub(in crate::qa::decide) struct Case {
    pub id: u32,
    url: String,
    pub kind: Kind,
    pub goal: String,
    pub fixture: Option<String>,
    /// The right controls. None, if the page has no such control.
    pub gold: Vec<u32>,
    candidates: Vec<Listed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::qa::decide) enum Kind {
    /// The goal uses the control's visible label.
    Label,
    Paraphrase,
    /// The page has no such control.
    None,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Listed {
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

    /// The same case after its right control has gone from the page, as in a regression.
    pub fn gone(&self) -> Option<Self> {
        let candidates = self.candidates.iter().filter(|it| !self.gold.contains(&it.i)).cloned();
        let gone = Self { gold: Vec::new(), candidates: candidates.collect(), ..self.clone() };
        (!self.gold.is_empty()).then_some(gone)
    }

    pub fn is_met_by(&self, action: &Action) -> bool {
        let is_gold = |control: &Control| self.gold.contains(&control.node.element);
        action.operation != Operation::Hover && action.target.as_ref().is_some_and(is_gold)
    }
}

impl From<Listed> for Control {
    fn from(listed: Listed) -> Self {
        let kind = match listed.role.as_str() {
            "textbox" | "searchbox" | "spinbutton" | "slider" => Some(FieldKind::Text),
            "combobox" | "listbox" => Some(FieldKind::Select),
            "checkbox" | "switch" => Some(FieldKind::Checkbox),
            "radio" => Some(FieldKind::Radio),
            _ => None,
        };
        Self {
            node: Node { document: 0, element: listed.i },
            checked: matches!(kind, Some(FieldKind::Checkbox | FieldKind::Radio)).then_some(false),
            field: kind.map(|kind| Field { kind, value: listed.value, ..Field::default() }),
            role: listed.role,
            name: listed.name,
            description: listed.desc,
            near: listed.near,
            hint: listed.hint,
            row: listed.row,
            form: listed.form,
            dialog: listed.dialog,
            frame: listed.frame.map(|_| String::new()),
            disabled: listed.disabled,
            in_viewport: true,
            ..Self::default()
        }
    }
}
