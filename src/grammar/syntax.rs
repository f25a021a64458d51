//! The tree that Jev's choices build. It is the same for every dialect.

use std::sync::Arc;

use super::dialect::Dialect;
use super::operation::{Flow, Operation, Parameter, Restriction, Type};
use super::template;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) ty: Type,
    /// False for a loop's variable.
    pub(super) is_assignable: bool,
}

/// One production, without its children.
#[derive(Debug, Clone)]
pub(super) enum Head {
    /// An open slot, shown as this marker.
    Pending(String),
    Int(i32),
    Decimal(String),
    Text(String),
    /// Text that is yet to be spelled from pieces.
    Spell,
    Bool(bool),
    Variable(Variable),
    /// The name of a new variable.
    Name(String),
    /// Its arguments are a name and a value.
    Declare,
    Assign(Variable),
    Return,
    /// If the operation binds a variable, the first argument is its name.
    Apply(Arc<Operation>),
    End,
    Else,
}

impl Head {
    /// Returns a value of this type that needs no variable and no argument.
    pub(super) fn simplest(dialect: &Dialect, ty: Type) -> Option<Self> {
        match ty {
            Type::Int | Type::Any => Some(Self::Int(0)),
            Type::Text => Some(Self::Text(String::new())),
            Type::Bool => Some(Self::Bool(false)),
            _ => {
                let is_constant =
                    |it: &&Arc<Operation>| it.params.is_empty() && it.result == Some(ty);
                dialect.operations.iter().find(is_constant).cloned().map(Self::Apply)
            }
        }
    }

    pub(super) fn ty(&self) -> Option<Type> {
        match self {
            Self::Int(_) | Self::Decimal(_) => Some(Type::Int),
            Self::Text(_) | Self::Spell => Some(Type::Text),
            Self::Bool(_) => Some(Type::Bool),
            Self::Variable(variable) => Some(variable.ty),
            Self::Apply(operation) => operation.result,
            _ => None,
        }
    }

    pub(super) fn operation(&self) -> Option<&Operation> {
        match self {
            Self::Apply(operation) => Some(operation),
            _ => None,
        }
    }
}

/// A production that Jev rated below the one it chose.
#[derive(Debug, Clone)]
pub(super) struct RunnerUp {
    pub(super) head: Head,
    /// How far its probability fell short of the winner's.
    pub(super) margin: f64,
}

pub(super) type Block = Vec<Node>;

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub(super) head: Head,
    pub(super) arguments: Vec<Node>,
    /// A block statement's body, and then its `else`.
    pub(super) blocks: Vec<Block>,
    pub(super) runners_up: Vec<RunnerUp>,
}

impl Node {
    pub(super) fn new(head: Head, arguments: Vec<Self>) -> Self {
        Self { head, arguments, blocks: Vec::new(), runners_up: Vec::new() }
    }

    pub(super) fn leaf(head: Head) -> Self {
        Self::new(head, Vec::new())
    }

    /// Returns a placeholder for code that the current question is not about.
    pub(super) fn unwritten() -> Self {
        Self::leaf(Head::Pending("…".to_owned()))
    }

    pub(super) fn is_if(&self) -> bool {
        self.head.operation().is_some_and(|operation| operation.key == "if")
    }

    /// The variable that this statement declares, or binds for its block.
    pub(super) fn introduces(&self) -> Option<Variable> {
        let Head::Name(name) = &self.arguments.first()?.head else { return None };
        let (ty, is_assignable) = match &self.head {
            Head::Apply(operation) => (operation.binds?, false),
            _ => (self.arguments.get(1)?.head.ty()?, true),
        };
        Some(Variable { name: name.clone(), ty, is_assignable })
    }

    /// Finds the node at `place` in the order of [`descendants`]. This node itself is at 0.
    pub(super) fn find_mut(&mut self, place: &mut usize) -> Option<&mut Self> {
        let Some(later) = place.checked_sub(1) else { return Some(self) };
        *place = later;
        let mut children = self.arguments.iter_mut().chain(self.blocks.iter_mut().flatten());
        children.find_map(|child| child.find_mut(place))
    }
}

/// Every node of these statements, parents first.
pub(super) fn descendants(nodes: &[Node]) -> Vec<&Node> {
    let mut all = Vec::new();
    for node in nodes {
        all.push(node);
        all.extend(descendants(&node.arguments));
        all.extend(node.blocks.iter().flat_map(|block| descendants(block)));
    }
    all
}

/// Returns the variables that are visible after these statements. A variable that is declared in a
/// block that holds a file open stays visible after that block.
pub(super) fn declared(block: &[Node]) -> Vec<Variable> {
    let of = |node: &Node| match &node.head {
        Head::Declare => Vec::from_iter(node.introduces()),
        Head::Apply(operation) if operation.binds == Some(Type::File) => {
            node.blocks.iter().flat_map(|block| declared(block)).collect()
        }
        _ => Vec::new(),
    };
    block.iter().flat_map(of).collect()
}

/// Returns true if no code after this block's last statement could run.
pub(super) fn terminates(block: &[Node]) -> bool {
    block.last().is_some_and(|last| match &last.head {
        Head::Return => true,
        Head::Apply(operation) if operation.flow == Flow::Straight => {
            let always_entered = last.blocks.len() == if last.is_if() { 2 } else { 1 };
            always_entered && last.blocks.iter().all(|block| terminates(block))
        }
        Head::Apply(operation) => operation.flow == Flow::Jump,
        _ => false,
    })
}

fn is_variable(node: &Node, name: &str) -> bool {
    matches!(&node.head, Head::Variable(variable) if variable.name == name)
}

pub(super) fn reads(nodes: &[Node], name: &str) -> bool {
    descendants(nodes).into_iter().any(|node| is_variable(node, name))
}

pub(super) fn changes(nodes: &[Node], name: &str) -> bool {
    descendants(nodes).into_iter().any(|node| match &node.head {
        Head::Assign(variable) => variable.name == name,
        Head::Apply(operation) => {
            operation.params.iter().zip(&node.arguments).any(|(it, value)| {
                it.restriction == Restriction::Variable && is_variable(value, name)
            })
        }
        _ => false,
    })
}

/// A function that the program defines.
#[derive(Debug, Clone)]
pub(super) struct Helper {
    pub(super) name: String,
    pub(super) purpose: String,
    pub(super) parameters: Vec<Variable>,
    pub(super) result: Option<Type>,
    /// The package's module that holds it, or none for the main file.
    pub(super) module: Option<String>,
    pub(super) body: Block,
}

impl Helper {
    fn signature(&self) -> String {
        let described = |it: &Variable| format!("{}: {}", it.name, it.ty.noun());
        let parameters: Vec<String> = self.parameters.iter().map(described).collect();
        let result = self.result.map_or("nothing", Type::noun);
        format!("{}({}) returns {result}", self.name, parameters.join(", "))
    }

    pub(super) fn call(&self, index: usize, dialect: &Dialect) -> Operation {
        let arguments = numbered_placeholders(0..self.parameters.len());
        let values = [("name", self.name.as_str()), ("arguments", &arguments)];
        Operation {
            key: format!("call {}", self.name),
            about: self.purpose.clone(),
            params: self.parameters.iter().map(|it| Parameter::new(&it.name, it.ty)).collect(),
            result: self.result,
            template: template::fill(&dialect.syntax.call, &values),
            is_call: true,
            helper: Some(index),
            ..Operation::default()
        }
    }
}

pub(super) fn numbered_placeholders(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|number| format!("{{{number}}}")).collect::<Vec<_>>().join(", ")
}

#[derive(Debug, Clone)]
pub(super) struct Package {
    pub(super) name: String,
    pub(super) modules: Vec<String>,
}

/// A whole program.
#[derive(Debug, Clone)]
pub(super) struct Source {
    pub(super) dialect: Arc<Dialect>,
    /// The main file's name, with no folder.
    pub(super) file_name: String,
    pub(super) package: Option<Package>,
    pub(super) helpers: Vec<Helper>,
    pub(super) main: Block,
}

impl Source {
    /// Each helper's signature and purpose.
    pub(super) fn summary(&self) -> serde_json::Value {
        self.helpers
            .iter()
            .map(|it| format!("{}. Its job: {}", it.signature(), it.purpose))
            .collect()
    }

    /// The helpers' bodies, then the main block.
    pub(super) fn bodies(&self) -> impl Iterator<Item = &Block> {
        self.helpers.iter().map(|helper| &helper.body).chain([&self.main])
    }

    /// Returns the body of helper `unit`, or the main block if `unit` is past the last helper.
    pub(super) fn body_mut(&mut self, unit: usize) -> &mut Block {
        self.helpers.get_mut(unit).map_or(&mut self.main, |helper| &mut helper.body)
    }
}
