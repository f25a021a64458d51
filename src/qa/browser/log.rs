//! Everything that a context's pages did, in order and within limits.

use std::collections::HashMap;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use tokio::time::Instant;

use super::connection::text;
use crate::qa::judge;
use crate::qa::model::evidence::{
    Body, ConsoleEntry, Download, Exchange, Lineage, Progress, Resource, SocketMessage, Traffic,
};
use crate::qa::model::stop::Stop;

pub(super) const LARGEST_BODY: usize = 8 << 20;
const MOST_BYTES: usize = 256 << 20;
const MOST_EVENTS: usize = 50_000;
const MOST_NOTES: usize = 200;
/// How many requests may pause between one request's pause and the page's word of it.
const MOST_OVERTAKEN: usize = 1000;
/// A page that has gone never tells of its last requests.
const LONGEST_WORD_OF_CAUSE: Duration = Duration::from_millis(500);

/// A place in the log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct LogPosition {
    entries: usize,
    messages: usize,
    downloads: usize,
    console: usize,
}

pub(super) struct Entry {
    pub exchange: Exchange,
    pub frame: String,
    network_id: String,
    /// Its method and path, and any GraphQL operation.
    pub route: String,
    pub is_write: bool,
    pub began: Instant,
    /// When the response reached the page.
    pub received: Option<Instant>,
    /// It is a fresh read or API call of ours, or came from a tab that we opened for one.
    pub is_own: bool,
    pub token: Option<String>,
    pub is_recorded: bool,
    /// Our page scripts saw it made, so its lineage is the page's word.
    pub is_tagged: bool,
    /// The document that made it, once the page has told of it. A worker's is empty.
    pub loader: Option<String>,
    /// The round in progress when it was sent.
    pub sent_in: usize,
    /// A stub is holding it back.
    pub is_delayed: bool,
    /// It has outlasted a wait.
    pub is_overdue: bool,
}

impl Entry {
    pub(super) fn new(
        exchange: Exchange,
        event: &Value,
        token: Option<String>,
        is_own: bool,
        is_recorded: bool,
    ) -> Self {
        Self {
            frame: text(&event["frameId"]).into(),
            network_id: text(&event["networkId"]).into(),
            route: judge::describe(&exchange),
            is_write: judge::is_write(&exchange),
            began: Instant::now(),
            received: None,
            is_own,
            token,
            is_recorded,
            is_tagged: false,
            loader: None,
            sent_in: exchange.lineage.round,
            is_delayed: false,
            is_overdue: false,
            exchange,
        }
    }

    /// A server may send a stream's headers only with its first event.
    pub(super) fn is_stream(&self) -> bool {
        let accepted = self.exchange.request_headers.get("accept");
        accepted.is_some_and(|kinds| kinds == "text/event-stream")
    }

    /// Chrome may pause a request before the page has said what led to it, which may be a poll.
    pub(super) fn awaits_cause(&self) -> bool {
        self.exchange.resource == Resource::Data
            && self.loader.is_none()
            && self.began.elapsed() < LONGEST_WORD_OF_CAUSE
    }

    fn learn_origin(&mut self, loader: String, told: Option<Lineage>) {
        (self.loader, self.is_tagged) = (Some(loader), told.is_some());
        let Lineage { repeats, is_withheld, .. } = self.exchange.lineage;
        if let Some(told) = told {
            self.exchange.lineage =
                Lineage { repeats: repeats || told.repeats, is_withheld, ..told };
        }
    }
}

/// A request that a script has made, and that Chrome has yet to pause.
pub(super) struct Starting {
    pub route: String,
    /// Its body is not known yet, so the method decides.
    pub may_write: bool,
    pub frame: String,
    pub loader: String,
    pub began: Instant,
    pub lineage: Lineage,
    pub is_tagged: bool,
}

#[derive(Default)]
pub(super) struct Log {
    pub entries: Vec<Entry>,
    /// By network id. The page tells of these in order with its replies; their pause can come later.
    starting: HashMap<String, Starting>,
    /// The entries whose response the page is still waiting for or reading.
    open: IndexSet<usize>,
    /// The entries that Chrome has yet to pause for their response, by its id for them.
    unanswered: HashMap<String, usize>,
    messages: Vec<SocketMessage>,
    pub downloads: IndexMap<String, Download>,
    console: Vec<ConsoleEntry>,
    pub dialogs: Vec<String>,
    pub dropped: IndexSet<(String, String)>,
    pub violation: Option<Stop>,
    /// How many requests have ended that are not a poll's.
    pub ended: usize,
    bytes: usize,
    is_full: bool,
}

impl Log {
    pub(super) fn position(&self) -> LogPosition {
        LogPosition {
            entries: self.entries.len(),
            messages: self.messages.len(),
            downloads: self.downloads.len(),
            console: self.console.len(),
        }
    }

    fn has_room(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        let events = self.entries.len() + self.messages.len() + self.console.len();
        self.is_full |= self.bytes > MOST_BYTES || events >= MOST_EVENTS;
        !self.is_full
    }

    pub(super) fn start(&mut self, network_id: &str, request: Starting) {
        let mut recent = self.entries.iter_mut().rev().take(MOST_OVERTAKEN);
        match recent.find(|entry| entry.network_id == network_id) {
            Some(paused) => {
                paused.learn_origin(request.loader, request.is_tagged.then_some(request.lineage))
            }
            None => drop(self.starting.insert(network_id.to_owned(), request)),
        }
    }

    pub(super) fn starting(&self) -> impl Iterator<Item = &Starting> {
        self.starting.values()
    }

    /// Returns the entry's index, which finds nothing if the log is full.
    pub(super) fn begin(&mut self, pause: &str, mut entry: Entry) -> usize {
        let announced = self.starting.remove(&entry.network_id);
        let announced = announced.map(|it| (it.loader, it.is_tagged.then_some(it.lineage)));
        let earlier_hop = self.open_entries().find(|hop| hop.network_id == entry.network_id);
        let inherited = earlier_hop.and_then(|hop| {
            Some((hop.loader.clone()?, hop.is_tagged.then_some(hop.exchange.lineage)))
        });
        if let Some((loader, told)) = announced.or(inherited) {
            entry.learn_origin(loader, told);
        }
        if !self.has_room(length_of(&entry.exchange.request_body)) {
            return usize::MAX;
        }
        let index = self.entries.len();
        self.entries.push(entry);
        self.open.insert(index);
        self.unanswered.insert(pause.to_owned(), index);
        index
    }

    pub(super) fn paused(&mut self, pause: &str) -> Option<(usize, &mut Entry)> {
        let index = self.unanswered.remove(pause)?;
        Some((index, &mut self.entries[index]))
    }

    pub(super) fn exchange(&mut self, index: usize) -> Option<&mut Exchange> {
        self.entries.get_mut(index).map(|entry| &mut entry.exchange)
    }

    pub(super) fn keep_response(&mut self, index: usize, body: Body) {
        let has_room = self.has_room(length_of(&body));
        let exchange = &mut self.entries[index].exchange;
        exchange.response_body =
            if has_room { body } else { Body::Unavailable("evidence_body_limit") };
        exchange.progress = Progress::Answered;
    }

    pub(super) fn end(&mut self, index: usize, progress: Progress) {
        if let Some(exchange) = self.exchange(index) {
            exchange.progress = progress;
        }
        self.open.shift_remove(&index);
    }

    pub(super) fn receive(&mut self, network_id: &str) {
        self.starting.remove(network_id);
        for index in &self.open {
            if self.entries[*index].network_id == network_id {
                self.entries[*index].received = Some(Instant::now());
            }
        }
    }

    /// The page is done with a request: it has read the response, or has this error.
    pub(super) fn finish(&mut self, network_id: &str, error: Option<&str>) {
        self.starting.remove(network_id);
        let progress = match error {
            None | Some("net::ERR_ABORTED") => Progress::Cancelled,
            Some(error) => Progress::Failed(error.to_owned()),
        };
        self.close_where(&progress, |entry| entry.network_id == network_id);
    }

    /// A frame has gone, and no more will be heard of its requests.
    pub(super) fn abandon(&mut self, frame: &str) {
        self.starting.retain(|_, request| request.frame != frame);
        self.close_where(&Progress::Cancelled, |entry| entry.frame == frame);
    }

    /// A frame has a new document, whose own request is the only one that lives on.
    pub(super) fn abandon_all_but(&mut self, frame: &str, document: &str) {
        self.starting.retain(|_, request| request.frame != frame);
        let own = self.entries.iter().rfind(|entry| entry.network_id == document);
        if let Some(began) = own.map(|entry| entry.began) {
            self.abandon_before(frame, began);
        }
    }

    pub(super) fn abandon_before(&mut self, frame: &str, time: Instant) {
        self.starting.retain(|_, request| request.frame != frame || request.began >= time);
        self.close_where(&Progress::Cancelled, |entry| entry.frame == frame && entry.began < time);
    }

    fn close_where(&mut self, unanswered: &Progress, ended: impl Fn(&Entry) -> bool) {
        self.open.retain(|index| {
            let entry = &mut self.entries[*index];
            let has_ended = ended(entry);
            if has_ended && entry.exchange.status.is_none() {
                entry.exchange.progress = unanswered.clone();
            }
            self.ended += usize::from(has_ended && !entry.exchange.lineage.repeats);
            !has_ended
        });
    }

    pub(super) fn open_entries(&self) -> impl Iterator<Item = &Entry> {
        self.open().map(|(_, entry)| entry)
    }

    pub(super) fn open(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.open.iter().map(|index| (*index, &self.entries[*index]))
    }

    /// A download's tab often closes before Chrome announces the download.
    pub(super) fn knows_frame(&self, frame: &str) -> bool {
        self.entries.iter().rev().any(|entry| entry.frame == frame)
    }

    pub(super) fn begin_download(&mut self, id: &str, download: Download) {
        self.downloads.insert(id.to_owned(), download);
    }

    pub(super) fn add_message(&mut self, message: SocketMessage) {
        if self.has_room(message.text.len()) {
            self.messages.push(message);
        }
    }

    pub(super) fn add_console(&mut self, entry: ConsoleEntry) {
        // Chatter must not crowd out evidence.
        let is_chatter = !matches!(entry.level.as_str(), "error" | "exception");
        if !(is_chatter && self.console.len() >= MOST_EVENTS / 10)
            && self.has_room(entry.text.len())
        {
            self.console.push(entry);
        }
    }

    pub(super) fn add_dialog(&mut self, line: String) {
        if self.dialogs.len() < MOST_NOTES {
            self.dialogs.push(line);
        }
    }

    pub(super) fn add_dropped(&mut self, method: &str, url: &str) {
        if self.dropped.len() < MOST_NOTES {
            self.dropped.insert((method.to_owned(), url.to_owned()));
        }
    }

    pub(super) fn since(&self, mark: LogPosition) -> &[Entry] {
        &self.entries[mark.entries..]
    }

    pub(super) fn wrote_since(&self, mark: LogPosition) -> bool {
        let mut entries = self.since(mark).iter();
        self.is_full || entries.any(|entry| !entry.is_own && entry.is_write)
    }

    /// The app's writes, those of fresh pages too.
    pub(super) fn writes(&self, from: LogPosition, to: LogPosition) -> Vec<Exchange> {
        let entries = self.entries[from.entries..to.entries].iter();
        let sent = entries.filter(|entry| entry.token.is_none() && entry.is_recorded);
        sent.filter(|entry| entry.is_write).map(|entry| entry.exchange.clone()).collect()
    }

    pub(super) fn traffic(
        &self,
        from: LogPosition,
        to: LogPosition,
        keeps: impl Fn(&Entry) -> bool,
    ) -> Traffic {
        let entries = self.entries[from.entries..to.entries].iter();
        let (recorded, unrecorded): (Vec<_>, Vec<_>) =
            entries.filter(|entry| keeps(entry)).partition(|entry| entry.is_recorded);
        let downloads = self.downloads.values().take(to.downloads).skip(from.downloads);
        Traffic {
            exchanges: recorded.into_iter().map(|entry| entry.exchange.clone()).collect(),
            messages: self.messages[from.messages..to.messages].to_vec(),
            downloads: downloads.cloned().collect(),
            console: self.console[from.console..to.console].to_vec(),
            unrecorded: unrecorded.into_iter().map(|entry| entry.exchange.clone()).collect(),
            gap: self.is_full.then(|| {
                format!(
                    "the run passed its limit of {MOST_EVENTS} events or {} MiB",
                    MOST_BYTES >> 20
                )
            }),
        }
    }
}

fn length_of(body: &Body) -> usize {
    if let Body::Bytes(bytes) = body { bytes.len() } else { 0 }
}
