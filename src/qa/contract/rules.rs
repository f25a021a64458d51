//! What a well-shaped scenario must also satisfy. Most rules refuse a check that could never fail.

use std::collections::HashSet;

use regex::Regex;
use serde_json::Value;

use super::permissions::parse_origin;
use super::problems::{Findings, inside, suggestion};
use super::variables::is_identifier;
use super::{
    Address, ApiCall, Assertion, Contract, EvidenceSource, JsonPath, METHODS, Mode, Network,
    PageCapture, Persistence, Selector, Step, Stub, TextMap, names_in,
};

/// The roles of WAI-ARIA 1.2 that an element can have.
const ROLES: &str = "alert alertdialog application article banner blockquote button caption cell \
    checkbox code columnheader combobox complementary contentinfo definition deletion dialog \
    directory document emphasis feed figure form generic grid gridcell group heading image img \
    insertion link list listbox listitem log main mark marquee math menu menubar menuitem \
    menuitemcheckbox menuitemradio meter navigation none note option paragraph presentation \
    progressbar radio radiogroup region row rowgroup rowheader scrollbar search searchbox separator \
    slider spinbutton status strong subscript superscript switch tab table tablist tabpanel term \
    textbox time timer toolbar tooltip tree treegrid treeitem";

pub(super) fn is_path(text: &str) -> bool {
    text.starts_with('/') && !text[1..].starts_with(['/', '\\', '\t', '\n', '\r'])
}

pub(super) fn check_method(method: &str, place: &str, findings: &mut Findings) {
    if !METHODS.contains(&method.to_uppercase().as_str()) {
        let message = format!("`{method}` is not an HTTP method; {}", suggestion(method, &METHODS));
        findings.error(place, message);
    }
}

pub(super) fn check(contract: &Contract, findings: &mut Findings) {
    let scenario = &contract.scenario;
    let mut rules = Rules { contract, findings };
    let is_v4 = |id: &String| uuid::Uuid::parse_str(id).is_ok_and(|id| id.get_version_num() == 4);
    let message = "expected a version 4 UUID; leave it out to get a fresh one on every run";
    rules.require(scenario.run_id.as_ref().is_none_or(is_v4), "", "run_id", message);
    rules.require(!scenario.steps.is_empty(), "", "steps", "give at least one step");
    if !names_in(&scenario.start_url).is_empty() {
        let message = "placeholders are not filled in here; write a path, or use a step's `url`";
        rules.findings.warn("start_url", message);
    }
    for (index, text) in scenario.ignore_errors.iter().enumerate() {
        let (place, index) = ("ignore_errors", &index.to_string());
        rules.require(!text.trim().is_empty(), place, index, "empty text would ignore every error");
        let message = "placeholders are not filled in here; give a part that every run shares";
        rules.require(!names_in(text).into_iter().any(is_identifier), place, index, message);
    }
    for (index, path) in scenario.background.iter().enumerate() {
        let is_plain = is_path(path) && !path.contains(['?', '#', '{']);
        let message = "expected a path such as /updates, with no origin, query or placeholder";
        rules.require(is_plain, "background", &index.to_string(), message);
    }
    let mut ids = HashSet::new();
    for (place, step) in scenario.all_steps() {
        let place = place.to_string();
        if !ids.insert(&step.id) {
            rules.findings.warn(&inside(&place, "id"), "an earlier step has the same id");
        }
        rules.step(&place, step);
    }
}

struct Rules<'a> {
    contract: &'a Contract,
    findings: &'a mut Findings,
}

impl Rules<'_> {
    fn require(&mut self, holds: bool, place: &str, field: &str, message: &str) {
        if !holds {
            self.findings.error(&inside(place, field), message);
        }
    }

    fn report<T>(&mut self, outcome: Result<T, String>, place: &str, field: &str) {
        if let Err(message) = outcome {
            self.findings.error(&inside(place, field), message);
        }
    }

    /// Requires that some of the fields is given, and if `only_one`, no more than one.
    fn choose(&mut self, place: &str, fields: &[(&str, bool)], only_one: bool) {
        let names: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
        let given = fields.iter().filter(|(_, given)| *given).count();
        if (given == 0 || (only_one && given > 1)) && !self.findings.has_replaced(place, &names) {
            let amount = if only_one { "exactly" } else { "at least" };
            self.findings.error(place, format!("give {amount} one of: {}", names.join(", ")));
        }
    }

    fn step(&mut self, place: &str, step: &Step) {
        let scenario = &self.contract.scenario;
        let is_checked = !step.assertions.is_empty()
            || (step.request.is_some() && step.goal.is_none())
            || scenario.mode == Mode::Exploratory;
        let message = "a contract's step needs at least one assertion to show that it worked";
        self.require(is_checked, place, "assertions", message);
        let message = "say what to do, or leave `goal` out for a step that only checks";
        self.require(!is_blank(&step.goal), place, "goal", message);
        let message = "this needs a `scope` to look for";
        self.require(
            !step.skip_if_absent || step.scope.is_some(),
            place,
            "skip_if_absent",
            message,
        );
        if let Some(role) = step.role.as_ref().filter(|role| !scenario.logins.contains_key(*role)) {
            let roles: Vec<_> = scenario.logins.keys().map(String::as_str).collect();
            let advice =
                if roles.is_empty() { "add it there".into() } else { suggestion(role, &roles) };
            self.require(false, place, "as", &format!("`{role}` is not in `logins`; {advice}"));
        }
        if let Some(url) = step.url.as_ref().filter(|url| is_path(url) || !url.contains("{{")) {
            self.report(self.contract.url(None, url), place, "url");
        }
        self.inputs(place, step);
        if let Some(scope) = &step.scope {
            self.selector(&inside(place, "scope"), scope);
        }
        if let Some(call) = &step.request {
            self.api_call(&inside(place, "request"), call);
        }
        for (index, stub) in step.stubs.iter().enumerate() {
            self.stub(&format!("{place}/stubs/{index}"), stub);
        }
        for (name, capture) in &step.capture {
            self.page_capture(&inside(&inside(place, "capture"), name), capture);
        }
        for (index, assertion) in step.assertions.iter().enumerate() {
            self.assertion(&format!("{place}/assertions/{index}"), assertion);
        }
    }

    fn inputs(&mut self, place: &str, step: &Step) {
        let mut keys = HashSet::new();
        let groups: [(_, Vec<_>); 3] = [
            ("fixtures", step.fixtures.keys().collect()),
            ("secrets", step.secrets.keys().collect()),
            ("files", step.files.keys().collect()),
        ];
        for (group, inputs) in groups {
            let place = inside(place, group);
            for key in inputs {
                self.require(!key.trim().is_empty(), &place, key, "the key must name a field");
                self.require(
                    keys.insert(key),
                    &place,
                    key,
                    "this field is given twice in the step",
                );
            }
        }
        for (key, variable) in &step.secrets {
            let message = "expected the name of an environment variable, not the secret itself";
            self.require(is_identifier(variable), &inside(place, "secrets"), key, message);
        }
        let place = inside(place, "files");
        for (key, files) in &step.files {
            self.require(!files.paths().is_empty(), &place, key, "the list has no file");
            for file in files.paths().iter().filter(|file| !file.contains("{{")) {
                let path = self.contract.file(file);
                let message =
                    format!("{} is not a file; give a path from this folder", path.display());
                self.require(path.is_file(), &place, key, &message);
            }
        }
    }

    fn selector(&mut self, place: &str, selector: &Selector) {
        let given = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.is_empty());
        let Selector { css, testid, role, name, label, text, has_text, within, frame, .. } =
            selector;
        let ways =
            [("css", css), ("testid", testid), ("role", role), ("label", label), ("text", text)];
        self.choose(place, &ways.map(|(way, text)| (way, given(text))), true);
        self.require(name.is_none() || role.is_some(), place, "name", "this needs a `role`");
        for (field, words) in [("label", label), ("text", text), ("has_text", has_text)] {
            self.require(!is_blank(words), place, field, "give some words, or leave it out");
        }
        let roles: Vec<_> = ROLES.split_whitespace().collect();
        if let Some(role) = role.as_deref().filter(|role| !role.contains(['-', '{']))
            && !roles.contains(&role)
        {
            let message = format!("`{role}` is not an ARIA role; {}", suggestion(role, &roles));
            self.require(false, place, "role", &message);
        }
        for (field, inner) in [("within", within), ("frame", frame)] {
            if let Some(inner) = inner {
                self.selector(&inside(place, field), inner);
            }
        }
    }

    fn regex(&mut self, place: &str, field: &str, pattern: Option<&str>) {
        let Some(pattern) = pattern else { return };
        match Regex::new(&pattern.replace("{{", "(?:").replace("}}", ")")) {
            // Braces that are no placeholder belong to the pattern.
            Err(_) if Regex::new(pattern).is_ok() => {}
            Err(error) => {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                self.require(false, place, field, &format!("not a regular expression: {cause}"));
            }
            Ok(_) => self.require(!pattern.is_empty(), place, field, "this matches any text"),
        }
    }

    /// A path that requests are compared with.
    fn path_pattern(&mut self, place: &str, path: &str) {
        let message = "expected the URL's path alone, such as /api/todos";
        self.require(path.starts_with('/') || path.starts_with("{{"), place, "path", message);
        let message = "only the URL's path is compared; give parameters in `query`";
        self.require(!path.contains(['?', '#']), place, "path", message);
        let is_whole = |segment: &str| segment == "*" || !segment.contains('*');
        let message = "`*` stands for one whole segment, as in /api/todos/*; write %2A for a star";
        self.require(path.split('/').all(is_whole), place, "path", message);
    }

    /// A request that the runner makes.
    fn target(&mut self, place: &str, origin: Option<&str>, path: &str) {
        let message = "expected a path that begins with one /";
        self.require(is_path(path) || path.starts_with("{{"), place, "path", message);
        self.origin(place, origin);
    }

    fn origin(&mut self, place: &str, origin: Option<&str>) {
        if let Some(origin) = origin.filter(|origin| !origin.contains("{{")) {
            self.report(parse_origin(origin), place, "origin");
        }
    }

    fn request_pattern(&mut self, place: &str, method: &str, path: &str) {
        check_method(method, &inside(place, "method"), self.findings);
        self.path_pattern(place, path);
    }

    fn headers(&mut self, place: &str, headers: &TextMap) {
        for (name, value) in headers {
            let place = inside(place, "headers");
            let is_name = reqwest::header::HeaderName::try_from(name).is_ok();
            self.require(is_name, &place, name, "this is not a header's name");
            self.require(!value.contains(['\r', '\n']), &place, name, "a header holds one line");
        }
    }

    fn json_captures(&mut self, place: &str, captures: &TextMap) {
        for (name, path) in captures {
            self.report(JsonPath::parse(path), &inside(place, "capture"), name);
        }
    }

    fn api_call(&mut self, place: &str, call: &ApiCall) {
        check_method(&call.method, &inside(place, "method"), self.findings);
        self.target(place, call.origin.as_deref(), &call.path);
        self.headers(place, &call.headers);
        self.json_captures(place, &call.capture);
        let one_body = call.body.is_none() || call.form.is_none();
        self.require(one_body, place, "form", "give `body` or `form`, not both");
        let has_body = call.body.is_some() || call.form.is_some();
        let message = "a GET or HEAD has no body; put its parameters in `path`";
        let takes_body = !matches!(call.method.to_uppercase().as_str(), "GET" | "HEAD");
        self.require(takes_body || !has_body, place, "method", message);
    }

    fn stub(&mut self, place: &str, stub: &Stub) {
        self.request_pattern(place, stub.method.as_deref().unwrap_or("GET"), &stub.path);
        self.headers(place, &stub.headers);
        let (status, body) = (stub.status.is_some(), stub.body.is_some());
        let delay = ("delay_seconds", stub.delay_seconds.is_some());
        self.choose(
            place,
            &[("status", status), ("body", body), delay, ("fail", stub.fail)],
            false,
        );
        let message = "a request that fails gets no `status` or `body`";
        self.require(!(stub.fail && (status || body)), place, "fail", message);
    }

    fn page_capture(&mut self, place: &str, capture: &PageCapture) {
        let PageCapture { url, selector, attribute, matches } = capture;
        self.choose(place, &[("url", url.is_some()), ("selector", selector.is_some())], true);
        for (field, given) in [("attribute", attribute), ("matches", matches)] {
            self.require(given.is_none() || url.is_none(), place, field, "this needs a `selector`");
        }
        self.regex(place, "url", url.as_deref());
        self.regex(place, "matches", matches.as_deref());
        if let Some(selector) = selector {
            self.selector(&inside(place, "selector"), selector);
        }
    }

    fn assertion(&mut self, place: &str, assertion: &Assertion) {
        if let Some(selector) = assertion.selector() {
            self.selector(&inside(place, "selector"), selector);
        }
        match assertion {
            Assertion::Equals { expected, .. } | Assertion::Contains { expected, .. }
                if !expected.is_string() =>
            {
                let message = "only text can match, so this never passes; put it in quotes";
                self.findings.warn(&inside(place, "expected"), message);
            }
            Assertion::Contains { expected, .. } if expected == "" => {
                self.findings.warn(&inside(place, "expected"), "any text holds the empty text");
            }
            Assertion::Attribute { name, .. } => {
                self.require(!name.is_empty(), place, "name", "name the attribute");
            }
            Assertion::Text { expected, contains, matches, .. } => {
                let ways = [("expected", expected), ("contains", contains), ("matches", matches)];
                self.choose(place, &ways.map(|(way, text)| (way, text.is_some())), true);
                self.require(!is_blank(contains), place, "contains", "any text holds this");
                self.regex(place, "matches", matches.as_deref());
            }
            Assertion::State { checked, enabled, focused, expanded, .. } => {
                let states = [
                    ("checked", checked),
                    ("enabled", enabled),
                    ("focused", focused),
                    ("expanded", expanded),
                ];
                self.choose(place, &states.map(|(name, state)| (name, state.is_some())), false);
            }
            Assertion::Url(Address { path, origin, matches, query }) => {
                let (has_path, has_regex) = (path.is_some(), matches.is_some());
                let ways = [
                    ("path", has_path),
                    ("matches", has_regex),
                    ("query", !query.is_empty()),
                    ("origin", origin.is_some()),
                ];
                self.choose(place, &ways, false);
                self.regex(place, "matches", matches.as_deref());
                path.iter().for_each(|path| self.path_pattern(place, path));
                self.origin(place, origin.as_deref());
            }
            Assertion::Status { method, path, origin, .. } => {
                self.request_pattern(place, method, path);
                self.origin(place, origin.as_deref());
            }
            Assertion::Network(network) => self.network(place, network),
            Assertion::NoRequest(request) => {
                self.request_pattern(place, &request.method, &request.path);
                self.headers(place, &request.headers);
            }
            Assertion::Download { name, contains, sha256 } => {
                self.require(!name.is_empty(), place, "name", "give the file's name");
                self.require(!is_blank(contains), place, "contains", "give some text");
                let is_hash =
                    |hash: &String| hash.len() == 64 && hash.chars().all(|c| c.is_ascii_hexdigit());
                let message = "expected 64 hexadecimal digits";
                self.require(sha256.as_ref().is_none_or(is_hash), place, "sha256", message);
            }
            Assertion::NoErrors { ignore } => {
                let is_narrow = ignore.iter().all(|text| !text.trim().is_empty());
                self.require(is_narrow, place, "ignore", "empty text would ignore every error");
            }
            Assertion::Persistence(read) => self.persistence(place, read),
            Assertion::FreshPage { path, assertions } => {
                self.target(place, None, path);
                self.require(!assertions.is_empty(), place, "assertions", "give at least one");
                for (index, nested) in assertions.iter().enumerate() {
                    let place = format!("{place}/assertions/{index}");
                    let message = "only checks of the page, such as `visible`, can be nested";
                    self.require(nested.basis() == EvidenceSource::Page, &place, "kind", message);
                    self.assertion(&place, nested);
                }
            }
            _ => {}
        }
    }

    fn network(&mut self, place: &str, network: &Network) {
        self.request_pattern(place, &network.method, &network.path);
        self.origin(place, network.origin.as_deref());
        self.headers(place, &network.headers);
        self.json_captures(place, &network.capture);
        if let Some(schema) = &network.response_schema {
            let validator = jsonschema::validator_for(&super::exact_json::rounded(schema.clone()));
            let validator = validator.map_err(|error| format!("not a JSON Schema: {error}"));
            self.report(validator, place, "response_schema");
            let is_empty = *schema == Value::Bool(true) || *schema == serde_json::json!({});
            self.require(!is_empty, place, "response_schema", "any response meets this schema");
        }
    }

    fn persistence(&mut self, place: &str, read: &Persistence) {
        self.target(place, read.origin.as_deref(), &read.path);
        self.headers(place, &read.headers);
        let fits = |method: &String| method.eq_ignore_ascii_case(read.http_method());
        let message = "a fresh read is a GET, or a POST with a GraphQL `query`; leave `method` out";
        self.require(read.method.as_ref().is_none_or(fits), place, "method", message);
        let mutates = read.query.as_deref().is_some_and(|text| {
            super::graphql::operations(text).iter().any(|operation| !operation.is_query)
        });
        self.require(
            !mutates,
            place,
            "query",
            "a fresh read must be a query, which writes nothing",
        );
        let is_name = |name: &String| match read.query {
            Some(_) => is_identifier(name),
            None => !name.trim().is_empty(),
        };
        let message = "expected the name of a query parameter or GraphQL argument";
        self.require(
            read.page_parameter.as_ref().is_none_or(is_name),
            place,
            "page_parameter",
            message,
        );
        let agrees = read.page_parameter.is_none() || read.paged != Some(false);
        self.require(agrees, place, "paged", "a list that is not paged has no `page_parameter`");
        if let Some(path) = &read.records_path {
            self.report(JsonPath::parse(path), place, "records_path");
        }
        match &read.contains {
            Some(fields) => {
                let message = "give at least one field, since any record matches none";
                self.require(!fields.is_empty(), place, "contains", message);
            }
            None => {
                let message = "give the record's fields, or only an `expected_status` such as 404";
                let by_status = read.expected_status.is_some() && !read.absent;
                self.require(by_status, place, "contains", message);
            }
        }
    }
}

fn is_blank(text: &Option<String>) -> bool {
    text.as_ref().is_some_and(|text| text.trim().is_empty())
}
