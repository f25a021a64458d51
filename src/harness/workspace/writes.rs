//! Writes a set of files so that all of them change or none does, even if the process is killed.
//!
//! An intent file lists the set before anything is staged, and is marked once everything is staged.
//! The next start completes a marked set and removes an unmarked one. It never replaces a file that
//! has been edited since.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::folder::Workspace;
use crate::harness::text::digest_parts;
use crate::support::files;
use crate::support::hash::sha256;

const VERSION: u32 = 2;

/// One file's old and new text.
#[derive(Debug, Clone)]
pub(crate) struct FileWrite {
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
    /// The digest of what each path held, or null if it did not exist. Version 1 has none.
    #[serde(default)]
    before: Vec<Option<String>>,
}

impl Intent {
    fn of(writes: &[FileWrite]) -> Self {
        Self {
            version: VERSION,
            id: uuid::Uuid::new_v4(),
            all_staged: false,
            paths: writes.iter().map(|write| write.path.clone()).collect(),
            before: writes.iter().map(|write| write.before.as_ref().map(sha256)).collect(),
        }
    }

    /// Returns true if a path holds something other than what the write was to replace.
    fn is_edited(&self, index: usize) -> bool {
        let path = &self.paths[index];
        let modified = |path: &Path| fs::metadata(path).and_then(|found| found.modified()).ok();
        match self.before.get(index) {
            Some(before) => fs::read(path).ok().map(sha256) != *before,
            None => modified(path) > modified(&self.staged(index)),
        }
    }

    fn file(&self, workspace: &Workspace) -> PathBuf {
        workspace.state_folder().join("writes").join(format!("{}.json", self.id))
    }

    fn save(&self, workspace: &Workspace) -> Result<()> {
        let file = self.file(workspace);
        files::write_private(&file, serde_json::to_vec(self)?)?;
        File::options().append(true).open(&file)?.sync_all()?;
        Ok(sync_folder_of(&file)?)
    }

    /// The staged file is beside its target, so that the rename never crosses a file system.
    fn staged(&self, index: usize) -> PathBuf {
        self.paths[index].with_file_name(format!(".jev-{}-{index}", self.id.simple()))
    }

    fn sync_folders(&self) -> std::io::Result<()> {
        let mut paths: Vec<_> = self.paths.iter().collect();
        paths.dedup_by_key(|path| path.parent());
        paths.into_iter().try_for_each(|path| sync_folder_of(path))
    }

    fn remove_leftovers(&self, workspace: &Workspace) {
        for path in (0..self.paths.len()).map(|index| self.staged(index)) {
            let _ = fs::remove_file(path);
        }
        let _ = fs::remove_file(self.file(workspace));
    }
}

/// Locks on some paths, which keep other sessions in the workspace from writing them. The system
/// frees the locks if the process dies.
struct Leases {
    locks: Vec<File>,
}

impl Leases {
    fn take(workspace: &Workspace, paths: &[PathBuf]) -> Result<Self> {
        let folder = workspace.state_folder().join("leases");
        fs::create_dir_all(&folder)?;
        let lock = |path: &PathBuf| {
            let name = folder.join(&digest_parts([path.to_string_lossy()])[..32]);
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

pub(crate) fn apply(workspace: &Workspace, writes: &[FileWrite]) -> Result<()> {
    let mut intent = Intent::of(writes);
    let _leases = Leases::take(workspace, &intent.paths)?;
    let folders = writes.iter().flat_map(|write| write.path.ancestors().skip(1));
    let mut new_folders: Vec<_> = folders.filter(|folder| !folder.exists()).collect();
    let outcome = commit(workspace, &mut intent, writes);
    intent.remove_leftovers(workspace);
    if outcome.is_err() {
        new_folders.sort_by(|left, right| right.cmp(left));
        new_folders.into_iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
    outcome
}

fn commit(workspace: &Workspace, intent: &mut Intent, writes: &[FileWrite]) -> Result<()> {
    let failed = |write: &FileWrite| format!("cannot write {}", workspace.name(&write.path));
    intent.save(workspace)?;
    let ensure_unedited = |intent: &Intent| match (0..writes.len()).find(|at| intent.is_edited(*at))
    {
        Some(at) => bail!("{} changed meanwhile; read it again", workspace.name(&writes[at].path)),
        None => Ok(()),
    };
    ensure_unedited(intent)?;
    for (index, write) in writes.iter().enumerate() {
        stage(&intent.staged(index), write).with_context(|| failed(write))?;
    }
    intent.sync_folders()?;
    intent.all_staged = true;
    intent.save(workspace)?;
    // An editor may have saved one of the files while we waited for the disk.
    ensure_unedited(intent)?;
    for (index, write) in writes.iter().enumerate() {
        if let Err(error) = fs::rename(intent.staged(index), &write.path) {
            writes[..index].iter().try_for_each(undo)?;
            return Err(error).with_context(|| failed(write));
        }
    }
    Ok(intent.sync_folders()?)
}

/// Waits until a write to `path` would get a later second as its time. Python, among others, keeps
/// using its cached copy of a file that has the same size and second.
pub(crate) fn wait_for_new_mtime(path: &Path, size: usize) {
    let replaced = fs::metadata(path).ok().filter(|found| found.len() == size as u64);
    let age = replaced.and_then(|found| found.modified().ok()?.elapsed().ok());
    if let Some(left) = age.and_then(|age| Duration::from_millis(1_020).checked_sub(age)) {
        std::thread::sleep(left);
    }
}

/// Syncs the folder that holds `path`. A file system that cannot sync a folder does not need to.
pub(crate) fn sync_folder_of(path: &Path) -> std::io::Result<()> {
    use std::io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        outcome => outcome,
    }
}

fn stage(staged: &Path, write: &FileWrite) -> std::io::Result<()> {
    staged.parent().map_or(Ok(()), fs::create_dir_all)?;
    if write.path.extension().is_some_and(|extension| extension == "py") {
        wait_for_new_mtime(&write.path, write.after.len());
    }
    let mut file = File::create_new(staged)?;
    if let Ok(existing) = fs::metadata(&write.path) {
        file.set_permissions(existing.permissions())?;
    }
    file.write_all(write.after.as_bytes())?;
    file.sync_all()
}

fn undo(write: &FileWrite) -> Result<()> {
    match &write.before {
        Some(before) => Ok(files::replace(&write.path, before)?),
        None => Ok(fs::remove_file(&write.path)?),
    }
}

/// Completes or removes the writes of killed processes, and returns notices for the user. `around`
/// is passed the function that completes a set, and must call it.
pub(crate) fn recover(
    workspace: &Workspace,
    around: impl Fn(&dyn Fn() -> Result<()>) -> Result<()>,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let intents = fs::read_dir(workspace.state_folder().join("writes"));
    for file in intents.into_iter().flatten().flatten() {
        let intent = files::read_bytes(&file.path(), 1 << 20).ok();
        let intent = intent.and_then(|bytes| serde_json::from_slice::<Intent>(&bytes).ok());
        let Some(intent) = intent else { continue };
        ensure!(
            intent.version <= VERSION,
            "a newer jev left {} unfinished; run that version to complete the write",
            file.path().display()
        );
        // A held lease means that its writer is still alive.
        let Ok(_leases) = Leases::take(workspace, &intent.paths) else { continue };
        let left =
            (0..intent.paths.len()).filter(|at| intent.all_staged && intent.staged(*at).is_file());
        let (edited, untouched): (Vec<_>, Vec<_>) = left.partition(|at| intent.is_edited(*at));
        for at in edited {
            let name = workspace.name(&intent.paths[at]);
            let folder =
                workspace.state_folder().join("rejected").join(intent.id.simple().to_string());
            let copy = folder.join(name.replace(['/', '\\'], "_"));
            files::write_private(&copy, fs::read(intent.staged(at))?)?;
            notes.push(format!(
                "Left {name} as it is: it was edited after a killed run began to write it. That \
                 run's version is in {}.",
                workspace.name(&copy)
            ));
        }
        let complete = || {
            for (at, path) in untouched.iter().map(|at| (*at, &intent.paths[*at])) {
                fs::rename(intent.staged(at), path)
                    .and_then(|()| sync_folder_of(path))
                    .with_context(|| format!("cannot complete the write of {}", path.display()))?;
            }
            Ok(())
        };
        if !untouched.is_empty() {
            around(&complete)?;
        }
        intent.remove_leftovers(workspace);
    }
    Ok(notes)
}

pub(crate) fn unified_diff(before: &str, after: &str) -> String {
    let mut config = similar::TextDiff::configure();
    let diff = config.timeout(Duration::from_millis(200)).diff_lines(before, after);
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

    fn write(workspace: &Workspace, name: &str) -> FileWrite {
        let path = workspace.root().join(name);
        FileWrite { before: fs::read_to_string(&path).ok(), path, after: "new".into() }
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
        let writes = ["a", "b/c", "b"].map(|name| write(&workspace, name));
        assert!(apply(&workspace, &writes).is_err());
        assert_eq!(contents(&workspace), ["a=old"]);
        assert!(!workspace.root().join("b").exists());
    }

    #[test]
    fn a_leased_path_is_refused_until_the_lease_ends() {
        let (_folder, workspace) = workspace();
        let writes = [write(&workspace, "a")];
        let lease = Leases::take(&workspace, &[writes[0].path.clone()]).unwrap();
        assert!(apply(&workspace, &writes).unwrap_err().to_string().contains("another session"));
        drop(lease);
        apply(&workspace, &writes).unwrap();
        assert_eq!(contents(&workspace), ["a=new"]);
    }

    #[test]
    fn a_killed_write_is_completed_only_if_all_of_it_was_staged() {
        for (all_staged, expected) in [(true, &["a=new", "b=new"][..]), (false, &["a=old"])] {
            let (_folder, workspace) = workspace();
            let writes = ["a", "b"].map(|name| write(&workspace, name));
            let intent = Intent { all_staged, ..Intent::of(&writes) };
            intent.save(&workspace).unwrap();
            (0..2).for_each(|index| stage(&intent.staged(index), &writes[index]).unwrap());
            recover(&workspace, |complete| complete()).unwrap();
            assert_eq!(contents(&workspace), expected);
        }
    }
}
