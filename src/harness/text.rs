//! Helpers for text: shortening, hashing, and matching by words.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use crate::support::hash::hex;

const BYTES_PER_TOKEN: f64 = 3.8;
const COMMON_WORDS: [&str; 24] = [
    "the", "and", "for", "that", "this", "with", "from", "are", "was", "not", "you", "its", "into",
    "when", "what", "why", "how", "does", "make", "can", "all", "please", "should", "where",
];

/// This stands in for content that a model may not see.
pub(crate) const WITHHELD: &str = "[withheld: too sensitive for this model]";

/// Cuts text to about `limit` characters. It keeps both ends, because errors often come last.
pub(crate) fn keep_ends(text: &str, limit: usize) -> String {
    let count = text.chars().count();
    if count <= limit {
        return text.to_owned();
    }
    let head: String = text.chars().take(limit * 2 / 3).collect();
    let tail: String = text.chars().skip(count - limit / 3).collect();
    format!("{head}\n[… {} characters left out …]\n{tail}", count - limit)
}

/// Returns the SHA-256 of `parts`. Each part's length is hashed too, so `["a", "b"]` and `["ab",
/// ""]` differ.
pub(crate) fn digest_parts(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part.as_ref());
    }
    hex(&hasher.finalize())
}

/// Estimates a text's tokens, to fit it in the context. Costs use the provider's own counts.
pub(crate) fn estimate_tokens(text: &str) -> u64 {
    (text.len() as f64 / BYTES_PER_TOKEN).ceil() as u64
}

/// Returns the lower-case words of a text, with `camelCase` and `snake_case` taken apart.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut follows_lower_case = false;
    for character in text.chars() {
        let is_break =
            !character.is_alphanumeric() || follows_lower_case && character.is_uppercase();
        if is_break && words.last().is_some_and(|word| !word.is_empty()) {
            words.push(String::new());
        }
        if character.is_alphanumeric()
            && let Some(word) = words.last_mut()
        {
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

/// Returns the fraction of the smaller set that is also in the other set.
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
}
