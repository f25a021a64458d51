//! Adds or removes one member of a JSON text, and leaves every other byte as it was.
//!
//! `jsonc-parser` says where each member is, and this file splices the text. The crate's own editor
//! (`cst`) is not used, because it drops blank lines and turns `[ ]` into `[]`. Removing our entry
//! would then not give the user's file back.

use std::ops::Range;

use anyhow::{Context, bail, ensure};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Value, json};

/// Some hosts allow comments in their settings. Every other extension of JSON is refused.
const JSON_WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) struct JsonText<'a> {
    text: &'a str,
    root: ast::Value<'a>,
    /// The offset of each comma that is not inside a string or a comment.
    commas: Vec<usize>,
}

/// An object or an array.
struct Container<'a> {
    range: Range<usize>,
    is_object: bool,
    /// Each member's key, if it has one, and its range, which includes the key.
    members: Vec<(Option<&'a str>, Range<usize>)>,
}

/// Names one member of an object or an array.
#[derive(Debug, Clone, Copy)]
pub(super) enum Member<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> JsonText<'a> {
    pub(super) fn parse(text: &'a str) -> anyhow::Result<Self> {
        let collect = CollectOptions { tokens: true, ..CollectOptions::default() };
        let parsed = parse_to_ast(text, &collect, &JSON_WITH_COMMENTS)?;
        let commas = parsed.tokens.iter().flatten().filter(|token| token.token == Token::Comma);
        let commas = commas.map(|comma| comma.range.start).collect();
        Ok(Self { text, root: parsed.value.context("it holds no JSON value")?, commas })
    }

    pub(super) fn into_value(self) -> Value {
        self.root.into()
    }

    /// Appends `value` to the object at `path` under `key`, or to the array there if `key` is `None`.
    pub(super) fn append(
        &self,
        path: &[&str],
        key: Option<&str>,
        value: &Value,
    ) -> anyhow::Result<String> {
        let Container { range, is_object, members } = self.container(path)?;
        let expected = if key.is_some() { "an object" } else { "a list" };
        ensure!(is_object == key.is_some(), "`{}` is not {expected}", path.join("."));
        let indent = self.indent_unit();
        let mut pretty = Vec::new();
        let formatter = PrettyFormatter::with_indent(indent.as_bytes());
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut pretty, formatter))?;
        let line_break = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let closing_line = line_break.to_owned() + &indent.repeat(path.len());
        let label = key.map(|key| format!("{}: ", json!(key))).unwrap_or_default();
        let member = format!("\n{label}{}", String::from_utf8(pretty)?);
        let member = member.replace('\n', &(closing_line.clone() + indent));
        let (at, addition) = match members.last() {
            Some((_, last)) => (last.end, format!(",{member}")),
            None if range.len() == 2 => (range.start + 1, member + &closing_line),
            None => (range.start + 1, member),
        };
        Ok([&self.text[..at], &addition, &self.text[at..]].concat())
    }

    /// Removes a member of the container at `path`, together with its comma.
    pub(super) fn remove(&self, path: &[&str], member: Member) -> anyhow::Result<String> {
        let Container { range, members, .. } = self.container(path)?;
        let index = match member {
            Member::Key(key) => members.iter().rposition(|(name, _)| *name == Some(key)),
            Member::Index(index) => (index < members.len()).then_some(index),
        };
        let index = index.context("the entry is no longer there")?;
        let mut cut = members[index].1.clone();
        let comma_after = |index: usize| {
            let between = members[index].1.end..members.get(index + 1)?.1.start;
            self.commas.iter().copied().find(|comma| between.contains(comma))
        };
        let comma_before = index.checked_sub(1).and_then(comma_after);
        let comma = comma_before.or_else(|| comma_after(index));

        // White space before the member goes with it. A comment stays, and so does its line break.
        let is_blank = |range: Range<usize>| self.text[range].trim().is_empty();
        let gap_start = comma_before.unwrap_or(range.start) + 1;
        if is_blank(gap_start..cut.start) {
            cut.start = gap_start;
            if members.len() == 1 && is_blank(cut.end..range.end - 1) {
                cut.end = range.end - 1;
            }
        }
        let mut cuts = vec![cut];
        cuts.extend(comma.map(|comma| comma..comma + 1));
        cuts.sort_by_key(|cut| cut.start);
        let mut text = self.text.to_owned();
        for cut in cuts.into_iter().rev() {
            text.replace_range(cut, "");
        }
        Ok(text)
    }

    fn container(&self, path: &[&str]) -> anyhow::Result<Container<'_>> {
        let mut value = &self.root;
        for name in path {
            // If a key is repeated, the hosts use its last value.
            let mut properties = value.as_object().into_iter().flat_map(|it| &it.properties);
            let property = properties.rfind(|property| property.name.as_str() == *name);
            value = &property.with_context(|| format!("`{name}` is missing"))?.value;
        }
        let members = match (value, path.last()) {
            (ast::Value::Object(object), _) => {
                let properties = object.properties.iter();
                properties.map(|it| (Some(it.name.as_str()), it.start()..it.end())).collect()
            }
            (ast::Value::Array(array), _) => {
                array.elements.iter().map(|it| (None, it.start()..it.end())).collect()
            }
            (_, Some(name)) => bail!("`{name}` is neither an object nor a list"),
            (_, None) => bail!("it is neither an object nor a list"),
        };
        let is_object = value.as_object().is_some();
        Ok(Container { range: value.start()..value.end(), is_object, members })
    }

    /// Returns the indent of the first key that starts a line, or else two spaces.
    fn indent_unit(&self) -> &str {
        let first = self.text.lines().skip(1).find(|line| line.trim_start().starts_with('"'));
        let unit = first.map(|line| &line[..line.len() - line.trim_start().len()]);
        unit.filter(|unit| !unit.is_empty()).unwrap_or("  ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_layout_survives_an_addition_and_its_removal() {
        let mut random = fastrand::Rng::with_seed(1);
        let gaps = ["", " ", "\n\t", "\r\n  ", " // é, \"x\" }\n", "/* ], */"];
        for _ in 0..500 {
            let mut gap = || random.choice(gaps).unwrap();
            let tokens = [
                "{",
                r#""a//b""#,
                ":",
                "1.0",
                ",",
                r#""list""#,
                ":",
                "[",
                "1",
                ",",
                "{}",
                "]",
                "}",
            ];
            let text =
                tokens.iter().fold("\u{feff}".to_owned(), |text, token| text + token + gap());
            let added = JsonText::parse(&text)
                .unwrap()
                .append(&["list"], None, &json!({"k": [2]}))
                .unwrap();
            let list = |text: &str| JsonText::parse(text).unwrap().into_value()["list"].clone();
            assert_eq!(list(&added), json!([1, {}, {"k": [2]}]));
            assert_eq!(
                JsonText::parse(&added).unwrap().remove(&["list"], Member::Index(2)).unwrap(),
                text
            );
            let without = |index| {
                list(
                    &JsonText::parse(&added)
                        .unwrap()
                        .remove(&["list"], Member::Index(index))
                        .unwrap(),
                )
            };
            assert_eq!([without(0), without(1)], [json!([{}, {"k": [2]}]), json!([1, {"k": [2]}])]);
        }
    }

    #[test]
    fn a_repeated_key_does_not_make_another_member_go() {
        let text = JsonText::parse(r#"{"a": 1, "a": 2, "jev": 3}"#).unwrap();
        assert_eq!(text.remove(&[], Member::Key("jev")).unwrap(), r#"{"a": 1, "a": 2}"#);
    }
}
