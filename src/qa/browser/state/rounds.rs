//! Traces each request and exception back to its cause.
//!
//! A step must be judged by what its own input caused, and not by a poll or by the leftovers of an
//! earlier step. So a run is divided into numbered *rounds*. A round begins each time that the
//! runner loads a page, and each time that a step begins its input. `main_world/causes.js` carries
//! the round through the page's timers, frames and requests, and marks anything that keeps
//! repeating as a loop. It makes each request through a function whose name is a *tag*, such as
//! `jevqa_3_once` or `jevqa_3_loop`, and Chrome reports that name in the request's call stack. A
//! document does not know the round in which it was loaded, so its tags call that round 0.
//! Anything without a tag belongs to the current round.

use serde_json::Value;

use crate::qa::browser::cdp::{items, text};

/// `main_world/causes.js` begins every tag with this.
const TAG_PREFIX: &str = "jevqa_";

/// For each round, whether it is a step's input. Rounds count from 1, so 0 is older than all.
#[derive(Default)]
pub(crate) struct Rounds(Vec<bool>);

impl Rounds {
    pub(crate) fn current(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn begin(&mut self, is_input: bool) -> usize {
        self.0.push(is_input);
        self.current()
    }

    pub(crate) fn is_input(&self, round: usize) -> bool {
        round.checked_sub(1).and_then(|index| self.0.get(index)) == Some(&true)
    }
}

/// The page's own account of what caused a request or an exception.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct CauseTag {
    /// The round, or `None` for the document's own load. It is 0 for work older than any round.
    pub round: Option<usize>,
    pub repeats: bool,
}

impl CauseTag {
    pub(crate) fn parse(tag: &str) -> Option<Self> {
        let (round, frequency) = tag.strip_prefix(TAG_PREFIX)?.split_once('_')?;
        Some(Self {
            round: (round != "0").then(|| round.parse().unwrap_or_default()),
            repeats: frequency == "loop",
        })
    }
}

/// Returns the tag in a request's call stack.
pub(crate) fn tag_in(initiator: &Value) -> Option<&str> {
    let callers = items(&initiator["stack"]["callFrames"]).iter();
    callers.map(|caller| text(&caller["functionName"])).find(|name| name.starts_with(TAG_PREFIX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_names_a_round_and_says_whether_it_is_a_loop() {
        let tag = |round, repeats| Some(CauseTag { round, repeats });
        assert_eq!(CauseTag::parse("jevqa_3_once"), tag(Some(3), false));
        assert_eq!(CauseTag::parse("jevqa_0_loop"), tag(None, true));
        assert_eq!(CauseTag::parse("jevqa_old_loop"), tag(Some(0), true));
        assert_eq!(CauseTag::parse("onClick"), None);
    }
}
