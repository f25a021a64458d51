//! The stretch of a role's traffic that a step is judged on.
//!
//! A step's window opens just before it first sends the app something, and closes when its page is
//! reloaded or the next window opens. A step that only checks continues the window before it.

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

/// Where a step's input began.
#[derive(Clone, Copy)]
pub(super) struct InputStart {
    pub position: LogPosition,
    pub round: usize,
}

/// What a role's earlier steps have left for its next one.
#[derive(Default)]
pub(super) struct PageHistory {
    pub has_loaded: bool,
    pub has_had_input: bool,
    /// Where the last step ended.
    pub last_end: LogPosition,
    /// The last step's window.
    pub window: Window,
    /// The page's address, if timers that ran early have left the page unfit for a cleanup.
    pub must_reload: Option<Url>,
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

    pub(super) fn end(&self, context: &Context) -> LogPosition {
        self.closed.unwrap_or(context.position())
    }

    pub(super) fn exchanges(&self, context: &Context) -> Vec<Exchange> {
        context.traffic(self.from, self.end(context)).exchanges
    }

    pub(super) fn traffic(&self, context: &Context) -> WindowTraffic {
        let end = self.end(context);
        let fresh = self.input.map(|InputStart { position, round }| {
            let earlier_writes = || context.writes(LogPosition::default(), position);
            judge::fresh_traffic(context.traffic(position, end), round, earlier_writes)
        });
        WindowTraffic {
            whole: context.traffic(self.from, end),
            fresh,
            has_downloads: context.keeps_downloads(),
        }
    }

    /// What the window's input has led to.
    pub(super) fn caused(&self, context: &Context) -> Traffic {
        self.caused_until(context, self.end(context))
    }

    pub(super) fn caused_until(&self, context: &Context, end: LogPosition) -> Traffic {
        let caused = |input: InputStart| context.traffic_caused(input.position, end, input.round);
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
