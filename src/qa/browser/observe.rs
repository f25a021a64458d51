//! Reads a tab: the controls for a decider, and the facts for the judge.

use std::collections::VecDeque;
use std::time::Instant;

use chromiumoxide::cdp::browser_protocol::accessibility::GetPartialAxTreeParams;
use serde::Deserialize;
use serde_json::json;

use super::BrowserError;
use super::connection::text;
use super::context::Tab;
use super::error::unless_gone;
use super::state::Phase;
use super::world::World;
use crate::qa::contract::Selector;
use crate::qa::evidence::{ElementFacts, PageFacts};
use crate::qa::observation::{Control, FieldKind, Observation, ScopeRow};
use crate::support::sync::lock;
use crate::support::text::{fold_spaces, shorten};

const TEXT_LIMIT: usize = 6000;
/// Past this many controls, Chrome is asked only about those in the viewport.
const MOST_NAMED_BY_CHROME: usize = 300;
const MOST_FRAMES: usize = 50;

/// What part of a page to observe.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct View<'a> {
    pub scope: Option<&'a Selector>,
    /// The step has sent input, so an overlay that is new belongs to its scope.
    pub acted: bool,
    /// Plain text with one of these labels is observed too.
    pub mentions: &'a [String],
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Sighting {
    pub page: Observation,
    /// How many elements the scope matched.
    pub scopes: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    url: String,
    title: String,
    text: String,
    controls: Vec<Control>,
    modal: Option<String>,
    scopes: usize,
    scope_rows: Vec<ScopeRow>,
    frames: Vec<Embedded>,
    can_scroll_up: bool,
    can_scroll_down: bool,
    dom_only: bool,
}

#[derive(Default, Deserialize)]
struct Embedded {
    id: String,
    title: String,
    /// The hidden field that an editor in this frame stands in for.
    backing: Option<Backing>,
}

#[derive(Deserialize)]
struct Backing {
    name: String,
    label: String,
}

impl Tab {
    pub(crate) async fn observe(&self, view: View<'_>) -> Result<Sighting, BrowserError> {
        let began = Instant::now();
        let scope_frames = match view.scope.and_then(|scope| scope.frame.as_deref()) {
            Some(frame) => Some(self.frames_matching(frame).await?),
            None => None,
        };
        let top_scope = view.scope.filter(|_| scope_frames.is_none());
        let top = self.read(&self.id, view, top_scope, scope_frames.is_some()).await?;
        let (mut scopes, mut frames) = (top.scopes, VecDeque::from(top.frames));
        let mut page = Observation {
            url: top.url,
            title: top.title,
            text: top.text,
            controls: top.controls,
            modal: top.modal,
            scope_rows: top.scope_rows,
            can_scroll_up: top.can_scroll_up,
            can_scroll_down: top.can_scroll_down,
            other_tabs: self.shared.state().tabs.len().saturating_sub(1),
            dom_only: top.dom_only,
        };
        for (id, _) in scope_frames.unwrap_or_default() {
            let inner = self.read(&id, view, view.scope, false).await?;
            scopes += inner.scopes;
            frames.extend(merge(&mut page, &Embedded::default(), inner));
        }
        for _ in 0..MOST_FRAMES {
            let Some(frame) = frames.pop_front() else { break };
            if !self.is_navigating(&frame.id)
                && let Some(inner) = unless_gone(self.read(&frame.id, view, None, false).await)?
            {
                frames.extend(merge(&mut page, &frame, inner));
            }
        }
        page.text = shorten(&page.text, TEXT_LIMIT);
        tracing::debug!(
            controls = page.controls.len(),
            ms = began.elapsed().as_millis(),
            "observed"
        );
        Ok(Sighting { page, scopes })
    }

    /// Chrome holds back calls to a frame until its next document arrives.
    pub(super) fn is_navigating(&self, frame: &str) -> bool {
        self.shared.state().frames.get(frame).is_some_and(|frame| frame.phase == Phase::Navigating)
    }

    async fn read(
        &self,
        frame: &str,
        view: View<'_>,
        scope: Option<&Selector>,
        elsewhere: bool,
    ) -> Result<Document, BrowserError> {
        let is_large = self.world(frame).await?.call::<bool>("isLarge", json!([]));
        let (world, is_large) = tokio::try_join!(self.whole_world(frame), is_large)?;
        // Chrome's lists of listeners and of names each cost a pass over the whole page.
        if !is_large {
            world.adopt_listeners().await?;
        }
        let View { acted, mentions, .. } = view;
        let request = json!([{ "scope": scope, "elsewhere": elsewhere, "acted": acted, "mentions": mentions }]);
        let mut document: Document = world.call("observe", request.clone()).await?;
        if is_large && document.controls.iter().any(|control| control.role == "text") {
            world.adopt_listeners().await?;
            document = world.call("observe", request).await?;
        }
        for control in &mut document.controls {
            control.node.document = world.document;
        }
        if is_large {
            return Ok(document);
        }
        match world.apply_accessible_names(&mut document.controls).await {
            Err(BrowserError::Refused { .. }) => document.dom_only = true,
            other => other?,
        }
        Ok(document)
    }

    /// The frames that a selector matches, and whether a person can see each.
    async fn frames_matching(
        &self,
        selector: &Selector,
    ) -> Result<Vec<(String, bool)>, BrowserError> {
        let mut found = Vec::new();
        for (outer, is_outer_visible) in Box::pin(self.documents_for(selector)).await? {
            let world = self.whole_world(&outer).await?;
            let inner: Vec<(String, bool)> =
                world.call("framesMatching", json!([selector])).await?;
            found.extend(
                inner.into_iter().map(|(id, is_visible)| (id, is_visible && is_outer_visible)),
            );
        }
        Ok(found)
    }

    async fn documents_for(
        &self,
        selector: &Selector,
    ) -> Result<Vec<(String, bool)>, BrowserError> {
        let mut outward = std::iter::successors(Some(selector), |inner| inner.within.as_deref());
        match outward.find_map(|selector| selector.frame.as_deref()) {
            Some(frame) => self.frames_matching(frame).await,
            None => Ok(vec![(self.id.clone(), true)]),
        }
    }

    /// `None` if the selector's frame is not there, so that nothing is known of its content.
    pub(crate) async fn facts(
        &self,
        selector: Option<&Selector>,
        attribute: Option<&str>,
    ) -> Result<Option<PageFacts>, BrowserError> {
        let Some(selector) = selector else {
            return self.top().await?.call("facts", json!([])).await;
        };
        let documents = self.documents_for(selector).await?;
        if documents.is_empty() || documents.iter().any(|(frame, _)| self.is_navigating(frame)) {
            return Ok(None);
        }
        let mut facts = PageFacts::default();
        for (frame, is_visible) in documents {
            let world = self.whole_world(&frame).await?;
            let found: PageFacts = world.call("facts", json!([selector, attribute])).await?;
            if frame == self.id {
                return Ok(Some(found));
            }
            facts.elements.extend(found.elements.into_iter().map(|element| match is_visible {
                true => element,
                false => unseen(element),
            }));
        }
        let top: PageFacts = self.top().await?.call("facts", json!([])).await?;
        let facts = PageFacts { elements: facts.elements, ..top };
        Ok(Some(facts))
    }

    /// The top document's visible text, up to about `limit` characters.
    pub(crate) async fn text(&self, limit: usize) -> Result<String, BrowserError> {
        self.whole_world(&self.id).await?.call("readText", json!([limit])).await
    }
}

fn unseen(element: ElementFacts) -> ElementFacts {
    ElementFacts {
        visible: false,
        visible_text: String::new(),
        shown_text: String::new(),
        ..element
    }
}

/// Adds a frame's content to the page, and returns the frames within it.
fn merge(page: &mut Observation, frame: &Embedded, mut inner: Document) -> Vec<Embedded> {
    let is_text = |control: &&mut Control| {
        control.field.as_ref().is_some_and(|field| field.kind == FieldKind::Text)
    };
    let mut editors: Vec<_> = inner.controls.iter_mut().filter(is_text).collect();
    if let (Some(backing), [editor]) = (&frame.backing, editors.as_mut_slice()) {
        editor.field.iter_mut().for_each(|field| field.name = backing.name.clone());
        if !backing.label.is_empty() {
            editor.name = backing.label.clone();
        }
    }
    let number = page.controls.len() as u32 + 1;
    page.controls.extend(inner.controls.into_iter().map(|control| Control {
        frame: Some(frame.title.clone()),
        // Each document numbers its own forms.
        form_id: control.form_id.map(|form| form.wrapping_add(number.wrapping_shl(20))),
        dialog: control.dialog.clone().or(page.modal.clone()),
        ..control
    }));
    page.text = format!("{}\n{}", page.text, inner.text);
    page.dom_only |= inner.dom_only;
    page.scope_rows.extend(inner.scope_rows);
    inner.frames
}

impl World {
    /// Chrome's accessibility tree has the last word on names.
    async fn apply_accessible_names(&self, controls: &mut [Control]) -> Result<(), BrowserError> {
        let is_small = controls.len() <= MOST_NAMED_BY_CHROME;
        let is_named = |control: &&mut Control| {
            let is_file = control.field.as_ref().is_some_and(|field| field.kind == FieldKind::File);
            let is_ours = matches!(control.role.as_str(), "clickable" | "scrollable" | "text");
            !is_file && !is_ours && (is_small || control.in_viewport)
        };
        let named: Vec<_> =
            controls.iter_mut().filter(is_named).take(MOST_NAMED_BY_CHROME).collect();
        let is_new = |control: &Control| {
            lock(&self.known)
                .names
                .get(&control.node.element)
                .is_none_or(|(dom, _)| *dom != control.name)
        };
        let new: Vec<_> = named.iter().filter(|control| is_new(control)).collect();
        let elements: Vec<_> = new.iter().map(|control| control.node.element).collect();
        for (control, name) in new.iter().zip(self.accessible_names(&elements).await?) {
            lock(&self.known).names.insert(control.node.element, (control.name.clone(), name));
        }
        let known = lock(&self.known);
        for control in named {
            let Some((_, name)) = known.names.get(&control.node.element) else { continue };
            // A widget that stands in for a hidden field keeps that field's label.
            let is_labelled_field = control.field.is_some() && !control.name.is_empty();
            if !name.is_empty()
                && !is_labelled_field
                && name.to_lowercase() != control.name.to_lowercase()
            {
                let from_dom = std::mem::replace(&mut control.name, name.clone());
                if control.text.is_empty() {
                    control.text = from_dom;
                }
            }
        }
        Ok(())
    }

    async fn accessible_names(&self, elements: &[u32]) -> Result<Vec<String>, BrowserError> {
        if elements.is_empty() {
            return Ok(Vec::new());
        }
        let ask = |handle: String| {
            self.session.call(GetPartialAxTreeParams {
                object_id: Some(handle.into()),
                fetch_relatives: Some(false),
                ..Default::default()
            })
        };
        let asked: Vec<_> = self.handles(elements).await?.into_iter().map(ask).collect();
        self.release_handles();
        let is_icon = |letter| ('\u{e000}'..='\u{f8ff}').contains(&letter);
        let trees = futures::future::try_join_all(asked).await?;
        let names = trees.iter().map(|tree| text(&tree["nodes"][0]["name"]["value"]));
        Ok(names.map(|name| shorten(&fold_spaces(&name.replace(is_icon, "")), 300)).collect())
    }
}
