//! The values that no model may see, and the variables that no command inherits.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::env_files::{has_env_name, is_env_file};
use super::special_paths::SpecialPaths;
use crate::advice::shell::is_listed;
use crate::support::env::Env;
use crate::support::files;
use crate::support::redact::Redactor;
use crate::support::secret::Secret;
use crate::support::sync::lock;

/// A shorter value would also be found and redacted in unrelated text.
const SHORTEST_SECRET: usize = 8;
/// A longer value is looked for in pieces of this many characters.
const LONGEST_PIECE: usize = 256;
const MOST_COMMITS: usize = 1_000;
const MOST_COMMITTED_VERSIONS: usize = 200;
const LARGEST_ENV_FILE: u64 = 1 << 20;
/// These are not secret, and redacting them would hide paths and code in nearly every project.
const COMMON_VALUES: &str = "development production localhost 127.0.0.1";
const SECRET_WORDS: &str = "APIKEY CREDENTIALS KEY PASS PASSPHRASE PASSWD PASSWORD SECRET TOKEN";

/// Returns the environment variables whose names suggest a secret, except those in `passed`.
pub(crate) fn secret_variables(passed: &[String]) -> Vec<String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let is_secret = |name: &String| {
        let name = name.to_uppercase();
        name.ends_with("PASSWORD") || name.split('_').any(|word| is_listed(SECRET_WORDS, word))
    };
    // Git refuses to start if some of its numbered settings are missing.
    names
        .filter(|name| {
            is_secret(name) && !passed.contains(name) && !name.starts_with("GIT_CONFIG_KEY_")
        })
        .collect()
}

/// The set of known secrets. It only grows, so a value stays hidden after its file has changed or
/// gone.
#[derive(Default)]
pub(crate) struct Secrets {
    redactor: Redactor,
    texts_learnt: Mutex<HashSet<String>>,
    history: OnceLock<()>,
}

impl Secrets {
    pub(crate) fn add(&self, value: &str) {
        let characters: Vec<_> = value.trim().chars().collect();
        if characters.len() < SHORTEST_SECRET || is_listed(COMMON_VALUES, value.trim()) {
            return;
        }
        let mut redactor = self.redactor();
        let size = characters.len().div_ceil(characters.len().div_ceil(LONGEST_PIECE));
        for piece in characters.chunks(size) {
            redactor.add_secret(&Secret::new(String::from_iter(piece)));
        }
    }

    /// Learns the values of `path`, if it is an env file.
    pub(crate) fn learn_file(&self, path: &Path) {
        // Some password managers mount a named pipe as `.env`, and reading that would never end.
        if is_env_file(path)
            && path.is_file()
            && let Ok(bytes) = files::read_bytes(path, LARGEST_ENV_FILE)
        {
            self.learn(&String::from_utf8_lossy(&bytes));
        }
    }

    /// Learns, once, the env files in Git's index and its latest commits, because `git show` can
    /// print values that are no longer in any file.
    pub(crate) fn learn_committed(&self, special_paths: &SpecialPaths) {
        self.history.get_or_init(|| {
            for id in committed_env_files(special_paths)
                .unwrap_or_default()
                .iter()
                .take(MOST_COMMITTED_VERSIONS)
            {
                let shown = special_paths
                    .git(&format!("cat-file blob {id}"))
                    .and_then(|mut it| it.output().ok());
                if let Some(shown) = shown.filter(|it| it.stdout.len() as u64 <= LARGEST_ENV_FILE) {
                    self.learn(&String::from_utf8_lossy(&shown.stdout));
                }
            }
        });
    }

    fn learn(&self, env_text: &str) {
        let env_text = env_text.trim_start_matches('\u{feff}');
        if lock(&self.texts_learnt).insert(env_text.to_owned()) {
            values(env_text).iter().for_each(|value| self.add(value));
        }
    }

    /// Returns a redactor that knows these secrets, and also those that are learnt later.
    pub(crate) fn redactor(&self) -> Redactor {
        self.redactor.clone()
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        self.redactor.known_secrets(text)
    }

    pub(crate) fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|item| self.redact_json(item)),
            _ => {}
        }
    }
}

/// Returns the Git object id of each committed version of an env file.
fn committed_env_files(special_paths: &SpecialPaths) -> Option<BTreeSet<String>> {
    let named = "-- :/*.env* :/*.dev.vars* :/*.flaskenv";
    let mut listing =
        special_paths.git(&format!("ls-files --stage {named}"))?.output().ok()?.stdout;
    let commits = format!("rev-list --all --reflog --max-count={MOST_COMMITS}");
    let mut commits = special_paths.git(&commits)?.spawn().ok()?;
    let mut changes = special_paths.git(&format!("diff-tree --stdin --root -r -m {named}"))?;
    let changes = changes.stdin(commits.stdout.take()?).output();
    let _ = commits.kill().and(commits.wait());
    listing.extend(changes.ok()?.stdout);
    let listing = String::from_utf8_lossy(&listing);
    let rows = listing.lines().filter_map(|line| line.split_once('\t'));
    let rows = rows.filter(|(_, path)| has_env_name(Path::new(path.trim_matches('"'))));
    let is_id = |word: &&str| word.len() >= 40 && word.bytes().any(|byte| byte != b'0');
    Some(rows.flat_map(|(facts, _)| facts.split(' ')).filter(is_id).map(str::to_owned).collect())
}

/// Returns every value of an env file, and the parts of a value that a program may print alone.
fn values(text: &str) -> Vec<String> {
    // Each line is also parsed alone, to find the values that are overridden or commented out.
    let lines = text.lines().map(|line| line.trim_start_matches(['#', ' '])).filter(|line| {
        let name = line.trim_start_matches("export ").split('=').next().unwrap_or_default();
        !name.trim().contains(char::is_whitespace)
    });
    // Some loaders treat a `#` inside a word as a part of the value.
    let words = lines.clone().filter_map(|line| line.split_once('=')?.1.split_whitespace().next());
    let words = words.filter(|word| word.contains('#') && !word.starts_with(['"', '\'', '`', '#']));
    let mut found: Vec<_> = words.map(str::to_owned).collect();
    for value in [text].into_iter().chain(lines).flat_map(Env::values_in) {
        let value = value.expose().replace("\\n", "\n");
        found.extend(value.lines().map(str::to_owned));
        // A shell, and some loaders, drop the backslash before these.
        let escaped = ['"', '\'', '$', '`', '\\'];
        let unescaped = escaped.iter().fold(value.clone(), |text, mark| {
            text.replace(&format!("\\{mark}"), &mark.to_string())
        });
        found.extend((unescaped != value).then_some(unescaped));
        if let Ok(url) = url::Url::parse(&value) {
            let password = url.password().map(|it| percent_decode_str(it).decode_utf8_lossy());
            found.extend(password.map(String::from));
        }
        found.push(value);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_value_is_learnt() {
        let secrets = Secrets::default();
        secrets.learn(
            "A=overridden-1\r\nA=the-last-one\n# B=commented-out\nURL=pg://me:p%40ssword9@db/x\n\
             PEM=\"first-line-of-it\nsecond-line-of-it\"\nESCAPED=\"one-half-1\\nother-half\"\n\
             MODE=development\nPORT=3000\n# use a=something else here\n",
        );
        let hidden =
            "overridden-1 the-last-one commented-out p@ssword9 second-line-of-it other-half";
        assert_eq!(secrets.redact(hidden), ["[REDACTED]"; 6].join(" "));
        let shown = "config/development.rb 3000 something else here";
        assert_eq!(secrets.redact(shown), shown);
    }
}
