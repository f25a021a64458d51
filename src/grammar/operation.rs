//! Typed operations: operators, built-in functions, block statements and calls to helpers.

use serde::Deserialize;

use super::template;

/// The types that the core can infer. A dialect declares the ones that it has.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
pub(super) enum Type {
    #[strum(serialize = "number")]
    Int,
    #[strum(serialize = "text")]
    Text,
    #[strum(serialize = "truth value")]
    Bool,
    #[strum(serialize = "list of numbers")]
    IntList,
    #[strum(serialize = "list of texts")]
    TextList,
    #[strum(serialize = "open file")]
    File,
    /// As a parameter it takes every value; as a value it fits every parameter.
    #[strum(serialize = "value of any type")]
    Any,
}

impl Type {
    /// Returns the words that Jev is shown for the type.
    pub(super) fn noun(self) -> &'static str {
        self.into()
    }

    pub(super) fn accepts(self, value: Self) -> bool {
        let pair = [self, value];
        self == value || (pair.contains(&Self::Any) && !pair.contains(&Self::File))
    }
}

/// What an argument must be, beyond its type.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Restriction {
    None,
    /// A variable that the operation changes.
    Variable,
    Divisor,
    Index,
    /// Anything but this variable, which is being assigned.
    Except(String),
}

/// Written as `role: type`, with `variable`, `divisor` or `index` after the type.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Parameter {
    pub(super) role: String,
    pub(super) ty: Type,
    pub(super) restriction: Restriction,
}

impl Parameter {
    pub(super) fn new(role: impl Into<String>, ty: Type) -> Self {
        Self { role: role.into(), ty, restriction: Restriction::None }
    }
}

impl TryFrom<String> for Parameter {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (role, rest) = text.split_once(": ").ok_or("write a parameter as \"role: type\"")?;
        let (ty, restriction) = rest.split_once(' ').unwrap_or((rest, ""));
        let restriction = match restriction {
            "" => Restriction::None,
            "variable" => Restriction::Variable,
            "divisor" => Restriction::Divisor,
            "index" => Restriction::Index,
            other => return Err(format!("`{other}` is not `variable`, `divisor` or `index`")),
        };
        let ty = serde_json::from_value(ty.into()).map_err(|error| error.to_string())?;
        Ok(Self { role: role.to_owned(), ty, restriction })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Flow {
    #[default]
    Straight,
    Loop,
    /// Valid only inside a loop, and the last statement of its block.
    Jump,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Operation {
    pub(super) key: String,
    pub(super) about: String,
    #[serde(default)]
    pub(super) params: Vec<Parameter>,
    /// Without a result, the operation is a statement.
    pub(super) result: Option<Type>,
    /// The type of the variable `{name}` that the block sees.
    pub(super) binds: Option<Type>,
    #[serde(default)]
    pub(super) flow: Flow,
    pub(super) precedence: Option<u8>,
    #[serde(default)]
    pub(super) template: String,
    #[serde(skip)]
    pub(super) imports: Vec<String>,
    /// Its result may be discarded: it is a call, and may have effects.
    #[serde(skip)]
    pub(super) is_call: bool,
    /// Which of the program's own helpers it calls.
    #[serde(skip)]
    pub(super) helper: Option<usize>,
}

impl Operation {
    pub(super) fn has_block(&self) -> bool {
        self.template.contains("{body}")
    }

    pub(super) fn types(&self) -> impl Iterator<Item = Type> {
        self.params.iter().map(|parameter| parameter.ty).chain(self.result).chain(self.binds)
    }

    /// Returns true if either operation could replace the other with the same arguments.
    pub(super) fn has_signature_of(&self, other: &Self) -> bool {
        let is_plain = |it: &Self| it.flow == Flow::Straight && !it.has_block();
        let same =
            |(a, b): (&Parameter, &Parameter)| a.ty == b.ty && a.restriction == b.restriction;
        is_plain(self)
            && is_plain(other)
            && self.result == other.result
            && self.params.len() == other.params.len()
            && self.params.iter().zip(&other.params).all(same)
    }

    /// Describes the operation for Jev: the first line of its code, then what it does.
    pub(super) fn description(&self) -> String {
        let opening = self.template.lines().next().unwrap_or_default();
        format!("`{}`: {}", template::fill_with(opening, |_| "…".to_owned()), self.about)
    }

    /// A template must use each parameter, and nothing that the operation does not have.
    pub(super) fn check(&self) -> Result<(), String> {
        let mut needed: Vec<String> = (0..self.params.len()).map(|n| n.to_string()).collect();
        needed.extend(self.binds.map(|_| "name".to_owned()));
        let opens_block = self.binds.is_some() || self.flow == Flow::Loop || self.key == "if";
        if opens_block || (self.has_block() && self.result.is_none()) {
            needed.push("body".to_owned());
        }
        let needed: Vec<&str> = needed.iter().map(String::as_str).collect();
        check_placeholders(&self.template, &needed, &[])
            .map_err(|problem| format!("the operation `{}` {problem}", self.key))
    }
}

pub(super) fn check_placeholders(
    template: &str,
    needed: &[&str],
    optional: &[&str],
) -> Result<(), String> {
    let used: Vec<&str> = template::placeholders(template).collect();
    if let Some(name) = used.iter().find(|name| !needed.contains(name) && !optional.contains(name))
    {
        return Err(format!("has no `{{{name}}}` to fill"));
    }
    match needed.iter().find(|name| !used.contains(name)) {
        Some(name) => Err(format!("must use `{{{name}}}`")),
        None => Ok(()),
    }
}
