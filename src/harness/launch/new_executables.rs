//! Finds the files that a command has created for another tool to execute. A mount can protect only
//! a path that exists, so a new one is moved away as soon as the command ends.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::advice::shell::is_listed;
use crate::harness::workspace::{PathScan, Workspace};

/// What `git init`, `git clone` and naming an author put in a repository's settings.
const PLAIN_GIT_KEYS: &str = "bare branch email fetch filemode ignorecase logallrefupdates merge \
    name objectformat precomposeunicode remote repositoryformatversion symlinks url";

/// Each path that other tools execute, with its target if it is a link.
pub(crate) struct Executables(BTreeSet<(PathBuf, Option<PathBuf>)>);

impl Executables {
    pub(crate) fn of(scan: &PathScan) -> Self {
        Self(scan.executed.iter().map(|path| (path.clone(), fs::read_link(path).ok())).collect())
    }

    /// Moves the executed paths that were not there before into `kept`, and returns their names.
    pub(crate) fn remove_new(
        &self,
        now: &PathScan,
        workspace: &Workspace,
        kept: &Path,
    ) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (path, _) in Self::of(now).0.difference(&self.0) {
            let is_gone = path.symlink_metadata().is_err();
            if is_gone || now.linked.contains(path) || is_plain_git(path, workspace) {
                continue;
            }
            let name = workspace.name(path);
            let copy = kept.join(name.replace(['/', '\\'], "_"));
            let mut free = (1..).map(|number| copy.with_added_extension(format!("{number}")));
            let copy = free.find(|it| it.symlink_metadata().is_err()).unwrap_or_default();
            fs::create_dir_all(kept)
                .and_then(|()| fs::rename(path, copy))
                .with_context(|| format!("a command created {name}, which cannot be removed"))?;
            names.push(name);
        }
        Ok(names)
    }
}

/// Returns true if it is a part of a new repository that names no program.
fn is_plain_git(path: &Path, workspace: &Workspace) -> bool {
    let text = || path.is_file().then(|| fs::read_to_string(path).ok()).flatten();
    let is_in_git = path.parent().is_some_and(|parent| parent.join("HEAD").exists());
    match path.file_name().and_then(|name| name.to_str()) {
        _ if path.is_symlink() => false,
        Some("hooks") if is_in_git => fs::read_dir(path).is_ok_and(|hooks| {
            hooks.flatten().all(|hook| hook.path().extension().is_some_and(|it| it == "sample"))
        }),
        Some("config") if is_in_git => {
            text().is_some_and(|text| text.lines().all(is_plain_setting))
        }
        Some("commondir") if is_in_git => {
            let is_of_worktree =
                path.ancestors().nth(2).is_some_and(|it| it.ends_with("worktrees"));
            is_of_worktree && text().is_some_and(|text| text.trim() == "../..")
        }
        Some(".git") => text().is_some_and(|text| {
            let target = path.with_file_name(text.trim().trim_start_matches("gitdir: "));
            let own = workspace.root().join(".git");
            workspace.locate(target).is_ok_and(|it| {
                it.parent()
                    .is_some_and(|it| it == own.join("worktrees") || it == own.join("modules"))
            })
        }),
        _ => false,
    }
}

fn is_plain_setting(line: &str) -> bool {
    let line = line.trim();
    // A setting may follow a section's name on the same line.
    let setting =
        if line.starts_with('[') { line.split_once(']').map_or(line, |it| it.1) } else { line };
    let key = setting.split('=').next().unwrap_or_default().trim().to_lowercase();
    key.is_empty() || is_listed(PLAIN_GIT_KEYS, &key)
}
