//! What a decider that asks a model keeps track of during one step, and the rules that hold for
//! any model: every fixture is entered, and nothing is submitted early or twice.
//!
//! Such a decider calls `before_asking`, lets its model choose among the `offers`, and passes the
//! answer through `review`.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use super::fixture_progress::FixtureProgress;
use super::offers::{self, GoalHints, Offers};
use super::repeat_guard::{Move, Repeat, RepeatGuard, Writes};
use super::{Choice, Decision, Input, NoActionReason, Remaining, Task, describe, fixtures};
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::qa::model::record::DecidedBy;
use crate::qa::model::stop::Cause;

/// A model is told of at most this many of the step's actions.
const MOST_RECENT_ACTIONS: usize = 10;

pub(super) struct ModelStep {
    /// What messages call the model.
    model_name: &'static str,
    pub task: Task,
    pub progress: FixtureProgress,
    hints: GoalHints,
    history: Vec<PastAction>,
    /// The fingerprint of a page on which the model chose no action, and why it did not.
    declined: Option<(u64, NoActionReason)>,
    chosen: Option<UndeliveredAction>,
    /// The fingerprint of the page that the last action was taken on.
    last_page: Option<u64>,
    guard: RepeatGuard,
}

/// A delivered action, as a model is told of it. It holds no secret.
#[derive(Debug, Serialize)]
pub(super) struct PastAction {
    #[serde(rename = "action")]
    target: Option<String>,
    #[serde(rename = "kind")]
    operation_name: &'static str,
    #[serde(rename = "text")]
    input_key: Option<String>,
    page_changed: Option<bool>,
}

struct UndeliveredAction {
    guard_entry: Move,
    page: u64,
    input_key: Option<String>,
}

impl ModelStep {
    pub(super) fn new(model_name: &'static str, task: Task) -> Self {
        Self {
            model_name,
            progress: FixtureProgress::new(task.inputs.clone()),
            hints: GoalHints::of(&task),
            task,
            history: Vec::new(),
            declined: None,
            chosen: None,
            last_page: None,
            guard: RepeatGuard::default(),
        }
    }

    pub(super) fn mentions(&self) -> Vec<String> {
        self.hints.quotations.clone()
    }

    pub(super) fn remaining(&self) -> Remaining {
        if self.missing_input().is_some() { Remaining::Something } else { Remaining::Unknown }
    }

    pub(super) fn offers(&self, page: &Observation) -> Offers {
        offers::offers(page, &self.progress, &self.hints)
    }

    pub(super) fn recent_actions(&self) -> &[PastAction] {
        &self.history[self.history.len().saturating_sub(MOST_RECENT_ACTIONS)..]
    }

    /// Takes note of the page. Returns a decision if the model need not be asked about it.
    pub(super) fn before_asking(&mut self, page: &Observation) -> Option<Decision> {
        if let Some((declined_page, no_action)) = &self.declined
            && *declined_page == fingerprint_without_numbers(page)
        {
            return Some(Decision::NotYet(no_action.clone()));
        }
        if let Err(no_action) = self.progress.detect_reset_fields(page) {
            return Some(Decision::Stop(no_action));
        }
        if let (Some(last_page), Some(last_action)) = (self.last_page, self.history.last_mut()) {
            last_action.page_changed = Some(last_page != fingerprint(page));
        }
        None
    }

    /// Returns the model's decision, or another one if the model's breaks a rule.
    pub(super) fn review(&mut self, decision: Decision, page: &Observation) -> Decision {
        let decision = match decision {
            Decision::Act(choice) => self.review_choice(choice, page),
            Decision::Done => self.review_done(page),
            other => other,
        };
        match &decision {
            Decision::Act(choice) => self.note_chosen(&choice.action, page),
            Decision::NotYet(no_action) => {
                self.declined = Some((fingerprint_without_numbers(page), no_action.clone()));
            }
            Decision::Done | Decision::Stop(_) => {}
        }
        decision
    }

    /// Returns a decision to wait, with the controls that are most like the goal.
    pub(super) fn not_yet(&self, cause: Cause, reason: &str, page: &Observation) -> Decision {
        let is_missing = |text: &&String| !page.text.contains(text.as_str());
        Decision::NotYet(NoActionReason {
            candidates: describe::nearest(&self.task.goal, &page.controls),
            seek: self.hints.quotations.iter().find(is_missing).cloned(),
            ..NoActionReason::new(cause, reason)
        })
    }

    pub(super) fn note_chosen(&mut self, action: &Action, page: &Observation) {
        self.chosen = Some(UndeliveredAction {
            guard_entry: Move::new(action, page),
            page: fingerprint(page),
            input_key: self.progress.entered_by(action, page),
        });
    }

    pub(super) fn note_delivered(&mut self, action: &Action) {
        let Some(chosen) = self.chosen.take() else { return };
        self.guard.note(chosen.guard_entry);
        self.declined = None;
        self.progress.note(action, chosen.input_key.as_deref());
        let redactor = &self.task.redactor;
        self.history.push(PastAction {
            target: action.target.as_ref().map(|target| target.redacted(redactor).describe()),
            operation_name: action.operation_name(),
            input_key: chosen.input_key.map(|key| redactor.text(&key)),
            page_changed: None,
        });
        if action.operation != Operation::Wait {
            self.last_page = Some(chosen.page);
        }
    }

    /// Returns the next input that the step cannot end without. An exploration requires none.
    fn missing_input(&self) -> Option<&Input> {
        if self.task.exploratory { None } else { self.progress.next_required() }
    }

    fn review_done(&self, page: &Observation) -> Decision {
        let Some(input) = self.missing_input() else { return Decision::Done };
        if fixtures::bind(input, page).is_empty() {
            return Decision::NotYet(fixtures::no_field(input, page));
        }
        let reason = format!(
            "{} stopped before \"{}\" was entered; say in the goal to enter it, or remove it from \
             the step",
            self.model_name, input.key
        );
        self.not_yet(Cause::ModelUnsure, &reason, page)
    }

    fn review_choice(&self, choice: Box<Choice>, page: &Observation) -> Decision {
        let action = &choice.action;
        if let Some(entry) = self.entry_needed_before(action, page) {
            return Decision::Act(Box::new(Choice::of(entry, DecidedBy::Builtin)));
        }
        // The runner deals with the guard's other objection, an action that has no effect.
        if self.guard.objection(&Move::new(action, page), Writes::Unknown) == Some(Repeat::Write) {
            let reason = format!(
                "{} chose to {} again, but the first time may have changed data, so it was not \
                 repeated; if the goal needs it twice, use two steps",
                self.model_name,
                action.describe()
            );
            let no_action = NoActionReason::new(Cause::ModelUnsure, reason);
            return Decision::NotYet(no_action.with_candidates(choice.candidates));
        }
        Decision::Act(choice)
    }

    /// If `action` submits a form, returns the action that enters the form's next pending input.
    fn entry_needed_before(&self, action: &Action, page: &Observation) -> Option<Action> {
        let target = action.target.as_ref()?;
        if !action.submits_form() {
            return None;
        }
        let is_in_form = |field: &Control| field.form_id == target.form_id && !field.disabled;
        self.progress.pending().find_map(|input| {
            let mut entries = fixtures::bind(input, page);
            entries.retain(|entry| entry.target.as_ref().is_some_and(is_in_form));
            if entries.len() == 1 { entries.pop() } else { None }
        })
    }
}

/// Returns a hash of what the page says.
fn fingerprint(page: &Observation) -> u64 {
    fingerprint_with_text(page, &page.text)
}

/// This hash stays the same when only a clock or a counter in the page's text changes.
fn fingerprint_without_numbers(page: &Observation) -> u64 {
    fingerprint_with_text(page, &page.text.replace(char::is_numeric, ""))
}

fn fingerprint_with_text(page: &Observation, text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (text, &page.url).hash(&mut hasher);
    for control in &page.controls {
        let value = control.field.as_ref().map(|field| &field.value);
        (&control.role, &control.name, &control.row, value).hash(&mut hasher);
        (control.checked, control.expanded, control.selected, control.disabled).hash(&mut hasher);
    }
    hasher.finish()
}
