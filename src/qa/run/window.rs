//! The stretch of a role's traffic that a step is judged on.

use url::Url;

use crate::qa::browser::{Context, LogPosition};
use crate::qa::contract::{Check, TrafficCheck, Variables};
use crate::qa::judge::{self, Judgement};
use crate::qa::model::evidence::{Exchange, Traffic};

/// A step that only checks takes over the window of the step before it.
#[derive(Clone, Default)]
pub(super) struct Window {
    pub from: LogPosition,
    pub input: Option<Input>,
    /// Where the runner sent the tab, unless input has come since.
    pub asked_for: Option<Url>,
    /// The checks of the earlier steps in this window, with their placeholders filled in.
    pub earlier_checks: Vec<Check>,
}

/// Where a step's input began.
#[derive(Clone, Copy)]
pub(super) struct Input {
    pub mark: LogPosition,
    pub round: usize,
}

/// A window's traffic, in the two forms that checks need.
pub(super) struct WindowTraffic {
    pub whole: Traffic,
    /// If there was input, what can count as evidence of it.
    pub fresh: Option<Traffic>,
}

impl Window {
    /// The next window on the same page.
    pub(super) fn next(&self, from: LogPosition) -> Self {
        Self { from, asked_for: self.asked_for.clone(), ..Self::default() }
    }

    pub(super) fn traffic(&self, context: &Context, to: LogPosition) -> WindowTraffic {
        let fresh = self.input.map(|Input { mark, round }| {
            let earlier = || context.writes(LogPosition::default(), mark);
            judge::fresh_traffic(context.traffic(mark, to), round, earlier)
        });
        WindowTraffic { whole: context.traffic(self.from, to), fresh }
    }

    /// What the input led to.
    pub(super) fn caused(&self, context: &Context, to: LogPosition) -> Traffic {
        let caused = |input: Input| context.traffic_caused(input.mark, to, input.round);
        self.input.map(caused).unwrap_or_default()
    }
}

impl WindowTraffic {
    pub(super) fn with(mut self, late: Vec<Exchange>) -> Self {
        self.fresh.iter_mut().for_each(|fresh| fresh.exchanges.extend(late.clone()));
        self.whole.exchanges.extend(late);
        self
    }

    /// What must happen is judged on fresh traffic, and what must not on all of it.
    pub(super) fn judge(&self, assertion: &TrafficCheck, variables: &Variables) -> Judgement {
        match self.fresh.as_ref().filter(|_| !assertion.is_absence()) {
            Some(fresh) => judge::traffic_after_input(assertion, variables, fresh, &self.whole),
            None => judge::traffic(assertion, variables, &self.whole),
        }
    }
}
