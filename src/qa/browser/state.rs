//! What one browser context holds, kept current by Chrome's events.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;
use tokio::time::Instant;

use super::connection::text;
use super::fresh::OwnRequest;
use super::log::Log;
use super::rounds::Rounds;
use super::world::World;
use super::{BrowserError, StepRules};
use crate::qa::model::evidence::Lineage;

#[derive(Default)]
pub(super) struct State {
    /// By session id.
    pub targets: HashMap<String, Target>,
    /// By frame id. A tab's top frame has the tab's id.
    pub frames: IndexMap<String, Frame>,
    /// The parent of every inner frame that there has been.
    pub parents: HashMap<String, String>,
    /// When each console line was logged. Chrome repeats those of a document that comes back.
    pub console_times: HashSet<u64>,
    /// The tabs that a person would see, the one in front last.
    pub tabs: Vec<String>,
    /// Tabs that we opened to read something afresh.
    pub helpers: HashSet<String>,
    /// Tabs that we created, for a context that has no id to know them by.
    pub expected: HashSet<String>,
    /// Tabs whose next document is an empty one of ours.
    pub blank: HashSet<String>,
    /// Requests of ours that the page is about to send, by their token.
    pub announced: HashMap<String, OwnRequest>,
    pub rules: StepRules,
    pub log: Log,
    /// What makes this context's evidence untrustworthy from now on.
    pub fault: Option<BrowserError>,
    pub rounds: Rounds,
    pub last_input: Option<Instant>,
    /// The round and the input whose work went on for too long to be waited for again.
    pub gave_up_on: Option<(usize, Option<Instant>)>,
    /// When timers began to be run ahead of time, if they are.
    pub withholding_since: Option<Instant>,
    /// What the page says led to the exception that Chrome is about to report.
    pub thrown_by: Option<Lineage>,
    pub popup_requested: Option<Instant>,
    /// The routes of requests that have outlasted a wait, as long polls do.
    pub background: HashSet<String>,
    /// The session and node of the file input whose chooser the page opened.
    pub chooser: Option<(String, i64)>,
    /// The data of the native drag in progress.
    pub drag: Option<Value>,
    /// The charset of the form that is being submitted.
    pub form_charset: Option<&'static encoding_rs::Encoding>,
    /// What was typed into each tab's fields since the runner last sent it to an address.
    pub typed: HashMap<String, Vec<String>>,
}

pub(super) struct Target {
    pub id: String,
    /// `None` for a shared or service worker.
    pub tab: Option<String>,
    pub is_ready: bool,
}

pub(super) struct Frame {
    pub parent: Option<String>,
    pub tab: String,
    pub session: String,
    pub phase: Phase,
    pub phase_began: Instant,
    /// The address of its current document, as it was loaded.
    pub address: String,
    /// Chrome's id for that document.
    pub loader: String,
    /// The round in which that document came, and the latest that it knows of.
    pub loaded_in: usize,
    pub knows_round: usize,
    /// When that document's `refresh` takes it to another address.
    pub refreshes_at: Option<Instant>,
    /// When it began to go back or forward, until it has arrived.
    pub returning_since: Option<Instant>,
    /// Our isolated world in its current document, once that has been asked for.
    pub world: Option<Arc<World>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Idle,
    /// The page asked to navigate, which may yet come to nothing.
    Requested,
    Navigating,
    Parsing,
    /// Parsed, and waiting for images and the like.
    Loading,
}

impl Frame {
    /// Takes a `Page.Frame` of CDP.
    pub(super) fn describe_document(&mut self, described: &Value) {
        self.address = text(&described["url"]).to_owned();
        self.loader = text(&described["loaderId"]).to_owned();
    }

    /// Whether a request's document is still there to take its answer.
    pub(super) fn shows(&self, loader: &str) -> bool {
        loader.is_empty() || self.loader.is_empty() || self.loader == loader
    }

    pub(super) fn enter(&mut self, phase: Phase) {
        (self.phase, self.phase_began) = (phase, Instant::now());
    }
}

impl State {
    /// Adds a frame, or moves it to the session of the process that now holds it.
    pub(super) fn place_frame(&mut self, id: &str, parent: Option<&str>, tab: &str, session: &str) {
        let round = self.rounds.current();
        let frame = self.frames.entry(id.to_owned()).or_insert_with(|| Frame {
            parent: parent.map(str::to_owned),
            tab: tab.to_owned(),
            session: String::new(),
            phase: Phase::Idle,
            phase_began: Instant::now(),
            address: String::new(),
            loader: String::new(),
            loaded_in: round,
            knows_round: round,
            refreshes_at: None,
            returning_since: None,
            world: None,
        });
        (frame.session, frame.world) = (session.to_owned(), None);
        (frame.loaded_in, frame.knows_round, frame.refreshes_at) = (round, round, None);
        frame.returning_since = None;
        self.parents.extend(parent.map(|parent| (id.to_owned(), parent.to_owned())));
    }

    pub(super) fn is_returning(&self, id: &str) -> bool {
        self.frames.get(id).is_some_and(|frame| frame.returning_since.is_some())
    }

    /// Chrome does not announce the inner frames of a document that comes back from its cache.
    pub(super) fn recall_frame(&mut self, id: &str, session: &str) {
        let parent = self.parents.get(id).filter(|_| !self.frames.contains_key(id)).cloned();
        if let Some((parent, tab)) = parent.zip(self.tab_of(session).map(str::to_owned)) {
            self.recall_frame(&parent, session);
            self.place_frame(id, Some(&parent), &tab, session);
        }
    }

    /// A document has come back from the back/forward cache. Chrome has announced its worlds already.
    pub(super) fn restore_frame(&mut self, id: &str, described: &Value) {
        let round = self.rounds.current();
        let Some(frame) = self.frames.get_mut(id) else { return };
        let left = frame.returning_since.take().unwrap_or_else(Instant::now);
        (frame.loaded_in, frame.knows_round, frame.refreshes_at) = (round, round, None);
        frame.describe_document(described);
        frame.enter(Phase::Idle);
        self.log.abandon_before(id, left);
        for child in self.children_of(id) {
            if self.frames.get(&child).is_some_and(|child| child.phase_began < left) {
                self.remove_frame(&child);
            }
        }
    }

    pub(super) fn children_of(&self, id: &str) -> Vec<String> {
        let children = self.frames.iter().filter(|(_, frame)| frame.parent.as_deref() == Some(id));
        children.map(|(child, _)| child.clone()).collect()
    }

    pub(super) fn remove_children(&mut self, id: &str) {
        for child in self.children_of(id) {
            self.remove_frame(&child);
        }
    }

    pub(super) fn remove_frame(&mut self, id: &str) {
        self.remove_children(id);
        self.frames.shift_remove(id);
        self.log.abandon(id);
    }

    pub(super) fn tab_of(&self, session: &str) -> Option<&str> {
        self.targets.get(session)?.tab.as_deref()
    }

    pub(super) fn is_helper(&self, session: &str) -> bool {
        self.tab_of(session).is_some_and(|tab| self.helpers.contains(tab))
    }
}
