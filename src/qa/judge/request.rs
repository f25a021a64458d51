//! Finds the requests that a check or a stub matches.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use url::Url;

use super::body::{content_type, form_pairs, payload_charset};
use super::calls::{asked_method, calls, describe, graphql_name, is_write, mentioned};
use super::operation::{OperationKind, is_unknown_query, operation};
use crate::qa::contract::{Stub, TextMap};
use crate::qa::model::evidence::{Body, Exchange};

/// Compares paths segment by segment, however they are escaped. `*` is any one segment.
pub(crate) fn path_matches(pattern: &str, path: &str) -> bool {
    let is_same = |(wanted, found): (&str, &str)| match wanted {
        "*" => !found.is_empty(),
        _ => percent_decode_str(wanted).eq(percent_decode_str(found)),
    };
    pattern.split('/').count() == path.split('/').count()
        && pattern.split('/').zip(path.split('/')).all(is_same)
}

/// Returns true if a path does not match, but would match if the pattern had no small typing
/// mistake.
pub(super) fn is_near_miss(pattern: &str, path: &str) -> bool {
    let segments = |text: &str| -> Vec<String> {
        // Servers ignore a session parameter and a `.json` ending when they route a request.
        let text = text.split(';').next().unwrap_or_default().trim_end_matches(".json");
        text.split('/').filter(|segment| !segment.is_empty()).map(str::to_lowercase).collect()
    };
    let wanted = segments(pattern);
    let found = segments(path);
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

/// Returns true if `url` is on the origin that a check gives, or else on one of the app's.
pub(super) fn is_on(origin: Option<&str>, url: &Url, foreign: bool) -> bool {
    origin.map_or(!foreign, |origin| Url::parse(origin).is_ok_and(|it| it.origin() == url.origin()))
}

/// Says what to add to a scenario whose check matched only this URL, which is not the app's.
pub(super) fn origin_advice(url: &Url) -> String {
    format!(
        "{} is not one of the app's origins; list it in the scenario's `app_origins` if it is, or \
         give it as the check's `origin`",
        url.origin().ascii_serialization()
    )
}

/// Returns true if a stub, with its placeholders filled in, matches this request or a call in it.
pub(crate) fn stub_matches(stub: &Stub, request: &Exchange) -> bool {
    let filter = RequestFilter {
        method: stub.method.as_deref(),
        path: &stub.path,
        query: &stub.query,
        headers: &TextMap::new(),
        graphql: stub.graphql.as_deref(),
    };
    !filter.hits(std::slice::from_ref(request)).is_empty()
}

/// Matches the requests that a check or a stub is about, on any origin.
pub(super) struct RequestFilter<'a> {
    /// `None` matches any method.
    pub method: Option<&'a str>,
    pub path: &'a str,
    pub query: &'a TextMap,
    pub headers: &'a TextMap,
    pub graphql: Option<&'a str>,
}

/// A call that passed a filter.
pub(super) struct MatchedCall<'a> {
    pub call: Cow<'a, Exchange>,
    /// The request that carried it, if it carried nothing else and passes the filter too.
    pub wrapping: Option<&'a Exchange>,
    pub is_write: bool,
}

impl<'a> MatchedCall<'a> {
    pub(super) fn new(call: Cow<'a, Exchange>, wrapping: Option<&'a Exchange>) -> Self {
        Self { is_write: is_write(&call), call, wrapping }
    }

    /// Returns true if the server ran none of it, because it lacked the text of a persisted query.
    pub(super) fn is_unknown_query(&self) -> bool {
        calls(&self.call).iter().all(|call| is_unknown_query(call))
    }
}

impl RequestFilter<'_> {
    pub(super) fn hits<'e>(&self, exchanges: &'e [Exchange]) -> Vec<MatchedCall<'e>> {
        exchanges.iter().flat_map(|sent| self.hits_in(sent)).collect()
    }

    fn hits_in<'e>(&self, sent: &'e Exchange) -> Vec<MatchedCall<'e>> {
        let mut calls = calls(sent);
        let is_alone = matches!(calls[..], [Cow::Owned(_)]);
        let is_graphql = calls.iter().any(|call| operation(call).is_some());
        let is_named = |call: &Exchange| {
            self.graphql.is_none_or(|name| graphql_name(call).as_deref() == Some(name))
        };
        calls.retain(|call| self.admits(call) && is_named(call));
        // The calls of a GraphQL batch share their route, so only a name tells them apart.
        if self.graphql.is_none() && (calls.is_empty() || is_graphql) && self.admits(sent) {
            return vec![MatchedCall::new(Cow::Borrowed(sent), None)];
        }
        let wrapping = Some(sent).filter(|sent| is_alone && self.admits(sent));
        calls.into_iter().map(|call| MatchedCall::new(call, wrapping)).collect()
    }

    fn has_method(&self, method: &str) -> bool {
        self.method.is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
    }

    fn admits(&self, call: &Exchange) -> bool {
        self.has_method(&call.method) && self.admits_any_method(call)
    }

    fn admits_any_method(&self, call: &Exchange) -> bool {
        let has_header = |(name, value): (&String, &String)| {
            call.request_headers.get(&name.to_ascii_lowercase()) == Some(value)
        };
        let has_query = || {
            let query = call.url.query().unwrap_or_default().as_bytes();
            let pairs = form_pairs(query, payload_charset(call));
            self.query
                .iter()
                .all(|(name, value)| pairs.iter().any(|(n, v)| n == name && v == value))
        };
        path_matches(self.path, call.url.path())
            && (query_matches(self.query, &call.url) || has_query())
            && self.headers.iter().all(has_header)
    }

    /// Returns a doubt if a request might match, but its body was not kept.
    pub(super) fn unread(&self, sent: &Exchange) -> Option<String> {
        let may_override = sent.method == "POST"
            && !self.has_method("POST")
            && content_type(&sent.request_headers).contains("form");
        let may_be_it = match self.graphql {
            Some(_) => self.admits(sent),
            None => may_override && self.admits_any_method(sent),
        };
        (may_be_it && matches!(sent.request_body, Body::Unavailable(_))).then(|| {
            format!("the body of {} was not kept, so what it does is not known", describe(sent))
        })
    }

    /// Returns a doubt if a request does not match, but may have the same effect as one that does.
    pub(super) fn lookalike(&self, sent: &Exchange) -> Option<String> {
        let is_nameless = |call: &Cow<Exchange>| {
            let unnamed = operation(call)
                .is_none_or(|it| it.name.is_none() && it.kind != OperationKind::Query);
            unnamed && self.admits(call) && !is_unknown_query(call)
        };
        if let Some(name) = self.graphql {
            return calls(sent).iter().any(is_nameless).then(|| {
                format!(
                    "{} does not name its GraphQL operation, so it may be {name}; have the app \
                     send `operationName`, or leave `graphql` out",
                    describe(sent)
                )
            });
        }
        let is_asked = || asked_method(sent).is_some_and(|method| self.has_method(&method));
        if sent.method != "POST" && !self.admits(sent) && self.admits_any_method(sent) && is_asked()
        {
            return Some(format!(
                "{} has a method override, which the server may have obeyed; check its effect \
                 with a fresh read",
                describe(sent)
            ));
        }
        // A URL inside a batch may be relative to a root that only the server knows.
        let may_be_it = |(method, address): &(String, String)| {
            let absolute = Url::parse(address).map(|url| url.path().to_owned());
            let path = absolute.unwrap_or(address.split('?').next().unwrap_or_default().into());
            let mut tails = self.path.match_indices('/').map(|(at, _)| &self.path[at + 1..]);
            self.has_method(method)
                && tails.any(|tail| path_matches(tail, path.trim_start_matches('/')))
        };
        mentioned(sent).iter().any(may_be_it).then(|| {
            format!(
                "the body of {} names such a request, which the server may have carried out; \
                 check its effect with a fresh read",
                describe(sent)
            )
        })
    }

    pub(super) fn describe(&self) -> String {
        let operation = self.graphql.map(|name| format!(" ({name})")).unwrap_or_default();
        format!("{} {}{operation}", self.method.unwrap_or_default().to_uppercase(), self.path)
    }
}
