//! Paths into JSON: `$`, then any of `.key`, `[0]` and `["any key"]`.

use serde_json::Value;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct JsonPath(Vec<Segment>);

#[derive(Debug, Clone, PartialEq)]
enum Segment {
    Key(String),
    Index(usize),
}

impl JsonPath {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let segments = || {
            let mut segments = Vec::new();
            let mut rest = text.strip_prefix('$')?;
            while !rest.is_empty() {
                let (segment, after) = next_segment(rest)?;
                segments.push(segment);
                rest = after;
            }
            Some(Self(segments))
        };
        segments().ok_or_else(|| {
            format!("`{text}` is not a JSON path; write one like $.todos[0].id, with no wildcard")
        })
    }

    /// Returns the path of the field `key` inside `path`.
    pub(crate) fn child(path: &str, key: &str) -> String {
        if !key.is_empty() && key.chars().all(is_key_character) {
            format!("{path}.{key}")
        } else {
            format!("{path}[{}]", Value::from(key))
        }
    }

    pub(crate) fn find<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.trail(root).get(self.0.len()).copied()
    }

    /// Returns its keys in order, or `None` if it goes through an item of a list.
    pub(crate) fn keys(&self) -> Option<Vec<&str>> {
        self.0
            .iter()
            .map(|segment| if let Segment::Key(key) = segment { Some(key.as_str()) } else { None })
            .collect()
    }

    /// Returns the values on the way from the root to the path's end, as far as they exist.
    pub(crate) fn trail<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        let mut segments = self.0.iter();
        let step = |value: &&'a Value| match segments.next()? {
            Segment::Key(key) => value.get(key),
            Segment::Index(index) => value.get(index),
        };
        std::iter::successors(Some(root), step).collect()
    }
}

fn is_key_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

fn next_segment(text: &str) -> Option<(Segment, &str)> {
    if let Some(rest) = text.strip_prefix('.') {
        let (key, rest) = rest.split_at(rest.find(|c| !is_key_character(c)).unwrap_or(rest.len()));
        return (!key.is_empty()).then(|| (Segment::Key(key.to_owned()), rest));
    }
    let rest = text.strip_prefix('[')?;
    if !rest.starts_with('"') {
        let (index, rest) = rest.split_once(']')?;
        return Some((Segment::Index(index.parse().ok()?), rest));
    }
    let mut keys = serde_json::Deserializer::from_str(rest).into_iter();
    let key = keys.next()?.ok()?;
    Some((Segment::Key(key), rest[keys.byte_offset()..].strip_prefix(']')?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_to_any_key_finds_its_value() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "a1_-.[]\"\\$ é".chars().collect();
        for _ in 0..500 {
            let length = random.usize(0..6);
            let key: String = (0..length).map(|_| *random.choice(&alphabet).unwrap()).collect();
            let path = JsonPath::parse(&(JsonPath::child("$[1]", &key) + "[0]")).unwrap();
            assert_eq!(path.find(&json!([0, { &key: [7] }])), Some(&json!(7)), "{key:?}");
            assert_eq!(path.find(&json!([0, { &key: [] }])), None);
        }
    }

    #[test]
    fn wildcards_and_bare_names_are_refused() {
        for text in ["", "id", "$.", "$..id", "$.a[*]", "$.a[-1]", "$[\"a", "$.a b"] {
            assert!(JsonPath::parse(text).is_err(), "{text}");
        }
    }
}
