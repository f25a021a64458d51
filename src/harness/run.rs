//! One task under way: its budget, its record, and what an author may know of it.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::checkpoint::Owner;
use super::event::{CheckResult, Event, Record, Spend, Status, Usage};
use super::gate::Baseline;
use super::journal::Journal;
use super::sensitivity::Tier;
use super::session::{Conversation, Core, new_id};
use super::state::{Chunk, Kind};
use super::tools::{Effect, ToolRecord, ToolSpec};
use super::{guards, lock};
use crate::jev::Client;
use crate::support::deadline::{Deadline, Stopped};

pub(super) const WITHHELD: &str = "[withheld: too sensitive for this model]";

/// Why a run ends.
#[derive(Debug, Clone)]
pub(crate) struct Halt {
    pub(crate) status: Status,
    pub(crate) reason: String,
}

impl Halt {
    pub(crate) fn new(status: Status, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into() }
    }
}

impl From<Stopped> for Halt {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::Cancelled => Self::new(Status::Cancelled, "interrupted"),
            Stopped::TimedOut => Self::new(Status::Limited, "out of time; --timeout allows more"),
        }
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast_ref::<Stopped>() {
            Some(stopped) => (*stopped).into(),
            None => Self::new(Status::Error, format!("{error:#}")),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) core: Arc<Core>,
    pub(crate) deadline: Deadline,
    pub(super) conversation: Arc<Conversation>,
    pub(super) is_delegated: bool,
    pub(super) shared: Arc<Shared>,
    state: Arc<Mutex<State>>,
}

/// What a run shares with its sub-agents.
pub(super) struct Shared {
    id: String,
    jev: Client,
    pub(super) started: Instant,
    pub(super) journal: Mutex<Option<Journal>>,
    pub(super) llm: Mutex<Spend>,
    pub(super) advice: Mutex<AdviceTally>,
    pub(super) baseline: Mutex<Arc<Baseline>>,
    /// Present from the run's first checkpoint to its end.
    pub(super) owner: Mutex<Option<Owner>>,
}

#[derive(Default)]
pub(super) struct AdviceTally {
    pub(super) questions: u64,
    pub(super) failures_in_a_row: u32,
    pub(super) triages: u32,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) turn: u32,
    pub(super) goal: String,
    /// The conversation's turn at which this run began.
    pub(super) first_turn: u32,
    pub(super) records: Vec<ToolRecord>,
    pub(super) checks: Vec<CheckResult>,
    pub(super) timings_ms: Vec<u64>,
    pub(super) answer: Option<String>,
    /// Advice on skills, shown with each request and never stored.
    pub(super) skill_advice: String,
    /// The tier of what the author last saw. What it writes may repeat any of that.
    pub(super) taint: Tier,
}

impl Run {
    pub(super) fn new(core: &Arc<Core>, goal: &str, deadline: &Deadline) -> Self {
        let conversation = core.controls().conversation.clone();
        let shared = Shared {
            id: new_id(),
            jev: core.jev.with_fresh_usage(),
            started: Instant::now(),
            journal: Mutex::default(),
            llm: Mutex::default(),
            advice: Mutex::default(),
            baseline: Mutex::default(),
            owner: Mutex::default(),
        };
        let first_turn = conversation.turn() + 1;
        let state = State { goal: core.clean(goal.trim()), first_turn, ..State::default() };
        Self {
            core: core.clone(),
            deadline: deadline.within(Duration::from_secs(core.settings.session.timeout_seconds)),
            conversation,
            is_delegated: false,
            shared: Arc::new(shared),
            state: Arc::new(Mutex::new(state)),
        }
    }

    /// A read-only run with a history of its own, on this one's budget.
    pub(super) fn delegate(&self, goal: &str) -> Self {
        let state = State { goal: goal.to_owned(), taint: self.taint(), ..State::default() };
        Self {
            conversation: Arc::new(Conversation::new()),
            is_delegated: true,
            state: Arc::new(Mutex::new(state)),
            ..self.clone()
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(super) fn baseline(&self) -> Arc<Baseline> {
        lock(&self.shared.baseline).clone()
    }

    pub(crate) fn id(&self) -> &str {
        &self.shared.id
    }

    pub(crate) fn turn(&self) -> u32 {
        self.state().turn
    }

    /// The task, with every update to it.
    pub(crate) fn goal(&self) -> String {
        self.state().goal.clone()
    }

    /// The tasks of this session's earlier runs, oldest first.
    pub(crate) fn earlier_goals(&self) -> Vec<String> {
        let runs = self.core.store.runs(Some(&self.conversation.id)).unwrap_or_default();
        runs.into_iter().filter(|run| run.id != self.id()).map(|run| run.goal).collect()
    }

    pub(crate) fn plan(&self) -> String {
        lock(&self.conversation.plan).0.clone()
    }

    /// This run's tool calls, without whatever Jev may not see.
    pub(crate) fn history(&self) -> Vec<ToolRecord> {
        let (mut records, clearance) = (self.state().records.clone(), self.jev_clearance());
        for record in records.iter_mut().filter(|record| record.tier > clearance) {
            (record.subject, record.output) = (WITHHELD.into(), WITHHELD.into());
            record.arguments = serde_json::json!({});
            record.changes.clear();
        }
        records
    }

    /// Every tool that this run may use.
    pub(super) fn tools(&self) -> Vec<Arc<ToolSpec>> {
        let mut tools = self.core.tools.specs();
        tools.retain(|tool| {
            !self.is_delegated || tool.effect == Effect::Read && !tool.is_for_lead()
        });
        tools
    }

    /// The tools that the loop guards leave for this turn.
    pub(crate) fn offered(&self) -> Vec<Arc<ToolSpec>> {
        let (mut tools, state) = (self.tools(), self.state());
        tools.retain(|tool| guards::offers(&state.records, &tool.name));
        tools
    }

    /// Requests through this client count against the run's budget.
    pub(crate) fn jev(&self) -> &Client {
        &self.shared.jev
    }

    pub(super) fn jev_clearance(&self) -> Tier {
        let settings = &self.core.settings;
        settings
            .jev
            .trust
            .clearance([self.jev().model(), "jev"], &settings.security.custom_excludes)
    }

    pub(super) fn usage(&self) -> Usage {
        let totals = self.jev().usage();
        let jev = Spend {
            requests: u32::try_from(totals.requests).unwrap_or(u32::MAX),
            questions: lock(&self.shared.advice).questions,
            input_tokens: totals.input_tokens.unwrap_or_default(),
            cached_tokens: 0,
            output_tokens: totals.output_tokens.unwrap_or_default(),
            complete: totals.usage_complete,
            cost_usd: totals.cost_usd.or(totals.estimated_cost_usd),
        };
        Usage { llm: lock(&self.shared.llm).clone(), jev }
    }

    pub(crate) fn requests_left(&self) -> u32 {
        self.core.settings.session.max_requests.saturating_sub(self.usage().requests())
    }

    pub(super) fn check_budget(&self) -> Result<(), Halt> {
        self.deadline.check()?;
        if self.requests_left() == 0 {
            let most = self.core.settings.session.max_requests;
            let reason = format!("used all {most} requests; --max-requests allows more");
            return Err(Halt::new(Status::Limited, reason));
        }
        Ok(())
    }

    pub(super) fn elapsed_ms(&self) -> u64 {
        self.shared.started.elapsed().as_millis() as u64
    }

    pub(crate) fn emit(&self, event: Event) {
        let is_kept = !matches!(event, Event::TextDelta { .. });
        let record = Record {
            event,
            run_id: self.id().to_owned(),
            turn: self.turn(),
            elapsed_ms: self.elapsed_ms(),
            delegated: self.is_delegated,
        };
        if let Some(listener) = &self.core.listener {
            listener(&record);
        }
        let mut journal = lock(&self.shared.journal);
        if let Some(Err(error)) = journal.as_mut().filter(|_| is_kept).map(|j| j.append(&record)) {
            *journal = None;
            drop(journal);
            self.notice(format!("the journal stops here: {error}"));
        }
    }

    pub(crate) fn notice(&self, text: impl AsRef<str>) {
        self.emit(Event::Notice { text: self.core.clean(text.as_ref()) });
    }

    /// The least tier of anything that the author writes now.
    pub(super) fn taint(&self) -> Tier {
        self.state().taint
    }

    /// Adds to the conversation. A quotation of a restricted file raises `tier`.
    pub(super) fn remember(
        &self,
        kind: Kind,
        title: &str,
        body: &str,
        paths: Vec<String>,
        tier: Tier,
    ) -> Result<()> {
        let quoted = [title, body].map(|text| self.core.classifier.of_text(text));
        let chunk = Chunk::new(kind, title, body, paths, tier.max(quoted[0]).max(quoted[1]));
        self.core.store.append(&self.conversation.id, self.conversation.turn(), &chunk)
    }

    /// Does slow work with files where it cannot hold up cancellation.
    pub(super) async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T> {
        let run = self.clone();
        Ok(self.deadline.run(tokio::task::spawn_blocking(move || work(&run))).await??)
    }
}
