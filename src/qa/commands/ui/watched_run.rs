//! One run that a person watches: it takes the contract's steps, pauses, and takes their orders.
//!
//! A pause before the first step or at a failure leaves a run the contract's own. Any other pause,
//! and whatever the person does to the page, makes it a run by hand, which never passes and is never
//! the contract's last verdict.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::edit::Typed;
use super::history::Standing;
use super::job::{Order, Pace, Question};
use super::observer::{HeldAction, Observer};
use super::pointing::{Looker, missed_label};
use super::project::Entry;
use super::rows;
use super::state::{Live, Notice, Phase, Ui};
use crate::qa::contract::{Contract, Limits, Place, Step};
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::model::verdict::Verdict;
use crate::qa::report::Report;
use crate::qa::run::{Engine, Hooks, RunOptions, ScenarioRun, StepOutcome, now_ms};
use crate::support::deadline::Deadline;

/// How often a paused run makes sure that Chrome is still there.
const LIVENESS_INTERVAL: Duration = Duration::from_millis(250);
const BY_HAND: &str =
    "things were tried by hand, so this run shows nothing of the contract; run it again";
const PAUSED: &str =
    "the run was paused, which gave the app more time than the contract does; run it again";

pub(super) struct RunRequest {
    pub entry: Entry,
    pub contract: Arc<Contract>,
    /// When the contract was read. The run is dated then, so that any later save makes it outdated.
    pub read_at_ms: u64,
    pub starts_paused: bool,
    pub is_alone: bool,
}

/// Runs the contract, and adds the result to the history.
pub(super) async fn run(
    ui: &Arc<Ui>,
    engine: &Engine,
    request: RunRequest,
    orders: mpsc::UnboundedReceiver<Order>,
    deadline: &Deadline,
) -> Result<(), Stop> {
    let key = request.entry.key.clone();
    let (sender, held) = mpsc::unbounded_channel();
    let observer = Arc::new(Observer::new(ui.clone(), key, sender));
    let pictures = tokio::spawn(observer.clone().keep_taking_pictures());
    let mut watched = WatchedRun {
        ui,
        engine,
        deadline,
        pace: if request.starts_paused { Pace::OneStep } else { Pace::ToTheEnd },
        request,
        observer: observer.clone(),
        orders,
        held,
        put_off: None,
        next: 0,
        tries: 0,
        role: None,
        missed_label: None,
        is_by_hand: false,
        was_paused: false,
        ending: None,
        paused_for: Duration::ZERO,
    };
    let ended = Box::pin(watched.run()).await;
    pictures.abort();
    observer.forget();
    ended
}

struct WatchedRun<'a> {
    ui: &'a Ui,
    engine: &'a Engine,
    deadline: &'a Deadline,
    request: RunRequest,
    observer: Arc<Observer>,
    orders: mpsc::UnboundedReceiver<Order>,
    held: mpsc::UnboundedReceiver<HeldAction>,
    /// An order that came inside a step, and for which that step was left.
    put_off: Option<Order>,
    pace: Pace,
    /// The index of the step to take next.
    next: usize,
    tries: usize,
    /// The role of the latest step, whose page is the one that shows.
    role: Option<String>,
    /// The words of the stopped step's goal that found no control.
    missed_label: Option<String>,
    is_by_hand: bool,
    /// It was paused on its way. A slow app could catch up meanwhile, or a message could go.
    was_paused: bool,
    /// Why it must end before its last step.
    ending: Option<Stop>,
    paused_for: Duration,
}

impl WatchedRun<'_> {
    async fn run(&mut self) -> Result<(), Stop> {
        let mut run = self.open().await?;
        if self.request.starts_paused {
            // The first step is judged on the load of its page too. So this load is only for the
            // person to see, and unless they use the page, the steps get a run of their own.
            if let Ok(view) = Box::pin(run.view()).await {
                self.observer.note_page(view);
                Box::pin(self.pause(&mut run, Phase::BetweenSteps)).await;
            }
            if !self.is_by_hand && self.ending.is_none() {
                drop(run);
                run = self.open().await?;
            }
        }
        Box::pin(self.take_steps(&mut run)).await;
        Box::pin(self.finish(run)).await;
        Ok(())
    }

    async fn open(&mut self) -> Result<ScenarioRun, Stop> {
        self.observer.forget();
        self.paused_for = Duration::ZERO;
        self.ui.change(|state| {
            let key = self.request.entry.key.clone();
            let started_at_ms = self.request.read_at_ms;
            state.live.get_or_insert(Live { key, started_at_ms, ..Live::default() });
            state.doing = "Starting Chrome".to_owned();
        });
        self.show_outline();
        self.show(Phase::Running);
        let observer = self.observer.clone();
        let options = RunOptions {
            hooks: self.observer.clone(),
            listener: Some(Arc::new(move |_, event| observer.note_event(event))),
            // A `saved` that is tried later needs to know what the steps entered.
            keeps_evidence: true,
            is_interactive: true,
            ..RunOptions::new(self.request.contract.clone())
        };
        self.engine.open(options, self.deadline).await
    }

    fn has_had_help(&self) -> bool {
        self.is_by_hand || self.was_paused
    }

    fn show_outline(&self) {
        let outline = rows::outline(&self.request.contract, &self.ui.project());
        self.ui.change_live(|live| live.outline = outline);
    }

    fn show(&self, phase: Phase) {
        self.ui.change_live(|live| {
            live.phase = phase;
            live.next = self.next;
            live.is_by_hand = self.has_had_help();
        });
    }

    async fn take_steps(&mut self, run: &mut ScenarioRun) {
        while self.ending.is_none() && (self.is_by_hand || run.has_gone_well()) {
            let steps = &self.request.contract.scenario.steps;
            let Some(step) = steps.get(self.next).cloned() else { return };
            self.show(Phase::Running);
            let outcome = Box::pin(self.take_step(run, &step)).await;
            let so_far = run.report_so_far();
            self.observer.show_steps(&so_far);
            self.missed_label = outcome.as_ref().and_then(|it| missed_label(&step, it));
            let Some(outcome) = outcome else {
                Box::pin(self.pause(run, Phase::BetweenSteps)).await;
                continue;
            };
            self.next += 1;
            if outcome.stop.is_some() || !(self.is_by_hand || run.has_gone_well()) {
                if !self.should_stay_open(outcome.stop.as_ref()) {
                    return;
                }
                self.note_failure(so_far);
                Box::pin(self.pause(run, Phase::AtFailure)).await;
            } else if self.pace != Pace::ToTheEnd && self.ending.is_none() {
                self.was_paused = true;
                Box::pin(self.pause(run, Phase::BetweenSteps)).await;
            }
        }
    }

    /// Returns `None` if the step was left before one of its actions.
    async fn take_step(&mut self, run: &mut ScenarioRun, step: &Step) -> Option<StepOutcome> {
        let mut work = Box::pin(run.run_step(step, Place::Step(self.next)));
        let mut released = None;
        self.role.clone_from(&step.role);
        loop {
            self.observer.hold_actions(self.pace == Pace::OneAction && self.ending.is_none());
            tokio::select! {
                biased;
                Some(order) = self.orders.recv() => self.note_while_running(order),
                outcome = &mut work => return Some(outcome),
                Some((action, release)) = self.held.recv() => {
                    // An action that meets an obstacle is tried again, with no further pause.
                    let is_new = released.replace(action) != Some(action);
                    if is_new && self.pace == Pace::OneAction && !self.pause_before_action().await {
                        return None;
                    }
                    let _ = release.send(());
                }
            }
        }
    }

    fn note_while_running(&mut self, order: Order) {
        match order {
            Order::Go(pace) => self.pace = pace,
            Order::Stop => self.ending = Some(stopped()),
            Order::Retry(_, reply) | Order::Try(_, reply) | Order::Look(_, reply) => {
                let _ = reply.send(Err(anyhow!("the run is going on; pause it first")));
            }
        }
    }

    /// Returns true if the action is to be sent.
    async fn pause_before_action(&mut self) -> bool {
        let doing = format!("About to {}", self.observer.decided());
        self.was_paused = true;
        loop {
            match self.wait_for_order(Phase::BeforeAction, &doing).await {
                Order::Go(pace) => {
                    self.pace = pace;
                    self.show(Phase::Running);
                    return true;
                }
                Order::Retry(_, reply) => drop(reply.send(Err(anyhow!("no step has stopped")))),
                Order::Try(text, reply) if self.read_step(&text).is_err() => {
                    let _ = reply.send(self.read_step(&text).map(|_| Value::Null));
                }
                order @ (Order::Try(..) | Order::Stop | Order::Look(..)) => {
                    self.put_off = Some(order);
                    return false;
                }
            }
        }
    }

    /// Takes orders between two steps, until one lets the run go on or end.
    async fn pause(&mut self, run: &mut ScenarioRun, phase: Phase) {
        self.observer.hold_actions(false);
        while self.ending.is_none() {
            let order = match self.put_off.take() {
                Some(order) => order,
                None => self.wait_for_order(phase, "").await,
            };
            match order {
                Order::Go(pace) => {
                    let has_steps_left = self.next < self.request.contract.scenario.steps.len();
                    self.is_by_hand |= phase == Phase::AtFailure && has_steps_left;
                    self.pace = pace;
                    return;
                }
                Order::Stop => drop(self.ending.get_or_insert_with(stopped)),
                Order::Try(text, reply) => drop(reply.send(self.try_step(run, &text).await)),
                Order::Retry(text, reply) => {
                    let prepared = self.prepare_retry(text.as_deref(), phase);
                    let is_ready = prepared.is_ok();
                    let _ = reply.send(prepared.map(|()| Value::Null));
                    if is_ready {
                        return;
                    }
                }
                Order::Look(..) => {}
            }
        }
    }

    /// Answers questions about the page, and returns the first order that is none.
    async fn wait_for_order(&mut self, phase: Phase, doing: &str) -> Order {
        let began = Instant::now();
        self.observer.take_picture().await;
        self.ui.change(|state| doing.clone_into(&mut state.doing));
        self.show(phase);
        let order = loop {
            let order = tokio::time::timeout(LIVENESS_INTERVAL, self.orders.recv()).await;
            let usable = self.observer.view().map_or(Ok(()), |view| view.ensure_usable());
            if let Err(stop) = usable.and(self.deadline.check().map_err(Stop::from)) {
                if stop.cause == Cause::Browser {
                    let text = format!("The paused run has ended: {stop}");
                    let notice = Notice { text, is_problem: true, key: None };
                    self.ui.change(|state| state.notice = Some(notice));
                }
                self.ending = Some(stop);
                break Order::Stop;
            }
            match order {
                Ok(Some(Order::Look(question, reply))) => {
                    let _ = reply.send(Box::pin(self.look(question, phase)).await);
                    self.show(phase);
                }
                Ok(order) => break order.unwrap_or(Order::Stop),
                Err(_) => {}
            }
        };
        self.paused_for += began.elapsed();
        order
    }

    async fn look(&mut self, question: Question, phase: Phase) -> anyhow::Result<Value> {
        let view = self.observer.view().ok_or_else(|| anyhow!("the run has no page yet"))?;
        let seen = match phase {
            Phase::BeforeAction => self.observer.last_observation(),
            _ => view.observe().await?,
        };
        let run_id = self.observer.run_id();
        let missed_label = self.missed_label.as_deref();
        let looker = Looker { view: &view, seen: &seen, run_id: &run_id, missed_label };
        // A page may load more as it is scrolled, which a later check could find.
        let scrolls = looker.scrolls_for(question);
        self.is_by_hand |= scrolls;
        let answer = looker.answer(question).await;
        if scrolls {
            self.observer.take_picture().await;
        }
        answer
    }

    fn read_step(&self, text: &str) -> anyhow::Result<Step> {
        let written = Typed::read(text)?.into_step().to_string();
        let step = self.request.contract.further_step(&written).map_err(|problems| {
            let errors = problems.located().filter(|problem| !problem.is_warning);
            anyhow!(errors.map(|it| it.message.to_owned()).collect::<Vec<_>>().join("; "))
        })?;
        let names_file = !step.files.is_empty() || step.included.is_some();
        ensure!(!names_file, "a step that names a file cannot be tried; put it into the contract");
        Ok(step)
    }

    async fn try_step(&mut self, run: &mut ScenarioRun, text: &str) -> anyhow::Result<Value> {
        let mut step = self.read_step(text)?;
        self.is_by_hand = true;
        self.tries += 1;
        step.id = format!("try-{}", self.tries);
        // It is tried on the page that the person sees.
        step.role = step.role.or(self.role.take());
        self.role.clone_from(&step.role);
        let place = Place::Step(self.request.contract.scenario.steps.len() + self.tries);
        self.show(Phase::Trying);
        let outcome = Box::pin(run.run_step(&step, place)).await;
        self.observer.show_steps(&run.report_so_far());
        let verdict = outcome.stop.as_ref().map_or(Verdict::Pass, Stop::verdict);
        Ok(json!({ "verdict": verdict, "note": outcome.stop.map(|stop| stop.reason) }))
    }

    fn prepare_retry(&mut self, text: Option<&str>, phase: Phase) -> anyhow::Result<()> {
        ensure!(phase == Phase::AtFailure, "no step has stopped");
        let contract = self.ui.project().load(&self.request.entry, text)?;
        self.engine.admit(&contract)?;
        self.request.contract = Arc::new(contract);
        self.show_outline();
        self.is_by_hand = true;
        self.next = self.next.saturating_sub(1);
        self.pace = Pace::OneStep;
        Ok(())
    }

    fn should_stay_open(&self, stop: Option<&Stop>) -> bool {
        let has_no_page = [Cause::Browser, Cause::PageLoad, Cause::Interrupted];
        let is_wanted = self.request.is_alone && self.ui.read(|state| state.options.stays_open);
        (is_wanted || self.pace != Pace::ToTheEnd)
            && self.ending.is_none()
            && self.observer.view().is_some()
            && stop.is_none_or(|stop| !has_no_page.contains(&stop.cause))
    }

    /// Gives the contract its verdict now, since what the person does next is no part of it.
    fn note_failure(&self, mut report: Report) {
        let stopped = report.steps.iter().find(|step| !step.status.is_success());
        let Some(step) = stopped.filter(|_| !self.has_had_help()).cloned() else { return };
        (report.verdict, report.cause, report.note) = (step.status, step.cause, step.note);
        report.exit = report.verdict.exit_code();
        report.completed_at_ms = now_ms();
        report.session_stats.duration_ms = now_ms().saturating_sub(report.started_at_ms);
        self.add_to_history(report, Standing::Counts);
    }

    async fn finish(&mut self, mut run: ScenarioRun) {
        self.observer.hold_actions(false);
        self.show(Phase::Ending);
        self.observer.take_picture().await;
        let has_steps_left = self.next < self.request.contract.scenario.steps.len();
        match self.ending.take() {
            Some(stop) if has_steps_left || stop.cause != Cause::Interrupted => {
                run.stop("stopped", stop);
            }
            _ => {}
        }
        if self.has_had_help() {
            let reason = if self.is_by_hand { BY_HAND } else { PAUSED };
            run.stop("by-hand", Stop::new(Cause::MissingEvidence, reason));
        }
        let limits = run.contract().scenario.limits;
        let mut report = Box::pin(run.finish()).await.report;
        enforce(limits, &mut report);
        if report.cause == Some(Cause::PageLoad) && report.session_stats.actions == 0 {
            // The picture is that of an empty tab.
            self.ui.change(|state| state.picture = None);
        }
        let standing = match report.cause {
            Some(Cause::Interrupted) if !self.is_by_hand => Standing::Stopped,
            _ if self.has_had_help() => Standing::ByHand,
            _ => Standing::Counts,
        };
        self.add_to_history(report, standing);
    }

    fn add_to_history(&self, mut report: Report, standing: Standing) {
        let not_taken = self.request.contract.scenario.steps.iter().skip(self.next);
        report.steps_not_run.splice(..0, not_taken.map(|step| step.id.clone()));
        report.started_at_ms = self.request.read_at_ms;
        let stats = &mut report.session_stats;
        stats.duration_ms = stats.duration_ms.saturating_sub(self.paused_for.as_millis() as u64);
        self.ui.change(|state| state.runs.add(&self.request.entry.key, report, standing));
    }
}

fn stopped() -> Stop {
    Stop::new(Cause::Interrupted, "the run was stopped before its last step")
}

/// A run that can pause has no limits of its own, and must not pass where `jev-qa run` would not.
fn enforce(limits: Limits, report: &mut Report) {
    let took = Duration::from_millis(report.session_stats.duration_ms);
    let actions = report.session_stats.actions;
    let (cause, note) = if actions > limits.max_actions as usize {
        let most = limits.max_actions;
        (Cause::ActionLimit, format!("it took {actions} actions, and limits.max_actions is {most}"))
    } else if took > limits.max_seconds.duration() {
        let (took, most) = (took.as_secs_f64(), limits.max_seconds.0);
        (Cause::TimeLimit, format!("it took {took:.1} s, and limits.max_seconds is {most}"))
    } else {
        return;
    };
    if report.verdict.is_success() {
        report.verdict = cause.verdict();
        report.exit = report.verdict.exit_code();
        report.cause = Some(cause);
        report.note = Some(note + "; raise the limit, or split the scenario");
    }
}
