//! Keeps what a contract needs of a session: the acts that worked, and the checks that passed.
//!
//! The latest act stays open, since a later check belongs to it. Its own checks are inferred just
//! before the page is used for anything else.

use std::path::Path;

use serde_json::{Value, json};

use super::browser::TakenStep;
use super::inputs::SentInput;
use super::records::Records;
use super::steps::{GivenStep, RUN_ID_PLACEHOLDER, StepReader, change_texts};
use crate::qa::commands::draft::Drafter;
use crate::qa::contract::{Contract, Step, TextMap};
use crate::qa::judge;
use crate::qa::model::action::Operation;
use crate::qa::model::evidence::Exchange;
use crate::qa::model::observation::Node;
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::model::verdict::Verdict;
use crate::qa::run::ScenarioRun;
use crate::support::redact::Redactor;

pub(super) struct Journey {
    drafter: Drafter,
    /// How many steps the drafter has.
    length: usize,
    ignored_errors: Vec<String>,
    redactor: Redactor,
    latest: Option<LatestAct>,
    /// The inputs of acts that stopped, each with the field that it filled. They are kept only if
    /// something that goes well follows them.
    halves: Vec<(Step, Option<Node>)>,
    /// The first page's requests, among which a later check may find a read of the records.
    first_reads: Vec<Exchange>,
    /// The fault of the app that the latest input met. No check passes while it stands.
    pub failure: Option<String>,
    /// The latest act was blocked, so a check that does not hold shows no fault of the app.
    pub is_held_up: bool,
    /// The agent's own checks, each with the index of its step.
    given_checks: Vec<(usize, Value)>,
    pub records: Records,
    pub notes: Vec<String>,
}

struct LatestAct {
    step: Step,
    taken: TakenStep,
    checks: Vec<Value>,
    /// All its input was sent, and met no fault of the app that its checks do not expect.
    has_worked: bool,
}

impl Journey {
    pub(super) fn new(contract: &Contract, redactor: Redactor, first_reads: Vec<Exchange>) -> Self {
        Self {
            drafter: Drafter::new(contract),
            length: 0,
            ignored_errors: contract.scenario.ignore_errors.clone(),
            redactor,
            latest: None,
            halves: Vec::new(),
            first_reads,
            failure: None,
            is_held_up: false,
            given_checks: Vec::new(),
            records: Records::default(),
            notes: Vec::new(),
        }
    }

    /// Returns the fixtures that a check may use as placeholders.
    pub(super) fn fixtures(&self) -> TextMap {
        let latest = self.latest.as_ref().filter(|latest| latest.has_worked);
        latest.map(|latest| latest.step.fixtures.clone()).unwrap_or_default()
    }

    /// Returns true if the page has had an input that was blocked, and that the contract will not
    /// send. A check of that page would say nothing of the contract.
    pub(super) fn lacks_latest_input(&self) -> bool {
        self.latest.as_ref().is_some_and(|LatestAct { taken, has_worked, .. }| {
            let is_sent = !taken.sent.all.is_empty()
                && !taken.outcome.stop.as_ref().is_some_and(is_about_next_input);
            is_sent && !has_worked && self.failure.is_none()
        })
    }

    /// Call [`settle`](Self::settle) before the act is taken.
    pub(super) fn add_act(&mut self, given: GivenStep, taken: TakenStep) {
        let GivenStep { step, mut checks } = given;
        let is_stopped = taken.outcome.stop.is_some();
        let only_check_stopped = taken.result.check.is_some() && !taken.sent.is_unfinished;
        self.is_held_up = taken.result.status == Verdict::Blocked && !only_check_stopped;
        if is_stopped && taken.sent.all.is_empty() && step.url.is_none() {
            return;
        }
        let bare = Step { assertions: Vec::new(), ..step.clone() };
        self.failure = self.fault_in(&bare, &taken).filter(|_| is_stopped);
        let has_worked = !is_stopped || (only_check_stopped && self.failure.is_none());
        if is_stopped {
            checks.clear();
        }
        self.records.note_act(&taken, &self.redactor);
        self.records.note_checks(&checks);
        self.latest = Some(LatestAct { step, taken, checks, has_worked });
    }

    /// Keeps checks that held, unless the latest input met a fault that they do not expect.
    pub(super) fn add_checks(&mut self, given: &GivenStep, taken: &TakenStep, reader: &StepReader) {
        let expects_failure = self.latest.as_ref().is_some_and(|latest| {
            let whole = Step { assertions: given.step.assertions.clone(), ..latest.step.clone() };
            let is_only_fault = !latest.has_worked && !latest.taken.sent.is_unfinished;
            is_only_fault && self.fault_in(&whole, &latest.taken).is_none()
        });
        if self.failure.is_some() && !expects_failure {
            return;
        }
        self.records.note_checks(&given.checks);
        let was_failure = self.failure.take().is_some();
        match &mut self.latest {
            Some(latest) if latest.has_worked || was_failure => {
                latest.has_worked = true;
                latest.checks.extend(given.checks.clone());
                // An inferred capture must not take a name that these checks have given.
                latest.taken.outcome.evidence.variables = taken.outcome.evidence.variables.clone();
            }
            _ => {
                if let Some(latest) = self.latest.take() {
                    self.keep_half(latest, reader);
                }
                self.add_halves();
                self.length = self.length.max(1);
                self.keep_checks(given.checks.clone());
            }
        }
    }

    fn fault_in(&self, step: &Step, taken: &TakenStep) -> Option<String> {
        let evidence = &taken.outcome.evidence;
        let ignored = &self.ignored_errors;
        let fault =
            judge::unexplained_failure(step, ignored, &evidence.variables, &evidence.traffic);
        fault.filter(|_| step.has_input())?.detail
    }

    /// Closes the latest act. Without a run, no check is inferred for it.
    pub(super) async fn settle(&mut self, run: Option<&mut ScenarioRun>, reader: &StepReader) {
        let Some(latest) = self.latest.take() else { return };
        if !latest.has_worked {
            return self.keep_half(latest, reader);
        }
        let LatestAct { step, mut taken, checks, .. } = latest;
        self.drop_undone_entries(&step, &taken.sent.all);
        self.add_halves();
        let step = self.with_passwords_as_fixtures(step);
        match run {
            Some(run) => {
                taken.outcome.evidence.reads.exchanges.append(&mut self.first_reads);
                self.drafter.add(run, &step, &taken.outcome).await;
            }
            None => self.drafter.add_unchecked(&step, &self.redactor),
        }
        self.records.note_place(self.length);
        self.length += 1;
        self.keep_checks(checks);
        self.records.note_checks(&self.drafter.latest_checks());
    }

    /// Adds checks to the drafter's last step, unless that has them.
    fn keep_checks(&mut self, checks: Vec<Value>) {
        for check in checks {
            let known = (self.length - 1, check.clone());
            if !self.given_checks.contains(&known) {
                self.given_checks.push(known);
                self.drafter.add_checks(vec![check]);
            }
        }
    }

    fn keep_half(&mut self, latest: LatestAct, reader: &StepReader) {
        let LatestAct { step, taken: TakenStep { outcome, sent, .. }, .. } = latest;
        let mut inputs = sent.all;
        let is_about_next_input = outcome.stop.as_ref().is_some_and(is_about_next_input);
        let has_loaded = is_about_next_input || !inputs.is_empty();
        if !is_about_next_input || self.failure.is_some() {
            // The last input is the one that went wrong, and would do so again.
            inputs.pop();
        }
        if let Some(failure) = &self.failure {
            self.notes.push(format!("{} met a fault, and is left out: {failure}", step.id));
        }
        self.drop_undone_entries(&step, &inputs);
        if has_loaded && step.url.is_some() {
            self.halves.push((Step { url: step.url.clone(), ..Step::default() }, None));
        }
        for (index, input) in inputs.iter().enumerate() {
            // The runner scrolls to a control and waits for it by itself.
            if let Operation::Wait | Operation::ScrollUp | Operation::ScrollDown =
                input.action.operation
            {
                continue;
            }
            let Some(half) = input.as_step(&step, index) else {
                let input = input.action.describe();
                self.notes.push(format!("{} stopped halfway; add a step to {input}", step.id));
                continue;
            };
            let mut written = json!(half);
            change_texts(&mut written, &|text| reader.with_placeholder(text));
            let half = serde_json::from_value(written).unwrap_or(half);
            self.halves.push((half, input.filled().map(|field| field.node)));
        }
    }

    /// Forgets the text that a stopped act left in a field, if `step` fills it again or leaves the
    /// page.
    fn drop_undone_entries(&mut self, step: &Step, inputs: &[SentInput]) {
        let entries = self.halves.iter().rposition(|(_, field)| field.is_none());
        let mut entries = self.halves.split_off(entries.map_or(0, |index| index + 1));
        let again = inputs.iter().take_while(|input| !input.action.operation.commits());
        let again: Vec<_> = again.filter_map(|input| Some(input.filled()?.node)).collect();
        entries
            .retain(|(_, field)| step.url.is_none() && field.is_none_or(|it| !again.contains(&it)));
        self.halves.extend(entries);
    }

    fn add_halves(&mut self) {
        for (step, _) in std::mem::take(&mut self.halves) {
            let step = self.with_passwords_as_fixtures(step);
            self.drafter.add_unchecked(&step, &self.redactor);
            self.length += 1;
        }
    }

    /// The drafter makes an environment variable of each fixture that is a secret.
    fn with_passwords_as_fixtures(&self, mut step: Step) -> Step {
        let numbered = (2..).map(|number| format!("password{number}"));
        let mut keys = ["password".to_owned()].into_iter().chain(numbered);
        let texts = step.actions.iter_mut().flat_map(|it| [&mut it.text, &mut it.type_text]);
        for text in texts.flatten().filter(|text| self.redactor.is_secret(text)) {
            let known = step.fixtures.iter().find(|(_, known)| *known == text);
            let is_free =
                |key: &String| !step.fixtures.contains_key(key) && !step.secrets.contains_key(key);
            if let Some(key) = known.map(|(key, _)| key.clone()).or_else(|| keys.find(is_free)) {
                let placeholder = format!("{{{{{key}}}}}");
                step.fixtures.insert(key, std::mem::replace(text, placeholder));
            }
        }
        step
    }

    /// Returns the contract as a file in `folder` has it, and its notes.
    pub(super) fn document(&self, folder: &Path) -> Option<(Value, Vec<String>)> {
        let (mut document, mut notes) = self.drafter.document(folder).ok()?;
        for (index, step) in document["steps"].as_array_mut()?.iter_mut().enumerate() {
            let given = self.given_checks.iter().filter(|(step, _)| *step == index);
            let given: Vec<_> = given.map(|(_, check)| check).collect();
            if let Some(checks) = step.get_mut("assertions").and_then(Value::as_array_mut) {
                checks.retain(|check| {
                    given.is_empty() || given.contains(&check) || adds_to(&given, check)
                });
            }
        }
        notes.extend(self.notes.clone());
        Some((document, notes))
    }
}

/// Returns true if an act stopped before an input, so that nothing is wrong with those it has sent.
fn is_about_next_input(stop: &Stop) -> bool {
    use Cause::{AmbiguousControl, InputRefused, ModelUnsure, NoControl, Scope, UnclearGoal};
    [AmbiguousControl, InputRefused, ModelUnsure, NoControl, Scope, UnclearGoal]
        .contains(&stop.cause)
}

/// Returns true if an inferred check is worth keeping beside the agent's own.
fn adds_to(given: &[&Value], inferred: &Value) -> bool {
    match inferred["kind"].as_str() {
        // Any other new text may be data that the next run does not have.
        Some("visible" | "text") => inferred.to_string().contains(RUN_ID_PLACEHOLDER),
        Some("saved" | "deleted" | "url") => given.iter().all(|it| it["kind"] != inferred["kind"]),
        _ => true,
    }
}
