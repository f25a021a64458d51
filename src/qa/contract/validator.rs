//! The rules for single fields, which steps, assertions and policies share.

use std::fmt::Display;

use regex::Regex;

use super::json_path::JsonPath;
use super::locations::{is_path, parse_origin};
use super::methods::{METHODS, is_method};
use super::problems::{Findings, inside, suggestion};
use super::template::TextMap;

/// Reports the problems of the object at one place in a file.
pub(super) struct Validator<'a> {
    place: String,
    findings: &'a mut Findings,
}

impl<'a> Validator<'a> {
    pub(super) fn new(place: impl Display, findings: &'a mut Findings) -> Self {
        Self { place: place.to_string(), findings }
    }

    /// Returns the validator of a field or an item of this object.
    pub(super) fn at(&mut self, key: impl Display) -> Validator<'_> {
        Validator { place: inside(&self.place, key), findings: self.findings }
    }

    pub(super) fn warn(&mut self, field: &str, message: &str) {
        self.findings.warn(&inside(&self.place, field), message);
    }

    pub(super) fn error(&mut self, field: impl Display, message: &str) {
        self.findings.error(&inside(&self.place, field), message);
    }

    pub(super) fn require(&mut self, is_valid: bool, field: impl Display, message: &str) {
        if !is_valid {
            self.error(field, message);
        }
    }

    pub(super) fn require_ok<T>(&mut self, result: Result<T, String>, field: &str) {
        if let Err(message) = result {
            self.error(field, &message);
        }
    }

    /// Allows a field to be left out, but not to be blank.
    pub(super) fn refuse_blank(&mut self, text: &Option<String>, field: &str, message: &str) {
        self.require(text.as_ref().is_none_or(|text| !text.trim().is_empty()), field, message);
    }

    /// Takes the name of each field, and whether it is given.
    pub(super) fn exactly_one_of(&mut self, fields: &[(&str, bool)]) {
        if fields.iter().filter(|(_, is_given)| *is_given).count() != 1 {
            self.ask_for("exactly one", fields);
        }
    }

    /// Takes the name of each field, and whether it is given.
    pub(super) fn at_least_one_of(&mut self, fields: &[(&str, bool)]) {
        if !fields.iter().any(|(_, is_given)| *is_given) {
            self.ask_for("at least one", fields);
        }
    }

    fn ask_for(&mut self, amount: &str, fields: &[(&str, bool)]) {
        let names: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
        if !self.findings.has_unusable(&self.place, &names) {
            self.findings.error(&self.place, format!("give {amount} of: {}", names.join(", ")));
        }
    }

    pub(super) fn method(&mut self, field: impl Display, method: &str) {
        if !is_method(method) {
            let advice = suggestion(method, &METHODS);
            self.error(field, &format!("`{method}` is not an HTTP method; {advice}"));
        }
    }

    pub(super) fn regex(&mut self, field: &str, pattern: Option<&str>) {
        let Some(pattern) = pattern else { return };
        match Regex::new(&pattern.replace("{{", "(?:").replace("}}", ")")) {
            // Braces that are not a placeholder belong to the pattern.
            Err(_) if Regex::new(pattern).is_ok() => {}
            Err(error) => {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                self.error(field, &format!("not a regular expression: {cause}"));
            }
            Ok(_) => self.require(!pattern.is_empty(), field, "this matches any text"),
        }
    }

    /// Validates a `path` that URLs are compared with.
    pub(super) fn path_pattern(&mut self, path: &str) {
        let message = "expected the URL's path alone, such as /api/todos";
        self.require(path.starts_with('/') || path.starts_with("{{"), "path", message);
        let message = "only the URL's path is compared; give parameters in `query`";
        self.require(!path.contains(['?', '#']), "path", message);
        let is_valid = |segment: &str| segment == "*" || !segment.contains('*');
        let message = "`*` stands for one whole segment, as in /api/todos/*; write %2A for a star";
        self.require(path.split('/').all(is_valid), "path", message);
    }

    /// Validates a `method` and a `path` that requests are compared with.
    pub(super) fn request_pattern(&mut self, method: &str, path: &str) {
        self.method("method", method);
        self.path_pattern(path);
    }

    /// Validates the `origin` and the `path` of a request that the runner itself makes.
    pub(super) fn request_target(&mut self, origin: Option<&str>, path: &str) {
        let message = "expected a path that begins with one /";
        self.require(is_path(path) || path.starts_with("{{"), "path", message);
        self.origin(origin);
    }

    pub(super) fn origin(&mut self, origin: Option<&str>) {
        if let Some(origin) = origin.filter(|origin| !origin.contains("{{")) {
            self.require_ok(parse_origin(origin), "origin");
        }
    }

    pub(super) fn headers(&mut self, headers: &TextMap) {
        let mut fields = self.at("headers");
        for (name, value) in headers {
            let is_name = reqwest::header::HeaderName::try_from(name).is_ok();
            fields.require(is_name, name, "this is not a header's name");
            fields.require(!value.contains(['\r', '\n']), name, "a header holds one line");
        }
    }

    pub(super) fn json_captures(&mut self, captures: &TextMap) {
        for (name, path) in captures {
            self.at("capture").require_ok(JsonPath::parse(path), name);
        }
    }
}
