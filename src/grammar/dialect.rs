//! Parses and checks a dialect file, which describes a language as data.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::operation::{Operation, Type, check_placeholders};
use super::template;
use super::toolchain::Toolchain;

const VERSION: u32 = 1;
/// Leaves room for literals and variables among a question's 255 options.
const MAX_BUILTINS: usize = 60;
/// Keys of the core's own productions.
const CORE_KEYS: [&str; 7] = ["declare", "return", "end", "else", "spell", "true", "false"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DialectFile {
    #[serde(rename = "version")]
    _version: u32,
    id: String,
    #[serde(default)]
    names: Vec<String>,
    extensions: Vec<String>,
    check: Vec<String>,
    #[serde(default)]
    check_files: BTreeMap<String, String>,
    #[serde(default)]
    run: Vec<String>,
    #[serde(default)]
    folds_constants: bool,
    #[serde(default)]
    reserved: String,
    #[serde(default)]
    modules: String,
    #[serde(default)]
    builtins: Vec<Operation>,
    types: BTreeMap<Type, String>,
    syntax: Syntax,
    #[serde(default)]
    escapes: BTreeMap<char, String>,
    #[serde(default)]
    operations: BTreeMap<String, String>,
    #[serde(default)]
    imports: BTreeMap<String, Vec<String>>,
}

/// The templates for everything but operations. An empty one means that the language has no such
/// construct.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Syntax {
    pub(super) indent: String,
    pub(super) gap: String,
    pub(super) header: String,
    pub(super) import: String,
    pub(super) import_from: String,
    pub(super) prototype: String,
    pub(super) function: String,
    pub(super) procedure: String,
    pub(super) nothing: String,
    pub(super) parameter: String,
    pub(super) call: String,
    pub(super) main: String,
    pub(super) script: String,
    pub(super) statement: String,
    pub(super) variable: String,
    pub(super) declare: String,
    pub(super) assign: String,
    pub(super) mutable: String,
    pub(super) constant: String,
    pub(super) unused: String,
    pub(super) r#return: String,
    pub(super) if_else: String,
    pub(super) empty: String,
    pub(super) text: String,
    pub(super) copy: String,
    pub(super) r#true: String,
    pub(super) r#false: String,
}

/// A template's name, text, default (`None` if it is required), needed and optional placeholders.
type Rule<'a> = (&'a str, &'a mut String, Option<&'a str>, &'a [&'a str], &'a [&'a str]);

impl Syntax {
    /// Fills in the defaults, checks every template, and returns the names that they use.
    fn complete(&mut self) -> Result<Vec<String>, String> {
        let function = self.function.clone();
        let main = self.main.clone();
        let definition = ["name", "parameters", "body"];
        let typed = ["type", "mutability"];
        let rules: [Rule; 24] = [
            ("indent", &mut self.indent, Some("    "), &[], &[]),
            ("gap", &mut self.gap, Some("\n\n"), &[], &[]),
            ("header", &mut self.header, Some(""), &[], &[]),
            ("import", &mut self.import, Some(""), &["name"], &[]),
            ("import_from", &mut self.import_from, Some(""), &["module", "name"], &[]),
            ("prototype", &mut self.prototype, Some(""), &["name"], &["parameters", "type"]),
            ("function", &mut self.function, None, &definition, &["type"]),
            ("procedure", &mut self.procedure, Some(&function), &definition, &["type"]),
            ("nothing", &mut self.nothing, Some(""), &[], &[]),
            ("parameter", &mut self.parameter, Some("{name}"), &["name"], &typed),
            ("call", &mut self.call, Some("{name}({arguments})"), &["name", "arguments"], &[]),
            ("main", &mut self.main, None, &["body"], &[]),
            ("script", &mut self.script, Some(&main), &["body"], &[]),
            ("statement", &mut self.statement, Some("{value}"), &["value"], &[]),
            ("variable", &mut self.variable, Some("{name}"), &["name"], &[]),
            ("declare", &mut self.declare, None, &["name", "value"], &typed),
            ("assign", &mut self.assign, Some("{name} = {value}"), &["name", "value"], &[]),
            ("unused", &mut self.unused, Some(""), &["name"], &[]),
            ("return", &mut self.r#return, Some("return {value}"), &["value"], &[]),
            ("if_else", &mut self.if_else, Some(""), &["0", "body", "else"], &[]),
            ("text", &mut self.text, Some("{value}"), &["value"], &[]),
            ("copy", &mut self.copy, Some("{value}"), &["value"], &[]),
            ("true", &mut self.r#true, Some("true"), &[], &[]),
            ("false", &mut self.r#false, Some("false"), &[], &[]),
        ];
        let mut names = template::names(&format!("{} {}", self.mutable, self.constant));
        for (name, text, default, needed, optional) in rules {
            if text.is_empty() {
                *text = default.ok_or_else(|| format!("`syntax.{name}` is missing"))?.to_owned();
            } else {
                check_placeholders(text, needed, optional)
                    .map_err(|problem| format!("`syntax.{name}` {problem}"))?;
            }
            names.extend(template::names(text));
        }
        Ok(names)
    }
}

#[derive(Debug)]
pub(super) struct Dialect {
    pub(super) id: String,
    pub(super) names: Vec<String>,
    pub(super) extensions: Vec<String>,
    pub(super) toolchain: Toolchain,
    pub(super) run: Vec<String>,
    /// Its compiler evaluates constants, and rejects a divisor or an index that comes out invalid.
    pub(super) folds_constants: bool,
    /// Modules whose members a task may name, as in `math.gcd`.
    pub(super) modules: Vec<String>,
    pub(super) types: BTreeMap<Type, String>,
    pub(super) syntax: Syntax,
    pub(super) escapes: BTreeMap<char, String>,
    pub(super) operations: Vec<Arc<Operation>>,
    reserved: HashSet<String>,
}

impl Dialect {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut file = read(text)?;
        file.check_identity()?;
        let operations = file.operations()?;
        let modules: Vec<String> = file.modules.split_whitespace().map(str::to_owned).collect();
        let templates = operations.iter().map(|it| &it.template).chain(file.types.values());
        let reserved = (file.syntax.complete()?.into_iter())
            .chain(templates.flat_map(|text| template::names(text)))
            .chain(file.reserved.split_whitespace().chain(["main"]).map(str::to_owned))
            .chain(modules.iter().cloned())
            .collect();
        Ok(Self {
            id: file.id,
            names: file.names,
            extensions: file.extensions,
            toolchain: Toolchain { command: file.check, files: file.check_files },
            run: file.run,
            folds_constants: file.folds_constants,
            modules,
            types: file.types,
            syntax: file.syntax,
            escapes: file.escapes,
            operations: operations.into_iter().map(Arc::new).collect(),
            reserved,
        })
    }

    pub(super) fn allows_name(&self, name: &str) -> bool {
        !self.reserved.contains(name)
    }

    /// Returns true if the dialect has the type `any`. It then also allows decimals and negative
    /// indexes.
    pub(super) fn is_dynamic(&self) -> bool {
        self.types.contains_key(&Type::Any)
    }

    pub(super) fn has_else(&self) -> bool {
        !self.syntax.if_else.is_empty()
    }

    pub(super) fn has_packages(&self) -> bool {
        !self.syntax.import_from.is_empty()
    }
}

/// Reads the version first, so that a newer file is reported as newer and not as malformed.
fn read(text: &str) -> Result<DialectFile, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = toml_edit::de::from_str(text).map_err(|error| error.to_string())?;
    if version != VERSION {
        return Err(format!("it has version {version}, and this jev reads version {VERSION}"));
    }
    toml_edit::de::from_str(text).map_err(|error| error.to_string())
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-' | '+'))
}

impl DialectFile {
    fn check_identity(&self) -> Result<(), String> {
        let keys = self.builtins.iter().map(|builtin| &builtin.key);
        let mut words =
            [&self.id].into_iter().chain(&self.names).chain(&self.extensions).chain(keys);
        if let Some(word) = words.find(|word| !is_word(word)) {
            return Err(format!("`{word}` may hold only a-z, 0-9, `_`, `-` and `+`"));
        }
        if self.extensions.is_empty() || self.check.is_empty() {
            return Err("`extensions` and `check` must not be empty".to_owned());
        }
        let is_bare = |name: &&String| Path::new(name).file_name().is_some_and(|it| it == &***name);
        if let Some(name) = self.check_files.keys().find(|name| !is_bare(name)) {
            return Err(format!("`{name}` in `check_files` must be a file name with no folder"));
        }
        for command in self.check.iter().chain(&self.run) {
            check_placeholders(command, &[], &["file"])
                .map_err(|problem| format!("the command `{command}` {problem}"))?;
        }
        if [Type::Int, Type::Text, Type::Bool].iter().any(|ty| !self.types.contains_key(ty)) {
            return Err("`types` must have `int`, `text` and `bool`".to_owned());
        }
        if self.builtins.len() > MAX_BUILTINS {
            return Err(format!("a dialect may have at most {MAX_BUILTINS} builtins"));
        }
        Ok(())
    }

    /// Returns the dialect's own operations, and the standard ones for which it has a template.
    fn operations(&mut self) -> Result<Vec<Operation>, String> {
        #[derive(Deserialize)]
        struct Standard {
            operations: Vec<Operation>,
        }
        let Standard { operations: mut standard } =
            toml_edit::de::from_str(include_str!("operations.toml"))
                .map_err(|it| it.to_string())?;
        for (key, template) in &self.operations {
            find(&mut standard, key)?.template.clone_from(template);
        }
        let has_types = |it: &Operation| it.types().all(|ty| self.types.contains_key(&ty));
        if let Some(builtin) = self.builtins.iter().find(|builtin| !has_types(builtin)) {
            return Err(format!("the builtin `{}` uses a type that `types` lacks", builtin.key));
        }
        standard.retain(|operation| !operation.template.is_empty() && has_types(operation));
        let mut all = std::mem::take(&mut self.builtins);
        all.extend(standard);
        let mut keys = HashSet::from(CORE_KEYS);
        for operation in &all {
            operation.check()?;
            if !keys.insert(&operation.key) {
                return Err(format!("the operation `{}` is defined twice", operation.key));
            }
        }
        for (module, keys) in &self.imports {
            for key in keys {
                find(&mut all, key)?.imports.push(module.clone());
            }
        }
        Ok(all)
    }
}

fn find<'a>(operations: &'a mut [Operation], key: &str) -> Result<&'a mut Operation, String> {
    let found = operations.iter_mut().find(|operation| operation.key == key);
    found.ok_or_else(|| format!("there is no operation `{key}`"))
}
