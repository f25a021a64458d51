//! Decides which step a write belongs to, if it comes after that step has ended.

use super::proof::is_same_request;
use crate::qa::model::evidence::Exchange;

/// The writes that were made up to the end of a step.
pub(crate) struct StepWrites<'a> {
    /// The round of the step's input.
    pub round: usize,
    pub before_input: &'a [Exchange],
    pub own: &'a [Exchange],
}

impl StepWrites<'_> {
    /// Returns true if a write that came after the step ended still counts as the step's.
    pub(crate) fn includes(&self, late: &Exchange) -> bool {
        let is_for_later_input = late.lineage.is_input && late.lineage.round > self.round;
        let repeats_own = |own: &Exchange| !own.lineage.is_load && is_same_request(own, late);
        let is_usual = |old: &Exchange| !old.lineage.is_input && is_same_request(old, late);
        (late.lineage.round == self.round && (late.lineage.is_withheld || !late.lineage.repeats))
            || (!is_for_later_input
                && self.own.iter().any(repeats_own)
                && !self.before_input.iter().any(is_usual))
    }

    /// Works like `includes`, for a write during the step's own reload. A write that every load of
    /// the page sends does not count.
    pub(crate) fn includes_on_reload(&self, late: &Exchange) -> bool {
        let is_usual = |old: &Exchange| {
            old.lineage.is_load && (&old.method, old.url.path()) == (&late.method, late.url.path())
        };
        let is_new = !self.before_input.iter().chain(self.own).any(is_usual);
        self.includes(late) || (is_new && !late.lineage.is_in_fresh_page())
    }
}
