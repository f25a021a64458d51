//! What held must still hold when the work is finished, and writes count to the end of the run.

use super::freshness::is_same_request;
use super::is_write;
use super::network::filter_of;
use crate::qa::contract::Network;
use crate::qa::model::evidence::{Exchange, Progress};

/// Whether a check of a message that has gone may stand.
///
/// It may not if the server refused a write, or if another message has taken its place: then the
/// app has taken it back. `lines_then` and `lines_now` are those of all the page's messages.
pub(crate) fn may_have_gone(
    sent: &[Exchange],
    lines_then: &[String],
    lines_now: &[String],
) -> bool {
    let is_refused = |write: &Exchange| {
        let has_failed = write.status >= Some(400) || matches!(write.progress, Progress::Failed(_));
        has_failed && !write.foreign && !write.stubbed && is_write(write)
    };
    !sent.iter().any(is_refused) && lines_now.iter().all(|line| lines_then.contains(line))
}

/// The writes up to the end of a step.
pub(crate) struct StepWrites<'a> {
    /// The round of the step's input.
    pub round: usize,
    pub before_input: &'a [Exchange],
    pub own: &'a [Exchange],
}

impl StepWrites<'_> {
    /// Whether a write that came after the step's window still counts as the step's.
    pub(crate) fn includes(&self, late: &Exchange) -> bool {
        let is_for_later_input = late.lineage.is_input && late.lineage.round > self.round;
        let repeats_own = |own: &Exchange| !own.lineage.is_load && is_same_request(own, late);
        let is_usual = |old: &Exchange| !old.lineage.is_input && is_same_request(old, late);
        (late.lineage.round == self.round && (late.lineage.is_withheld || !late.lineage.repeats))
            || (!is_for_later_input
                && self.own.iter().any(repeats_own)
                && !self.before_input.iter().any(is_usual))
    }

    /// As `includes`, for a write during the step's own reload. What any load sends does not count.
    pub(crate) fn includes_on_reload(&self, late: &Exchange) -> bool {
        let is_usual = |old: &Exchange| {
            old.lineage.is_load && (&old.method, old.url.path()) == (&late.method, late.url.path())
        };
        let is_new = !self.before_input.iter().chain(self.own).any(is_usual);
        self.includes(late) || (is_new && !late.lineage.is_in_fresh_page())
    }
}

/// Whether a `network` check with its placeholders filled in is about this request.
pub(crate) fn is_expected_by(check: &Network, sent: &Exchange) -> bool {
    !filter_of(check).hits(std::slice::from_ref(sent)).is_empty()
}
