-- A ledger from before settings version 2 has this table already, and keeps its history.
CREATE TABLE IF NOT EXISTS reservations (
    reservation_id TEXT PRIMARY KEY,
    day TEXT NOT NULL,
    reserved_nano INTEGER NOT NULL,
    charged_nano INTEGER NOT NULL CHECK (charged_nano >= 0),
    state TEXT NOT NULL, -- reserved, unknown or settled
    token_count INTEGER,
    created_at_utc TEXT NOT NULL,
    settled_at_utc TEXT
);
CREATE INDEX charges_by_day ON reservations (day, charged_nano);

CREATE TABLE attempts (
    id TEXT PRIMARY KEY, -- the reservation's
    purpose TEXT NOT NULL,
    transport TEXT NOT NULL,
    model TEXT NOT NULL,
    questions INTEGER NOT NULL,
    outcome TEXT,
    latency_ms INTEGER
);

-- One row: the day on which something was last reserved.
CREATE TABLE period (
    id INTEGER PRIMARY KEY,
    day TEXT NOT NULL,
    timezone TEXT NOT NULL,
    ends_at INTEGER NOT NULL
);

PRAGMA user_version = 1;
