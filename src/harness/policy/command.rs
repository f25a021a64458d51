//! The facts of a shell command, from its parse and from the files that its words name.

use std::path::{Component, Path, PathBuf};

use super::facts::Facts;
use super::programs::{self, base_name};
use crate::advice::shell::{Access, Script, SimpleCommand};
use crate::harness::config::PolicySettings;
use crate::harness::model::{Effect, ToolName};
use crate::harness::workspace::{SpecialPaths, Workspace, glob};

/// How far `sh -c` and `eval` are followed.
const DEEPEST_NESTING: usize = 4;
const MOST_MATCHES: usize = 2_000;
const MOST_SWEPT_FILES: usize = 200_000;
const MOST_FOLDERS: usize = 8;

pub(super) struct CommandInspector<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) special_paths: &'a SpecialPaths,
    pub(super) settings: &'a PolicySettings,
    pub(super) gate_commands: &'a [String],
}

impl CommandInspector<'_> {
    pub(super) fn facts(&self, command: &str, folder: &Path, sandboxed: bool) -> Facts {
        let script = Script::parse(command);
        let mut facts = Facts::new(ToolName::Shell, Effect::Exec);
        facts.sandboxed = sandboxed;
        command.clone_into(&mut facts.command);
        facts.program =
            script.commands.first().and_then(SimpleCommand::program).unwrap_or_default().into();
        facts.outside_root = !self.workspace.contains(folder);
        facts.touches_sensitive = self.special_paths.is_sensitive(folder);
        facts.exposes_secrets = facts.touches_sensitive;

        let is_simple = script.is_plain
            && !script.commands.is_empty()
            && script.redirects.iter().all(|redirect| redirect.access == Access::None);
        let reads = |one: &SimpleCommand| {
            one.is_read_only() || programs::begins_as(one, &self.settings.read_only)
        };
        let tests = |one: &SimpleCommand| programs::is_test(one, &self.settings.tests);
        facts.read_only = script.is_read_only() || is_simple && script.commands.iter().all(reads);
        facts.is_test = is_simple
            && script.commands.iter().any(tests)
            && script.commands.iter().all(|one| tests(one) || reads(one));
        facts.is_test |= folder == self.workspace.root()
            && self.gate_commands.iter().any(|check| check == command);
        self.inspect(&mut facts, &script, &mut vec![folder.to_owned()], 0);
        if script.commands.iter().any(programs::follows_links) {
            let links = self.swept_folders(&facts, folder).into_iter().flat_map(links_under);
            let targets = links.filter_map(|link| self.workspace.locate(link).ok());
            for target in targets.filter(|target| !self.workspace.contains(target)) {
                facts.exposes_secrets |= self.special_paths.is_sensitive(&target);
                facts.touch(self.special_paths, &target);
            }
        }
        if !sandboxed
            && script.commands.iter().any(programs::reads_folders)
            && self.might_sweep_up_secrets(&facts, folder)
        {
            facts.read_only = false;
            facts.is_test = false;
        }
        facts
    }

    /// Returns the folders of the workspace that a recursive command may enter.
    fn swept_folders(&self, facts: &Facts, folder: &Path) -> Vec<PathBuf> {
        let mut folders: Vec<_> = facts.named.iter().filter(|it| it.is_dir()).cloned().collect();
        if folders.is_empty() {
            folders.push(folder.to_owned());
        }
        folders.retain(|folder| self.workspace.contains(folder));
        folders
    }

    fn might_sweep_up_secrets(&self, facts: &Facts, folder: &Path) -> bool {
        let folders = self.swept_folders(facts, folder);
        let files = folders.iter().flat_map(|folder| self.workspace.files_even_ignored(folder));
        files.take(MOST_SWEPT_FILES).any(|file| self.special_paths.is_sensitive(&file))
    }

    /// `folders` holds every place that a relative path might start from.
    fn inspect(
        &self,
        facts: &mut Facts,
        script: &Script,
        folders: &mut Vec<PathBuf>,
        depth: usize,
    ) {
        let mut invocations = Vec::new();
        for command in &script.commands {
            let words: Vec<_> = command.words.iter().map(|word| word.text.as_str()).collect();
            facts.programs.extend(words.first().map(|program| base_name(program).to_owned()));
            let run = programs::invocations(&words);
            facts.changes_git |=
                !command.is_read_only() && run.iter().any(|words| programs::changes_git(words));
            invocations.extend(run.into_iter().map(<[&str]>::to_vec));
        }
        for words in &invocations {
            if let ["cd" | "pushd", rest @ ..] = words.as_slice() {
                let entered = self.destinations(rest.last().unwrap_or(&"~"), folders);
                folders.extend(entered);
                folders.truncate(MOST_FOLDERS);
            }
            facts.destructive |= programs::is_destructive(words);
            let scripts =
                programs::script_operand(words).map(|name| self.destinations(name, folders));
            let scripts = scripts.unwrap_or_default();
            facts.named.extend(scripts.clone());
            let is_own = |path: &PathBuf| self.workspace.contains(path) && path.is_file();
            facts.scripts.extend(scripts.into_iter().filter(is_own));
            if depth < DEEPEST_NESTING
                && let Some(inner) = programs::inner_command(words)
            {
                self.inspect(facts, &Script::parse(&inner), folders, depth + 1);
            }
        }
        facts.destructive |= programs::runs_a_download(&invocations);
        let assigned = script.commands.iter().flat_map(|command| &command.assignments);
        let assigned = assigned.filter_map(|assignment| Some(assignment.split_once('=')?.1));
        let reencodes = invocations.iter().any(|words| programs::reencodes(words));
        let mut unopened: Vec<_> = script.commands.iter().flat_map(programs::unopened).collect();
        for word in script.possible_paths().into_iter().chain(assigned) {
            let mention = unopened.iter().position(|it| *it == word);
            let is_opened = mention.map(|at| unopened.swap_remove(at)).is_none();
            // `@file` is how curl and compilers are given a file.
            for path in self.destinations(word.trim_start_matches('@'), folders) {
                // Most words are not paths. A word whose folder does not exist is skipped.
                let is_near = path
                    .parent()
                    .is_some_and(|parent| parent.exists() && parent.parent().is_some());
                let is_path =
                    word.contains(['/', '.']) && is_near && !word.contains(char::is_whitespace);
                // An app must read its env files, and what it prints of them is redacted.
                let is_secret = if self.special_paths.is_own_env(&path) {
                    reencodes
                } else {
                    self.special_paths.is_sensitive(&path)
                };
                facts.exposes_secrets |= is_opened && is_secret;
                // In the sandbox, `/dev` and `/tmp` belong to the session and not to the machine.
                let is_private = word.starts_with("/dev/") && !word.contains("..")
                    || word.starts_with("/tmp") && path.starts_with("/tmp") && !path.exists();
                if facts.sandboxed && is_private && !is_secret && !self.workspace.contains(&path) {
                    continue;
                }
                if path.exists()
                    || is_path
                    || self.special_paths.is_sensitive(&path)
                    || path.starts_with(self.workspace.state_folder())
                {
                    facts.touch(self.special_paths, &path);
                }
            }
        }
    }

    /// Returns where a word may lead, once `~`, `$HOME` and patterns are expanded.
    fn destinations(&self, word: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
        let home = std::env::home_dir().unwrap_or_default();
        let in_home =
            ["~", "$HOME", "${HOME}"].into_iter().find_map(|mark| word.strip_prefix(mark));
        let path = match in_home {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                home.join(rest.trim_start_matches('/'))
            }
            // Another user's home is assumed to be beside this one.
            Some(rest) if word.starts_with('~') => home.with_file_name("").join(rest),
            _ => word.trim_start_matches("$PWD/").into(),
        };
        let expanded = folders.iter().flat_map(|folder| expand(folder, &path));
        expanded.filter_map(|path| self.workspace.locate(path).ok()).collect()
    }
}

fn links_under(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    let entries = walk.flatten().take(MOST_SWEPT_FILES);
    entries.filter(ignore::DirEntry::path_is_symlink).map(ignore::DirEntry::into_path)
}

/// Returns the files that the shell would expand `path` to, or the path itself if there are none.
fn expand(folder: &Path, path: &Path) -> Vec<PathBuf> {
    let mut found = vec![folder.to_owned()];
    for component in path.components() {
        let text = component.as_os_str().to_string_lossy();
        let is_pattern =
            matches!(component, Component::Normal(_)) && text.contains(['*', '?', '[', '{']);
        if !is_pattern {
            found.iter_mut().for_each(|place| place.push(component));
            continue;
        }
        // Bash has character classes that globs lack; such a pattern may match anything.
        let matcher = if text.contains("[:") {
            None
        } else {
            glob(&text).ok().map(|it| it.compile_matcher())
        };
        let entries =
            found.iter().flat_map(|place| std::fs::read_dir(place).into_iter().flatten().flatten());
        let matches = entries.filter(|entry| {
            let is_hidden = entry.file_name().to_string_lossy().starts_with('.')
                && !text.starts_with(['.', '{']);
            !is_hidden && matcher.as_ref().is_none_or(|matcher| matcher.is_match(entry.file_name()))
        });
        found = matches.map(|entry| entry.path()).take(MOST_MATCHES).collect();
    }
    if found.is_empty() { vec![folder.join(path)] } else { found }
}
