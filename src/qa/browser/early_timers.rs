//! Runs the timers that input has set ahead of their time, so that a late write can be judged
//! without waiting for it. Such a write is never sent.

use std::time::Duration;

use serde_json::json;

use super::BrowserError;
use super::context::{Context, Tab};
use super::error::unless_gone;
use super::world::World;
use crate::qa::contract::Direction;
use crate::qa::model::evidence::SocketMessage;

const MOST_TIMERS: usize = 200;

impl Context {
    /// Runs those of these rounds that are due within `horizon`. Returns true if there were any.
    pub(crate) async fn run_timers_early(
        &self,
        rounds: &[usize],
        horizon: Duration,
    ) -> Result<bool, BrowserError> {
        let (tab, mut has_run) = (self.front_tab()?, false);
        if tab.is_navigating(&tab.id) {
            return Ok(false);
        }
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
        let loaded_in = self.shared.state().frames.get(&world.frame).map(|frame| frame.loaded_in);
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
            self.settle_early_requests(horizon).await?;
        }
        let withheld: Vec<String> = world.call("askPage", json!(["stopSkipping"])).await?;
        for text in withheld {
            self.shared.state().log.add_message(SocketMessage { direction: Direction::Sent, text });
        }
        Ok(true)
    }
}

/// While it lives, writes and navigations are logged and cancelled.
struct Withholding<'a>(&'a Tab);

impl<'a> Withholding<'a> {
    fn begin(tab: &'a Tab) -> Self {
        tab.shared.state().withholding_since = Some(tokio::time::Instant::now());
        Self(tab)
    }
}

impl Drop for Withholding<'_> {
    fn drop(&mut self) {
        self.0.shared.state().withholding_since = None;
    }
}
