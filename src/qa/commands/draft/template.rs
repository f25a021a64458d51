//! Generalizes what one run saw, so that a check passes in every run. The run's own values become
//! placeholders, and other values that change are left out.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use url::Url;

use crate::qa::contract::{RUN_ID, Step, Variables};
use crate::qa::judge::Carried;
use crate::support::redact::Redactor;

pub(super) struct Template {
    run_id: String,
    /// Each text that the step entered, and how a contract writes it. Secrets are left out.
    entered: Vec<(String, String)>,
    /// The key and the text of each entered or chosen value, as it went out.
    carried: Vec<(String, String)>,
    /// Each captured value, and its placeholder.
    captured: Vec<(String, String)>,
    redactor: Redactor,
}

pub(super) fn placeholder(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

/// Removes the fields that are null or an empty object.
pub(crate) fn without_blanks(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null() && *field != json!({}));
    }
    value
}

/// Returns true if a part of a URL looks like an id, a date or a token rather than a word.
pub(crate) fn is_volatile(text: &str) -> bool {
    let digits = text.chars().filter(char::is_ascii_digit).count();
    digits > 0 && (digits == text.len() || digits >= 3 || text.len() >= 16)
}

fn tells_time(word: &str) -> bool {
    let is_weekday = word.ends_with("day") && !["day", "birthday", "holiday"].contains(&word);
    is_weekday || ["now", "ago", "tomorrow", "morning", "afternoon", "evening"].contains(&word)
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
        let mut entered = Vec::new();
        let mut captured = Vec::new();
        for (name, value) in variables.pairs().into_iter().filter(|(name, _)| name != RUN_ID) {
            if !step.fixtures.contains_key(&name) {
                captured.push((value, placeholder(&name)));
            } else if !redactor.is_sensitive_field(&name) && !name.contains(['{', '}']) {
                entered.push((value, placeholder(&name)));
            }
        }
        let literals = literals.iter().filter(|text| !text.contains("{{"));
        entered.extend(
            literals.map(|text| (text.clone(), text.replace(&run_id, &placeholder(RUN_ID)))),
        );
        entered.retain(|(value, _)| !value.trim().is_empty() && redactor.text(value) == *value);
        // A text with the run id is unique to this run, so it is the best evidence and comes first.
        entered.sort_by_key(|(value, _)| !value.contains(&run_id));
        Self { run_id, entered, carried: Vec::new(), captured, redactor }
    }

    pub(super) fn add_carried(&mut self, carried: &[Carried]) {
        self.carried.extend(carried.iter().map(|it| (it.key.clone(), it.sent.clone())));
    }

    pub(super) fn add_capture(&mut self, name: &str, value: &str) {
        self.captured.push((value.to_owned(), placeholder(name)));
    }

    /// Returns each entered text as it was typed, and as a contract writes it.
    pub(super) fn entered(&self) -> &[(String, String)] {
        &self.entered
    }

    pub(super) fn is_marked(&self, text: &str) -> bool {
        text.contains(&self.run_id)
    }

    /// Returns the placeholder of the latest capture with this value.
    pub(super) fn capture_of(&self, value: &str) -> Option<&str> {
        let found = self.captured.iter().rev().find(|(captured, _)| captured == value);
        found.map(|(_, written)| written.as_str())
    }

    /// Returns a page's text as a contract writes it, or `None` if it holds a number, a time, a secret or
    /// `{{`.
    pub(super) fn text(&self, text: &str) -> Option<String> {
        let fixed = text.replace(&self.run_id, "");
        let is_stable = !fixed.contains(char::is_numeric)
            && !fixed.to_lowercase().split(|it: char| !it.is_alphabetic()).any(tells_time)
            && !fixed.contains("{{")
            && self.redactor.text(text) == text;
        is_stable.then(|| text.replace(&self.run_id, &placeholder(RUN_ID)))
    }

    /// Returns the URL's path, with `*` for each id that was not captured.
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

    /// Returns a path and query that any run can load, or `None` if the path has an unknown id.
    pub(super) fn address(&self, url: &Url) -> Option<String> {
        let path = self.path(url);
        if path.contains('*') {
            return None;
        }
        let keep = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let is_token = value.len() > 4 && is_volatile(&value.replace(&self.run_id, ""));
            let names_id = name.to_lowercase().ends_with("id");
            let capture = if names_id { self.capture_of(value) } else { None };
            match capture {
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

    /// Works like [`Self::input_fields`], but the body may be a list, such as a function's
    /// arguments. A list is matched by position, so its other items are kept too, and must be the
    /// same in every run.
    pub(super) fn input_parts(&self, body: &Value, keep_booleans: bool) -> Option<Value> {
        let Value::Array(items) = body else {
            return self.input_fields(body, keep_booleans).map(Value::Object);
        };
        let from_input: Vec<_> =
            items.iter().map(|item| self.input_value("", item, keep_booleans)).collect();
        let constant = |item: &Value| match item {
            Value::Object(_) => Some(Value::Object(Map::new())),
            Value::Null | Value::Bool(_) => Some(item.clone()),
            Value::String(text) => self.text(text).map(Value::from),
            Value::Number(number) => self.capture_of(&number.to_string()).map(Value::from),
            Value::Array(_) => None,
        };
        from_input.iter().flatten().next()?;
        from_input
            .into_iter()
            .zip(items)
            .map(|(from_input, item)| from_input.or_else(|| constant(item)))
            .collect()
    }

    /// Returns the fields of a body that came from this run's input, and its booleans if
    /// `keep_booleans` is set.
    pub(super) fn input_fields(
        &self,
        body: &Value,
        keep_booleans: bool,
    ) -> Option<Map<String, Value>> {
        let from_input = |(key, value): (&String, &Value)| {
            let is_public = !self.redactor.is_sensitive_field(key)
                && self.text(&key.replace(char::is_numeric, "")).is_some();
            if !is_public {
                return None;
            }
            Some((key.clone(), self.input_value(key, value, keep_booleans)?))
        };
        let fields: Map<_, _> = body.as_object()?.iter().filter_map(from_input).collect();
        (!fields.is_empty()).then_some(fields)
    }

    fn input_value(&self, key: &str, value: &Value, keep_booleans: bool) -> Option<Value> {
        let is_carried = |value: &Value| {
            let text = value.as_str().map_or(value.to_string(), String::from);
            let is_typed = self.entered.iter().any(|(entered, _)| *entered == text);
            !is_typed
                && !self.is_marked(&text)
                && !text.contains("{{")
                && self.carried.contains(&(key.to_owned(), text))
        };
        if is_carried(value)
            || value.as_array().is_some_and(|all| !all.is_empty() && all.iter().all(is_carried))
        {
            return Some(value.clone());
        }
        let text = match value {
            Value::Object(_) => return self.input_fields(value, keep_booleans).map(Value::Object),
            // A longer list is likely to hold other records too.
            Value::Array(items) if items.len() == 1 => {
                return self
                    .input_value(key, &items[0], keep_booleans)
                    .map(|item| vec![item].into());
            }
            Value::Bool(_) if keep_booleans => return Some(value.clone()),
            Value::String(text) => text.replace("\r\n", "\n"),
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        // A short value counts as a captured id only if its key names an id.
        let names_id = ["id", "pk"].iter().any(|ending| key.to_lowercase().ends_with(ending));
        match self.entered.iter().find(|(entered, _)| *entered == text) {
            Some(_) if value.is_number() => (!names_id).then(|| value.clone()),
            Some((_, written)) => Some(written.as_str().into()),
            None if names_id || text.len() > 8 => self.capture_of(&text).map(Value::from),
            None => None,
        }
    }
}
