//! Waits for the work that a round began, and for nothing that goes on by itself.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::BrowserError;
use super::context::{Context, Tab};
use super::error::unless_gone;
use super::log::{Entry, Starting};
use super::state::{Frame, Phase, State};
use super::world::World;
use crate::qa::model::evidence::{Exchange, Lineage, Progress, Resource, Unfinished};
use crate::qa::model::stop::Stop;

/// How long a page that the runner loaded gets for its reads and images before its first input.
pub(super) const READ_PATIENCE: Duration = Duration::from_millis(1500);
/// Each request gets the whole patience. A chain of work gets this many times that.
pub(crate) const TIMEOUTS_PER_WAIT: u32 = 3;
const POLL: Duration = Duration::from_millis(10);

/// How much to wait for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// The documents and scripts of this round, and for a moment its other requests.
    Load,
    /// The requests of this round.
    Requests,
    /// All the work of this round. A request that outlasts the patience is not awaited again.
    Round,
    /// Also what began before this round, for half the patience.
    Earlier,
}

/// What `page/wait/activity.js` finds.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Activity {
    /// A short timer, a frame or a transition is still to come.
    is_working: bool,
    is_busy: bool,
    /// A region that has been marked busy for longer than the patience.
    stuck_region: Option<String>,
    /// The URLs of responses that the page has left unread.
    unread: Vec<String>,
}

/// One wait in progress.
#[derive(Clone, Copy)]
struct Waiting {
    wait: Wait,
    /// The first round that counts.
    since: usize,
    /// If given, only the requests that began after it count.
    after: Option<Instant>,
    patience: Duration,
    ends: Instant,
}

impl Context {
    /// Settles the tab in front, and any that takes its place. Returns the work that outlasted it.
    pub(crate) async fn settle(
        &self,
        wait: Wait,
        patience: Duration,
    ) -> Result<Option<Unfinished>, BrowserError> {
        loop {
            let tab = self.front_tab()?;
            let unfinished = tab.finish(wait, patience).await?;
            if self.front_tab()?.id == tab.id {
                object_to_unseen_write(&mut tab.shared.state(), patience);
                return Ok(unfinished);
            }
        }
    }
}

impl Tab {
    /// Waits until the page's text changes, or for `longest`.
    pub(crate) async fn until_changed(&self, longest: Duration) -> Result<(), BrowserError> {
        const TEXT_LIMIT: usize = 20_000;
        let (began, before) = (Instant::now(), unless_gone(self.text(TEXT_LIMIT).await)?);
        while began.elapsed() < longest && unless_gone(self.text(TEXT_LIMIT).await)? == before {
            tokio::time::sleep(POLL * 5).await;
        }
        Ok(())
    }

    /// Waits for navigation and requests, in the middle of an action.
    pub(super) async fn settle(&self, patience: Duration) -> Result<(), BrowserError> {
        self.finish(Wait::Requests, patience).await.map(drop)
    }

    /// Waits for the requests of timers that were run early, whichever round set them.
    pub(super) async fn settle_early_requests(
        &self,
        patience: Duration,
    ) -> Result<(), BrowserError> {
        let after = self.shared.state().withholding_since;
        self.wait_out(Waiting { since: 0, after, ..self.waiting(Wait::Requests, patience) })
            .await
            .map(drop)
    }

    /// Returns the work that outlasted the wait.
    pub(crate) async fn finish(
        &self,
        wait: Wait,
        patience: Duration,
    ) -> Result<Option<Unfinished>, BrowserError> {
        let waiting = self.waiting(wait, patience);
        let in_page = self.wait_out(waiting).await?;
        if wait != Wait::Round {
            return Ok(None);
        }
        let state = &mut *self.shared.state();
        if Instant::now() >= waiting.ends {
            state.gave_up_on = Some((state.rounds.current(), state.last_input));
        }
        Ok(self.overdue_request(state, &waiting).or(in_page))
    }

    fn waiting(&self, wait: Wait, patience: Duration) -> Waiting {
        let state = self.shared.state();
        let round = state.rounds.current();
        let is_whole = wait == Wait::Earlier || state.helpers.contains(&self.id);
        let (patience, times) = match wait {
            _ if state.gave_up_on == Some((round, state.last_input)) => (patience, 0),
            Wait::Earlier => (patience / 2, 1),
            Wait::Load | Wait::Requests => (patience, 1),
            Wait::Round => (patience, TIMEOUTS_PER_WAIT),
        };
        let (since, ends) = (if is_whole { 0 } else { round }, Instant::now() + patience * times);
        Waiting { wait, since, after: None, patience, ends }
    }

    /// Returns the page's own work that outlasted the wait.
    async fn wait_out(&self, waiting: Waiting) -> Result<Option<Unfinished>, BrowserError> {
        loop {
            self.shared.ensure_usable()?;
            let changed = self.shared.changed.notified();
            if let Some(until) = self.busy_until(&waiting, None) {
                let _ = tokio::time::timeout_at(until.min(Instant::now() + READ_PATIENCE), changed)
                    .await;
                continue;
            }
            if self.is_navigating(&self.id) || !self.shared.state().frames.contains_key(&self.id) {
                return Ok(None);
            }
            // By the time that the page answers, any request that it made is at least starting.
            let (ended, activity) = (self.ended_requests(), self.activity(&waiting).await);
            let Activity { is_working, is_busy, stuck_region, unread } = unless_gone(activity)?
                .unwrap_or(Activity { is_working: true, ..Activity::default() });
            let is_stubbed = self.shared.state().log.open_entries().any(|entry| entry.is_delayed);
            let is_at_work = is_working || (is_busy && !is_stubbed);
            let unbounded = Waiting { ends: Instant::now() + waiting.patience, ..waiting };
            let is_at_work = is_at_work || self.busy_until(&unbounded, Some(&unread)).is_some();
            let is_late = Instant::now() >= waiting.ends;
            if is_at_work && is_late {
                let what = "the page's work, which starts more and more,".to_owned();
                return Ok(Some(Unfinished { what, is_write: false }));
            } else if is_working {
                tokio::time::sleep(POLL).await;
            } else if is_at_work {
                let _ = tokio::time::timeout(POLL, changed).await;
            } else if is_late || self.ended_requests() == ended {
                // Had an answer come meanwhile, it might have set off more.
                let what = stuck_region.map(|region| format!("the {region} that is marked busy"));
                return Ok(what.map(|what| Unfinished { what, is_write: false }));
            }
        }
    }

    /// How many requests that are not a poll's have ended.
    fn ended_requests(&self) -> usize {
        self.shared.state().log.ended
    }

    /// The documents that we have looked at. Only those can have had input.
    pub(super) async fn worlds_in_use(&self) -> Result<Vec<Arc<World>>, BrowserError> {
        let top = self.top().await?;
        let is_inner = |frame: &&Frame| {
            frame.tab == self.id && frame.parent.is_some() && frame.phase != Phase::Navigating
        };
        let state = self.shared.state();
        let inner = state.frames.values().filter(is_inner).filter_map(|frame| frame.world.clone());
        Ok(std::iter::once(top).chain(inner.filter(|world| world.is_installed())).collect())
    }

    async fn activity(&self, waiting: &Waiting) -> Result<Activity, BrowserError> {
        let is_thorough = matches!(waiting.wait, Wait::Round | Wait::Earlier);
        let patience = is_thorough.then_some(waiting.patience.as_secs_f64() * 1e3);
        let mut all = Activity::default();
        for world in self.worlds_in_use().await? {
            let asked =
                world.call("activity", json!([self.page_round(&world, waiting.since), patience]));
            let one: Activity =
                self.unless_leaving(&world, asked).await?.ok_or(BrowserError::Gone)?;
            all.is_working |= one.is_working;
            all.is_busy |= one.is_busy;
            all.stuck_region = all.stuck_region.or(one.stuck_region);
            all.unread.extend(one.unread);
        }
        Ok(all)
    }

    /// When the last thing that is worth waiting for stops being so. Until the page has said which
    /// responses it leaves `unread`, none that has reached it counts.
    fn busy_until(&self, waiting: &Waiting, unread: Option<&[String]>) -> Option<Instant> {
        let state = &mut *self.shared.state();
        let Waiting { wait, patience, ends, .. } = *waiting;
        if wait == Wait::Round {
            self.learn_background(state, waiting, unread);
        }
        let for_data = if wait == Wait::Load { READ_PATIENCE } else { patience };
        let frames = state.frames.values().filter(|frame| frame.tab == self.id);
        let frames = frames.filter_map(|frame| match (frame.phase, frame.refreshes_at) {
            (Phase::Idle, Some(due)) if wait != Wait::Load && frame.loaded_in >= waiting.since => {
                (due <= frame.phase_began + patience).then_some(due + READ_PATIENCE)
            }
            (Phase::Idle, _) => None,
            (Phase::Navigating | Phase::Parsing, _) if frame.parent.is_none() => {
                Some(frame.phase_began + patience)
            }
            _ => Some(frame.phase_began + READ_PATIENCE),
        });
        let is_awaited = |request: &&Starting| {
            self.holds(state, &request.frame)
                && (waiting.counts(request.lineage, request.began)
                    || (request.lineage.is_withheld && waiting.after.is_some()))
                && !state.background.contains(&request.route)
        };
        let starting = state.log.starting().filter(is_awaited).map(|it| it.began + for_data);
        let open = state.log.open_entries().filter(|it| self.awaits(state, it, waiting, unread));
        let open = open.map(|entry| match entry.exchange.resource {
            Resource::Script | Resource::Stylesheet => entry.began + patience,
            _ => entry.began + for_data,
        });
        let popup = state.popup_requested.map(|at| at + READ_PATIENCE);
        let last = frames.chain(starting).chain(open).chain(popup).max()?;
        Some(last.min(ends)).filter(|until| *until > Instant::now())
    }

    /// A request with no frame is a worker's, which may serve any tab.
    fn holds(&self, state: &State, frame: &str) -> bool {
        state.frames.get(frame).is_none_or(|frame| frame.tab == self.id)
    }

    fn awaits(
        &self,
        state: &State,
        entry: &Entry,
        waiting: &Waiting,
        unread: Option<&[String]>,
    ) -> bool {
        let Exchange { resource, url, progress, foreign, lineage, .. } = &entry.exchange;
        let is_on_its_way = entry.received.is_none();
        let is_heard_of = entry.loader.as_ref().is_some_and(|loader| {
            state.frames.get(&entry.frame).is_none_or(|frame| frame.shows(loader))
        });
        let is_unfinished = match resource {
            Resource::Document => is_on_its_way && *progress == Progress::Pending,
            Resource::Script | Resource::Stylesheet => true,
            // Chrome does not report the end of a request that outlives its document.
            Resource::Data if !is_heard_of => *progress == Progress::Pending && !entry.is_stream(),
            // Only our page scripts can tell whether a response is being read.
            Resource::Data if !is_on_its_way => unread.is_some_and(|unread| {
                entry.is_tagged && !unread.iter().any(|it| it == url.as_str())
            }),
            Resource::Data => !entry.is_stream(),
            Resource::Ping => !foreign && *progress == Progress::Pending,
            Resource::Asset | Resource::Other => false,
        };
        // What the page under test is waiting for as well is a long poll.
        let is_shared = |other: &Entry| {
            !self.holds(state, &other.frame)
                && other.exchange.progress == Progress::Pending
                && other.route == entry.route
        };
        is_unfinished
            && self.holds(state, &entry.frame)
            && waiting.counts(*lineage, entry.began)
            && entry.token.is_none()
            && !entry.is_delayed
            && !state.background.contains(&entry.route)
            && !(entry.is_own && state.log.open_entries().any(is_shared))
    }

    fn learn_background(&self, state: &mut State, waiting: &Waiting, unread: Option<&[String]>) {
        let is_overdue = |(_, entry): &(usize, &Entry)| {
            entry.began.elapsed() >= waiting.patience
                && (self.awaits(state, entry, waiting, unread)
                    || (entry.exchange.lineage.round < waiting.since && entry.received.is_none()))
        };
        let overdue: Vec<_> = state.log.open().filter(is_overdue).map(|(index, _)| index).collect();
        for index in overdue {
            let entry = &mut state.log.entries[index];
            entry.is_overdue = true;
            // A write that is slow once is still the work of the next input that makes it.
            if entry.exchange.foreign || !entry.is_write {
                state.background.insert(entry.route.clone());
            }
        }
    }

    fn overdue_request(&self, state: &State, waiting: &Waiting) -> Option<Unfinished> {
        let is_overdue = |entry: &&Entry| {
            entry.is_overdue
                && self.holds(state, &entry.frame)
                && waiting.counts(entry.exchange.lineage, entry.began)
        };
        let overdue = state.log.open_entries().filter(is_overdue).map(|entry| {
            let Exchange { foreign, status, lineage, .. } = &entry.exchange;
            let is_open_write = !foreign && status.is_none() && entry.is_write;
            let is_write = is_open_write && lineage.is_input && !lineage.is_load;
            Unfinished { what: entry.route.clone(), is_write }
        });
        overdue.max_by_key(|unfinished| unfinished.is_write)
    }
}

impl Waiting {
    fn counts(&self, lineage: Lineage, began: Instant) -> bool {
        lineage.round >= self.since && !lineage.repeats && self.after.is_none_or(|at| at <= began)
    }
}

/// A write that never paused is in no evidence, so counts and absences cannot be trusted.
fn object_to_unseen_write(state: &mut State, patience: Duration) {
    let is_overdue = |request: &&Starting| {
        request.may_write
            && request.lineage.is_input
            && !request.lineage.repeats
            && request.began.elapsed() >= patience
    };
    let route = state.log.starting().find(is_overdue).map(|request| request.route.clone());
    if let Some(route) = route {
        state.log.violation.get_or_insert(Stop::policy(format!(
            "the page began {route}, which Chrome has not sent yet, perhaps behind a slow CORS \
             preflight; raise limits.input_timeout_seconds"
        )));
    }
}
