//! Puts files back: for a person, for the gate, and after a kill. A file that has been edited
//! since is left as it is, and whichever version loses its place is kept under `.jev/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::owner::Life;
use super::store::{Author, Store};
use super::version::{self, Version, has_same_content};
use super::{Change, Checkpoints, Step, net};
use crate::harness::writes::{self, unified_diff};
use crate::support::files;
use crate::support::text::{fold_spaces, shorten};

/// What came of taking changes back. Paths are as people see them.
#[derive(Default)]
struct Reverted {
    restored: Vec<String>,
    removed: Vec<String>,
    /// Each file that was left as it is, with the reason.
    left: Vec<String>,
}

/// What `undo` did, and whether that was all that it was asked to.
pub(crate) struct Undone {
    pub(crate) report: String,
    pub(crate) is_complete: bool,
}

impl Checkpoints {
    /// Settles what killed runs left behind, and returns what the person should know of it.
    pub(crate) fn recover(&self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if self.exist() {
            notes = self.with(settle_killed_runs)?;
        }
        notes.extend(writes::recover(&self.workspace, |finish| self.finish_writes(finish))?);
        Ok(notes)
    }

    /// The rest of a killed run's writes are that run's, and no edit of a person's.
    fn finish_writes(&self, finish: &dyn Fn() -> Result<()>) -> Result<()> {
        self.with(|store| {
            store.scan(Author::ByTime)?;
            finish()?;
            store.scan(Author::Run)
        })
    }

    /// The changes that [`Self::undo`] would take back, as a unified diff.
    pub(crate) fn diff(&self) -> Result<String> {
        let latest = if self.exist() { self.with(|store| latest_run(store))? } else { None };
        let Some((_, goal, changes)) = latest else { return Ok(NOTHING.into()) };
        let mut text = format!("The changes of \"{goal}\":\n");
        text.extend(net(changes).iter().map(|change| self.describe(change)));
        Ok(text)
    }

    /// One file's part of a diff.
    pub(in crate::harness) fn describe(&self, change: &Change) -> String {
        let name = self.workspace.name(&change.path);
        let side = |mark, version: &Option<_>| match version {
            Some(_) => format!("{mark}/{name}"),
            None => "/dev/null".into(),
        };
        let versions = [&change.old, &change.new].map(Option::as_ref);
        let [old, new] = versions.map(|version| self.text(version));
        let body = if !versions.into_iter().flatten().all(Version::is_saved) {
            "(too large to show)\n".into()
        } else if [&old, &new].iter().any(|text| text.contains(['\0', '\u{fffd}'])) {
            "(not text)\n".into()
        } else if has_same_content(&change.old, &change.new) {
            "(its permissions changed)\n".into()
        } else {
            unified_diff(&old, &new)
        };
        format!("--- {}\n+++ {}\n{body}", side("a", &change.old), side("b", &change.new))
    }

    /// Takes back the last run that changed something, or only its last write or command.
    pub(crate) fn undo(&self, is_one_step: bool) -> Result<Undone> {
        let nothing = Undone { report: NOTHING.into(), is_complete: false };
        if !self.exist() {
            return Ok(nothing);
        }
        self.with(|store| {
            ensure!(store.open_runs()?.is_empty(), "a run is under way in this workspace; stop it first");
            let Some((run, goal, mut changes)) = latest_run(store)? else { return Ok(nothing) };
            let mut first_step = 0;
            if is_one_step {
                let sql = "SELECT max(step) FROM changes JOIN steps ON id = step WHERE run = ? AND old IS NOT new";
                first_step = store.db.query_row(sql, [&run], |row| row.get(0))?;
                changes = changes_of_step(store, first_step)?;
            }
            store.scan(Author::ByTime)?;
            let copies = self.workspace.state_folder().join("undone").join(&run);
            let Reverted { restored, removed, left } = revert(store, changes, &copies, true)?;
            store.db.execute("DELETE FROM steps WHERE run = ? AND id >= ?", (&run, first_step))?;
            store.scan(Author::Undo)?;
            let mut lines = vec![format!("Undid {}\"{goal}\".", if is_one_step { "the last step of " } else { "" })];
            lines.extend(restored.iter().map(|name| format!("  restored {name}")));
            lines.extend(removed.iter().map(|name| format!("  removed {name}")));
            lines.extend(left.iter().map(|why| format!("  left {why}")));
            let kept = self.workspace.name(&copies);
            lines.extend(copies.exists().then(|| format!("The other versions are in {kept}.")));
            Ok(Undone { report: lines.join("\n"), is_complete: left.is_empty() })
        })
    }

    /// Puts back the locked files that differ, and returns what to say of it.
    pub(in crate::harness) fn put_back_locked(&self, run: &str) -> Result<Option<String>> {
        self.with(|store| {
            let changes = broken_locks(store, run)?;
            put_back(store, run, changes)
        })
    }

    /// Gives each path its `new` version until [`Self::end_exchange`], or the start after a kill.
    pub(in crate::harness) fn begin_exchange(&self, run: &str, changes: &[Change]) -> Result<Step> {
        self.with(|store| {
            let (transaction, step) = (store.transaction()?, store.add_step(run, false, true)?);
            changes.iter().try_for_each(|change| store.add_change(step, change))?;
            transaction.commit()?;
            let copies = rejected(store, run);
            let Reverted { left, .. } =
                revert(store, changes.iter().map(reversed).collect(), &copies, false)?;
            if !left.is_empty() {
                end_exchange(store, run, step)?;
                anyhow::bail!("cannot put back {}", left.join(", "));
            }
            Ok(Step(step))
        })
    }

    /// Returns what the person should know of it.
    pub(in crate::harness) fn end_exchange(&self, run: &str, step: Step) -> Result<Option<String>> {
        self.with(|store| end_exchange(store, run, step.0))
    }
}

const NOTHING: &str = "No change of the agent's is on record.";

fn reversed(change: &Change) -> Change {
    Change { path: change.path.clone(), old: change.new.clone(), new: change.old.clone() }
}

fn rejected(store: &Store, run: &str) -> PathBuf {
    store.workspace.state_folder().join("rejected").join(run)
}

pub(super) fn changes_of_run(store: &Store, run: &str) -> Result<Vec<Change>> {
    let sql = "SELECT path, old, new FROM changes JOIN steps ON id = step \
               WHERE run = ? AND NOT is_temporary ORDER BY step";
    store.changes(sql, [run])
}

fn changes_of_step(store: &Store, step: i64) -> Result<Vec<Change>> {
    store.changes("SELECT path, old, new FROM changes WHERE step = ?", [step])
}

/// The id, task and changes of the last run that left something different.
fn latest_run(store: &Store) -> Result<Option<(String, String, Vec<Change>)>> {
    let sql = "SELECT id, goal FROM runs ORDER BY rowid DESC";
    for (run, goal) in
        store.rows(sql, [], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))?
    {
        let changes = changes_of_run(store, &run)?;
        if !net(changes.clone()).is_empty() {
            return Ok(Some((run, shorten(&fold_spaces(&goal), 60), changes)));
        }
    }
    Ok(None)
}

pub(super) fn broken_locks(store: &Store, run: &str) -> Result<Vec<Change>> {
    let sql = "SELECT path, locked.version, files.version FROM locked LEFT JOIN files USING (path) \
               WHERE run = ? AND locked.version IS NOT files.version ORDER BY path";
    store.changes(sql, [run])
}

fn settle_killed_runs(store: &mut Store) -> Result<Vec<String>> {
    let (mut killed, mut notes) = (store.open_runs()?, Vec::new());
    killed.retain(|(_, life)| *life != Life::Alive);
    if !killed.is_empty() {
        store.scan(Author::ByTime)?;
    }
    for (run, life) in killed {
        let sql = "SELECT id FROM steps WHERE run = ? AND is_temporary";
        let mut changes = broken_locks(store, &run)?;
        // What may be a later edit stays, and the gate holds it instead.
        changes.retain(|change| match version::look(&store.workspace, &change.path) {
            Some(found) => {
                life != Life::KilledUnseen && life.may_have_acted_at(version::changed_at(&found))
            }
            None => true,
        });
        for step in store.rows(sql, [&run], |row| Ok(row.get(0)?))? {
            notes.extend(end_exchange(store, &run, step)?);
        }
        notes.extend(
            put_back(store, &run, changes).unwrap_or_else(|error| Some(format!("{error:#}"))),
        );
        store.close_run(&run)?;
    }
    Ok(notes)
}

fn put_back(store: &mut Store, run: &str, changes: Vec<Change>) -> Result<Option<String>> {
    if changes.is_empty() {
        return Ok(None);
    }
    let (transaction, step) = (store.transaction()?, store.add_step(run, false, false)?);
    changes.iter().try_for_each(|change| store.add_change(step, &reversed(change)))?;
    transaction.commit()?;
    let names: Vec<_> = changes.iter().map(|change| store.workspace.name(&change.path)).collect();
    let copies = rejected(store, run);
    let Reverted { left, .. } = revert(store, changes, &copies, true)?;
    store.scan(Author::Run)?;
    ensure!(left.is_empty(), "a check changed, and cannot be put back: {}", left.join(", "));
    let mut note = format!("Put back {}: only a person may change the checks.", names.join(", "));
    note.extend(
        copies
            .exists()
            .then(|| format!(" The changed copy is in {}.", store.workspace.name(&copies))),
    );
    Ok(Some(note))
}

fn end_exchange(store: &mut Store, run: &str, step: i64) -> Result<Option<String>> {
    let copies = rejected(store, run);
    let Reverted { left, .. } = revert(store, changes_of_step(store, step)?, &copies, false)?;
    store.db.execute("DELETE FROM steps WHERE id = ?", [step])?;
    store.scan(Author::Run)?;
    let kept = store.workspace.name(&copies);
    Ok((!left.is_empty())
        .then(|| format!("Left {}. The run's own version is in {kept}.", left.join(", "))))
}

/// Takes back `changes`, which are oldest first. An old version that cannot be restored goes into
/// `copies`, and with `keeps_replaced` so does each version that is replaced.
fn revert(
    store: &Store,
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
        let name = store.workspace.name(&path);
        let keep = |version: &Option<Version>| match version.as_ref().filter(|it| it.is_saved()) {
            Some(version) => {
                keep_copy(&copies.join(name.trim_start_matches('/')), &version.bytes(&store.db)?)
            }
            None => Ok(()),
        };
        let current = Version::current(&store.db, &store.workspace, &path)?;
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
            version::restore(&store.db, &store.workspace, &path, target.as_ref())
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

/// How far back `history` can be followed from `current`, and whether someone's edit stopped it.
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

/// An earlier copy of the same file is not replaced.
fn keep_copy(path: &Path, bytes: &[u8]) -> Result<()> {
    let numbered = (2..).map(|number| path.with_added_extension(number.to_string()));
    let free = [path.to_owned()].into_iter().chain(numbered).find(|it| !it.exists());
    Ok(files::create_private(&free.context("no name is free")?, bytes)?)
}
