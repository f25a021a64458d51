//! Code templates: text with `{placeholders}`. Any other brace is code.

use std::sync::LazyLock;

use regex::Regex;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{[a-z0-9_]+\}").expect("the pattern is valid"));

/// One placeholder, and the template's text on either side of it.
pub(super) struct Gap<'a> {
    pub(super) name: &'a str,
    before: &'a str,
    after: &'a str,
}

impl Gap<'_> {
    /// Whether brackets or commas enclose the gap, so that any expression fits as it is.
    pub(super) fn is_enclosed(&self) -> bool {
        self.before.trim_end().ends_with(['(', '[', '{', ','])
            && self.after.starts_with([')', ']', '}', ','])
    }

    pub(super) fn is_first(&self) -> bool {
        self.before.is_empty()
    }
}

/// Fills every placeholder in one pass, so that a value is never read as a template.
pub(super) fn fill_with(template: &str, mut value: impl FnMut(&Gap) -> String) -> String {
    let mut filled = String::new();
    let mut copied = 0;
    for found in PLACEHOLDER.find_iter(template) {
        filled += &template[copied..found.start()];
        filled += &value(&Gap {
            name: &template[found.start() + 1..found.end() - 1],
            before: &template[..found.start()],
            after: &template[found.end()..],
        });
        copied = found.end();
    }
    filled + &template[copied..]
}

pub(super) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    fill_with(template, |gap| {
        let found = values.iter().find(|(name, _)| *name == gap.name);
        found.map_or_else(String::new, |(_, value)| (*value).to_owned())
    })
}

pub(super) fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.find_iter(template).map(|found| found.as_str().trim_matches(['{', '}']))
}

/// Whether the code has a space outside all brackets, as `a + b` has and `f(a, b)` has not.
pub(super) fn is_compound(template: &str) -> bool {
    let mut depth = 0;
    template.chars().any(|character| {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        character == ' ' && depth == 0
    })
}

/// The names that a template's own code uses. A member, such as `.push`, hides no variable.
pub(super) fn names(template: &str) -> Vec<String> {
    PLACEHOLDER
        .replace_all(template, " ")
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.')
        .filter_map(|path| path.split('.').next().filter(|name| !name.is_empty()))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_other_braces_stay_as_they_are() {
        assert_eq!(
            fill("f(\"{}\", {{0}, {1}})", &[("0", "{1}"), ("1", "b")]),
            "f(\"{}\", {{1}, b})"
        );
    }

    #[test]
    fn members_and_placeholders_are_not_names() {
        assert_eq!(names("for {name} in io.read({0}).lines"), ["for", "in", "io"]);
    }
}
