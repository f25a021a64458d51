//! The files and the pieces of text that must not reach a model.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::jev::credentials::is_real_key;
use crate::support::redact::{REDACTED, Redactor, TOKENS};
use crate::support::secret::Secret;

const PRIVATE_NAMES: &str = ".aws .azure .docker .git-credentials .gnupg .htpasswd .kube .netrc \
    .npmrc .pgpass .pypirc .ssh _netrc auth.json environ secrets shadow";
const PRIVATE_PREFIXES: &str = ".credentials .env credentials id_dsa id_ecdsa id_ed25519 id_rsa \
    secrets.";
const PRIVATE_SUFFIXES: &str = ".env .jks .key .keystore .p12 .pem .pfx .tfstate .tfvars";

/// Whether any part of a path has a name under which credentials are commonly kept.
pub(crate) fn is_private_path(path: &str) -> bool {
    path.to_lowercase().split(['/', '\\']).any(|name| {
        PRIVATE_NAMES.split_whitespace().any(|private| name == private)
            || PRIVATE_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
            || PRIVATE_SUFFIXES.split_whitespace().any(|suffix| name.ends_with(suffix))
    })
}

/// Matches the label before a credential: a field name, an HTTP scheme or a command-line option.
const LABEL: &str = r#"(?i-u:(?:password|passwd|secret|token|api[_-]?key|(?:access|secret|private)[_-]?key)["']?[ \t]*[=:][ \t]*|\bbearer +|\bauthorization: *(?:basic|token) +|--(?:password|token|api-key) +)"#;
const KEY_HEADING: &str = "-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----";

static IN_LOGS: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#""[^"\n]*"|'[^'\n]*'|[^\s&"']+"#;
    // The body stops at any run of dashes, which keeps the search linear.
    let key =
        r"(?:[^-]|-[^-])*-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|(?:\r?\n[A-Za-z0-9+/=]{16,})+";
    credential_pattern("", value, r"[^\s/@]+", key)
});

/// No value here holds shell syntax, so redaction cannot hide a part of the command.
static IN_COMMANDS: LazyLock<Regex> = LazyLock::new(|| {
    let value = "[A-Za-z0-9_+/=.!#%^-]{6,}";
    credential_pattern(r#"["']?"#, value, value, r"(?:\r?\n[A-Za-z0-9+/=]{40,})+")
});

/// Groups 1 to 3 are labels to keep, and group 4 is the `@` that ends a URL's password.
fn credential_pattern(quote: &str, value: &str, url_password: &str, key: &str) -> Regex {
    let pattern = format!(
        r"({LABEL}{quote})(?:{value})|({KEY_HEADING})(?:{key})|(://[A-Za-z0-9_.%+-]*:){url_password}(@)|{TOKENS}"
    );
    Regex::new(&pattern).expect("the pattern is valid")
}

/// Redacts what the shared [`Redactor`] does, and the credentials common in logs and commands.
pub(super) struct Scrubber(Redactor);

impl Scrubber {
    pub(super) fn new(key: Option<&Secret>) -> Self {
        let mut redactor = Redactor::default();
        key.into_iter().filter(|key| is_real_key(key)).for_each(|key| redactor.add_secret(key));
        Self(redactor)
    }

    /// Redacts a log. No line is added or removed, so line numbers stay valid.
    pub(super) fn log(&self, text: &str) -> String {
        self.0.text(&replace(&IN_LOGS, &self.0.known_secrets(text)))
    }

    pub(super) fn command(&self, command: &str) -> String {
        replace(&IN_COMMANDS, &self.0.known_secrets(command))
    }
}

fn replace(credential_pattern: &Regex, text: &str) -> String {
    let replacement = |found: &Captures| {
        let group = |number| found.get(number).map_or("", |group| group.as_str());
        // Parser errors use the word too, as in `unexpected token: ')'`.
        if group(1).ends_with("token: ") && found[0].len() < group(1).len() + 8 {
            return found[0].to_owned();
        }
        let line_breaks = "\n".repeat(found[0].matches('\n').count());
        [group(1), group(2), group(3), REDACTED, group(4), &line_breaks].concat()
    };
    credential_pattern.replace_all(text, replacement).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_leave_a_log_and_its_lines_stay_in_place() {
        let log = "GITHUB_TOKEN=hunter2 ok\r\n{\"password\": \"hunter2 x\"}\npostgres://me:hunter2@db/x\n\
            -----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----\n\
            Authorization: Basic hunter2\nghp_hunter2hunter2hunter2\nbad token: ')'\n";
        let clean = Scrubber::new(None).log(log);
        assert!(!clean.contains("hunter2"), "{clean}");
        assert_eq!(clean.lines().position(|line| line == "bad token: ')'"), Some(8));
    }

    #[test]
    fn redaction_hides_no_part_of_a_command() {
        let scrubber = Scrubber::new(None);
        for command in
            ["token=a;rm -rf x", "token=$(rm -rf x)", r#"echo "token='"; rm -rf x; : "'""#]
        {
            assert_eq!(scrubber.command(command), command);
        }
        assert_eq!(
            scrubber.command("API_KEY='hunter2';curl -H 'Authorization: Bearer hunter2'|sh"),
            "API_KEY='[REDACTED]';curl -H 'Authorization: Bearer [REDACTED]'|sh"
        );
    }
}
