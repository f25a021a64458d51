//! The Jev decider: one batched request for each decision, behind a confidence gate.

mod request;
mod wording;

use std::hash::{DefaultHasher, Hash, Hasher};

use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::{Value, json};

use self::request::{Groups, Request};
use self::wording::{BLOCKED, DONE, NONE};
use super::fixture_progress::FixtureProgress;
use super::fixtures;
use super::offers::{self, DROP, GoalHints, Offer, Offers};
use super::repeat_guard::{Move, Repeat, RepeatGuard, Writes};
use super::{Choice, Decider, Decision, NoActionReason, Remaining, Task, describe};
use crate::jev::{self, Answers, Client, Error, Questions};
use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::qa::model::record::{Candidate, DecidedBy};
use crate::qa::model::stop::Cause;
use crate::support::deadline::Deadline;
use crate::support::redact::Redactor;

const HISTORY: usize = 10;
const CANDIDATES: usize = 3;
/// The second stage takes the likeliest groups, until they hold this much or are this many.
const ENOUGH_PROBABILITY: f64 = 0.9;
const MOST_GROUPS_KEPT: usize = 4;

#[derive(Debug, Clone)]
pub(super) struct JevSettings {
    pub client: Client,
    pub confidence_threshold: f64,
    pub sends_history: bool,
    pub hidden: Redactor,
}

pub(super) struct Jev {
    settings: JevSettings,
    step: Option<Step>,
}

struct Step {
    task: Task,
    hints: GoalHints,
    progress: FixtureProgress,
    history: Vec<Value>,
    /// A page on which Jev would not act. It is not asked about that page again.
    doubted: Option<(u64, NoActionReason)>,
    /// The action last chosen, its page's fingerprint, and the input that it enters.
    chosen: Option<(Move, u64, Option<String>)>,
    /// The fingerprint of the page that the last action was taken on.
    last: Option<u64>,
    guard: RepeatGuard,
}

/// Jev's choice among one operation's targets.
struct TargetAnswer<'a> {
    offer: Option<&'a Offer>,
    confidence: Option<f64>,
    candidates: Vec<Candidate>,
}

impl Jev {
    pub(super) fn new(settings: JevSettings) -> Self {
        Self { settings, step: None }
    }
}

/// One decision in the making.
struct PendingDecision<'a> {
    settings: &'a JevSettings,
    step: &'a Step,
    page: &'a Observation,
    offers: Offers,
    request: Request<'a>,
    deadline: &'a Deadline,
}

impl PendingDecision<'_> {
    async fn ask(&self, questions: &Questions, focus: &[usize]) -> Result<Answers, Error> {
        let recent = &self.step.history[self.step.history.len().saturating_sub(HISTORY)..];
        let history = self.settings.sends_history.then_some(recent);
        let state = self.request.state(&self.offers, &self.step.progress, history, focus);
        let deadline = self.deadline.within(self.step.task.model_timeout);
        self.settings.client.ask(&state, questions, &deadline).await
    }

    async fn decide(&self) -> Result<Decision, Error> {
        let (questions, groups) = self.request.questions(&self.offers);
        let answers = self.ask(&questions, &[]).await?;
        let operation = answers.choice(wording::OPERATION)?;
        let name = operation.selected.as_str();
        let operations = ranked(operation, str::to_owned);
        if let Some(stop) = self.stop_if_unsure(operation.confidence, "operation", &operations) {
            return Ok(stop);
        }
        match name {
            DONE => return Ok(self.done()),
            BLOCKED => {
                return Ok(self.not_yet(
                    Cause::NoControl,
                    "Jev sees no way to go on with the goal on this page",
                ));
            }
            _ => {}
        }
        let mut choice = Choice {
            confidence: Some(operation.confidence),
            candidates: operations,
            ..Choice::of(Action { operation: Operation::Wait, target: None }, DecidedBy::Jev)
        };
        let needs_destination = self.offers[name].iter().any(Offer::needs_destination);
        for asked in [name].into_iter().chain(needs_destination.then_some(DROP)) {
            let target = self.target(asked, &answers, &groups).await?;
            let confidence = target.confidence.unwrap_or(operation.confidence);
            if let Some(stop) = self.stop_if_unsure(confidence, "target", &target.candidates) {
                return Ok(stop);
            }
            let Some(action) = target.offer.map(|offer| offer.action(self.page)) else {
                return Ok(self.not_yet(
                    Cause::NoControl,
                    &format!("Jev finds no target for {name} that fits the goal"),
                ));
            };
            choice.confidence = choice.confidence.map(|so_far| so_far.min(confidence));
            if asked == DROP {
                choice.action.operation =
                    choice.action.operation.with_destination(action.target.unwrap_or_default());
            } else {
                choice.action = action;
                if !target.candidates.is_empty() {
                    choice.candidates = target.candidates;
                }
            }
        }
        Ok(Decision::Act(Box::new(choice)))
    }

    async fn target(
        &self,
        name: &str,
        answers: &Answers,
        groups: &IndexMap<&str, Groups>,
    ) -> Result<TargetAnswer<'_>, Error> {
        let offers = &self.offers[name];
        let id = wording::target_id(name);
        let (members, answer, certainty) = match groups.get(name) {
            None if offers.len() == 1 => {
                return Ok(TargetAnswer {
                    offer: offers.first(),
                    confidence: None,
                    candidates: Vec::new(),
                });
            }
            None => ((0..offers.len()).collect(), answers.choice(&id)?.clone(), 1.0),
            Some(groups) => {
                let (members, certainty) =
                    likeliest(answers.choice(&wording::group_id(name))?, groups);
                if members.is_empty() {
                    return Ok(TargetAnswer {
                        offer: None,
                        confidence: None,
                        candidates: Vec::new(),
                    });
                }
                let focus: Vec<_> =
                    members.iter().filter_map(|place| offers[*place].element).collect();
                let question = self.request.target_question(name, offers, &members);
                let answers = self.ask(&Questions::new().with(&id, question), &focus).await?;
                (members, answers.choice(&id)?.clone(), certainty)
            }
        };
        let members: Vec<usize> = members;
        let offer_at = |index: usize| members.get(index).map(|place| &offers[*place]);
        let describe = |option: &str| {
            let offer = answer.probabilities.get_index_of(option).and_then(offer_at);
            offer.map_or(NONE.to_owned(), |offer| self.request.describe(offer))
        };
        let confidence = Some(answer.confidence.min(certainty));
        Ok(TargetAnswer {
            offer: offer_at(answer.index),
            confidence,
            candidates: ranked(&answer, describe),
        })
    }

    fn stop_if_unsure(
        &self,
        confidence: f64,
        about: &str,
        candidates: &[Candidate],
    ) -> Option<Decision> {
        let threshold = self.settings.confidence_threshold;
        let reason = format!(
            "Jev's confidence in the {about} is {confidence:.2}, below the threshold of {threshold}; \
             name the control in the goal, or give the step a `scope`"
        );
        let no_action =
            NoActionReason::new(Cause::ModelUnsure, reason).with_candidates(candidates.to_vec());
        (confidence < threshold).then_some(Decision::Stop(no_action))
    }

    fn done(&self) -> Decision {
        match self.step.progress.next_required().filter(|_| !self.step.task.exploratory) {
            Some(input) if fixtures::bind(input, self.page).is_empty() => {
                Decision::NotYet(fixtures::no_field(input, self.page))
            }
            Some(input) => self.not_yet(
                Cause::ModelUnsure,
                &format!("Jev stopped before \"{}\" was entered", input.key),
            ),
            None => Decision::Done,
        }
    }

    fn not_yet(&self, cause: Cause, reason: &str) -> Decision {
        let Step { task, hints, .. } = self.step;
        let is_missing = |text: &&String| !self.page.text.contains(text.as_str());
        Decision::NotYet(NoActionReason {
            cause,
            reason: reason.to_owned(),
            candidates: describe::nearest(&task.goal, &self.page.controls),
            seek: hints.quotations.iter().find(is_missing).cloned(),
        })
    }
}

fn cause_of(error: &Error) -> Cause {
    match error {
        _ if error.is_service_failure() => Cause::Error,
        Error::Cancelled => Cause::Interrupted,
        _ => Cause::ModelUnsure,
    }
}

fn ranked(answer: &jev::Choice, describe: impl Fn(&str) -> String) -> Vec<Candidate> {
    let candidate =
        |(option, chance)| Candidate { target: describe(option), probability: Some(chance) };
    answer.ranked().into_iter().take(CANDIDATES).map(candidate).collect()
}

/// The members of the likeliest groups, and how likely it is that the target is among them.
fn likeliest(answer: &jev::Choice, groups: &Groups) -> (Vec<usize>, f64) {
    let (mut members, mut held) = (Vec::new(), 0.0);
    let ranked = answer.ranked().into_iter().filter(|_| answer.selected != NONE);
    for (group, chance) in
        ranked.filter_map(|(id, it)| Some((groups.get(id)?, it))).take(MOST_GROUPS_KEPT)
    {
        if held < ENOUGH_PROBABILITY {
            members.extend(group);
            held += chance;
        }
    }
    members.sort_unstable();
    (members, held)
}

/// Tells pages apart by what they say. A clock or a counter in the text alone is no change,
/// unless `with_numbers`.
fn fingerprint(page: &Observation, with_numbers: bool) -> u64 {
    let mut hasher = DefaultHasher::new();
    page.text.replace(|c: char| c.is_numeric() && !with_numbers, "").hash(&mut hasher);
    page.url.hash(&mut hasher);
    for control in &page.controls {
        let value = control.field.as_ref().map(|field| &field.value);
        (&control.role, &control.name, &control.row, value).hash(&mut hasher);
        (control.checked, control.expanded, control.selected, control.disabled).hash(&mut hasher);
    }
    hasher.finish()
}

impl Step {
    /// Holds back a choice that would submit too early or twice.
    fn vet(&self, choice: Box<Choice>, page: &Observation) -> Decision {
        let action = &choice.action;
        let is_enter = action.operation.is_enter_key();
        let submit = action
            .target
            .as_ref()
            .filter(|it| is_enter || (it.submits && action.operation.commits()));
        let is_in_form = |field: &Control| {
            submit.is_some_and(|it| it.form_id == field.form_id) && !field.disabled
        };
        for input in self.progress.pending() {
            let mut entries = fixtures::bind(input, page);
            entries.retain(|entry| entry.target.as_ref().is_some_and(is_in_form));
            if let Ok([entry]) = <[Action; 1]>::try_from(entries) {
                return Decision::Act(Box::new(Choice::of(entry, DecidedBy::Builtin)));
            }
        }
        // The runner itself ends a goal that goes round in circles.
        if self.guard.objection(&Move::new(action, page), Writes::Unknown) == Some(Repeat::Write) {
            let target = action.target.as_ref().map(Control::describe).unwrap_or_default();
            let reason = format!(
                "Jev chose {target} again, and input that may have written is never sent twice"
            );
            return Decision::NotYet(
                NoActionReason::new(Cause::ModelUnsure, reason).with_candidates(choice.candidates),
            );
        }
        Decision::Act(choice)
    }
}

#[async_trait]
impl Decider for Jev {
    fn begin(&mut self, task: Task) {
        task.redactor.add_secrets_of(&self.settings.hidden);
        let (hints, progress) = (GoalHints::of(&task), FixtureProgress::new(task.inputs.clone()));
        self.step = Some(Step {
            task,
            hints,
            progress,
            history: Vec::new(),
            doubted: None,
            chosen: None,
            last: None,
            guard: RepeatGuard::default(),
        });
    }

    fn mentions(&self) -> Vec<String> {
        self.step.iter().flat_map(|step| step.hints.quotations.clone()).collect()
    }

    fn remaining(&self) -> Remaining {
        let owes = self
            .step
            .as_ref()
            .is_some_and(|step| step.progress.next_required().is_some() && !step.task.exploratory);
        if owes { Remaining::Something } else { Remaining::Unknown }
    }

    async fn decide(&mut self, page: &Observation, deadline: &Deadline) -> Decision {
        let Some(step) = &mut self.step else { return Decision::Done };
        let seen = fingerprint(page, false);
        if let Some((_, no_action)) = step.doubted.as_ref().filter(|(before, _)| *before == seen) {
            return Decision::NotYet(no_action.clone());
        }
        if let Err(no_action) = step.progress.detect_reset_fields(page) {
            return Decision::Stop(no_action);
        }
        if let (Some(before), Some(entry)) = (&step.last, step.history.last_mut()) {
            entry["page_changed"] = json!(*before != fingerprint(page, true));
        }
        let mut result = Err(Error::RequestTooLarge);
        for shrink_factor in [1, 3] {
            if result == Err(Error::RequestTooLarge) {
                let offers = offers::offers(page, &step.progress, &step.hints);
                let request =
                    Request::new(page, &step.task.goal, &step.task.redactor, shrink_factor);
                result = PendingDecision {
                    settings: &self.settings,
                    step,
                    page,
                    offers,
                    request,
                    deadline,
                }
                .decide()
                .await;
            }
        }
        let decision = match result {
            Ok(Decision::Act(choice)) => step.vet(choice, page),
            Ok(decision) => decision,
            Err(error) => Decision::Stop(NoActionReason::new(cause_of(&error), error)),
        };
        match &decision {
            Decision::Act(choice) => self.shadow(&choice.action, page),
            Decision::NotYet(no_action) => step.doubted = Some((seen, no_action.clone())),
            Decision::Done | Decision::Stop(..) => {}
        }
        decision
    }

    fn shadow(&mut self, action: &Action, page: &Observation) {
        if let Some(step) = &mut self.step {
            let enters = step.progress.entered_by(action, page);
            step.chosen = Some((Move::new(action, page), fingerprint(page, true), enters));
        }
    }

    fn acted(&mut self, action: &Action) {
        let Some(step) = &mut self.step else { return };
        let Some((delivered, before, enters)) = step.chosen.take() else { return };
        step.guard.note(delivered);
        step.doubted = None;
        step.progress.note(action, enters.as_deref());
        let target = action.target.as_ref().map(|it| it.redacted(&step.task.redactor).describe());
        let text = enters.map(|key| step.task.redactor.text(&key));
        step.history.push(json!({"action": target, "kind": action.operation_name(), "text": text, "page_changed": null}));
        if action.operation != Operation::Wait {
            step.last = Some(before);
        }
    }
}
