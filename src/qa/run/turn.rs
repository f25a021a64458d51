//! One step, from its set-up to its entry in the report.

use std::sync::Arc;

use indexmap::IndexMap;
use tokio::time::Instant;
use url::Url;

use super::checks::{Check, Subject};
use super::doubts::SeenMessage;
use super::journey::StepEvidence;
use super::late_checks::LateCheck;
use super::pursue::Pursuit;
use super::screenshots::Moment;
use super::window::{Input, Window, WindowTraffic};
use super::{Journey, record, stubs};
use crate::qa::browser::{Context, LogPosition, StepRules};
use crate::qa::contract::{self, Part, Place, Step, TrafficCheck, Variables};
use crate::qa::judge::Outcome;
use crate::qa::model::evidence::Traffic;
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::StepResult;
use crate::support::secret::Secret;

pub(super) struct Turn<'j, 'a> {
    pub journey: &'j mut Journey<'a>,
    pub step: &'j Step,
    pub place: Place,
    pub context: Arc<Context>,
    pub variables: Variables,
    /// The step's secrets, and its fixtures that count as such, by key.
    pub secrets: IndexMap<String, Secret>,
    /// Where the log stood when this role's last step ended.
    since: LogPosition,
    pub window: Window,
    /// The step has begun a window of its own.
    has_opened: bool,
    /// Where that window ended, and then the reload that ended it.
    closed: Option<LogPosition>,
    pub reloaded: Option<LogPosition>,
    pub seen_messages: Vec<SeenMessage>,
    pub pursuit: Pursuit,
    pub checks: Vec<Check>,
    pub result: StepResult,
    /// An earlier step failed late, before this one sent anything.
    is_preempted: bool,
}

impl<'j, 'a> Turn<'j, 'a> {
    /// `None` if an earlier step failed late, so that this one did nothing.
    pub(super) async fn take(
        journey: &'j mut Journey<'a>,
        step: &'j Step,
        place: Place,
    ) -> Option<StepResult> {
        let began = Instant::now();
        let blank = StepResult {
            id: step.id.clone(),
            goal: step.goal.clone(),
            line: journey.contract.line_of(place, Part::Step),
            cleanup: place.is_cleanup(),
            ..StepResult::default()
        };
        let mut result = match Turn::prepare(journey, step, place, blank.clone()).await {
            Ok(turn) => turn.play().await?,
            Err(stop) => StepResult { status: stop.verdict(), note: Some(stop.reason), ..blank },
        };
        result.duration_ms = record::milliseconds(began.elapsed());
        Some(record::redacted(result, &journey.redactor))
    }

    pub(super) async fn prepare(
        journey: &'j mut Journey<'a>,
        step: &'j Step,
        place: Place,
        result: StepResult,
    ) -> Result<Self, Stop> {
        let mut variables = journey.variables.for_step(step)?;
        journey.keep_secrets_of(step, &Default::default());
        let mut secrets = IndexMap::new();
        for (key, name) in &step.secrets {
            let secret = journey.read_secret(name)?;
            variables.add_secret(key, secret.clone());
            secrets.insert(key.clone(), secret);
        }
        for key in step.fixtures.keys() {
            if journey.redactor.is_secret_name(key) {
                let secret = Secret::new(variables.get(key).unwrap_or_default());
                journey.keep_secret(&secret);
                secrets.insert(key.clone(), secret);
            }
        }
        let seat = journey.seat(&step.role).await?;
        let (context, since) = (seat.context.clone(), seat.last_end);
        let only_checks = step.goal.is_none()
            && step.url.is_none()
            && step.request.is_none()
            && step.role.is_none();
        let window = if only_checks { seat.window.clone() } else { seat.window.next(since) };
        Ok(Self {
            journey,
            step,
            place,
            context,
            variables,
            secrets,
            since,
            window,
            has_opened: false,
            closed: None,
            reloaded: None,
            seen_messages: Vec::new(),
            pursuit: Pursuit::default(),
            checks: Vec::new(),
            result,
            is_preempted: false,
        })
    }

    async fn play(mut self) -> Option<StepResult> {
        let played = Box::pin(self.act_and_check()).await;
        let played = played.and_then(|()| self.journey.check(&self.context, "ending the step"));
        if self.is_preempted {
            return None;
        }
        (self.result.status, self.result.note) = match played {
            Ok(()) => self.verdict(),
            Err(stop) => (stop.verdict(), Some(stop.reason)),
        };
        self.report_checks();
        self.shoot(Moment::End(self.result.status)).await;
        self.hand_over();
        Some(self.result)
    }

    async fn act_and_check(&mut self) -> Result<(), Stop> {
        self.set_rules()?;
        self.journey.expect_requests(&self.expanded_checks());
        self.arrive().await?;
        if !self.all_held() {
            return Ok(());
        }
        if self.step.goal.is_some()
            && let Err(stop) = Box::pin(self.pursue()).await
        {
            // What went wrong for good is a better answer than what could not be done after it.
            return if self.pursuit.is_stuck && self.has_broken_traffic() {
                Ok(())
            } else {
                Err(stop)
            };
        }
        Box::pin(self.verify()).await?;
        if self.all_held() {
            Box::pin(self.verify_afresh()).await?;
        }
        Ok(())
    }

    fn set_rules(&self) -> Result<(), Stop> {
        let faults = self.journey.faults.as_ref();
        let fault = faults.and_then(|faults| faults.interference(self.place, &self.variables));
        let reads_bodies = |check: contract::Check| {
            check.as_traffic().is_some_and(TrafficCheck::needs_read_bodies)
        };
        self.context.set_rules(StepRules {
            request_rules: fault
                .into_iter()
                .chain(stubs::of(self.step, &self.variables)?)
                .collect(),
            dialog: self.variables.fill(&self.step.dialog)?,
            keeps_read_bodies: self.journey.traces.is_some()
                || self.step.checks().any(reads_bodies),
            background: self.journey.contract.scenario.background.clone(),
        });
        Ok(())
    }

    /// Loads the first page if this role has none, makes the step's `request`, and goes to its `url`.
    async fn arrive(&mut self) -> Result<(), Stop> {
        let (step, contract) = (self.step, self.journey.contract);
        let had_page = std::mem::replace(&mut self.journey.seats[&step.role].has_page, true);
        let skips_start = step.url.is_some() && step.request.is_none() && step.role.is_some();
        if step.url.is_some() {
            let rounds = self.journey.rounds_with_counted_writes(&self.context);
            self.journey.run_timers_early(&self.context, &rounds).await?;
        }
        if !had_page && !skips_start {
            self.go(&contract.start_url).await?;
            self.shoot(Moment::Initial).await;
        }
        if let Some(call) = &step.request {
            self.open_window()?;
            self.call_api(call).await?;
        }
        if let Some(url) = step.url.as_ref().filter(|_| self.all_held()) {
            self.go(&contract
                .url(None, &self.variables.expand_url(url)?)
                .map_err(Stop::blocked)?)
                .await?;
            self.shoot(Moment::Initial).await;
        }
        Ok(())
    }

    async fn go(&mut self, url: &Url) -> Result<(), Stop> {
        self.open_window()?;
        self.window.asked_for = Some(url.clone());
        self.journey.load(&self.context, url).await
    }

    /// Called before anything that the app could answer. The steps before are checked once more.
    fn open_window(&mut self) -> Result<(), Stop> {
        if !std::mem::replace(&mut self.has_opened, true) {
            self.window = self.window.next(self.context.position());
            self.journey.close_windows(&self.context, self.window.from);
            self.is_preempted = !self.journey.recheck_steps() && !self.result.cleanup;
        }
        match self.is_preempted {
            true => Err(Stop::blocked("an earlier step failed")),
            false => Ok(()),
        }
    }

    /// Called before the step's first action.
    pub(super) fn begin_input(&mut self) -> Result<(), Stop> {
        self.open_window()?;
        let input = Input { mark: self.context.position(), round: self.context.begin_input() };
        (self.window.input, self.window.asked_for) = (Some(input), None);
        Ok(())
    }

    /// Nothing later belongs to this window.
    pub(super) fn close_window(&mut self) {
        let end = self.context.position();
        self.closed = Some(end);
        self.journey.close_windows(&self.context, end);
    }

    fn end(&self) -> LogPosition {
        self.closed.unwrap_or(self.context.position())
    }

    pub(super) fn traffic(&self) -> Traffic {
        self.context.traffic(self.window.from, self.end())
    }

    pub(super) fn window_traffic(&self) -> WindowTraffic {
        self.window.traffic(&self.context, self.end())
    }

    /// What the window's input led to.
    pub(super) fn caused(&self) -> Traffic {
        self.window.caused(&self.context, self.end())
    }

    /// The step's assertions, but for those whose placeholders have no value yet.
    pub(super) fn expanded_checks(&self) -> Vec<contract::Check> {
        self.step.checks().filter_map(|it| self.variables.fill(&it).ok()).collect()
    }

    pub(super) fn warn(&mut self, warning: &str) {
        self.journey.warn(&format!("{}: {warning}", self.step.id));
    }

    pub(super) fn all_held(&self) -> bool {
        self.checks.iter().all(|check| check.judgement.outcome == Outcome::Passed)
    }

    /// Gives the journey what outlives the step.
    fn hand_over(&mut self) {
        let (to, end) = (self.end(), self.context.position());
        let own_from = if self.has_opened { self.window.from } else { self.since };
        let traffic = self.context.traffic(own_from, to);
        let everything = self.context.all_traffic(self.since, end);
        record::add_evidence(&mut self.result, &everything, &self.journey.redactor);
        self.result.dialogs = self.context.take_dialogs();
        for warning in record::stub_warnings(&traffic) {
            self.warn(&warning);
        }
        self.claim_effects(&everything);
        if self.result.status.is_success() {
            self.journey.late_checks.push(LateCheck {
                step: self.step.clone(),
                result: self.journey.report.steps.len(),
                context: self.context.clone(),
                variables: self.variables.clone(),
                window: self.window.clone(),
                has_input: self.has_opened,
                closed: self.closed,
                reloaded: self.reloaded,
                expected_later: Vec::new(),
            });
        }
        let mut window = self.window.clone();
        window.earlier_checks.extend(self.expanded_checks());
        if self.reloaded.is_some() {
            window.asked_for = Some(self.journey.contract.start_url.clone());
            window.earlier_checks.clear();
        }
        let seat = &mut self.journey.seats[&self.step.role];
        seat.has_had_input |= window.input.is_some();
        (seat.last_end, seat.window) = (end, window);
        if let Some(traces) = &mut self.journey.traces {
            traces.push(StepEvidence {
                traffic,
                reads: self.context.all_traffic(to, end),
                writing_actions: self.pursuit.writing_actions(&self.context, to),
                variables: self.variables.clone(),
            });
        }
    }

    fn verdict(&self) -> (Verdict, Option<String>) {
        let worst = self.checks.iter().rev().max_by_key(|check| check.judgement.outcome);
        let Some(worst) = worst.filter(|check| check.judgement.outcome != Outcome::Passed) else {
            return (self.journey.success(), None);
        };
        let verdict = if worst.judgement.outcome == Outcome::Unknown {
            Verdict::Blocked
        } else {
            Verdict::Fail
        };
        let note = worst.explain(self.step);
        match self.journey.withheld_write.as_ref().filter(|_| worst.subject != Subject::Failure) {
            Some(write) if verdict == Verdict::Fail => (
                Verdict::Blocked,
                Some(format!(
                    "{note}; but {write}, which waited on a timer when the runner left its page, \
                     was never sent; to wait for it, give the step that leads to it a `network` check"
                )),
            ),
            _ => (verdict, Some(note)),
        }
    }
}
