//! Restores files: for `undo`, for the gate, and after a kill. A file that has been edited since is
//! left as it is. Whichever version does not end up in the workspace is kept under `.jev/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::change::{Change, net_changes};
use super::database::{ChangedBy, Database};
use super::run_lock::Liveness;
use super::version::{self, Version, has_same_content};
use crate::harness::workspace::changed_at;
use crate::support::files;
use crate::support::text::{fold_spaces, shorten};

/// The result of taking changes back. Paths are relative to the workspace.
#[derive(Default)]
pub(super) struct Reverted {
    pub(super) restored: Vec<String>,
    pub(super) removed: Vec<String>,
    /// Each file that was left as it is, with the reason.
    pub(super) left: Vec<String>,
}

pub(super) fn rejected_folder(database: &Database, run: &str) -> PathBuf {
    database.workspace.state_folder().join("rejected").join(run)
}

pub(super) fn changes_of_run(database: &Database, run: &str) -> Result<Vec<Change>> {
    let sql = "SELECT path, old, new FROM changes JOIN steps ON id = step \
               WHERE run = ? AND NOT is_temporary ORDER BY step";
    database.changes(sql, [run])
}

pub(super) fn changes_of_step(database: &Database, step: i64) -> Result<Vec<Change>> {
    database.changes("SELECT path, old, new FROM changes WHERE step = ?", [step])
}

/// Returns the id, the task and the changes of the last run that changed something.
pub(super) fn latest_run(database: &Database) -> Result<Option<(String, String, Vec<Change>)>> {
    let sql = "SELECT id, goal FROM runs ORDER BY rowid DESC";
    for (run, goal) in
        database.rows(sql, [], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))?
    {
        let changes = changes_of_run(database, &run)?;
        if !net_changes(changes.clone()).is_empty() {
            return Ok(Some((run, shorten(&fold_spaces(&goal), 60), changes)));
        }
    }
    Ok(None)
}

pub(super) fn changed_locked_files(database: &Database, run: &str) -> Result<Vec<Change>> {
    let sql = "SELECT path, locked.version, files.version FROM locked LEFT JOIN files USING (path) \
               WHERE run = ? AND locked.version IS NOT files.version ORDER BY path";
    database.changes(sql, [run])
}

pub(super) fn recover_killed_runs(database: &mut Database) -> Result<Vec<String>> {
    let mut killed = database.open_runs()?;
    let mut notes = Vec::new();
    killed.retain(|(_, liveness)| *liveness != Liveness::Alive);
    if !killed.is_empty() {
        database.scan(ChangedBy::ByTime)?;
    }
    for (run, liveness) in killed {
        let sql = "SELECT id FROM steps WHERE run = ? AND is_temporary";
        let mut changes = changed_locked_files(database, &run)?;
        // A change that may be the user's later edit stays. The gate then treats that file as held.
        changes.retain(|change| match version::metadata_of(&database.workspace, &change.path) {
            Some(found) => {
                liveness != Liveness::KilledUnseen && liveness.may_have_acted_at(changed_at(&found))
            }
            None => true,
        });
        for step in database.rows(sql, [&run], |row| Ok(row.get(0)?))? {
            notes.extend(end_swap(database, &run, step)?);
        }
        notes.extend(
            restore_for_run(database, &run, changes)
                .unwrap_or_else(|error| Some(format!("{error:#}"))),
        );
        database.close_run(&run)?;
    }
    Ok(notes)
}

pub(super) fn restore_for_run(
    database: &mut Database,
    run: &str,
    changes: Vec<Change>,
) -> Result<Option<String>> {
    if changes.is_empty() {
        return Ok(None);
    }
    let transaction = database.transaction()?;
    let step = database.add_step(run, false, false)?;
    changes.iter().try_for_each(|change| database.add_change(step, &change.reversed()))?;
    transaction.commit()?;
    let names: Vec<_> =
        changes.iter().map(|change| database.workspace.name(&change.path)).collect();
    let copies = rejected_folder(database, run);
    let Reverted { left, .. } = take_back(database, changes, &copies, true)?;
    database.scan(ChangedBy::Run)?;
    ensure!(left.is_empty(), "a check changed, and cannot be put back: {}", left.join(", "));
    let mut note = format!("Put back {}: only a person may change the checks.", names.join(", "));
    note.extend(
        copies
            .exists()
            .then(|| format!(" The changed copy is in {}.", database.workspace.name(&copies))),
    );
    Ok(Some(note))
}

pub(super) fn end_swap(database: &mut Database, run: &str, step: i64) -> Result<Option<String>> {
    let copies = rejected_folder(database, run);
    let Reverted { left, .. } =
        take_back(database, changes_of_step(database, step)?, &copies, false)?;
    database.db.execute("DELETE FROM steps WHERE id = ?", [step])?;
    database.scan(ChangedBy::Run)?;
    let kept = database.workspace.name(&copies);
    Ok((!left.is_empty())
        .then(|| format!("Left {}. The run's own version is in {kept}.", left.join(", "))))
}

/// Takes back `changes`, which are oldest first. An old version that cannot be restored goes into
/// the folder `copies`. If `keeps_replaced`, so does each version that is replaced.
pub(super) fn take_back(
    database: &Database,
    changes: Vec<Change>,
    copies: &Path,
    keeps_replaced: bool,
) -> Result<Reverted> {
    let mut histories: BTreeMap<PathBuf, Vec<Change>> = BTreeMap::new();
    changes
        .into_iter()
        .for_each(|change| histories.entry(change.path.clone()).or_default().push(change));
    let mut histories: Vec<_> = histories.into_iter().collect();
    // A new file or link may stand where an old file's folder was.
    histories.sort_by_key(|(_, history)| history[0].old.is_some());
    let mut done = Reverted::default();
    for (path, history) in histories {
        let name = database.workspace.name(&path);
        let keep = |version: &Option<Version>| match version.as_ref().filter(|it| it.is_saved()) {
            Some(version) => {
                keep_copy(&copies.join(name.trim_start_matches('/')), &version.bytes(&database.db)?)
            }
            None => Ok(()),
        };
        let current = Version::current(&database.db, &database.workspace, &path)?;
        let (target, is_edited) = rewind(&current, &history);
        if is_edited {
            keep(&history[0].old)?;
            done.left.push(format!("{name}, which was edited meanwhile"));
        }
        if target == current {
            continue;
        }
        let outcome = (|| {
            ensure!(
                current.as_ref().is_none_or(Version::is_saved),
                "it is too large to keep a copy of"
            );
            if keeps_replaced {
                keep(&current)?;
            }
            version::restore(&database.db, &database.workspace, &path, target.as_ref())
        })();
        match (outcome, &target) {
            (Ok(()), Some(_)) => done.restored.push(name),
            (Ok(()), None) => done.removed.push(name),
            (Err(error), _) => {
                keep(&target)?;
                done.left.push(format!("{name}: {error:#}"));
            }
        }
    }
    Ok(done)
}

/// Follows `history` backwards from `current`. Returns the version reached, and true if somebody's
/// edit stopped it early.
fn rewind(current: &Option<Version>, history: &[Change]) -> (Option<Version>, bool) {
    let mut target = current;
    for change in history.iter().rev() {
        if has_same_content(target, &change.new) {
            target = &change.old;
        } else if !has_same_content(target, &change.old) {
            return (target.clone(), !has_same_content(target, &history[0].old));
        }
    }
    (target.clone(), false)
}

/// Writes a copy under a free name, so that an earlier copy of the same file is not replaced.
fn keep_copy(path: &Path, bytes: &[u8]) -> Result<()> {
    let numbered = (2..).map(|number| path.with_added_extension(number.to_string()));
    let free = [path.to_owned()].into_iter().chain(numbered).find(|it| !it.exists());
    Ok(files::create_private(&free.context("no name is free")?, bytes)?)
}
