//! Judges the `websocket` and `download` checks.

use encoding_rs::UTF_8;
use serde_json::{Value, json};

use super::body::declared_charset;
use super::judgement::{Judged, Judgement, Verified, failed, not_yet, require_no_gap, unknown};
use super::pattern::{Pattern, Types};
use crate::qa::contract::{Variables, exact_json};
use crate::qa::model::evidence::{Body, Direction, Download, Traffic};
use crate::support::hash;
use crate::support::text::count as counted;

/// A result shows at most this many messages.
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
    let messages: Vec<_> =
        messages.map(|message| (&message.text, exact_json::parse(&message.text).ok())).collect();
    let find = |types| {
        messages.iter().find(|(text, json)| match &words {
            // JSON may write any character as an escape.
            Some(words) => {
                has_text(text, words)
                    || json.iter().any(|json| has_text(&exact_json::to_text(json), words))
            }
            None => json.as_ref().is_some_and(|json| pattern.matches(json, types)),
        })
    };
    let may_match = |(text, json): &(&String, Option<Value>)| {
        json.is_none() && (is_binary(text) || has_words_of(&pattern.to_value(), text))
    };
    let found = find(Types::Exact);
    let verified = match (found, absent) {
        (Some(_), false) => Ok(()),
        (Some(_), true) => failed(format!("the page {direction} such a message")),
        (None, true) if find(Types::AsText).is_some() => unknown(
            "a message would match, except that a value has another type; give the value the type that the app uses",
        ),
        (None, true) if words.is_none() && messages.iter().any(may_match) => unknown(
            "a message that is not JSON could be the forbidden one; give `contains` as plain text, so that such messages can be searched",
        ),
        (None, true) => require_no_gap(seen),
        (None, false) => require_no_gap(seen).and_then(|()| {
            not_yet(format!(
                "the page {direction} {}, and none matches",
                counted(messages.len(), "message")
            ))
        }),
    };
    let shown =
        found.map_or(&messages[messages.len().saturating_sub(MOST_SHOWN)..], std::slice::from_ref);
    let shown: Vec<_> =
        shown.iter().map(|(text, json)| json.clone().unwrap_or(json!(text))).collect();
    let expected =
        json!({ "direction": direction, "contains": pattern.to_value(), "absent": absent });
    Ok(Judgement::of(expected, shown, verified))
}

/// Returns true if `data` holds `part`, but not as a piece of a longer or a negative number. In
/// data, unlike on a page, a comma separates two numbers.
fn has_text(data: &str, part: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let leads_in = |before: &str| match before.strip_suffix('-') {
        Some(word) => !word.ends_with(char::is_alphanumeric),
        None => before.strip_suffix('.').unwrap_or(before).ends_with(is_digit),
    };
    let goes_on = |after: &str| after.strip_prefix('.').unwrap_or(after).starts_with(is_digit);
    let mut from = 0;
    while let Some(at) = data[from..].find(part).map(|found| from + found) {
        let is_cut = (part.starts_with(is_digit) && leads_in(&data[..at]))
            || (part.ends_with(is_digit) && goes_on(&data[at + part.len()..]));
        if !is_cut {
            return true;
        }
        from = at + part.chars().next().map_or(1, char::len_utf8);
    }
    false
}

/// Returns true if the message has a control character other than those that text protocols use as
/// separators.
fn is_binary(message: &str) -> bool {
    message.contains(|c: char| c == '\u{fffd}' || (c.is_control() && !"\t\r\n\0\x1e".contains(c)))
}

/// Returns true if a text has the ASCII words of every value in a pattern. Other characters are
/// ignored, because the text may escape them.
fn has_words_of(pattern: &Value, text: &str) -> bool {
    let has = |value: &str| {
        value.split(|c: char| !c.is_ascii_alphanumeric()).all(|word| text.contains(word))
    };
    match pattern {
        Value::Array(items) => items.iter().all(|item| has_words_of(item, text)),
        Value::Object(fields) => fields.values().all(|field| has_words_of(field, text)),
        Value::String(value) => has(value),
        other => has(&other.to_string()),
    }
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
        if let Some(wanted) = contains {
            let charset = declared_charset(&file.media_type).unwrap_or(UTF_8);
            let (text, charset, is_malformed) = charset.decode(bytes);
            if !has_text(&text, wanted) {
                if is_malformed && !wanted.is_ascii() {
                    return unknown(format!(
                        "{} is not {} and declares no other charset; look for plain ASCII text",
                        file.name,
                        charset.name()
                    ));
                }
                return failed(format!("{} does not contain the expected text", file.name));
            }
        }
        let hash = hash::sha256(bytes);
        if sha256.is_none_or(|wanted| wanted.eq_ignore_ascii_case(&hash)) {
            Ok(())
        } else {
            failed(format!("the SHA-256 of {} is {hash}", file.name))
        }
    };
    let names: Vec<_> = seen.downloads.iter().map(|file| file.name.clone()).collect();
    let named = seen.downloads.iter().filter(|file| name_matches(name, &file.name));
    let best =
        named.map(verify).min_by_key(|verified: &Verified| verified.as_ref().err().map(|o| o.0));
    let verified = best.unwrap_or_else(|| {
        require_no_gap(seen)?;
        not_yet(format!("the step saved no file named {name}"))
    });
    Judgement::of(json!({ "name": name, "contains": contains, "sha256": sha256 }), names, verified)
}

/// `*` stands for any text, such as a date.
fn name_matches(pattern: &str, name: &str) -> bool {
    let parts: Vec<_> = pattern.split('*').map(regex::escape).collect();
    regex::Regex::new(&format!("^{}$", parts.join(".*"))).is_ok_and(|regex| regex.is_match(name))
}
