//! A session's Chrome and app, and the one run that it takes its steps in.

use std::sync::{Arc, Mutex};

use super::inputs::{InputHooks, SentInputs};
use crate::qa::contract::{Contract, Place, Step};
use crate::qa::model::event::{RunEvent, TimedEvent};
use crate::qa::model::stop::Stop;
use crate::qa::report::{self, StepResult};
use crate::qa::run::{
    Engine, Listener, RunOptions, ScenarioRun, ScreenshotChoice, Settings, StepOutcome,
};
use crate::support::deadline::Deadline;
use crate::support::sync::lock;

pub(super) struct LiveRun {
    engine: Engine,
    pub run: ScenarioRun,
    inputs: Arc<InputHooks>,
    /// The events of the latest step.
    events: Arc<Mutex<Vec<TimedEvent>>>,
    /// Why steps that had gone well no longer hold.
    revisions: Arc<Mutex<Vec<String>>>,
    steps: usize,
}

/// All that is known of a step that has ended.
pub(super) struct TakenStep {
    pub outcome: StepOutcome,
    pub sent: SentInputs,
    pub result: StepResult,
    pub warnings: Vec<String>,
}

impl LiveRun {
    /// Starts the app, unless it is running, and Chrome. No page is loaded yet.
    pub(super) async fn start(
        contract: Contract,
        settings: &Settings,
        progress: Option<Listener>,
        lifetime: &Deadline,
    ) -> Result<Self, Stop> {
        let settings = Settings { screenshots: ScreenshotChoice::Never, ..settings.clone() };
        let mut engine = Engine::new(&settings)?;
        let contract = Arc::new(contract);
        engine.admit(&contract)?;
        engine.start_app(std::slice::from_ref(&contract), lifetime).await?;

        let inputs = Arc::<InputHooks>::default();
        let events = Arc::<Mutex<Vec<TimedEvent>>>::default();
        let revisions = Arc::<Mutex<Vec<String>>>::default();
        let (all, revised) = (events.clone(), revisions.clone());
        let listener = move |name: &str, event: &RunEvent| {
            progress.iter().for_each(|progress| progress(name, event));
            match event {
                RunEvent::StepRevised { ending, .. } => lock(&revised).extend(ending.note.clone()),
                _ => lock(&all).push(TimedEvent { at_ms: 0, event: event.clone() }),
            }
        };
        let options = RunOptions {
            hooks: inputs.clone(),
            listener: Some(Arc::new(listener)),
            keeps_evidence: true,
            is_interactive: true,
            ..RunOptions::new(contract)
        };
        match engine.open(options, lifetime).await {
            Ok(run) => {
                run.redactor().add_secrets_of(&settings.decider.hidden);
                Ok(Self { engine, run, inputs, events, revisions, steps: 0 })
            }
            Err(stop) => {
                engine.close().await;
                Err(stop)
            }
        }
    }

    pub(super) fn next_place(&mut self) -> Place {
        self.steps += 1;
        Place::Step(self.steps - 1)
    }

    pub(super) async fn take(&mut self, step: &Step) -> TakenStep {
        lock(&self.events).clear();
        self.inputs.take();
        let place = self.next_place();
        let outcome = self.run.run_step(step, place).await;
        let mut report = report::fold(&std::mem::take(&mut *lock(&self.events)));
        let result = report.steps.pop().unwrap_or_default();
        TakenStep { outcome, sent: self.inputs.take(), result, warnings: report.warnings }
    }

    /// Returns why earlier steps no longer hold, as far as that has not been returned before.
    pub(super) fn late_failures(&mut self) -> Vec<String> {
        self.run.review_steps();
        std::mem::take(&mut lock(&self.revisions))
    }

    /// Returns the last of the late failures, and the records that the run may have left.
    pub(super) async fn close(self) -> (Vec<String>, Vec<String>) {
        let report = Box::pin(self.run.finish()).await.report;
        self.engine.close().await;
        let failures = std::mem::take(&mut *lock(&self.revisions));
        (failures, report.left_behind)
    }
}
