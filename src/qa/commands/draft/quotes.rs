//! Finds and replaces the quoted texts of a goal.

pub(super) const QUOTES: [(char, char); 5] =
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('`', '`')];

/// Puts `words` in the place of each quotation of `text`, and of its quotation marks.
pub(super) fn replace_quoted(goal: &str, text: &str, words: &str) -> String {
    QUOTES.iter().fold(goal.to_owned(), |goal, (open, close)| {
        goal.replace(&format!("{open}{text}{close}"), words)
    })
}
