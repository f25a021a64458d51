//! Keeps a decider to one short subgoal. Where it stalls before any doubtful input,
//! the planner gets a checkpoint and may try another way.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use async_trait::async_trait;

use crate::qa::action::{Action, Entry, Operation};
use crate::qa::decide::{Decider, Decision, Remaining, Task};
use crate::qa::observation::{Control, Observation};
use crate::support::deadline::Deadline;
use crate::support::redact::Redactor;
use crate::support::sync::lock;

const MOST_ACTIONS: usize = 8;
/// How long a control that is not there yet is awaited.
const PATIENCE: Duration = Duration::from_millis(1500);

/// What outlives a subgoal.
#[derive(Debug, Clone, Default)]
pub(super) struct Memory(Arc<Mutex<Remembered>>);

#[derive(Debug, Default)]
pub(super) struct Remembered {
    /// How often each action was taken on each page.
    taken: HashMap<u64, usize>,
    last: Option<u64>,
    /// Why the subgoal stalled.
    pub checkpoint: Option<String>,
    /// The fixtures that the subgoal typed, chose or may have ticked.
    pub used: Vec<String>,
}

impl Memory {
    pub(super) fn lock(&self) -> MutexGuard<'_, Remembered> {
        lock(&self.0)
    }
}

pub(super) struct Supervisor {
    decider: Box<dyn Decider>,
    memory: Memory,
    goal_only: bool,
    redactor: Redactor,
    keys: Vec<String>,
    actions: usize,
    waiting_since: Option<Instant>,
    chosen: u64,
}

impl Supervisor {
    pub(super) fn new(decider: Box<dyn Decider>, memory: Memory, goal_only: bool) -> Self {
        let redactor = Redactor::default();
        Self {
            decider,
            memory,
            goal_only,
            redactor,
            keys: Vec::new(),
            actions: 0,
            waiting_since: None,
            chosen: 0,
        }
    }

    fn objection(&self, action: &Action) -> Option<String> {
        let is_for_secrets = |control: &Control| {
            let names = control.field.iter().map(|field| &field.name).chain([&control.name]);
            control.field.as_ref().is_some_and(|field| field.input_type == "password")
                || names.into_iter().any(|name| self.redactor.is_sensitive_field(name))
        };
        let is_invented = match &action.operation {
            Operation::Type(Entry::Literal(text)) => !text.is_empty(),
            Operation::Press(key) => key.trim_start_matches("Shift+").chars().count() == 1,
            _ => false,
        };
        let misplaces_secret = matches!(&action.operation, Operation::Type(Entry::Input(key))
            if self.redactor.is_sensitive_field(key) && !action.target.as_ref().is_some_and(is_for_secrets));
        let memory = self.memory.lock();
        let times = memory.taken.get(&self.chosen).copied().unwrap_or_default();
        let is_click = matches!(action.operation, Operation::Click | Operation::DoubleClick);
        let may_write = action.target.as_ref().is_some_and(|it| it.submits)
            || (is_click && memory.last == Some(self.chosen));
        let objections = [
            (is_invented && !self.goal_only, "only the caller's fixtures may be typed".to_owned()),
            (misplaces_secret, "a secret fixture may go only into its own field".to_owned()),
            (self.actions == MOST_ACTIONS, format!("the subgoal used its {MOST_ACTIONS} actions")),
            (
                times >= if may_write { 1 } else { 2 },
                format!("{} was already tried on this same page", action.operation_name()),
            ),
        ];
        objections.into_iter().find_map(|(holds, objection)| holds.then_some(objection))
    }
}

/// The action and the page, by what they say: node ids and positions do not count.
fn fingerprint(action: &Action, page: &Observation) -> u64 {
    let mut hasher = DefaultHasher::new();
    let target = action.target.as_ref().map(Control::describe);
    (action.operation_name(), target, &page.url, &page.text).hash(&mut hasher);
    let scrolls = matches!(action.operation, Operation::ScrollDown | Operation::ScrollUp);
    for control in &page.controls {
        let value = control.field.as_ref().map(|field| &field.value);
        (&control.name, value, control.checked, control.expanded, control.selected)
            .hash(&mut hasher);
        (scrolls && control.in_viewport, !action.operation.commits() && control.focused)
            .hash(&mut hasher);
    }
    hasher.finish()
}

#[async_trait]
impl Decider for Supervisor {
    fn begin(&mut self, task: Task) {
        self.redactor = task.redactor.clone();
        self.keys = task.inputs.iter().map(|input| input.key.clone()).collect();
        (self.actions, self.waiting_since) = (0, None);
        self.decider.begin(task);
    }

    fn mentions(&self) -> Vec<String> {
        self.decider.mentions()
    }

    fn remaining(&self) -> Remaining {
        self.decider.remaining()
    }

    async fn decide(&mut self, page: &Observation, deadline: &Deadline) -> Decision {
        let decision = self.decider.decide(page, deadline).await;
        let checkpoint = match &decision {
            Decision::Act(choice) => {
                self.chosen = fingerprint(&choice.action, page);
                self.objection(&choice.action)
            }
            Decision::NotYet(doubt) => {
                let has_waited =
                    self.waiting_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE;
                let nearest: String =
                    doubt.candidates.iter().map(|it| format!("; near: {}", it.target)).collect();
                has_waited.then(|| format!("{}{nearest}", doubt.reason))
            }
            Decision::Done | Decision::Stop(..) => None,
        };
        if checkpoint.is_none() {
            return decision;
        }
        self.memory.lock().checkpoint = checkpoint;
        Decision::Done
    }

    fn acted(&mut self, action: &Action) {
        self.decider.acted(action);
        (self.actions, self.waiting_since) = (self.actions + 1, None);
        let mut memory = self.memory.lock();
        *memory.taken.entry(self.chosen).or_default() += 1;
        memory.last = Some(self.chosen);
        match &action.operation {
            Operation::Type(Entry::Input(key)) | Operation::Select(Entry::Input(key)) => {
                memory.used.push(key.clone())
            }
            Operation::Check(_) => memory.used.extend(
                self.keys.iter().filter(|key| !self.redactor.is_sensitive_field(key)).cloned(),
            ),
            _ => {}
        }
    }
}
