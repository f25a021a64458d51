//! Writes a set of files so that all of them change or none does, even if the process is killed.
//!
//! An intent file lists the set before anything is staged, and is marked once everything is. The
//! next start completes a marked set and sweeps away an unmarked one.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::state::digest;
use super::workspace::Workspace;
use crate::support::files;

const VERSION: u32 = 1;

/// One file's old and new text.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    pub(crate) before: Option<String>,
    pub(crate) after: String,
}

#[derive(Serialize, Deserialize)]
struct Intent {
    version: u32,
    id: uuid::Uuid,
    all_staged: bool,
    paths: Vec<PathBuf>,
}

impl Intent {
    fn file(&self, workspace: &Workspace) -> PathBuf {
        workspace.state_folder().join("writes").join(format!("{}.json", self.id))
    }

    fn save(&self, workspace: &Workspace) -> Result<()> {
        Ok(files::write_private(&self.file(workspace), serde_json::to_vec(self)?)?)
    }

    /// Beside its target, so that the rename never crosses a file system.
    fn staged(&self, index: usize) -> PathBuf {
        self.paths[index].with_file_name(format!(".jev-{}-{index}", self.id.simple()))
    }

    fn sweep(&self, workspace: &Workspace) {
        for path in (0..self.paths.len()).map(|index| self.staged(index)) {
            let _ = fs::remove_file(path);
        }
        let _ = fs::remove_file(self.file(workspace));
    }
}

/// The sole right to write some paths, among all sessions in a workspace. The system frees it.
struct Leases {
    locks: Vec<File>,
}

impl Leases {
    fn take(workspace: &Workspace, paths: &[PathBuf]) -> Result<Self> {
        let folder = workspace.state_folder().join("leases");
        fs::create_dir_all(&folder)?;
        let lock = |path: &PathBuf| {
            let name = folder.join(&digest([path.to_string_lossy()])[..32]);
            let file = File::options().append(true).create(true).open(name)?;
            if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
                bail!("another session is writing {}; try again", workspace.name(path));
            }
            Ok(file)
        };
        Ok(Self { locks: paths.iter().map(lock).collect::<Result<_>>()? })
    }
}

impl Drop for Leases {
    // A child that is being started holds a copy of each descriptor, so closing is not enough.
    fn drop(&mut self) {
        self.locks.iter().for_each(|file| drop(file.unlock()));
    }
}

pub(crate) fn apply(workspace: &Workspace, changes: &[Change]) -> Result<()> {
    let paths = changes.iter().map(|change| change.path.clone()).collect();
    let mut intent =
        Intent { version: VERSION, id: uuid::Uuid::new_v4(), all_staged: false, paths };
    let _leases = Leases::take(workspace, &intent.paths)?;
    let folders = changes.iter().flat_map(|change| change.path.ancestors().skip(1));
    let mut new_folders: Vec<_> = folders.filter(|folder| !folder.exists()).collect();
    let outcome = commit(workspace, &mut intent, changes);
    intent.sweep(workspace);
    if outcome.is_err() {
        new_folders.sort_by(|left, right| right.cmp(left));
        new_folders.into_iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
    outcome
}

fn commit(workspace: &Workspace, intent: &mut Intent, changes: &[Change]) -> Result<()> {
    let failed = |change: &Change| format!("cannot write {}", workspace.name(&change.path));
    intent.save(workspace)?;
    for (index, change) in changes.iter().enumerate() {
        let is_as_read = fs::read_to_string(&change.path).ok() == change.before;
        ensure!(is_as_read, "{} changed meanwhile; read it again", workspace.name(&change.path));
        stage(&intent.staged(index), change).with_context(|| failed(change))?;
    }
    intent.all_staged = true;
    intent.save(workspace)?;
    for (index, change) in changes.iter().enumerate() {
        if let Err(error) = fs::rename(intent.staged(index), &change.path) {
            changes[..index].iter().try_for_each(undo)?;
            return Err(error).with_context(|| failed(change));
        }
    }
    Ok(())
}

fn stage(staged: &Path, change: &Change) -> std::io::Result<()> {
    staged.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = File::create_new(staged)?;
    if let Ok(existing) = fs::metadata(&change.path) {
        file.set_permissions(existing.permissions())?;
    }
    file.write_all(change.after.as_bytes())
}

fn undo(change: &Change) -> Result<()> {
    match &change.before {
        Some(before) => Ok(files::replace(&change.path, before)?),
        None => Ok(fs::remove_file(&change.path)?),
    }
}

/// Settles the writes of processes that were killed.
pub(crate) fn recover(workspace: &Workspace) -> Result<()> {
    let intents = fs::read_dir(workspace.state_folder().join("writes"));
    for file in intents.into_iter().flatten().flatten() {
        let intent = files::read_bytes(&file.path(), 1 << 20).ok();
        let intent = intent.and_then(|bytes| serde_json::from_slice::<Intent>(&bytes).ok());
        let Some(intent) = intent else { continue };
        ensure!(
            intent.version == VERSION,
            "a newer jev left {} unfinished; run that one",
            file.path().display()
        );
        // A held lease means that its writer is still alive.
        let Ok(_leases) = Leases::take(workspace, &intent.paths) else { continue };
        for (index, path) in intent.paths.iter().enumerate() {
            if intent.all_staged && intent.staged(index).is_file() {
                fs::rename(intent.staged(index), path)
                    .with_context(|| format!("cannot complete the write of {}", path.display()))?;
            }
        }
        intent.sweep(workspace);
    }
    Ok(())
}

pub(crate) fn unified_diff(before: &str, after: &str) -> String {
    let mut config = similar::TextDiff::configure();
    let diff = config.timeout(std::time::Duration::from_millis(200)).diff_lines(before, after);
    diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workspace() -> (tempfile::TempDir, Workspace) {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::new(folder.path().canonicalize().unwrap(), false);
        fs::write(workspace.root().join("a"), "old").unwrap();
        (folder, workspace)
    }

    fn change(workspace: &Workspace, name: &str) -> Change {
        let path = workspace.root().join(name);
        Change { before: fs::read_to_string(&path).ok(), path, after: "new".into() }
    }

    fn contents(workspace: &Workspace) -> Vec<String> {
        let show = |path: PathBuf| {
            format!("{}={}", workspace.name(&path), fs::read_to_string(&path).unwrap())
        };
        workspace.files(workspace.root()).map(show).collect()
    }

    #[test]
    fn a_failed_rename_puts_the_earlier_files_back() {
        let (_folder, workspace) = workspace();
        let changes = ["a", "b/c", "b"].map(|name| change(&workspace, name));
        assert!(apply(&workspace, &changes).is_err());
        assert_eq!(contents(&workspace), ["a=old"]);
        assert!(!workspace.root().join("b").exists());
    }

    #[test]
    fn a_leased_path_is_refused_until_the_lease_ends() {
        let (_folder, workspace) = workspace();
        let changes = [change(&workspace, "a")];
        let lease = Leases::take(&workspace, &[changes[0].path.clone()]).unwrap();
        assert!(apply(&workspace, &changes).unwrap_err().to_string().contains("another session"));
        drop(lease);
        apply(&workspace, &changes).unwrap();
        assert_eq!(contents(&workspace), ["a=new"]);
    }

    #[test]
    fn a_killed_write_is_completed_only_if_all_of_it_was_staged() {
        for (all_staged, expected) in [(true, &["a=new", "b=new"][..]), (false, &["a=old"])] {
            let (_folder, workspace) = workspace();
            let changes = ["a", "b"].map(|name| change(&workspace, name));
            let paths = changes.iter().map(|change| change.path.clone()).collect();
            let intent = Intent { version: VERSION, id: uuid::Uuid::new_v4(), all_staged, paths };
            intent.save(&workspace).unwrap();
            (0..2).for_each(|index| stage(&intent.staged(index), &changes[index]).unwrap());
            recover(&workspace).unwrap();
            assert_eq!(contents(&workspace), expected);
        }
    }
}
