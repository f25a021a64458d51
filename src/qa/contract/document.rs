//! Parses JSON or YAML into a tree that keeps its line numbers and the spelling of its scalars.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput, Tag};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::support::slips;

pub(crate) const LARGEST_FILE: u64 = 2 << 20;
const MAX_DEPTH: usize = 64;
/// The limit on a document's size in bytes, with every alias written out.
pub(super) const MAX_EXPANDED_SIZE: usize = 16 << 20;
const NODE_SIZE: usize = 64;

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub line: usize,
    pub content: Rc<NodeContent>,
    depth: usize,
    pub size: usize,
}

#[derive(Debug)]
pub(super) enum NodeContent {
    Scalar(String, Spelling),
    List(Vec<Node>),
    /// Each value has the line of its key.
    Map(Vec<(String, Node)>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    Quoted,
    /// A JSON number, `true`, `false` or `null`.
    Literal,
    /// Unquoted YAML, whose type depends on what is wanted.
    Plain,
    /// Unquoted YAML before something like ` #12`, which YAML drops as a comment.
    PlainBeforeHash,
}

#[derive(Debug, PartialEq)]
pub(super) struct SyntaxError {
    pub line: usize,
    pub message: String,
}

type Parsed<T> = Result<T, SyntaxError>;

fn refuse<T>(line: usize, message: impl Into<String>) -> Parsed<T> {
    Err(SyntaxError { line, message: message.into() })
}

fn too_deep<T>(line: usize) -> Parsed<T> {
    refuse(line, format!("the nesting is deeper than the limit of {MAX_DEPTH} levels"))
}

impl Node {
    fn new(line: usize, content: NodeContent) -> Parsed<Self> {
        let mut depth = 0;
        let mut size = NODE_SIZE;
        let mut add_child = |key: &str, child: &Node| {
            depth = depth.max(child.depth + 1);
            size += key.len() + child.size;
        };
        match &content {
            NodeContent::Scalar(text, _) => size += text.len(),
            NodeContent::List(items) => items.iter().for_each(|item| add_child("", item)),
            NodeContent::Map(fields) => {
                let mut seen = HashMap::new();
                for (key, value) in fields {
                    add_child(key, value);
                    if let Some(first) = seen.insert(key, value.line) {
                        let message = format!("`{key}` is also given on line {first}; keep one");
                        return refuse(value.line, message);
                    }
                }
            }
        }
        if depth > MAX_DEPTH {
            return too_deep(line);
        }
        if size > MAX_EXPANDED_SIZE {
            return too_large(line);
        }
        Ok(Self { line, content: Rc::new(content), depth, size })
    }

    /// Makes a node that no parser read. Its maker must keep to the limits.
    pub(super) fn made(line: usize, content: NodeContent) -> Self {
        Self { line, content: Rc::new(content), depth: 0, size: NODE_SIZE }
    }

    pub(super) fn of_text(line: usize, text: impl Into<String>) -> Self {
        Self::made(line, NodeContent::Scalar(text.into(), Spelling::Quoted))
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(&*self.content, NodeContent::Scalar(text, how) if *how != Spelling::Quoted
            && matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    /// Returns a scalar as it is written.
    pub(super) fn text(&self) -> Option<&str> {
        match &*self.content {
            NodeContent::Scalar(text, _) => Some(text),
            NodeContent::List(_) | NodeContent::Map(_) => None,
        }
    }

    pub(super) fn items(&self) -> Option<&[Node]> {
        match &*self.content {
            NodeContent::List(items) => Some(items),
            NodeContent::Scalar(..) | NodeContent::Map(_) => None,
        }
    }

    pub(super) fn fields(&self) -> Option<&[(String, Node)]> {
        match &*self.content {
            NodeContent::Map(fields) => Some(fields),
            NodeContent::Scalar(..) | NodeContent::List(_) => None,
        }
    }

    /// Returns a field of a map, unless it is null.
    pub(super) fn field(&self, name: &str) -> Option<&Node> {
        let (_, value) = self.fields()?.iter().find(|(key, _)| key == name)?;
        Some(value).filter(|value| !value.is_null())
    }
}

fn too_large<T>(line: usize) -> Parsed<T> {
    let limit = MAX_EXPANDED_SIZE >> 20;
    refuse(line, format!("the values, with every alias written out, pass the limit of {limit} MiB"))
}

/// Parses a `.json` file as JSON, and any other as YAML.
pub(super) fn parse(path: &Path, text: &str) -> Parsed<Node> {
    if text.trim().is_empty() {
        return refuse(1, "the file is empty");
    }
    if let Some(index) = text.find('\0') {
        let line = text[..index].matches('\n').count() + 1;
        return refuse(line, "the file holds a zero byte; save it as UTF-8");
    }
    if is_json(path) {
        return JsonReader::parse(text);
    }
    YamlReader::parse(text).or_else(|error| {
        // After an unusual space character, the parser stops on a later line and blames something
        // else.
        if let Some((line, cause)) = slips::odd_space_in_yaml(text)
            && YamlReader::parse(&slips::with_plain_spaces(text)).is_ok()
        {
            return refuse(line, cause);
        }
        let line = text.lines().nth(error.line.saturating_sub(1)).unwrap_or_default();
        match slips::code_fence(line) {
            Some(cause) => refuse(error.line, format!("this is not YAML: {cause}")),
            None => Err(error),
        }
    })
}

/// Returns the fields of a YAML map whose values are scalars, each as it is written.
/// Returns `None` if the text is not a valid YAML map.
#[cfg(feature = "harness")]
pub(crate) fn yaml_text_fields(text: &str) -> Option<HashMap<String, String>> {
    let root = YamlReader::parse(text).ok()?;
    let NodeContent::Map(fields) = &*root.content else { return None };
    let scalars = fields.iter().filter_map(|(key, value)| match &*value.content {
        NodeContent::Scalar(text, _) => Some((key.clone(), text.clone())),
        NodeContent::List(_) | NodeContent::Map(_) => None,
    });
    Some(scalars.collect())
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
}

/// For a file that was refused, finds a cause that an editor does not show, and its line.
pub(super) fn hidden_cause(path: &Path, text: &str) -> Option<(usize, String)> {
    if is_json(path) { None } else { slips::odd_space_in_yaml(text) }
}

struct JsonReader<'a> {
    text: &'a str,
    line_breaks: Vec<usize>,
}

impl<'a> JsonReader<'a> {
    fn parse(text: &'a str) -> Parsed<Node> {
        let line_breaks = text.match_indices('\n').map(|(index, _)| index).collect();
        Self { text, line_breaks }.node(decode(text, 1)?, 0)
    }

    fn node(&self, raw: &'a RawValue, depth: usize) -> Parsed<Node> {
        let text = raw.get();
        // A raw value is a slice of the file, so its address gives its line.
        let offset = text.as_ptr().addr() - self.text.as_ptr().addr();
        let line = self.line_breaks.partition_point(|index| *index < offset) + 1;
        if depth > MAX_DEPTH {
            return too_deep(line);
        }
        let content = match text.as_bytes().first() {
            Some(b'"') => NodeContent::Scalar(decode(text, line)?, Spelling::Quoted),
            Some(b'[') => {
                let items = decode::<Vec<&RawValue>>(text, line)?.into_iter();
                NodeContent::List(
                    items.map(|item| self.node(item, depth + 1)).collect::<Parsed<_>>()?,
                )
            }
            Some(b'{') => {
                let fields = decode::<Fields>(text, line)?.0.into_iter();
                let fields = fields.map(|(key, value)| Ok((key, self.node(value, depth + 1)?)));
                NodeContent::Map(fields.collect::<Parsed<_>>()?)
            }
            _ => NodeContent::Scalar(text.to_owned(), Spelling::Literal),
        };
        Node::new(line, content)
    }
}

fn decode<'a, T: Deserialize<'a>>(text: &'a str, first_line: usize) -> Parsed<T> {
    serde_json::from_str(text).or_else(|error| {
        let full = error.to_string();
        let cause = full.rsplit_once(" at line ").map_or(full.as_str(), |(cause, _)| cause);
        let slip = slips::in_json(text, &error);
        let cause = slip.as_deref().unwrap_or(cause);
        let message = format!("this is not JSON: {cause} (column {})", error.column());
        refuse(first_line + error.line().saturating_sub(1), message)
    })
}

/// An object's fields with any repeats, which a map would hide.
struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Fields<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}

struct YamlReader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    /// The line and column of each space before a `#` that is not followed by a space.
    hashes: HashSet<(usize, usize)>,
    aliased_size: usize,
}

impl<'a> YamlReader<'a> {
    fn parse(text: &'a str) -> Parsed<Node> {
        let mut hashes = HashSet::new();
        for (index, line) in text.lines().enumerate().filter(|(_, line)| line.contains(" #")) {
            let characters: Vec<char> = line.chars().collect();
            let windows = characters.windows(3).enumerate();
            let touching = windows.filter(|(_, at)| at[..2] == [' ', '#'] && at[2] != ' ');
            hashes.extend(touching.map(|(column, _)| (index + 1, column)));
        }
        let parser = Parser::new_from_str(text);
        let mut yaml = Self { parser, anchors: HashMap::new(), hashes, aliased_size: 0 };
        let mut root = None;
        loop {
            match yaml.next()? {
                (Event::StreamEnd, _) => return root.map_or(refuse(1, "the file is empty"), Ok),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (event, span) if root.is_none() => root = Some(yaml.node(event, span, 0)?),
                (Event::Scalar(text, ..), _) if text.is_empty() => {}
                (_, span) => {
                    let message = "a second YAML document begins here; keep one in each file";
                    return refuse(span.start.line(), message);
                }
            }
        }
    }

    fn next(&mut self) -> Parsed<(Event<'a>, Span)> {
        let next = self.parser.next_event().unwrap_or(Ok((Event::StreamEnd, Span::default())));
        next.or_else(|error| {
            let line = error.marker().line();
            let column = error.marker().col() + 1;
            if error.info().contains("recursion limit") {
                return too_deep(line);
            }
            let advice = "indent with spaces, and put quotes around text that holds `: ` or `{{`, \
                          or that begins with a quote or a symbol";
            refuse(line, format!("this is not YAML: {} (column {column}); {advice}", error.info()))
        })
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Parsed<Node> {
        let line = span.start.line();
        if depth > MAX_DEPTH {
            return too_deep(line);
        }
        let (anchor, content) = match event {
            Event::Alias(anchor) => return self.alias(anchor, line),
            Event::Scalar(text, style, anchor, tag) => {
                let spelling = self.spelling(style, tag.as_deref(), span)?;
                (anchor, NodeContent::Scalar(text.into_owned(), spelling))
            }
            Event::SequenceStart(anchor, _) => (anchor, self.list(depth)?),
            Event::MappingStart(anchor, _) => (anchor, self.map(depth)?),
            _ => return refuse(line, "this is not YAML: a value is missing"),
        };
        let node = Node::new(line, content)?;
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, line: usize) -> Parsed<Node> {
        let Some(node) = self.anchors.get(&anchor) else {
            return refuse(line, "an alias refers to the value that holds it");
        };
        self.aliased_size += node.size;
        if self.aliased_size > MAX_EXPANDED_SIZE {
            return too_large(line);
        }
        Ok(Node { line, ..node.clone() })
    }

    fn spelling(&self, style: ScalarStyle, tag: Option<&Tag>, span: Span) -> Parsed<Spelling> {
        match tag {
            Some(tag) if !tag.is_yaml_core_schema() => refuse(
                span.start.line(),
                "YAML reads a leading `!` as a tag; put the text in quotes",
            ),
            Some(tag) if tag.suffix == "str" => Ok(Spelling::Quoted),
            _ if style != ScalarStyle::Plain => Ok(Spelling::Quoted),
            _ if self.hashes.contains(&(span.end.line(), span.end.col())) => {
                Ok(Spelling::PlainBeforeHash)
            }
            _ => Ok(Spelling::Plain),
        }
    }

    fn list(&mut self, depth: usize) -> Parsed<NodeContent> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(NodeContent::List(items)),
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Parsed<NodeContent> {
        let mut fields = Vec::new();
        let mut merged = Vec::new();
        loop {
            let (key, style, line) = match self.next()? {
                (Event::MappingEnd, _) => break,
                (Event::Scalar(key, style, ..), span) => (key, style, span.start.line()),
                (_, span) => {
                    let message = "a key must be text; put quotes around a value that begins \
                                   with `{{`";
                    return refuse(span.start.line(), message);
                }
            };
            let (event, span) = self.next()?;
            let value = Node { line, ..self.node(event, span, depth + 1)? };
            match &*value.content {
                _ if key != "<<" || style != ScalarStyle::Plain => {
                    fields.push((key.into_owned(), value));
                }
                NodeContent::List(sources) => merged.extend(sources.iter().cloned()),
                _ => merged.push(value),
            }
        }
        let mut given: HashSet<String> = fields.iter().map(|(key, _)| key.clone()).collect();
        for source in merged {
            let NodeContent::Map(inherited) = &*source.content else {
                return refuse(source.line, "`<<` takes a map, or a list of maps");
            };
            fields.extend(inherited.iter().filter(|(key, _)| given.insert(key.clone())).cloned());
        }
        Ok(NodeContent::Map(fields))
    }
}
