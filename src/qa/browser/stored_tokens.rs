//! Finds what looks like a bearer token among the values that a page has stored.

use serde_json::Value;

use super::state::token_of;

/// A name with one of these words is that of another kind of token.
const OTHER_KINDS: [&str; 7] = ["refresh", "csrf", "xsrf", "device", "push", "captcha", "page"];
const SHORTEST_TOKEN: usize = 6;

/// Returns the tokens, the likeliest first. A text that holds JSON is searched too.
pub(super) fn tokens_in(stored: &Value) -> Vec<String> {
    let mut found = Vec::new();
    search("", stored, &mut found);
    found.sort_by_key(|(rank, _)| *rank);
    found.into_iter().map(|(_, token)| token).collect()
}

fn search(name: &str, value: &Value, found: &mut Vec<(u8, String)>) {
    match value {
        Value::String(text) => match serde_json::from_str::<Value>(text) {
            Ok(inner) if !inner.is_number() => search(name, &inner, found),
            _ => found.extend(rank(name, text).map(|rank| (rank, token_of(text).to_owned()))),
        },
        // A database's record is its key and its value.
        Value::Array(items) => match &items[..] {
            [Value::String(key), value] => search(key, value, found),
            _ => items.iter().for_each(|item| search("", item, found)),
        },
        Value::Object(fields) => fields.iter().for_each(|(key, value)| search(key, value, found)),
        _ => {}
    }
}

fn rank(name: &str, text: &str) -> Option<u8> {
    let name = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let token = text.strip_prefix("Bearer ").unwrap_or(text);
    let is_token = token.len() >= SHORTEST_TOKEN && token.bytes().all(|it| it.is_ascii_graphic());
    let is_jwt = token.starts_with("eyJ") && token.matches('.').count() == 2;
    let is_named = ["token", "jwt", "bearer", "authorization"].iter().any(|it| name.ends_with(it));
    match name.as_str() {
        _ if !is_token || matches!(token, "undefined") => None,
        _ if OTHER_KINDS.iter().any(|kind| name.contains(kind)) => None,
        _ if name.ends_with("accesstoken") => Some(0),
        _ if name.ends_with("idtoken") => Some(2),
        _ if is_named => Some(1),
        _ => is_jwt.then_some(3),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_access_token_comes_first_and_other_kinds_are_left_out() {
        let session = json!({"user": {"id_token": "id-1234", "accessToken": "access-1"}, "refresh_token": "refresh-1"});
        let stored = json!([
            {"theme": "midnight", "s": "eyJa.b.c", "csrfToken": "csrf-123", "token": "\"quoted-1\"", "jwt": "undefined"},
            {"auth": session.to_string()},
            [["authorization", "Bearer record-1"]],
        ]);
        assert_eq!(tokens_in(&stored), ["access-1", "quoted-1", "record-1", "id-1234", "eyJa.b.c"]);
    }
}
