//! One call that wrote: the values that it has, and whether the app accepted it once.

use serde_json::{Map, Value, json};
use url::Url;

use super::bodies::{PATH, content_of_request};
use super::finding::{Finding, Medium, Sought};
use super::names::{is_among, is_side_request};
use super::spelling::{is_near_miss, letters, plain};
use crate::qa::judge::body::{payload_json, payload_of, response_of};
use crate::qa::judge::calls::{describe, graphql_name, writes_in};
use crate::qa::judge::judgement::{Judgement, Verified, failed};
use crate::qa::judge::network::answered;
use crate::qa::judge::operation::{error_in, operation};
use crate::qa::judge::wording::quoted;
use crate::qa::model::content::{Content, Entered, EntryKind, Piece, ProvenWrite};
use crate::qa::model::evidence::{Body, Exchange, Headers, Lineage, Progress, Resource};
use crate::support::redact::REDACTED;

/// The method of the exchange that stands for a WebSocket message.
const SOCKET: &str = "WebSocket";

/// Returns a WebSocket message as a write that was accepted.
pub(crate) fn socket_call(page: &Url, text: &str) -> Exchange {
    Exchange {
        method: SOCKET.to_owned(),
        url: page.clone(),
        resource: Resource::Data,
        request_headers: Headers::new(),
        request_body: Body::Bytes(text.as_bytes().into()),
        status: Some(200),
        response_headers: Headers::new(),
        response_body: Body::Empty,
        progress: Progress::Answered,
        stubbed: false,
        foreign: false,
        form_charset: None,
        lineage: Lineage::default(),
    }
}

pub(crate) fn is_socket_call(call: &Exchange) -> bool {
    call.method == SOCKET
}

/// One call that wrote.
pub(super) struct Write {
    pub action: usize,
    pub call: Exchange,
    pub content: Content,
}

impl Write {
    pub(super) fn new(action: usize, call: Exchange) -> Self {
        Self { action, content: content_of_request(&call), call }
    }

    pub(super) fn find(&self, value: &Entered) -> Finding<'_> {
        self.find_among(value, &[])
    }

    /// Finds the value, but not in the place of one of the step's other values.
    pub(super) fn find_among(&self, value: &Entered, all: &[Entered]) -> Finding<'_> {
        let pieces: Vec<_> = self.content.pieces.iter().collect();
        Sought::new(value, all).find(&pieces, Medium::Body)
    }

    pub(super) fn carries(&self, value: &Entered) -> bool {
        self.find(value).is_same()
    }

    /// Returns the piece that stands where the value should.
    pub(super) fn instead_of(&self, value: &Entered) -> Option<&Piece> {
        let text = plain(&value.text);
        let is_damaged = |piece: &&Piece| {
            piece.holder != PATH && is_typed(value) && is_near_miss(&plain(&piece.text()), &text)
        };
        match self.find(value) {
            Finding::Same(_) => None,
            // A body may hold the record's old state too, in which the box is still ticked.
            Finding::Differs(_) if value.kind == EntryKind::Tick(false) => None,
            Finding::Differs(piece) => Some(piece),
            Finding::Missing => self.content.pieces.iter().find(is_damaged),
        }
    }

    /// Returns true for a socket's heartbeat, or another message that is too short to be a write.
    pub(super) fn is_chatter(&self) -> bool {
        let texts = self.content.pieces.iter().map(|piece| piece.text().to_lowercase());
        let beats = texts.clone().any(|text| is_among(&text, "ping pong heartbeat keepalive"));
        is_socket_call(&self.call) && (beats || texts.map(|text| text.len()).sum::<usize>() < 4)
    }

    pub(super) fn is_side(&self) -> bool {
        self.call.resource == Resource::Ping || is_side_request(&self.call)
    }

    /// A script may give a second call up, but the server has had it all the same.
    fn may_have_arrived(&self) -> bool {
        self.call.status.is_none_or(|status| status < 400)
            && !matches!(self.call.progress, Progress::Failed(_) | Progress::Denied)
    }

    pub(super) fn require_accepted(&self) -> Verified {
        let route = describe(&self.call);
        let status = answered(&self.call)?;
        let response = response_of(&self.call);
        let refusal = match ["ok", "success"].into_iter().find(|key| response[key] == false) {
            _ if status >= 400 => Some(format!("it got status {status}")),
            Some(key) => Some(format!("its answer has `{key}: false`")),
            None => operation(&self.call).and_then(|_| error_in(&response)),
        };
        refusal.map_or(Ok(()), |why| failed(format!("the app refused {route}: {why}")))
    }

    pub(super) fn shown(&self) -> Value {
        let call = &self.call;
        json!({ "request": describe(call), "status": call.status, "payload": payload_json(call) })
    }
}

pub(super) fn is_typed(value: &Entered) -> bool {
    matches!(value.kind, EntryKind::Text | EntryKind::Addition | EntryKind::Secret)
        && !value.text.trim().is_empty()
}

pub(super) fn is_same_route(one: &Exchange, other: &Exchange) -> bool {
    // Server actions share the address of their page, and a header tells them apart.
    let action = |call: &Exchange| {
        call.request_headers
            .iter()
            .find(|(name, _)| name.ends_with("action"))
            .map(|it| it.1.clone())
    };
    let route = |call: &Exchange| (call.url.path().to_owned(), graphql_name(call), action(call));
    one.method == other.method && route(one) == route(other)
}

fn is_same_call(one: &Exchange, other: &Exchange) -> bool {
    is_same_route(one, other) && one.url == other.url && payload_of(one) == payload_of(other)
}

pub(super) fn describe_value(value: &Entered) -> String {
    let text = quoted(&value.text.as_str().into());
    match value.kind {
        EntryKind::Secret => format!("the secret in \"{}\"", value.field),
        EntryKind::Tick(true) => format!("the tick in \"{}\"", value.field),
        EntryKind::Tick(false) => format!("the cleared tick in \"{}\"", value.field),
        _ if value.field.is_empty() => text,
        _ => format!("{text} in \"{}\"", value.field),
    }
}

pub(super) fn signs_in(call: &Exchange) -> bool {
    let last = call.url.path().rsplit('/').find(|segment| !segment.is_empty());
    is_among(&letters(last.unwrap_or_default()), "login signin session sessions token authenticate")
}

/// Two calls that update the same address do no harm unless they are the same call. Two POSTs may
/// differ in a time or an id that the page made up.
fn is_twin(write: &Write, other: &Write, values: &[Entered]) -> bool {
    let carried = |write: &Write| values.iter().map(|it| write.carries(it)).collect::<Vec<_>>();
    let has_same_values = || {
        let own = carried(write);
        own == carried(other)
            && values.iter().zip(own).any(|(it, is_carried)| is_carried && is_typed(it))
    };
    is_same_call(&write.call, &other.call)
        || (write.call.method == "POST"
            && is_same_route(&write.call, &other.call)
            && has_same_values())
}

pub(super) fn require_once(write: &Write, values: &[Entered], writes: &[Write]) -> Verified {
    // A server that refuses the second of two calls has had it all the same.
    let first = writes.iter().position(|it| {
        it.action == write.action && it.may_have_arrived() && is_twin(write, it, values)
    });
    let twins = writes.iter().skip(first.unwrap_or(writes.len()));
    match twins.filter(|it| it.action == write.action && is_twin(write, it, values)).count() {
        0 | 1 => Ok(()),
        count => failed(format!("one input sent {} {count} times", describe(&write.call))),
    }
}

/// Returns the values as a report shows them.
pub(super) fn expected(values: &[Entered]) -> Value {
    let mut fields = Map::new();
    for value in values {
        let shown = match value.kind {
            EntryKind::Secret => REDACTED.into(),
            EntryKind::Tick(is_ticked) => is_ticked.into(),
            _ => Value::from(value.text.as_str()),
        };
        let field = if value.field.is_empty() { "text" } else { &value.field };
        match fields.entry(field).or_insert(Value::Null) {
            Value::Array(all) => all.push(shown),
            slot @ Value::Null => *slot = shown,
            slot => *slot = Value::Array(vec![slot.take(), shown]),
        }
    }
    fields.into()
}

/// Fails if one of the `later` writes of a step repeats or undoes the one that a check found.
pub(crate) fn spoiled_later(proven: &ProvenWrite, later: &[Exchange]) -> Option<Judgement> {
    let own = Write::new(0, proven.call.clone());
    let calls = later.iter().filter(|sent| !sent.foreign).flat_map(writes_in);
    calls.map(|call| Write::new(0, call)).find_map(|late| {
        // An autosave may put the same state again, or post it in a loop.
        let is_repeat = late.call.method == "POST"
            && !late.call.lineage.repeats
            && is_twin(&own, &late, &proven.values);
        let is_undoing = late.call.method == "DELETE"
            && own.call.method != "DELETE"
            && late.call.url.path().starts_with(own.call.url.path());
        let detail = match (is_repeat, is_undoing) {
            (true, _) => format!("the page sent {} again later", describe(&late.call)),
            (_, true) => format!("the page undid the save later, with {}", describe(&late.call)),
            _ => return None,
        };
        let observed = json!({ "writes": [own.shown(), late.shown()] });
        Some(Judgement::of(expected(&proven.values), observed, failed(detail)))
    })
}
