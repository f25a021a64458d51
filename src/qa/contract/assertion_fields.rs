//! The fields of the larger assertions. The written assertion and the typed check share these
//! types. Doc comments on them become descriptions in the JSON Schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::json_path::JsonPath;
use super::template::{Syntax, Template, TextMap, Texts, is_identifier};
use super::validator::Validator;
use super::{exact_json, graphql};

/// The file's shape has been checked before this is read, so no message depends on `untagged`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum ExpectedValue {
    Text(String),
    /// The chosen options, in any order.
    Options(Vec<String>),
}

impl Template for ExpectedValue {
    fn texts(&mut self) -> Texts<'_> {
        match self {
            Self::Text(text) => text.texts(),
            Self::Options(options) => options.texts(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Address {
    /// The URL's path. `*` stands for one segment.
    pub path: Option<String>,
    /// The origin that `path` is on. Without one, any of the app's.
    pub origin: Option<String>,
    /// A regular expression on the whole URL.
    pub matches: Option<String>,
    /// Query parameters that the URL must have.
    #[serde(default)]
    pub query: TextMap,
}

impl Address {
    pub(super) fn validate(&self, fields: &mut Validator) {
        fields.at_least_one_of(&[
            ("path", self.path.is_some()),
            ("matches", self.matches.is_some()),
            ("query", !self.query.is_empty()),
            ("origin", self.origin.is_some()),
        ]);
        fields.regex("matches", self.matches.as_deref());
        if let Some(path) = &self.path {
            fields.path_pattern(path);
        }
        fields.origin(self.origin.as_deref());
    }
}

impl Template for Address {
    fn texts(&mut self) -> Texts<'_> {
        let Self { path, origin, matches, query } = self;
        Texts::default()
            .and_in(Syntax::Url, path)
            .and(origin)
            .and_in(Syntax::Regex, matches)
            .and(query)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Network {
    /// The HTTP method.
    pub method: String,
    /// The URL's path. `*` stands for one segment.
    pub path: String,
    /// The origin that `path` is on. Without one, any of the app's.
    pub origin: Option<String>,
    /// Query parameters that the request must have.
    #[serde(default)]
    pub query: TextMap,
    /// Headers that the request must have.
    #[serde(default)]
    pub headers: TextMap,
    /// The name of the GraphQL operation.
    pub graphql: Option<String>,
    /// The response's status.
    #[schemars(range(min = 100, max = 599))]
    pub expected_status: u16,
    /// How many such requests. Without it: one write, or any number of reads.
    #[schemars(range(min = 1))]
    pub count: Option<usize>,
    /// Fields that the JSON, form or multipart request body must have, or the items of a list.
    #[schemars(extend("type" = ["object", "array", "null"]))]
    pub payload_contains: Option<Value>,
    /// Fields that the JSON response must have, or the items of a list.
    #[schemars(extend("type" = ["object", "array", "null"]))]
    pub response_contains: Option<Value>,
    /// A JSON Schema that the response must meet.
    pub response_schema: Option<Value>,
    /// A path into the JSON response, such as `$.todo.id`, for each name.
    #[serde(default)]
    pub capture: TextMap,
}

impl Network {
    pub(super) fn validate(&self, fields: &mut Validator) {
        fields.request_pattern(&self.method, &self.path);
        fields.origin(self.origin.as_deref());
        fields.headers(&self.headers);
        fields.json_captures(&self.capture);
        if let Some(schema) = &self.response_schema {
            let compiled = jsonschema::validator_for(&exact_json::rounded(schema.clone()));
            let compiled = compiled.map_err(|error| format!("not a JSON Schema: {error}"));
            fields.require_ok(compiled, "response_schema");
            let is_empty = *schema == Value::Bool(true) || *schema == json!({});
            fields.require(!is_empty, "response_schema", "any response meets this schema");
        }
    }
}

impl Template for Network {
    fn texts(&mut self) -> Texts<'_> {
        let Self {
            method,
            path,
            origin,
            query,
            headers,
            graphql,
            expected_status: _,
            count: _,
            payload_contains,
            response_contains,
            response_schema,
            capture,
        } = self;
        let route = method.texts().and_in(Syntax::Url, [path]).and(origin).and(query);
        let request = route.and(headers).and(graphql).and(payload_contains);
        request.and(response_contains).and(response_schema).and(capture)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoRequest {
    /// The HTTP method.
    pub method: String,
    /// The URL's path. `*` stands for one segment.
    pub path: String,
    /// Only requests with these query parameters count.
    #[serde(default)]
    pub query: TextMap,
    /// Only requests with these headers count.
    #[serde(default)]
    pub headers: TextMap,
    /// Only this GraphQL operation counts.
    pub graphql: Option<String>,
}

impl Template for NoRequest {
    fn texts(&mut self) -> Texts<'_> {
        let Self { method, path, query, headers, graphql } = self;
        method.texts().and_in(Syntax::Url, [path]).and(query).and(headers).and(graphql)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Persistence {
    /// `GET`, or `POST` with a GraphQL `query`. It follows from `query`, so it can be left out.
    pub method: Option<String>,
    /// The path to read, with any query string.
    pub path: String,
    /// Where to read, if not from the origin of `start_url`.
    pub origin: Option<String>,
    /// Values may use the step's secrets, as `{{name}}`.
    #[serde(default)]
    pub headers: TextMap,
    /// Send no cookie, token or other part of a login.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub anonymous: bool,
    /// A GraphQL query to post.
    pub query: Option<String>,
    /// The status to require, such as 404 for a record that is gone. Without one, any 2xx.
    #[schemars(range(min = 100, max = 599))]
    pub expected_status: Option<u16>,
    /// Where the record or the list of records is, such as `$.todos`. Without one, `$`.
    pub records_path: Option<String>,
    /// The fields that one record must have. Needed unless `expected_status` is given.
    pub contains: Option<Map<String, Value>>,
    /// Require that no record matches.
    #[serde(default)]
    pub absent: bool,
    /// The query parameter or GraphQL argument that takes a page's number, offset or cursor, if
    /// it has an unusual name.
    pub page_parameter: Option<String>,
    /// False says that the first answer holds every record that counts, whatever it says of more.
    pub paged: Option<bool>,
}

impl Persistence {
    pub(crate) fn http_method(&self) -> &'static str {
        if self.query.is_some() { "POST" } else { "GET" }
    }

    pub(super) fn validate(&self, fields: &mut Validator) {
        fields.request_target(self.origin.as_deref(), &self.path);
        fields.headers(&self.headers);
        let fits = |method: &String| method.eq_ignore_ascii_case(self.http_method());
        let message = "a fresh read is a GET, or a POST with a GraphQL `query`; leave `method` out";
        fields.require(self.method.as_ref().is_none_or(fits), "method", message);
        let operations = graphql::operations(self.query.as_deref().unwrap_or_default());
        let only_reads = operations.iter().all(|operation| operation.is_query);
        fields.require(only_reads, "query", "a fresh read must be a query, which writes nothing");
        if let Some(name) = &self.page_parameter {
            let is_name =
                if self.query.is_some() { is_identifier(name) } else { !name.trim().is_empty() };
            let message = "expected the name of a query parameter or GraphQL argument";
            fields.require(is_name, "page_parameter", message);
            let message = "a list that is not paged has no `page_parameter`";
            fields.require(self.paged != Some(false), "paged", message);
        }
        if let Some(path) = &self.records_path {
            fields.require_ok(JsonPath::parse(path), "records_path");
        }
        if let Some(record) = &self.contains {
            let message = "give at least one field, since any record matches none";
            fields.require(!record.is_empty(), "contains", message);
        } else {
            let message = "give the record's fields, or only an `expected_status` such as 404";
            fields.require(self.expected_status.is_some() && !self.absent, "contains", message);
        }
    }
}

impl Template for Persistence {
    fn texts(&mut self) -> Texts<'_> {
        let Self {
            method,
            path,
            origin,
            headers,
            anonymous: _,
            query,
            expected_status: _,
            records_path,
            contains,
            absent: _,
            page_parameter,
            paged: _,
        } = self;
        let request = method.texts().and_in(Syntax::Url, [path]).and(origin).and(headers);
        request.and(query).and(records_path).and(contains).and(page_parameter)
    }
}
