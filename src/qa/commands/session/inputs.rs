//! Notes the input that an act sends, and writes steps that send it again.
//!
//! An act may stop halfway, with its fields filled in. The next act then builds on that, so the
//! contract needs the first half too.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::json;

use crate::qa::contract::{Step, names_in};
use crate::qa::decide::{Decider, Decision, Remaining, Task, goal_with};
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::qa::run::Hooks;
use crate::support::deadline::Deadline;
use crate::support::sync::lock;

const ANY_TEXT: &str = "…";

/// An action that reached the page, and the page on which it was chosen.
pub(super) struct SentInput {
    pub action: Action,
    pub page: Observation,
}

#[derive(Default)]
pub(super) struct SentInputs {
    pub all: Vec<SentInput>,
    /// Some of the goal was not carried out.
    pub is_unfinished: bool,
}

#[derive(Default)]
pub(super) struct InputHooks(Arc<Mutex<SentInputs>>);

impl InputHooks {
    /// Returns what has been sent since the last call.
    pub(super) fn take(&self) -> SentInputs {
        std::mem::take(&mut lock(&self.0))
    }
}

impl Hooks for InputHooks {
    fn wrap_decider(&self, inner: Box<dyn Decider>) -> Box<dyn Decider> {
        Box::new(Watcher { inner, sent: self.0.clone(), page: Observation::default() })
    }
}

struct Watcher {
    inner: Box<dyn Decider>,
    sent: Arc<Mutex<SentInputs>>,
    page: Observation,
}

#[async_trait]
impl Decider for Watcher {
    fn begin(&mut self, task: Task) {
        lock(&self.sent).is_unfinished = true;
        self.inner.begin(task);
    }

    fn mentions(&self) -> Vec<String> {
        self.inner.mentions()
    }

    fn remaining(&self) -> Remaining {
        self.inner.remaining()
    }

    async fn decide(&mut self, page: &Observation, deadline: &Deadline) -> Decision {
        let decision = self.inner.decide(page, deadline).await;
        lock(&self.sent).is_unfinished = !matches!(decision, Decision::Done);
        if matches!(decision, Decision::Act(_)) {
            self.page = page.clone();
        }
        decision
    }

    fn acted(&mut self, action: &Action) {
        self.inner.acted(action);
        let mut sent = lock(&self.sent);
        sent.is_unfinished = self.inner.remaining() != Remaining::Nothing;
        sent.all.push(SentInput { action: action.clone(), page: std::mem::take(&mut self.page) });
    }
}

impl SentInput {
    /// Returns the field whose content this input replaced.
    pub(super) fn filled(&self) -> Option<&Control> {
        self.action.target.as_ref().filter(|_| matches!(self.action.operation, Operation::Type(_)))
    }

    /// Returns a step that sends only this input, which is the one at `index` of the step `whole`.
    /// Its goal may hold the run id itself.
    pub(super) fn as_step(&self, whole: &Step, index: usize) -> Option<Step> {
        let Action { operation, target } = &self.action;
        // A scope takes in only the dialogs that its own step opens.
        let is_in_dialog = target.as_ref().is_some_and(|control| control.dialog.is_some());
        let mut step = Step {
            url: None,
            goal: None,
            actions: Vec::new(),
            assertions: Vec::new(),
            scope: whole.scope.clone().filter(|_| !is_in_dialog),
            dialog: whole.dialog.clone().filter(|_| operation.commits()),
            ..whole.clone()
        };
        let key = operation.input_key();
        match (operation, target) {
            _ if !whole.actions.is_empty() => step.actions.push(whole.actions.get(index)?.clone()),
            (Operation::Upload(_) | Operation::DropFiles(_), _) => {
                step.goal = Some("Upload the file".into());
            }
            _ if key.is_some() => step.goal = Some("Fill in the form".into()),
            (Operation::TypeAtCaret(Entry::Literal(text)), _) => {
                step.actions.push(serde_json::from_value(json!({ "type": text })).ok()?);
            }
            (Operation::Press(chord), None) => step.goal = Some(format!("Press {chord}")),
            (Operation::Back, _) => step.goal = Some("Go back".into()),
            (_, Some(control)) => step.goal = Some(self.sentence(control)?),
            (_, None) => return None,
        }
        let own = key.and_then(|key| whole.fixtures.get(key)).map_or("", String::as_str);
        let is_needed = |name: &String| {
            !whole.actions.is_empty()
                || Some(name.as_str()) == key
                || names_in(own).contains(&name.as_str())
                || json!(step.scope).to_string().contains(&format!("{{{{{name}}}}}"))
        };
        let mut fixtures = whole.fixtures.clone();
        fixtures.retain(|name, _| is_needed(name));
        step.fixtures = fixtures;
        step.secrets.retain(|name, _| Some(name.as_str()) == key);
        step.files.retain(|name, _| Some(name.as_str()) == key);
        Some(step)
    }

    fn sentence(&self, control: &Control) -> Option<String> {
        match &self.action.operation {
            Operation::Type(Entry::Literal(text)) => {
                // A suggested goal has no room for a long text or a password.
                let any = Operation::Type(Entry::Literal(ANY_TEXT.into()));
                let mark = ['"', '`'].into_iter().find(|mark| !text.contains(*mark))?;
                let goal = goal_with(&any, control, &self.page)?;
                Some(goal.replacen(&format!("\"{ANY_TEXT}\""), &format!("{mark}{text}{mark}"), 1))
            }
            Operation::TypeOrSelect(entry) => {
                goal_with(&Operation::Select(entry.clone()), control, &self.page)
            }
            operation => goal_with(operation, control, &self.page),
        }
    }
}
