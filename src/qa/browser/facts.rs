//! Reads the facts that the judge needs: a selector's matches, in every frame and in every row of
//! a list that draws only some of them.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::BrowserError;
use super::context::Tab;
use super::error::unless_gone;
use super::state::State;
use super::world::World;
use crate::qa::contract::Selector;
use crate::qa::decide::bears_label;
use crate::qa::model::evidence::{ElementFacts, Needs, PageFacts, Progress};
use crate::qa::model::observation::{Control, Observation};

const LONGEST_LIST_WALK: Duration = Duration::from_secs(10);
const SLOW_LIST: &str = "a list draws only some of its rows, and took too long to scroll through";
const LOADING_FRAME: &str = "a frame that a person can see has not loaded";

/// A document to search.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FrameFacts {
    pub id: String,
    is_drawn: bool,
    /// It lies in a match of the selector's `within`, and so does all that it holds.
    is_in_container: bool,
    /// How it shows through the documents around it. Only the page script reads this.
    view: Value,
}

/// What `page/read/facts.js` is asked.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Query<'a> {
    selector: Selector,
    needs: Needs<'a>,
    view: Value,
    typed: Vec<String>,
    /// Each name, and an element that a goal would take to have it.
    accepted_names: Vec<(String, u32)>,
    frame_texts: HashMap<String, String>,
    is_in_list: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reply {
    page: PageFacts,
    frames: Vec<FrameFacts>,
    /// Elements whose name is not the one wanted, but has its words.
    near_names: Vec<NearName>,
    /// The frames whose text is part of a match's.
    wanted_frames: Vec<String>,
    has_lists: bool,
    has_columns: bool,
    unread: Option<String>,
}

#[derive(Deserialize)]
struct NearName {
    name: String,
    control: Control,
}

impl Tab {
    /// `None` if the selector's frame is not there, so that nothing is known of its content.
    pub(crate) async fn facts(
        &self,
        selector: Option<&Selector>,
        needs: Option<Needs<'_>>,
    ) -> Result<Option<PageFacts>, BrowserError> {
        let Some(selector) = selector else {
            return self.top().await?.call("facts", json!([])).await;
        };
        // These futures are large, and every caller would hold copies of them on its stack.
        let documents = Box::pin(self.documents_for(selector)).await?;
        if documents.is_empty() || documents.iter().any(|frame| self.is_navigating(&frame.id)) {
            return Ok(None);
        }
        let (mut page, mut elements, mut unread) = (None, Vec::new(), None);
        let mut inner = VecDeque::new();
        let needs = needs.unwrap_or_default();
        for document in documents {
            let query = self.query(selector.clone(), needs, document.view);
            let mut reply = Box::pin(self.search(&document.id, query)).await?;
            elements.append(&mut reply.page.elements);
            unread = unread.or(reply.unread);
            inner.extend(reply.frames.into_iter().map(|frame| (frame, selector.clone())));
            if document.id == self.id {
                page = Some(reply.page);
            }
        }
        if !searches_frames(selector, needs, &elements) {
            inner.clear();
        }
        while let Some((frame, mut selector)) = inner.pop_front() {
            if !frame.is_drawn && !selector.include_hidden {
                continue;
            }
            if self.is_navigating(&frame.id) {
                unread = unread.or(Some(LOADING_FRAME.to_owned()));
                continue;
            }
            if frame.is_in_container {
                selector.within = None;
            }
            let query = self.query(selector.clone(), needs, frame.view);
            let Some(reply) = unless_gone(Box::pin(self.search(&frame.id, query)).await)? else {
                unread = unread.or(Some(LOADING_FRAME.to_owned()));
                continue;
            };
            elements.extend(reply.page.elements);
            unread = unread.or(reply.unread);
            inner.extend(reply.frames.into_iter().map(|frame| (frame, selector.clone())));
        }
        let page = match page {
            Some(page) => page,
            None => self.top().await?.call("facts", json!([])).await?,
        };
        Ok(Some(PageFacts { elements, unread, ..page }))
    }

    /// Notes text that the run has typed, since a field that shows it again proves nothing.
    pub(super) fn remember_typed(&self, text: &str) {
        self.shared.state().typed.entry(self.id.clone()).or_default().push(text.to_owned());
    }

    fn query<'a>(&self, selector: Selector, needs: Needs<'a>, view: Value) -> Query<'a> {
        let typed = self.shared.state().typed.get(&self.id).cloned().unwrap_or_default();
        let (accepted_names, frame_texts) = Default::default();
        Query { selector, needs, view, typed, accepted_names, frame_texts, is_in_list: false }
    }

    /// The matches in one document, with those in the rows that its lists have not drawn.
    async fn search(&self, frame: &str, query: Query<'_>) -> Result<Reply, BrowserError> {
        let world = self.world_for(frame, &query.selector).await?;
        let gives_up = Instant::now() + LONGEST_LIST_WALK;
        let mut reply = self.ask_across(&world, &query, gives_up).await?;
        if !reply.has_lists || refutes_absence(&query, &reply.page.elements) {
            return Ok(reply);
        }
        let query = Query { is_in_list: true, ..query };
        let mut elements = Vec::new();
        while !refutes_absence(&query, &elements) {
            let scrolled = Instant::now();
            if !world.call::<bool>("nextRows", json!([])).await? {
                break;
            }
            let has_fetched = self.await_rows_fetched(frame, scrolled, gives_up).await?;
            let stuck: Option<String> = world.call("awaitRows", json!([has_fetched])).await?;
            if stuck.is_some() || Instant::now() >= gives_up {
                reply.unread = stuck.or(Some(SLOW_LIST.to_owned()));
                break;
            }
            let screen = self.ask_across(&world, &query, gives_up).await?;
            elements.extend(screen.page.elements);
            reply.unread = reply.unread.or(screen.unread);
        }
        world.call::<()>("leaveList", json!([])).await?;
        reply.page.elements = elements;
        Ok(reply)
    }

    /// The matches in the rows that are drawn, with those in the columns that are not.
    async fn ask_across(
        &self,
        world: &World,
        query: &Query<'_>,
        gives_up: Instant,
    ) -> Result<Reply, BrowserError> {
        let mut reply = self.ask(world, query.clone()).await?;
        if !reply.has_columns {
            return Ok(reply);
        }
        let mut first = Some(&query.selector);
        while !refutes_absence(query, &reply.page.elements)
            && world.call::<bool>("nextColumns", json!([first.take()])).await?
        {
            if Instant::now() >= gives_up {
                reply.unread = Some(SLOW_LIST.to_owned());
                break;
            }
            let screen = self.ask(world, Query { is_in_list: true, ..query.clone() }).await?;
            reply.page.elements.extend(screen.page.elements);
        }
        world.call::<()>("leaveColumns", json!([])).await?;
        Ok(reply)
    }

    /// Waits for the requests that a frame has made since `scrolled`. Returns true if it made any.
    async fn await_rows_fetched(
        &self,
        frame: &str,
        scrolled: Instant,
        gives_up: Instant,
    ) -> Result<bool, BrowserError> {
        let is_fetching = |state: &State| {
            let open = state.log.open_entries();
            let pending = open.filter(|entry| entry.exchange.progress == Progress::Pending);
            let mut requests = (pending.map(|entry| (&entry.frame, entry.began)))
                .chain(state.log.starting().map(|request| (&request.frame, request.began)));
            requests.any(|(origin, began)| origin == frame && began >= scrolled)
        };
        if !is_fetching(&self.shared.state()) {
            return Ok(false);
        }
        let fetched = self.shared.until(|state| (!is_fetching(state)).then_some(()));
        timeout(gives_up - Instant::now(), fetched).await.unwrap_or(Ok(()))?;
        Ok(true)
    }

    /// Asks again if the script needs what only the runner knows. A name in `within` and one in
    /// the selector itself take a round each.
    async fn ask(&self, world: &World, mut query: Query<'_>) -> Result<Reply, BrowserError> {
        let mut reply: Reply = world.call("facts", json!([query])).await?;
        for _ in 0..query.selector.outward().count() {
            let accepted = near_enough(&reply.near_names);
            if accepted.is_empty() && reply.wanted_frames.is_empty() {
                break;
            }
            for frame in reply.frames.iter().filter(|it| reply.wanted_frames.contains(&it.id)) {
                let inner = self.query(Selector::default(), query.needs, frame.view.clone());
                let text = unless_gone(self.frame_text(&frame.id, &inner).await)?;
                query.frame_texts.insert(frame.id.clone(), text.unwrap_or_default());
            }
            query.accepted_names.extend(accepted);
            reply = world.call("facts", json!([query])).await?;
        }
        // The page has redrawn an element that had the name, so its absence is not shown.
        if !near_enough(&reply.near_names).is_empty() {
            reply.unread = Some("the page keeps redrawing an element with that name".to_owned());
        }
        Ok(reply)
    }

    async fn frame_text(&self, frame: &str, query: &Query<'_>) -> Result<String, BrowserError> {
        if self.is_navigating(frame) {
            return Ok(String::new());
        }
        self.whole_world(frame).await?.call("wholeText", json!([query])).await
    }

    /// The frames that a selector matches.
    pub(super) async fn frames_matching(
        &self,
        selector: &Selector,
    ) -> Result<Vec<FrameFacts>, BrowserError> {
        let mut found = Vec::new();
        for outer in Box::pin(self.documents_for(selector)).await? {
            let world = self.world_for(&outer.id, selector).await?;
            let inner: Vec<_> = world.call("framesMatching", json!([selector, outer.view])).await?;
            found.extend(inner);
        }
        Ok(found)
    }

    async fn documents_for(&self, selector: &Selector) -> Result<Vec<FrameFacts>, BrowserError> {
        match selector.outward().find_map(|selector| selector.frame.as_deref()) {
            Some(frame) => self.frames_matching(frame).await,
            None => Ok(vec![FrameFacts { id: self.id.clone(), ..FrameFacts::default() }]),
        }
    }

    /// Chrome's names cost a pass over the page, so only a selector that needs them gets them.
    async fn world_for(
        &self,
        frame: &str,
        selector: &Selector,
    ) -> Result<Arc<World>, BrowserError> {
        let world = self.whole_world(frame).await?;
        if selector.outward().any(|selector| selector.role.is_some() || selector.label.is_some()) {
            world.adopt_names().await?;
        }
        Ok(world)
    }
}

/// Whether to go on into the frames of a document that has these matches.
fn searches_frames(selector: &Selector, needs: Needs, found: &[ElementFacts]) -> bool {
    // A CSS selector that fits the app's own markup says nothing of an embedded page's.
    let is_about_all = needs.absence || (needs.whole && selector.css.is_none());
    is_about_all || !found.iter().any(|element| element.visible || element.shown_by_proxy)
}

fn refutes_absence(query: &Query, found: &[ElementFacts]) -> bool {
    query.needs.absence && found.iter().any(|element| element.visible || element.doubtful)
}

/// The elements that a goal would take to have the name that was wanted of them.
fn near_enough(offered: &[NearName]) -> Vec<(String, u32)> {
    let controls = offered.iter().map(|near| near.control.clone()).collect();
    let page = Observation { controls, ..Observation::default() };
    let accepted = offered.iter().filter(|near| bears_label(&near.control, &near.name, &page));
    accepted.map(|near| (near.name.clone(), near.control.node.element)).collect()
}
