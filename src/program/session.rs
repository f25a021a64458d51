//! A budget, a cap on concurrency and an event log around the Jev client.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::Semaphore;

use super::{Error, Event, EventKind};
use crate::Deadline;
use crate::jev::{Answers, Client, Question, Questions, Score};
use crate::support::sync::lock;

const KEPT_EVENTS: usize = 10_000;
const MAX_IN_FLIGHT: usize = 16;

/// What a session and all its forks may use. Start from [`Limits::default`] and set fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Requests in all. The default is 512.
    pub requests: u32,
    /// Requests in flight, from 1 to 16. The default is 4.
    pub concurrency: usize,
    /// Steps in one run of a program, or slots in one tree. The default is 10,000.
    pub nodes: usize,
    /// Nesting of a program or a tree. The default is 256.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { requests: 512, concurrency: 4, nodes: 10_000, depth: 256 }
    }
}

type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// Asks Jev within limits. Clones share everything. A [fork](Session::fork) shares the budget, but
/// can be cancelled separately.
#[derive(Clone)]
pub struct Session {
    shared: Arc<SessionInner>,
    deadline: Deadline,
    observer: Option<Observer>,
}

struct SessionInner {
    client: Client,
    limits: Limits,
    requests: AtomicU32,
    in_flight: Semaphore,
    events: Mutex<VecDeque<Event>>,
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut session = formatter.debug_struct("Session");
        session.field("limits", &self.shared.limits).field("requests", &self.requests());
        session.finish_non_exhaustive()
    }
}

impl Session {
    /// A session that ends with `deadline`. [`Client::usage`] counts its tokens.
    pub fn new(client: &Client, limits: Limits, deadline: &Deadline) -> Self {
        let shared = SessionInner {
            client: client.clone(),
            limits,
            requests: AtomicU32::new(0),
            in_flight: Semaphore::new(limits.concurrency.clamp(1, MAX_IN_FLIGHT)),
            events: Mutex::default(),
        };
        Self { shared: Arc::new(shared), deadline: deadline.child(), observer: None }
    }

    /// Calls `observer` with each event of this session and of forks made from now on.
    #[must_use]
    pub fn observed(self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// A session on the same budget. Cancelling it leaves this one running.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self { deadline: self.deadline.child(), ..self.clone() }
    }

    /// Stops the requests of this session and its forks, those in flight included.
    pub fn cancel(&self) {
        self.deadline.cancel();
    }

    /// The deadline, for work of your own that should end with the session.
    pub fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    /// The requests charged to the budget so far, retries included.
    pub fn requests(&self) -> u32 {
        self.shared.requests.load(Ordering::SeqCst)
    }

    /// The latest 10,000 events, oldest first.
    pub fn events(&self) -> Vec<Event> {
        lock(&self.shared.events).iter().cloned().collect()
    }

    /// Asks any questions about `state` in one request.
    pub async fn ask(&self, state: &Value, questions: &Questions) -> Result<Answers, Error> {
        let SessionInner { client, limits, requests, in_flight, .. } = &*self.shared;
        let _permit = self.deadline.run(in_flight.acquire()).await?;
        let take_one = |used| (used < limits.requests).then(|| used + 1);
        if requests.fetch_update(Ordering::SeqCst, Ordering::SeqCst, take_one).is_err() {
            return Err(Error::Exhausted("the budget of Jev requests is spent".to_owned()));
        }
        let answers = client.ask(state, questions, &self.deadline).await;
        self.deadline.check()?;
        let answers = answers?;
        requests.fetch_add(answers.attempts.saturating_sub(1), Ordering::SeqCst);
        Ok(answers)
    }

    /// The probability that `statement` holds for `state`.
    pub async fn probability(&self, state: &Value, statement: &str) -> Result<f64, Error> {
        let questions = Questions::new().with("holds", Question::noul(statement));
        Ok(self.ask(state, &questions).await?.noul("holds")?)
    }

    /// Places `state` on 2 to 10 described levels, lowest first.
    pub async fn score(
        &self,
        state: &Value,
        criteria: &str,
        levels: &[&str],
    ) -> Result<Score, Error> {
        let question = Question::score(criteria, levels.iter().copied());
        let answers = self.ask(state, &Questions::new().with("level", question)).await?;
        Ok(answers.score("level")?.clone())
    }

    /// Fails if a program or a tree has grown past the limits.
    pub(super) fn check_size(&self, nodes: usize, depth: usize) -> Result<(), Error> {
        self.deadline.check()?;
        let limits = &self.shared.limits;
        if nodes > limits.nodes {
            return Err(Error::Exhausted(format!("it has more than {} nodes", limits.nodes)));
        }
        if depth > limits.depth {
            return Err(Error::Exhausted(format!("it nests deeper than {}", limits.depth)));
        }
        Ok(())
    }

    pub(super) fn emit(&self, kind: EventKind) {
        let mut events = lock(&self.shared.events);
        let event = Event { number: events.back().map_or(0, |last| last.number + 1), kind };
        if events.len() == KEPT_EVENTS {
            events.pop_front();
        }
        events.push_back(event.clone());
        drop(events);
        if let Some(observer) = &self.observer {
            observer(&event);
        }
    }
}
