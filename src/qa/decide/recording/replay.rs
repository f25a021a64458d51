//! The decider that follows a recording, hands over on a miss, and notes what is done.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;

use super::file::{RecordedAction, RecordedStep};
use super::operation::RecordedOperation;
use super::{Recording, RecordingMode};
use crate::qa::decide::fixtures::Progress;
use crate::qa::decide::label::key;
use crate::qa::decide::vocabulary::{Words, terms};
use crate::qa::decide::{
    Choice, Decider, Decision, NoActionReason, Remaining, Task, describe, goal,
};
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::Observation;
use crate::qa::model::record::DecidedBy;
use crate::qa::model::stop::Cause;
use crate::support::deadline::Deadline;

pub(in crate::qa::decide) struct Replay {
    recording: Arc<Recording>,
    understudy: Box<dyn Decider>,
    step: Option<Step>,
}

struct Step {
    task: Task,
    script: Script,
    progress: Progress,
    /// The step's place in the new recording, once it has one.
    place: Option<usize>,
    /// The choice that awaits delivery: who made it, the input that it enters, and its record.
    chosen: Option<(DecidedBy, Option<String>, Option<RecordedAction>)>,
}

enum Script {
    Following {
        actions: Vec<RecordedAction>,
        next: usize,
        missing_since: Option<Instant>,
    },
    /// The understudy decides. Holds the drift until an action has reported it.
    Left(Option<String>),
}

impl Replay {
    pub(in crate::qa::decide) fn new(
        recording: Arc<Recording>,
        understudy: Box<dyn Decider>,
    ) -> Self {
        Self { recording, understudy, step: None }
    }

    fn is_frozen(&self) -> bool {
        self.recording.mode == RecordingMode::Frozen
    }

    async fn choose(&mut self, page: &Observation, deadline: &Deadline) -> Decision {
        let is_frozen = self.is_frozen();
        let Some(step) = &mut self.step else { return Decision::Done };
        let drift = match &mut step.script {
            Script::Left(drift) if is_frozen => {
                return Decision::Stop(frozen(NoActionReason::new(
                    Cause::Recording,
                    drift.clone().unwrap_or_default(),
                )));
            }
            Script::Left(drift) => drift.clone(),
            Script::Following { actions, next, missing_since } => {
                if let Err(doubt) = step.progress.notice_losses(page) {
                    return Decision::Stop(doubt);
                }
                let is_lost = |action: &RecordedAction| {
                    step.progress.pending().any(|input| {
                        action.operation == RecordedOperation::Enter(input.key.clone())
                    })
                };
                *next = actions[..*next].iter().position(is_lost).unwrap_or(*next);
                let Some(recorded) = actions.get(*next) else { return Decision::Done };
                let doubt = match resolve(recorded, page, &step.task) {
                    Ok(action) => {
                        self.understudy.shadow(&action, page);
                        return Decision::Act(Box::new(Choice::of(action, DecidedBy::Recording)));
                    }
                    Err(doubt) => doubt,
                };
                if is_frozen {
                    return Decision::NotYet(frozen(doubt));
                }
                if missing_since.get_or_insert_with(Instant::now).elapsed()
                    < self.recording.patience
                {
                    return Decision::NotYet(doubt);
                }
                Some(doubt.reason)
            }
        };
        let with_drift = |doubt: NoActionReason| match &drift {
            Some(drift) => {
                NoActionReason { reason: format!("{drift}, and then: {}", doubt.reason), ..doubt }
            }
            None => doubt,
        };
        match self.understudy.decide(page, deadline).await {
            Decision::Act(choice) if choice.action.operation == Operation::Wait => {
                Decision::Act(choice)
            }
            Decision::Act(choice) => Decision::Act(Box::new(Choice { drift, ..*choice })),
            Decision::NotYet(doubt) => Decision::NotYet(with_drift(doubt)),
            Decision::Stop(doubt) => Decision::Stop(with_drift(doubt)),
            Decision::Done => Decision::Done,
        }
    }
}

fn frozen(doubt: NoActionReason) -> NoActionReason {
    NoActionReason {
        reason: format!(
            "{}, and `--frozen` lets no decider take over; run with `--record`",
            doubt.reason
        ),
        ..doubt
    }
}

fn resolve(
    recorded: &RecordedAction,
    page: &Observation,
    task: &Task,
) -> Result<Action, NoActionReason> {
    let mut controls = Vec::new();
    for target in recorded.targets() {
        let described = target.describe(task);
        let doubt = |problem: &str, candidates| NoActionReason {
            cause: Cause::Recording,
            reason: format!("the recorded {described} {problem}"),
            candidates,
            seek: None,
        };
        match target.find(page, task)[..] {
            [only] if only.disabled => return Err(doubt("is disabled", Vec::new())),
            [only] => controls.push(only),
            [] => {
                let is_sought =
                    |text: &String| described.contains(text) && !page.text.contains(text);
                let seek = goal::quotations(task).into_iter().find(is_sought);
                let nearest = describe::nearest(&described, &page.controls);
                return Err(NoActionReason { seek, ..doubt("is not on the page", nearest) });
            }
            ref several => {
                return Err(doubt(
                    "is on the page more than once",
                    describe::candidates(several.to_vec()),
                ));
            }
        }
    }
    let reason = "the recorded field cannot take the step's present value".to_owned();
    recorded.on(&controls, task).ok_or(NoActionReason::new(Cause::Recording, reason))
}

impl Step {
    /// Gives the step its place in the new recording, and adds to it.
    fn note(&mut self, recording: &Recording, action: Option<RecordedAction>) {
        let mut taken = recording.taken();
        let place = *self.place.get_or_insert_with(|| {
            taken.push(RecordedStep::of(&self.task));
            taken.len() - 1
        });
        let actions = &mut taken[place].actions;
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
        let script = match self.recording.step(&RecordedStep::of(&task), &task.redactor) {
            Ok(step) => Script::Following { actions: step.actions, next: 0, missing_since: None },
            Err(miss) => {
                Script::Left((self.recording.before.is_some() || self.is_frozen()).then_some(miss))
            }
        };
        self.understudy.begin(task.clone());
        let progress = Progress::new(task.inputs.clone());
        let mut step = Step { task, script, progress, place: None, chosen: None };
        let only_looks = match &step.script {
            Script::Following { actions, .. } => actions.is_empty(),
            Script::Left(_) => self.understudy.remaining() == Remaining::Nothing,
        };
        if only_looks {
            step.note(&self.recording, None);
        }
        self.step = Some(step);
    }

    fn mentions(&self) -> Vec<String> {
        let mut mentions = self.understudy.mentions();
        if let Some(Step { script: Script::Following { actions, .. }, task, .. }) = &self.step {
            mentions
                .extend(actions.iter().flat_map(RecordedAction::targets).map(|it| it.label(task)));
        }
        mentions
    }

    fn remaining(&self) -> Remaining {
        match self.step.as_ref().map(|step| &step.script) {
            Some(Script::Following { actions, next, .. }) if *next == actions.len() => {
                Remaining::Nothing
            }
            Some(Script::Left(_)) if !self.is_frozen() => self.understudy.remaining(),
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
        let Some(Step {
            script: Script::Following { actions, next, .. },
            chosen: Some((DecidedBy::Recording, ..)),
            task,
            ..
        }) = &self.step
        else {
            return false;
        };
        let asks_for_key = || terms(&task.goal).iter().any(|it| Words("press hit").has(&it.text));
        match actions.get(next + 1..).unwrap_or_default() {
            // A key that the goal does not ask for, and that is not the final submit.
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
            ] => it.is_option() && key(&it.label(task)).contains(&key(typed)),
            _ => false,
        }
    }

    fn acted(&mut self, action: &Action) {
        self.understudy.acted(action);
        let Some(step) = &mut self.step else { return };
        let Some((decided_by, input, mut record)) = step.chosen.take() else { return };
        step.progress.note(action, input.as_deref());
        match &mut step.script {
            Script::Following { actions, next, missing_since }
                if decided_by == DecidedBy::Recording =>
            {
                // What still fits is kept as it was written, so that the file does not churn.
                record = actions.get(*next).cloned();
                (*next, *missing_since) = (*next + 1, None);
            }
            _ if action.operation == Operation::Wait => {}
            script => *script = Script::Left(None),
        }
        step.note(&self.recording, record);
    }
}
