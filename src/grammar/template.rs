//! Code templates: text with `{placeholders}`. Any other brace is code.

/// One placeholder, and the template's text on either side of it.
pub(super) struct Placeholder<'a> {
    pub(super) name: &'a str,
    before: &'a str,
    after: &'a str,
}

impl Placeholder<'_> {
    /// Returns true if brackets or commas enclose the placeholder, so that its value needs no
    /// parentheses.
    pub(super) fn is_enclosed(&self) -> bool {
        self.before.trim_end().ends_with(['(', '[', '{', ','])
            && self.after.starts_with([')', ']', '}', ','])
    }

    pub(super) fn is_first(&self) -> bool {
        self.before.is_empty()
    }
}

fn find_placeholders(template: &str) -> impl Iterator<Item = Placeholder<'_>> {
    template.match_indices('{').filter_map(|(start, _)| {
        let (name, after) = template[start + 1..].split_once('}')?;
        let is_name = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        (is_name && !name.is_empty()).then_some(Placeholder {
            name,
            before: &template[..start],
            after,
        })
    })
}

/// Fills every placeholder in one pass, so that a value is never read as a template.
pub(super) fn fill_with(template: &str, mut value: impl FnMut(&Placeholder) -> String) -> String {
    let mut filled = String::new();
    let mut copied = 0;
    for placeholder in find_placeholders(template) {
        filled += &placeholder.before[copied..];
        filled += &value(&placeholder);
        copied = template.len() - placeholder.after.len();
    }
    filled + &template[copied..]
}

pub(super) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    fill_with(template, |placeholder| {
        let found = values.iter().find(|(name, _)| *name == placeholder.name);
        found.map_or_else(String::new, |(_, value)| (*value).to_owned())
    })
}

pub(super) fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    find_placeholders(template).map(|placeholder| placeholder.name)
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

/// Returns the names that a template's code uses. Members such as `.push` are left out, because
/// they cannot clash with a variable.
pub(super) fn names(template: &str) -> Vec<String> {
    let outside_quotes: Vec<&str> = template.split('"').step_by(2).collect();
    fill_with(&outside_quotes.join(" "), |_| " ".to_owned())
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
        assert_eq!(names("for {name} in io.read({0}, \"a\").lines"), ["for", "in", "io"]);
    }
}
