//! Removes secrets from whatever is about to reach a model, a report or a log.

mod names;
mod pairs;
mod spellings;

use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::Value;

pub(crate) use self::names::{is_csrf_name, is_password_name};
use self::spellings::Spellings;
pub(crate) use super::secret::REDACTED;
use super::secret::Secret;
use super::sync::lock;

const SENSITIVE_HEADERS: [&str; 5] =
    ["authorization", "proxy-authorization", "cookie", "set-cookie", "x-api-key"];

/// A shorter value under a credential's name may be an ordinary word or number elsewhere.
const MIN_TOKEN_LENGTH: usize = 12;
const MIN_TOKEN_LENGTH_WITHOUT_DIGIT: usize = 20;
/// A shorter text under a name such as `Show password` may be a checkbox's state or an option.
const MIN_CREDENTIAL_LENGTH: usize = 10;
/// Some apps issue a new token with every reply. The latest of them are kept.
const MAX_TOKENS: usize = 256;

/// The keys and tokens of well-known services.
pub(crate) const TOKENS: &str = r"(?-u:\b)(?:(?:sk-|sk_live_|ts_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|npm_)[A-Za-z0-9_-]{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)";

/// Credentials that are known by their shape. Group 1, where it matched, is a label to keep.
static CREDENTIAL_SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        r#"((?i-u:\bbearer +))[^\s&"'<>]+|{TOKENS}|(?-u:\b)(?:sk-|sk_live_|ts_)[A-Za-z0-9_-]{{8,}}"#
    ))
    .expect("the pattern is valid")
});

/// Knows a run's secrets in all their spellings, and the names of the fields that hold others.
///
/// Clones share their secrets, so that one which is found late is hidden everywhere from then on.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    known: Arc<Mutex<Known>>,
    fields: Vec<String>,
    headers: Vec<String>,
}

#[derive(Default)]
struct Known {
    secrets: Vec<(Secret, Arc<Spellings>)>,
    /// The credentials that were found in the app's traffic.
    tokens: IndexSet<String>,
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Redactor").finish_non_exhaustive()
    }
}

impl Redactor {
    /// Adds field and header names to those that are always redacted.
    pub(crate) fn with_names(fields: &[String], headers: &[String]) -> Self {
        let fields = fields.iter().map(|name| names::normalized(name)).collect();
        Self { fields, headers: headers.to_vec(), ..Self::default() }
    }

    /// Adds a secret that is only passed along, such as an API key.
    pub(crate) fn add_secret(&mut self, secret: &Secret) {
        self.add(secret, Spellings::exact);
    }

    /// Adds a secret that is typed into an app, which may trim it, change its case or regroup it.
    pub(crate) fn add_typed_secret(&self, secret: &Secret) {
        self.add(secret, Spellings::with_variations);
    }

    fn add(&self, secret: &Secret, spell: fn(&str) -> Spellings) {
        if !secret.expose().trim().is_empty() && !self.is_secret(secret.expose()) {
            let spellings = Arc::new(spell(secret.expose()));
            lock(&self.known).secrets.push((secret.clone(), spellings));
        }
    }

    /// Adds all the secrets that another redactor knows.
    pub(crate) fn add_secrets_of(&self, other: &Self) {
        let mut secrets = lock(&other.known).secrets.clone();
        secrets.retain(|(secret, _)| !self.is_secret(secret.expose()));
        lock(&self.known).secrets.extend(secrets);
    }

    /// Remembers the tokens in a body, so that they are also hidden where they come with no name.
    pub(crate) fn add_tokens_in(&self, body: &Value) {
        for (name, value) in body.as_object().into_iter().flatten() {
            match value.as_str() {
                Some(text) if self.is_sensitive_field(name) => self.add_token(text),
                _ => self.add_tokens_in(value),
            }
        }
        body.as_array().into_iter().flatten().for_each(|item| self.add_tokens_in(item));
    }

    /// Remembers a text that came under a credential's name, unless it could be an ordinary word.
    pub(crate) fn add_token(&self, text: &str) {
        let has_digit = text.contains(|c: char| c.is_ascii_digit());
        let shortest = if has_digit { MIN_TOKEN_LENGTH } else { MIN_TOKEN_LENGTH_WITHOUT_DIGIT };
        if text.len() >= shortest && !text.contains(char::is_whitespace) {
            let tokens = &mut lock(&self.known).tokens;
            if tokens.insert(text.to_owned()) && tokens.len() > MAX_TOKENS {
                tokens.shift_remove_index(0);
            }
        }
    }

    /// Returns true if exactly this text was added as a secret.
    pub(crate) fn is_secret(&self, text: &str) -> bool {
        lock(&self.known).secrets.iter().any(|(secret, _)| secret.expose() == text)
    }

    pub(crate) fn knows_secrets(&self) -> bool {
        let known = lock(&self.known);
        !known.secrets.is_empty() || !known.tokens.is_empty()
    }

    /// Whether a value under this name is a secret, whatever the value is. `Password` is such a
    /// name. `Show password` is not, since it may belong to a checkbox.
    pub(crate) fn is_secret_name(&self, name: &str) -> bool {
        let is_listed = |part: &str| {
            names::is_whole_name(part) || self.fields.contains(&names::normalized(part))
        };
        // Forms nest their names, as in `user[password]`.
        is_listed(name) || name.split(['[', ']', '.']).any(is_listed)
    }

    /// Returns true if text under this name counts as a credential, as it does under
    /// `sessionToken`.
    pub(crate) fn is_sensitive_field(&self, name: &str) -> bool {
        self.is_secret_name(name) || names::is_credential_name(name)
    }

    /// Whether a text that a scenario gives under this name is a secret.
    pub(crate) fn is_secret_under(&self, name: &str, text: &str) -> bool {
        self.is_secret_name(name)
            || (self.is_sensitive_field(name) && text.len() >= MIN_CREDENTIAL_LENGTH)
    }

    pub(crate) fn is_sensitive_header(&self, name: &str) -> bool {
        let listed = SENSITIVE_HEADERS.into_iter().chain(self.headers.iter().map(String::as_str));
        names::is_credential_name(name)
            || is_csrf_name(name)
            || listed.into_iter().any(|listed| listed.eq_ignore_ascii_case(name))
    }

    /// Removes only the known secrets. Use it for source code, where patterns would match too much.
    pub(crate) fn known_secrets(&self, text: &str) -> String {
        let known = lock(&self.known);
        let redact = |part: &str| {
            let secrets = known.secrets.iter().flat_map(|(_, spellings)| spellings.find_in(part));
            let tokens = known.tokens.iter().flat_map(|token| part.match_indices(token.as_str()));
            let tokens = tokens.map(|(start, token)| start..start + token.len());
            hide(part, secrets.chain(tokens).collect())
        };
        // Text may be redacted twice, and a secret such as `red` must not match inside
        // `[REDACTED]`.
        text.split(REDACTED).map(redact).collect::<Vec<_>>().join(REDACTED)
    }

    /// Removes the known secrets, the values of sensitive names, and credentials of known shapes.
    pub(crate) fn text(&self, text: &str) -> String {
        let text = self.known_secrets(text);
        let text = hide(&text, pairs::sensitive_values(&text, |it| self.is_sensitive_field(it)));
        CREDENTIAL_SHAPES.replace_all(&text, format!("${{1}}{REDACTED}")).into_owned()
    }

    /// Redacts every key and string, and the whole value of each sensitive field.
    pub(crate) fn json(&self, value: &Value) -> Value {
        self.json_inside(value, false)
    }

    fn json_inside(&self, value: &Value, is_in_errors: bool) -> Value {
        let field = |(name, value): (&String, &Value)| {
            // `has_password: true` holds no credential, nor does `errors: {new_password: […]}`.
            let may_be_credential = !is_in_errors && !value.is_boolean() && !value.is_null();
            if self.is_secret_name(name) || (may_be_credential && self.is_sensitive_field(name)) {
                return (name.clone(), Value::from(REDACTED));
            }
            let is_in_errors = is_in_errors || names::normalized(name).ends_with("errors");
            (self.known_secrets(name), self.json_inside(value, is_in_errors))
        };
        match value {
            Value::String(text) => Value::String(self.text(text)),
            Value::Array(items) => {
                items.iter().map(|item| self.json_inside(item, is_in_errors)).collect()
            }
            Value::Object(fields) => fields.iter().map(field).collect(),
            // A PIN or a card number may travel as a number.
            Value::Number(number) if self.known_secrets(&number.to_string()) == REDACTED => {
                Value::from(REDACTED)
            }
            other => other.clone(),
        }
    }

    /// Drops a URL's credentials and fragment, and hides its query.
    pub(crate) fn url(&self, address: &str) -> String {
        let Ok(mut url) = url::Url::parse(address) else { return self.text(address) };
        let query = if url.query().is_some() { format!("?{REDACTED}") } else { String::new() };
        // These fail only for URLs that cannot hold credentials.
        let _ = (url.set_username(""), url.set_password(None));
        url.set_query(None);
        url.set_fragment(None);
        self.text(url.as_str()) + &query
    }
}

/// Replaces each range with `[REDACTED]`. Ranges that overlap are replaced as one.
fn hide(text: &str, mut places: Vec<Range<usize>>) -> String {
    places.sort_by_key(|place| place.start);
    let mut shown = String::new();
    let mut end = 0;
    for place in places {
        if place.start >= end {
            shown += &text[end..place.start];
            shown += REDACTED;
        }
        end = end.max(place.end);
    }
    shown + &text[end..]
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_of_a_random_secret_is_removed() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "abcXYZ019 \"\\/&<+%é😀".chars().collect();
        for _ in 0..40 {
            let secret: String = (0..12).map(|_| *random.choice(&alphabet).unwrap()).collect();
            let mut redactor = Redactor::default();
            redactor.add_secret(&Secret::new(&secret));
            let spellings = [
                secret.clone(),
                utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string(),
                url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
                json!(secret).to_string(),
                STANDARD_NO_PAD.encode(&secret),
                STANDARD_NO_PAD.encode(format!("a{secret}")),
                URL_SAFE_NO_PAD.encode(format!("a:{secret}")),
            ];
            for spelling in spellings {
                let left = redactor.text(&spelling).replace(REDACTED, "");
                assert!(left.chars().count() <= 3, "{spelling:?} left {left:?}");
            }
        }
    }

    fn typed(secret: &str) -> Redactor {
        let redactor = Redactor::default();
        redactor.clone().add_typed_secret(&Secret::new(secret));
        redactor
    }

    #[test]
    fn a_typed_secret_is_removed_in_any_case_and_grouping() {
        let mut random = fastrand::Rng::with_seed(2);
        let alphabet: Vec<char> = "abcXYZ0189éß".chars().collect();
        for _ in 0..20 {
            let letters: Vec<_> = (0..12).map(|_| *random.choice(&alphabet).unwrap()).collect();
            let mut grouped = || {
                let groups = letters.chunks(random.usize(2..7)).map(String::from_iter);
                groups.collect::<Vec<_>>().join(random.choice(["", " ", "-", " - "]).unwrap())
            };
            let redactor = typed(&format!(" {}\n", grouped()));
            let encoded = utf8_percent_encode(&grouped(), NON_ALPHANUMERIC).to_string();
            for spelling in [grouped().to_uppercase(), grouped().to_lowercase(), encoded] {
                assert_eq!(redactor.text(&format!("({spelling})")), "([REDACTED])", "{spelling}");
            }
        }
        assert_eq!(typed("4111 1111 1111").json(&json!([411111111111_u64])), json!([REDACTED]));
    }

    #[test]
    fn a_weak_password_leaves_ordinary_text_alone() {
        assert_eq!(typed("password").text("Password PASSWORD"), "Password [REDACTED]");
        assert_eq!(typed("red").text("red stored [REDACTED]"), "[REDACTED] stored [REDACTED]");
        let digits = typed("1234").text("pin1234 %201234 912345");
        assert_eq!(digits, "pin[REDACTED] %20[REDACTED] 912345");
    }

    #[test]
    fn named_values_inside_text_are_hidden() {
        let logged = json!({"id": 7, "sessionToken": "a\"b c\\", "otp": 123456, "note": "kept"});
        let hidden = r#"{"id":7,"sessionToken":"[REDACTED]","otp":[REDACTED],"note":"kept"}"#;
        let cases = [
            (logged.to_string(), hidden.to_owned()),
            (json!(logged.to_string()).to_string(), json!(hidden).to_string()),
        ];
        let redactor = Redactor::default();
        cases.iter().for_each(|(text, expected)| assert_eq!(&redactor.text(text), expected));
        for pattern in [
            "{ clientSecret: '*', a: 1 }",
            "#a=1&id_token=*&b=2",
            r#"<a:SessionToken id="1">*</a:SessionToken><Name>kept</Name>"#,
            r#"<input type="hidden" value="*" name="authenticity_token">"#,
        ] {
            assert_eq!(redactor.text(&pattern.replace('*', "xyz")), pattern.replace('*', REDACTED));
        }
        assert_eq!(
            redactor.text(r#"{"token":{"a":["b"]},"c":1}"#),
            r#"{"token":[REDACTED],"c":1}"#
        );
        for prose in ["Password: required", "unexpected token: ')'", r#"{"token_type":"mac"}"#] {
            assert_eq!(redactor.text(prose), prose);
        }
    }

    #[test]
    fn random_text_keeps_its_lines_and_never_panics() {
        let mut random = fastrand::Rng::with_seed(3);
        let parts = ["token", "\"", "'", "\\", ":", "=", " ", "{", "}", "]", "\n", "é", "1"];
        let redactor = typed("é1");
        for _ in 0..3000 {
            let text: String = (0..14).map(|_| random.choice(parts).unwrap()).collect();
            assert_eq!(redactor.text(&text).matches('\n').count(), text.matches('\n').count());
        }
    }

    #[test]
    fn a_token_from_a_reply_is_hidden_where_it_has_no_name() {
        let redactor = Redactor::default();
        let kept = json!({"hasPassword": true, "errors": {"new_password": ["is too short"]}});
        redactor.add_tokens_in(&json!([{"user": {"sessionToken": "f00d-5521-beef"}}, kept]));
        assert_eq!(redactor.text("/s/f00d-5521-beef/x"), "/s/[REDACTED]/x");
        assert_eq!(redactor.json(&kept), kept);
        redactor.add_tokens_in(&json!({"token": "plum-wren-lark-finch", "otp": "required"}));
        assert_eq!(redactor.text("plum-wren-lark-finch required"), "[REDACTED] required");
    }

    #[test]
    fn sensitive_fields_shapes_and_queries_are_hidden() {
        let redactor = Redactor::with_names(&["ssn".into()], &[]);
        let body =
            json!({"a": [{"SSN": 1, "user[password]": "x"}], "b": "Bearer abc task-1234567890"});
        let expected = json!({
            "a": [{"SSN": REDACTED, "user[password]": REDACTED}],
            "b": "Bearer [REDACTED] task-1234567890",
        });
        assert_eq!(redactor.json(&body), expected);
        assert_eq!(redactor.url("http://u:p@a.test/x?k=v#f"), "http://a.test/x?[REDACTED]");
    }
}
