//! How an author points at elements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Finds elements, in shadow roots and frames too. Give one of `css`, `testid`, `role`, `label` or `text`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Selector {
    /// A CSS selector.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub css: Option<String>,
    /// The exact value of `data-testid`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub testid: Option<String>,
    /// An ARIA role, as Chrome gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// With `role`: the whole accessible name, but for letter case, spacing and a trailing `:` or `*`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The label of a field, compared as `name` is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The smallest elements that hold these whole words, in this letter case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Keeps only the matches that hold these whole words, in this letter case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has_text: Option<String>,
    /// Searches only inside the matches of this selector.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<Box<Selector>>,
    /// Searches only the document of the frame that this selector matches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frame: Option<Box<Selector>>,
    /// Takes the elements and the text that a person cannot see too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub include_hidden: bool,
}

impl Selector {
    /// This selector, then each that it lies `within`.
    pub(crate) fn outward(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |inner| inner.within.as_deref())
    }
}
