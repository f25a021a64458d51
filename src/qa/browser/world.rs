//! Calls our page scripts in a world of their own, which the page can neither see nor patch.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use chromiumoxide::cdp::browser_protocol::{dom, page};
use chromiumoxide::cdp::js_protocol::runtime;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::connection::{Pending, Session, items, text};
use super::context::Tab;
use super::{BrowserError, transport};

/// A frame's first page may take over the window of its blank document. Our world is then not
/// announced again, and still holds the blank document, so the page needs one of another name.
const WORLD_NAMES: [&str; 2] = ["jev-qa", "jev-qa-2"];
/// Handles that are let go after each use.
const OBJECT_GROUP: &str = "jev-qa";

/// The page's modules, each after those that it needs while it loads.
const MODULES: &[&str] = &[
    include_str!("page/dom/patterns.js"),
    include_str!("page/dom/tree.js"),
    include_str!("page/dom/layout.js"),
    include_str!("page/dom/text.js"),
    include_str!("page/dom/aria.js"),
    include_str!("page/dom/containers.js"),
    include_str!("page/dom/combobox.js"),
    include_str!("page/dom/fields.js"),
    include_str!("page/dom/hover.js"),
    include_str!("page/dom/modal.js"),
    include_str!("page/visibility/generated.js"),
    include_str!("page/visibility/paint.js"),
    include_str!("page/visibility/cover.js"),
    include_str!("page/visibility/typed.js"),
    include_str!("page/visibility/seen.js"),
    include_str!("page/read/selectors.js"),
    include_str!("page/read/rows.js"),
    include_str!("page/read/reveal.js"),
    include_str!("page/read/virtual_lists.js"),
    include_str!("page/read/virtual_columns.js"),
    include_str!("page/read/facts.js"),
    include_str!("page/read/observe.js"),
    include_str!("page/input/aim.js"),
    include_str!("page/input/edit.js"),
    include_str!("page/read/secrets.js"),
    include_str!("page/input/options.js"),
    include_str!("page/input/scroll.js"),
    include_str!("page/input/drop.js"),
    include_str!("page/wait/ask_page.js"),
    include_str!("page/read/messages.js"),
    include_str!("page/wait/effects.js"),
    include_str!("page/wait/activity.js"),
    include_str!("page/api.js"),
];

static SCRIPT: LazyLock<String> = LazyLock::new(|| bundle(MODULES, "") + " document");

/// Goes before a script for the page's own world, where the page may use these names for its own things.
pub(super) const BUILT_INS: &str = "const { Array, Boolean, Error, Function, JSON, Map, Math, Number, \
    Object, Promise, Proxy, Reflect, Request, Set, Storage, String, URL, URLSearchParams } = globalThis;";

/// Joins modules into one script with a scope of its own, which ends by running `statement`.
pub(super) fn bundle(modules: &[&str], statement: &str) -> String {
    let is_code = |line: &&str| {
        !["import ", "//", "/*", "* ", "*/"].iter().any(|start| line.starts_with(start))
    };
    let lines = modules.iter().flat_map(|module| module.lines()).map(str::trim).filter(is_code);
    let body = lines.map(|line| line.trim_start_matches("export "));
    // Chrome takes and parses a script faster if it is all ASCII.
    let escaped = |unit: u16| match u8::try_from(unit).ok().filter(u8::is_ascii) {
        Some(byte) => char::from(byte).to_string(),
        None => format!("\\u{unit:04x}"),
    };
    let ascii = |line: &str| match line.is_ascii() {
        true => line.to_owned(),
        false => line.encode_utf16().map(escaped).collect(),
    };
    let body: Vec<_> = body.map(ascii).collect();
    format!("(() => {{'use strict';\n{}\n{statement}}})();", body.join("\n"))
}

/// Our world in one document.
pub(super) struct World {
    pub session: Session,
    pub frame: String,
    pub unique_id: String,
    id: i64,
    /// Tells this document's elements from those of every other.
    pub document: u64,
    /// A handle on `document`, once the script is in place.
    installed: OnceCell<String>,
    pub known: Mutex<Known>,
}

/// What has already been asked of Chrome about a document.
#[derive(Default)]
pub(super) struct Known {
    pub frames: HashSet<String>,
    /// A handle on `document` in the page's own world.
    pub page_document: Option<String>,
    pub listeners: HashSet<i64>,
    /// How many closed shadow roots the markup showed, and how many the script held.
    pub closed_roots: (usize, usize),
    /// Whether the script can ask Chrome for roles and names, once that has been tried.
    pub has_names: Option<bool>,
}

impl World {
    /// The world that Chrome has announced, if it is ours.
    pub(super) fn announced(session: Session, context: &Value) -> Option<Self> {
        static DOCUMENTS: AtomicU64 = AtomicU64::new(1);
        WORLD_NAMES.contains(&text(&context["name"])).then(|| Self {
            session,
            frame: text(&context["auxData"]["frameId"]).to_owned(),
            unique_id: text(&context["uniqueId"]).to_owned(),
            id: context["id"].as_i64().unwrap_or_default(),
            document: DOCUMENTS.fetch_add(1, Ordering::Relaxed),
            installed: OnceCell::new(),
            known: Mutex::default(),
        })
    }

    /// Chrome makes our world anew in each of a frame's later documents, but empty.
    pub(super) fn is_installed(&self) -> bool {
        self.installed.initialized()
    }

    pub(super) async fn document_handle(&self) -> Result<String, BrowserError> {
        let install = || async {
            let installed = self.session.call(runtime::EvaluateParams {
                unique_context_id: Some(self.unique_id.clone()),
                // The console's functions include those that give an element's role and name.
                include_command_line_api: Some(true),
                ..runtime::EvaluateParams::new(SCRIPT.clone())
            });
            Ok(text(&result_of(installed.await?)?["objectId"]).to_owned())
        };
        self.installed.get_or_try_init(install).await.cloned()
    }

    fn evaluate(&self, expression: String, group: Option<&str>) -> Pending {
        self.session.call(runtime::EvaluateParams {
            unique_context_id: Some(self.unique_id.clone()),
            await_promise: Some(true),
            object_group: group.map(str::to_owned),
            ..runtime::EvaluateParams::new(expression)
        })
    }

    /// Calls a function of `page/api.js` with a JSON array of arguments. The call is sent at once.
    pub(super) fn call<T: DeserializeOwned>(
        &self,
        name: &str,
        arguments: Value,
    ) -> impl Future<Output = Result<T, BrowserError>> + use<T> {
        let reply = self.evaluate(format!("jevqa.call('{name}', ...{arguments})"), None);
        async {
            let json = result_of(reply.await?)?;
            transport::parse(text(&json["value"]))
                .map_err(|error| BrowserError::Script(error.to_string()))
        }
    }

    /// As `call`, with nodes that only CDP can find after the `leading` arguments.
    pub(super) async fn call_with_nodes(
        &self,
        name: &str,
        leading: Value,
        nodes: &[i64],
    ) -> Result<(), BrowserError> {
        let resolve = |node: &i64| {
            self.session.call(dom::ResolveNodeParams {
                backend_node_id: Some(dom::BackendNodeId::new(*node)),
                object_group: Some(OBJECT_GROUP.to_owned()),
                execution_context_id: Some(runtime::ExecutionContextId::new(self.id)),
                ..Default::default()
            })
        };
        // A node that has gone meanwhile, or is another frame's, is of no interest.
        let resolved = futures::future::join_all(nodes.iter().map(resolve)).await;
        let handles =
            resolved.iter().flatten().filter_map(|node| node["object"]["objectId"].as_str());
        let argument = |id: &str| runtime::CallArgument {
            object_id: Some(id.to_owned().into()),
            ..Default::default()
        };
        let arguments: Vec<_> = handles.map(argument).collect();
        if arguments.is_empty() {
            return Ok(());
        }
        let function = format!("(...nodes) => jevqa.call('{name}', ...{leading}, ...nodes)");
        let called = self.session.call(runtime::CallFunctionOnParams {
            unique_context_id: Some(self.unique_id.clone()),
            arguments: Some(arguments),
            await_promise: Some(true),
            ..runtime::CallFunctionOnParams::new(function)
        });
        self.release_handles();
        result_of(called.await?).map(drop)
    }

    /// CDP's handles on observed elements, in their order. Follow with `release_handles`.
    pub(super) async fn handles(&self, elements: &[u32]) -> Result<Vec<String>, BrowserError> {
        let list = self.evaluate(format!("jevqa.elements({elements:?})"), Some(OBJECT_GROUP));
        let list = text(&result_of(list.await?)?["objectId"]).to_owned();
        let own = runtime::GetPropertiesParams {
            own_properties: Some(true),
            ..runtime::GetPropertiesParams::new(list)
        };
        let properties = self.session.call(own).await?;
        let handles = items(&properties["result"]).iter();
        Ok(handles
            .filter_map(|item| item["value"]["objectId"].as_str())
            .map(str::to_owned)
            .collect())
    }

    pub(super) fn release_handles(&self) {
        self.session.send(runtime::ReleaseObjectGroupParams::new(OBJECT_GROUP));
    }
}

fn result_of(mut reply: Value) -> Result<Value, BrowserError> {
    let Some(details) = reply.get("exceptionDetails") else { return Ok(reply["result"].take()) };
    let thrown = details["exception"]["description"].as_str().unwrap_or(text(&details["text"]));
    tracing::debug!(thrown, "a page script failed");
    let line = thrown.lines().next().unwrap_or_default();
    Err(match line.split_once("': ").filter(|_| line.contains("is not a valid selector")) {
        Some((_, cause)) => BrowserError::Selector(cause.to_owned()),
        None => BrowserError::Script(line.to_owned()),
    })
}

impl Tab {
    pub(super) async fn top(&self) -> Result<Arc<World>, BrowserError> {
        self.world(&self.id).await
    }

    pub(super) async fn world(&self, frame: &str) -> Result<Arc<World>, BrowserError> {
        let look = || -> Result<_, BrowserError> {
            let state = self.shared.state();
            let frame = state.frames.get(frame).ok_or(BrowserError::Gone)?;
            Ok((frame.world.clone(), self.shared.connection.session(&frame.session)))
        };
        for name in WORLD_NAMES {
            let (None, session) = look()? else { break };
            let create = page::CreateIsolatedWorldParams {
                world_name: Some(name.to_owned()),
                ..page::CreateIsolatedWorldParams::new(frame.to_owned())
            };
            // Chrome announces the world before it replies.
            session.call(create).await?;
        }
        let world = look()?.0.ok_or(BrowserError::Gone)?;
        world.document_handle().await?;
        Ok(world)
    }

    /// The world of a document that was observed, if that is still there.
    pub(super) fn world_of(&self, document: u64) -> Result<Arc<World>, BrowserError> {
        let state = self.shared.state();
        let mut worlds = state.frames.values().filter_map(|frame| frame.world.as_ref());
        worlds.find(|world| world.document == document).cloned().ok_or(BrowserError::Gone)
    }

    pub(super) fn parent_of(&self, frame: &str) -> Option<String> {
        self.shared.state().frames.get(frame)?.parent.clone()
    }

    /// This tab's frames, each after its parent.
    pub(super) fn frames(&self) -> Vec<String> {
        let state = self.shared.state();
        let own = state.frames.iter().filter(|(_, frame)| frame.tab == self.id);
        own.map(|(id, _)| id.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The modules share one scope, where a second function of a name silently replaces the first.
    #[test]
    fn no_two_page_modules_declare_one_name() {
        let declaration =
            regex::Regex::new(r"(?m)^(?:export )?(?:async )?(?:function\*?|const|let) (\w+)")
                .unwrap();
        let mut names = HashSet::new();
        for found in MODULES.iter().flat_map(|module| declaration.captures_iter(module)) {
            assert!(names.insert(found[1].to_owned()), "`{}` is declared twice", &found[1]);
        }
    }
}
