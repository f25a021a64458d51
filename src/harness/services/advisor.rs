//! Asks Jev for advice. Every caller has a heuristic too, so a run continues if Jev fails.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::budget::Budget;
use super::events::Events;
use crate::harness::config::Mode;
use crate::harness::model::{Decision, Event, ToolRecord};
use crate::harness::session::Session;
use crate::jev::{Answers, Question, Questions};
use crate::llm::Tier;
use crate::support::sync::lock;
use crate::support::text::shorten;

/// After this many failures in a row, Jev is not asked again in this run.
const MOST_FAILURES: u32 = 3;
/// Jev is asked about at most this many failed tool calls in a run.
const MOST_HINTS: u32 = 2;

/// Each row has a kind of failure, its meaning, and the fixed hint for it.
const FAILURES: [(&str, &str, &str); 6] = [
    (
        "code",
        "A compile, type, assertion or logic error",
        "Read the first real failure, and the code that it names, before editing.",
    ),
    (
        "environment",
        "A missing runtime, program, variable or configuration",
        "Check the set-up before changing any code.",
    ),
    (
        "dependency",
        "A missing package, or versions that conflict",
        "Read the resolver's output before changing the lockfile.",
    ),
    (
        "network",
        "A failed lookup or connection, a timeout, or a service that is down",
        "Check that the service is reachable, and repeat the call only if that is safe.",
    ),
    (
        "permission",
        "Access to a file or service was refused",
        "Look at what was refused. Do not widen access.",
    ),
    ("unknown", "None of the others fits, or several do", ""),
];

/// Jev's answers to one request.
pub(crate) struct Advice {
    answers: Answers,
    /// This is false in the mode `observe`, in which answers are only recorded.
    pub(crate) applies: bool,
    events: Events,
}

impl std::ops::Deref for Advice {
    type Target = Answers;

    fn deref(&self) -> &Answers {
        &self.answers
    }
}

impl Advice {
    /// Records what Jev decided, and returns true if the caller should act on it.
    pub(crate) fn record(&self, decision: Decision) -> bool {
        self.events.emit(Event::Decision(Decision { observed: !self.applies, ..decision }));
        self.applies
    }
}

#[derive(Clone)]
pub(crate) struct Advisor {
    session: Arc<Session>,
    budget: Budget,
    events: Events,
    counts: Arc<Mutex<Counts>>,
}

#[derive(Default)]
struct Counts {
    failures_in_a_row: u32,
    hints: u32,
}

impl Advisor {
    pub(crate) fn new(session: &Arc<Session>, budget: &Budget, events: &Events) -> Self {
        Self {
            session: session.clone(),
            budget: budget.clone(),
            events: events.clone(),
            counts: Arc::default(),
        }
    }

    /// Returns an advisor for a sub-agent, which shares this one's limits.
    pub(crate) fn delegate(&self, events: &Events) -> Self {
        Self { events: events.clone(), ..self.clone() }
    }

    /// Returns the highest tier that Jev may see.
    pub(crate) fn clearance(&self) -> Tier {
        let settings = &self.session.project.settings;
        settings
            .jev
            .trust
            .clearance([self.budget.jev.model(), "jev"], &settings.security.custom_excludes)
    }

    /// Returns true if Jev has a key and its answers are acted on.
    pub(crate) fn is_assisting(&self) -> bool {
        self.session.controls().mode == Mode::Assist && self.budget.jev.is_configured()
    }

    /// Returns true if Jev would be asked about content of this tier.
    pub(crate) fn is_available(&self, tier: Tier) -> bool {
        let is_on = self.session.controls().mode != Mode::Off && self.budget.jev.is_configured();
        let is_working = lock(&self.counts).failures_in_a_row < MOST_FAILURES;
        // The last request of the budget is kept for the author.
        is_on && is_working && tier <= self.clearance() && self.budget.requests_left() > 1
    }

    /// Asks `questions` about `state`, whose most sensitive part has the tier `tier`. `topic` names
    /// the request in the notice about a failure.
    pub(crate) async fn ask(
        &self,
        topic: &str,
        tier: Tier,
        mut state: Value,
        questions: Questions,
    ) -> Option<Advice> {
        let project = &self.session.project;
        let tier = tier.max(project.classifier.of_text(&state.to_string()));
        if questions.is_empty() || !self.is_available(tier) {
            return None;
        }
        project.secrets.redact_json(&mut state);
        let limit = Duration::from_millis(project.settings.jev.timeout_ms);
        let outcome =
            self.budget.jev.ask(&state, &questions, &self.budget.deadline.within(limit)).await;
        self.budget.count_questions(questions.len());
        let failures = {
            let mut counts = lock(&self.counts);
            counts.failures_in_a_row =
                if outcome.is_ok() { 0 } else { counts.failures_in_a_row + 1 };
            counts.failures_in_a_row
        };
        match outcome {
            Ok(answers) => {
                let applies = self.session.controls().mode == Mode::Assist;
                Some(Advice { answers, applies, events: self.events.clone() })
            }
            Err(_) if self.budget.deadline.check().is_err() => None,
            Err(error) => {
                let until = if failures < MOST_FAILURES { "" } else { " for the rest of the run" };
                self.events.notice(format!(
                    "Jev is unavailable for {topic}: {error}. Continuing without it{until}"
                ));
                None
            }
        }
    }

    /// Returns a fixed hint for a failed call, if Jev is sure what kind of failure it is.
    pub(crate) async fn failure_hint(&self, record: &ToolRecord, goal: &str) -> Option<String> {
        if !self.is_available(record.tier) {
            return None;
        }
        {
            let mut counts = lock(&self.counts);
            if counts.hints == MOST_HINTS {
                return None;
            }
            counts.hints += 1;
        }
        let output = shorten(&record.output, 6_000);
        let state = json!({"tool": record.tool, "output": output, "request": shorten(goal, 2_000)});
        let kinds = FAILURES.map(|(name, meaning, _)| (name, meaning));
        let question = Question::choice("What kind of failure does `output` show?", kinds);
        let questions = Questions::new().with("triage", question);
        let advice = self.ask("triage", record.tier, state, questions).await?;
        let choice = advice.choice("triage").ok()?;
        let applies = advice.record(Decision::of_choice("triage", choice));
        let (kind, _, hint) = FAILURES.get(choice.index)?;
        let is_sure = choice.confidence >= 0.55 && choice.probability() >= 0.65;
        (applies && is_sure && !hint.is_empty()).then(|| format!("Jev's guess, {kind}: {hint}"))
    }
}
