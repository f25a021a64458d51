//! What a step can require. Doc comments here become descriptions in the JSON Schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Selector, TextMap};

pub(crate) const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

pub(crate) fn is_read_method(method: &str) -> bool {
    ["GET", "HEAD", "OPTIONS"].iter().any(|read| read.eq_ignore_ascii_case(method))
}

/// One check, chosen by `kind`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[expect(clippy::large_enum_variant, reason = "there are few, and boxes would bar nested patterns")]
pub(crate) enum Assertion {
    /// The one match has exactly this `textContent`, without what a person cannot see.
    Equals {
        selector: Selector,
        #[schemars(extend("type" = ["string", "number", "boolean", "array", "object", "null"]))]
        expected: Value,
    },
    /// The one match's `textContent`, without what a person cannot see, holds this text.
    Contains {
        selector: Selector,
        #[schemars(extend("type" = ["string", "array", "object"]))]
        expected: Value,
    },
    /// A person can see this many matches.
    Count { selector: Selector, expected: usize },
    /// The one match has this attribute value; null means no such attribute.
    Attribute {
        selector: Selector,
        name: String,
        #[schemars(required, extend("type" = ["string", "null"]))]
        expected: Option<String>,
    },
    /// A person can see a match.
    Visible { selector: Selector },
    /// A person can see no match.
    Hidden { selector: Selector },
    /// The visible text, with spacing folded, of the one match or of `every` one.
    Text {
        selector: Selector,
        expected: Option<String>,
        contains: Option<String>,
        matches: Option<String>,
        #[serde(default)]
        every: bool,
    },
    /// The one matching control holds this live value, or shows exactly these options as chosen.
    Value {
        selector: Selector,
        #[schemars(with = "Value", extend("type" = ["string", "array"], "items" = { "type": "string" }))]
        expected: ExpectedValue,
    },
    /// The one matching control is in this state.
    State {
        selector: Selector,
        checked: Option<bool>,
        enabled: Option<bool>,
        focused: Option<bool>,
        expanded: Option<bool>,
    },
    /// The page's URL has this `path`, or `matches` this regular expression.
    Url(Address),
    /// The page has this title.
    Title { expected: String },
    /// The step made this request, and it got this status.
    Status {
        method: String,
        path: String,
        /// The origin that `path` is on. Without one, any of the app's.
        origin: Option<String>,
        #[schemars(range(min = 100, max = 599))]
        expected_status: u16,
    },
    /// As `status`, and the bodies match too.
    Network(Network),
    /// The step made no such request.
    NoRequest(NoRequest),
    /// The step sent or received such a WebSocket message, or did not if `absent`.
    Websocket {
        direction: Direction,
        /// Text that the message holds, or an object that its JSON matches.
        #[schemars(extend("type" = ["string", "object", "array"]))]
        contains: Value,
        #[serde(default)]
        absent: bool,
    },
    /// The step saved such a file.
    Download { name: String, contains: Option<String>, sha256: Option<String> },
    /// The step had no uncaught exception, console error or 5xx response.
    NoErrors {
        /// Errors whose text or URL holds one of these do not count.
        #[serde(default)]
        ignore: Vec<String>,
    },
    /// A fresh read has one matching record, or none if `absent`.
    Persistence(Persistence),
    /// These page checks hold on a new, uncached load of `path`.
    FreshPage {
        path: String,
        #[schemars(length(min = 1))]
        assertions: Vec<Assertion>,
    },
}

/// The file's shape has been checked before this is read, so no message depends on `untagged`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum ExpectedValue {
    Text(String),
    /// The chosen options, in any order.
    Options(Vec<String>),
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Direction {
    Sent,
    Received,
}

/// Where an assertion's evidence comes from, which decides when it is checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EvidenceSource {
    /// The page as it is now.
    Page,
    /// Something that happened during the step.
    Traffic,
    /// Something that did not happen during the step and a quiet spell after it.
    Absence,
    /// A new read from the server.
    Fresh,
}

impl Persistence {
    pub(crate) fn http_method(&self) -> &'static str {
        if self.query.is_some() { "POST" } else { "GET" }
    }
}

impl Assertion {
    /// A `network` check, or a `status` check as the `network` check that it is short for.
    pub(crate) fn as_network(&self) -> Option<Network> {
        match self.clone() {
            Self::Network(network) => Some(network),
            Self::Status { method, path, origin, expected_status } => {
                Some(Network { method, path, origin, expected_status, ..Network::default() })
            }
            _ => None,
        }
    }

    /// Whether it would hold on a page that has not drawn its content yet.
    pub(crate) fn expects_nothing(&self) -> bool {
        matches!(self, Self::Hidden { .. } | Self::Count { expected: 0, .. })
    }

    /// Whether a message could meet it.
    pub(crate) fn looks_for_words(&self) -> bool {
        matches!(
            self,
            Self::Visible { .. }
                | Self::Text { every: false, .. }
                | Self::Contains { .. }
                | Self::Equals { .. }
        )
    }

    /// The texts of the page's that it looks for, or wants gone.
    pub(crate) fn sought_texts(&self) -> Vec<String> {
        let selectors = self.selector().into_iter().flat_map(Selector::outward);
        let named = selectors.flat_map(|it| [&it.text, &it.has_text, &it.name]).flatten().cloned();
        let expected = match self {
            Self::Equals { expected, .. } | Self::Contains { expected, .. } => json!(expected),
            Self::Text { expected, contains, .. } => json!([expected, contains]),
            Self::Value { expected, .. } => json!(expected),
            Self::Title { expected } => json!(expected),
            _ => Value::Null,
        };
        let values = expected.as_array().map_or(std::slice::from_ref(&expected), Vec::as_slice);
        named.chain(values.iter().filter_map(Value::as_str).map(str::to_owned)).collect()
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Equals { .. } => "equals",
            Self::Contains { .. } => "contains",
            Self::Count { .. } => "count",
            Self::Attribute { .. } => "attribute",
            Self::Visible { .. } => "visible",
            Self::Hidden { .. } => "hidden",
            Self::Text { .. } => "text",
            Self::Value { .. } => "value",
            Self::State { .. } => "state",
            Self::Url(_) => "url",
            Self::Title { .. } => "title",
            Self::Status { .. } => "status",
            Self::Network(_) => "network",
            Self::NoRequest(_) => "no_request",
            Self::Websocket { .. } => "websocket",
            Self::Download { .. } => "download",
            Self::NoErrors { .. } => "no_errors",
            Self::Persistence(_) => "persistence",
            Self::FreshPage { .. } => "fresh_page",
        }
    }

    pub(crate) fn basis(&self) -> EvidenceSource {
        match self {
            Self::NoRequest(_) | Self::NoErrors { .. } | Self::Websocket { absent: true, .. } => {
                EvidenceSource::Absence
            }
            Self::Status { .. }
            | Self::Network(_)
            | Self::Websocket { .. }
            | Self::Download { .. } => EvidenceSource::Traffic,
            Self::Persistence(_) | Self::FreshPage { .. } => EvidenceSource::Fresh,
            Self::Equals { .. }
            | Self::Contains { .. }
            | Self::Count { .. }
            | Self::Attribute { .. }
            | Self::Visible { .. }
            | Self::Hidden { .. }
            | Self::Text { .. }
            | Self::Value { .. }
            | Self::State { .. }
            | Self::Url(_)
            | Self::Title { .. } => EvidenceSource::Page,
        }
    }

    pub(crate) fn selector(&self) -> Option<&Selector> {
        match self {
            Self::Equals { selector, .. }
            | Self::Contains { selector, .. }
            | Self::Count { selector, .. }
            | Self::Attribute { selector, .. }
            | Self::Visible { selector }
            | Self::Hidden { selector }
            | Self::Text { selector, .. }
            | Self::Value { selector, .. }
            | Self::State { selector, .. } => Some(selector),
            _ => None,
        }
    }
}
