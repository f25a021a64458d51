//! Finds and replaces the quoted texts of a goal.

pub(super) const QUOTES: [(char, char); 5] =
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('`', '`')];

/// Replaces each quotation of `text`, including its quotation marks, with `words`.
pub(super) fn replace_quoted(goal: &str, text: &str, words: &str) -> String {
    QUOTES.iter().fold(goal.to_owned(), |goal, (open, close)| {
        goal.replace(&format!("{open}{text}{close}"), words)
    })
}
