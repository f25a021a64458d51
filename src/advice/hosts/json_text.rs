//! Adds and removes one member of a JSON text, and leaves every other byte as it was.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, bail};
use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Value, json};

static STRING_OR_NOISE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|//[^\n]*|/\*(?s:.*?)\*/|\A\u{feff}"#)
        .expect("the pattern is valid")
});

pub(super) struct JsonText<'a> {
    text: &'a str,
    /// The text with spaces for its comments and byte-order mark, so that offsets agree.
    plain: String,
}

/// An object or array.
struct Container {
    range: Range<usize>,
    /// The keys, which an array's items lack, and where each value is.
    members: Vec<(Option<String>, Range<usize>)>,
}

impl<'a> JsonText<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let blank = |found: &Captures| match found[0].starts_with('"') {
            true => found[0].to_owned(),
            false => found[0].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect(),
        };
        Self { text, plain: STRING_OR_NOISE.replace_all(text, blank).into_owned() }
    }

    pub(super) fn value(&self) -> serde_json::Result<Value> {
        serde_json::from_str(&self.plain)
    }

    /// Appends to the container at `path`: under `key` to an object, or else to an array.
    pub(super) fn append(
        &self,
        path: &[&str],
        key: Option<&str>,
        value: &Value,
    ) -> anyhow::Result<String> {
        let Container { range, members } = self.container(path)?;
        if self.plain[range.clone()].starts_with('{') != key.is_some() {
            bail!(
                "`{}` is not {}",
                path.join("."),
                if key.is_some() { "an object" } else { "a list" }
            );
        }
        let (unit, mut pretty) = (self.indent_unit(), Vec::new());
        let formatter = PrettyFormatter::with_indent(unit.as_bytes());
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut pretty, formatter))?;
        let line_break = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let outer = line_break.to_owned() + &unit.repeat(path.len());
        let label = key.map(|key| format!("{}: ", json!(key))).unwrap_or_default();
        let member = format!("\n{label}{}", String::from_utf8(pretty)?);
        let member = member.replace('\n', &(outer.clone() + unit));
        let (at, addition) = match members.last() {
            Some((_, last)) => (last.end, format!(",{member}")),
            None if range.len() == 2 => (range.start + 1, member + &outer),
            None => (range.start + 1, member),
        };
        Ok([&self.text[..at], &addition, &self.text[at..]].concat())
    }

    /// Removes a member of the container at `path`, by its position.
    pub(super) fn remove(&self, path: &[&str], index: usize) -> anyhow::Result<String> {
        let Container { range, members } = self.container(path)?;
        let end = members.get(index).context("the entry is gone")?.1.end;
        let comma_after = |from: usize| from + self.plain[from..].find(',').unwrap_or_default();
        let comma = match (index, members.len()) {
            (0, 1) => None,
            (0, _) => Some(comma_after(end)),
            _ => Some(comma_after(members[index - 1].1.end)),
        };
        let gap = comma.filter(|_| index > 0).unwrap_or(range.start) + 1;
        let start = self.plain.len() - self.plain[gap..].trim_start().len();
        // A comment before the member stays, and so does the line break that ends it.
        let start = if self.text[gap..start].trim().is_empty() { gap } else { start };
        let is_alone = comma.is_none() && self.text[end..range.end - 1].trim().is_empty();
        let member = start..if is_alone && start == gap { range.end - 1 } else { end };
        let mut cuts = [member, comma.map_or(0..0, |comma| comma..comma + 1)];
        cuts.sort_by_key(|cut| std::cmp::Reverse(cut.start));
        let mut text = self.text.to_owned();
        cuts.into_iter().for_each(|cut| text.replace_range(cut, ""));
        Ok(text)
    }

    fn container(&self, path: &[&str]) -> anyhow::Result<Container> {
        let mut container = self.parse(serde_json::from_str(&self.plain)?)?;
        for name in path {
            let found = container.members.iter().find(|(key, _)| key.as_deref() == Some(name));
            let range = found.with_context(|| format!("`{name}` is missing"))?.1.clone();
            container = self
                .parse(serde_json::from_str(&self.plain[range])?)
                .with_context(|| format!("`{name}`"))?;
        }
        Ok(container)
    }

    fn parse(&self, raw: &RawValue) -> anyhow::Result<Container> {
        let range = |raw: &RawValue| {
            let start = raw.get().as_ptr().addr() - self.plain.as_ptr().addr();
            start..start + raw.get().len()
        };
        let members = match raw.get().chars().next() {
            Some('{') => serde_json::from_str::<IndexMap<String, &RawValue>>(raw.get())?
                .into_iter()
                .map(|(key, value)| (Some(key), range(value)))
                .collect(),
            Some('[') => serde_json::from_str::<Vec<&RawValue>>(raw.get())?
                .into_iter()
                .map(|value| (None, range(value)))
                .collect(),
            _ => bail!("it is neither an object nor a list"),
        };
        Ok(Container { range: range(raw), members })
    }

    fn indent_unit(&self) -> &str {
        let first = self.plain.lines().skip(1).find(|line| line.trim_start().starts_with('"'));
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
            let added = JsonText::new(&text).append(&["list"], None, &json!({"k": [2]})).unwrap();
            let list = |text: &str| JsonText::new(text).value().unwrap()["list"].clone();
            assert_eq!(list(&added), json!([1, {}, {"k": [2]}]));
            assert_eq!(JsonText::new(&added).remove(&["list"], 2).unwrap(), text);
            let without = |index| list(&JsonText::new(&added).remove(&["list"], index).unwrap());
            assert_eq!([without(0), without(1)], [json!([{}, {"k": [2]}]), json!([1, {"k": [2]}])]);
        }
    }
}
