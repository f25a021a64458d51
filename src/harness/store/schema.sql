CREATE TABLE chunks (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    tier TEXT NOT NULL,
    title TEXT NOT NULL,
    paths TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE TRIGGER chunks_are_immutable BEFORE UPDATE ON chunks
BEGIN SELECT RAISE(ABORT, 'chunks are immutable'); END;

-- The words of each chunk, by its key.
CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = 'porter unicode61');

-- The order in which each session met its chunks.
CREATE TABLE entries (
    seq INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    turn INTEGER NOT NULL,
    chunk INTEGER NOT NULL REFERENCES chunks
);
CREATE INDEX entries_by_session ON entries (session, seq);
CREATE INDEX entries_by_chunk ON entries (chunk, seq);

CREATE TABLE summaries (
    chunk TEXT NOT NULL,
    view TEXT NOT NULL,
    summary INTEGER NOT NULL REFERENCES chunks,
    PRIMARY KEY (chunk, view)
);

-- `status` is null until the run ends. `pending` is the tool call that was last under way.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    goal TEXT NOT NULL,
    started_at TEXT NOT NULL,
    status TEXT,
    pending TEXT
);
CREATE INDEX runs_by_session ON runs (session);

PRAGMA user_version = 1;
