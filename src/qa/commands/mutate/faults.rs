//! Defines the faults, and injects them between the page and the server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use crate::qa::browser::{Handling, RequestOverride, RequestRule, StubResponse};
use crate::qa::contract::{RUN_ID, Stub, Variables, exact_json};
use crate::qa::judge;
use crate::qa::model::evidence::{Body, Exchange, Headers, Resource};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Fault {
    /// The input that would send the write never reaches the page.
    DeadControl,
    /// The write is not forwarded, and gets a 500.
    ServerError,
    /// An entered value is altered before it reaches the server.
    WrongPayload,
    /// The write is not forwarded, and gets the reply that it got in the baseline.
    LostWrite,
}

impl Fault {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }
}

/// Tampers with each request of a step that matches the baseline's write.
pub(super) struct Injection {
    write: Stub,
    tampering: Tampering,
    was_injected: AtomicBool,
}

pub(super) enum Tampering {
    Answer(StubResponse),
    /// Alters `text` wherever the payload has it as a value, but keeps `run_id` inside it intact.
    Alter {
        text: String,
        run_id: String,
    },
}

impl Injection {
    pub(super) fn new(write: Stub, tampering: Tampering) -> Self {
        Self { write, tampering, was_injected: AtomicBool::new(false) }
    }

    pub(super) fn was_injected(&self) -> bool {
        self.was_injected.load(Ordering::Relaxed)
    }
}

impl RequestRule for Injection {
    fn override_for(&self, request: &Exchange) -> Option<RequestOverride> {
        if !judge::stub_matches(&self.write, request) || !judge::is_write(request) {
            return None;
        }
        let handling = match &self.tampering {
            Tampering::Answer(answer) => Handling::Answer(answer.clone()),
            Tampering::Alter { text, run_id } => Handling::Rewrite(alter(request, text, run_id)?),
        };
        self.was_injected.store(true, Ordering::Relaxed);
        Some(RequestOverride { delay: Duration::ZERO, handling })
    }
}

fn bytes_of(body: &Body) -> Option<&[u8]> {
    match body {
        Body::Empty => Some(&[]),
        Body::Bytes(bytes) => Some(bytes),
        Body::Unavailable(_) => None,
    }
}

/// Returns a 500 in the format that the page expects, so that the page reaches its error handling.
pub(super) fn server_error(write: &Exchange) -> StubResponse {
    let (kind, body) = match write.resource {
        Resource::Document => ("text/html", "<h1>Internal Server Error</h1>"),
        _ => ("application/json", r#"{"error":"Internal Server Error"}"#),
    };
    StubResponse {
        status: 500,
        headers: Headers::from([("content-type".into(), kind.into())]),
        body: body.into(),
    }
}

/// Returns the baseline's response to a write, with this run's id and captures in place of the
/// baseline's.
pub(super) fn replay(
    write: &Exchange,
    baseline: &Variables,
    current: &Variables,
) -> Option<StubResponse> {
    let changes = baseline.pairs().into_iter().filter(|(name, _)| name != RUN_ID);
    let changes: Vec<_> =
        changes.filter_map(|(name, old)| Some((old, current.get(&name)?))).collect();
    let swap =
        |old: &str| changes.iter().find(|(known, _)| known == old).map(|(_, new)| new.clone());
    let update = |text: &str| {
        let parts: Vec<_> =
            text.split('/').map(|part| swap(part).unwrap_or_else(|| part.into())).collect();
        parts.join("/").replace(baseline.run_id(), current.run_id())
    };
    let bytes = bytes_of(&write.response_body)?;
    let body = match str::from_utf8(bytes).ok().and_then(|text| exact_json::parse(text).ok()) {
        Some(mut json) => {
            change_leaves(&mut json, "", &mut |key, leaf| match (number_in(leaf), &mut *leaf) {
                (Some(number), _) if key.to_lowercase().ends_with("id") => {
                    let new = swap(&number).and_then(|new| exact_json::parse(&new).ok());
                    *leaf = new.unwrap_or_else(|| leaf.take());
                }
                (None, Value::String(text)) => *text = update(text),
                _ => {}
            });
            exact_json::to_text(&json).into_bytes()
        }
        None => replace_bytes(bytes, baseline.run_id(), current.run_id()),
    };
    // The body is stored decoded, and the baseline's cookies are not this run's.
    let is_stale = |name: &str| {
        ["content-length", "content-encoding", "transfer-encoding", "set-cookie"].contains(&name)
    };
    let headers = write.response_headers.iter().filter(|(name, _)| !is_stale(name));
    let headers = headers.map(|(name, value)| {
        (name.clone(), if name.ends_with("location") { update(value) } else { value.clone() })
    });
    Some(StubResponse { status: write.status?, headers: headers.collect(), body })
}

/// Returns the value's JSON text, if it is a number.
fn number_in(leaf: &Value) -> Option<String> {
    (leaf.is_number() || exact_json::digits(leaf).is_some()).then(|| exact_json::to_text(leaf))
}

fn change_leaves(value: &mut Value, key: &str, change: &mut dyn FnMut(&str, &mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| change_leaves(item, key, change)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, item)| change_leaves(item, key, change))
        }
        leaf => change(key, leaf),
    }
}

fn replace_bytes(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let replaced = regex::bytes::Regex::new(&regex::escape(old));
    replaced.map_or_else(
        |_| bytes.to_vec(),
        |old| old.replace_all(bytes, regex::bytes::NoExpand(new.as_bytes())).into_owned(),
    )
}

/// Changes one letter or digit for another of its kind, so that the server still accepts the text.
fn altered(text: &str, run_id: &str) -> String {
    let run_id_range = text.find(run_id).map_or(0..0, |start| start..start + run_id.len());
    let target =
        text.char_indices().find(|(index, c)| c.is_alphanumeric() && !run_id_range.contains(index));
    let Some((index, old)) = target else { return format!("x{text}") };
    let (usual, other) = match old {
        _ if old.is_numeric() => ('1', '2'),
        _ if old.is_uppercase() => ('X', 'Y'),
        _ => ('x', 'y'),
    };
    let new = if old == usual { other } else { usual };
    format!("{}{new}{}", &text[..index], &text[index + old.len_utf8()..])
}

/// Returns the payload with `text` altered, or `None` if it does not carry that text as a value.
pub(super) fn alter(request: &Exchange, text: &str, run_id: &str) -> Option<Vec<u8>> {
    let bytes = bytes_of(&request.request_body)?;
    let text = text.trim();
    let mut found = false;
    let mut change = |value: &str| {
        let is_match = value.trim() == text || (text.contains(run_id) && value.contains(text));
        found |= is_match;
        is_match.then(|| value.replace(text, &altered(text, run_id)))
    };
    let kind = request.request_headers.get("content-type").map_or("", String::as_str);
    let charset = judge::payload_charset(request);
    let (sent, _, is_binary) = charset.decode(bytes);
    // A charset that cannot be written, such as UTF-16, would change the rest of the body too.
    if is_binary || charset.output_encoding() != charset {
        return None;
    }
    let body = if let Ok(mut json) = exact_json::parse(&sent) {
        change_leaves(&mut json, "", &mut |_, leaf| {
            let new = match number_in(leaf) {
                Some(number) => change(&number).and_then(|new| exact_json::parse(&new).ok()),
                None => leaf.as_str().and_then(&mut change).map(Value::from),
            };
            *leaf = new.unwrap_or_else(|| leaf.take());
        });
        exact_json::to_text(&json)
    } else if kind.starts_with("application/x-www-form-urlencoded") {
        let escape = |text: &str| byte_serialize(&charset.encode(text).0).collect::<String>();
        let pairs = judge::form_pairs(bytes, charset).into_iter().map(|(name, value)| {
            format!("{}={}", escape(&name), escape(&change(&value).unwrap_or(value)))
        });
        pairs.collect::<Vec<_>>().join("&")
    } else {
        // Chrome leaves out the content of an attached file, which a new body would then lack.
        if !kind.starts_with("multipart/") || has_file(&sent) {
            return None;
        }
        sent.split("\r\n")
            .map(|line| change(line).unwrap_or_else(|| line.into()))
            .collect::<Vec<_>>()
            .join("\r\n")
    };
    found.then(|| charset.encode(&body).0.into_owned())
}

fn has_file(multipart: &str) -> bool {
    multipart.split("; filename=\"").skip(1).any(|name| !name.starts_with('"'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::qa::model::evidence::Progress;

    fn write(kind: &str, payload: &str, response: &str) -> Exchange {
        Exchange {
            method: "POST".into(),
            url: "http://app.test/todos".parse().unwrap(),
            resource: Resource::Data,
            request_headers: Headers::from([("content-type".into(), kind.into())]),
            request_body: Body::Bytes(payload.as_bytes().into()),
            status: Some(201),
            response_headers: Headers::new(),
            response_body: Body::Bytes(response.as_bytes().into()),
            progress: Progress::Answered,
            stubbed: false,
            lineage: Default::default(),
            foreign: false,
            form_charset: None,
        }
    }

    #[test]
    fn an_altered_text_differs_and_keeps_the_run_id() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "xyXY12é東 -".chars().collect();
        for _ in 0..500 {
            let mut part = || -> String {
                (0..random.usize(..3)).map(|_| *random.choice(&alphabet).unwrap()).collect()
            };
            let text = format!("{}RUN{}", part(), part());
            let changed = altered(&text, "RUN");
            assert!(changed != text && changed.contains("RUN"), "{text:?}");
        }
    }

    #[test]
    fn only_the_entered_value_is_altered_in_each_kind_of_payload() {
        let part = |head: &str, text: &str| {
            format!("--B\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n--B--")
        };
        let cases = [
            (
                "application/json",
                r#"{"a b":["a b","a bc"]}"#.into(),
                Some(r#"{"a b":["x b","a bc"]}"#.into()),
            ),
            ("application/x-www-form-urlencoded", "t=a+b&u=c".into(), Some("t=x+b&u=c".into())),
            ("multipart/form-data", part("name=\"t\"", "a b"), Some(part("name=\"t\"", "x b"))),
            ("multipart/form-data", part("name=\"t\"; filename=\"f\"", "a b"), None),
            ("application/json", "{}".into(), None),
            (
                "text/plain",
                r#"[94001118992234567890121,"a b"]"#.into(),
                Some(r#"[94001118992234567890121,"x b"]"#.into()),
            ),
            (
                "application/x-www-form-urlencoded; charset=iso-8859-1",
                "t=a+b&u=M%FCller".into(),
                Some("t=x+b&u=M%FCller".into()),
            ),
        ];
        for (kind, payload, expected) in cases {
            let changed = alter(&write(kind, &payload, ""), "a b", "RUN");
            assert_eq!(changed.map(|bytes| String::from_utf8(bytes).unwrap()), expected);
        }
    }

    #[test]
    fn a_replayed_reply_has_this_runs_values_and_no_cookie() {
        let variables = |run_id, list: u8| {
            let mut variables = Variables::new(run_id);
            variables.capture("list", list.into());
            variables
        };
        let mut baseline = write("", "", r#"{"title":"a OLD","list_id":1,"votes":1}"#);
        baseline.response_headers = Headers::from([
            ("location".into(), "/lists/1/10".into()),
            ("set-cookie".into(), "a=b".into()),
        ]);
        let reply = replay(&baseline, &variables("OLD", 1), &variables("NEW", 2)).unwrap();
        assert_eq!(
            serde_json::from_slice::<Value>(&reply.body).unwrap(),
            json!({ "title": "a NEW", "list_id": 2, "votes": 1 })
        );
        assert_eq!(reply.headers, Headers::from([("location".into(), "/lists/2/10".into())]));
    }
}
