//! What a step entered, and what a page or a body holds, as plain data for `saved` and `deleted`.

use serde::Deserialize;

use super::evidence::Exchange;

/// The texts of a page, a request or a response, and the lists that they are in.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Content {
    pub pieces: Vec<Piece>,
    /// For each item, such as a row or an object in an array, the index of its list.
    pub items: Vec<usize>,
    /// For each list, the words that name it.
    pub lists: Vec<String>,
}

/// One line of text, one field's value, or one value in a body.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Piece {
    /// Its text, cut where the page's markup cuts it. For a checkbox, this is the label.
    pub parts: Vec<String>,
    /// Its key, its field's label and name, or the heading of its column.
    pub names: Vec<String>,
    /// The key of the object that holds it.
    pub holder: String,
    /// Whether a checkbox is ticked.
    pub ticked: Option<bool>,
    pub is_field: bool,
    /// The page marks the field as wrong.
    pub is_invalid: bool,
    /// It is in a menu of the site or a row of tabs, which may name any status or category.
    pub is_navigation: bool,
    /// Where it leads, if it is a link.
    pub link: String,
    /// The items that it is in, the outermost first.
    pub items: Vec<usize>,
}

impl Piece {
    pub(crate) fn text(&self) -> String {
        self.parts.concat()
    }
}

impl Content {
    /// Adds the content of another document.
    pub(crate) fn append(&mut self, other: Self) {
        let (items, lists) = (self.items.len(), self.lists.len());
        self.pieces.extend(other.pieces.into_iter().map(|mut piece| {
            piece.items.iter_mut().for_each(|item| *item += items);
            piece
        }));
        self.items.extend(other.items.into_iter().map(|list| list + lists));
        self.lists.extend(other.lists);
    }
}

/// A page's content, and what it says about records that it does not show.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PageContent {
    pub content: Content,
    /// The address of the list's next page.
    pub next_page: Option<String>,
    /// A control offers more records.
    pub has_more: bool,
    /// A list draws only the rows that are in view.
    pub is_virtual: bool,
}

/// What a field holds after an entry.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Held {
    pub value: String,
    /// The label and the value of each chosen option.
    pub chosen: Vec<(String, String)>,
    /// The same for the options that are not chosen.
    pub others: Vec<(String, String)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum EntryKind {
    /// The text replaced a field's content.
    #[default]
    Text,
    /// The text was added to a field's content.
    Addition,
    /// The text is the label of an option or a radio.
    Choice,
    /// The text is the label of a checkbox, which was left in this state.
    Tick(bool),
    /// The text is a file's name.
    File,
    /// The text must not be shown.
    Secret,
}

/// One value that a step entered or chose. It is not redacted.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Entered {
    pub kind: EntryKind,
    pub text: String,
    /// The field's label, for messages.
    pub field: String,
    /// Every name of the field: its label, its `name`, its group, and the key that it was sent as.
    pub names: Vec<String>,
    /// Other ways to write the text, such as the field's formatting or the option's value.
    pub spellings: Vec<String>,
    /// The labels and values of the options that were not chosen.
    pub rivals: Vec<String>,
    /// What the field held before.
    pub previous: String,
    /// `previous` is a text that the run did not type into this field itself.
    pub overwrites: bool,
    /// The text that names the row in which the step last acted.
    pub row: String,
    /// The field is a search box.
    pub is_search: bool,
    /// The form cannot be sent without this tick, so there is nothing to keep.
    pub is_consent: bool,
    /// A later entry took its place in the same field.
    pub is_replaced: bool,
    /// The index of its action, among all the actions of its role.
    pub action: usize,
}

/// A write that a passed check rests on. A later request may still repeat or undo it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ProvenWrite {
    pub call: Exchange,
    pub values: Vec<Entered>,
    /// How many writes the page had sent since the step's input began, when the check read them.
    pub writes_seen: usize,
}
