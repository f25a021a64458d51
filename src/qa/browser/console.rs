//! What a person would find in the console: the page's lines, its exceptions, and Chrome's own errors.

use serde_json::Value;
use url::Url;

use super::connection::{items, text};
use super::context::ContextInner;
use super::state::State;
use crate::qa::model::evidence::ConsoleEntry;

impl ContextInner {
    pub(super) fn on_console(&self, state: &mut State, session: &str, method: &str, event: &Value) {
        let (level, line, source) = match method {
            "Runtime.consoleAPICalled" => {
                let words: Vec<_> = items(&event["args"]).iter().map(words_for).collect();
                (text(&event["type"]).replace("assert", "error"), words.join(" "), event)
            }
            "Runtime.exceptionThrown" => {
                let details = &event["exceptionDetails"];
                let line =
                    format!("{} {}", text(&details["text"]), words_for(&details["exception"]));
                ("exception".to_owned(), line, details)
            }
            "Log.entryAdded" => {
                let notice = &event["entry"];
                let Some(level) = level_of(state, notice) else { return };
                (level.to_owned(), text(&notice["text"]).to_owned(), notice)
            }
            _ => return,
        };
        let frames = items(&source["stackTrace"]["callFrames"]).iter();
        let scripts = std::iter::once(source).chain(frames).map(|place| text(&place["url"]));
        let scripts: Vec<_> = scripts.filter(|script| !script.is_empty()).collect();
        let is_foreign = |script: &&str| {
            script.starts_with("chrome-extension:")
                || Url::parse(script).is_ok_and(|url| self.app_origins.is_foreign(&url))
        };
        let foreign = !scripts.is_empty() && scripts.iter().all(is_foreign);
        let url = scripts.first().copied().unwrap_or_default().to_owned();
        let time = event["timestamp"].as_f64().or(source["timestamp"].as_f64());
        let is_repeated = time.is_some_and(|time| !state.console_times.insert(time.to_bits()))
            && state.tab_of(session).is_some_and(|tab| state.is_returning(tab));
        if !is_repeated && !state.is_helper(session) {
            let told = state.thrown_by.take_if(|_| level == "exception");
            let lineage = told.unwrap_or_else(|| state.lineage(session, "", None));
            state.log.add_console(ConsoleEntry { level, text: line, url, foreign, lineage });
        }
    }
}

/// The level at which to keep one of Chrome's own lines. It is `error` only for a fault of the
/// app's that nothing else records, such as a script that the page's own policy refused.
fn level_of(state: &State, notice: &Value) -> Option<&'static str> {
    let (line, url) = (text(&notice["text"]), text(&notice["url"]));
    let mut dropped = state.log.dropped.iter().map(|(_, place)| place);
    let is_about_our_read = state.announced.values().any(|own| line.contains(own.url.as_str()));
    match text(&notice["source"]) {
        _ if notice["level"] != "error" || is_about_our_read => None,
        "network" if dropped.any(|place| url.starts_with(place) || line.contains(place)) => {
            Some(ConsoleEntry::DROPPED)
        }
        // The request itself is in the evidence, and a worker's lines come from the worker too.
        "network" if line.starts_with("Failed to load resource") => None,
        "worker" => None,
        "intervention" | "deprecation" | "violation" | "recommendation" => Some("warning"),
        _ if line.starts_with("[Report Only]") => Some("warning"),
        _ => Some("error"),
    }
}

/// A JavaScript value as the console would show it on one line.
fn words_for(object: &Value) -> String {
    match &object["value"] {
        Value::String(text) => text.clone(),
        Value::Null => object["description"].as_str().unwrap_or(text(&object["type"])).to_owned(),
        other => other.to_string(),
    }
}
