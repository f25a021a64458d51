//! Removes secrets from whatever is about to reach a model, a report or a log.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::secret::Secret;

pub(crate) const REDACTED: &str = "[REDACTED]";

const SENSITIVE_FIELDS: [&str; 7] =
    ["password", "passwd", "token", "secret", "apikey", "accesstoken", "refreshtoken"];
const SENSITIVE_HEADERS: [&str; 5] =
    ["authorization", "proxy-authorization", "cookie", "set-cookie", "x-api-key"];

/// A shorter piece of base64 would also match text that has nothing to do with the secret.
const SHORTEST_ENCODED_SPELLING: usize = 6;

/// The keys and tokens of well-known services.
pub(crate) const TOKENS: &str = r"(?-u:\b)(?:(?:sk-|sk_live_|ts_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|npm_)[A-Za-z0-9_-]{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)";

/// Credentials that are known by their shape. Group 1, where it matched, is a label to keep.
static CREDENTIAL_SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let label =
        r"(?i-u:\bbearer +|\b(?:password|passwd|token|secret|api_?key|(?:access|refresh)_token)=)";
    Regex::new(&format!(
        r#"({label})[^\s&"'<>]+|{TOKENS}|(?-u:\b)(?:sk-|sk_live_|ts_)[A-Za-z0-9_-]{{8,}}"#
    ))
    .expect("the pattern is valid")
});

/// Knows a run's secrets in all their spellings, and the names of the fields that hold others.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    secrets: Vec<Secret>,
    spellings: Vec<Regex>,
    fields: Vec<String>,
    headers: Vec<String>,
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Redactor").finish_non_exhaustive()
    }
}

impl Redactor {
    /// Adds field and header names to those that are always redacted.
    pub(crate) fn with_names(fields: &[String], headers: &[String]) -> Self {
        let fields = fields.iter().map(|name| bare_name(name)).collect();
        Self { fields, headers: headers.to_vec(), ..Self::default() }
    }

    pub(crate) fn add_secret(&mut self, secret: &Secret) {
        if secret.expose().trim().is_empty() || self.secrets.contains(secret) {
            return;
        }
        // Longest first, so that a secret which holds another is removed whole.
        let length = secret.expose().len();
        let place = self.secrets.partition_point(|known| known.expose().len() >= length);
        let spellings = RegexBuilder::new(&spellings_pattern(secret.expose()))
            .size_limit(usize::MAX)
            .build()
            .expect("every part of the pattern is escaped");
        self.secrets.insert(place, secret.clone());
        self.spellings.insert(place, spellings);
    }

    pub(crate) fn is_sensitive_field(&self, name: &str) -> bool {
        let is_listed = |part: &str| {
            let bare = bare_name(part);
            SENSITIVE_FIELDS.contains(&bare.as_str()) || self.fields.contains(&bare)
        };
        // Forms nest their names, as in `user[password]`.
        is_listed(name) || name.split(['[', ']', '.']).any(is_listed)
    }

    pub(crate) fn is_sensitive_header(&self, name: &str) -> bool {
        let listed = SENSITIVE_HEADERS.into_iter().chain(self.headers.iter().map(String::as_str));
        listed.into_iter().any(|listed| listed.eq_ignore_ascii_case(name))
    }

    /// Removes the known secrets only, for text such as source code where shapes would misfire.
    pub(crate) fn known_secrets(&self, text: &str) -> String {
        self.spellings.iter().fold(text.to_owned(), |text, spellings| {
            spellings.replace_all(&text, REDACTED).into_owned()
        })
    }

    /// Removes the known secrets and anything shaped like a credential.
    pub(crate) fn text(&self, text: &str) -> String {
        let text = self.known_secrets(text);
        CREDENTIAL_SHAPES.replace_all(&text, format!("${{1}}{REDACTED}")).into_owned()
    }

    /// Redacts every key and string, and the whole value of each sensitive field.
    pub(crate) fn json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => Value::String(self.text(text)),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(name, value)| match self.is_sensitive_field(name) {
                    true => (name.clone(), Value::from(REDACTED)),
                    false => (self.known_secrets(name), self.json(value)),
                })
                .collect(),
            // A PIN may travel as a number.
            Value::Number(number) if self.secrets.contains(&Secret::new(number.to_string())) => {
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

/// `api_key`, `apiKey` and `API key` are one name.
fn bare_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Matches a secret with any of its characters escaped for a URL, JSON or HTML, or in base64.
fn spellings_pattern(secret: &str) -> String {
    let mut alternatives = vec![secret.chars().map(character_pattern).collect::<String>()];
    // Inside a longer text, base64 has three spellings, one for each alignment.
    for offset in 0..3_usize {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            let encoded = engine.encode(&shifted);
            let certain = &encoded[(offset * 8).div_ceil(6)..shifted.len() * 8 / 6];
            if certain.len() >= SHORTEST_ENCODED_SPELLING {
                alternatives.push(format!("{}[A-Za-z0-9+/_-]?=*", regex::escape(certain)));
            }
        }
    }
    alternatives.join("|")
}

fn character_pattern(character: char) -> String {
    let raw = character.to_string();
    if character.is_ascii_alphanumeric() {
        return raw;
    }
    let percent: String = raw.bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let unicode: String = raw.encode_utf16().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    let code = u32::from(character);
    let special = match character {
        ' ' => r"|\+",
        '"' => r#"|\\+"|&quot;"#,
        '\\' => r"|\\{2,}",
        '/' => r"|\\+/",
        '\n' => r"|\\+n",
        '\r' => r"|\\+r",
        '\t' => r"|\\+t",
        '&' => "|&amp;",
        '<' => "|&lt;",
        '>' => "|&gt;",
        '\'' => "|&apos;",
        _ => "",
    };
    let raw = regex::escape(&raw);
    format!("(?:(?i-u:{percent}|{unicode}|&#0*{code};|&#x0*{code:x};){special}|{raw})")
}

#[cfg(test)]
mod tests {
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
