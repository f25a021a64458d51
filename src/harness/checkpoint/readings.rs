//! What a session's model has seen of each file, so that it overwrites nothing unseen.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::params;

use super::Checkpoints;
use super::version::LARGEST_FILE;
use crate::support::files;
use crate::support::hash::sha256;

/// A file that was read or written.
pub(in crate::harness) struct Reading {
    digest: String,
    /// How many lines from the top were seen.
    pub(in crate::harness) lines: u32,
}

impl Reading {
    /// More lines than any file has.
    pub(in crate::harness) const WHOLE: u32 = u32::MAX;

    pub(in crate::harness) fn is_of(&self, text: impl AsRef<[u8]>) -> bool {
        self.digest == sha256(text)
    }
}

impl Checkpoints {
    pub(in crate::harness) fn reading(
        &self,
        session: &str,
        path: &Path,
    ) -> Result<Option<Reading>> {
        let sql = "SELECT digest, lines FROM readings WHERE session = ? AND path = ?";
        let read = |row: &rusqlite::Row| Ok(Reading { digest: row.get(0)?, lines: row.get(1)? });
        self.with(|store| Ok(store.rows(sql, params![session, store.key(path)], read)?.pop()))
    }

    pub(in crate::harness) fn note_reading(
        &self,
        session: &str,
        path: &Path,
        text: &str,
        lines: u32,
    ) -> Result<()> {
        self.with(|store| {
            // One that a power cut loses only makes the model read again.
            store.db.execute_batch("PRAGMA synchronous = NORMAL")?;
            let sql = "INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?)";
            let outcome =
                store.db.execute(sql, params![session, store.key(path), sha256(text), lines]);
            store.db.execute_batch("PRAGMA synchronous = FULL")?;
            Ok(outcome.map(drop)?)
        })
    }

    /// Forgets the readings of files that have changed since, and returns their paths.
    pub(in crate::harness) fn forget_stale_readings(&self, session: &str) -> Result<Vec<PathBuf>> {
        self.with(|store| {
            let sql = "SELECT path, digest FROM readings WHERE session = ?";
            let all = store
                .rows(sql, [session], |row| Ok((store.path(row, 0)?, row.get::<_, String>(1)?)))?;
            let mut stale = Vec::new();
            for (path, digest) in all {
                // The run has just taken a checkpoint, which spares reading most files again.
                let known =
                    store.index.get(path.as_os_str()).map(|it| it.version.digest().to_owned());
                let read =
                    || path.is_file().then(|| files::read_bytes(&path, LARGEST_FILE).ok())?;
                if known.or_else(|| read().map(sha256)) != Some(digest) {
                    let sql = "DELETE FROM readings WHERE session = ? AND path = ?";
                    store.db.execute(sql, params![session, store.key(&path)])?;
                    stale.push(path);
                }
            }
            Ok(stale)
        })
    }
}
