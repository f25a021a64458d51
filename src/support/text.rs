//! Small transformations of text from users, pages and models.

/// Makes text safe for a terminal. Control characters and direction overrides become U+FFFD.
pub(crate) fn printable(text: &str) -> String {
    let is_override = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_unsafe = |c: char| (c.is_control() && c != '\n' && c != '\t') || is_override(c);
    text.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}")
}

/// Writes each line break as `\n`, so that a name cannot begin a line of its own.
pub(crate) fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

/// Indents every line but the first, so that none of them can pass for a new message.
pub(crate) fn hanging(text: &str) -> String {
    text.replace('\n', "\n    ")
}

/// Cuts text to `limit` characters, the last of which is an ellipsis if any were lost.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Keeps the first `limit` characters, and says how many it left out. A text that is only a little
/// longer stays whole, so an excerpt is not cut again.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    const LEEWAY: usize = 100;
    let Some((end, _)) = text.char_indices().nth(limit) else { return text.to_owned() };
    match text[end..].chars().count() {
        ..=LEEWAY => text.to_owned(),
        more => format!("{}… [{more} more characters]", &text[..end]),
    }
}

/// Trims text and turns each run of white space into one space.
pub(crate) fn fold_spaces(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns a number with its noun, such as `1 request` or `2 requests`.
pub(crate) fn count(number: impl std::fmt::Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// Joins names with commas. After the first 200, it only says how many more there are.
#[cfg(feature = "harness")]
pub(crate) fn list(names: &[String]) -> String {
    const MAX_NAMES: usize = 200;
    match names.split_at_checked(MAX_NAMES) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

pub(crate) fn duration(milliseconds: u64) -> String {
    match milliseconds {
        ..1000 => format!("{milliseconds} ms"),
        1000..60_000 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        _ => format!("{} min {} s", milliseconds / 60_000, milliseconds / 1000 % 60),
    }
}

/// Returns the known word that `typed` most likely misspells.
pub(crate) fn nearest<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|word| (strsim::jaro_winkler(&typed, &word.to_lowercase()), word))
        .filter(|(likeness, _)| *likeness >= 0.8)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, word)| word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_cannot_reach_a_terminal() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}\r\nb\u{202e}"), "a\u{fffd}[2J\u{fffd}\nb\u{fffd}");
    }

    #[test]
    fn an_excerpt_says_what_it_lacks_and_is_not_cut_again() {
        let cut = excerpt(&"é".repeat(500), 3);
        assert_eq!(cut, "ééé… [497 more characters]");
        assert_eq!(excerpt(&cut, 3), cut);
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!((shorten("héllo", 5), shorten("héllo", 3)), ("héllo".into(), "hé…".into()));
    }
}
