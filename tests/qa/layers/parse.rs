//! Reads a crate's modules, and notes each name that they declare and each path that they mention.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::buffer::TokenBuffer;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ImplItem, Item, Meta, Stmt, Token, TraitItem, UseTree, Visibility};

use super::scopes::{Declaration, GlobImport, ItemKind, Meaning, Scope, ScopeId, Scopes};
use super::tokens::paths_in;

/// The text of each file, by its path from the package's root, such as `src/lib.rs`.
pub type Sources = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A private `use`, or a path in code.
    Use,
    /// A `pub use`, which only passes a name on.
    ReExport,
    MacroCall,
    /// The type of an `impl` that is not of a trait.
    InherentImpl,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub scope: ScopeId,
    pub path: Vec<String>,
    pub role: Role,
}

/// Reads the library and then the binaries, but no code under `#[cfg(test)]`.
pub fn parse(sources: &Sources) -> (Scopes, BTreeSet<Mention>) {
    let mut parser = Parser {
        sources,
        scopes: Scopes::default(),
        mentions: BTreeSet::new(),
        scope: 0,
        folder: PathBuf::new(),
        variables: Vec::new(),
    };
    let binaries = sources.keys().filter(|file| file.starts_with("src/bin/"));
    for root in std::iter::once("src/lib.rs").chain(binaries.map(String::as_str)) {
        parser.read_file(Path::new(root), None, Path::new(root).with_file_name(""));
    }
    (parser.scopes, parser.mentions)
}

struct Parser<'a> {
    sources: &'a Sources,
    scopes: Scopes,
    mentions: BTreeSet<Mention>,
    scope: ScopeId,
    /// The folder that holds the files of the current module's children.
    folder: PathBuf,
    /// The local variables in reach. They hide items of the same name.
    variables: Vec<String>,
}

impl Parser<'_> {
    fn here(&mut self) -> &mut Scope {
        &mut self.scopes.all[self.scope]
    }

    fn read_file(&mut self, file: &Path, parent: Option<ScopeId>, folder: PathBuf) -> ScopeId {
        let file = file.to_str().unwrap().to_owned();
        let text = self.sources.get(&file).unwrap_or_else(|| panic!("{file} does not exist"));
        let syntax = syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}"));
        let items = if is_test_only(&syntax.attrs) { &[][..] } else { &syntax.items };
        self.read_module(Scope { file, parent, ..Scope::default() }, folder, items)
    }

    fn read_module(&mut self, module: Scope, folder: PathBuf, items: &[Item]) -> ScopeId {
        let outer_folder = std::mem::replace(&mut self.folder, folder);
        let id = self.in_scope(module, |this| items.iter().for_each(|item| this.visit_item(item)));
        self.folder = outer_folder;
        id
    }

    fn in_scope(&mut self, scope: Scope, read: impl FnOnce(&mut Self)) -> ScopeId {
        let id = self.scopes.add(scope);
        let outer = std::mem::replace(&mut self.scope, id);
        read(self);
        self.scope = outer;
        id
    }

    /// Forgets afterwards the variables that `read` meets.
    fn with_own_variables(&mut self, read: impl FnOnce(&mut Self)) {
        let count = self.variables.len();
        read(self);
        self.variables.truncate(count);
    }

    fn declare(&mut self, name: String, meaning: Meaning, visibility: &Visibility) {
        let declaration = Declaration { meaning, is_private: is_private(visibility) };
        self.here().names.entry(name).or_default().push(declaration);
    }

    fn mention(&mut self, path: Vec<String>, role: Role) {
        self.mentions.insert(Mention { scope: self.scope, path, role });
    }

    fn mention_in_code(&mut self, path: Vec<String>) {
        if path.len() > 1 || !self.variables.contains(&path[0]) {
            self.mention(path, Role::Use);
        }
    }

    fn mention_all_in(&mut self, tokens: &TokenBuffer) {
        paths_in(tokens).into_iter().for_each(|path| self.mention_in_code(path));
    }

    fn read_use(&mut self, tree: &UseTree, mut path: Vec<String>, visibility: &Visibility) {
        let role = if is_private(visibility) { Role::Use } else { Role::ReExport };
        let (word, new_name) = match tree {
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
            UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.read_use(&it.tree, path, visibility);
            }
            UseTree::Group(group) => {
                let read = |tree| self.read_use(tree, path.clone(), visibility);
                return group.items.iter().for_each(read);
            }
            UseTree::Glob(_) => {
                self.mention(path.clone(), role);
                let glob = GlobImport { path, is_private: is_private(visibility) };
                return self.here().globs.push(glob);
            }
        };
        if word != "self" {
            path.push(word.to_string());
        }
        let name = new_name.unwrap_or_else(|| path.last().unwrap().clone());
        self.mention(path.clone(), role);
        self.declare(name, Meaning::Import(path), visibility);
    }
}

/// Gives the attributes of a node, if it is one of these variants.
macro_rules! attributes {
    ($node:expr, $kind:ident: $($variant:ident)*) => {
        match $node {
            $($kind::$variant(it) => it.attrs.as_slice(),)*
            _ => &[],
        }
    };
}

impl<'ast> Visit<'ast> for Parser<'_> {
    fn visit_item(&mut self, item: &'ast Item) {
        if is_test_only(attributes!(
            item, Item: Const Enum Fn Impl Macro Mod Static Struct Trait Type Union Use
        )) {
            return;
        }
        if let Some((name, kind, visibility)) = declared_by(item) {
            self.declare(name.to_string(), Meaning::Item(kind), visibility);
        } else if matches!(item, Item::Macro(_)) {
            self.here().has_macro_items = true;
        }
        self.with_own_variables(|this| visit::visit_item(this, item));
    }

    fn visit_item_mod(&mut self, module: &'ast syn::ItemMod) {
        let name = module.ident.to_string();
        let parent = Some(self.scope);
        let own_file = self.here().file.clone();
        let folder = self.folder.join(&name);
        let id = if let Some((_, items)) = &module.content {
            self.read_module(Scope { file: own_file, parent, ..Scope::default() }, folder, items)
        } else if let Some(path) = path_attribute(&module.attrs) {
            let file = Path::new(&own_file).with_file_name(path);
            self.read_file(&file, parent, file.with_file_name(""))
        } else {
            let single = folder.with_extension("rs");
            let is_single = self.sources.contains_key(single.to_str().unwrap());
            self.read_file(&if is_single { single } else { folder.join("mod.rs") }, parent, folder)
        };
        self.declare(name, Meaning::Module(id), &module.vis);
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        self.read_use(&item.tree, Vec::new(), &item.vis);
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        if let (None, syn::Type::Path(own_type)) = (&item.trait_, &*item.self_ty) {
            self.mention(words(&own_type.path), Role::InherentImpl);
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_impl_item(&mut self, item: &'ast ImplItem) {
        if !is_test_only(attributes!(item, ImplItem: Const Fn Macro Type)) {
            self.with_own_variables(|this| visit::visit_impl_item(this, item));
        }
    }

    fn visit_trait_item(&mut self, item: &'ast TraitItem) {
        if !is_test_only(attributes!(item, TraitItem: Const Fn Macro Type)) {
            self.with_own_variables(|this| visit::visit_trait_item(this, item));
        }
    }

    fn visit_field(&mut self, field: &'ast syn::Field) {
        if !is_test_only(&field.attrs) {
            visit::visit_field(self, field);
        }
    }

    fn visit_field_value(&mut self, field: &'ast syn::FieldValue) {
        if !is_test_only(&field.attrs) {
            visit::visit_field_value(self, field);
        }
    }

    fn visit_variant(&mut self, variant: &'ast syn::Variant) {
        if !is_test_only(&variant.attrs) {
            visit::visit_variant(self, variant);
        }
    }

    fn visit_arm(&mut self, arm: &'ast syn::Arm) {
        if !is_test_only(&arm.attrs) {
            self.with_own_variables(|this| visit::visit_arm(this, arm));
        }
    }

    fn visit_block(&mut self, block: &'ast syn::Block) {
        let read = |this: &mut Self| this.with_own_variables(|it| visit::visit_block(it, block));
        if block.stmts.iter().any(|statement| matches!(statement, Stmt::Item(_))) {
            let file = self.here().file.clone();
            let parent = Some(self.scope);
            self.in_scope(Scope { file, parent, is_block: true, ..Scope::default() }, read);
        } else {
            read(self);
        }
    }

    fn visit_stmt(&mut self, statement: &'ast Stmt) {
        let attributes = match statement {
            Stmt::Expr(expression, _) => attributes!(
                expression, Expr: Await Block Call ForLoop If Macro Match MethodCall Return Try While
            ),
            other => attributes!(other, Stmt: Local Macro),
        };
        if !is_test_only(attributes) {
            visit::visit_stmt(self, statement);
        }
    }

    /// Reads the value first, because `let x = x()` calls the item that it then hides.
    fn visit_local(&mut self, local: &'ast syn::Local) {
        local.init.iter().for_each(|value| self.visit_local_init(value));
        self.visit_pat(&local.pat);
    }

    /// A capital letter tells a constant or a unit struct from a new variable.
    fn visit_pat_ident(&mut self, pattern: &'ast syn::PatIdent) {
        let name = pattern.ident.to_string();
        if name.starts_with(char::is_uppercase) {
            self.mention(vec![name], Role::Use);
        } else {
            self.variables.push(name);
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.mention_in_code(words(path));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.mention(words(&call.path), Role::MacroCall);
        self.mention_all_in(&TokenBuffer::new2(call.tokens.clone()));
    }

    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        if let Meta::List(list) = &attribute.meta {
            self.mention_all_in(&TokenBuffer::new2(list.tokens.clone()));
        }
    }

    /// `pub(in path)` imports nothing.
    fn visit_visibility(&mut self, _: &'ast Visibility) {}
}

fn declared_by(item: &Item) -> Option<(&syn::Ident, ItemKind, &Visibility)> {
    Some(match item {
        Item::Struct(it) => (&it.ident, ItemKind::Type, &it.vis),
        Item::Enum(it) => (&it.ident, ItemKind::Type, &it.vis),
        Item::Union(it) => (&it.ident, ItemKind::Type, &it.vis),
        Item::Trait(it) => (&it.ident, ItemKind::Type, &it.vis),
        Item::Type(it) => (&it.ident, ItemKind::TypeAlias, &it.vis),
        Item::Fn(it) => (&it.sig.ident, ItemKind::Value, &it.vis),
        Item::Const(it) => (&it.ident, ItemKind::Value, &it.vis),
        Item::Static(it) => (&it.ident, ItemKind::Value, &it.vis),
        Item::Macro(it) => (it.ident.as_ref()?, ItemKind::Macro, &Visibility::Inherited),
        _ => return None,
    })
}

fn words(path: &syn::Path) -> Vec<String> {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

fn is_private(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Inherited)
}

/// Returns the file of `#[path = "file"]`.
fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    let attribute = attributes.iter().find(|it| it.path().is_ident("path"))?;
    match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(file), .. }) => Some(file.value()),
        _ => None,
    }
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|it| it.path().is_ident("cfg"));
    conditions.any(|it| it.parse_args().is_ok_and(|condition| needs_test(&condition)))
}

/// Returns true if this condition of a `#[cfg]` can hold only in a test build.
fn needs_test(condition: &Meta) -> bool {
    let Meta::List(list) = condition else { return condition.path().is_ident("test") };
    let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap();
    match words(&list.path)[0].as_str() {
        "all" => parts.iter().any(needs_test),
        "any" => parts.iter().all(needs_test),
        _ => false,
    }
}
