//! The todos, in SQLite.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Row};
use serde::Serialize;

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize)]
pub(super) struct Todo {
    id: String,
    title: String,
    completed: bool,
}

impl Todo {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self { id: row.get("id")?, title: row.get("title")?, completed: row.get("completed")? })
    }
}

/// How an insert's transaction ends.
#[derive(Clone, Copy)]
pub(super) enum TransactionEnd {
    Commit,
    RollBack,
}

pub(super) struct Store(Connection);

impl Store {
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)?;
        }
        let connection = Connection::open(path)?;
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        anyhow::ensure!(version <= FORMAT_VERSION, "it was written by a newer jev-todo");
        connection.execute_batch(&format!(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = NORMAL;
             PRAGMA user_version = {FORMAT_VERSION};
             CREATE TABLE IF NOT EXISTS todos (
                 id TEXT PRIMARY KEY,
                 title TEXT NOT NULL,
                 completed INTEGER NOT NULL DEFAULT 0,
                 created_at TEXT NOT NULL
             );"
        ))?;
        Ok(Self(connection))
    }

    /// Returns every todo, oldest first.
    pub(super) fn list(&self) -> rusqlite::Result<Vec<Todo>> {
        self.0.prepare("SELECT * FROM todos ORDER BY rowid")?.query_map([], Todo::read)?.collect()
    }

    pub(super) fn insert(&mut self, title: &str, ending: TransactionEnd) -> rusqlite::Result<Todo> {
        let transaction = self.0.transaction()?;
        let todo = transaction.query_row(
            "INSERT INTO todos (id, title, completed, created_at) VALUES (?, ?, 0, ?) RETURNING *",
            (uuid::Uuid::new_v4().to_string(), title, jiff::Timestamp::now().to_string()),
            Todo::read,
        )?;
        match ending {
            TransactionEnd::Commit => transaction.commit()?,
            TransactionEnd::RollBack => transaction.rollback()?,
        }
        Ok(todo)
    }

    pub(super) fn update(
        &self,
        id: &str,
        title: Option<&str>,
        completed: Option<bool>,
    ) -> rusqlite::Result<Option<Todo>> {
        let update =
            "UPDATE todos SET title = coalesce(?, title), completed = coalesce(?, completed)
                      WHERE id = ? RETURNING *";
        self.0.query_row(update, (title, completed, id), Todo::read).optional()
    }

    /// Deletes a todo. Returns true if it existed.
    pub(super) fn delete(&self, id: &str) -> rusqlite::Result<bool> {
        Ok(self.0.execute("DELETE FROM todos WHERE id = ?", [id])? > 0)
    }
}
