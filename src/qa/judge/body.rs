//! Request and response bodies as JSON values.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use percent_encoding::percent_decode;
use regex::bytes::Regex;
use serde_json::{Map, Value};

use super::judgement::{Verified, unknown};
use crate::qa::contract::exact_json;
use crate::qa::model::evidence::{Body, Exchange, Headers};

/// A body, read by its content type.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum BodyContent {
    Json(Value),
    /// The fields of a URL-encoded or multipart form. A repeated field is a list.
    Form(Value),
    /// Text, or null for no body or a binary one.
    Other(Value),
}

impl BodyContent {
    pub(super) fn payload(exchange: &Exchange) -> Verified<Self> {
        let Exchange { request_body, request_headers, .. } = exchange;
        Self::read(request_body, request_headers, payload_charset(exchange), "payload")
    }

    pub(super) fn response(exchange: &Exchange) -> Verified<Self> {
        let Exchange { response_body, response_headers, .. } = exchange;
        let charset = declared_charset(content_type(response_headers)).unwrap_or(UTF_8);
        Self::read(response_body, response_headers, charset, "response")
    }

    fn read(
        body: &Body,
        headers: &Headers,
        charset: &'static Encoding,
        which: &str,
    ) -> Verified<Self> {
        let bytes = match body {
            Body::Empty => return Ok(Self::Other(Value::Null)),
            Body::Bytes(bytes) => bytes,
            Body::Unavailable(why) => return unknown(format!("the {which} was not kept ({why})")),
        };
        let content_type = content_type(headers);
        let is = |kind: &str| content_type.to_ascii_lowercase().starts_with(kind);
        if is("multipart/form-data") {
            let fields = multipart(bytes, content_type, charset).map(form);
            return fields.map_or_else(|| unknown(format!("the {which} cannot be read")), Ok);
        }
        let (text, _, is_binary) = charset.decode(bytes);
        // Pages often send JSON under another content type.
        Ok(match exact_json::parse(&text) {
            Ok(value) => Self::Json(value),
            Err(_) if is("application/x-www-form-urlencoded") => form(form_pairs(bytes, charset)),
            Err(_) if is_binary => Self::Other(Value::Null),
            Err(_) => Self::Other(text.into()),
        })
    }

    pub(super) fn value(&self) -> &Value {
        let (Self::Json(value) | Self::Form(value) | Self::Other(value)) = self;
        value
    }

    fn into_value(self) -> Value {
        let (Self::Json(value) | Self::Form(value) | Self::Other(value)) = self;
        value
    }
}

/// JSON as it is, a form as an object, other text as a string, and anything else as null.
pub(super) fn payload_of(exchange: &Exchange) -> Value {
    BodyContent::payload(exchange).map(BodyContent::into_value).unwrap_or_default()
}

pub(super) fn response_of(exchange: &Exchange) -> Value {
    BodyContent::response(exchange).map(BodyContent::into_value).unwrap_or_default()
}

/// The request's body as a report shows it.
pub(crate) fn payload_json(exchange: &Exchange) -> Value {
    exact_json::shown(payload_of(exchange))
}

/// The response's body as a report shows it.
pub(crate) fn response_json(exchange: &Exchange) -> Value {
    exact_json::shown(response_of(exchange))
}

pub(super) fn content_type(headers: &Headers) -> &str {
    headers.get("content-type").map_or("", String::as_str)
}

pub(super) fn declared_charset(content_type: &str) -> Option<&'static Encoding> {
    let media_type: mime::Mime = content_type.parse().ok()?;
    Encoding::for_label(media_type.get_param(mime::CHARSET)?.as_str().as_bytes())
}

pub(crate) fn payload_charset(exchange: &Exchange) -> &'static Encoding {
    let declared = declared_charset(content_type(&exchange.request_headers));
    declared.or(exchange.form_charset).unwrap_or(UTF_8)
}

/// The names and values of a URL-encoded form or query.
pub(crate) fn form_pairs(encoded: &[u8], charset: &'static Encoding) -> Vec<(String, String)> {
    let text = |part: Option<&[u8]>| {
        let part = part.unwrap_or_default().iter();
        let spaced: Vec<_> = part.map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
        let bytes: Vec<_> = percent_decode(&spaced).collect();
        charset.decode_without_bom_handling(&bytes).0.into_owned()
    };
    let pairs = encoded.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty());
    let halves = pairs.map(|pair| pair.splitn(2, |byte| *byte == b'='));
    halves.map(|mut halves| (text(halves.next()), text(halves.next()))).collect()
}

fn form(pairs: Vec<(String, String)>) -> BodyContent {
    let mut fields = Map::new();
    for (name, text) in pairs {
        match fields.entry(name).or_insert(Value::Null) {
            Value::Array(all) => all.push(text.into()),
            slot @ Value::Null => *slot = text.into(),
            slot => *slot = Value::Array(vec![slot.take(), text.into()]),
        }
    }
    BodyContent::Form(Value::Object(fields))
}

/// Each part's name and text. A file's part has the file's name as its text.
fn multipart(
    body: &[u8],
    content_type: &str,
    charset: &'static Encoding,
) -> Option<Vec<(String, String)>> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?is-u)\A\r\n(?:[^\r\n]+\r\n)*?content-disposition: *form-data; *name="([^"]*)"(?:; *filename="([^"]*)")?[^\r\n]*(?:\r\n[^\r\n]+)*\r\n\r\n(.*)\z"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let boundary = content_type.split_once("boundary=")?.1.split(';').next()?.trim_matches('"');
    let delimiter = Regex::new(&format!(r"(?:\A|\r\n)--{}", regex::escape(boundary))).ok()?;
    let mut fields = Vec::new();
    for part in delimiter.split(body).skip(1) {
        if part.starts_with(b"--") {
            return Some(fields);
        }
        let found = PART.captures(part)?;
        let text = |group| {
            Some(charset.decode_without_bom_handling(found.get(group)?.as_bytes()).0.into_owned())
        };
        let name = |group| text(group).map(|name| name.replace("%22", "\""));
        fields.push((name(1)?, name(2).or_else(|| text(3))?));
    }
    None
}
