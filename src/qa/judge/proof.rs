//! Evidence of an input is newer than the input.

use std::cell::LazyCell;

use serde_json::Value;

use super::body::payload_json;
use super::calls::is_write;
use super::judgement::MessageAge;
use crate::qa::contract::{Check, PageCheck, PageClaim, TrafficCheck};
use crate::qa::model::evidence::{Direction, Exchange, PageFacts, Progress, Resource, Traffic};

/// A check that holds after an input.
pub(crate) struct PassedCheck<'a> {
    pub check: &'a Check,
    pub passed_before: bool,
    pub message: Option<MessageAge>,
}

/// Why checks that all hold show nothing of an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MissingProof {
    /// The check at this index holds on a message that was there already.
    OldMessage(usize),
    /// Every check held before the input, so it must at least have had some effect.
    NothingNew,
}

impl MissingProof {
    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::OldMessage(_) => {
                "an earlier step left this message, and this step's input did not show it anew; if \
                 the app keeps one message for both, add a `network` check or a check of what changed"
            }
            Self::NothingNew => {
                "this held before the input, and the input changed nothing on the page or the server; \
                 if nothing should happen, add a `no_request` check"
            }
        }
    }
}

/// `None` unless the check looks for words, and all that it found are messages.
pub(crate) fn message_age(check: &PageCheck, page: &PageFacts) -> Option<MessageAge> {
    let seen: Vec<_> = page.elements.iter().filter(|element| element.visible).collect();
    if !check.looks_for_words() || seen.is_empty() || !seen.iter().all(|element| element.message) {
        return None;
    }
    let is_old = seen.iter().all(|element| element.left_over);
    Some(if is_old { MessageAge::LeftOver } else { MessageAge::New })
}

/// `has_written` says that the input led to a write, which a fresh read then confirms.
/// `follows_other_write` says that the input before it made a write that no check here forbids, so
/// that an old message is about something else than these checks are.
pub(crate) fn missing_proof(
    checks: &[PassedCheck],
    has_written: bool,
    follows_other_write: bool,
) -> Option<MissingProof> {
    let proves = |passed: &PassedCheck| match passed.check {
        Check::Traffic(check) => !check.is_absence(),
        Check::Fresh(_) => has_written,
        // A field that holds what was typed says nothing of the button after it.
        Check::Page(check) => !passed.passed_before && check.claim() != PageClaim::FieldValue,
    };
    let expects_nothing_sent =
        |passed: &PassedCheck| passed.check.as_traffic().is_some_and(TrafficCheck::forbids_traffic);
    if checks.is_empty() || checks.iter().any(proves) {
        return None;
    }
    match checks.iter().position(|check| check.message == Some(MessageAge::LeftOver)) {
        Some(index) if follows_other_write => Some(MissingProof::OldMessage(index)),
        _ if checks.iter().any(expects_nothing_sent) => None,
        Some(index) => Some(MissingProof::OldMessage(index)),
        None => Some(MissingProof::NothingNew),
    }
}

/// What can count for a check, of the traffic since the input of this round began.
///
/// A read of the page's load or of a poll cannot. A write can, since an autosave's loop sends
/// what the input changed, unless it only repeats one of the `earlier` writes.
pub(crate) fn fresh_traffic(
    mut traffic: Traffic,
    round: usize,
    earlier: impl FnOnce() -> Vec<Exchange>,
) -> Traffic {
    let earlier = LazyCell::new(earlier);
    traffic.exchanges.retain(|sent| {
        sent.lineage.round >= round
            || (is_write(sent) && !earlier.iter().any(|old| is_same_request(old, sent)))
    });
    traffic
}

/// Whether traffic that an input led to shows that it had an effect. A picture, a beacon or a
/// request that was refused does not.
pub(crate) fn has_activity(caused: &Traffic) -> bool {
    let is_the_apps = |sent: &Exchange| {
        let is_answered = sent.status.is_none_or(|status| status < 400);
        sent.resource == Resource::Document
            || (sent.resource == Resource::Data && !sent.foreign && is_answered)
    };
    caused.exchanges.iter().chain(&caused.unrecorded).any(is_the_apps)
        || caused.messages.iter().any(|message| message.direction == Direction::Sent)
        || !caused.downloads.is_empty()
}

/// Whether a write holds a text that is too long to be there by chance.
pub(crate) fn carries_text(write: &Exchange, text: &str) -> bool {
    let quoted = Value::from(text).to_string();
    text.chars().count() > 3
        && payload_json(write).to_string().contains(&quoted[1..quoted.len() - 1])
}

pub(super) fn is_same_request(one: &Exchange, other: &Exchange) -> bool {
    (&one.method, &one.url, &one.request_body) == (&other.method, &other.url, &other.request_body)
}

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
