//! Decides from a context's state which frames and requests a wait is for. It never calls Chrome.

use std::time::Duration;

use tokio::time::Instant;

use crate::qa::browser::state::{Frame, LoadPhase, LoggedRequest, StartingRequest, State};
use crate::qa::model::evidence::{Exchange, Lineage, Progress, Resource, Unfinished};

/// How long to wait for work that may never end, such as the reads and images of a page's load.
pub(crate) const SHORT_TIMEOUT: Duration = Duration::from_millis(1500);
/// Each request gets one timeout. A whole wait, in which one request may lead to another, gets
/// this many.
pub(crate) const TIMEOUTS_PER_WAIT: u32 = 3;

/// How much to wait for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// The documents and scripts of this round. Its other requests get only a short time.
    Load,
    /// The requests of this round.
    Requests,
    /// All the work of this round. A request that outlasts the timeout is not awaited again.
    Round,
    /// The work of earlier rounds too, for half the timeout.
    Earlier,
}

/// What one wait is for, and when it ends.
#[derive(Clone, Copy)]
pub(super) struct WaitPlan<'a> {
    pub tab: &'a str,
    pub wait: Wait,
    /// The first round that counts.
    pub since: usize,
    /// If this is set, only the requests that began after it count.
    pub after: Option<Instant>,
    /// How long one request may take.
    pub timeout: Duration,
    pub ends: Instant,
}

impl<'a> WaitPlan<'a> {
    pub(super) fn new(state: &State, tab: &'a str, wait: Wait, timeout: Duration) -> Self {
        let round = state.rounds.current();
        let counts_every_round = wait == Wait::Earlier || state.fresh_tabs.contains(tab);
        let (timeout, times) = match wait {
            _ if state.gave_up_on == Some((round, state.last_input)) => (timeout, 0),
            Wait::Earlier => (timeout / 2, 1),
            Wait::Load | Wait::Requests => (timeout, 1),
            Wait::Round => (timeout, TIMEOUTS_PER_WAIT),
        };
        let since = if counts_every_round { 0 } else { round };
        Self { tab, wait, since, after: None, timeout, ends: Instant::now() + timeout * times }
    }

    /// Returns the time at which the last frame or request that is awaited will time out, or
    /// `None` if nothing is awaited.
    ///
    /// `unread` lists the responses whose body the page is not reading. While that is unknown, no
    /// response that has reached the page is awaited.
    pub(super) fn busy_until(&self, state: &State, unread: Option<&[String]>) -> Option<Instant> {
        let data_timeout = if self.wait == Wait::Load { SHORT_TIMEOUT } else { self.timeout };
        let frames = state.frames.values().filter_map(|frame| self.frame_deadline(frame));
        let is_awaited = |request: &&StartingRequest| {
            self.covers_frame(state, &request.frame)
                && (self.counts(request.lineage, request.began)
                    || (request.lineage.is_withheld && self.after.is_some()))
                && !state.long_polls.contains(&request.route)
        };
        let starting = state.log.starting().filter(is_awaited).map(|it| it.began + data_timeout);
        let open = state.log.open_entries().filter(|entry| self.awaits(state, entry, unread));
        let open = open.map(|entry| match entry.exchange.resource {
            Resource::Script | Resource::Stylesheet => entry.began + self.timeout,
            _ => entry.began + data_timeout,
        });
        let popup = state.popup_requested.map(|at| at + SHORT_TIMEOUT);
        let last = frames.chain(starting).chain(open).chain(popup).max()?;
        Some(last.min(self.ends)).filter(|until| *until > Instant::now())
    }

    fn frame_deadline(&self, frame: &Frame) -> Option<Instant> {
        let awaits_refresh = self.wait != Wait::Load && frame.loaded_in >= self.since;
        match (frame.phase, frame.refreshes_at) {
            _ if frame.tab != self.tab => None,
            (LoadPhase::Idle, Some(due)) if awaits_refresh => {
                (due <= frame.phase_began + self.timeout).then_some(due + SHORT_TIMEOUT)
            }
            (LoadPhase::Idle, _) => None,
            (LoadPhase::Navigating | LoadPhase::Parsing, _) if frame.parent.is_none() => {
                Some(frame.phase_began + self.timeout)
            }
            _ => Some(frame.phase_began + SHORT_TIMEOUT),
        }
    }

    /// A request with no frame is a worker's, which may serve any tab.
    fn covers_frame(&self, state: &State, frame: &str) -> bool {
        state.frames.get(frame).is_none_or(|frame| frame.tab == self.tab)
    }

    fn counts(&self, lineage: Lineage, began: Instant) -> bool {
        lineage.round >= self.since && !lineage.repeats && self.after.is_none_or(|at| at <= began)
    }

    fn awaits(&self, state: &State, entry: &LoggedRequest, unread: Option<&[String]>) -> bool {
        // A fresh tab's request is a long poll if the page under test has the same one open.
        let is_open_in_other_tab = |other: &LoggedRequest| {
            !self.covers_frame(state, &other.frame)
                && other.exchange.progress == Progress::Pending
                && other.route == entry.route
        };
        is_unfinished(state, entry, unread)
            && self.covers_frame(state, &entry.frame)
            && self.counts(entry.exchange.lineage, entry.began)
            && entry.token.is_none()
            && !entry.is_delayed
            && !state.long_polls.contains(&entry.route)
            && !(entry.is_own && state.log.open_entries().any(is_open_in_other_tab))
    }

    /// Marks the requests that have outlasted the timeout, and remembers the long polls among them.
    pub(super) fn mark_overdue(&self, state: &mut State, unread: Option<&[String]>) {
        let is_overdue = |(_, entry): &(usize, &LoggedRequest)| {
            entry.began.elapsed() >= self.timeout
                && (self.awaits(state, entry, unread)
                    || (entry.exchange.lineage.round < self.since && entry.received.is_none()))
        };
        let overdue: Vec<_> = state.log.open().filter(is_overdue).map(|(index, _)| index).collect();
        for index in overdue {
            let entry = &mut state.log.entries[index];
            entry.is_overdue = true;
            // The app's write is awaited again next time, even if it was slow once.
            if entry.exchange.foreign || !entry.is_write {
                state.long_polls.insert(entry.route.clone());
            }
        }
    }

    /// Returns a request that has outlasted the timeout. It prefers a write that the input caused.
    pub(super) fn overdue_request(&self, state: &State) -> Option<Unfinished> {
        let is_overdue = |entry: &&LoggedRequest| {
            entry.is_overdue
                && self.covers_frame(state, &entry.frame)
                && self.counts(entry.exchange.lineage, entry.began)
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

/// Returns true if the page is still waiting for this open request.
fn is_unfinished(state: &State, entry: &LoggedRequest, unread: Option<&[String]>) -> bool {
    let Exchange { resource, url, progress, foreign, .. } = &entry.exchange;
    let is_received = entry.received.is_some();
    let has_live_document = entry.loader.as_ref().is_some_and(|loader| {
        state.frames.get(&entry.frame).is_none_or(|frame| frame.shows(loader))
    });
    match resource {
        Resource::Document => !is_received && *progress == Progress::Pending,
        Resource::Script | Resource::Stylesheet => true,
        // Chrome does not report the end of a request that outlives its document.
        Resource::Data if !has_live_document => {
            *progress == Progress::Pending && !entry.is_stream()
        }
        // Only our page scripts can tell whether a response is being read.
        Resource::Data if is_received => unread
            .is_some_and(|unread| entry.is_tagged && !unread.iter().any(|it| it == url.as_str())),
        Resource::Data => !entry.is_stream(),
        Resource::Ping => !foreign && *progress == Progress::Pending,
        Resource::Asset | Resource::Other => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::qa::model::evidence::{Body, Headers};

    const TAB: &str = "tab";
    const TIMEOUT: Duration = Duration::from_secs(10);

    /// Returns the state of a tab that was loaded in round 1 and got input in round 2.
    fn after_input() -> State {
        let mut state = State::default();
        state.rounds.begin(false);
        state.place_frame(TAB, None, TAB, "session");
        state.rounds.begin(true);
        state
    }

    /// Logs an unanswered request whose cause is `tag`.
    fn send<'a>(state: &'a mut State, method: &str, tag: &str) -> &'a mut LoggedRequest {
        let exchange = Exchange {
            method: method.to_owned(),
            url: "http://app.test/items".parse().unwrap(),
            resource: Resource::Data,
            request_body: Body::Empty,
            request_headers: Headers::new(),
            status: None,
            response_headers: Headers::new(),
            response_body: Body::Empty,
            progress: Progress::Pending,
            stubbed: false,
            lineage: state.lineage("session", TAB, Some(tag)),
            foreign: false,
            form_charset: None,
        };
        let id = state.log.entries.len().to_string();
        let event = json!({ "frameId": TAB, "networkId": id });
        let index = state.log.begin(&id, LoggedRequest::new(exchange, &event, None, false, true));
        &mut state.log.entries[index]
    }

    fn is_busy(state: &State, wait: Wait) -> bool {
        WaitPlan::new(state, TAB, wait, TIMEOUT).busy_until(state, None).is_some()
    }

    #[test]
    fn a_request_of_the_input_is_awaited_until_it_ends() {
        let mut state = after_input();
        assert!(!is_busy(&state, Wait::Round));
        send(&mut state, "GET", "jevqa_2_once");
        assert!(is_busy(&state, Wait::Round));
        state.log.finish("0", None);
        assert!(!is_busy(&state, Wait::Round));
    }

    #[test]
    fn a_poll_is_never_awaited_and_an_earlier_round_only_on_request() {
        let mut state = after_input();
        send(&mut state, "GET", "jevqa_2_loop");
        assert!(!is_busy(&state, Wait::Round) && !is_busy(&state, Wait::Earlier));
        send(&mut state, "GET", "jevqa_0_once");
        assert!(!is_busy(&state, Wait::Round) && is_busy(&state, Wait::Earlier));
    }

    #[test]
    fn a_slow_read_is_not_awaited_again_but_a_slow_write_is() {
        for (method, is_write) in [("GET", false), ("POST", true)] {
            let mut state = after_input();
            send(&mut state, method, "jevqa_2_once").began -= TIMEOUT;
            let plan = WaitPlan::new(&state, TAB, Wait::Round, TIMEOUT);
            plan.mark_overdue(&mut state, None);
            let what = format!("{method} /items");
            assert_eq!(plan.overdue_request(&state), Some(Unfinished { what, is_write }));
            send(&mut state, method, "jevqa_2_once");
            assert_eq!(is_busy(&state, Wait::Round), is_write);
        }
    }

    #[test]
    fn work_that_timed_out_is_awaited_again_only_after_new_input() {
        let mut state = after_input();
        send(&mut state, "POST", "jevqa_2_once");
        state.gave_up_on = Some((2, None));
        assert!(!is_busy(&state, Wait::Round));
        state.last_input = Some(Instant::now());
        assert!(is_busy(&state, Wait::Round));
    }
}
