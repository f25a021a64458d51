//! Turns tree-sitter's syntax tree into a [`Script`].

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{Access, Redirect, Script, SimpleCommand, Word};

const LONGEST_SOURCE: usize = 64 << 10;
/// Recovery from some syntax errors takes quadratic time or worse.
const LONGEST_PARSE: Duration = Duration::from_secs(1);
/// Recovery in a long pipeline is one step, which the time limit cannot interrupt.
const MAX_PIPES: usize = 2000;
const JOINING_KINDS: [&str; 9] =
    ["program", "list", "pipeline", "redirected_statement", "|", "|&", "&&", "||", ";"];

impl Script {
    /// Parses a command line. Text that cannot be parsed gives a script whose `is_plain` is false.
    pub(crate) fn parse(source: &str) -> Self {
        let Some(tree) = syntax_tree(source) else { return Self::default() };
        let root = tree.root_node();
        let is_plain = !root.has_error()
            && !source.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
        let mut reader =
            Reader { source, script: Self { is_plain, ..Self::default() }, last_outer_command: 0 };
        // Recursion could overflow the stack, because the input may nest to any depth.
        let mut pending = vec![(root, false)];
        while let Some((node, in_command)) = pending.pop() {
            let in_command = reader.visit(node, in_command);
            pending.extend(children(node).into_iter().rev().map(|child| (child, in_command)));
        }
        reader.script
    }
}

fn syntax_tree(source: &str) -> Option<Tree> {
    if source.len() > LONGEST_SOURCE || source.matches('|').count() > MAX_PIPES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let started = Instant::now();
    let mut progress = |_: &ParseState| {
        if started.elapsed() < LONGEST_PARSE {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut rest = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut rest, None, Some(options))
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

struct Reader<'a> {
    source: &'a str,
    script: Script,
    /// The last command outside any substitution.
    last_outer_command: usize,
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// Returns whether the node's children are parts of a command.
    fn visit(&mut self, node: Node, in_command: bool) -> bool {
        match node.kind() {
            "command" => self.command(node, in_command),
            "file_redirect" => self.redirect(node),
            "command_substitution" | "process_substitution" => {
                self.script.substitutions.push(self.text(node).to_owned());
                self.script.is_plain = false;
            }
            _ if in_command => {}
            kind if JOINING_KINDS.contains(&kind) => {
                self.check_gaps(node);
                return false;
            }
            _ => {
                self.script.is_plain = false;
                return false;
            }
        }
        true
    }

    fn command(&mut self, node: Node, is_nested: bool) {
        self.check_gaps(node);
        let mut command = SimpleCommand::default();
        for child in children(node) {
            match child.kind() {
                "variable_assignment" => command.assignments.push(self.text(child).to_owned()),
                "file_redirect" => {}
                "herestring_redirect" | "subshell" | "comment" => self.script.is_plain = false,
                _ => command.words.push(Word::from_source(self.text(child))),
            }
        }
        if !is_nested {
            self.last_outer_command = self.script.commands.len();
        }
        self.script.commands.push(command);
    }

    fn redirect(&mut self, node: Node) {
        self.check_gaps(node);
        let operator = children(node).into_iter().find(|child| !child.is_named());
        let operator = operator.map_or("", |operator| self.text(operator));
        let descriptor = node.child_by_field_name("descriptor").map_or("", |node| self.text(node));
        let mut words: Vec<Word> = node
            .children_by_field_name("destination", &mut node.walk())
            .map(|word| Word::from_source(self.text(word)))
            .collect();
        // The grammar takes `-1` in `head -1>x` for a descriptor.
        self.script.is_plain &= !words.is_empty() && matches!(descriptor, "" | "0" | "1" | "2");
        if words.is_empty() {
            return;
        }
        let target = words.remove(0);
        let access = match (operator, target.literal()) {
            (_, Some("/dev/null")) | (">&" | "<&", Some("0" | "1" | "2")) => Access::None,
            ("<", _) => Access::Read,
            _ => Access::Write,
        };
        self.script.redirects.push(Redirect { access, target });
        // In `sort 2>/dev/null -o out`, the grammar treats `-o out` as part of the redirect.
        if let Some(command) = self.script.commands.get_mut(self.last_outer_command) {
            command.words.extend(words);
        }
    }

    /// Checks the text between a node's children. The grammar skips some text that Bash does not,
    /// and splits some words that Bash joins. In both cases the script is not plain.
    fn check_gaps(&mut self, node: Node) {
        let kind = node.kind();
        let spans_lines = matches!(kind, "program" | "list" | "pipeline");
        let source = self.source;
        let between = |from, to| source.get(from..to).unwrap_or("?").replace(" \\\n", " ");
        let is_blank =
            |gap: &str| gap.chars().all(|c| " \t".contains(c) || (c == '\n' && spans_lines));
        let children = children(node);
        let whole = if kind == "program" { 0..source.len() } else { node.byte_range() };
        if let (Some(first), Some(last)) = (children.first(), children.last()) {
            self.script.is_plain &= is_blank(&between(whole.start, first.start_byte()))
                && is_blank(&between(last.end_byte(), whole.end));
        }
        for pair in children.windows(2) {
            let gap = between(pair[0].end_byte(), pair[1].start_byte());
            let has_operator = pair.iter().any(|child| {
                !child.is_named() && self.text(*child).chars().all(|c| "<>&|;".contains(c))
            });
            let starts_redirect = self.text(pair[1]).starts_with(['<', '>', '&']);
            let is_separated = match kind {
                "program" => has_operator || gap.contains('\n'),
                _ => has_operator || starts_redirect || !gap.is_empty(),
            };
            self.script.is_plain &= is_blank(&gap) && is_separated;
        }
    }
}
