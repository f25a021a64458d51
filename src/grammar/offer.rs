//! Lists the productions that are valid at a slot. One that could not compile is never offered.

use std::sync::Arc;

use super::dialect::Dialect;
use super::operation::{Flow, Operation, Parameter, Restriction, Type};
use super::syntax::{Head, Helper, Node, Source, Variable, numbered_placeholders, terminates};
use super::vocabulary::{Vocabulary, distinct, quoted};

const MAX_BLOCK_DEPTH: usize = 8;
const MAX_EXPRESSION_DEPTH: usize = 5;
const MAX_STATEMENTS: usize = 16;
const COMMON_INTEGERS: [i32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 20, 50, 100, 1000, -1];
const COMMON_TEXTS: [&str; 4] = ["", " ", ", ", "\n"];
const COMMON_NAMES: &str =
    "i j n x y value result total text line item items name number handle answer";

/// A key, a description and what it stands for.
pub(super) type Offer = (String, String, Head);

/// What is in scope in the block that is being written.
pub(super) struct Scope<'a> {
    pub(super) variables: Vec<Variable>,
    /// The block statements around the open block, outermost first.
    pub(super) enclosing: Vec<&'a Node>,
    pub(super) block: &'a [Node],
    pub(super) helper: Option<&'a Helper>,
}

/// The operations, names and literals that one program may use.
pub(super) struct Productions<'a> {
    dialect: &'a Dialect,
    vocabulary: &'a Vocabulary,
    operations: Vec<Arc<Operation>>,
    /// The helpers' names, which a variable must not shadow.
    taken: Vec<String>,
}

impl<'a> Productions<'a> {
    /// Collects the productions for the body of `helper`, or for the main block if it is `None`.
    pub(super) fn new(source: &'a Source, helper: Option<&Helper>, words: &'a Vocabulary) -> Self {
        // Nothing can import the main file.
        let in_package = helper.is_some_and(|helper| helper.module.is_some());
        let peers = source.helpers.iter().enumerate();
        let peers = peers.filter(|(_, peer)| !in_package || peer.module.is_some());
        let calls = peers.map(|(index, peer)| peer.call(index, &source.dialect));
        let named = calls.chain(module_members(&source.dialect, words)).map(Arc::new);
        Self {
            dialect: &source.dialect,
            vocabulary: words,
            operations: named.chain(source.dialect.operations.iter().cloned()).collect(),
            taken: source.helpers.iter().map(|helper| helper.name.clone()).collect(),
        }
    }

    pub(super) fn statements(&self, scope: &Scope) -> Vec<Offer> {
        let result = scope.helper.and_then(|helper| helper.result);
        let is_over = terminates(scope.block);
        let must_return = scope.enclosing.is_empty() && result.is_some() && !is_over;
        let mut offers = Vec::new();
        if !scope.block.is_empty() && !must_return {
            offers.push(offer("end", "The block is complete: add nothing more to it", Head::End));
            let is_open_if = |it: &&Node| it.is_if() && it.blocks.len() == 1;
            if scope.enclosing.last().is_some_and(is_open_if) && self.dialect.has_else() {
                let about = "The block is complete, and an `else` block follows";
                offers.push(offer("else", about, Head::Else));
            }
        }
        if is_over {
            return offers;
        }
        if result.is_some() || (scope.helper.is_some() && !scope.enclosing.is_empty()) {
            offers.push(offer("return", "`return …`: leave the function", Head::Return));
        }
        if scope.block.len() + usize::from(must_return) >= MAX_STATEMENTS {
            offers.retain(|(.., head)| must_return || !matches!(head, Head::Return));
            return offers;
        }
        let has_name = !self.names(scope).is_empty();
        if has_name {
            offers.push(offer("declare", "`… = …`: make a new variable", Head::Declare));
        }
        for variable in scope.variables.iter().filter(|variable| variable.is_assignable) {
            let name = &variable.name;
            let about = format!("`{name} = …`: give it a new value");
            offers.push((format!("set {name}"), about, Head::Assign(variable.clone())));
        }
        let is_loop = |node: &&Node| node.head.operation().is_some_and(|it| it.flow == Flow::Loop);
        let fits = |it: &Operation| {
            (it.result.is_none() || it.is_call)
                && (it.flow != Flow::Jump || scope.enclosing.iter().any(is_loop))
                && (!it.has_block() || scope.enclosing.len() < MAX_BLOCK_DEPTH)
                && (it.binds.is_none() || has_name)
        };
        offers.extend(self.applications(&scope.variables, fits));
        offers
    }

    /// The values that fit `parameter`, `depth` levels inside a statement.
    pub(super) fn values(&self, wanted: &Parameter, seen: &[Variable], depth: usize) -> Vec<Offer> {
        let is_checked = self.dialect.folds_constants
            && matches!(wanted.restriction, Restriction::Divisor | Restriction::Index);
        let is_allowed = |variable: &&Variable| match &wanted.restriction {
            Restriction::Except(name) => *name != variable.name,
            Restriction::Divisor if is_checked => !variable.is_assignable,
            _ => true,
        };
        let variables = seen.iter().rev().filter(|it| wanted.ty.accepts(it.ty)).filter(is_allowed);
        let described = |it: &Variable| {
            (format!("variable {}", it.name), it.ty.noun().to_owned(), Head::Variable(it.clone()))
        };
        let mut offers: Vec<Offer> = variables.map(described).collect();
        if wanted.restriction == Restriction::Variable {
            return offers;
        }
        let fits = |it: &Operation| {
            let has_type = match it.result {
                Some(Type::Any) if !it.is_call && it.imports.is_empty() => wanted.ty == Type::Any,
                result => result.is_some_and(|ty| wanted.ty.accepts(ty)),
            };
            has_type && !is_checked && (depth < MAX_EXPRESSION_DEPTH || it.params.is_empty())
        };
        offers.extend(self.applications(seen, fits));
        offers.extend(self.literals(wanted));
        offers
    }

    pub(super) fn names(&self, scope: &Scope) -> Vec<Offer> {
        let is_free = |name: &String| {
            !self.taken.contains(name) && scope.variables.iter().all(|it| it.name != *name)
        };
        let names = free_names(self.dialect, self.vocabulary).into_iter().filter(is_free);
        names.map(|name| (name.clone(), String::new(), Head::Name(name))).collect()
    }

    /// The operations that `fits` accepts and whose every parameter has a value.
    fn applications(&self, seen: &[Variable], fits: impl Fn(&Operation) -> bool) -> Vec<Offer> {
        let has_value = |wanted: &Parameter| {
            seen.iter().any(|variable| wanted.ty.accepts(variable.ty))
                || (wanted.restriction != Restriction::Variable
                    && Head::simplest(self.dialect, wanted.ty).is_some())
        };
        let valid = self.operations.iter().filter(|it| fits(it) && it.params.iter().all(has_value));
        valid.map(|it| (it.key.clone(), it.description(), Head::Apply(it.clone()))).collect()
    }

    fn literals(&self, wanted: &Parameter) -> Vec<Offer> {
        let Vocabulary { integers, decimals, literals, paths, words, .. } = self.vocabulary;
        let mut offers = Vec::new();
        if wanted.ty.accepts(Type::Bool) {
            offers.extend([true, false].map(|it| offer(&it.to_string(), "", Head::Bool(it))));
        }
        if wanted.ty.accepts(Type::Int) {
            let named = integers.iter().copied().take(20);
            // A range that includes a number of the task ends one past it.
            let past = named.clone().filter_map(|number| number.checked_add(1));
            let all = distinct(named.chain(COMMON_INTEGERS).chain(past)).into_iter();
            let valid = all.filter(|number| match wanted.restriction {
                Restriction::Divisor => *number != 0,
                Restriction::Index => *number >= 0 || self.dialect.is_dynamic(),
                _ => true,
            });
            offers.extend(valid.map(|number| offer(&number.to_string(), "", Head::Int(number))));
            if self.dialect.is_dynamic() {
                let decimals = decimals.iter().take(10);
                offers.extend(decimals.map(|it| offer(it, "", Head::Decimal(it.clone()))));
            }
        }
        if wanted.ty.accepts(Type::Text) {
            offers.push(offer("spell", "Other text, put together from pieces", Head::Spell));
            let whole = literals.iter().chain(paths).take(40).map(String::as_str);
            let texts = whole.chain(COMMON_TEXTS).chain(words.iter().take(40).map(String::as_str));
            offers.extend(texts.map(|text| offer(&quoted(text), "", Head::Text(text.to_owned()))));
        }
        offers
    }
}

fn offer(key: &str, description: &str, head: Head) -> Offer {
    (key.to_owned(), description.to_owned(), head)
}

/// The task's names and some common ones, without those that the language uses.
pub(super) fn free_names(dialect: &Dialect, vocabulary: &Vocabulary) -> Vec<String> {
    let named = vocabulary.names.iter().take(200).map(String::as_str);
    let all = distinct(named.chain(COMMON_NAMES.split(' '))).into_iter();
    all.filter(|name| dialect.allows_name(name)).map(str::to_owned).collect()
}

/// For each `module.member` in the task, offers its value and calls with up to three arguments.
fn module_members(dialect: &Dialect, vocabulary: &Vocabulary) -> Vec<Operation> {
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let members = vocabulary.paths.iter().filter_map(|path| {
        let (module, member) = path.split_once('.')?;
        let is_file = dialect.extensions.iter().any(|extension| extension == member);
        let is_known = dialect.modules.iter().any(|known| known == module);
        (is_known && !is_file && member.split('.').all(is_name)).then_some((path, module))
    });
    let mut operations = Vec::new();
    for (path, module) in members.take(4) {
        let value = Operation {
            key: path.clone(),
            about: "named in the task".to_owned(),
            result: Some(Type::Any),
            template: path.clone(),
            imports: vec![module.to_owned()],
            ..Operation::default()
        };
        operations.extend((0..=3).map(|count| Operation {
            key: format!("{path}/{count}"),
            params:
                (1..=count).map(|n| Parameter::new(format!("argument {n}"), Type::Any)).collect(),
            template: format!("{path}({})", numbered_placeholders(0..count)),
            is_call: true,
            ..value.clone()
        }));
        operations.push(value);
    }
    operations
}
