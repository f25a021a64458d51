//! Reads the bodies of requests and responses as JSON values.

use std::convert::Infallible;

use encoding_rs::{Encoding, UTF_8};
use futures::{FutureExt, stream};
use percent_encoding::percent_decode;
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

/// Returns JSON as it is, a form as an object, other text as a string, and anything else as null.
pub(super) fn payload_of(exchange: &Exchange) -> Value {
    BodyContent::payload(exchange).map(BodyContent::into_value).unwrap_or_default()
}

pub(super) fn response_of(exchange: &Exchange) -> Value {
    BodyContent::response(exchange).map(BodyContent::into_value).unwrap_or_default()
}

/// Returns the request's body as a report shows it.
pub(crate) fn payload_json(exchange: &Exchange) -> Value {
    exact_json::shown(payload_of(exchange))
}

/// Returns the response's body as a report shows it.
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

/// Returns the names and values of a URL-encoded form or query.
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

/// Returns each part's name and text, or `None` if the body is malformed or cut off. A file's part
/// has the file's name as its text, because Chrome may leave the content out.
fn multipart(
    body: &[u8],
    content_type: &str,
    charset: &'static Encoding,
) -> Option<Vec<(String, String)>> {
    // `multer::parse_boundary` would refuse an unquoted boundary with `=`, which some clients send.
    let boundary = content_type.split_once("boundary=")?.1.split(';').next()?.trim_matches('"');
    // A form writes its field names in its own charset too, but `multer` reads names only as UTF-8.
    let text = charset.decode_without_bom_handling(body).0.into_owned();
    let mut parts = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(text)]), boundary);
    let unescape = |name: &str| name.replace("%22", "\"");
    let read_all = async {
        let mut fields = Vec::new();
        while let Some(part) = parts.next_field().await.ok()? {
            let name = unescape(part.name()?);
            let value = match part.file_name().map(unescape) {
                Some(file_name) => file_name,
                None => String::from_utf8_lossy(&part.bytes().await.ok()?).into_owned(),
            };
            fields.push((name, value));
        }
        Some(fields)
    };
    // The whole body is in memory, so the parser never has to wait.
    read_all.now_or_never()?
}
