//! Turns a tree, whole or partial, into a dialect's text.

use std::collections::BTreeSet;

use super::SourceFile;
use super::dialect::Dialect;
use super::operation::{Operation, Type};
use super::syntax::{Head, Helper, Node, Source, Variable, changes, descendants, reads};
use super::template::{self, Placeholder, fill};

/// The precedence of code that never needs parentheses.
const ATOM: u8 = u8::MAX;

impl Source {
    /// The main file, then the package's.
    pub(super) fn files(&self) -> Vec<SourceFile> {
        let mut files = vec![SourceFile::new(&self.file_name, self.file(None))];
        if let Some(package) = &self.package {
            let path =
                |name: &str| format!("{}/{name}.{}", package.name, self.dialect.extensions[0]);
            files.push(SourceFile::new(path("__init__"), ""));
            let modules = package.modules.iter();
            files.extend(modules.map(|name| SourceFile::new(path(name), self.file(Some(name)))));
        }
        files
    }

    /// All the files as one text.
    pub(super) fn listing(&self) -> String {
        match self.files().as_slice() {
            [only] => only.content.clone(),
            files => {
                let filled = files.iter().rev().filter(|file| !file.content.is_empty());
                let titled = filled.map(|file| format!("# {}\n{}", file.path, file.content));
                titled.collect::<Vec<_>>().join("\n")
            }
        }
    }

    fn file(&self, module: Option<&String>) -> String {
        let dialect = &self.dialect;
        let syntax = &self.dialect.syntax;
        let helpers = self.helpers.iter().filter(|helper| helper.module.as_ref() == module);
        let main = if module.is_none() { self.main.as_slice() } else { &[] };
        let bodies = helpers.clone().map(|helper| helper.body.as_slice()).chain([main]);
        let nodes: Vec<&Node> = bodies.flat_map(descendants).collect();

        let modules = nodes.iter().filter_map(|node| node.head.operation());
        let modules: BTreeSet<&String> = modules.flat_map(|operation| &operation.imports).collect();
        let mut imports: Vec<String> =
            modules.into_iter().map(|name| fill(&syntax.import, &[("name", name)])).collect();
        if module.is_none() {
            imports.extend(self.peer_imports(&nodes, None));
        }
        let prototypes = helpers.clone().map(|it| dialect.definition(&syntax.prototype, it, ""));
        let mut parts = vec![syntax.header.clone(), lines(imports), lines(prototypes)];
        parts.extend(helpers.map(|helper| self.function(helper)));
        if module.is_none() {
            let template = if self.helpers.is_empty() { &syntax.script } else { &syntax.main };
            let body = dialect.block(main);
            let body = if template.starts_with("{body}") { body } else { dialect.indent(&body) };
            parts.push(fill(template, &[("body", &body)]));
        }
        parts.retain(|part| !part.is_empty());
        if parts.is_empty() { String::new() } else { parts.join(&syntax.gap) + "\n" }
    }

    pub(super) fn function(&self, helper: &Helper) -> String {
        let syntax = &self.dialect.syntax;
        // Importing when called lets two modules of the package call each other.
        let imports = match &helper.module {
            Some(module) => self.peer_imports(&descendants(&helper.body), Some(module)),
            None => BTreeSet::new(),
        };
        let body = lines(imports.into_iter().chain([self.dialect.block(&helper.body)]));
        let template = if helper.result.is_some() { &syntax.function } else { &syntax.procedure };
        self.dialect.definition(template, helper, &self.dialect.indent(&body))
    }

    /// An import for each helper that these nodes call in another module of the package.
    fn peer_imports(&self, nodes: &[&Node], from: Option<&String>) -> BTreeSet<String> {
        let import = |node: &&Node| {
            let callee = &self.helpers[node.head.operation()?.helper?];
            let module = callee.module.as_ref().filter(|module| Some(*module) != from)?;
            let module = format!("{}.{module}", self.package.as_ref()?.name);
            let values = [("module", module.as_str()), ("name", &callee.name)];
            Some(fill(&self.dialect.syntax.import_from, &values))
        };
        nodes.iter().filter_map(import).collect()
    }
}

fn lines(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

impl Dialect {
    fn indent(&self, code: &str) -> String {
        lines(code.lines().map(|line| format!("{}{line}", self.syntax.indent)))
    }

    fn type_name(&self, ty: Option<Type>) -> &str {
        ty.and_then(|ty| self.types.get(&ty)).unwrap_or(&self.syntax.nothing)
    }

    fn variable(&self, name: &str) -> String {
        fill(&self.syntax.variable, &[("name", name)])
    }

    fn mutability(&self, name: &str, scope: &[Node]) -> &str {
        if changes(scope, name) { &self.syntax.mutable } else { &self.syntax.constant }
    }

    fn definition(&self, template: &str, helper: &Helper, body: &str) -> String {
        let parameter = |it: &Variable| {
            let values = [
                ("name", &*self.variable(&it.name)),
                ("type", self.type_name(Some(it.ty))),
                ("mutability", self.mutability(&it.name, &helper.body)),
            ];
            fill(&self.syntax.parameter, &values)
        };
        let parameters = helper.parameters.iter().map(parameter).collect::<Vec<_>>().join(", ");
        let values = [
            ("name", helper.name.as_str()),
            ("parameters", if parameters.is_empty() { &self.syntax.nothing } else { &parameters }),
            ("type", self.type_name(helper.result)),
            ("body", body),
        ];
        fill(template, &values)
    }

    fn block(&self, nodes: &[Node]) -> String {
        if nodes.is_empty() {
            return self.syntax.empty.clone();
        }
        lines(nodes.iter().enumerate().map(|(at, node)| self.statement(node, &nodes[at + 1..])))
    }

    fn statement(&self, node: &Node, later: &[Node]) -> String {
        let terminated = |code: String| fill(&self.syntax.statement, &[("value", &code)]);
        let value = || node.arguments.last().map(|it| self.expression(it)).unwrap_or_default();
        match &node.head {
            Head::Declare => {
                let name = node.introduces().map(|variable| variable.name).unwrap_or_default();
                let values = [
                    ("name", &*self.expression(&node.arguments[0])),
                    ("type", self.type_name(node.arguments[1].head.ty())),
                    ("mutability", self.mutability(&name, later)),
                    ("value", &value()),
                ];
                lines([terminated(fill(&self.syntax.declare, &values)), self.unused(node, later)])
            }
            Head::Assign(variable) => {
                let values = [("name", &*self.variable(&variable.name)), ("value", &value())];
                terminated(fill(&self.syntax.assign, &values))
            }
            Head::Return => terminated(
                fill(&self.syntax.r#return, &[("value", &value())]).trim_end().to_owned(),
            ),
            Head::Apply(operation) if operation.has_block() => {
                self.block_statement(operation, node)
            }
            Head::Pending(marker) => marker.clone(),
            _ => terminated(self.expression(node)),
        }
    }

    /// Some compilers refuse a variable that nothing reads.
    fn unused(&self, introduction: &Node, scope: &[Node]) -> String {
        match introduction.introduces() {
            Some(Variable { name, .. }) if !reads(scope, &name) => {
                fill(&self.syntax.unused, &[("name", &self.variable(&name))])
            }
            _ => String::new(),
        }
    }

    fn block_statement(&self, operation: &Operation, node: &Node) -> String {
        let template =
            if node.blocks.len() > 1 { &self.syntax.if_else } else { &operation.template };
        let unwritten = [Node::unwritten()];
        let block = |at: usize| node.blocks.get(at).map_or(&unwritten[..], Vec::as_slice);
        let first_value = usize::from(operation.binds.is_some());
        let header_reads_name = template.matches("{name}").count() > 1;
        template::fill_with(template, |gap| match (gap.name, gap.name.parse::<usize>()) {
            (_, Ok(at)) => self.expression(&node.arguments[first_value + at]),
            ("name", _) => self.expression(&node.arguments[0]),
            ("else", _) => self.indent(&self.block(block(1))),
            _ if header_reads_name => self.indent(&self.block(block(0))),
            _ => self.indent(&lines([self.unused(node, block(0)), self.block(block(0))])),
        })
    }

    fn expression(&self, node: &Node) -> String {
        match &node.head {
            Head::Pending(code) | Head::Decimal(code) => code.clone(),
            Head::Int(number) => number.to_string(),
            Head::Text(text) => self.text(text),
            Head::Spell => self.text("…"),
            Head::Bool(true) => self.syntax.r#true.clone(),
            Head::Bool(false) => self.syntax.r#false.clone(),
            Head::Name(name) => self.variable(name),
            Head::Variable(Variable { name, ty: Type::Int | Type::Bool, .. }) => {
                self.variable(name)
            }
            Head::Variable(it) => fill(&self.syntax.copy, &[("value", &self.variable(&it.name))]),
            Head::Apply(operation) => template::fill_with(&operation.template, |gap| {
                let argument = gap.name.parse().ok().and_then(|at: usize| node.arguments.get(at));
                argument.map(|it| self.argument(operation, gap, it)).unwrap_or_default()
            }),
            Head::Declare | Head::Assign(_) | Head::Return | Head::End | Head::Else => {
                String::new()
            }
        }
    }

    fn argument(&self, parent: &Operation, gap: &Placeholder, argument: &Node) -> String {
        if gap.is_enclosed() {
            return self.expression(argument);
        }
        // An operand or a receiver is borrowed, and needs no copy.
        if let Head::Variable(variable) = &argument.head {
            return self.variable(&variable.name);
        }
        let inner = precedence(&argument.head);
        let outer = parent.precedence.unwrap_or(ATOM - 1);
        let code = self.expression(argument);
        if inner > outer || (inner == outer && gap.is_first()) { code } else { format!("({code})") }
    }

    fn text(&self, text: &str) -> String {
        let escaped = |character: char| match (self.escapes.get(&character), character) {
            (Some(escape), _) => escape.clone(),
            (None, '\\' | '"') => format!("\\{character}"),
            (None, '\n') => "\\n".to_owned(),
            (None, '\t') => "\\t".to_owned(),
            (None, _) => character.to_string(),
        };
        let quoted = format!("\"{}\"", text.chars().map(escaped).collect::<String>());
        fill(&self.syntax.text, &[("value", &quoted)])
    }
}

fn precedence(head: &Head) -> u8 {
    match head {
        Head::Int(number) if *number < 0 => 0,
        Head::Decimal(code) if code.starts_with('-') => 0,
        Head::Apply(it) if template::is_compound(&it.template) => it.precedence.unwrap_or(0),
        _ => ATOM,
    }
}
