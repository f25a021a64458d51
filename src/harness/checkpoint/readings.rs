//! Records what a model has seen of each file, so that it overwrites nothing that it has not seen.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::params;

use super::database::Database;
use super::version::LARGEST_FILE;
use crate::support::files;
use crate::support::hash::sha256;

/// A file that was read or written.
pub(crate) struct Reading {
    digest: String,
    /// How many lines from the top were seen.
    pub(crate) lines: u32,
}

impl Reading {
    /// More lines than any file has.
    pub(crate) const WHOLE: u32 = u32::MAX;

    pub(crate) fn is_of(&self, text: impl AsRef<[u8]>) -> bool {
        self.digest == sha256(text)
    }
}

pub(super) fn find(
    database: &Database,
    conversation: &str,
    path: &Path,
) -> Result<Option<Reading>> {
    let sql = "SELECT digest, lines FROM readings WHERE session = ? AND path = ?";
    let read = |row: &rusqlite::Row| Ok(Reading { digest: row.get(0)?, lines: row.get(1)? });
    Ok(database.rows(sql, params![conversation, database.key(path)], read)?.pop())
}

pub(super) fn save(
    database: &Database,
    conversation: &str,
    path: &Path,
    text: &str,
    lines: u32,
) -> Result<()> {
    // This write is not synced. If a power cut loses it, the model only has to read again.
    database.db.execute_batch("PRAGMA synchronous = NORMAL")?;
    let sql = "INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?)";
    let outcome =
        database.db.execute(sql, params![conversation, database.key(path), sha256(text), lines]);
    database.db.execute_batch("PRAGMA synchronous = FULL")?;
    Ok(outcome.map(drop)?)
}

pub(super) fn forget_stale(database: &Database, conversation: &str) -> Result<Vec<PathBuf>> {
    let sql = "SELECT path, digest FROM readings WHERE session = ?";
    let read_row = |row: &rusqlite::Row| Ok((database.path(row, 0)?, row.get::<_, String>(1)?));
    let mut stale = Vec::new();
    for (path, digest) in database.rows(sql, [conversation], read_row)? {
        // The run has just taken a checkpoint, so most files need not be read again.
        let known = database.index.get(path.as_os_str()).map(|it| it.version.digest().to_owned());
        let read = || path.is_file().then(|| files::read_bytes(&path, LARGEST_FILE).ok())?;
        if known.or_else(|| read().map(sha256)) != Some(digest) {
            let sql = "DELETE FROM readings WHERE session = ? AND path = ?";
            database.db.execute(sql, params![conversation, database.key(&path)])?;
            stale.push(path);
        }
    }
    Ok(stale)
}
