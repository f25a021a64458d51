//! Begins the round of a step's input, and asks whether that input had an effect.

use serde_json::json;

use crate::qa::browser::context::Context;
use crate::qa::browser::error::{BrowserError, unless_gone};
use crate::qa::browser::tab::Tab;

impl Context {
    /// Begins the round of a step's input, and returns its number.
    pub(crate) fn begin_input(&self) -> usize {
        self.inner.state().rounds.begin(true)
    }
}

impl Tab {
    /// Sends the current round to each document that could get input and does not know it yet.
    pub(crate) async fn announce_round(&self) -> Result<(), BrowserError> {
        let round = self.context.state().rounds.current();
        for world in self.worlds_in_use().await? {
            let is_new_round = (self.context.state().frames.get_mut(&world.frame))
                .is_some_and(|frame| std::mem::replace(&mut frame.knows_round, round) < round);
            if is_new_round {
                unless_gone(world.call::<()>("beginInput", json!([round])).await)?;
            }
        }
        Ok(())
    }

    /// Returns true if the latest input changed anything in this tab's documents.
    pub(crate) async fn had_effect(&self) -> Result<bool, BrowserError> {
        for world in self.worlds_in_use().await? {
            let effect: Option<bool> = world.call("hadEffect", json!([])).await?;
            if effect.unwrap_or(world.frame == self.id) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
