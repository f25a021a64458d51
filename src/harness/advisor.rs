//! Asks Jev for advice. Every caller has a heuristic, so a run goes on whatever Jev does.

use std::ops::Deref;
use std::time::Duration;

use serde_json::{Value, json};

use super::config::Mode;
use super::event::{Decision, Event};
use super::lock;
use super::run::Run;
use super::sensitivity::Tier;
use super::tools::ToolRecord;
use crate::jev::{Answers, Question, Questions};
use crate::support::text::shorten;

/// After this many failures in a row, Jev is left alone for the rest of the run.
const MOST_FAILURES: u32 = 3;
const MOST_TRIAGES: u32 = 2;

/// Each kind of failure, what it means, and the fixed hint that it earns.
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

pub(super) struct Advice {
    answers: Answers,
    /// False under `observe`.
    pub(super) applies: bool,
}

impl Deref for Advice {
    type Target = Answers;

    fn deref(&self) -> &Answers {
        &self.answers
    }
}

impl Advice {
    /// Records what Jev decided, and says whether to act on it.
    pub(super) fn record(&self, run: &Run, decision: Decision) -> bool {
        run.emit(Event::Decision(Decision { observed: !self.applies, ..decision }));
        self.applies
    }
}

impl Run {
    /// Whether Jev would be asked about content of this tier.
    pub(super) fn has_advisor(&self, tier: Tier) -> bool {
        let is_on = self.core.controls().mode != Mode::Off && self.jev().is_configured();
        let is_well = lock(&self.shared.advice).failures_in_a_row < MOST_FAILURES;
        // The last request is the author's.
        is_on && is_well && tier <= self.jev_clearance() && self.requests_left() > 1
    }

    /// `tier` is that of the most sensitive thing in the request.
    pub(super) async fn advise(
        &self,
        point: &str,
        tier: Tier,
        mut state: Value,
        questions: Questions,
    ) -> Option<Advice> {
        let tier = tier.max(self.core.classifier.of_text(&state.to_string()));
        if questions.is_empty() || !self.has_advisor(tier) {
            return None;
        }
        self.core.secrets.redact_json(&mut state);
        let limit = Duration::from_millis(self.core.settings.jev.timeout_ms);
        let outcome = self.jev().ask(&state, &questions, &self.deadline.within(limit)).await;
        let failures = {
            let mut tally = lock(&self.shared.advice);
            tally.questions += questions.len() as u64;
            tally.failures_in_a_row = if outcome.is_ok() { 0 } else { tally.failures_in_a_row + 1 };
            tally.failures_in_a_row
        };
        match outcome {
            Ok(answers) => {
                Some(Advice { answers, applies: self.core.controls().mode == Mode::Assist })
            }
            Err(_) if self.deadline.check().is_err() => None,
            Err(error) => {
                let until = if failures < MOST_FAILURES { "" } else { " for the rest of the run" };
                self.notice(format!(
                    "Jev is unavailable for {point}: {error}. Going on without it{until}"
                ));
                None
            }
        }
    }

    /// A fixed hint for a failed call. The call's own output is left as it is.
    pub(super) async fn triage(&self, record: &ToolRecord) -> Option<String> {
        if !self.has_advisor(record.tier) {
            return None;
        }
        {
            let mut tally = lock(&self.shared.advice);
            tally.triages = Some(tally.triages + 1).filter(|count| *count <= MOST_TRIAGES)?;
        }
        let (output, request) = (shorten(&record.output, 6_000), shorten(&self.goal(), 2_000));
        let state = json!({"tool": record.tool, "output": output, "request": request});
        let kinds = FAILURES.map(|(name, meaning, _)| (name, meaning));
        let question = Question::choice("What kind of failure does `output` show?", kinds);
        let questions = Questions::new().with("triage", question);
        let advice = self.advise("triage", record.tier, state, questions).await?;
        let choice = advice.choice("triage").ok()?;
        let applies = advice.record(self, Decision::of_choice("triage", choice));
        let (kind, _, hint) = FAILURES.get(choice.index)?;
        let is_sure = choice.confidence >= 0.55 && choice.probability() >= 0.65;
        (applies && is_sure && !hint.is_empty()).then(|| format!("Jev's guess, {kind}: {hint}"))
    }
}
