//! Says which texts of a scenario may hold `{{name}}` placeholders, and how a value is escaped in
//! each of them.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::{Map, Value};

/// Names and their texts, in the order written.
pub(crate) type TextMap = IndexMap<String, String>;

pub(super) static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{([^{}]+)\}\}").expect("the pattern is valid"));

/// Returns what stands between each pair of double braces.
pub(crate) fn names_in(text: &str) -> Vec<&str> {
    PLACEHOLDER.find_iter(text).map(|found| name_of(found.as_str())).collect()
}

pub(super) fn name_of(placeholder: &str) -> &str {
    placeholder[2..placeholder.len() - 2].trim()
}

/// An identifier in braces must have a value. Anything else, such as `{{7*7}}`, may be plain text.
pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The language of the text around a placeholder. It decides how the value is escaped.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Text,
    TextWithSecrets,
    Css,
    Regex,
    Url,
}

/// A part of a scenario whose placeholders `Variables::fill` can fill in.
///
/// An implementation names every field, without `..`, so that a new field cannot be forgotten.
pub(crate) trait Template: Clone {
    fn texts(&mut self) -> Texts<'_>;
}

/// The texts of a [`Template`], each with its syntax.
#[derive(Default)]
pub(crate) struct Texts<'a>(pub(super) Vec<(&'a mut String, Syntax)>);

impl<'a> Texts<'a> {
    /// Adds the texts of another template. A `String` is plain text.
    pub(super) fn and(mut self, part: &'a mut impl Template) -> Self {
        self.0.extend(part.texts().0);
        self
    }

    /// Adds texts that are written in `syntax`.
    pub(super) fn and_in(
        mut self,
        syntax: Syntax,
        texts: impl IntoIterator<Item = &'a mut String>,
    ) -> Self {
        self.0.extend(texts.into_iter().map(|text| (text, syntax)));
        self
    }

    fn of_each<T: Template + 'a>(parts: impl IntoIterator<Item = &'a mut T>) -> Self {
        Self(parts.into_iter().flat_map(|part| part.texts().0).collect())
    }
}

impl Template for String {
    fn texts(&mut self) -> Texts<'_> {
        Texts(vec![(self, Syntax::Text)])
    }
}

/// The strings in JSON are plain text. Its keys hold no placeholders.
impl Template for Value {
    fn texts(&mut self) -> Texts<'_> {
        match self {
            Self::String(text) => text.texts(),
            Self::Array(items) => items.texts(),
            Self::Object(fields) => fields.texts(),
            Self::Null | Self::Bool(_) | Self::Number(_) => Texts::default(),
        }
    }
}

impl Template for Map<String, Value> {
    fn texts(&mut self) -> Texts<'_> {
        Texts::of_each(self.values_mut())
    }
}

impl Template for TextMap {
    fn texts(&mut self) -> Texts<'_> {
        Texts::of_each(self.values_mut())
    }
}

impl<T: Template> Template for Option<T> {
    fn texts(&mut self) -> Texts<'_> {
        Texts::of_each(self)
    }
}

impl<T: Template> Template for Vec<T> {
    fn texts(&mut self) -> Texts<'_> {
        Texts::of_each(self)
    }
}

impl<T: Template> Template for Box<T> {
    fn texts(&mut self) -> Texts<'_> {
        T::texts(self)
    }
}
