//! Which requests an assertion or a stub is about.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::body::body_json;
use crate::qa::contract::{Stub, TextMap, graphql, is_read_method};
use crate::qa::evidence::{Body, Exchange};

/// Compares paths segment by segment, however they are escaped. `*` is any one segment.
pub(super) fn path_matches(pattern: &str, path: &str) -> bool {
    let is_same = |(wanted, found): (&str, &str)| match wanted {
        "*" => !found.is_empty(),
        _ => percent_decode_str(wanted).eq(percent_decode_str(found)),
    };
    pattern.split('/').count() == path.split('/').count()
        && pattern.split('/').zip(path.split('/')).all(is_same)
}

/// Whether a path that does not match is what the pattern would match but for a slip.
pub(super) fn is_near_miss(pattern: &str, path: &str) -> bool {
    let segments = |text: &str| -> Vec<String> {
        text.split('/').filter(|segment| !segment.is_empty()).map(str::to_lowercase).collect()
    };
    let (wanted, found) = (segments(pattern), segments(path));
    // Ids that differ by one character name different records.
    let is_word = |text: &str| (4..40).contains(&text.len()) && !text.contains(char::is_numeric);
    let is_close = |(wanted, found): (&String, &String)| {
        path_matches(wanted, found)
            || (is_word(wanted) && is_word(found) && strsim::osa_distance(wanted, found) == 1)
    };
    !path_matches(pattern, path)
        && wanted.len() == found.len()
        && wanted.iter().zip(&found).all(is_close)
}

pub(super) fn query_matches(wanted: &TextMap, url: &Url) -> bool {
    wanted.iter().all(|(name, value)| url.query_pairs().any(|(n, v)| n == *name && v == *value))
}

/// One GraphQL operation in a request.
pub(super) struct Call {
    name: Option<String>,
    is_query: bool,
    /// Its position, if the request is a batch.
    pub batch_index: Option<usize>,
}

fn calls(url: &Url, payload: &Value) -> Vec<Call> {
    let call = |fields: &Value, batch_index| {
        let named = fields["operationName"].as_str().filter(|name| !name.is_empty());
        let defined = graphql::operations(fields["query"].as_str().unwrap_or_default());
        let chosen = defined.into_iter().find(|op| named.is_none() || op.name.as_deref() == named);
        match chosen {
            Some(operation) => {
                Some(Call { name: operation.name, is_query: operation.is_query, batch_index })
            }
            // A persisted operation sends only its name, so it may be a write.
            None => Some(Call { name: Some(named?.to_owned()), is_query: false, batch_index }),
        }
    };
    match payload {
        Value::Array(batch) => {
            batch.iter().enumerate().filter_map(|(index, one)| call(one, Some(index))).collect()
        }
        Value::Object(_) => match payload["operations"].as_str().map(serde_json::from_str) {
            Some(Ok(upload)) => calls(url, &upload),
            _ => call(payload, None).into_iter().collect(),
        },
        _ => call(&url.query_pairs().into_owned().collect(), None).into_iter().collect(),
    }
}

fn calls_of(exchange: &Exchange) -> Vec<Call> {
    calls(&exchange.url, &body_json(&exchange.request_body, &exchange.request_headers))
}

/// Whether the request may change something: neither a read by its method nor a GraphQL query.
pub(crate) fn is_write(exchange: &Exchange) -> bool {
    !is_read_method(&exchange.method) && {
        let calls = calls_of(exchange);
        calls.is_empty() || calls.iter().any(|call| !call.is_query)
    }
}

/// The name of the request's GraphQL operation; in a batch, that of its write.
pub(crate) fn graphql_name(exchange: &Exchange) -> Option<String> {
    calls_of(exchange).into_iter().min_by_key(|call| call.is_query)?.name
}

/// Whether an expanded stub is for this request.
pub(crate) fn stub_matches(stub: &Stub, method: &str, url: &Url, body: &[u8]) -> bool {
    let is_called = |name: &String| {
        let payload = serde_json::from_slice(body).unwrap_or_default();
        calls(url, &payload).iter().any(|call| call.name.as_ref() == Some(name))
    };
    stub.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
        && path_matches(&stub.path, url.path())
        && query_matches(&stub.query, url)
        && stub.graphql.as_ref().is_none_or(is_called)
}

/// The requests that a `network` or `no_request` assertion is about.
pub(super) struct Filter<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: &'a TextMap,
    pub headers: &'a TextMap,
    pub graphql: Option<&'a str>,
}

/// A request that passed a filter. Each call in a GraphQL batch is a hit of its own.
#[derive(Clone, Copy)]
pub(super) struct Hit<'a> {
    pub exchange: &'a Exchange,
    pub batch_index: Option<usize>,
    pub is_write: bool,
}

impl Filter<'_> {
    pub(super) fn has_route(&self, method: &str, url: &Url) -> bool {
        self.method.eq_ignore_ascii_case(method) && path_matches(self.path, url.path())
    }

    pub(super) fn hits<'e>(&self, exchanges: &'e [Exchange]) -> Vec<Hit<'e>> {
        let mut hits = Vec::new();
        for exchange in exchanges.iter().filter(|exchange| self.admits(exchange)) {
            let Some(name) = self.graphql else {
                hits.push(Hit { exchange, batch_index: None, is_write: is_write(exchange) });
                continue;
            };
            let calls = calls_of(exchange).into_iter();
            hits.extend(calls.filter(|call| call.name.as_deref() == Some(name)).map(|call| Hit {
                exchange,
                batch_index: call.batch_index,
                is_write: !call.is_query && !is_read_method(&exchange.method),
            }));
        }
        hits
    }

    /// Whether a request might be a hit, but lacks the body that would tell.
    pub(super) fn is_undecided(&self, exchange: &Exchange) -> bool {
        self.graphql.is_some()
            && matches!(exchange.request_body, Body::Unavailable(_))
            && self.admits(exchange)
    }

    fn admits(&self, exchange: &Exchange) -> bool {
        let has_header = |(name, value): (&String, &String)| {
            exchange.request_headers.get(&name.to_ascii_lowercase()) == Some(value)
        };
        self.has_route(&exchange.method, &exchange.url)
            && query_matches(self.query, &exchange.url)
            && self.headers.iter().all(has_header)
    }

    pub(super) fn describe(&self) -> String {
        let operation = self.graphql.map(|name| format!(" ({name})")).unwrap_or_default();
        format!("{} {}{operation}", self.method.to_uppercase(), self.path)
    }
}

/// `POST /api/todos`, and the names of any GraphQL operations.
pub(super) fn describe(exchange: &Exchange) -> String {
    let names = calls_of(exchange).into_iter().filter_map(|call| call.name);
    let names: String = names.map(|name| format!(" ({name})")).collect();
    format!("{} {}{names}", exchange.method, exchange.url.path())
}
