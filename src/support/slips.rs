//! Explains common typing mistakes in JSON and YAML, for which a parser's own message is unclear.

use std::sync::LazyLock;

use regex::Regex;

/// Returns true for a character that looks like a space, but that YAML reads as a letter.
fn is_odd_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii()) || character == '\u{200b}'
}

fn odd_space_advice(space: char) -> String {
    let name = match space {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => "a no-break space",
        '\u{200b}' => "a zero-width space",
        _ => "an unusual space",
    };
    format!("{name} (U+{:04X}) is used in place of a plain space; retype it", u32::from(space))
}

/// Finds the first line with an unusual space in its indent, after a dash, or beside a key's colon.
/// Call it only for a file that was refused, because such a space is valid inside text.
pub(crate) fn odd_space_in_yaml(text: &str) -> Option<(usize, String)> {
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        let space = r"[\s\u{200b}]";
        let start = format!(r#"^(?:{space}|-)*(?:[\w"'][\w"' .-]*{space}*:{space}*)?"#);
        Regex::new(&format!(r"{start}|[{{,]{space}*[a-z_]+:{space}*"))
            .expect("the pattern is valid")
    });
    let mut lines = (1..).zip(text.lines());
    lines.find_map(|(number, line)| {
        let mut syntax = SYNTAX.find_iter(line).flat_map(|found| found.as_str().chars());
        Some((number, odd_space_advice(syntax.find(|character| is_odd_space(*character))?)))
    })
}

/// Replaces each unusual space with a plain one.
pub(crate) fn with_plain_spaces(text: &str) -> String {
    text.replace(is_odd_space, " ")
}

/// Returns advice if the text starts with a Markdown fence, which is often copied with an example.
pub(crate) fn code_fence(rest: &str) -> Option<&'static str> {
    rest.starts_with("```").then_some("this line is a Markdown code fence; remove it")
}

/// Explains why the text is not JSON, if the cause is a common mistake.
pub(crate) fn in_json(text: &str, error: &serde_json::Error) -> Option<String> {
    if !error.is_syntax() {
        return None;
    }
    let earlier_lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = earlier_lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let (before, rest) = text.split_at(text.floor_char_boundary(offset));
    let advice = match rest.chars().next()? {
        '/' | '#' => "JSON has no comments; remove this one",
        '}' | ']' if before.trim_end().ends_with(',') => {
            "there is a trailing comma before this bracket; remove the comma"
        }
        '\'' | '‘' | '’' | '“' | '”' | '„' => "JSON needs straight double quotes (\")",
        _ if rest.starts_with("NaN") || rest.starts_with("Infinity") => {
            "JSON has no NaN or Infinity; write a number"
        }
        space if is_odd_space(space) => return Some(odd_space_advice(space)),
        _ => code_fence(rest)?,
    };
    Some(advice.to_owned())
}

/// Explains a JSON error by its likely cause, or else in the parser's own words.
pub(crate) fn explain_json(text: &str, error: &serde_json::Error) -> String {
    match in_json(text, error) {
        Some(slip) => format!("line {}, column {}: {slip}", error.line(), error.column()),
        None => error.to_string(),
    }
}
