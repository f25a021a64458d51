//! Writes out a scenario's short forms: steps that are a sentence, missing ids, and `use`.

use std::path::{Path, PathBuf};

use super::document::{self, LARGEST_FILE, MAX_EXPANDED_SIZE, Node, NodeContent};
use super::parameters::{self, Filled, Filler};
use super::place::Place;
use super::problems::{Findings, Severity, Source, inside};
use super::template::TextMap;
use crate::support::files;
use crate::support::redact::{REDACTED, Redactor};

const MOST_INCLUSIONS: usize = 500;
/// The fields that a step may have beside `use`.
const FIELDS_OF_USE: [&str; 6] = ["id", "use", "with", "as", "skip", "assertions"];

/// A scenario's document, with nothing left to write out.
pub(super) struct Expanded {
    pub root: Node,
    pub inclusions: Vec<Inclusion>,
    /// The name and the text of each value that was on offer.
    pub offered: Vec<(String, String)>,
    /// The names of those that were used.
    pub used: Vec<String>,
}

/// A file that a step names in `use`.
#[derive(Debug, Clone)]
pub(crate) struct Inclusion {
    pub file: PathBuf,
    pub has_values: bool,
}

/// `file` is named in problems, and the paths in the document are relative to `folder`.
pub(super) fn expand(
    root: &Node,
    file: &Path,
    folder: &Path,
    values: &TextMap,
    findings: &mut Findings,
) -> Expanded {
    let mut expander = Expander {
        findings,
        folder,
        open_files: vec![files::resolve(file)],
        inclusions: Vec::new(),
        offered: values.clone().into_iter().collect(),
        filled: Filled::default(),
    };
    let scope = Scope { file, subfolder: Path::new(""), values, id_prefix: "" };
    let root = match root.fields() {
        Some(fields) => expander.scenario(fields, root.line, scope),
        None => root.clone(),
    };
    let Expander { inclusions, offered, filled, .. } = expander;
    if filled.size > MAX_EXPANDED_SIZE {
        let limit = MAX_EXPANDED_SIZE >> 20;
        let message = format!("with every `use` and value written out, it passes {limit} MiB");
        findings.set_line("", root.line);
        findings.mark_unusable("", message);
    }
    Expanded { root, inclusions, offered, used: filled.names }
}

struct Expander<'a> {
    findings: &'a mut Findings,
    folder: &'a Path,
    /// The real paths of the files that are being written out, from the scenario's inwards.
    open_files: Vec<PathBuf>,
    inclusions: Vec<Inclusion>,
    offered: Vec<(String, String)>,
    filled: Filled,
}

/// What applies to the steps of one file.
#[derive(Clone, Copy)]
struct Scope<'a> {
    file: &'a Path,
    /// The way from the scenario's folder to this file's.
    subfolder: &'a Path,
    values: &'a TextMap,
    id_prefix: &'a str,
}

struct FlatStep {
    node: Node,
    source: Source,
    /// The parts that an including step has added, each by its place in this step.
    added: Vec<(String, Source)>,
}

impl Expander<'_> {
    fn scenario(&mut self, fields: &[(String, Node)], line: usize, scope: Scope) -> Node {
        let mut expanded = Vec::new();
        for (key, value) in fields.iter().filter(|(key, _)| key != "cases") {
            let value = match (key.as_str(), value.items()) {
                ("steps" | "cleanup", Some(items)) => {
                    let steps = self.steps(items, key, scope);
                    Node::made(value.line, NodeContent::List(self.locate(steps, key)))
                }
                // A name is shown even if its scenario never runs, and so is never redacted.
                ("name", _) => {
                    let values = &without_secrets(scope.values);
                    self.filler(Scope { values, ..scope }).fill(value)
                }
                _ => self.filler(scope).fill(value),
            };
            expanded.push((key.clone(), value));
        }
        drop_unmet_skip(&mut expanded, fields);
        Node::made(line, NodeContent::Map(expanded))
    }

    /// Notes where each step is written, now that its place in the whole list is known.
    fn locate(&mut self, steps: Vec<FlatStep>, list: &str) -> Vec<Node> {
        let locate = |(index, step): (usize, FlatStep)| {
            let place = inside(list, index);
            for (part, source) in step.added {
                self.findings.set_source(format!("{place}/{part}"), source);
            }
            self.findings.set_source(place, step.source);
            step.node
        };
        steps.into_iter().enumerate().map(locate).collect()
    }

    fn filler<'f>(&'f mut self, scope: Scope<'f>) -> Filler<'f> {
        Filler { values: scope.values, filled: &mut self.filled, limit: MAX_EXPANDED_SIZE }
    }

    fn steps(&mut self, items: &[Node], list: &str, scope: Scope) -> Vec<FlatStep> {
        let mut steps = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let source = Source { file: scope.file.to_owned(), place: inside(list, index) };
            let place = if list == "cleanup" { Place::Cleanup(index) } else { Place::Step(index) };
            let node = self.step(item, place, scope);
            if node.field("use").is_none() {
                steps.push(FlatStep { node, source, added: Vec::new() });
                continue;
            }
            match self.include(&node, &source, scope) {
                Ok(included) => steps.extend(included),
                Err((field, message)) => {
                    let line = node.field(&field).map_or(node.line, |value| value.line);
                    self.findings.add_at(Severity::Malformed, source.inside(field), line, &message);
                    // The other steps may depend on those that are missing.
                    self.findings.give_up_on("steps");
                    self.findings.give_up_on("cleanup");
                }
            }
        }
        steps
    }

    /// Returns the step as a map with an id. What is no step is left for the schema to refuse.
    fn step(&mut self, item: &Node, place: Place, scope: Scope) -> Node {
        let line = item.line;
        let written = match &*item.content {
            NodeContent::Map(fields) => fields.clone(),
            NodeContent::Scalar(..) if !item.is_null() => vec![("goal".to_owned(), item.clone())],
            NodeContent::Scalar(..) | NodeContent::List(_) => return item.clone(),
        };
        let rebase = |(key, value): &(String, Node)| match key.as_str() {
            "files" => (key.clone(), in_subfolder(value, scope.subfolder)),
            _ => (key.clone(), value.clone()),
        };
        let step = Node::made(line, NodeContent::Map(written.iter().map(rebase).collect()));
        let mut fields = self.filler(scope).fill_step(&step);
        drop_unmet_skip(&mut fields, &written);
        let given = fields.iter().find(|(key, _)| key == "id").map(|(_, id)| id.clone());
        let id = given.unwrap_or_else(|| Node::of_text(line, place.default_id()));
        // An id that is no text is left as it is, for the schema to refuse.
        let id = match id.text() {
            Some(text) if !scope.id_prefix.is_empty() => {
                Node::of_text(id.line, format!("{}{text}", scope.id_prefix))
            }
            _ => id,
        };
        with_field(&Node::made(line, NodeContent::Map(fields)), "id", id)
    }

    /// Returns the steps that a step with `use` stands for, or else a field and what is wrong with it.
    fn include(
        &mut self,
        step: &Node,
        source: &Source,
        scope: Scope,
    ) -> Result<Vec<FlatStep>, (String, String)> {
        let at = |field: &'static str| move |message: String| (field.to_owned(), message);
        let mut keys = step.fields().unwrap_or_default().iter().map(|(key, _)| key);
        if let Some(key) = keys.find(|key| !FIELDS_OF_USE.contains(&key.as_str())) {
            let message = format!("a step with `use` takes only: {}", FIELDS_OF_USE.join(", "));
            return Err((key.clone(), message));
        }
        let path = step.field("use").and_then(Node::text);
        let path = path.ok_or_else(|| at("use")("expected the path of a file".into()))?;
        let given = step.field("with").map(parameters::values_of).transpose();
        let given = given.map_err(at("with"))?.unwrap_or_default();
        let relative = scope.subfolder.join(path);
        let file = self.folder.join(&relative);
        self.inclusions.push(Inclusion { file: file.clone(), has_values: !given.is_empty() });
        let items = self.read_steps(&file).map_err(at("use"))?;

        let mut values = scope.values.clone();
        values.extend(given.clone());
        self.offered.extend(given.clone());
        let id_prefix = format!("{}.", step.field("id").and_then(Node::text).unwrap_or_default());
        let subfolder = relative.parent().unwrap_or(Path::new(""));
        let earlier_names = self.filled.names.len();
        self.open_files.push(files::resolve(&file));
        let inner = Scope { file: &file, subfolder, values: &values, id_prefix: &id_prefix };
        let mut steps = self.steps(&items, "steps", inner);
        self.open_files.pop();

        let used = &self.filled.names[earlier_names..];
        if let Some(name) = given.keys().find(|name| !used.contains(name)) {
            let file = file.display();
            return Err(at("with")(format!("no step of {file} takes {{{{{name}}}}} from here")));
        }
        for included in &mut steps {
            included.inherit("as", step, source);
            included.inherit("skip", step, source);
        }
        if let (Some(last), Some(assertions)) = (steps.last_mut(), step.field("assertions")) {
            let more =
                assertions.items().ok_or_else(|| at("assertions")("expected a list".into()))?;
            last.add_assertions(more, &source.inside("assertions"));
        }
        Ok(steps)
    }

    fn read_steps(&mut self, file: &Path) -> Result<Vec<Node>, String> {
        let name = file.display();
        if self.open_files.contains(&files::resolve(file)) {
            return Err(format!("{name} would include itself"));
        }
        if self.inclusions.len() > MOST_INCLUSIONS || self.filled.size > MAX_EXPANDED_SIZE {
            return Err(format!(
                "a scenario can include at most {MOST_INCLUSIONS} files and 16 MiB"
            ));
        }
        let text = files::read_text(file, LARGEST_FILE);
        let text = text.map_err(|error| format!("{error}; give a path from this file's folder"))?;
        let root = document::parse(file, &text).map_err(|error| {
            let source = Source { file: file.to_owned(), place: String::new() };
            self.findings.add_at(Severity::Malformed, source, error.line, &error.message);
            format!("{name} has a mistake")
        })?;
        self.filled.size += root.size;
        let steps = root.field("steps").and_then(Node::items).filter(|items| !items.is_empty());
        steps.map(<[Node]>::to_vec).ok_or_else(|| format!("{name} has no list of `steps`"))
    }
}

impl FlatStep {
    /// Takes a field of the including step, unless this step has its own.
    fn inherit(&mut self, field: &str, including: &Node, source: &Source) {
        if let (None, Some(value)) = (self.node.field(field), including.field(field)) {
            self.node = with_field(&self.node, field, value.clone());
            self.added.push((field.to_owned(), source.inside(field)));
        }
    }

    fn add_assertions(&mut self, more: &[Node], source: &Source) {
        let own = self.node.field("assertions");
        let Some(items) = own.map_or(Some(&[][..]), Node::items) else { return };
        let sources =
            (0..more.len()).map(|it| (inside("assertions", items.len() + it), source.inside(it)));
        self.added.extend(sources);
        let line = own.map_or(self.node.line, |own| own.line);
        let all = Node::made(line, NodeContent::List([items, more].concat()));
        self.node = with_field(&self.node, "assertions", all);
    }
}

fn without_secrets(values: &TextMap) -> TextMap {
    let names = Redactor::default();
    let shown = |(name, text): (&String, &String)| {
        let is_secret = !text.is_empty() && names.is_secret_under(name, text);
        (name.clone(), if is_secret { REDACTED.to_owned() } else { text.clone() })
    };
    values.iter().map(shown).collect()
}

/// Returns a map with this field set. Anything but a map stays as it is.
fn with_field(map: &Node, name: &str, value: Node) -> Node {
    let Some(fields) = map.fields() else { return map.clone() };
    let others = fields.iter().filter(|(key, _)| key != name).cloned();
    Node::made(map.line, NodeContent::Map(others.chain([(name.to_owned(), value)]).collect()))
}

/// A `skip` whose reason comes from a column skips only the rows that have one.
fn drop_unmet_skip(filled: &mut Vec<(String, Node)>, written: &[(String, Node)]) {
    let is_blank_skip = |(key, value): &(String, Node)| {
        key == "skip" && value.text().is_some_and(|text| text.trim().is_empty())
    };
    if !written.iter().any(is_blank_skip) {
        filled.retain(|field| !is_blank_skip(field));
    }
}

/// Makes the paths of a step's `files` relative to the scenario. One that begins with a placeholder
/// comes from whoever gives the value.
fn in_subfolder(node: &Node, subfolder: &Path) -> Node {
    let content = match &*node.content {
        _ if subfolder.as_os_str().is_empty() || node.is_null() => return node.clone(),
        NodeContent::Scalar(path, _) if path.starts_with("{{") => return node.clone(),
        NodeContent::Scalar(path, how) => {
            NodeContent::Scalar(subfolder.join(path).display().to_string(), *how)
        }
        NodeContent::List(items) => {
            NodeContent::List(items.iter().map(|item| in_subfolder(item, subfolder)).collect())
        }
        NodeContent::Map(fields) => NodeContent::Map(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), in_subfolder(value, subfolder)))
                .collect(),
        ),
    };
    Node::made(node.line, content)
}
