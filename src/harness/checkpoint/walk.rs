//! Which files a checkpoint covers: all but dependencies, build output and large ignored folders.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use crate::harness::workspace::{is_build_folder, is_dependency_folder};

const MOST_FILES: usize = 500_000;
/// An ignored folder is covered while it stays within both of these.
const MOST_IGNORED_FILES: usize = 2_000;
const MOST_IGNORED_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub(super) struct FoundFile {
    pub(super) path: PathBuf,
    pub(super) metadata: Metadata,
    pub(super) is_ignored: bool,
}

#[derive(Default)]
pub(super) struct Walk {
    pub(super) files: Vec<FoundFile>,
    pub(super) skipped: Vec<PathBuf>,
    /// The folders in `skipped` that are left out only because of their size.
    pub(super) too_large: Vec<PathBuf>,
    /// The `.gitignore` files of the folder being read and of those above it.
    rules: Vec<Gitignore>,
    store: PathBuf,
}

impl Walk {
    /// `store` is where checkpoints are kept, which may be inside the workspace.
    pub(super) fn of(root: &Path, store: &Path) -> Self {
        let mut walk = Self { store: store.to_owned(), ..Self::default() };
        walk.enter(root, false, MOST_FILES);
        walk
    }

    /// Returns false if it stopped because `files` had grown to `limit`.
    fn enter(&mut self, folder: &Path, is_in_ignored: bool, limit: usize) -> bool {
        let own_rules = folder.join(".gitignore");
        let outer = self.rules.len();
        if !is_in_ignored && own_rules.is_file() {
            self.rules.push(Gitignore::new(own_rules).0);
        }
        let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
        while self.files.len() < limit
            && let Some(entry) = entries.next()
        {
            let Ok(metadata) = entry.metadata() else { continue };
            let path = entry.path();
            let is_ignored = is_in_ignored || self.ignores(&path, metadata.is_dir());
            if metadata.is_file() || metadata.is_symlink() {
                self.files.push(FoundFile { path, metadata, is_ignored });
            } else if !metadata.is_dir() {
                continue;
            } else if is_dependency_folder(&path)
                || is_ignored && is_build_folder(&path)
                || path == self.store
            {
                self.skipped.push(path);
            } else if is_ignored && !is_in_ignored {
                self.enter_if_small(path);
            } else if !self.enter(&path, is_ignored, limit) && !is_ignored {
                self.too_large.push(path.clone());
                self.skipped.push(path);
            }
        }
        self.rules.truncate(outer);
        self.files.len() < limit
    }

    fn enter_if_small(&mut self, folder: PathBuf) {
        let start = self.files.len();
        let is_whole = self.enter(&folder, true, start + MOST_IGNORED_FILES + 1);
        let bytes: u64 = self.files[start..].iter().map(|file| file.metadata.len()).sum();
        if !is_whole || bytes > MOST_IGNORED_BYTES {
            self.files.truncate(start);
            self.too_large.push(folder.clone());
            self.skipped.push(folder);
        }
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.rules.iter().rev().map(|rules| rules.matched(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}
