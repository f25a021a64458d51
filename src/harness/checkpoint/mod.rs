//! Checkpoints of the working tree. They are kept in the user's home, apart from Git, where neither
//! the project nor a command can alter them. Undo, the summary and the gate all read them.

mod owner;
mod readings;
mod store;
mod undo;
mod version;
mod walk;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use rusqlite::params;

pub(super) use self::owner::Owner;
pub(super) use self::readings::Reading;
use self::store::{Author, Store};
pub(super) use self::version::{Version, is_settled, stamp};
use super::lock;
use super::workspace::Workspace;
use super::writes;

const FILE: &str = "checkpoints.sqlite3";
const KEPT_RUNS: u32 = 50;

/// A path with its version before and after. `None` means that no file is there.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub(super) path: PathBuf,
    pub(super) old: Option<Version>,
    pub(super) new: Option<Version>,
}

/// One write or command.
#[derive(Clone, Copy)]
pub(super) struct Step(i64);

pub(crate) struct Checkpoints {
    workspace: Workspace,
    folder: PathBuf,
    /// Opened at first use, so that looking creates nothing.
    store: Mutex<Option<Store>>,
}

impl Checkpoints {
    pub(crate) fn new(workspace: &Workspace, jev_home: &Path) -> Self {
        let folder = super::config::trust::private_folder(jev_home, workspace.root());
        Self { workspace: workspace.clone(), folder, store: Mutex::default() }
    }

    fn with<T>(&self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let mut slot = lock(&self.store);
        let store = match slot.take() {
            Some(store) => store,
            None => {
                Store::open(&self.workspace, &self.folder).context("cannot keep checkpoints")?
            }
        };
        work(slot.insert(store))
    }

    fn exist(&self) -> bool {
        self.folder.join(FILE).exists()
    }

    /// Deletes them all, for a workspace that is itself thrown away.
    pub(super) fn discard(&self) {
        lock(&self.store).take();
        let _ = std::fs::remove_dir_all(&self.folder);
    }

    /// Takes the checkpoint at which a run begins. `locked` and `watched` are covered wherever
    /// they are, and each of `locked` is to stay as it is now.
    pub(super) fn begin_run(
        &self,
        run: &str,
        goal: &str,
        locked: &[PathBuf],
        watched: &[PathBuf],
    ) -> Result<Owner> {
        self.with(|store| {
            store.watched = locked.iter().chain(watched).cloned().collect();
            store.scan(Author::ByTime)?;
            let (owner, transaction) = (Owner::take(store.owner_file(run))?, store.transaction()?);
            store.db.execute("INSERT INTO runs VALUES (?, ?, 1)", [run, goal])?;
            for path in locked {
                let version = store.index.get(path.as_os_str()).map(|entry| &entry.version);
                let mut add = store.db.prepare("INSERT OR IGNORE INTO locked VALUES (?, ?, ?)")?;
                add.execute(params![run, store.key(path), version])?;
            }
            prune(store)?;
            transaction.commit()?;
            Ok(owner)
        })
    }

    /// Only a run that completed moves the gate's baseline.
    pub(super) fn end_run(&self, run: &str, owner: Owner, has_completed: bool) -> Result<()> {
        self.with(|store| {
            if has_completed {
                store.db.execute("DELETE FROM unchecked", [])?;
            }
            store.close_run(run)?;
            owner.release();
            Ok(())
        })
    }

    /// Takes a checkpoint that no step follows.
    pub(super) fn take(&self) -> Result<()> {
        self.with(|store| store.scan(Author::ByTime))
    }

    /// Takes the checkpoint that precedes a command.
    pub(super) fn begin_step(&self, run: &str) -> Result<Step> {
        self.with(|store| {
            store.scan(Author::ByTime)?;
            store.add_step(run, true, false).map(Step)
        })
    }

    /// Takes the checkpoint that follows a command, and returns what changed.
    pub(super) fn end_step(&self, step: Step) -> Result<Vec<Change>> {
        self.with(|store| {
            store.scan(Author::ByTime)?;
            store.db.execute("UPDATE steps SET is_open = 0 WHERE id = ?", [step.0])?;
            store.changes(
                "SELECT path, old, new FROM changes WHERE step = ? ORDER BY path",
                [step.0],
            )
        })
    }

    /// Puts a file tool's writes on record, and then makes them.
    pub(super) fn write(&self, run: &str, writes: &[writes::Change]) -> Result<()> {
        self.with(|store| {
            let (transaction, step) = (store.transaction()?, store.add_step(run, false, false)?);
            for write in writes {
                let old = Version::current(&store.db, &self.workspace, &write.path)?;
                let new = Some(Version::of_bytes(&store.db, write.after.as_bytes(), old.as_ref())?);
                store.add_change(step, &Change { path: write.path.clone(), old, new })?;
            }
            transaction.commit()?;
            let outcome = writes::apply(&self.workspace, writes);
            if outcome.is_err() {
                store.db.execute("DELETE FROM steps WHERE id = ?", [step])?;
            }
            outcome
        })
    }

    /// The files that a run has left other than it found them.
    pub(super) fn changes_of(&self, run: &str) -> Result<Vec<Change>> {
        self.with(|store| Ok(net(undo::changes_of_run(store, run)?)))
    }

    /// What has changed since a run last completed, as of the latest checkpoint. Files that Git
    /// ignored at that time are left out.
    pub(super) fn unchecked(&self) -> Result<Vec<Change>> {
        let sql = "SELECT path, old, new FROM unchecked WHERE old IS NULL OR NOT is_ignored ORDER BY path";
        self.with(|store| store.changes(sql, []))
    }

    /// The changes that [`Self::unchecked`] leaves out.
    pub(super) fn unchecked_ignored(&self) -> Result<Vec<Change>> {
        let sql = "SELECT path, old, new FROM unchecked WHERE old NOT NULL AND is_ignored";
        self.with(|store| store.changes(sql, []))
    }

    /// The locked files that differ in the latest checkpoint.
    pub(super) fn broken_locks(&self, run: &str) -> Result<Vec<Change>> {
        self.with(|store| undo::broken_locks(store, run))
    }

    /// Makes the latest checkpoint's version of each path its baseline.
    pub(super) fn accept<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        self.with(|store| {
            let transaction = store.transaction()?;
            for key in paths.into_iter().map(|path| store.key(path)) {
                store.db.execute("DELETE FROM unchecked WHERE path = ?", [key])?;
                let sql = "UPDATE locked SET version = (SELECT version FROM files WHERE path = ?1) WHERE path = ?1";
                store.db.execute(sql, [key])?;
            }
            Ok(transaction.commit()?)
        })
    }

    /// The files of the latest checkpoint, but for those that Git ignores.
    pub(super) fn files(&self) -> Result<Vec<PathBuf>> {
        self.with(|store| {
            let kept = store.index.iter().filter(|(_, entry)| !entry.is_ignored);
            Ok(kept.map(|(path, _)| path.into()).collect())
        })
    }

    /// The files and folders that the latest checkpoint has no copy of because of their size.
    pub(super) fn too_large(&self) -> Result<Vec<PathBuf>> {
        self.with(|store| {
            let unsaved = store.index.iter().filter(|(_, entry)| !entry.version.is_saved());
            Ok(unsaved.map(|(path, _)| path.into()).chain(store.too_large.clone()).collect())
        })
    }

    /// A version's content, which is empty if there is no file or no copy.
    pub(super) fn text(&self, version: Option<&Version>) -> String {
        let bytes = version.and_then(|version| self.with(|store| version.bytes(&store.db)).ok());
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }

    /// Stores `text` as a version with the mode of `like`.
    pub(super) fn version_of(&self, text: &str, like: Option<&Version>) -> Result<Version> {
        self.with(|store| Version::of_bytes(&store.db, text.as_bytes(), like))
    }
}

/// Folds changes, oldest first, into one for each path that ends up different.
fn net(changes: Vec<Change>) -> Vec<Change> {
    let mut by_path = BTreeMap::new();
    for change in changes {
        let new = change.new.clone();
        by_path.entry(change.path.clone()).or_insert(change).new = new;
    }
    by_path.into_values().filter(|change| change.old != change.new).collect()
}

/// Forgets all but the last runs that changed something, and the content that only they needed.
fn prune(store: &Store) -> Result<()> {
    let old_runs = "DELETE FROM runs WHERE NOT is_open AND id NOT IN \
                    (SELECT run FROM steps GROUP BY run ORDER BY max(id) DESC LIMIT ?)";
    store.db.execute(old_runs, [KEPT_RUNS])?;
    // A run that is under way may hold a version that it has yet to put on record.
    let unused = "DELETE FROM contents WHERE (SELECT count(*) FROM runs WHERE is_open) = 1 \
        AND digest NOT IN (SELECT substr(version, instr(version, ':') + 1) FROM (\
            SELECT version FROM files UNION ALL SELECT old FROM changes UNION ALL \
            SELECT new FROM changes UNION ALL SELECT old FROM unchecked) WHERE version NOT NULL)";
    Ok(store.db.execute(unused, []).map(drop)?)
}
