//! The decider that follows a recording, lets a fallback decider take over where it no longer fits,
//! and notes what is done.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;

use super::file::{RecordedAction, RecordedStep};
use super::operation::RecordedOperation;
use super::store::{Recording, RecordingMode};
use crate::qa::decide::fixture_progress::FixtureProgress;
use crate::qa::decide::{
    Choice, Decider, Decision, NoActionReason, Remaining, Task, describe, goal,
};
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{Words, terms};
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::Observation;
use crate::qa::model::record::{Candidate, DecidedBy};
use crate::qa::model::stop::Cause;
use crate::support::deadline::Deadline;

const FROZEN_ADVICE: &str =
    "`--frozen` allows only recorded actions, so run with `--record` to update the recording";
const UPDATE_ADVICE: &str = "if the app has changed, run with `--record` to update the recording";

pub(in crate::qa::decide) struct Replay {
    recording: Arc<Recording>,
    fallback: Box<dyn Decider>,
    step: Option<ReplayStep>,
}

struct ReplayStep {
    task: Task,
    state: ReplayState,
    progress: FixtureProgress,
    /// The step's index in the new recording, once it has one.
    place: Option<usize>,
    /// The choice that awaits delivery: who made it, the input that it enters, and its record.
    chosen: Option<(DecidedBy, Option<String>, Option<RecordedAction>)>,
}

enum ReplayState {
    Following {
        actions: Vec<RecordedAction>,
        next: usize,
        missing_since: Option<Instant>,
    },
    /// The fallback decides. The drift is kept here until an action has reported it.
    HandedOver(Option<String>),
}

impl Replay {
    pub(in crate::qa::decide) fn new(
        recording: Arc<Recording>,
        fallback: Box<dyn Decider>,
    ) -> Self {
        Self { recording, fallback, step: None }
    }

    fn is_frozen(&self) -> bool {
        self.recording.mode == RecordingMode::Frozen
    }

    async fn choose(&mut self, page: &Observation, deadline: &Deadline) -> Decision {
        let is_frozen = self.is_frozen();
        let Some(step) = &mut self.step else { return Decision::Done };
        let drift = match &mut step.state {
            ReplayState::HandedOver(drift) if is_frozen => {
                let drift = Drift::new(drift.clone().unwrap_or_default());
                return Decision::Stop(drift.into_reason(FROZEN_ADVICE));
            }
            ReplayState::HandedOver(drift) => drift.clone(),
            ReplayState::Following { actions, next, missing_since } => {
                if let Err(no_action) = step.progress.detect_reset_fields(page) {
                    return Decision::Stop(no_action);
                }
                let is_lost = |action: &RecordedAction| {
                    step.progress.pending().any(|input| {
                        action.operation == RecordedOperation::Enter(input.key.clone())
                    })
                };
                *next = actions[..*next].iter().position(is_lost).unwrap_or(*next);
                let Some(recorded) = actions.get(*next) else { return Decision::Done };
                let drift = match resolve(recorded, page, &step.task) {
                    Ok(action) => {
                        self.fallback.shadow(&action, page);
                        return Decision::Act(Box::new(Choice::of(action, DecidedBy::Recording)));
                    }
                    Err(drift) => drift,
                };
                if is_frozen {
                    return Decision::NotYet(drift.into_reason(FROZEN_ADVICE));
                }
                if missing_since.get_or_insert_with(Instant::now).elapsed()
                    < self.recording.target_timeout
                {
                    return Decision::NotYet(drift.into_reason(UPDATE_ADVICE));
                }
                Some(drift.description)
            }
        };
        let with_drift = |no_action: NoActionReason| match &drift {
            Some(drift) => NoActionReason {
                reason: format!(
                    "{drift}, and the decider that took over could not go on: {}",
                    no_action.reason
                ),
                ..no_action
            },
            None => no_action,
        };
        match self.fallback.decide(page, deadline).await {
            Decision::Act(choice) if choice.action.operation == Operation::Wait => {
                Decision::Act(choice)
            }
            Decision::Act(choice) => Decision::Act(Box::new(Choice { drift, ..*choice })),
            Decision::NotYet(no_action) => Decision::NotYet(with_drift(no_action)),
            Decision::Stop(no_action) => Decision::Stop(with_drift(no_action)),
            Decision::Done => Decision::Done,
        }
    }
}

/// How the page or the step differs from the recording.
struct Drift {
    description: String,
    candidates: Vec<Candidate>,
    /// Text that scrolling a long list might bring into the page.
    seek: Option<String>,
}

impl Drift {
    fn new(description: String) -> Self {
        Self { description, candidates: Vec::new(), seek: None }
    }

    fn into_reason(self, advice: &str) -> NoActionReason {
        let Self { description, candidates, seek } = self;
        let reason = format!("{description}; {advice}");
        NoActionReason { cause: Cause::Recording, reason, candidates, seek, meant: None }
    }
}

/// Returns the recorded action on this page's controls.
fn resolve(recorded: &RecordedAction, page: &Observation, task: &Task) -> Result<Action, Drift> {
    let mut controls = Vec::new();
    for target in recorded.targets() {
        let described = target.describe(task);
        let drift = |problem: &str| Drift::new(format!("the recorded {described} {problem}"));
        match target.find(page, task)[..] {
            [only] if only.disabled => return Err(drift("is disabled")),
            [only] => controls.push(only),
            [] => {
                let is_sought =
                    |text: &String| described.contains(text) && !page.text.contains(text);
                return Err(Drift {
                    candidates: describe::nearest(&described, &page.controls),
                    seek: goal::quotations(task).into_iter().find(is_sought),
                    ..drift("is not on the page")
                });
            }
            ref several => {
                let candidates = describe::candidates(several.to_vec());
                return Err(Drift { candidates, ..drift("is on the page more than once") });
            }
        }
    }
    recorded.on(&controls, task).ok_or_else(|| {
        Drift::new("the recorded field cannot take the value that the step now gives".to_owned())
    })
}

impl ReplayStep {
    /// Gives the step its place in the new recording, and adds to it.
    fn note(&mut self, recording: &Recording, action: Option<RecordedAction>) {
        let mut new_steps = recording.new_steps();
        let place = *self.place.get_or_insert_with(|| {
            new_steps.push(RecordedStep::of(&self.task));
            new_steps.len() - 1
        });
        let actions = &mut new_steps[place].actions;
        // A field that had to be filled again is recorded once.
        let is_refill = |action: &RecordedAction| {
            matches!(action.operation, RecordedOperation::Enter(_)) && actions.contains(action)
        };
        let new = action.filter(|action| !is_refill(action));
        actions.extend(new);
    }
}

#[async_trait]
impl Decider for Replay {
    fn begin(&mut self, task: Task) {
        let state = match self.recording.step(&RecordedStep::of(&task), &task.redactor) {
            Ok(step) => {
                ReplayState::Following { actions: step.actions, next: 0, missing_since: None }
            }
            Err(miss) => ReplayState::HandedOver(
                (self.recording.old_steps.is_some() || self.is_frozen()).then_some(miss),
            ),
        };
        self.fallback.begin(task.clone());
        let progress = FixtureProgress::new(task.inputs.clone());
        let mut step = ReplayStep { task, state, progress, place: None, chosen: None };
        let only_looks = match &step.state {
            ReplayState::Following { actions, .. } => actions.is_empty(),
            ReplayState::HandedOver(_) => self.fallback.remaining() == Remaining::Nothing,
        };
        if only_looks {
            step.note(&self.recording, None);
        }
        self.step = Some(step);
    }

    fn mentions(&self) -> Vec<String> {
        let mut mentions = self.fallback.mentions();
        if let Some(ReplayStep { state: ReplayState::Following { actions, .. }, task, .. }) =
            &self.step
        {
            mentions
                .extend(actions.iter().flat_map(RecordedAction::targets).map(|it| it.label(task)));
        }
        mentions
    }

    fn remaining(&self) -> Remaining {
        match self.step.as_ref().map(|step| &step.state) {
            Some(ReplayState::Following { actions, next, .. }) if *next == actions.len() => {
                Remaining::Nothing
            }
            Some(ReplayState::HandedOver(_)) if !self.is_frozen() => self.fallback.remaining(),
            _ => Remaining::Something,
        }
    }

    async fn decide(&mut self, page: &Observation, deadline: &Deadline) -> Decision {
        let decision = self.choose(page, deadline).await;
        match (&decision, &mut self.step) {
            (Decision::Act(choice), Some(step)) => {
                let input = step.progress.entered_by(&choice.action, page);
                let is_kept = self.recording.mode == RecordingMode::Record;
                let record = is_kept.then(|| {
                    RecordedAction::of(&choice.action, input.as_deref(), page, &step.task)
                });
                step.chosen = Some((choice.decided_by, input, record.flatten()));
            }
            (Decision::Done, Some(step)) => step.note(&self.recording, None),
            _ => {}
        }
        decision
    }

    fn picks_next(&self, typed: &str) -> bool {
        let Some(ReplayStep {
            state: ReplayState::Following { actions, next, .. },
            chosen: Some((DecidedBy::Recording, ..)),
            task,
            ..
        }) = &self.step
        else {
            return false;
        };
        let asks_for_key = || terms(&task.goal).iter().any(|it| Words("press hit").has(&it.text));
        match actions.get(next + 1..).unwrap_or_default() {
            // A key picks from the list if the goal does not ask for it and it is not the last
            // action.
            [
                RecordedAction {
                    operation: RecordedOperation::Simple(Operation::Press(_)), ..
                },
                _,
                ..,
            ] => !asks_for_key(),
            [
                RecordedAction {
                    operation: RecordedOperation::Simple(Operation::Click),
                    target: Some(it),
                },
                ..,
            ] => it.is_option() && normalize(&it.label(task)).contains(&normalize(typed)),
            _ => false,
        }
    }

    fn acted(&mut self, action: &Action) {
        self.fallback.acted(action);
        let Some(step) = &mut self.step else { return };
        let Some((decided_by, input, mut record)) = step.chosen.take() else { return };
        step.progress.note(action, input.as_deref());
        match &mut step.state {
            ReplayState::Following { actions, next, missing_since }
                if decided_by == DecidedBy::Recording =>
            {
                // An action that still fits is kept as it was written, so that the file changes
                // little.
                record = actions.get(*next).cloned();
                *next += 1;
                *missing_since = None;
            }
            _ if action.operation == Operation::Wait => {}
            state => *state = ReplayState::HandedOver(None),
        }
        step.note(&self.recording, record);
    }
}
