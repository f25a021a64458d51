//! Turns a request or a response into content, whatever it is wrapped in.

use std::sync::LazyLock;

use encoding_rs::UTF_8;
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::qa::contract::exact_json;
use crate::qa::judge::body::{form_pairs, payload_charset, payload_of};
use crate::qa::judge::operation::operation;
use crate::qa::model::content::{Content, Piece};
use crate::qa::model::evidence::Exchange;

/// A text may hold JSON or a form, whose texts may do so again, up to this depth.
const MOST_WRAPPINGS: usize = 3;

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// Returns the values in a request's body, its query and the text of its GraphQL operation.
pub(super) fn content_of_request(call: &Exchange) -> Content {
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
        fixed(r#"(?:(\w+)\s*:\s*\[?\s*)?("(?:[^"\\]|\\.)*")|(\w+)\s*:\s*([-\w.]+)"#)
    });
    let mut reader = Reader::default();
    let payload = payload_of(call);
    reader.read(&payload, &Place::default());
    let query = call.url.query().unwrap_or_default().as_bytes();
    for (name, text) in form_pairs(query, payload_charset(call)) {
        reader.read(&text.into(), &Place::default().under(&name));
    }
    let document = payload["query"].as_str().or(payload.as_str());
    for found in
        ARGUMENT.captures_iter(document.filter(|_| operation(call).is_some()).unwrap_or(""))
    {
        let part =
            |first, second| found.get(first).or(found.get(second)).map_or("", |it| it.as_str());
        let value = exact_json::parse(part(2, 4)).unwrap_or_else(|_| part(2, 4).into());
        reader.read(&value, &Place::default().under(part(1, 3)));
    }
    // A record may be named in the path. A number there is an id, which a value may equal by chance.
    for segment in call.url.path().split('/').filter(|it| it.contains(char::is_alphabetic)) {
        let text = percent_decode_str(segment).decode_utf8_lossy();
        reader.add(&text, &Place { holder: PATH.to_owned(), ..Place::default() });
    }
    reader.content
}

/// The holder of the pieces that come from a request's path.
pub(super) const PATH: &str = "/";

pub(super) fn content_of_json(body: &Value) -> Content {
    let mut reader = Reader::default();
    reader.read(body, &Place::default());
    reader.content
}

#[derive(Clone, Default)]
struct Place {
    key: String,
    holder: String,
    items: Vec<usize>,
    wrappings: usize,
}

impl Place {
    fn under(&self, key: &str) -> Self {
        Self { key: key.to_owned(), holder: self.key.clone(), ..self.clone() }
    }
}

#[derive(Default)]
struct Reader {
    content: Content,
}

impl Reader {
    fn read(&mut self, value: &Value, place: &Place) {
        let is_record = |value: &Value| value.is_object() || value.is_array();
        match value {
            Value::Array(items) if items.iter().all(is_record) => {
                self.read_list(items.iter(), place)
            }
            Value::Array(items) => items.iter().for_each(|item| self.read(item, place)),
            // Some stores key their records by id.
            Value::Object(fields)
                if fields
                    .iter()
                    .all(|(key, it)| key.contains(char::is_numeric) && it.is_object()) =>
            {
                self.read_list(fields.values(), place);
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| self.read(field, &place.under(key)));
            }
            Value::Null => self.add("", place),
            Value::String(text) => self.read_text(exact_json::digits(value).unwrap_or(text), place),
            Value::Bool(_) | Value::Number(_) => self.add(&value.to_string(), place),
        }
    }

    fn read_list<'v>(&mut self, items: impl ExactSizeIterator<Item = &'v Value>, place: &Place) {
        let list = self.content.lists.len();
        self.content.lists.push(format!("{} {}", place.holder, place.key));
        if items.len() == 0 {
            self.add("", place);
        }
        for item in items {
            let mut inner = place.clone();
            inner.items.push(self.content.items.len());
            self.content.items.push(list);
            self.read(item, &inner);
        }
    }

    fn read_text(&mut self, text: &str, place: &Place) {
        static FORM: LazyLock<Regex> =
            LazyLock::new(|| fixed(r"^[\w%\[\].-]+=[^\s&]*(&[\w%\[\].-]+=[^\s&]*)*$"));
        self.add(text, place);
        if place.wrappings >= MOST_WRAPPINGS {
            return;
        }
        let inner = Place { wrappings: place.wrappings + 1, ..place.clone() };
        // A socket's protocol may put a code or some headers before the JSON.
        let start = text.find(['{', '[']).filter(|at| *at == 0 || place.key.is_empty());
        let json = start.and_then(|at| exact_json::parse(text[at..].trim_end_matches('\0')).ok());
        if let Some(json) = json {
            self.read(&json, &inner);
        } else if let Some(lines) = lines_of_markup(text) {
            self.add(&lines.join("\n"), place);
            lines.iter().for_each(|line| self.add(line, place));
        } else if FORM.is_match(text) {
            for (name, field) in form_pairs(text.as_bytes(), UTF_8) {
                self.read_text(&field, &inner.under(&name));
            }
        }
    }

    fn add(&mut self, text: &str, place: &Place) {
        self.content.pieces.push(Piece {
            parts: vec![text.to_owned()],
            names: vec![place.key.clone()],
            holder: place.holder.clone(),
            items: place.items.clone(),
            ..Piece::default()
        });
    }
}

/// Returns the lines of a text that is HTML or XML, as a rich-text editor sends it.
fn lines_of_markup(text: &str) -> Option<Vec<String>> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| fixed(r"<[/?]?([a-zA-Z][\w:-]*)[^<>]*>"));
    static ENTITY: LazyLock<Regex> = LazyLock::new(|| fixed(r"&(#?\w+);"));
    const INLINE: [&str; 12] =
        ["a", "b", "i", "u", "s", "em", "strong", "span", "code", "mark", "sub", "sup"];
    if !text.contains("</") && !text.contains("<br") {
        return None;
    }
    let bare =
        TAG.replace_all(text, |tag: &Captures| if INLINE.contains(&&tag[1]) { "" } else { "\n" });
    let decoded = ENTITY.replace_all(&bare, |entity: &Captures| {
        let name = &entity[1];
        let code = match name.strip_prefix("#x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => name.strip_prefix('#').and_then(|digits| digits.parse().ok()),
        };
        let named =
            [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", ' ')];
        let named = named.into_iter().find(|(known, _)| *known == name).map(|(_, letter)| letter);
        named.or(code.and_then(char::from_u32)).map_or(entity[0].to_owned(), String::from)
    });
    Some(decoded.lines().filter(|line| !line.trim().is_empty()).map(String::from).collect())
}
