//! Looks at the person's page, and takes their actions through the run, which gathers the evidence.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;

use super::recorded::{Target, control_at};
use crate::qa::browser::{BrowserError, Gesture, ObserveOptions, Person, Spot, Tab, Wait};
use crate::qa::contract::{FileList, Limits, Selector, Step, StepAction, Variables};
use crate::qa::decide::{Choice, Decider, Decision, Remaining, Task};
use crate::qa::judge;
use crate::qa::model::action::Action;
use crate::qa::model::evidence::{Exchange, Resource};
use crate::qa::model::observation::{Control, Node, Observation};
use crate::qa::model::record::{ActionRecord, DecidedBy};
use crate::qa::model::stop::Stop;
use crate::qa::run::{Hooks, ScenarioRun, Sender, StepOutcome, StepPart};
use crate::support::deadline::Deadline;
use crate::support::sync::lock;

const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// The key of the files in the run's own steps.
pub(super) const FILES: &str = "file";

/// Puts one action in the place of the next step's decider.
#[derive(Default)]
pub(super) struct GivenAction(Mutex<Option<(Action, Vec<String>)>>);

impl Hooks for GivenAction {
    fn wrap_decider(&self, decider: Box<dyn Decider>) -> Box<dyn Decider> {
        match lock(&self.0).take() {
            Some((action, mentions)) => Box::new(OneAction { action: Some(action), mentions }),
            None => decider,
        }
    }
}

struct OneAction {
    action: Option<Action>,
    mentions: Vec<String>,
}

#[async_trait]
impl Decider for OneAction {
    fn begin(&mut self, _: Task) {}

    fn mentions(&self) -> Vec<String> {
        self.mentions.clone()
    }

    fn remaining(&self) -> Remaining {
        if self.action.is_some() { Remaining::Something } else { Remaining::Nothing }
    }

    async fn decide(&mut self, _: &Observation, _: &Deadline) -> Decision {
        let act = |action| Decision::Act(Box::new(Choice::of(action, DecidedBy::Builtin)));
        self.action.clone().map_or(Decision::Done, act)
    }

    fn acted(&mut self, _: &Action) {
        self.action = None;
    }
}

pub(super) struct Performer {
    pub run: ScenarioRun,
    pub person: Person,
    given: Arc<GivenAction>,
    /// What the actions of the contract's open step have come to.
    outcome: Option<StepOutcome>,
    /// The texts that the latest look also took as controls.
    mentions: Vec<String>,
    /// What went wrong in the app. A replay would stop there too.
    pub troubles: Vec<Stop>,
    /// The latest of those, until the person has been told.
    pub untold: Option<Stop>,
    /// How many steps the contract has before the open one.
    pub ended_steps: usize,
}

impl Performer {
    /// Loads the first page, and begins to follow the person.
    pub(super) async fn start(mut run: ScenarioRun, given: Arc<GivenAction>) -> Result<Self, Stop> {
        let person = Person::follow(run.browser_context().await?).await?;
        let (outcome, mentions, troubles) = Default::default();
        Ok(Self { run, person, given, outcome, mentions, troubles, untold: None, ended_steps: 0 })
    }

    pub(super) fn run_id(&self) -> &str {
        self.run.run_id()
    }

    pub(super) fn variables(&self) -> Variables {
        Variables::new(self.run_id())
    }

    pub(super) fn tab(&self) -> Result<Tab, Stop> {
        Ok(self.person.context().front_tab()?)
    }

    /// Waits for a page that the person has loaded themselves.
    pub(super) async fn settle(&self) -> Result<(), Stop> {
        let timeout = Limits::default().input_timeout_seconds.duration();
        self.person.context().settle(Wait::Load, timeout).await?;
        Ok(())
    }

    /// Observes the page. Plain text with one of the `mentions` counts as a control.
    pub(super) async fn look(&mut self, mentions: Vec<String>) -> Result<Arc<Observation>, Stop> {
        self.mentions = mentions;
        loop {
            let options = ObserveOptions { mentions: &self.mentions, ..ObserveOptions::default() };
            match self.tab()?.observe(options).await {
                Err(BrowserError::Gone) => tokio::time::sleep(RETRY_PAUSE).await,
                seen => return Ok(Arc::new(seen?.page)),
            }
        }
    }

    /// Observes the page as a run would whose goal names what is at these spots.
    pub(super) async fn look_at(
        &mut self,
        gesture: &Gesture,
        spots: &[&Spot],
    ) -> Result<Arc<Observation>, Stop> {
        let texts = spots.iter().flat_map(|spot| [&spot.text, &spot.column]);
        let mut mentions: Vec<_> = texts.filter(|text| !text.is_empty()).cloned().collect();
        let page = self.look(mentions.clone()).await?;
        let hit =
            spots.iter().filter_map(|it| gesture.nodes(it).find_map(|it| control_at(&page, it)));
        let labels = hit.filter(|it| it.field.is_none()).filter_map(Control::label);
        let known = mentions.len();
        mentions
            .extend(labels.filter(|it| spots.iter().all(|spot| spot.text != *it)).map(Into::into));
        if mentions.len() == known { Ok(page) } else { self.look(mentions).await }
    }

    /// Returns the control, or else the element at `node`, with a selector for it.
    pub(super) async fn target(&self, control: Option<&Control>, node: Node) -> Target {
        let node = control.map_or(node, |control| control.node);
        let selector = async { self.tab().ok()?.selector_of(node, self.run_id()).await.ok()? };
        Target { control: control.cloned(), selector: selector.await, phrase: None }
    }

    /// Takes an action through the run. It fails if the page got none of it.
    pub(super) async fn perform(&mut self, action: Action, sender: Sender) -> Result<(), Stop> {
        self.perform_with(action, sender, [None, None], Vec::new()).await
    }

    /// The selectors make the run observe the action's elements, which may be no controls. `files`
    /// are those of an upload.
    pub(super) async fn perform_with(
        &mut self,
        action: Action,
        sender: Sender,
        [drag, to]: [Option<Selector>; 2],
        files: Vec<String>,
    ) -> Result<(), Stop> {
        let step = Step {
            actions: vec![StepAction { drag, to, ..StepAction::default() }],
            files: files
                .first()
                .map(|_| (FILES.into(), FileList::Several(files.clone())))
                .into_iter()
                .collect(),
            ..self.step()
        };
        *lock(&self.given.0) = Some((action, self.mentions.clone()));
        let part = StepPart { continues: self.outcome.is_some(), sender };
        let outcome = Box::pin(self.run.run_part(&step, part)).await;
        outcome.stop.clone().filter(|_| outcome.actions.is_empty()).map_or(Ok(()), Err)?;
        self.add(outcome);
        Ok(())
    }

    /// Waits for the work of input that was sent after its action had been taken.
    pub(super) async fn catch_up(&mut self) {
        if self.outcome.is_some() {
            let (step, part) = (self.step(), StepPart { continues: true, ..StepPart::default() });
            let outcome = Box::pin(self.run.run_part(&step, part)).await;
            self.add(outcome);
        }
    }

    fn step(&self) -> Step {
        Step { id: (self.ended_steps + 1).to_string(), ..Step::default() }
    }

    fn add(&mut self, mut outcome: StepOutcome) {
        let is_new = |stop: &Stop| self.troubles.iter().all(|known| known.reason != stop.reason);
        let trouble = outcome.stop.take().filter(is_new);
        self.untold = trouble.clone().or(self.untold.take());
        self.troubles.extend(trouble);
        let earlier = self.outcome.take().map(|it| it.actions).unwrap_or_default();
        outcome.actions.splice(..0, earlier);
        let has_written =
            outcome.evidence.traffic.exchanges.iter().any(|it| is_own_write(it, &outcome.actions));
        let last = outcome.actions.len().saturating_sub(1);
        outcome.evidence.writing_actions = has_written.then_some(last).into_iter().collect();
        self.outcome = Some(outcome);
    }

    pub(super) fn has_written(&self) -> bool {
        self.outcome.as_ref().is_some_and(|StepOutcome { evidence, .. }| {
            !evidence.writing_actions.is_empty() || evidence.last_message.is_some()
        })
    }

    /// Returns true if the open step has loaded a page or saved a file.
    pub(super) fn has_loaded(&self, address: &str) -> bool {
        self.outcome.as_ref().is_some_and(|StepOutcome { evidence, .. }| {
            let is_page = |it: &Exchange| {
                it.resource == Resource::Document && address.starts_with(it.url.as_str())
            };
            evidence.traffic.exchanges.iter().any(is_page) || !evidence.traffic.downloads.is_empty()
        })
    }

    /// The next action begins another step.
    pub(super) fn end_step(&mut self) -> Option<StepOutcome> {
        self.outcome.take()
    }
}

/// A poll, a beacon or a call to another site says nothing of what the person did.
fn is_own_write(exchange: &Exchange, actions: &[ActionRecord]) -> bool {
    let mut typed = actions.iter().filter_map(|action| action.text.as_ref());
    judge::is_write(exchange)
        && !exchange.foreign
        && exchange.resource != Resource::Ping
        && (!exchange.lineage.repeats || typed.any(|text| judge::carries_text(exchange, text)))
}
