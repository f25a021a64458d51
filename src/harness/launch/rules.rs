//! What a command in the sandbox may do with each path, on any system.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::harness::config::SandboxSettings;
use crate::harness::workspace::{PathScan, SpecialPaths};

/// Each build tool with the caches that it needs, under the user's home. None holds a program
/// that is on `PATH`.
const CACHES: [(&str, &str); 13] = [
    ("cargo", ".cargo/registry .cargo/git"),
    ("npm", ".npm/_cacache .npm/_logs"),
    ("pnpm", ".local/share/pnpm/store .cache/pnpm"),
    ("yarn", ".cache/yarn .yarn/berry/cache"),
    ("bun", ".bun/install/cache"),
    ("deno", ".cache/deno"),
    ("pip", ".cache/pip"),
    ("uv", ".cache/uv"),
    ("go", ".cache/go-build go/pkg/mod"),
    ("mvn", ".m2/repository"),
    ("gradle", ".gradle/caches .gradle/daemon .gradle/native .gradle/wrapper"),
    ("ccache", ".cache/ccache"),
    ("sccache", ".cache/sccache"),
];
const CACHE_VARIABLES: [&str; 5] =
    ["CARGO_TARGET_DIR", "GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR"];

/// If a path has two rules, the greater one applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Write,
    Read,
    Hidden,
}

/// A path with no rule at or above it can be read. A folder comes before what is in it.
#[derive(Debug, Default)]
pub(super) struct Rules(pub(super) BTreeMap<PathBuf, Access>);

impl Rules {
    pub(super) fn new(
        special_paths: &SpecialPaths,
        settings: &SandboxSettings,
        scan: &PathScan,
        writes_git: bool,
    ) -> Self {
        let mut rules = Self::default();
        let root = special_paths.workspace.root();
        let home = special_paths.user_home.as_deref().unwrap_or(root);
        let listed = settings.writable.iter().map(|name| match name.strip_prefix("~/") {
            Some(rest) => home.join(rest),
            None => root.join(name),
        });
        // A command could replace a folder inside the workspace with a link to anywhere.
        let is_inside =
            |path: &PathBuf| path.starts_with(root) && !path.iter().any(|it| it == "..");
        let outside =
            caches(special_paths).into_iter().chain(listed).filter(|path| !is_inside(path));
        rules.add(Access::Write, outside.chain([root.to_owned()]));
        rules.add(if writes_git { Access::Write } else { Access::Read }, scan.git_folders.clone());
        rules.add(Access::Read, scan.executed.iter().chain(&special_paths.protected).cloned());
        let hidden = special_paths.hidden_outside().into_iter().chain(scan.hidden.clone());
        let hidden = hidden.chain(special_paths.copies.clone());
        rules.add(Access::Hidden, hidden.filter(|path| !root.starts_with(path)));
        rules
    }

    /// Adds a rule for the place that each path leads to, if that exists.
    pub(super) fn add(&mut self, access: Access, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths.into_iter().filter_map(|path| path.canonicalize().ok()) {
            let rule = self.0.entry(path).or_insert(access);
            *rule = access.max(*rule);
        }
    }

    /// Makes paths read-only even if they do not exist, for a system that can enforce that.
    pub(super) fn protect(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        paths.into_iter().for_each(|path| _ = self.0.entry(path).or_insert(Access::Read));
    }

    /// Makes paths readable that no rule covers yet.
    pub(super) fn show(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            if self.at(&path).is_none() {
                self.0.insert(path, Access::Read);
            }
        }
    }

    /// Returns the nearest rule at or above `path`.
    pub(super) fn at(&self, path: &Path) -> Option<Access> {
        path.ancestors().find_map(|above| self.0.get(above).copied())
    }

    /// Returns the writable folders above each restricted path. Renaming one would remove the
    /// restriction.
    pub(super) fn fixed_folders(&self) -> Vec<&Path> {
        let restricted = self.0.iter().filter(|(_, access)| **access != Access::Write);
        let above = restricted.flat_map(|(path, _)| path.ancestors().skip(1));
        above.filter(|folder| self.at(folder) == Some(Access::Write)).collect()
    }
}

/// Returns the build caches. A tool in the sandbox cannot create its cache, so those of installed
/// tools are created here.
fn caches(special_paths: &SpecialPaths) -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let Some(home) = &special_paths.user_home else { return Vec::new() };
    let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let bases = [
        (".cache", variable("XDG_CACHE_HOME").unwrap_or(home.join(usual))),
        (".cargo", variable("CARGO_HOME").unwrap_or(home.join(".cargo"))),
        ("", home.clone()),
    ];
    let place = |name: &str| {
        bases
            .iter()
            .find_map(|(start, base)| Some(base.join(Path::new(name).strip_prefix(start).ok()?)))
    };
    let mut found: Vec<_> = CACHE_VARIABLES.into_iter().filter_map(variable).collect();
    found.iter().for_each(|folder| drop(std::fs::create_dir_all(folder)));
    for (program, names) in CACHES {
        let folders: Vec<_> = names.split(' ').filter_map(place).collect();
        if !folders.iter().all(|folder| folder.exists()) && which::which_global(program).is_ok() {
            folders.iter().for_each(|folder| drop(std::fs::create_dir_all(folder)));
        }
        found.extend(folders);
    }
    found.extend(place(".cargo/.package-cache"));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_writable_folders_above_a_restriction_are_fixed() {
        let listed =
            [("/w", Access::Write), ("/w/a/b/key", Access::Hidden), ("/h/.ssh", Access::Hidden)];
        let mut rules = Rules(listed.map(|(path, access)| (path.into(), access)).into());
        assert_eq!(rules.fixed_folders(), ["/w/a/b", "/w/a", "/w"].map(Path::new));
        rules.show(["/w/a".into(), "/h/.ssh/id".into(), "/h".into()]);
        let found = ["/w/a", "/h/.ssh/id", "/h/x"].map(|path| rules.at(Path::new(path)));
        assert_eq!(found, [Access::Write, Access::Hidden, Access::Read].map(Some));
    }
}
