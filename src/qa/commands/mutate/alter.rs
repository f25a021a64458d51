//! Alters one value in the body of a request, and leaves the rest as it was.

use std::path::PathBuf;

use regex::bytes::Regex;
use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use crate::qa::contract::exact_json;
use crate::qa::judge;
use crate::qa::model::evidence::{Body, Exchange};

/// One value of a write, and what to send in its place.
#[derive(Debug, Clone, Default)]
pub(super) struct Alteration {
    /// The key that it goes out under. A long text needs none.
    pub key: Option<String>,
    pub text: String,
    /// `None` leaves a form's field out, as a checkbox that is not ticked does.
    pub replacement: Option<String>,
    pub run_id: String,
    /// The step's files. Chrome leaves their content out of the body that it shows.
    pub files: Vec<PathBuf>,
}

/// Changes one letter or digit for another of its kind, so that the server still accepts the text.
pub(super) fn altered(text: &str, run_id: &str) -> String {
    let run_id_range = text.find(run_id).map_or(0..0, |start| start..start + run_id.len());
    let target =
        text.char_indices().find(|(index, c)| c.is_alphanumeric() && !run_id_range.contains(index));
    let Some((index, old)) = target else { return format!("x{text}") };
    let (usual, other) = match old {
        _ if old.is_numeric() => ('1', '2'),
        // A colour must stay hexadecimal.
        _ if text.starts_with('#') => ('1', '2'),
        _ if old.is_uppercase() => ('X', 'Y'),
        _ => ('x', 'y'),
    };
    let new = if old == usual { other } else { usual };
    format!("{}{new}{}", &text[..index], &text[index + old.len_utf8()..])
}

/// Returns the longest stretch of a text that no format would escape.
pub(super) fn unescaped_part(text: &str) -> &str {
    let parts =
        text.split(|letter: char| !letter.is_ascii_alphanumeric() && !" -".contains(letter));
    parts.map(str::trim).rev().max_by_key(|part| part.len()).unwrap_or_default()
}

/// Returns the value's JSON text, if it is a number.
pub(super) fn number_in(leaf: &Value) -> Option<String> {
    (leaf.is_number() || exact_json::digits(leaf).is_some()).then(|| exact_json::to_text(leaf))
}

pub(super) fn change_leaves(
    value: &mut Value,
    key: &str,
    change: &mut dyn FnMut(&str, &mut Value),
) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| change_leaves(item, key, change)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, item)| change_leaves(item, key, change))
        }
        leaf => change(key, leaf),
    }
}

/// What becomes of one field. The inner `None` leaves it out.
type Change<'a> = &'a mut dyn FnMut(&str, &str) -> Option<Option<String>>;

impl Alteration {
    /// Returns the altered body, or `None` if it does not carry the value.
    pub(super) fn apply(&self, request: &Exchange) -> Option<Vec<u8>> {
        let text = self.text.trim();
        let whole = |key: &str, value: &str| {
            let is_own = self.key.as_ref().is_none_or(|own| own == key) && value.trim() == text;
            is_own.then(|| self.replacement.clone())
        };
        // Rich text, or the text of a GraphQL operation, has the value among other words.
        let part = unescaped_part(text);
        let within = |_: &str, value: &str| {
            let is_own = self.key.is_none() && part.len() > 2 && value.contains(part);
            is_own.then(|| Some(value.replace(part, &altered(part, &self.run_id))))
        };
        self.rewrite(request, &whole).or_else(|| self.rewrite(request, &within))
    }

    fn rewrite(
        &self,
        request: &Exchange,
        rule: &dyn Fn(&str, &str) -> Option<Option<String>>,
    ) -> Option<Vec<u8>> {
        let Body::Bytes(bytes) = &request.request_body else { return None };
        let mut has_changed = false;
        let mut change = |key: &str, value: &str| rule(key, value).inspect(|_| has_changed = true);
        let kind = request.request_headers.get("content-type").map_or("", String::as_str);
        let charset = judge::payload_charset(request);
        // A charset that cannot be written, such as UTF-16, would change the rest of the body too.
        if charset.output_encoding() != charset {
            return None;
        }
        let body = if kind.starts_with("multipart/") {
            self.rewrite_parts(bytes, kind, charset, &mut change)?
        } else if let Ok(mut json) = exact_json::parse(&charset.decode(bytes).0) {
            change_leaves(&mut json, "", &mut |key, leaf| {
                let literal = number_in(leaf).or(leaf.as_bool().map(|it| it.to_string()));
                let text = literal.clone().or(leaf.as_str().map(String::from));
                if let Some(new) = text.and_then(|text| change(key, &text)) {
                    let new = new.unwrap_or_default();
                    let parsed = literal.and_then(|_| exact_json::parse(&new).ok());
                    *leaf = parsed.unwrap_or(new.into());
                }
            });
            charset.encode(&exact_json::to_text(&json)).0.into_owned()
        } else if kind.starts_with("application/x-www-form-urlencoded") {
            let escape = |text: &str| byte_serialize(&charset.encode(text).0).collect::<String>();
            let pairs =
                judge::form_pairs(bytes, charset).into_iter().filter_map(|(name, value)| {
                    let value = change(&name, &value).unwrap_or(Some(value))?;
                    Some(format!("{}={}", escape(&name), escape(&value)))
                });
            pairs.collect::<Vec<_>>().join("&").into_bytes()
        } else {
            return None;
        };
        has_changed.then_some(body)
    }

    /// Returns `None` if a file's content is neither in the body nor among the step's files.
    fn rewrite_parts(
        &self,
        body: &[u8],
        kind: &str,
        charset: &'static encoding_rs::Encoding,
        change: Change,
    ) -> Option<Vec<u8>> {
        let boundary = kind.split_once("boundary=")?.1.split(';').next()?.trim_matches('"');
        let delimiter = format!("--{boundary}");
        let mut rewritten = Vec::new();
        for part in Regex::new(&regex::escape(&delimiter)).ok()?.split(body).skip(1) {
            let Some(end) = part.windows(4).position(|bytes| bytes == b"\r\n\r\n") else {
                rewritten.extend([delimiter.as_bytes(), part].concat());
                continue;
            };
            let mut head = charset.decode(&part[..end]).0.into_owned();
            let mut content = part[end + 4..].strip_suffix(b"\r\n")?.to_vec();
            let quoted = |key: &str| Some(head.split_once(key)?.1.split('"').next()?.to_owned());
            let (name, file) = (quoted("; name=\"")?, quoted("; filename=\""));
            match file.filter(|file| !file.is_empty()) {
                Some(file) => {
                    if content.is_empty() {
                        content = std::fs::read(self.files.iter().find(|it| it.ends_with(&file))?)
                            .ok()?;
                    }
                    if let Some(Some(new)) = change(&name, &file) {
                        head = head
                            .replace(&format!("filename=\"{file}"), &format!("filename=\"{new}"));
                    }
                }
                None => {
                    let changed = change(&name, &charset.decode(&content).0);
                    match changed {
                        Some(Some(new)) => content = charset.encode(&new).0.into_owned(),
                        Some(None) => continue,
                        None => {}
                    }
                }
            }
            let head = charset.encode(&head).0;
            rewritten
                .extend([delimiter.as_bytes(), &head, b"\r\n\r\n", &content, b"\r\n"].concat());
        }
        Some(rewritten)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_altered_text_differs_and_keeps_the_run_id() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "xyXY12é東 -#".chars().collect();
        for _ in 0..500 {
            let mut part = || -> String {
                (0..random.usize(..3)).map(|_| *random.choice(&alphabet).unwrap()).collect()
            };
            let text = format!("{}RUN{}", part(), part());
            let changed = altered(&text, "RUN");
            assert!(changed != text && changed.contains("RUN"), "{text:?}");
        }
    }

    fn apply(alteration: &Alteration, kind: &str, payload: &str) -> Option<String> {
        let mut request = judge::socket_call(&"http://app.test/".parse().unwrap(), payload);
        request.request_headers.insert("content-type".into(), kind.into());
        alteration.apply(&request).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn only_the_entered_value_is_altered_in_each_kind_of_payload() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("f"), "content").unwrap();
        let text = Alteration {
            text: "a b".into(),
            replacement: Some("x b".into()),
            run_id: "RUN".into(),
            files: vec![folder.path().join("f")],
            ..Alteration::default()
        };
        let parts = |text: &str, file: &str, content: &str| {
            let head = "--B\r\nContent-Disposition: form-data; name=";
            format!(
                "{head}\"t\"\r\n\r\n{text}\r\n{head}\"u\"; filename=\"{file}\"\r\n\r\n{content}\r\n--B--"
            )
        };
        let (json, form) = ("application/json", "application/x-www-form-urlencoded");
        let multipart = "multipart/form-data; boundary=B";
        let latin = format!("{form}; charset=iso-8859-1");
        let cases = [
            (json, r#"{"a b":["a b","a bc"]}"#, Some(r#"{"a b":["x b","a bc"]}"#)),
            (json, r#"{"html":"<p>a b</p>"}"#, Some(r#"{"html":"<p>x b</p>"}"#)),
            (json, "{}", None),
            (
                "text/plain",
                r#"[94001118992234567890121,"a b"]"#,
                Some(r#"[94001118992234567890121,"x b"]"#),
            ),
            (form, "t=a+b&u=c", Some("t=x+b&u=c")),
            (&latin, "t=a+b&u=M%FCller", Some("t=x+b&u=M%FCller")),
        ];
        for (kind, payload, expected) in cases {
            assert_eq!(apply(&text, kind, payload).as_deref(), expected);
        }
        assert_eq!(
            apply(&text, multipart, &parts("a b", "f", "")),
            Some(parts("x b", "f", "content"))
        );
        assert_eq!(apply(&text, multipart, &parts("a b", "unknown", "")), None);

        let tick = |text: &str, replacement: Option<&str>| Alteration {
            key: Some("on".into()),
            text: text.into(),
            replacement: replacement.map(String::from),
            ..Alteration::default()
        };
        assert_eq!(apply(&tick("1", None), form, "id=1&on=1").as_deref(), Some("id=1"));
        let flipped = apply(&tick("true", Some("false")), json, r#"{"a":true,"on":true}"#);
        assert_eq!(flipped.as_deref(), Some(r#"{"a":true,"on":false}"#));
    }
}
