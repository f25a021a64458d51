//! Runs the timers that an input has set ahead of their time, so that a late write can be judged
//! without waiting for it. Such a write is never sent.

use std::time::Duration;

use serde_json::json;

use crate::qa::browser::context::Context;
use crate::qa::browser::error::{BrowserError, unless_gone};
use crate::qa::browser::page::World;
use crate::qa::browser::tab::Tab;
use crate::qa::model::evidence::{Direction, SocketMessage};

const MOST_TIMERS: usize = 200;

impl Context {
    /// Runs the timers of these rounds that are due within `horizon`. Returns true if any ran.
    pub(crate) async fn run_timers_early(
        &self,
        rounds: &[usize],
        horizon: Duration,
    ) -> Result<bool, BrowserError> {
        let tab = self.front_tab()?;
        if tab.is_navigating(&tab.id) {
            return Ok(false);
        }
        let mut has_run = false;
        for world in unless_gone(tab.worlds_in_use().await)?.unwrap_or_default() {
            has_run |=
                unless_gone(tab.run_timers_of(&world, rounds, horizon).await)?.unwrap_or_default();
        }
        Ok(has_run)
    }
}

impl Tab {
    async fn run_timers_of(
        &self,
        world: &World,
        rounds: &[usize],
        horizon: Duration,
    ) -> Result<bool, BrowserError> {
        let loaded_in = self.context.state().frames.get(&world.frame).map(|frame| frame.loaded_in);
        let in_page = |round: &usize| if loaded_in == Some(*round) { 0 } else { *round };
        let rounds: Vec<_> = rounds.iter().map(in_page).collect();
        let milliseconds = horizon.as_secs_f64() * 1e3;
        let ask = |question| {
            world.call::<Option<bool>>("askPage", json!([question, rounds, milliseconds]))
        };
        if ask("hasTimerWithin").await? != Some(true) {
            return Ok(false);
        }
        let _withholding = Withholding::begin(self);
        for _ in 0..MOST_TIMERS {
            if ask("runNextTimer").await? != Some(true) {
                break;
            }
            self.wait_for_early_requests(horizon).await?;
        }
        let withheld: Vec<String> = world.call("askPage", json!(["stopSkipping"])).await?;
        for text in withheld {
            self.context
                .state()
                .log
                .add_message(SocketMessage { direction: Direction::Sent, text });
        }
        Ok(true)
    }
}

/// While this guard exists, writes and navigations are logged and then cancelled.
struct Withholding<'a>(&'a Tab);

impl<'a> Withholding<'a> {
    fn begin(tab: &'a Tab) -> Self {
        tab.context.state().withholding_since = Some(tokio::time::Instant::now());
        Self(tab)
    }
}

impl Drop for Withholding<'_> {
    fn drop(&mut self) {
        self.0.context.state().withholding_since = None;
    }
}
