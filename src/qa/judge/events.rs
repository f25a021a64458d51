//! Checks of what else a step caused: WebSocket messages, downloads and errors.

use serde_json::{Value, json};

use super::pattern::{Pattern, Types};
use super::request::{describe, is_write};
use super::{Judged, Judgement, Verified, broken, complete, counted, some_of, unknown, unmet};
use crate::qa::contract::{Direction, Variables};
use crate::qa::evidence::{Body, Download, Exchange, Progress, Traffic};
use crate::support::hash;

/// How many messages or errors a result shows.
const MOST_SHOWN: usize = 10;

pub(super) fn websocket(
    direction: Direction,
    contains: &Value,
    absent: bool,
    variables: &Variables,
    seen: &Traffic,
) -> Judged {
    let pattern = Pattern::new(contains, variables)?;
    let words = contains.as_str().map(|text| variables.expand(text)).transpose()?;
    let messages = seen.messages.iter().filter(|message| message.direction == direction);
    let messages: Vec<_> = messages
        .map(|message| (&message.text, serde_json::from_str::<Value>(&message.text).ok()))
        .collect();
    let find = |types| {
        messages.iter().find(|(text, json)| match &words {
            Some(words) => text.contains(words),
            None => json.as_ref().is_some_and(|json| pattern.matches(json, types)),
        })
    };
    let verb = if direction == Direction::Sent { "sent" } else { "received" };
    let found = find(Types::Exact);
    let verified = match (found, absent) {
        (Some(_), false) => Ok(()),
        (Some(_), true) => broken(format!("the page {verb} such a message")),
        (None, true) if find(Types::AsText).is_some() => {
            unknown("a message matches but for the type of a value; write it as the app does")
        }
        (None, true) => complete(seen),
        (None, false) => complete(seen).and_then(|()| {
            unmet(format!(
                "the page {verb} {}, and none matches",
                counted(messages.len(), "message")
            ))
        }),
    };
    let shown =
        found.map_or(&messages[messages.len().saturating_sub(MOST_SHOWN)..], std::slice::from_ref);
    let shown: Vec<_> =
        shown.iter().map(|(text, json)| json.clone().unwrap_or(json!(text))).collect();
    let unread = absent && words.is_none() && messages.iter().any(|(_, json)| json.is_none());
    let expected =
        json!({ "direction": direction, "contains": pattern.to_value(), "absent": absent });
    Ok(Judgement::of(expected, shown, verified).warning(
        unread.then_some("some messages are not JSON; only text in `contains` can match them"),
    ))
}

pub(super) fn download(
    name: &str,
    contains: Option<&str>,
    sha256: Option<&str>,
    seen: &Traffic,
) -> Judgement {
    let verify = |file: &Download| {
        let bytes: &[u8] = match &file.content {
            None => return unknown(format!("{} has not finished downloading", file.name)),
            Some(_) if contains.is_none() && sha256.is_none() => return Ok(()),
            Some(Body::Unavailable(why)) => {
                return unknown(format!("the file was not kept ({why})"));
            }
            Some(Body::Empty) => &[],
            Some(Body::Bytes(bytes)) => bytes,
        };
        if contains.is_some_and(|text| !String::from_utf8_lossy(bytes).contains(text)) {
            return broken(format!("{} does not hold that text", file.name));
        }
        let hash = hash::sha256(bytes);
        match sha256.is_none_or(|wanted| wanted.eq_ignore_ascii_case(&hash)) {
            true => Ok(()),
            false => broken(format!("the SHA-256 of {} is {hash}", file.name)),
        }
    };
    let names: Vec<_> = seen.downloads.iter().map(|file| file.name.clone()).collect();
    let named = seen.downloads.iter().filter(|file| name_matches(name, &file.name));
    let best =
        named.map(verify).min_by_key(|verified: &Verified| verified.as_ref().err().map(|o| o.0));
    let verified = best.unwrap_or_else(|| {
        complete(seen)?;
        unmet(format!("the step saved no file named {name}"))
    });
    Judgement::of(json!({ "name": name, "contains": contains, "sha256": sha256 }), names, verified)
}

/// `*` stands for any text, such as a date.
fn name_matches(pattern: &str, name: &str) -> bool {
    let parts: Vec<_> = pattern.split('*').map(regex::escape).collect();
    regex::Regex::new(&format!("^{}$", parts.join(".*"))).is_ok_and(|regex| regex.is_match(name))
}

pub(super) fn no_errors(ignore: &[String], seen: &Traffic) -> Judgement {
    let counts = |text: &str, url: &str| {
        !ignore.iter().any(|part| text.contains(part) || url.contains(part))
    };
    let console = seen.console.iter().filter(|entry| {
        matches!(entry.level.as_str(), "exception" | "error" | "assert")
            && counts(&entry.text, &entry.url)
    });
    let mut errors: Vec<_> =
        console.map(|entry| format!("{}: {}", entry.level, entry.text)).collect();
    for exchange in &seen.exchanges {
        let Some(status @ 500..) = exchange.status else { continue };
        let error = format!("{} got status {status}", describe(exchange));
        errors.extend(counts(&error, exchange.url.as_str()).then_some(error));
    }
    let is_open = |exchange: &&Exchange| {
        exchange.status.is_none()
            && matches!(exchange.progress, Progress::Pending | Progress::Failed(_))
            && !exchange.stubbed
            && is_write(exchange)
            && counts("", exchange.url.as_str())
    };
    let verified = match seen.exchanges.iter().find(is_open) {
        _ if !errors.is_empty() => {
            broken(format!("the step had {}", counted(errors.len(), "error")))
        }
        Some(write) => unknown(format!("{} has not been answered", describe(write))),
        None => complete(seen),
    };
    errors.truncate(MOST_SHOWN);
    let hidden =
        some_of(seen.unrecorded.iter().map(|(method, url)| format!("{method} {}", url.path())));
    let warning = format!("`capture_origins` hides the status of {hidden}");
    Judgement::of(json!([]), errors, verified).warning((!hidden.is_empty()).then_some(warning))
}
