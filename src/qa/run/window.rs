//! The stretch of a role's traffic that a step is judged on.
//!
//! A step's window opens just before it first sends the app something, and closes when its page is
//! reloaded or the next window opens. A step that only checks continues the window before it.
//! `RunHistory` opens and closes windows, since it judges the earlier steps again at those moments.

use url::Url;

use crate::qa::browser::{Context, LogPosition};
use crate::qa::contract::{Check, TrafficCheck, Variables};
use crate::qa::judge::{self, Judgement};
use crate::qa::model::evidence::{Exchange, Traffic};

#[derive(Clone, Default)]
pub(super) struct Window {
    pub from: LogPosition,
    /// The step opened this window, and did not take it over.
    pub is_own: bool,
    pub input: Option<InputStart>,
    pub closed: Option<LogPosition>,
    /// Where the step's `reload_after` ended.
    pub reloaded: Option<LogPosition>,
    /// Where the runner sent the tab, unless input has come since.
    pub asked_for: Option<Url>,
    /// The checks of the earlier steps in this window, with their placeholders filled in.
    pub earlier_checks: Vec<Check>,
}

/// Where a step's input began. A round is one step's input, and all the work that it starts.
#[derive(Clone, Copy)]
pub(super) struct InputStart {
    pub position: LogPosition,
    pub round: usize,
}

/// What a role's earlier steps have left for its next one.
#[derive(Default)]
pub(super) struct RoleState {
    pub has_loaded: bool,
    pub has_had_input: bool,
    /// The last step committed input and had no assertions, so a step that only checks answers for
    /// that input.
    pub unchecked_input: Option<UncheckedInput>,
    /// Such input had no effect, and a step's `url` has since left its page. No later check can
    /// show that it worked.
    pub has_left_idle_input: bool,
    /// Where the last step ended.
    pub last_end: LogPosition,
    /// The last step's window.
    pub window: Window,
    /// The page's address, if timers that ran early have left the page unfit for a cleanup.
    pub must_reload: Option<Url>,
}

#[derive(Clone, Copy)]
pub(super) struct UncheckedInput {
    pub follows_other_input: bool,
    pub follows_write: bool,
    /// It led to a request, a download or a dialog.
    pub had_activity: bool,
}

impl Window {
    /// The next window on the same page.
    pub(super) fn next(&self, from: LogPosition) -> Self {
        Self { from, asked_for: self.asked_for.clone(), ..Self::default() }
    }

    /// The same window, for a step that only checks.
    pub(super) fn continued(&self) -> Self {
        Self { is_own: false, closed: None, reloaded: None, ..self.clone() }
    }

    pub(super) fn end(&self, browser: &Context) -> LogPosition {
        self.closed.unwrap_or(browser.position())
    }

    pub(super) fn exchanges(&self, browser: &Context) -> Vec<Exchange> {
        browser.traffic(self.from, self.end(browser)).exchanges
    }

    pub(super) fn traffic(&self, browser: &Context) -> WindowTraffic {
        let end = self.end(browser);
        let fresh = self.input.map(|InputStart { position, round }| {
            let earlier_writes = || browser.writes(LogPosition::default(), position);
            judge::fresh_traffic(browser.traffic(position, end), round, earlier_writes)
        });
        WindowTraffic {
            whole: browser.traffic(self.from, end),
            fresh,
            has_downloads: browser.keeps_downloads(),
        }
    }

    /// What the window's input has led to.
    pub(super) fn caused(&self, browser: &Context) -> Traffic {
        self.caused_until(browser, self.end(browser))
    }

    pub(super) fn caused_until(&self, browser: &Context, end: LogPosition) -> Traffic {
        let caused = |input: InputStart| browser.traffic_caused(input.position, end, input.round);
        self.input.map(caused).unwrap_or_default()
    }
}

/// A window's traffic, in the two forms that checks need.
#[derive(Clone, Default)]
pub(super) struct WindowTraffic {
    pub whole: Traffic,
    /// If there was input, what can count as evidence of it.
    pub fresh: Option<Traffic>,
    /// The browser's downloads can be read.
    pub has_downloads: bool,
}

impl WindowTraffic {
    pub(super) fn with(mut self, late: Vec<Exchange>) -> Self {
        if let Some(fresh) = &mut self.fresh {
            fresh.exchanges.extend(late.clone());
        }
        self.whole.exchanges.extend(late);
        self
    }

    /// What must happen is judged on fresh traffic, and what must not happen on all of it.
    pub(super) fn judge(&self, check: &TrafficCheck, variables: &Variables) -> Judgement {
        if check.needs_downloads() && !self.has_downloads {
            return Judgement::unknown(
                "downloads can be read only from a Chrome that jev-qa started",
            );
        }
        match &self.fresh {
            Some(fresh) if !check.is_absence() => {
                judge::traffic_after_input(check, variables, fresh, &self.whole)
            }
            _ => judge::traffic(check, variables, &self.whole),
        }
    }
}
