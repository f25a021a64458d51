-- A path is relative to the workspace if it is inside. A null version means that no file was there.

CREATE TABLE contents (digest TEXT PRIMARY KEY, bytes BLOB NOT NULL);

-- The latest checkpoint. A file whose `stamp` has not changed is not read again.
CREATE TABLE files (
    path BLOB PRIMARY KEY,
    version TEXT NOT NULL,
    stamp BLOB NOT NULL,
    is_ignored INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE runs (id TEXT PRIMARY KEY, goal TEXT NOT NULL, is_open INTEGER NOT NULL);

-- One write or command. A temporary step is the gate's, and is taken back when the checks end.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    is_open INTEGER NOT NULL,
    is_temporary INTEGER NOT NULL
);

CREATE TABLE changes (
    step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    path BLOB NOT NULL,
    old TEXT,
    new TEXT,
    PRIMARY KEY (step, path)
);

-- What has changed during runs since one last completed. `old` is the gate's baseline.
CREATE TABLE unchecked (path BLOB PRIMARY KEY, old TEXT, new TEXT, is_ignored INTEGER NOT NULL);

-- The files that only a person may change while a run lasts.
CREATE TABLE locked (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    path BLOB NOT NULL,
    version TEXT,
    PRIMARY KEY (run, path)
);

-- What each session's model last saw of a file: its digest, and how many lines from the top.
CREATE TABLE readings (
    session TEXT NOT NULL,
    path BLOB NOT NULL,
    digest TEXT NOT NULL,
    lines INTEGER NOT NULL,
    PRIMARY KEY (session, path)
);

PRAGMA user_version = 1;
