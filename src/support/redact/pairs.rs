//! Finds the values of sensitive names in text, such as logged JSON, a query, code or markup.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A name and what joins it to its value. The quotes may be escaped, as in JSON inside JSON.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([A-Za-z_][A-Za-z0-9_.\[\]-]*)(\\*["'])?( ?(?:=>|[:=]) *)"#)
        .expect("the pattern is valid")
});
/// A hidden field or a `meta` element, whose name and value are attributes.
static TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<(?:input|meta) [^<>]*>").expect("the pattern is valid"));
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#" (name|value|content)=["']([^"']+)"#).expect("the pattern is valid")
});
/// An XML element that holds only text.
static ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<([A-Za-z_][A-Za-z0-9_.:-]*)(?: [^<>]*)?>([^<>\n]+)</")
        .expect("the pattern is valid")
});

/// A shorter value is kept, because parser errors say things like `unexpected token: ')'`.
const SHORTEST_QUOTED_VALUE: usize = 3;

/// Returns the ranges of the values of sensitive names. No value spans two lines.
pub(super) fn sensitive_values(
    text: &str,
    is_sensitive: impl Fn(&str) -> bool,
) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = Vec::new();
    for pair in NAME.captures_iter(text) {
        let start = pair.get_match().end();
        let is_hidden_already = places.last().is_some_and(|last| start < last.end);
        if !is_hidden_already && is_sensitive(&pair[1]) {
            let value = value_in(&text[start..], pair.get(2).is_some(), &pair[3]);
            places.extend(value.map(|value| start + value.start..start + value.end));
        }
    }
    for tag in TAG.find_iter(text) {
        let attributes = || ATTRIBUTE.captures_iter(tag.as_str());
        if attributes().any(|attribute| &attribute[1] == "name" && is_sensitive(&attribute[2])) {
            let values = attributes().filter(|attribute| &attribute[1] != "name");
            let values = values.filter_map(|attribute| attribute.get(2));
            places.extend(values.map(|it| tag.start() + it.start()..tag.start() + it.end()));
        }
    }
    let elements = ELEMENT.captures_iter(text).filter(|element| is_sensitive(&element[1]));
    places.extend(elements.filter_map(|element| Some(element.get(2)?.range())));
    places
}

/// Returns the range of the value at the start of `rest`. Prose such as `Password: required` has
/// none.
fn value_in(rest: &str, is_name_quoted: bool, separator: &str) -> Option<Range<usize>> {
    let up_to = |is_end: fn(char) -> bool| 0..rest.find(is_end).unwrap_or(rest.len());
    let escapes = rest.len() - rest.trim_start_matches('\\').len();
    let value = match rest[escapes..].chars().next()? {
        quote @ ('"' | '\'') => {
            let start = escapes + 1;
            let length = quoted_length(&rest[start..], quote, escapes);
            if length < SHORTEST_QUOTED_VALUE {
                return None;
            }
            start..start + length
        }
        _ if separator == "=" => up_to(|c| c.is_whitespace() || "&\"'<>".contains(c)),
        '0'..='9' if is_name_quoted => up_to(|c| !c.is_ascii_digit()),
        '{' | '[' if is_name_quoted => 0..nested_length(rest),
        _ => return None,
    };
    (!value.is_empty()).then_some(value)
}

/// The length of a quoted text whose opening quote had `escapes` backslashes before it.
fn quoted_length(text: &str, quote: char, escapes: usize) -> usize {
    let mut backslashes = 0;
    for (index, character) in text.char_indices() {
        if character == '\n' {
            return index;
        }
        // Each level of quoting doubles the text's own backslashes.
        if character == quote && backslashes % (2 * escapes + 2) == escapes {
            return index - escapes;
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    text.len()
}

/// The length of the object or list that begins `text`, as far as it is on this line.
fn nested_length(text: &str) -> usize {
    let mut depth = 0_usize;
    for (index, character) in text.char_indices() {
        match character {
            '{' | '[' => depth += 1,
            '}' | ']' if depth == 1 => return index + 1,
            '}' | ']' => depth -= 1,
            '\n' => return index,
            _ => {}
        }
    }
    text.len()
}
