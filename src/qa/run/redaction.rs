//! Removes the secrets from an event. Doing so twice does no harm.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::qa::model::event::{RunDescription, RunEvent, StepTraffic};
use crate::qa::model::record::{ActionRecord, AssertionResult, Candidate, PageRecord};
use crate::support::redact::{REDACTED, Redactor};
use crate::support::text::excerpt;

/// The judge sees everything. These limits only keep a report readable.
const LONGEST_TEXT: usize = 4000;
const LONGEST_PAGE_TEXT: usize = 8000;
const LONGEST_LINE: usize = 500;
const LARGEST_JSON: usize = 64 << 10;

pub(super) fn redact(event: &mut RunEvent, redactor: &Redactor) {
    let hide = Redaction(redactor);
    match event {
        RunEvent::RunStarted(run) => {
            hide.case_name(run);
            // These name fields, such as `password`, and what follows the name is not its value.
            for warning in &mut run.warnings {
                *warning = redactor.known_secrets(warning);
            }
        }
        RunEvent::StepStarted { goal, .. } => hide.texts(goal),
        RunEvent::Waiting { .. }
        | RunEvent::Observed { .. }
        | RunEvent::Screenshot(_)
        | RunEvent::StepSkipped { .. } => {}
        RunEvent::Decided { action: text, .. }
        | RunEvent::ScreenshotFailed { reason: text }
        | RunEvent::Warning { text } => hide.texts([text]),
        RunEvent::Acted(action) => hide.action(action),
        RunEvent::Requested { requests } => hide.texts(requests),
        RunEvent::Page(page) => hide.page(page),
        RunEvent::Exchanges(traffic) => hide.traffic(traffic),
        RunEvent::Checked(check) => hide.check(check),
        RunEvent::StepEnded { ending, candidates, dialogs, .. } => {
            hide.texts(ending.note.iter_mut().chain(dialogs));
            hide.candidates(candidates);
        }
        RunEvent::StepRevised { ending, check, traffic, .. } => {
            traffic.iter_mut().for_each(|traffic| hide.traffic(traffic));
            check.iter_mut().for_each(|check| hide.check(check));
            hide.texts(&mut ending.note);
        }
        RunEvent::CleanupEnded { notes, left_behind, .. } => {
            hide.texts(notes.iter_mut().map(|note| &mut note.text).chain(left_behind));
        }
        RunEvent::RunEnded { ending, dropped_requests, .. } => {
            hide.texts(&mut ending.note);
            hide.urls(dropped_requests.iter_mut().map(|request| &mut request.url));
        }
    }
}

fn cut_texts(value: &mut Value) {
    match value {
        Value::String(text) => *text = excerpt(text, LONGEST_TEXT),
        Value::Array(items) => items.iter_mut().for_each(cut_texts),
        Value::Object(fields) => fields.values_mut().for_each(cut_texts),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

struct Redaction<'a>(&'a Redactor);

impl Redaction<'_> {
    fn texts<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) {
        for text in texts {
            *text = self.0.text(text);
        }
    }

    fn urls<'t>(&self, urls: impl IntoIterator<Item = &'t mut String>) {
        for url in urls {
            *url = self.0.url(url);
        }
    }

    /// A case's name may hold any of its columns. Without them, its number tells it apart.
    fn case_name(&self, run: &mut RunDescription) {
        let Some(number) = run.metadata.get("case") else { return };
        let ending = format!(" (case {number})");
        let name = run.scenario_name.strip_suffix(&ending).unwrap_or(&run.scenario_name);
        let shown = self.0.known_secrets(name);
        if shown != name {
            run.scenario_name = shown + &ending;
        }
    }

    fn candidates(&self, candidates: &mut [Candidate]) {
        self.texts(candidates.iter_mut().map(|candidate| &mut candidate.target));
    }

    fn action(&self, action: &mut ActionRecord) {
        let ActionRecord { label, text, target, drift, page_url, candidates, .. } = action;
        self.texts([label].into_iter().chain(text).chain(target).chain(drift));
        self.urls(page_url);
        self.candidates(candidates);
    }

    fn check(&self, check: &mut AssertionResult) {
        self.value(&mut check.expected);
        self.value(&mut check.observed);
        check.selector.iter_mut().for_each(|selector| self.value(selector));
        self.texts(&mut check.detail);
    }

    fn page(&self, page: &mut PageRecord) {
        let PageRecord { url, title, text, alerts, controls, controls_omitted: _ } = page;
        self.urls([url]);
        if let Some(text) = text {
            *text = excerpt(&self.0.text(text), LONGEST_PAGE_TEXT);
        }
        let controls =
            controls.iter_mut().flat_map(|it| it.value.iter_mut().chain([&mut it.target]));
        for line in controls.chain(alerts).chain([title]) {
            *line = excerpt(&self.0.text(line), LONGEST_LINE);
        }
    }

    /// Text is cut only after it is redacted, because half a secret could no longer be found.
    fn value(&self, value: &mut Value) {
        *value = self.0.json(value);
        cut_texts(value);
        if value.to_string().len() > LARGEST_JSON {
            *value = excerpt(&format!("{value:#}"), LONGEST_TEXT).into();
        }
    }

    fn traffic(&self, traffic: &mut StepTraffic) {
        for exchange in &mut traffic.exchanges {
            // A token that one body issues may appear with no name in any later text.
            self.0.add_tokens_in(&exchange.request_body);
            self.0.add_tokens_in(&exchange.response_body);
            self.urls([&mut exchange.url]);
            self.headers(&mut exchange.request_headers);
            self.headers(&mut exchange.response_headers);
            self.value(&mut exchange.request_body);
            self.value(&mut exchange.response_body);
        }
        for line in &mut traffic.console {
            line.text = excerpt(&self.0.text(&line.text), LONGEST_TEXT);
        }
    }

    fn headers(&self, headers: &mut BTreeMap<String, String>) {
        for (name, value) in headers {
            let is_token = ["token", "secret", "csrf", "xsrf"].iter().any(|it| name.contains(it));
            *value = match (name.as_str(), value.split_once('?')) {
                _ if is_token || self.0.is_sensitive_header(name) => REDACTED.to_owned(),
                ("location" | "referer", Some((address, _))) => {
                    format!("{}?{REDACTED}", self.0.text(address))
                }
                _ => self.0.text(value),
            };
        }
    }
}
