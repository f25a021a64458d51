//! The names that each module and block declares, and what a path means in each of them.

use std::collections::HashMap;

/// An index into [`Scopes::all`].
pub type ScopeId = usize;

/// The scope of `lib.rs`.
pub const LIBRARY: ScopeId = 0;
/// The name by which the binaries know the library.
const LIBRARY_NAME: &str = "jev_qa";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// A struct, an enum, a union or a trait.
    Type,
    TypeAlias,
    /// A function, a constant or a static.
    Value,
    Macro,
}

pub enum Meaning {
    Item(ItemKind),
    Module(ScopeId),
    /// The path of a `use`.
    Import(Vec<String>),
}

pub struct Declaration {
    pub meaning: Meaning,
    pub is_private: bool,
}

pub struct GlobImport {
    pub path: Vec<String>,
    pub is_private: bool,
}

/// A module, or a block that has items of its own.
#[derive(Default)]
pub struct Scope {
    pub file: String,
    pub parent: Option<ScopeId>,
    pub is_block: bool,
    /// A macro may declare names here that the source does not show.
    pub has_macro_items: bool,
    /// A name can have several meanings: one for each namespace, and one for each `#[cfg]`.
    pub names: HashMap<String, Vec<Declaration>>,
    pub globs: Vec<GlobImport>,
}

/// What a path leads to, once every import on the way has been followed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Resolved {
    Item {
        file: String,
        name: String,
        kind: ItemKind,
    },
    Module(ScopeId),
    /// The first word of a path that leaves the crate. It names another crate or a built-in.
    Outside(String),
}

impl Resolved {
    /// Returns true if `::` can follow it in a path.
    fn has_members(&self) -> bool {
        !matches!(self, Self::Item { kind: ItemKind::Value | ItemKind::Macro, .. })
    }
}

#[derive(Default)]
pub struct Scopes {
    pub all: Vec<Scope>,
}

impl Scopes {
    pub fn add(&mut self, scope: Scope) -> ScopeId {
        self.all.push(scope);
        self.all.len() - 1
    }

    /// Returns nothing if the path enters a module that does not have the name.
    pub fn resolve(&self, scope: ScopeId, path: &[String]) -> Vec<Resolved> {
        Resolver { scopes: self, under_way: Vec::new() }.path(scope, path)
    }

    /// Finds a `macro_rules!` of an enclosing module, which can be called with no import.
    pub fn inherited_macro(&self, scope: ScopeId, name: &str) -> Option<Resolved> {
        let kind = ItemKind::Macro;
        let is_macro = |it: &Declaration| matches!(it.meaning, Meaning::Item(of) if of == kind);
        let mut enclosing = self.ancestors(scope).map(|id| &self.all[id]);
        let owner =
            enclosing.find(|it| it.names.get(name).is_some_and(|all| all.iter().any(is_macro)))?;
        Some(Resolved::Item { file: owner.file.clone(), name: name.to_owned(), kind })
    }

    /// Lists the scope itself first, and the root last.
    fn ancestors(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |id| self.all[*id].parent)
    }

    fn enclosing_modules(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        self.ancestors(scope).filter(|id| !self.all[*id].is_block)
    }
}

struct Resolver<'a> {
    scopes: &'a Scopes,
    /// The look-ups that have not ended. Imports can lead back to one of them.
    under_way: Vec<(ScopeId, String)>,
}

impl Resolver<'_> {
    fn path(&mut self, scope: ScopeId, path: &[String]) -> Vec<Resolved> {
        let (first, rest) = path.split_first().unwrap();
        let mut found = self.first_word(scope, first);
        if !rest.is_empty() {
            found.retain(Resolved::has_members);
        }
        if found.is_empty() {
            return vec![Resolved::Outside(first.clone())];
        }
        for word in rest {
            found.retain(Resolved::has_members);
            found = found.into_iter().flat_map(|owner| self.member(owner, word, scope)).collect();
        }
        found
    }

    fn first_word(&mut self, scope: ScopeId, word: &str) -> Vec<Resolved> {
        let scopes = self.scopes;
        let mut modules = scopes.enclosing_modules(scope);
        let module = match word {
            "crate" => modules.last(),
            "self" => modules.next(),
            "super" => modules.nth(1),
            LIBRARY_NAME => Some(LIBRARY),
            _ => return self.visible_name(scope, word),
        };
        module.map(Resolved::Module).into_iter().collect()
    }

    /// A block sees the names around it, but a module does not.
    fn visible_name(&mut self, scope: ScopeId, name: &str) -> Vec<Resolved> {
        let found = self.name(scope, name, scope);
        let here = &self.scopes.all[scope];
        match here.parent {
            Some(parent) if found.is_empty() && here.is_block => self.visible_name(parent, name),
            _ => found,
        }
    }

    /// A variant or an associated item counts as its type.
    fn member(&mut self, owner: Resolved, word: &str, user: ScopeId) -> Vec<Resolved> {
        let Resolved::Module(module) = owner else { return vec![owner] };
        if word == "super" {
            return self.first_word(module, word);
        }
        let found = self.name(module, word, user);
        let scope = &self.scopes.all[module];
        if found.is_empty() && scope.has_macro_items {
            let file = scope.file.clone();
            return vec![Resolved::Item { file, name: word.to_owned(), kind: ItemKind::Type }];
        }
        found
    }

    /// Returns what `name` means in `scope`, as far as `user` is allowed to see it.
    fn name(&mut self, scope: ScopeId, name: &str, user: ScopeId) -> Vec<Resolved> {
        let scopes = self.scopes;
        let here = &scopes.all[scope];
        let sees_private = scopes.ancestors(user).any(|id| id == scope);
        let look_up = (scope, name.to_owned());
        let follows_imports = !self.under_way.contains(&look_up);
        self.under_way.push(look_up);

        let mut found = Vec::new();
        let declarations = here.names.get(name).into_iter().flatten();
        for declaration in declarations.filter(|it| sees_private || !it.is_private) {
            match &declaration.meaning {
                Meaning::Item(kind) => {
                    let file = here.file.clone();
                    found.push(Resolved::Item { file, name: name.to_owned(), kind: *kind });
                }
                Meaning::Module(module) => found.push(Resolved::Module(*module)),
                Meaning::Import(path) if follows_imports => found.extend(self.path(scope, path)),
                Meaning::Import(_) => {}
            }
        }
        // A declared name hides one that a glob would bring in.
        if found.is_empty() && follows_imports {
            for glob in here.globs.iter().filter(|it| sees_private || !it.is_private) {
                for source in self.path(scope, &glob.path) {
                    if let Resolved::Module(module) = source {
                        found.extend(self.name(module, name, scope));
                    }
                }
            }
        }
        self.under_way.pop();
        found
    }
}
