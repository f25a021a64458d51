//! Writes values into a text, in the style of what is around them.

use std::ops::Range;

use saphyr_parser::ScalarStyle;
use serde_json::{Value, json};

use super::tree::{Content, Node};
use crate::qa::commands::draft::to_yaml_line;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Json,
    Yaml,
    /// A sentence gets no quotes, which YAML does not allow for every sentence.
    Bare,
}

/// Each method returns the whole new text, or `None` for a shape that it cannot change.
pub(super) struct Writer<'a> {
    pub text: &'a str,
    pub spelling: Spelling,
}

impl Writer<'_> {
    pub(super) fn set_goal(&self, list: &Node, step: &Node, goal: &str) -> Option<String> {
        let written = self.spell(&goal.into(), list.is_flow || step.is_flow);
        match (&step.content, step.entry("goal")) {
            (Content::Scalar(..), _) => Some(self.replace(step.span.clone(), &written)),
            (_, Some((key, old))) => self.replace_value(key, old, &written),
            (_, None) => self.add_field(step, "goal", &written, "assertions"),
        }
    }

    pub(super) fn add_check(&self, list: &Node, step: &Node, check: &Value) -> Option<String> {
        let in_brackets = self.spell(&json!([check]), true);
        let on_own_line =
            |column: usize| format!("\n{:column$}  - {}", "", self.spell(check, true));
        match (&step.content, step.entry("assertions")) {
            (Content::Scalar(goal, _), _) if list.is_flow => {
                let whole = json!({ "goal": goal, "assertions": [check] });
                Some(self.replace(step.span.clone(), &self.spell(&whole, true)))
            }
            (Content::Scalar(..), _) => {
                let Range { start, end } = step.span;
                let (column, end) = (self.column(start), self.line_end(end));
                let goal = self.text[start..end].replace('\n', "\n  ");
                let checks = on_own_line(column);
                let whole = format!("goal: {goal}\n{:column$}assertions:{checks}", "");
                Some(self.replace(start..end, &whole))
            }
            (_, Some((_, checks @ Node { content: Content::List(items), .. }))) => {
                self.insert_item(checks, items.len(), check)
            }
            (_, Some((key, nothing))) => self
                .replace_value(key, nothing, &in_brackets)
                .filter(|_| nothing.to_value().is_null()),
            (_, None) if step.is_flow => self.add_field(step, "assertions", &in_brackets, ""),
            (Content::Map(entries), None) => {
                let column = self.column(entries.first()?.0.span.start);
                self.add_field(step, "assertions", &on_own_line(column), "")
            }
            (_, None) => None,
        }
    }

    pub(super) fn insert_item(&self, list: &Node, index: usize, item: &Value) -> Option<String> {
        let Content::List(items) = &list.content else { return None };
        let before = index.checked_sub(1).and_then(|index| items.get(index));
        if list.is_flow {
            let written = self.spell(item, true);
            return Some(match (before, items.first()) {
                (Some(before), _) => self.after_in_flow(before.span.start, before, &written),
                (None, Some(first)) => {
                    let start = first.span.start;
                    self.replace(start..start, &(written + &self.separator(start)))
                }
                (None, None) => self.replace(list.span.start + 1..list.span.start + 1, &written),
            });
        }
        let dash = self.text[..items.first()?.span.start].rfind('-')?;
        let column = self.column(dash);
        let line = format!("{:column$}- {}", "", self.spell_in_block(item, column + 2));
        Some(match before {
            Some(before) => {
                let end = self.line_end(before.span.end);
                self.replace(end..end, &format!("\n{line}"))
            }
            None => {
                let start = self.start_of_comments_above(dash);
                self.replace(start..start, &format!("{line}\n"))
            }
        })
    }

    /// Adds a field before the one named `before`, or else at the end.
    fn add_field(&self, map: &Node, name: &str, written: &str, before: &str) -> Option<String> {
        let Content::Map(entries) = &map.content else { return None };
        let space = if written.starts_with('\n') { "" } else { " " };
        let field = format!("{}:{space}{written}", self.spell(&name.into(), true));
        let (last_key, last_value) = entries.last()?;
        let column = self.column(last_key.span.start);
        Some(match map.entry(before) {
            _ if map.is_flow => self.after_in_flow(last_key.span.start, last_value, &field),
            Some((key, _)) => {
                let start = key.span.start;
                self.replace(start..start, &format!("{field}\n{:column$}", ""))
            }
            None => {
                let end = self.line_end(map.span.end);
                self.replace(end..end, &format!("\n{:column$}{field}", ""))
            }
        })
    }

    fn replace_value(&self, key: &Node, old: &Node, written: &str) -> Option<String> {
        let is_block =
            matches!(old.content, Content::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded));
        if !is_block && !old.span.is_empty() {
            return Some(self.replace(old.span.clone(), written));
        }
        let start = key.span.end + self.text[key.span.end..].find(':')? + 1;
        // A comment may follow the `>` or `|` that begins a block of text.
        let header = &self.text[start..self.line_end(start)];
        let comment = header.find(" #").filter(|_| is_block).map_or("", |at| &header[at..]);
        Some(self.replace(start..old.span.end.max(start), &format!(" {written}{comment}")))
    }

    /// `start` is where the item or the field that ends with `last` begins.
    fn after_in_flow(&self, start: usize, last: &Node, written: &str) -> String {
        let end = last.span.end;
        self.replace(end..end, &(self.separator(start) + written))
    }

    /// A new item gets a line of its own if the one that begins at `start` has one.
    fn separator(&self, start: usize) -> String {
        let indent = &self.text[self.line_start(start)..start];
        if indent.trim().is_empty() { format!(",\n{indent}") } else { ", ".to_owned() }
    }

    fn spell(&self, value: &Value, in_brackets: bool) -> String {
        match (self.spelling, value) {
            (Spelling::Json, _) => spaced_json(value),
            (Spelling::Bare, Value::String(text)) if !in_brackets => text.clone(),
            (Spelling::Bare | Spelling::Yaml, _) => to_yaml_line(value),
        }
    }

    /// A step gets a line for each field. A check stays on one.
    fn spell_in_block(&self, value: &Value, column: usize) -> String {
        let Some(fields) = value.as_object().filter(|it| !it.contains_key("kind")) else {
            return self.spell(value, false);
        };
        let field = |(name, value): (&String, &Value)| {
            format!("{}: {}", self.spell(&name.as_str().into(), true), self.spell(value, false))
        };
        fields.iter().map(field).collect::<Vec<_>>().join(&format!("\n{:column$}", ""))
    }

    fn replace(&self, span: Range<usize>, written: &str) -> String {
        [&self.text[..span.start], written, &self.text[span.end..]].concat()
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |end| end + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |end| offset + end)
    }

    fn column(&self, offset: usize) -> usize {
        self.text[self.line_start(offset)..offset].chars().count()
    }

    /// The comments above an item are about that item, and stay with it.
    fn start_of_comments_above(&self, offset: usize) -> usize {
        let mut start = self.line_start(offset);
        while start > 0 && self.text[self.line_start(start - 1)..start].trim().starts_with('#') {
            start = self.line_start(start - 1);
        }
        start
    }
}

fn spaced_json(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(spaced_json).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) if !fields.is_empty() => {
            let field = |(name, value)| format!("{}: {}", json!(name), spaced_json(value));
            format!("{{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
