//! Turns what one run saw into what every run should see: its own values become placeholders,
//! and what changes from run to run is left out.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use url::Url;

use crate::qa::contract::{RUN_ID, Step, Variables};
use crate::support::redact::Redactor;

pub(super) struct Template {
    run_id: String,
    /// Each text that the step entered, and how a contract writes it. None is a secret.
    entered: Vec<(String, String)>,
    /// Each captured value, and its placeholder.
    captured: Vec<(String, String)>,
    redactor: Redactor,
}

pub(super) fn placeholder(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

/// Whether a part of a URL looks like an id, a date or a token rather than a word.
pub(crate) fn is_volatile(text: &str) -> bool {
    let digits = text.chars().filter(char::is_ascii_digit).count();
    digits > 0 && (digits == text.len() || digits >= 3 || text.len() >= 16)
}

impl Template {
    /// `literals` are the texts that the goal itself spelled out.
    pub(super) fn new(
        step: &Step,
        variables: &Variables,
        literals: &[String],
        redactor: Redactor,
    ) -> Self {
        let run_id = variables.run_id().to_owned();
        let (mut entered, mut captured) = (Vec::new(), Vec::new());
        for (name, value) in variables.pairs().into_iter().filter(|(name, _)| name != RUN_ID) {
            match step.fixtures.contains_key(&name) {
                true if redactor.is_sensitive_field(&name) || name.contains(['{', '}']) => {}
                true => entered.push((value, placeholder(&name))),
                false => captured.push((value, placeholder(&name))),
            }
        }
        let literals = literals.iter().filter(|text| !text.contains("{{"));
        entered.extend(
            literals.map(|text| (text.clone(), text.replace(&run_id, &placeholder(RUN_ID)))),
        );
        entered.retain(|(value, _)| !value.trim().is_empty() && redactor.text(value) == *value);
        // What holds the run id is this run's alone, so it is the best evidence.
        entered.sort_by_key(|(value, _)| !value.contains(&run_id));
        Self { run_id, entered, captured, redactor }
    }

    pub(super) fn add_capture(&mut self, name: &str, value: &str) {
        self.captured.push((value.to_owned(), placeholder(name)));
    }

    /// The entered texts, as they were typed and as they are written.
    pub(super) fn entered(&self) -> &[(String, String)] {
        &self.entered
    }

    pub(super) fn is_marked(&self, text: &str) -> bool {
        text.contains(&self.run_id)
    }

    /// The placeholder of the latest capture with this value.
    pub(super) fn capture_of(&self, value: &str) -> Option<&str> {
        let found = self.captured.iter().rev().find(|(captured, _)| captured == value);
        found.map(|(_, written)| written.as_str())
    }

    /// Text from the page, unless it holds a number, a secret or anything else that may change.
    pub(super) fn text(&self, text: &str) -> Option<String> {
        let fixed = text.replace(&self.run_id, "");
        let is_stable = !fixed.contains(char::is_numeric)
            && !fixed.contains("{{")
            && self.redactor.text(text) == text;
        is_stable.then(|| text.replace(&self.run_id, &placeholder(RUN_ID)))
    }

    /// The path, with `*` for each id that no capture holds.
    pub(super) fn path(&self, url: &Url) -> String {
        let segment = |segment: &str| match self.capture_of(segment) {
            Some(written) => written.to_owned(),
            None if self.redactor.text(segment) != segment => "*".into(),
            None if is_volatile(
                &percent_decode_str(&segment.replace(&self.run_id, "")).decode_utf8_lossy(),
            ) =>
            {
                "*".into()
            }
            None => segment.replace('*', "%2A").replace(&self.run_id, &placeholder(RUN_ID)),
        };
        url.path().split('/').map(segment).collect::<Vec<_>>().join("/")
    }

    /// A path and query that can be loaded again in any run.
    pub(super) fn address(&self, url: &Url) -> Option<String> {
        let path = Some(self.path(url)).filter(|path| !path.contains('*'))?;
        let keep = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let is_token = value.len() > 4 && is_volatile(&value.replace(&self.run_id, ""));
            match self.capture_of(value).filter(|_| name.to_lowercase().ends_with("id")) {
                Some(written) => Some(format!("{name}={written}")),
                None if is_token || self.redactor.is_sensitive_field(name) => None,
                None if self.redactor.text(pair) != pair || pair.contains("{{") => None,
                None => Some(pair.replace(&self.run_id, &placeholder(RUN_ID))),
            }
        };
        let query: Vec<_> =
            url.query().into_iter().flat_map(|query| query.split('&')).filter_map(keep).collect();
        Some(if query.is_empty() { path } else { format!("{path}?{}", query.join("&")) })
    }

    /// As [`Self::own_fields`], for a body that may be a list, such as a function's arguments.
    /// A list is matched by position, so its other items must be there, and be the same in any run.
    pub(super) fn own_parts(&self, body: &Value, flags: bool) -> Option<Value> {
        let Value::Array(items) = body else {
            return self.own_fields(body, flags).map(Value::Object);
        };
        let own: Vec<_> = items.iter().map(|item| self.own_value("", item, flags)).collect();
        let constant = |item: &Value| match item {
            Value::Object(_) => Some(Value::Object(Map::new())),
            Value::Null | Value::Bool(_) => Some(item.clone()),
            Value::String(text) => self.text(text).map(Value::from),
            Value::Number(number) => self.capture_of(&number.to_string()).map(Value::from),
            Value::Array(_) => None,
        };
        own.iter().flatten().next()?;
        own.into_iter().zip(items).map(|(own, item)| own.or_else(|| constant(item))).collect()
    }

    /// The parts of a body that came from this run's input. `flags` keeps its booleans as well.
    pub(super) fn own_fields(&self, body: &Value, flags: bool) -> Option<Map<String, Value>> {
        let own = |(key, value): (&String, &Value)| {
            let is_public = !self.redactor.is_sensitive_field(key)
                && self.text(&key.replace(char::is_numeric, "")).is_some();
            Some((key.clone(), self.own_value(key, value, flags).filter(|_| is_public)?))
        };
        let fields: Map<_, _> = body.as_object()?.iter().filter_map(own).collect();
        (!fields.is_empty()).then_some(fields)
    }

    fn own_value(&self, key: &str, value: &Value, flags: bool) -> Option<Value> {
        let text = match value {
            Value::Object(_) => return self.own_fields(value, flags).map(Value::Object),
            // A longer list is likely to hold other records too.
            Value::Array(items) if items.len() == 1 => {
                return self.own_value(key, &items[0], flags).map(|item| vec![item].into());
            }
            Value::Bool(_) if flags => return Some(value.clone()),
            Value::String(text) => text.replace("\r\n", "\n"),
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        // A small number is a captured id only under a key that says so.
        let names_id = ["id", "pk"].iter().any(|ending| key.to_lowercase().ends_with(ending));
        match self.entered.iter().find(|(entered, _)| *entered == text) {
            Some(_) if value.is_number() => (!names_id).then(|| value.clone()),
            Some((_, written)) => Some(written.as_str().into()),
            None => self.capture_of(&text).filter(|_| names_id || text.len() > 8).map(Value::from),
        }
    }
}
