//! Runs the turns of an exploration. Each turn observes the page, asks the planner, and carries out
//! the plan if it is allowed.

use std::mem::take;

use serde_json::{Value, json};
use url::Url;

use super::plan::{PlannedOperation, TurnPlan};
use super::planner::Planner;
use super::request::ExploreRequest;
use super::supervisor::SupervisorHooks;
use super::view::{self, Links, SCAN_LIMIT};
use crate::qa::commands::draft::Drafter;
use crate::qa::contract::{Permissions, Place, Step, TextMap};
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::run::{ScenarioRun, StepOutcome};
use crate::support::deadline::Deadline;

/// The planner is shown this many of the latest turns.
const HISTORY_TURNS: usize = 8;
/// A checkpoint tells the planner that a subgoal stalled. This many end the exploration.
const MOST_CHECKPOINTS: usize = 3;

pub(super) struct Exploration<'t> {
    pub request: &'t ExploreRequest,
    pub run: &'t mut ScenarioRun,
    pub planner: &'t mut Planner,
    pub permissions: &'t Permissions,
    pub deadline: &'t Deadline,
    pub supervision: &'t SupervisorHooks,
    pub state: &'t mut ExplorationState,
}

/// What an exploration has collected so far. It has been redacted.
#[derive(Default)]
pub(super) struct ExplorationState {
    pub events: Vec<Value>,
    /// The reason that the planner gave when it declared the goal complete.
    pub conclusion: Option<String>,
    pub drafter: Option<Drafter>,
    /// This is true once a subgoal has stalled halfway. A contract could not repeat the later
    /// steps.
    pub is_draft_cut: bool,
    links: Links,
    history: Vec<Value>,
    checkpoints: usize,
}

/// The result of one turn.
#[derive(Default)]
struct TurnOutcome {
    checkpoint: Option<String>,
    reading: Option<Value>,
    actions: Vec<String>,
}

/// Breaks up each `{{`, so that a planner's text cannot expand to a fixture's value.
fn without_placeholders(text: &str) -> String {
    text.replace("{{", "{ {").replace("{{", "{ {")
}

impl Exploration<'_> {
    /// Runs turns until the planner declares the goal complete, or returns why it could not.
    pub(super) async fn take_turns(&mut self, entry: &Url) -> Result<(), Stop> {
        let variables = self.run_step(&self.step(0), 0).await?.evidence.variables;
        let value = |key: &String| (key.clone(), variables.get(key).unwrap_or_default());
        let fixtures: TextMap = self.request.fixtures.keys().map(value).collect();
        let redactor = self.run.redactor().clone();
        let entry_url = self.state.links.show(entry, &redactor);
        let mut situation = json!({"goal": null, "fixtures": null, "entry_url": entry_url});
        let goal_step = Step { goal: Some(self.request.goal.clone()), ..self.step(0) };
        let mut last = TurnOutcome::default();
        for turn in 1..=self.request.max_turns {
            let page = self.run.observe(None).await?.page;
            // This page may show that a fixture, or a text in the goal, is a password.
            self.run.find_secrets(&goal_step, &page);
            situation["goal"] = json!(redactor.text(&self.request.goal));
            situation["fixtures"] = redactor.json(&json!(fixtures));
            let mut observation =
                view::page(&page, &mut self.state.links, self.permissions, &redactor);
            observation["read"] = json!(last.reading);
            observation["checkpoint"] = json!(last.checkpoint);
            let history =
                &self.state.history[self.state.history.len().saturating_sub(HISTORY_TURNS)..];
            let is_disclosed = self.permissions.policy.model_disclosure.allow_action_history;
            situation["history"] =
                if is_disclosed { redactor.json(&json!(history)) } else { json!([]) };
            situation["turns_left"] = json!(self.request.max_turns - turn);
            situation["observation"] = observation;
            let plan = self.planner.plan(&situation, &redactor, self.deadline).await?;
            let outcome = self.carry_out(&plan, turn).await;
            let mut observation = situation["observation"].take();
            observation["text"] = json!(redactor.text(&page.text));
            self.record_turn(turn, &plan, &outcome, observation);
            last = outcome?;
            if plan.operation == PlannedOperation::Complete {
                self.state.conclusion = Some(self.run.redactor().text(&plan.reason));
                // A last, empty step checks that the page kept to the policy while the planner was
                // answering.
                return self.run_step(&self.step(turn), turn).await.map(drop);
            }
            self.state.checkpoints += usize::from(last.checkpoint.is_some());
            if self.state.checkpoints == MOST_CHECKPOINTS
                && let Some(reason) = &last.checkpoint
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
                self.request.max_turns
            ),
        ))
    }

    fn record_turn(
        &mut self,
        turn: usize,
        plan: &TurnPlan,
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
        observation["checkpoint"] =
            if status == "checkpoint" { json!(detail) } else { Value::Null };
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
        self.state.history.push(event.clone());
        event["observation"] = observation;
        self.state.events.push(event);
    }

    async fn carry_out(&mut self, plan: &TurnPlan, turn: usize) -> Result<TurnOutcome, Stop> {
        match plan.operation {
            PlannedOperation::Observe | PlannedOperation::Complete => Ok(TurnOutcome::default()),
            PlannedOperation::Blocked => {
                Err(Stop::new(Cause::Planner, format!("the planner gave up: {}", plan.reason)))
            }
            PlannedOperation::Read => {
                let text = self.run.page_text(SCAN_LIMIT).await?;
                let redactor = self.run.redactor();
                let reading =
                    view::reading(&redactor.text(&text), &redactor.text(&plan.query), plan.offset);
                Ok(TurnOutcome { reading: Some(reading), ..TurnOutcome::default() })
            }
            PlannedOperation::Navigate => {
                let step = Step { url: Some(self.destination(&plan.url)?), ..self.step(turn) };
                let result = self.run_step(&step, turn).await?;
                self.add_to_draft(Step { fixtures: TextMap::new(), ..step }, &result).await;
                Ok(TurnOutcome::default())
            }
            PlannedOperation::Act => self.act(plan, turn).await,
        }
    }

    fn destination(&self, asked: &str) -> Result<String, Stop> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
        };
        let new = Url::parse(asked).ok().filter(|url| self.request.goal_only && is_plain(url));
        let url = self.state.links.resolve(asked).cloned().or(new).ok_or_else(|| {
            let allowed = if self.request.goal_only {
                "an http or https address without credentials"
            } else {
                "the entry URL or a link that it was shown and the policy allows"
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

    async fn act(&mut self, plan: &TurnPlan, turn: usize) -> Result<TurnOutcome, Stop> {
        if !plan.inputs.is_empty() && !self.request.goal_only {
            return Err(Stop::new(
                Cause::Planner,
                "the planner supplied text for a field, which only --goal-only allows; give the values with --fixtures",
            ));
        }
        let mut step = Step { goal: Some(without_placeholders(&plan.goal)), ..self.step(turn) };
        let normalize = |key: &str| key.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        for input in &plan.inputs {
            if self.request.fixtures.keys().all(|key| normalize(key) != normalize(&input.field)) {
                step.fixtures.insert(input.field.clone(), without_placeholders(&input.value));
            }
        }
        let result = self.run_step(&step, turn).await?;
        let (checkpoint, used) = {
            let mut memory = self.supervision.memory();
            (memory.checkpoint.take(), take(&mut memory.used))
        };
        self.state.is_draft_cut |= checkpoint.is_some() && !result.actions.is_empty();
        if !result.actions.is_empty() {
            step.fixtures.retain(|key, _| used.contains(key));
            self.add_to_draft(step, &result).await;
        }
        let actions = result.actions.iter().map(|action| {
            let operation = action.operation.as_deref().unwrap_or_default();
            let target = action.target.as_deref().unwrap_or_default();
            format!("{operation} {target}")
        });
        let checkpoint = checkpoint.map(|reason| self.run.redactor().text(&reason));
        Ok(TurnOutcome { checkpoint, reading: None, actions: actions.collect() })
    }

    fn step(&self, turn: usize) -> Step {
        Step {
            id: format!("explore.{turn}"),
            fixtures: self.request.fixtures.clone(),
            ..Step::default()
        }
    }

    async fn run_step(&mut self, step: &Step, turn: usize) -> Result<StepOutcome, Stop> {
        let mut outcome = self.run.run_step(step, Place::Step(turn)).await;
        outcome.stop.take().map_or(Ok(outcome), Err)
    }

    async fn add_to_draft(&mut self, step: Step, result: &StepOutcome) {
        if !self.state.is_draft_cut
            && let Some(drafter) = self.state.drafter.as_mut()
        {
            drafter.add(self.run, &step, result).await;
        }
    }
}
