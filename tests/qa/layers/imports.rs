//! What each file of a crate takes from other files and from other crates.

use std::collections::{BTreeMap, BTreeSet};

use super::parse::{Mention, Role, Sources, parse};
use super::scopes::{ItemKind, Resolved};

/// For each file or folder: the others that it imports from, and the names that it takes.
pub type Graph = BTreeMap<String, BTreeMap<String, BTreeSet<String>>>;

/// An `impl` that adds methods to a type which its file does not define.
pub struct ForeignImpl {
    pub file: String,
    pub type_name: String,
}

#[derive(Default)]
pub struct Imports {
    /// Every file but those of tests.
    pub files: BTreeSet<String>,
    /// A name counts for the file that defines it, and not for one that re-exports it.
    pub graph: Graph,
    /// For each file, the first word of each path that leaves the crate.
    pub outside_names: BTreeMap<String, BTreeSet<String>>,
    pub foreign_impls: Vec<ForeignImpl>,
    /// Paths into the crate that led nowhere. In code that compiles, each is a gap in this checker.
    pub unresolved: BTreeSet<String>,
}

impl Imports {
    pub fn of(sources: &Sources) -> Self {
        let (scopes, mentions) = parse(sources);
        let files = scopes.all.iter().map(|scope| scope.file.clone()).collect();
        let mut imports = Self { files, ..Self::default() };
        for Mention { scope, path, role } in mentions {
            let file = &scopes.all[scope].file;
            let mut found = scopes.resolve(scope, &path);
            if let (Role::MacroCall, [name]) = (role, &path[..]) {
                found.extend(scopes.inherited_macro(scope, name));
            }
            if found.is_empty() {
                imports.unresolved.insert(format!("{file}: {}", path.join("::")));
            }
            for resolved in found {
                imports.add(file, resolved, role);
            }
        }
        imports
    }

    fn add(&mut self, user: &str, resolved: Resolved, role: Role) {
        match resolved {
            Resolved::Item { file, name, kind } => {
                // An alias could stand for a type of any file.
                if role == Role::InherentImpl && (file != user || kind == ItemKind::TypeAlias) {
                    let type_name = name.clone();
                    self.foreign_impls.push(ForeignImpl { file: user.to_owned(), type_name });
                }
                if role != Role::ReExport && file != user {
                    let imported = self.graph.entry(user.to_owned()).or_default();
                    imported.entry(file).or_default().insert(name);
                }
            }
            Resolved::Outside(name) => {
                self.outside_names.entry(user.to_owned()).or_default().insert(name);
            }
            Resolved::Module(_) => {}
        }
    }

    /// Lists each import as the file that makes it, the file that it comes from, and its names.
    pub fn edges(&self) -> impl Iterator<Item = (&str, &str, &BTreeSet<String>)> {
        self.graph.iter().flat_map(|(user, imported)| {
            imported.iter().map(move |(file, names)| (user.as_str(), file.as_str(), names))
        })
    }

    /// Lists each folder that has a file in it or below it.
    pub fn folders(&self) -> BTreeSet<&str> {
        let files = self.files.iter();
        files.flat_map(|file| file.match_indices('/').map(|(at, _)| &file[..at])).collect()
    }
}

/// Returns the child of `folder` that is or holds `file`. Both `a.rs` and `a/b.rs` give `a`.
pub fn child_of<'a>(folder: &str, file: &'a str) -> Option<&'a str> {
    let below = file.strip_prefix(folder)?.strip_prefix('/')?;
    below.split(['/', '.']).next()
}

pub fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect::<Vec<_>>().join(", ")
}
