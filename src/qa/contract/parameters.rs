//! Writes the values of `cases` and `with` into a document, in place of their placeholders.
//!
//! This happens before the document is checked, so a value works in any field, and everything
//! later sees a scenario as its author could have written it out.

use std::borrow::Cow;

use regex::Captures;

use super::document::{Node, NodeContent};
use super::template::{PLACEHOLDER, TextMap, name_of};
use super::variables::RUN_ID;

/// Reads a map from each name to its text.
pub(super) fn values_of(map: &Node) -> Result<TextMap, String> {
    let fields = map.fields().ok_or("expected a map from each name to its text")?;
    let value_of = |(name, value): &(String, Node)| match (refusal_of_name(name), value.text()) {
        (Some(message), _) => Err(message),
        (None, Some(text)) => Ok((name.trim().to_owned(), text.to_owned())),
        (None, None) => Err(format!("`{name}` must be text; put quotes around a value with `{{`")),
    };
    fields.iter().map(value_of).collect()
}

/// Returns why this cannot be the name of a value.
pub(super) fn refusal_of_name(name: &str) -> Option<String> {
    let is_usable = !name.trim().is_empty() && name != RUN_ID && !name.contains(['{', '}']);
    (!is_usable).then(|| format!("`{name}` cannot be the name of a placeholder here; rename it"))
}

/// What has been filled in so far.
#[derive(Default)]
pub(super) struct Filled {
    /// The name of each placeholder, in order.
    pub names: Vec<String>,
    pub size: usize,
}

pub(super) struct Filler<'a> {
    pub values: &'a TextMap,
    pub filled: &'a mut Filled,
    /// Nothing more is filled in once this many bytes have been.
    pub limit: usize,
}

#[derive(Clone, Copy, Default)]
struct Surroundings<'a> {
    /// The names that the step gives a value of its own.
    own_names: &'a [&'a str],
    is_regex: bool,
    is_in_capture: bool,
}

impl Filler<'_> {
    pub(super) fn fill(&mut self, node: &Node) -> Node {
        self.fill_in(node, Surroundings::default())
    }

    /// Fills in the fields of a step. In a step, a fixture or a secret hides a value of the same
    /// name, except in its own text, so that `title: "{{title}} {{run_id}}"` means what it seems to.
    pub(super) fn fill_step(&mut self, step: &Node) -> Vec<(String, Node)> {
        const INPUTS: [&str; 2] = ["fixtures", "secrets"];
        let inputs = INPUTS.iter().filter_map(|group| step.field(group)?.fields()).flatten();
        let own_names: Vec<_> = inputs.map(|(key, _)| key.as_str()).collect();
        let mut filled = Vec::new();
        for (field, value) in step.fields().unwrap_or_default() {
            let value = match value.fields() {
                Some(inputs) if INPUTS.contains(&field.as_str()) => {
                    let fill = |(key, text): &(String, Node)| {
                        let others: Vec<_> =
                            own_names.iter().copied().filter(|it| it != key).collect();
                        let around = Surroundings { own_names: &others, ..Surroundings::default() };
                        (key.clone(), self.fill_in(text, around))
                    };
                    Node::made(value.line, NodeContent::Map(inputs.iter().map(fill).collect()))
                }
                _ => {
                    let is_in_capture = field == "capture";
                    let own_names = &own_names;
                    self.fill_in(value, Surroundings { own_names, is_regex: false, is_in_capture })
                }
            };
            filled.push((field.clone(), value));
        }
        filled
    }

    fn fill_in(&mut self, node: &Node, around: Surroundings) -> Node {
        let content = match &*node.content {
            _ if self.values.is_empty() => return node.clone(),
            NodeContent::Scalar(text, _) => {
                let replace = |found: &Captures| self.value_of(&found[0], around);
                return match PLACEHOLDER.replace_all(text, replace) {
                    Cow::Owned(filled) if filled != *text => Node::of_text(node.line, filled),
                    _ => node.clone(),
                };
            }
            NodeContent::List(items) => {
                NodeContent::List(items.iter().map(|item| self.fill_in(item, around)).collect())
            }
            NodeContent::Map(fields) => {
                let is_check = around.is_in_capture || node.field("kind").is_some();
                let fill = |(key, value): &(String, Node)| {
                    let is_regex =
                        (is_check && key == "matches") || (around.is_in_capture && key == "url");
                    let is_regex = is_regex && value.text().is_some();
                    (key.clone(), self.fill_in(value, Surroundings { is_regex, ..around }))
                };
                NodeContent::Map(fields.iter().map(fill).collect())
            }
        };
        Node::made(node.line, content)
    }

    fn value_of(&mut self, placeholder: &str, around: Surroundings) -> String {
        let name = name_of(placeholder);
        let is_due = !around.own_names.contains(&name) && self.filled.size <= self.limit;
        let Some(value) = self.values.get(name).filter(|_| is_due) else {
            return placeholder.to_owned();
        };
        self.filled.names.push(name.to_owned());
        self.filled.size += value.len();
        if around.is_regex { as_regex(value) } else { value.clone() }
    }
}

/// Escapes a value, but not the placeholders in it, which the run fills in.
fn as_regex(value: &str) -> String {
    let mut placeholders = PLACEHOLDER.find_iter(value).map(|found| found.as_str());
    let escape = |text| regex::escape(text) + placeholders.next().unwrap_or_default();
    PLACEHOLDER.split(value).map(escape).collect()
}
