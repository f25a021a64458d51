//! The files that need special care: those that hold secrets, those that say what the agent may do,
//! and those that other tools execute.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;

use anyhow::{Context, Result};
use globset::GlobSet;

use super::env_files::{is_env_file, is_env_template};
use super::folder::{Workspace, globs, is_dependency_folder};
use super::stamp::{has_reliable_stamp, stamp};
use crate::advice::shell::is_listed;
use crate::harness::config::{SETTINGS_FILE, Settings};
use crate::support::sync::lock;

/// Hook managers, editors and other agents run what these say, outside any sandbox.
const EXECUTED: &str = ".claude .codex .continue .cursor .devcontainer .envrc .gemini .githooks \
    .husky .kiro .lefthook .lefthook.yml .mcp.json .opencode .pi .pre-commit-config.yaml .roo \
    .windsurf .zed .aider.conf.yml lefthook.yml lefthook.yaml lefthook-local.yml opencode.json \
    opencode.jsonc .github/hooks .vscode/launch.json .vscode/mcp.json .vscode/settings.json \
    .vscode/tasks.json";
/// Shells and Git run what these say. They are in the user's home.
const EXECUTED_IN_HOME: &str =
    ".bash_profile .bashrc .config .gitconfig .local/bin .profile .zprofile .zshenv .zshrc";
/// The parts of a Git folder that can name a program.
const EXECUTED_IN_GIT: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];
const MOST_ENTRIES: usize = 500_000;

/// The repository around the workspace, as it was when first needed.
#[derive(Default)]
struct Repository {
    folder: Option<PathBuf>,
    hooks: Option<PathBuf>,
}

/// What a walk of the workspace found.
#[derive(Default)]
pub(crate) struct PathScan {
    pub(crate) env_files: Vec<PathBuf>,
    /// Sensitive files and folders, without the project's env files.
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) executed: BTreeSet<PathBuf>,
    /// The paths that are in `executed` only because another of its paths links to them.
    pub(crate) linked: BTreeSet<PathBuf>,
    pub(crate) git_folders: Vec<PathBuf>,
}

/// The entries of a folder that a scan must look at. The flag is true for a folder.
struct Listing {
    stamp: Vec<u8>,
    entries: Vec<(PathBuf, bool)>,
}

pub(crate) struct SpecialPaths {
    pub(crate) workspace: Workspace,
    pub(crate) user_home: Option<PathBuf>,
    /// Files and folders that no call may change.
    pub(crate) protected: Vec<PathBuf>,
    /// Folders with copies of the workspace's files. They are hidden, or a secret could be read
    /// from its copy.
    pub(crate) copies: Vec<PathBuf>,
    /// The project's files that MCP servers run. Those servers run outside the sandbox.
    servers: Vec<PathBuf>,
    sensitive: GlobSet,
    /// The sensitive patterns that begin at the root of the file system.
    rooted: Vec<PathBuf>,
    repository: OnceLock<Repository>,
    listings: Mutex<HashMap<PathBuf, Listing>>,
}

impl SpecialPaths {
    pub(crate) fn new(settings: &Settings, workspace: &Workspace, jev_home: &Path) -> Result<Self> {
        let user_home = std::env::home_dir().and_then(|home| workspace.locate(home).ok());
        let mut patterns = Vec::new();
        let mut rooted = Vec::new();
        for pattern in &settings.security.sensitive_paths {
            let pattern = pattern.trim_end_matches('/');
            let path = match pattern.strip_prefix("~/") {
                Some(rest) => user_home.clone().unwrap_or_default().join(rest),
                None if pattern.starts_with('/') => pattern.into(),
                None => {
                    patterns.push(format!("**/{pattern}"));
                    continue;
                }
            };
            // A dotfile is often a link, and rules are matched against the place that a path leads
            // to.
            let (base, rest) = split_at_pattern(&path);
            let base = workspace.locate(base)?;
            let escaped = PathBuf::from(globset::escape(&base.to_string_lossy()));
            patterns.push(escaped.join(&rest).to_string_lossy().trim_end_matches('/').to_owned());
            rooted.push(path);
        }
        let patterns = patterns.into_iter().flat_map(|pattern| [format!("{pattern}/**"), pattern]);
        let state = workspace.state_folder();
        let in_home = ["jev.toml", "config.json", "projects"].map(|name| jev_home.join(name));
        let protected = settings_files(settings).into_iter().chain([state.clone()]).chain(in_home);
        let words = settings.mcp.values().flat_map(|it| it.args.iter().chain([&it.command]));
        let servers = words.filter_map(|word| workspace.locate(word).ok());
        Ok(Self {
            servers: servers.filter(|path| workspace.contains(path) && is_program(path)).collect(),
            sensitive: globs(&patterns.collect::<Vec<_>>())
                .context("cannot use sensitive_paths")?,
            protected: protected.map(|path| workspace.locate(path)).collect::<Result<_>>()?,
            copies: vec![state.join("rejected"), state.join("undone"), jev_home.join("projects")],
            workspace: workspace.clone(),
            repository: OnceLock::new(),
            listings: Mutex::default(),
            user_home,
            rooted,
        })
    }

    pub(crate) fn is_sensitive(&self, located: &Path) -> bool {
        // A workspace may itself lie under a folder whose name is on the list.
        let root = self.workspace.root();
        let is_only_by_ancestry = || {
            let inside = located.strip_prefix(root);
            inside.is_ok_and(|it| self.sensitive.is_match(root) && !self.sensitive.is_match(it))
        };
        let is_virtual_env = |it: &Path| it.ends_with(".env") && it.join("pyvenv.cfg").exists();
        self.sensitive.is_match(located)
            && !is_only_by_ancestry()
            && !is_env_template(located)
            && !located.ancestors().any(is_virtual_env)
    }

    /// Returns true if it is an env file of this project, which the project's own programs must
    /// read.
    pub(crate) fn is_own_env(&self, located: &Path) -> bool {
        self.workspace.contains(located) && is_env_file(located)
    }

    pub(crate) fn is_protected(&self, located: &Path) -> bool {
        self.protected.iter().any(|path| lower_case(located).starts_with(lower_case(path)))
    }

    /// Returns true if another tool would run what is written there.
    pub(crate) fn is_executed(&self, located: &Path, scan: &PathScan) -> bool {
        let located = lower_case(located);
        let name = located.strip_prefix(lower_case(self.workspace.root())).unwrap_or(&located);
        name.ancestors().any(|part| part.ends_with(".git") || has_executed_name(part))
            || self.executed_in_home().any(|path| {
                located.starts_with(lower_case(&path)) && !self.workspace.root().starts_with(&path)
            })
            || scan.executed.iter().any(|path| located.starts_with(lower_case(path)))
            || self.repository().hooks.iter().any(|path| located.starts_with(lower_case(path)))
    }

    fn executed_in_home(&self) -> impl Iterator<Item = PathBuf> {
        let homes = self.user_home.iter();
        homes.flat_map(|home| EXECUTED_IN_HOME.split_whitespace().map(|name| home.join(name)))
    }

    /// Returns the usual names of executed files at the top of the workspace, whether or not they
    /// exist.
    pub(crate) fn executed_at_root(&self) -> impl Iterator<Item = PathBuf> {
        EXECUTED.split_whitespace().map(|name| self.workspace.root().join(name))
    }

    /// Walks the workspace, with its ignored files and without its dependencies.
    pub(crate) fn scan(&self) -> PathScan {
        let mut scan = PathScan::default();
        let mut seen = 0;
        let mut folders = vec![self.workspace.root().to_owned()];
        while seen < MOST_ENTRIES
            && let Some(folder) = folders.pop()
        {
            for (path, is_folder) in self.notable_entries(folder) {
                let is_git = path.ends_with(".git");
                seen += 1;
                if is_env_file(&path) {
                    scan.env_files.push(path.clone());
                } else if self.is_sensitive(&path) {
                    scan.hidden.push(path);
                    continue;
                }
                if is_git && is_folder {
                    scan.add_git_folder(path);
                    continue;
                }
                if is_git || has_executed_name(&path) {
                    scan.executed.insert(path.clone());
                }
                if is_folder && !is_dependency_folder(&path) {
                    folders.push(path);
                }
            }
        }
        let Repository { folder, hooks } = self.repository();
        if let Some(folder) = folder.as_ref().filter(|it| !scan.git_folders.contains(it)) {
            scan.add_git_folder(folder.clone());
        }
        let in_home = self
            .executed_in_home()
            .filter(|path| self.workspace.contains(path) && path != self.workspace.root());
        scan.executed.extend(
            in_home.chain(hooks.clone()).chain(self.servers.clone()).filter(|path| path.exists()),
        );
        scan.follow_links(&self.workspace);
        scan
    }

    /// Returns all entries but the ordinary files. A folder is read again only once its list of
    /// names has changed.
    fn notable_entries(&self, folder: PathBuf) -> Vec<(PathBuf, bool)> {
        let now = SystemTime::now();
        let Ok(found) = folder.metadata() else { return Vec::new() };
        let stamp = stamp(&found);
        let mut listings = lock(&self.listings);
        if let Some(known) = listings.get(&folder).filter(|known| known.stamp == stamp) {
            return known.entries.clone();
        }
        let notable = |entry: fs::DirEntry| {
            let path = entry.path();
            let kind = entry.file_type().ok()?;
            let is_notable = !kind.is_file()
                || is_env_file(&path)
                || self.is_sensitive(&path)
                || path.ends_with(".git")
                || has_executed_name(&path);
            is_notable.then_some((path, kind.is_dir()))
        };
        let Ok(all) = fs::read_dir(&folder) else { return Vec::new() };
        let entries: Vec<_> = all.flatten().filter_map(notable).collect();
        if has_reliable_stamp(&found, now) {
            listings.insert(folder, Listing { stamp, entries: entries.clone() });
        }
        entries
    }

    /// Returns the sensitive paths outside the workspace that can be found without walking the
    /// whole disk.
    pub(crate) fn hidden_outside(&self) -> Vec<PathBuf> {
        let beside = self.user_home.as_deref().into_iter().chain(self.workspace.root().parent());
        let mut candidates: Vec<_> = beside.flat_map(|folder| entries(folder, 1)).collect();
        for pattern in &self.rooted {
            let (base, rest) = split_at_pattern(pattern);
            let is_deep = rest.iter().any(|part| part == "**");
            candidates
                .extend(entries(&base, if is_deep { usize::MAX } else { rest.iter().count() }));
        }
        let located = candidates.into_iter().filter_map(|path| path.canonicalize().ok());
        located.filter(|path| self.is_sensitive(path) && !self.is_own_env(path)).collect()
    }

    /// Finds a program outside the workspace. The agent could have written one that is inside it.
    pub(crate) fn system_program(&self, name: &str) -> Option<PathBuf> {
        let is_outside = |path: &Path| !self.workspace.contains(path);
        let mut found = which::which_all_global(name).ok()?;
        found.find(|path| {
            path.is_absolute()
                && is_outside(path)
                && path.canonicalize().is_ok_and(|it| is_outside(&it))
        })
    }

    fn repository(&self) -> &Repository {
        self.repository.get_or_init(|| self.ask_git().unwrap_or_default())
    }

    /// Returns a Git command for the workspace, set to run no other program and to fetch nothing.
    pub(crate) fn git(&self, arguments: &str) -> Option<Command> {
        let mut git = Command::new(self.system_program("git")?);
        git.args(["-c", "safe.directory=*", "-c", "core.fsmonitor=false"])
            .args(arguments.split(' '));
        git.env("GIT_NO_LAZY_FETCH", "1").current_dir(self.workspace.root());
        git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        Some(git)
    }

    fn ask_git(&self) -> Option<Repository> {
        let output = self.git("rev-parse --git-common-dir --git-path hooks")?.output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut paths = text.lines().map(|line| self.workspace.locate(line).ok());
        let folder = paths.next()?;
        let hooks = paths.next()?;
        Some(Repository {
            folder,
            hooks: hooks.filter(|it| !self.workspace.root().starts_with(it)),
        })
    }
}

impl PathScan {
    fn add_git_folder(&mut self, folder: PathBuf) {
        let nested = ["modules", "worktrees"].map(|name| entries(&folder.join(name), 3));
        let nested = nested.into_iter().flatten().filter(|path| path.join("HEAD").is_file());
        for one in nested.chain([folder.clone()]) {
            let parts = EXECUTED_IN_GIT.map(|name| one.join(name));
            self.executed.extend(parts.into_iter().filter(|path| path.symlink_metadata().is_ok()));
        }
        self.git_folders.push(folder);
    }

    /// Adds the targets of links, because a hook is often a link to a script in the project.
    fn follow_links(&mut self, workspace: &Workspace) {
        let near = self.executed.iter().flat_map(|path| entries(path, 1));
        let targets = near.filter(|path| path.is_symlink()).flat_map(|it| it.canonicalize());
        let is_part = |path: &PathBuf| workspace.contains(path) && path != workspace.root();
        self.linked = targets.filter(|it| is_part(it) && !self.executed.contains(it)).collect();
        self.executed.extend(self.linked.clone());
    }
}

/// Returns the files that say what the agent may do.
pub(crate) fn settings_files(settings: &Settings) -> Vec<PathBuf> {
    vec![SETTINGS_FILE.into(), settings.policy.file.clone(), settings.qa_policy()]
}

/// Tells a server's program from its other arguments, such as a database file.
fn is_program(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    path.is_file() && (extension.is_empty() || is_listed("cjs js mjs py rb sh ts", &extension))
}

fn has_executed_name(path: &Path) -> bool {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let own = name(path);
    let parent = path.parent().map(name).unwrap_or_default();
    let is_candidate = own.starts_with(['.', 'l', 'o']) || parent.starts_with('.');
    is_candidate && (is_listed(EXECUTED, &own) || is_listed(EXECUTED, &format!("{parent}/{own}")))
}

/// Paths are compared in lower case, because some file systems ignore case.
fn lower_case(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

/// Splits a path before its first wildcard.
fn split_at_pattern(path: &Path) -> (PathBuf, PathBuf) {
    let is_plain = |part: &OsString| !part.to_string_lossy().contains(['*', '?', '[', '{']);
    let parts = || path.iter().map(OsString::from);
    // A folder that exists may have such a character in its name.
    let existing = path.ancestors().find(|it| it.exists()).map_or(0, |it| it.iter().count());
    let plain = existing + parts().skip(existing).take_while(is_plain).count();
    (parts().take(plain).collect(), parts().skip(plain).collect())
}

/// Returns `top`, and everything up to `depth` levels under it.
fn entries(top: &Path, depth: usize) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(top).standard_filters(false).max_depth(Some(depth)).build();
    walk.flatten().take(MOST_ENTRIES).map(ignore::DirEntry::into_path).collect()
}
