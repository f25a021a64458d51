//! Applies Chrome's events to a context's state.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chromiumoxide::cdp::browser_protocol::page::HandleJavaScriptDialogParams;
use encoding_rs::Encoding;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::connection::text;
use super::context::ContextInner;
use super::log::Starting;
use super::state::{Phase, State};
use super::transport::Incoming;
use super::world::World;
use super::{BrowserError, rounds, targets};
use crate::qa::contract::{DialogAnswer, Direction, is_read_method};
use crate::qa::model::evidence::{Resource, SocketMessage};
use crate::qa::model::stop::{Cause, Stop};

impl ContextInner {
    /// Handles the event if it is this context's.
    pub(super) fn claims(self: &Arc<Self>, event: &Incoming) -> bool {
        let state = &mut *self.state();
        let (session, params) = (event.session_id.as_deref(), &event.params);
        if session.is_some_and(|session| !state.targets.contains_key(session)) {
            return false;
        }
        let is_claimed = match (event.method.as_str(), session) {
            ("Target.attachedToTarget", _) => self.attach(state, session, params),
            ("Target.detachedFromTarget", _) => targets::detach(state, text(&params["sessionId"])),
            (method, None) => self.on_download(state, method, params),
            (method, Some(session)) => {
                match method.split('.').next() {
                    Some("Fetch") => self.on_paused(state, session, params),
                    Some("Network") => self.on_network(state, session, method, params),
                    Some("Log") => self.on_console(state, session, method, params),
                    Some("Runtime") => self.on_runtime(state, session, method, params),
                    _ => self.on_page(state, session, method, params),
                }
                true
            }
        };
        if is_claimed {
            self.changed.notify_waiters();
        }
        is_claimed
    }

    fn on_page(&self, state: &mut State, session: &str, method: &str, event: &Value) {
        let Some(tab) = state.tab_of(session).map(str::to_owned) else { return };
        let target = state.targets[session].id.clone();
        let id = event["frameId"].as_str().or(event["frame"]["id"].as_str()).unwrap_or(&target);
        let phase = state.frames.get(id).map(|frame| frame.phase);
        let mut next = None;
        match method {
            "Page.frameAttached" => {
                state.place_frame(id, event["parentFrameId"].as_str(), &tab, session);
            }
            "Page.frameDetached" if event["reason"] != "swap" => state.remove_frame(id),
            "Page.frameRequestedNavigation" if event["disposition"] == "currentTab" => {
                next = Some(Phase::Requested);
            }
            "Page.frameStartedNavigating"
                if !text(&event["navigationType"]).contains("ameDocument") =>
            {
                if let Some(frame) = state.frames.get_mut(id) {
                    let is_history = text(&event["navigationType"]).starts_with("history");
                    frame.returning_since = is_history.then(Instant::now);
                }
                next = Some(Phase::Navigating);
            }
            "Page.frameNavigated" if event["type"] == "BackForwardCacheRestore" => {
                state.restore_frame(id, &event["frame"]);
            }
            "Page.frameNavigated" => {
                state.remove_children(id);
                state.log.abandon_all_but(id, text(&event["frame"]["loaderId"]));
                state.place_frame(id, event["frame"]["parentId"].as_str(), &tab, session);
                if let Some(frame) = state.frames.get_mut(id) {
                    frame.describe_document(&event["frame"]);
                }
                next = Some(Phase::Parsing);
            }
            "Page.frameScheduledNavigation" if text(&event["reason"]).ends_with("Refresh") => {
                let delay =
                    Duration::try_from_secs_f64(event["delay"].as_f64().unwrap_or_default());
                // A page that refreshes itself is polling.
                if let Some(frame) =
                    state.frames.get_mut(id).filter(|it| event["url"] != it.address)
                {
                    frame.refreshes_at = delay.ok().and_then(|it| Instant::now().checked_add(it));
                }
            }
            "Page.navigatedWithinDocument" if phase == Some(Phase::Requested) => {
                next = Some(Phase::Idle);
            }
            "Page.domContentEventFired" if phase == Some(Phase::Parsing) => {
                next = Some(Phase::Loading);
            }
            // A document comes back from the back/forward cache only after this event.
            "Page.frameStoppedLoading" if phase != Some(Phase::Requested) => {
                next = Some(if state.is_returning(id) { Phase::Requested } else { Phase::Idle });
            }
            "Page.windowOpen" => state.popup_requested = Some(Instant::now()),
            "Page.javascriptDialogOpening" => self.answer_dialog(state, session, event),
            "Page.fileChooserOpened" => {
                state.chooser = event["backendNodeId"].as_i64().map(|node| (session.into(), node));
            }
            "Input.dragIntercepted" => state.drag = Some(event["data"].clone()),
            "Inspector.targetCrashed" if state.frames.contains_key(id) => {
                state.fault = Some(BrowserError::Crashed);
            }
            _ => {}
        }
        if let Some((frame, phase)) = state.frames.get_mut(id).zip(next) {
            frame.enter(phase);
        }
    }

    /// Every command waits while a dialog is open, so it is answered from here.
    fn answer_dialog(&self, state: &mut State, session: &str, event: &Value) {
        let (kind, message) = (text(&event["type"]), text(&event["message"]));
        let asks = matches!(kind, "confirm" | "prompt");
        let answer = if asks { state.rules.dialog.clone() } else { Some(DialogAnswer::Accept) };
        let accept = matches!(answer, Some(DialogAnswer::Accept | DialogAnswer::Text(_)));
        let prompt_text = match &answer {
            Some(DialogAnswer::Text(reply)) => reply.clone(),
            _ => text(&event["defaultPrompt"]).to_owned(),
        };
        let handle = HandleJavaScriptDialogParams { accept, prompt_text: Some(prompt_text) };
        self.connection.session(session).send(handle);
        let outcome = if accept { "accepted" } else { "dismissed" };
        state.log.add_dialog(format!("{kind} \"{message}\": {outcome}"));
        if answer.is_none() {
            state.log.violation.get_or_insert(Stop::new(Cause::Dialog, format!(
                "the page opened a {kind} that the step does not expect, \"{message}\", so it was \
                 dismissed; give the step `dialog: accept` or `dialog: dismiss`"
            )));
        }
    }

    fn on_runtime(&self, state: &mut State, session: &str, method: &str, event: &Value) {
        match method {
            "Runtime.executionContextCreated" => {
                state.recall_frame(text(&event["context"]["auxData"]["frameId"]), session);
                let world = World::announced(self.connection.session(session), &event["context"]);
                if let Some(world) = world
                    && let Some(frame) = state.frames.get_mut(&world.frame)
                {
                    frame.world = Some(Arc::new(world));
                }
            }
            "Runtime.executionContextsCleared" => {
                let own = state.frames.values_mut().filter(|frame| frame.session == session);
                own.for_each(|frame| frame.world = None);
            }
            "Runtime.executionContextDestroyed" => {
                let ended = text(&event["executionContextUniqueId"]);
                for frame in state.frames.values_mut() {
                    frame.world.take_if(|world| world.unique_id == ended);
                }
            }
            "Runtime.bindingCalled" if event["name"] == targets::FORM_CHARSETS => {
                // The form's `accept-charset` comes first, and then the document's charset.
                let mut labels = text(&event["payload"]).split([' ', ',']);
                let charset = labels.find_map(|label| Encoding::for_label(label.as_bytes()));
                state.form_charset = charset.map(Encoding::output_encoding);
            }
            "Runtime.bindingCalled" if event["name"] == rounds::THROWN_BY => {
                let frame = &state.targets[session].id;
                state.thrown_by = Some(state.lineage(session, frame, event["payload"].as_str()));
            }
            _ => self.on_console(state, session, method, event),
        }
    }

    fn on_network(&self, state: &mut State, session: &str, method: &str, event: &Value) {
        let request = text(&event["requestId"]);
        let direction = match method {
            "Network.requestWillBeSent"
                if matches!(
                    Resource::from_chrome(text(&event["type"])),
                    Resource::Data | Resource::Ping
                ) =>
            {
                if let Some(starting) = starting_request(state, session, event) {
                    state.log.start(request, starting);
                }
                return;
            }
            "Network.responseReceived" => return state.log.receive(request),
            "Network.loadingFinished" => return state.log.finish(request, None),
            "Network.loadingFailed" => {
                return state.log.finish(request, Some(text(&event["errorText"])));
            }
            // Chrome does not pause these. The proxy has refused one that the policy denies.
            "Network.webSocketCreated" | "Network.webTransportCreated" => {
                self.authorize(state, "GET", text(&event["url"]));
                return;
            }
            "Network.webSocketFrameSent" => Direction::Sent,
            "Network.webSocketFrameReceived" => Direction::Received,
            _ => return,
        };
        let data = text(&event["response"]["payloadData"]);
        let text = match event["response"]["opcode"].as_i64() {
            Some(1) => data.to_owned(),
            _ => String::from_utf8_lossy(&STANDARD.decode(data).unwrap_or_default()).into_owned(),
        };
        if !state.is_helper(session) {
            state.log.add_message(SocketMessage { direction, text });
        }
    }
}

fn starting_request(state: &State, session: &str, event: &Value) -> Option<Starting> {
    let (method, frame) = (text(&event["request"]["method"]), text(&event["frameId"]));
    let url = Url::parse(text(&event["request"]["url"])).ok()?;
    let tag = rounds::tag_in(&event["initiator"]);
    let mut lineage = state.lineage(session, frame, tag);
    lineage.repeats |= state.rules.is_background(&url);
    Some(Starting {
        route: format!("{method} {}", url.path()),
        may_write: !is_read_method(method),
        frame: frame.to_owned(),
        loader: text(&event["loaderId"]).to_owned(),
        began: Instant::now(),
        lineage,
        is_tagged: tag.is_some(),
    })
}
