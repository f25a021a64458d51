//! Everything that a model has seen, as immutable chunks named by their content.

mod store;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(crate) use self::store::{Entry, Store};
use super::config::name_of;
use super::sensitivity::Tier;
use crate::support::hash::hex;

const BYTES_PER_TOKEN: f64 = 3.8;
const COMMON_WORDS: [&str; 24] = [
    "the", "and", "for", "that", "this", "with", "from", "are", "was", "not", "you", "its", "into",
    "when", "what", "why", "how", "does", "make", "can", "all", "please", "should", "where",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    User,
    Note,
    /// A tool call with its result.
    Tool,
    File,
    Diff,
    Plan,
    Summary,
    SubAgent,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Chunk {
    pub(crate) id: String,
    pub(crate) kind: Kind,
    pub(crate) tier: Tier,
    pub(crate) title: String,
    pub(crate) paths: Vec<String>,
    pub(crate) body: String,
}

impl Chunk {
    pub(crate) fn new(kind: Kind, title: &str, body: &str, paths: Vec<String>, tier: Tier) -> Self {
        let id = digest([&name_of(kind), &name_of(tier), title, &paths.join("\0"), body]);
        Self { id, kind, tier, title: title.to_owned(), paths, body: body.to_owned() }
    }

    /// Enough of the id to name the chunk to a person or a model.
    pub(crate) fn short_id(&self) -> &str {
        self.id.get(..10).unwrap_or(&self.id)
    }
}

/// SHA-256 over parts that cannot run into each other.
pub(crate) fn digest(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part.as_ref());
    }
    hex(&hasher.finalize())
}

/// An estimate, for packing. Costs use the provider's own counts.
pub(crate) fn tokens(text: &str) -> u64 {
    (text.len() as f64 / BYTES_PER_TOKEN).ceil() as u64
}

/// The lower-case words of a text, with `camelCase` and `snake_case` taken apart.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut follows_lower_case = false;
    for character in text.chars() {
        let is_break =
            !character.is_alphanumeric() || follows_lower_case && character.is_uppercase();
        if is_break && words.last().is_some_and(|word| !word.is_empty()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| character.is_alphanumeric()) {
            word.extend(character.to_lowercase());
        }
        follows_lower_case = character.is_lowercase();
    }
    words.retain(|word| word.len() > 2 && !COMMON_WORDS.contains(&word.as_str()));
    words
}

pub(crate) fn terms(text: &str) -> BTreeSet<String> {
    words(text).into_iter().collect()
}

/// The terms that two sets share, as a part of the smaller set.
pub(crate) fn overlap(left: &BTreeSet<String>, right: &BTreeSet<String>) -> f64 {
    left.intersection(right).count() as f64 / left.len().min(right.len()).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_taken_apart() {
        let expected = ["validate", "session", "login", "expiry", "café"];
        assert_eq!(words("validateSession(the login_expiry, Café)"), expected);
    }

    #[test]
    fn an_id_depends_on_every_part_and_nothing_else() {
        let id = |title, body, tier| Chunk::new(Kind::File, title, body, Vec::new(), tier).id;
        assert_eq!(id("a", "b", Tier::Open), id("a", "b", Tier::Open));
        assert_ne!(id("a", "b", Tier::Open), id("ab", "", Tier::Open));
        assert_ne!(id("a", "b", Tier::Open), id("a", "b", Tier::Restricted));
    }
}
