//! Tells one input's work from everything else. Each load by the runner, and each step's input,
//! begins a round, and the page says which round led to each request and exception.

use serde_json::{Value, json};

use super::BrowserError;
use super::connection::{items, text};
use super::context::{Context, Tab};
use super::error::unless_gone;
use super::state::State;
use super::world::World;
use crate::qa::model::evidence::Lineage;

/// The function through which `page/main_world/answers.js` says what led to an exception.
pub(super) const THROWN_BY: &str = "jevqaThrownBy";
/// How the names that `page/main_world/causes.js` gives to causes begin.
const TAG_PREFIX: &str = "jevqa_";

/// Whether each round is a step's input. The first is 1, so that 0 is older than any.
#[derive(Default)]
pub(super) struct Rounds(Vec<bool>);

impl Rounds {
    pub(super) fn current(&self) -> usize {
        self.0.len()
    }

    pub(super) fn begin(&mut self, is_input: bool) -> usize {
        self.0.push(is_input);
        self.current()
    }

    pub(super) fn is_input(&self, round: usize) -> bool {
        round.checked_sub(1).and_then(|index| self.0.get(index)) == Some(&true)
    }
}

impl State {
    /// What the page does not account for belongs to the round in progress.
    pub(super) fn lineage(&self, session: &str, frame: &str, tag: Option<&str>) -> Lineage {
        let parts = tag.and_then(|tag| tag.strip_prefix(TAG_PREFIX)?.split_once('_'));
        let current = self.rounds.current();
        let round = match parts {
            _ if self.is_helper(session) => 0,
            Some(("0", _)) => self.frames.get(frame).map_or(current, |frame| frame.loaded_in),
            Some((number, _)) => number.parse().unwrap_or_default(),
            None => current,
        };
        Lineage {
            round,
            is_input: self.rounds.is_input(round),
            is_load: matches!(parts, Some(("0", _))) || self.is_helper(session),
            repeats: matches!(parts, Some((_, "loop"))),
            is_withheld: self.withholding_since.is_some(),
        }
    }
}

/// The name of the function through which a script made a request.
pub(super) fn tag_in(initiator: &Value) -> Option<&str> {
    let callers = items(&initiator["stack"]["callFrames"]).iter();
    callers.map(|caller| text(&caller["functionName"])).find(|name| name.starts_with(TAG_PREFIX))
}

impl Context {
    /// Begins the round of a step's input, and returns its number.
    pub(crate) fn begin_input(&self) -> usize {
        self.shared.state().rounds.begin(true)
    }
}

impl Tab {
    /// Tells the round in progress to each document that could get input and has not heard of it.
    pub(crate) async fn announce_round(&self) -> Result<(), BrowserError> {
        let round = self.shared.state().rounds.current();
        for world in self.worlds_in_use().await? {
            let is_news = (self.shared.state().frames.get_mut(&world.frame))
                .is_some_and(|frame| std::mem::replace(&mut frame.knows_round, round) < round);
            if is_news {
                unless_gone(world.call::<()>("beginInput", json!([round])).await)?;
            }
        }
        Ok(())
    }

    /// Whether the latest input changed anything in this tab's documents.
    pub(crate) async fn had_effect(&self) -> Result<bool, BrowserError> {
        for world in self.worlds_in_use().await? {
            let effect: Option<bool> = world.call("hadEffect", json!([])).await?;
            if effect.unwrap_or(world.frame == self.id) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The page's number for the first round that counts, which is 0 for the document's own load.
    pub(super) fn page_round(&self, world: &World, since: usize) -> usize {
        let state = self.shared.state();
        let is_new = state.frames.get(&world.frame).is_none_or(|frame| frame.loaded_in >= since);
        if is_new { 0 } else { since }
    }
}
