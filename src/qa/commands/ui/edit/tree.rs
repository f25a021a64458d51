//! Parses YAML, and so JSON too, into a tree that knows where each value is written.

use std::ops::Range;

use anyhow::{Context, bail, ensure};
use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};
use serde_json::Value;

const MAX_DEPTH: usize = 64;

pub(super) struct Node {
    /// The bytes of the value, with no comment or space after it.
    pub span: Range<usize>,
    /// It is written in brackets or braces.
    pub is_flow: bool,
    pub content: Content,
}

pub(super) enum Content {
    Scalar(String, ScalarStyle),
    Alias,
    List(Vec<Node>),
    /// Each key, with its value.
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub(super) fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub(super) fn entry(&self, name: &str) -> Option<&(Node, Node)> {
        let Content::Map(entries) = &self.content else { return None };
        entries.iter().find(|(key, _)| key.text() == Some(name))
    }

    pub(super) fn field(&self, name: &str) -> Option<&Node> {
        self.entry(name).map(|(_, value)| value)
    }

    /// An unquoted scalar is a number, a boolean or null only if JSON spells it the same.
    pub(super) fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(text, ScalarStyle::Plain) if matches!(&**text, "" | "~") => Value::Null,
            Content::Scalar(text, ScalarStyle::Plain) => {
                let literal = serde_json::from_str::<Value>(text).ok();
                let is_exact =
                    |value: &Value| serde_json::to_string(value).is_ok_and(|it| it == *text);
                literal.filter(is_exact).unwrap_or_else(|| text.as_str().into())
            }
            Content::Scalar(text, _) => text.as_str().into(),
            Content::Alias => "*".into(),
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Map(entries) => {
                let entry = |(key, value): &(Node, Node)| {
                    (key.text().unwrap_or_default().to_owned(), value.to_value())
                };
                Value::Object(entries.iter().map(entry).collect())
            }
        }
    }
}

pub(super) fn parse(text: &str) -> anyhow::Result<Node> {
    let offsets = text.char_indices().map(|(offset, _)| offset).collect();
    let mut reader = Reader { text, offsets, parser: Parser::new_from_str(text), last_end: 0 };
    loop {
        match reader.next()? {
            (Event::StreamStart | Event::DocumentStart(_), _) => {}
            (event, span) => return reader.node(event, span, 0),
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    /// The parser counts characters. This has the byte at which each begins.
    offsets: Vec<usize>,
    parser: Parser<'a, StrInput<'a>>,
    /// Where the latest node ends.
    last_end: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> anyhow::Result<(Event<'a>, Span)> {
        match self.parser.next_event().context("the text is empty")? {
            Ok(next) => Ok(next),
            Err(error) => bail!("line {} is not YAML: {}", error.marker().line(), error.info()),
        }
    }

    fn offset(&self, character: usize) -> usize {
        self.offsets.get(character).copied().unwrap_or(self.text.len())
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> anyhow::Result<Node> {
        ensure!(depth <= MAX_DEPTH, "the nesting is deeper than the limit of {MAX_DEPTH} levels");
        let start = self.offset(span.start.index());
        let written = self.text.get(start..self.offset(span.end.index())).unwrap_or_default();
        let mut node = Node { span: start..start, is_flow: false, content: Content::Alias };
        match event {
            Event::Alias(_) => node.span.end += written.trim_end().len(),
            // The parser puts a value that is left out where the next thing begins.
            Event::Scalar(text, ScalarStyle::Plain, ..)
                if !written.starts_with(first_word(&text)) || text.is_empty() =>
            {
                let colon = self.text[self.last_end..].starts_with(':');
                let end = self.last_end + usize::from(colon);
                node.span = end..end;
                node.content = Content::Scalar(String::new(), ScalarStyle::Plain);
            }
            Event::Scalar(text, style, ..) => {
                node.span.end += match style {
                    ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => quoted_length(written),
                    _ => written.trim_end().len(),
                };
                node.content = Content::Scalar(text.into_owned(), style);
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                let is_list = matches!(event, Event::SequenceStart(..));
                node.is_flow = written.starts_with(if is_list { '[' } else { '{' });
                let mut children = Vec::new();
                let end = loop {
                    match self.next()? {
                        (Event::SequenceEnd | Event::MappingEnd, span) => break span,
                        (event, span) => children.push(self.node(event, span, depth + 1)?),
                    }
                };
                let closing = self.offset(end.start.index()) + 1;
                node.span.end = if node.is_flow { closing } else { self.last_end };
                node.content = if is_list { Content::List(children) } else { in_pairs(children) };
            }
            _ => bail!("the text is empty"),
        }
        self.last_end = node.span.end;
        Ok(node)
    }
}

fn first_word(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or_default()
}

/// The parser's span of a quoted text may run on over a comment.
fn quoted_length(written: &str) -> usize {
    let mut characters = written.char_indices().peekable();
    let Some((_, quote)) = characters.next() else { return 0 };
    while let Some((offset, character)) = characters.next() {
        let is_doubled = character == '\'' && characters.peek().is_some_and(|(_, it)| *it == '\'');
        if (quote == '"' && character == '\\') || (quote == '\'' && is_doubled) {
            characters.next();
        } else if character == quote {
            return offset + 1;
        }
    }
    written.len()
}

fn in_pairs(nodes: Vec<Node>) -> Content {
    let mut nodes = nodes.into_iter();
    Content::Map(std::iter::from_fn(|| nodes.next().zip(nodes.next())).collect())
}
