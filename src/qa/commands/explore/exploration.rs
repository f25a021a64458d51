//! The turns of an exploration: look, ask the planner, and do what it says if that is allowed.

use std::mem::take;

use serde_json::{Value, json};
use url::Url;

use super::brief::Brief;
use super::plan::{Move, Plan};
use super::planner::Planner;
use super::supervisor::Supervision;
use super::view::{self, Links, SCAN_LIMIT};
use crate::qa::commands::draft::Drafter;
use crate::qa::contract::{Permissions, Place, Step, TextMap};
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::run::{ScenarioRun, StepOutcome};
use crate::support::deadline::Deadline;

const HISTORY: usize = 8;
const MOST_CHECKPOINTS: usize = 3;

pub(super) struct Exploration<'t> {
    pub brief: &'t Brief,
    pub run: &'t mut ScenarioRun,
    pub planner: &'t mut Planner,
    pub permissions: &'t Permissions,
    pub deadline: &'t Deadline,
    pub supervision: &'t Supervision,
    pub record: &'t mut Record,
}

/// What an exploration leaves behind. It has been redacted.
#[derive(Default)]
pub(super) struct Record {
    pub events: Vec<Value>,
    /// The planner's last word.
    pub conclusion: Option<String>,
    pub drafter: Option<Drafter>,
    /// A subgoal stalled half done, so that a contract could not repeat what came after.
    pub is_draft_cut: bool,
    links: Links,
    history: Vec<Value>,
    checkpoints: usize,
}

/// How a turn went.
#[derive(Default)]
struct TurnOutcome {
    checkpoint: Option<String>,
    reading: Option<Value>,
    actions: Vec<String>,
}

/// Text from a planner stays text: it cannot name a fixture's value.
fn without_placeholders(text: &str) -> String {
    text.replace("{{", "{ {").replace("{{", "{ {")
}

impl Exploration<'_> {
    /// `Ok` means that the planner called the goal complete.
    pub(super) async fn take_turns(&mut self, entry: &Url) -> Result<(), Stop> {
        let variables = self.run_step(&self.step(0), 0).await?.evidence.variables;
        let value = |key: &String| (key.clone(), variables.get(key).unwrap_or_default());
        let fixtures: TextMap = self.brief.fixtures.keys().map(value).collect();
        let redactor = self.run.redactor().clone();
        let entry_url = self.record.links.show(entry, &redactor);
        let mut situation = json!({"goal": null, "fixtures": null, "entry_url": entry_url});
        let wish = Step { goal: Some(self.brief.goal.clone()), ..self.step(0) };
        let mut last = TurnOutcome::default();
        for turn in 1..=self.brief.max_turns {
            let page = self.run.observe(None).await?.page;
            // This page may show that a fixture, or a text in the goal, is a password.
            self.run.find_secrets(&wish, &page);
            situation["goal"] = json!(redactor.text(&self.brief.goal));
            situation["fixtures"] = redactor.json(&json!(fixtures));
            let mut observation =
                view::page(&page, &mut self.record.links, self.permissions, &redactor);
            observation["read"] = json!(last.reading);
            observation["checkpoint"] = json!(last.checkpoint);
            let history = &self.record.history[self.record.history.len().saturating_sub(HISTORY)..];
            let is_disclosed = self.permissions.policy.model_disclosure.allow_action_history;
            situation["history"] =
                if is_disclosed { redactor.json(&json!(history)) } else { json!([]) };
            situation["turns_left"] = json!(self.brief.max_turns - turn);
            situation["observation"] = observation;
            let plan = self.planner.plan(&situation, &redactor, self.deadline).await?;
            let outcome = self.follow(&plan, turn).await;
            let mut observation = situation["observation"].take();
            observation["text"] = json!(redactor.text(&page.text));
            self.note(turn, &plan, &outcome, observation);
            last = outcome?;
            if plan.operation == Move::Complete {
                self.record.conclusion = Some(self.run.redactor().text(&plan.reason));
                // What the page did while the planner thought still has to be within the policy.
                return self.run_step(&self.step(turn), turn).await.map(drop);
            }
            self.record.checkpoints += usize::from(last.checkpoint.is_some());
            if let Some(reason) =
                last.checkpoint.as_ref().filter(|_| self.record.checkpoints == MOST_CHECKPOINTS)
            {
                return Err(Stop::new(
                    Cause::Planner,
                    format!("a third subgoal stalled: {reason}"),
                ));
            }
        }
        Err(Stop::new(
            Cause::Planner,
            format!(
                "the planner had not finished after {} turns; raise --max-turns, or narrow the goal",
                self.brief.max_turns
            ),
        ))
    }

    fn note(
        &mut self,
        turn: usize,
        plan: &Plan,
        outcome: &Result<TurnOutcome, Stop>,
        mut observation: Value,
    ) {
        let redactor = self.run.redactor();
        let (status, detail, actions) = match outcome {
            Ok(TurnOutcome { checkpoint: Some(reason), actions, .. }) => {
                ("checkpoint", Some(reason), &actions[..])
            }
            Ok(outcome) => ("complete", None, &outcome.actions[..]),
            Err(stop) => (stop.verdict().as_str(), Some(&stop.reason), &[][..]),
        };
        observation["read"] =
            json!(outcome.as_ref().ok().and_then(|outcome| outcome.reading.as_ref()));
        observation["checkpoint"] = json!(detail.filter(|_| status == "checkpoint"));
        let mut event = json!({
            "turn": turn,
            "operation": plan.operation,
            "goal": redactor.text(&plan.goal),
            "reason": redactor.text(&plan.reason),
            "url": if plan.url.is_empty() { observation["url"].clone() } else { json!(redactor.url(&plan.url)) },
            "status": status,
            "detail": detail.map(|detail| redactor.text(detail)),
            "actions": actions,
        });
        self.record.history.push(event.clone());
        event["observation"] = observation;
        self.record.events.push(event);
    }

    async fn follow(&mut self, plan: &Plan, turn: usize) -> Result<TurnOutcome, Stop> {
        match plan.operation {
            Move::Observe | Move::Complete => Ok(TurnOutcome::default()),
            Move::Blocked => {
                Err(Stop::new(Cause::Planner, format!("the planner gave up: {}", plan.reason)))
            }
            Move::Read => {
                let text = self.run.page_text(SCAN_LIMIT).await?;
                let redactor = self.run.redactor();
                let reading =
                    view::reading(&redactor.text(&text), &redactor.text(&plan.query), plan.offset);
                Ok(TurnOutcome { reading: Some(reading), ..TurnOutcome::default() })
            }
            Move::Navigate => {
                let step = Step { url: Some(self.destination(&plan.url)?), ..self.step(turn) };
                let result = self.run_step(&step, turn).await?;
                self.draft(Step { fixtures: TextMap::new(), ..step }, &result).await;
                Ok(TurnOutcome::default())
            }
            Move::Act => self.act(plan, turn).await,
        }
    }

    fn destination(&self, asked: &str) -> Result<String, Stop> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
        };
        let new = Url::parse(asked).ok().filter(|url| self.brief.goal_only && is_plain(url));
        let url = self.record.links.resolve(asked).cloned().or(new).ok_or_else(|| {
            let allowed = match self.brief.goal_only {
                true => "an http or https address without credentials",
                false => "the entry URL or a link that it was shown and the policy allows",
            };
            Stop::new(
                Cause::Planner,
                format!(
                    "the planner asked for {}, which is not {allowed}",
                    self.run.redactor().url(asked)
                ),
            )
        })?;
        Ok(url.as_str().replace('{', "%7B"))
    }

    async fn act(&mut self, plan: &Plan, turn: usize) -> Result<TurnOutcome, Stop> {
        if !plan.inputs.is_empty() && !self.brief.goal_only {
            return Err(Stop::new(
                Cause::Planner,
                "the planner supplied text for a field, which only --goal-only allows; give the values with --fixtures",
            ));
        }
        let mut step = Step { goal: Some(without_placeholders(&plan.goal)), ..self.step(turn) };
        let bare = |key: &str| key.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        for input in &plan.inputs {
            if self.brief.fixtures.keys().all(|key| bare(key) != bare(&input.field)) {
                step.fixtures.insert(input.field.clone(), without_placeholders(&input.value));
            }
        }
        let result = self.run_step(&step, turn).await?;
        let (checkpoint, used) = {
            let mut memory = self.supervision.memory();
            (memory.checkpoint.take(), take(&mut memory.used))
        };
        self.record.is_draft_cut |= checkpoint.is_some() && !result.actions.is_empty();
        if !result.actions.is_empty() {
            step.fixtures.retain(|key, _| used.contains(key));
            self.draft(step, &result).await;
        }
        let actions = result.actions.iter().map(|action| {
            let (operation, target) = (action.operation.as_deref(), action.target.as_deref());
            format!("{} {}", operation.unwrap_or_default(), target.unwrap_or_default())
        });
        let checkpoint = checkpoint.map(|reason| self.run.redactor().text(&reason));
        Ok(TurnOutcome { checkpoint, reading: None, actions: actions.collect() })
    }

    fn step(&self, turn: usize) -> Step {
        Step {
            id: format!("explore.{turn}"),
            fixtures: self.brief.fixtures.clone(),
            ..Step::default()
        }
    }

    async fn run_step(&mut self, step: &Step, turn: usize) -> Result<StepOutcome, Stop> {
        let mut outcome = self.run.run_step(step, Place::Step(turn)).await;
        outcome.stop.take().map_or(Ok(outcome), Err)
    }

    async fn draft(&mut self, step: Step, result: &StepOutcome) {
        if let Some(drafter) = self.record.drafter.as_mut().filter(|_| !self.record.is_draft_cut) {
            drafter.add(self.run, &step, result).await;
        }
    }
}
