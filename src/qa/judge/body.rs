//! Request and response bodies as JSON values.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::{Map, Value};

use super::{Verified, unknown};
use crate::qa::evidence::{Body, Headers};

/// A body, read by its content type.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Content {
    Json(Value),
    /// The fields of a URL-encoded or multipart form. A repeated field is a list.
    Form(Value),
    /// Text, or null for no body or a binary one.
    Other(Value),
}

impl Content {
    pub(super) fn read(body: &Body, headers: &Headers, which: &str) -> Verified<Self> {
        let bytes = match body {
            Body::Empty => return Ok(Self::Other(Value::Null)),
            Body::Bytes(bytes) => bytes,
            Body::Unavailable(why) => return unknown(format!("the {which} was not kept ({why})")),
        };
        let content_type = headers.get("content-type").map_or("", String::as_str);
        let is = |kind: &str| content_type.to_ascii_lowercase().starts_with(kind);
        if is("multipart/form-data") {
            let fields = multipart(bytes, content_type).map(form);
            return fields.map_or_else(|| unknown(format!("the {which} cannot be read")), Ok);
        }
        // Pages often send JSON under another content type.
        let json = serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
        Ok(match json {
            Ok(value) => Self::Json(value),
            Err(_) if is("application/x-www-form-urlencoded") => {
                form(url::form_urlencoded::parse(bytes).into_owned().collect())
            }
            Err(_) => Self::Other(str::from_utf8(bytes).map_or(Value::Null, Value::from)),
        })
    }

    pub(super) fn value(&self) -> &Value {
        let (Self::Json(value) | Self::Form(value) | Self::Other(value)) = self;
        value
    }
}

/// JSON as it is, a form as an object, other text as a string, and anything else as null.
pub(crate) fn body_json(body: &Body, headers: &Headers) -> Value {
    match Content::read(body, headers, "body") {
        Ok(Content::Json(value) | Content::Form(value) | Content::Other(value)) => value,
        Err(_) => Value::Null,
    }
}

fn form(pairs: Vec<(String, String)>) -> Content {
    let mut fields = Map::new();
    for (name, text) in pairs {
        match fields.entry(name).or_insert(Value::Null) {
            Value::Array(all) => all.push(text.into()),
            slot @ Value::Null => *slot = text.into(),
            slot => *slot = Value::Array(vec![slot.take(), text.into()]),
        }
    }
    Content::Form(Value::Object(fields))
}

/// Each part's name and text. A file's part has the file's name as its text.
fn multipart(body: &[u8], content_type: &str) -> Option<Vec<(String, String)>> {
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
        let text = |group| Some(String::from_utf8_lossy(found.get(group)?.as_bytes()).into_owned());
        let name = |group| text(group).map(|name| name.replace("%22", "\""));
        fields.push((name(1)?, name(2).or_else(|| text(3))?));
    }
    None
}
