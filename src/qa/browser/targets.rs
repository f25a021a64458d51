//! Takes charge of each new tab, frame process and worker before it runs any code.

use std::sync::{Arc, LazyLock};

use chromiumoxide::cdp::browser_protocol::{emulation, fetch, log, network, page, target};
use chromiumoxide::cdp::js_protocol::runtime;
use serde_json::Value;

use super::connection::{Connection, Pending, Session, text};
use super::context::ContextInner;
use super::state::{Phase, State, Target};
use super::transport::Incoming;
use super::world::{BUILT_INS, bundle};
use super::{BrowserError, error, rounds};
use crate::qa::contract::ColorScheme;

/// The function that `page/main_world/charset.js` calls.
pub(super) const FORM_CHARSETS: &str = "jevqaFormCharsets";

static PAGE_WORLD_SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let tracking = [
        BUILT_INS,
        include_str!("page/main_world/causes.js"),
        include_str!("page/main_world/scheduling.js"),
        include_str!("page/main_world/requests.js"),
        include_str!("page/main_world/answers.js"),
    ];
    let others = [include_str!("page/main_world/speculation.js"), include_str!("page/main_world/charset.js")];
    bundle(&tracking, "") + &others.map(|script| bundle(&[script], "")).concat()
});

fn auto_attach(kinds: &[&str]) -> target::SetAutoAttachParams {
    let entry = |kind: &&str| target::FilterEntry { exclude: None, r#type: Some((*kind).into()) };
    target::SetAutoAttachParams {
        flatten: Some(true),
        filter: Some(target::TargetFilter::new(kinds.iter().map(entry).collect::<Vec<_>>())),
        ..target::SetAutoAttachParams::new(true, true)
    }
}

pub(super) fn watch_browser(connection: &Connection) -> Pending {
    connection.browser().call(auto_attach(&["page", "service_worker", "shared_worker"]))
}

/// Lets go of a target that is none of ours, such as a tab of an attached browser's user.
pub(super) fn release(connection: &Connection, event: &Incoming) {
    if event.method != "Target.attachedToTarget" || event.session_id.is_some() {
        return;
    }
    let id = text(&event.params["sessionId"]);
    connection.session(id).send(runtime::RunIfWaitingForDebuggerParams::default());
    let session_id = Some(id.to_owned().into());
    connection.browser().send(target::DetachFromTargetParams { session_id });
}

impl ContextInner {
    /// Whether the target was ours. `parent` is the session that announced it.
    pub(super) fn attach(
        self: &Arc<Self>,
        state: &mut State,
        parent: Option<&str>,
        event: &Value,
    ) -> bool {
        let (info, session) = (&event["targetInfo"], text(&event["sessionId"]));
        let (id, kind, opener) =
            (text(&info["targetId"]), text(&info["type"]), text(&info["openerId"]));
        let is_ours = match &self.id {
            _ if parent.is_some() => true,
            Some(context) => context == text(&info["browserContextId"]),
            None => state.expected.contains(id) || state.frames.contains_key(opener),
        };
        if !is_ours || state.targets.values().any(|known| known.id == id && kind == "page") {
            return false;
        }
        let inherited = parent.and_then(|parent| state.tab_of(parent));
        let tab = (kind == "page").then_some(id).or(inherited).map(str::to_owned);
        if let Some(tab) = tab.as_deref().filter(|_| matches!(kind, "page" | "iframe")) {
            state.place_frame(id, info["parentFrameId"].as_str(), tab, session);
        }
        if kind == "page" && !opener.is_empty() {
            adopt_popup(state, id, opener);
        }
        state.targets.insert(session.into(), Target { id: id.into(), tab, is_ready: false });
        let guards = self.guard(&self.connection.session(session), kind);
        let comforts = self.furnish(&self.connection.session(session), kind);
        tokio::spawn(self.clone().start(session.to_owned(), guards, comforts));
        true
    }

    /// The policy. A dedicated worker's requests are paused through its page.
    fn guard(&self, session: &Session, kind: &str) -> Option<Pending> {
        let pattern =
            |stage| fetch::RequestPattern { request_stage: Some(stage), ..Default::default() };
        let stages = [fetch::RequestStage::Request, fetch::RequestStage::Response];
        let patterns = Some(stages.map(pattern).into());
        (kind != "worker")
            .then(|| session.call(fetch::EnableParams { patterns, ..Default::default() }))
    }

    /// Evidence and the scenario's settings.
    fn furnish(&self, session: &Session, kind: &str) -> Vec<Pending> {
        let mut calls = vec![
            // Bodies are taken while their responses are paused, so Chrome need keep none.
            session.call(network::EnableParams {
                max_total_buffer_size: Some(0),
                max_resource_buffer_size: Some(0),
                max_post_data_size: Some(1),
                ..Default::default()
            }),
            session.call(runtime::EnableParams::default()),
            session.call(log::EnableParams::default()),
        ];
        if matches!(kind, "page" | "iframe" | "worker") {
            calls.push(session.call(auto_attach(&["iframe", "worker"])));
        }
        if !matches!(kind, "page" | "iframe") {
            return calls;
        }
        let script = page::AddScriptToEvaluateOnNewDocumentParams::new(PAGE_WORLD_SCRIPT.as_str());
        calls.extend([
            session.call(page::EnableParams::default()),
            session.call(runtime::AddBindingParams::new(FORM_CHARSETS)),
            session.call(runtime::AddBindingParams::new(rounds::THROWN_BY)),
            session.call(script),
            session.call(page::SetInterceptFileChooserDialogParams::new(true)),
        ]);
        if self.id.is_none() {
            // The user's service workers are shared with their own tabs, so they cannot be policed.
            calls.push(session.call(network::SetBypassServiceWorkerParams::new(true)));
        }
        if kind == "page" {
            let size = self.settings.viewport;
            let metrics =
                emulation::SetDeviceMetricsOverrideParams::new(size.width, size.height, 1, false);
            calls.push(session.call(metrics));
            calls.push(session.call(emulation::SetFocusEmulationEnabledParams::new(true)));
        }
        self.emulate(session, &mut calls);
        calls
    }

    fn emulate(&self, session: &Session, calls: &mut Vec<Pending>) {
        if let Some(locale) = &self.settings.locale {
            calls.push(session.call(emulation::SetUserAgentOverrideParams {
                accept_language: Some(locale.clone()),
                ..emulation::SetUserAgentOverrideParams::new("")
            }));
            let locale = Some(locale.clone());
            calls.push(session.call(emulation::SetLocaleOverrideParams { locale }));
        }
        if let Some(zone) = &self.settings.timezone {
            calls.push(session.call(emulation::SetTimezoneOverrideParams::new(zone)));
        }
        if let Some(scheme) = self.settings.color_scheme {
            let value = if scheme == ColorScheme::Dark { "dark" } else { "light" };
            let features = Some(vec![emulation::MediaFeature::new("prefers-color-scheme", value)]);
            calls.push(session.call(emulation::SetEmulatedMediaParams { media: None, features }));
        }
    }

    /// Lets the target run, but never without its guard.
    async fn start(self: Arc<Self>, session: String, guard: Option<Pending>, rest: Vec<Pending>) {
        let started = async {
            if let Some(guard) = guard {
                guard.await?;
            }
            let resume = runtime::RunIfWaitingForDebuggerParams::default();
            let resumed = self.connection.session(&session).call(resume);
            for call in rest.into_iter().chain([resumed]) {
                match call.await {
                    // Tabs that share a process share its locale and time zone.
                    Err(BrowserError::Refused { message, .. }) if message.contains("in effect") => {
                    }
                    other => drop(other?),
                }
            }
            Ok(())
        };
        let started = error::unless_gone(started.await);
        let mut state = self.state();
        match (started, state.targets.get_mut(&session)) {
            (_, None) => {}
            (Ok(_), Some(target)) => target.is_ready = true,
            (Err(error), Some(_)) => drop(state.fault.get_or_insert(error)),
        }
        self.changed.notify_waiters();
    }
}

fn adopt_popup(state: &mut State, id: &str, opener: &str) {
    if state.helpers.contains(opener) {
        state.helpers.insert(id.to_owned());
    } else {
        state.tabs.push(id.to_owned());
    }
    state.popup_requested = None;
    if let Some(frame) = state.frames.get_mut(id) {
        frame.enter(Phase::Requested);
    }
}

pub(super) fn detach(state: &mut State, session: &str) -> bool {
    let Some(target) = state.targets.remove(session) else { return false };
    if target.tab.as_ref() == Some(&target.id) {
        state.tabs.retain(|tab| *tab != target.id);
        state.helpers.remove(&target.id);
        state.remove_frame(&target.id);
    } else if state.frames.get(&target.id).is_some_and(|frame| frame.session == session) {
        state.remove_frame(&target.id);
    }
    true
}
