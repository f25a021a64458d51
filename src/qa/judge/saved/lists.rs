//! Follows a list that the app reads to its end, without being told where the list is.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use url::Url;

use crate::qa::contract::{JsonPath, Persistence, exact_json};
use crate::qa::judge::body::{payload_of, response_of};
use crate::qa::judge::calls::{calls, describe};
use crate::qa::judge::paging::{ListPage, Pager, Read};
use crate::qa::model::evidence::Exchange;

pub(crate) struct ListReader {
    pager: Pager,
    path: JsonPath,
    payload: Value,
    description: String,
    /// A batch, or a POST that is not GraphQL, cannot be asked for another page.
    can_turn: bool,
}

impl ListReader {
    /// Returns `None` if the answer holds no list of records.
    pub(crate) fn new(first: &Exchange) -> Option<Self> {
        let calls = calls(first);
        let call = calls.first()?;
        let body = response_of(call);
        let path = JsonPath::parse(&longest_list(&body, "$")?.1).ok()?;
        let payload = payload_of(call);
        let read =
            Read { url: call.url.clone(), query: payload["query"].as_str().map(String::from) };
        let can_turn = **call == *first && (first.method == "GET" || read.query.is_some());
        let pager = Pager::new(&Persistence::default(), page_of(read, call, &path)?);
        Some(Self { pager, path, payload, description: describe(first), can_turn })
    }

    /// Returns the address and the body of the next request, if there is anything left to try.
    pub(crate) fn next_request(&self) -> Option<(Url, Option<String>)> {
        let read = self.pager.next_read().filter(|_| self.can_turn)?;
        let body = read.query.as_ref().map(|query| {
            let mut payload = self.payload.clone();
            payload["query"] = without_unused_variables(query).into();
            exact_json::to_text(&payload)
        });
        Some((read.url.clone(), body))
    }

    pub(crate) fn take(&mut self, answer: &Exchange) {
        let page =
            self.pager.next_read().and_then(|read| page_of(read.clone(), answer, &self.path));
        self.pager.take(page, answer.status);
    }

    /// Returns why some records may not have been read.
    pub(crate) fn gap(&self) -> Option<String> {
        let is_partial = self.pager.require_whole_list().is_err();
        is_partial.then(|| {
            format!("{} gives a part of its list, and the rest could not be read", self.description)
        })
    }
}

fn page_of(read: Read, answer: &Exchange, path: &JsonPath) -> Option<ListPage> {
    let body = response_of(answer);
    let records = path.find(&body)?.as_array().filter(|_| answer.status < Some(300))?.clone();
    Some(ListPage::new(read, records, &body, &answer.response_headers, path))
}

/// Returns the length and the path of the longest list of objects that is in no other list.
fn longest_list(value: &Value, path: &str) -> Option<(usize, String)> {
    match value {
        Value::Array(items) if items.iter().all(Value::is_object) => {
            Some((items.len(), path.into()))
        }
        Value::Object(fields) => {
            let inner =
                fields.iter().filter_map(|(key, it)| longest_list(it, &JsonPath::child(path, key)));
            inner.rev().max_by_key(|(length, _)| *length)
        }
        _ => None,
    }
}

/// A server refuses a query that declares a variable whose place a literal has taken.
fn without_unused_variables(query: &str) -> String {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\$\w+)\s*:\s*[\[\]\w!]+(?:\s*=\s*[^,)$]+)?[\s,]*")
            .expect("the pattern is fixed")
    });
    let keep = |found: &Captures| {
        let ends_there = |(at, name): &(usize, &str)| {
            !query[at + name.len()..]
                .starts_with(|next: char| next.is_alphanumeric() || next == '_')
        };
        let is_used = query.match_indices(&found[1]).filter(ends_there).count() > 1;
        if is_used { found[0].to_owned() } else { String::new() }
    };
    DECLARATION.replace_all(query, keep).replace("()", "")
}
