//! Hands our page script what only CDP can see: frames, closed shadow roots, listeners and names.

use std::collections::HashSet;
use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::{accessibility, dom, dom_debugger, dom_snapshot};
use chromiumoxide::cdp::js_protocol::runtime;
use serde_json::{Value, json};

use super::BrowserError;
use super::connection::{Pending, items, text};
use super::context::Tab;
use super::world::World;
use crate::support::sync::lock;

const MOUSE_EVENTS: [&str; 8] = [
    "click",
    "dblclick",
    "contextmenu",
    "mousedown",
    "mouseup",
    "pointerdown",
    "pointerup",
    "dragstart",
];
const TYPING_EVENTS: [&str; 6] =
    ["keydown", "keypress", "keyup", "beforeinput", "textInput", "input"];
/// Those that `page/main_world/causes.js` puts on the window.
const OWN_TYPING_LISTENERS: usize = 2;
/// Each costs a call, so a huge page's are taken over several looks.
const MOST_LISTENERS_AT_ONCE: usize = 500;

impl Tab {
    /// A frame's world, with every part of its document in the script's reach.
    pub(super) async fn whole_world(&self, frame: &str) -> Result<Arc<World>, BrowserError> {
        let world = self.world(frame).await?;
        let children = self.shared.state().children_of(frame);
        tokio::try_join!(world.adopt_frames(children), world.adopt_closed_roots())?;
        Ok(world)
    }
}

impl World {
    /// Lets the script ask Chrome for roles and names. Returns false if this Chrome gives none.
    pub(super) async fn adopt_names(&self) -> Result<bool, BrowserError> {
        if let Some(has_names) = lock(&self.known).has_names {
            return Ok(has_names);
        }
        // After one question, Chrome keeps the document's accessibility tree up to date.
        let tree = self.session.call(accessibility::GetPartialAxTreeParams {
            object_id: Some(self.document_handle().await?.into()),
            fetch_relatives: Some(false),
            ..Default::default()
        });
        let has_names = match tree.await {
            Ok(_) => self.call("askChromeForNames", json!([])).await?,
            Err(BrowserError::Refused { .. }) => return Ok(false),
            Err(other) => return Err(other),
        };
        lock(&self.known).has_names = Some(has_names);
        Ok(has_names)
    }

    async fn adopt_frames(&self, mut frames: Vec<String>) -> Result<(), BrowserError> {
        frames.retain(|frame| !lock(&self.known).frames.contains(frame));
        for frame in frames {
            let owner = self.session.call(dom::GetFrameOwnerParams::new(frame.clone())).await;
            if let Some(node) = owner.ok().and_then(|owner| owner["backendNodeId"].as_i64()) {
                self.call_with_nodes("adoptFrame", json!([frame]), &[node]).await?;
                lock(&self.known).frames.insert(frame);
            }
        }
        Ok(())
    }

    /// The markup is a cheap way to learn that the costly snapshot is not needed.
    async fn adopt_closed_roots(&self) -> Result<(), BrowserError> {
        let markup = self.session.call(dom::GetOuterHtmlParams {
            object_id: Some(self.document_handle().await?.into()),
            include_shadow_dom: Some(true),
            ..Default::default()
        });
        let shown = text(&markup.await?["outerHTML"]).matches("shadowrootmode=\"closed\"").count();
        if shown == 0 {
            return Ok(());
        }
        let held = self.call("countClosedRoots", json!([])).await?;
        if held == shown || lock(&self.known).closed_roots == (shown, held) {
            return Ok(());
        }
        // No style is needed, but an empty list would be left out of the call, which Chrome refuses.
        let snapshot = dom_snapshot::CaptureSnapshotParams::new(vec!["display".to_owned()]);
        let nodes = nodes_in_closed_roots(&self.session.call(snapshot).await?, &self.frame);
        self.call_with_nodes("adoptClosedRoots", json!([]), &nodes).await?;
        let held = self.call("countClosedRoots", json!([])).await?;
        lock(&self.known).closed_roots = (shown, held);
        Ok(())
    }

    /// Listing the page's listeners through a handle of our own world crashes the tab soon after.
    /// `None` for a document that runs no script.
    async fn document_in_page_world(&self) -> Result<Option<String>, BrowserError> {
        if let Some(handle) = lock(&self.known).page_document.clone() {
            return Ok(Some(handle));
        }
        let object_id = Some(self.document_handle().await?.into());
        let node = self.session.call(dom::DescribeNodeParams { object_id, ..Default::default() });
        let node = node.await?["node"]["backendNodeId"].as_i64().map(dom::BackendNodeId::new);
        let resolve = dom::ResolveNodeParams { backend_node_id: node, ..Default::default() };
        let resolved = self.session.call(resolve).await.unwrap_or_default();
        let handle = resolved["object"]["objectId"].as_str().map(str::to_owned);
        lock(&self.known).page_document.clone_from(&handle);
        Ok(handle)
    }

    fn listeners_under(&self, handle: String) -> Pending {
        self.session.call(dom_debugger::GetEventListenersParams {
            depth: Some(-1),
            pierce: Some(true),
            ..dom_debugger::GetEventListenersParams::new(handle)
        })
    }

    /// Whether the page could tell text that is typed from text that is inserted whole.
    pub(super) async fn hears_typing(&self) -> Result<bool, BrowserError> {
        let count = |found: Value| {
            let listeners = items(&found["listeners"]).iter();
            listeners.filter(|listener| TYPING_EVENTS.contains(&text(&listener["type"]))).count()
        };
        let Some(document) = self.document_in_page_world().await? else { return Ok(true) };
        let window = self.session.call(runtime::CallFunctionOnParams {
            object_id: Some(document.clone().into()),
            ..runtime::CallFunctionOnParams::new("() => window")
        });
        if count(self.listeners_under(document).await?) > 0 {
            return Ok(true);
        }
        let window = text(&window.await?["result"]["objectId"]).to_owned();
        let on_window = dom_debugger::GetEventListenersParams::new(window);
        Ok(count(self.session.call(on_window).await?) > OWN_TYPING_LISTENERS)
    }

    pub(super) async fn adopt_listeners(&self) -> Result<(), BrowserError> {
        let Some(document) = self.document_in_page_world().await? else { return Ok(()) };
        let found = self.listeners_under(document).await?;
        let listeners = items(&found["listeners"]).iter();
        let nodes = listeners.filter(|listener| MOUSE_EVENTS.contains(&text(&listener["type"])));
        let nodes = nodes.filter_map(|listener| listener["backendNodeId"].as_i64());
        let new = nodes.filter(|node| lock(&self.known).listeners.insert(*node));
        let new: Vec<_> = new.take(MOST_LISTENERS_AT_ONCE).collect();
        self.call_with_nodes("adoptListeners", json!([]), &new).await
    }
}

/// One child of each parent is enough: the script climbs from it to the root.
fn nodes_in_closed_roots(snapshot: &Value, frame: &str) -> Vec<i64> {
    let at =
        |list: &Value, index: &Value| list[index.as_u64().unwrap_or(u64::MAX) as usize].clone();
    let mut documents = items(&snapshot["documents"]).iter();
    let Some(document) = documents.find(|each| at(&snapshot["strings"], &each["frameId"]) == frame)
    else {
        return Vec::new();
    };
    let (nodes, mut parents) = (&document["nodes"], HashSet::new());
    let kinds = &nodes["shadowRootType"];
    (items(&kinds["index"]).iter().zip(items(&kinds["value"])))
        .filter(|(_, kind)| at(&snapshot["strings"], kind) == "closed")
        .filter(|(node, _)| parents.insert(at(&nodes["parentIndex"], node).as_i64()))
        .filter_map(|(node, _)| at(&nodes["backendNodeId"], node).as_i64())
        .collect()
}
