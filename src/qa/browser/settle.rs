//! Waits for what input set off, and for nothing that goes on by itself.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::BrowserError;
use super::context::{Context, Tab};
use super::error::unless_gone;
use super::log::{Entry, Starting};
use super::state::{Frame, Phase, State};
use crate::qa::evidence::{Body, Progress, Resource};
use crate::qa::judge;

/// A read that takes longer is taken for a long poll. Targets and assertions are still retried.
pub(super) const READ_PATIENCE: Duration = Duration::from_millis(1500);
/// Chrome says when a page has read a response, but never that it will not.
const READING_TIME: Duration = Duration::from_millis(25);
/// The longest timer that `page/timers.js` tracks, and a little more.
const TIMER_PATIENCE: Duration = Duration::from_millis(1200);
const TIMER_POLL: Duration = Duration::from_millis(10);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Activity {
    has_timers: bool,
}

/// Whether to wait for short timers that input started, such as a debounce.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timers {
    Await,
    Ignore,
}

impl Context {
    /// Settles the tab in front, and any that takes its place. Says if timers were awaited.
    pub(crate) async fn settle(
        &self,
        patience: Duration,
        timers: Timers,
    ) -> Result<bool, BrowserError> {
        let mut had_timers = false;
        loop {
            let tab = self.front()?;
            match timers {
                Timers::Await => had_timers |= tab.settle_with_timers(patience).await?,
                Timers::Ignore => tab.settle(patience).await?,
            }
            if self.front()?.id == tab.id {
                object_to_unseen_write(&mut tab.shared.state(), patience);
                return Ok(had_timers);
            }
        }
    }
}

impl Tab {
    /// As `settle`, with `patience` for slow reads too: what has not loaded would look absent.
    pub(crate) async fn settle_fully(&self, patience: Duration) -> Result<(), BrowserError> {
        let began = Instant::now();
        let is_reading = |state: &State| {
            let is_pending = |entry: &&Entry| entry.exchange.progress == Progress::Pending;
            let (here, elsewhere): (Vec<_>, Vec<_>) = state
                .log
                .open_entries()
                .filter(is_pending)
                .partition(|entry| entry.frame == self.id);
            // What an older tab is still waiting for as well is a long poll.
            let is_poll = |entry: &Entry| {
                elsewhere.iter().any(|other| other.exchange.url.path() == entry.exchange.url.path())
            };
            here.iter().any(|entry| entry.exchange.resource == Resource::Data && !is_poll(entry))
        };
        self.settle(patience).await?;
        while is_reading(&self.shared.state()) && began.elapsed() < patience {
            tokio::time::sleep(TIMER_POLL).await;
            self.settle(patience).await?;
        }
        Ok(())
    }

    /// As `settle_fully`, and lets the short timers that the page started as it loaded run out.
    pub(crate) async fn finish_loading(&self, patience: Duration) -> Result<(), BrowserError> {
        let began = Instant::now();
        while began.elapsed() < patience && self.top().await?.call("isLoading", json!([])).await? {
            tokio::time::sleep(TIMER_POLL).await;
        }
        self.settle_fully(patience).await
    }

    /// Waits until the page's text changes, or for `longest`.
    pub(crate) async fn until_changed(&self, longest: Duration) -> Result<(), BrowserError> {
        const TEXT_LIMIT: usize = 20_000;
        let (began, before) = (Instant::now(), unless_gone(self.text(TEXT_LIMIT).await)?);
        while began.elapsed() < longest && unless_gone(self.text(TEXT_LIMIT).await)? == before {
            tokio::time::sleep(TIMER_POLL * 5).await;
        }
        Ok(())
    }

    /// Waits for navigation and requests. Writes, documents and scripts get `patience`.
    pub(super) async fn settle(&self, patience: Duration) -> Result<(), BrowserError> {
        self.settle_since(Instant::now(), patience).await.map(drop)
    }

    /// As `settle`, and lets short timers such as a debounce run out. Says if there were any.
    async fn settle_with_timers(&self, patience: Duration) -> Result<bool, BrowserError> {
        let began = Instant::now();
        if !self.settle_since(began, patience).await? {
            return Ok(false);
        }
        let timers_seen = Instant::now();
        while timers_seen.elapsed() < TIMER_PATIENCE {
            tokio::time::sleep(TIMER_POLL).await;
            if !self.settle_since(timers_seen, patience).await? {
                break;
            }
        }
        Ok(true)
    }

    /// Returns whether timers are pending.
    async fn settle_since(&self, began: Instant, patience: Duration) -> Result<bool, BrowserError> {
        loop {
            self.shared.check()?;
            let changed = self.shared.changed.notified();
            if let Some(until) = self.busy_until(began, patience) {
                let _ = tokio::time::timeout_at(until.min(Instant::now() + READ_PATIENCE), changed)
                    .await;
                continue;
            }
            if self.is_navigating(&self.id) || !self.shared.state().frames.contains_key(&self.id) {
                return Ok(false);
            }
            // By the time that the page answers, any request that it made is at least starting.
            let has_timers = unless_gone(self.has_timers().await)?;
            let is_calm = has_timers.is_some() && self.busy_until(began, patience).is_none();
            if is_calm || began.elapsed() > patience {
                return Ok(has_timers == Some(true));
            }
        }
    }

    /// Asks the documents that we have looked at: only those can have had input.
    async fn has_timers(&self) -> Result<bool, BrowserError> {
        let mut worlds = vec![self.top().await?];
        let is_inner = |frame: &&Frame| {
            frame.tab == self.id && frame.parent.is_some() && frame.phase != Phase::Navigating
        };
        worlds.extend(
            self.shared
                .state()
                .frames
                .values()
                .filter(is_inner)
                .filter_map(|frame| frame.world.clone().filter(|world| world.is_installed())),
        );
        let mut has_timers = false;
        for world in worlds {
            let activity =
                self.unless_leaving(&world, world.call::<Activity>("activity", json!([])));
            has_timers |= activity.await?.ok_or(BrowserError::Gone)?.has_timers;
        }
        Ok(has_timers)
    }

    /// When the last thing that is worth waiting for stops being so.
    fn busy_until(&self, began: Instant, patience: Duration) -> Option<Instant> {
        let state = &mut *self.shared.state();
        let now = Instant::now();
        let (short, long) = (began + READ_PATIENCE, began + patience.max(READ_PATIENCE));
        learn_background(state, now);
        let frames = state.frames.values().filter(|frame| frame.tab == self.id);
        let frames = frames.filter_map(|frame| match frame.phase {
            Phase::Idle => None,
            Phase::Navigating | Phase::Parsing if frame.parent.is_none() => Some(long),
            _ => Some((frame.phase_began + READ_PATIENCE).min(long)),
        });
        let is_here = |id: &String| state.frames.get(id).is_none_or(|frame| frame.tab == self.id);
        let starting = state.log.starting().filter(|request| is_here(&request.frame));
        let starting = starting.map(|request| match request.may_write_since(state.last_input) {
            true => (request.began + patience).min(long),
            false => (request.began + READ_PATIENCE).min(short),
        });
        let is_the_pages = |entry: &&Entry| is_here(&entry.frame) && entry.token.is_none();
        let requests = state.log.open_entries().filter(is_the_pages).filter_map(|entry| {
            let exchange = &entry.exchange;
            let is_whole = exchange.progress != Progress::Pending
                && !matches!(exchange.response_body, Body::Unavailable(_));
            let is_ours = state.last_input.is_some_and(|input| input <= entry.began);
            match exchange.resource {
                _ if is_whole && entry.received.is_some() => {
                    entry.received.map(|at| (at + READING_TIME).min(long))
                }
                Resource::Script | Resource::Stylesheet => Some((entry.began + patience).min(long)),
                _ if is_ours
                    && judge::is_write(exchange)
                    && exchange.progress == Progress::Pending =>
                {
                    Some((entry.began + patience).min(long))
                }
                Resource::Data if !state.background.contains(exchange.url.path()) => {
                    Some((entry.began + READ_PATIENCE).min(if is_whole { long } else { short }))
                }
                _ => None,
            }
        });
        let popup = state.popup_requested.map(|at| (at + READ_PATIENCE).min(long));
        frames.chain(starting).chain(requests).chain(popup).max().filter(|until| *until > now)
    }
}

/// A write that never paused is in no evidence, so counts and absences cannot be trusted.
fn object_to_unseen_write(state: &mut State, patience: Duration) {
    let is_overdue = |request: &&Starting| {
        request.may_write_since(state.last_input) && request.began.elapsed() >= patience
    };
    let method = state.log.starting().find(is_overdue).map(|request| request.method.clone());
    if let Some(method) = method {
        state.log.objection.get_or_insert(format!(
            "the page began a {method} request that Chrome has not sent yet, perhaps behind a slow \
             CORS preflight; raise limits.input_timeout_seconds"
        ));
    }
}

fn learn_background(state: &mut State, now: Instant) {
    let is_lingering =
        |entry: &&Entry| now >= entry.began + READ_PATIENCE && entry.received.is_none();
    let lingering = state.log.open_entries().filter(is_lingering);
    state.background.extend(lingering.map(|entry| entry.exchange.url.path().to_owned()));
}
