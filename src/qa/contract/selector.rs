//! How an author points at elements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::problems::suggestion;
use super::template::{Syntax, Template, Texts};
use super::validator::Validator;

/// The roles of WAI-ARIA 1.2 that an element can have.
const ROLES: &str = "alert alertdialog application article banner blockquote button caption cell \
    checkbox code columnheader combobox complementary contentinfo definition deletion dialog \
    directory document emphasis feed figure form generic grid gridcell group heading image img \
    insertion link list listbox listitem log main mark marquee math menu menubar menuitem \
    menuitemcheckbox menuitemradio meter navigation none note option paragraph presentation \
    progressbar radio radiogroup region row rowgroup rowheader scrollbar search searchbox separator \
    slider spinbutton status strong subscript superscript switch tab table tablist tabpanel term \
    textbox time timer toolbar tooltip tree treegrid treeitem";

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
    /// Returns this selector, then each one that it lies `within`.
    pub(crate) fn outward(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |inner| inner.within.as_deref())
    }

    pub(super) fn validate(&self, fields: &mut Validator) {
        let Self { css, testid, role, name, label, text, has_text, within, frame, .. } = self;
        let is_given = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.is_empty());
        let ways =
            [("css", css), ("testid", testid), ("role", role), ("label", label), ("text", text)];
        fields.exactly_one_of(&ways.map(|(way, text)| (way, is_given(text))));
        fields.require(name.is_none() || role.is_some(), "name", "this needs a `role`");
        for (field, words) in [("label", label), ("text", text), ("has_text", has_text)] {
            fields.refuse_blank(words, field, "give some words, or leave it out");
        }
        let roles: Vec<_> = ROLES.split_whitespace().collect();
        if let Some(role) = role.as_deref().filter(|role| !role.contains(['-', '{']))
            && !roles.contains(&role)
        {
            let advice = suggestion(role, &roles);
            fields.error("role", &format!("`{role}` is not an ARIA role; {advice}"));
        }
        for (field, outer) in [("within", within), ("frame", frame)] {
            if let Some(outer) = outer {
                outer.validate(&mut fields.at(field));
            }
        }
    }
}

impl Template for Selector {
    fn texts(&mut self) -> Texts<'_> {
        let Self {
            css,
            testid,
            role,
            name,
            label,
            text,
            has_text,
            within,
            frame,
            include_hidden: _,
        } = self;
        let own = Texts::default().and_in(Syntax::Css, css).and(testid).and(role).and(name);
        own.and(label).and(text).and(has_text).and(within).and(frame)
    }
}
