//! What the agent keeps under `.jev/`: the database of conversations, and each run's journal.

mod database;
pub(crate) mod journal;

pub(crate) use self::database::Store;
pub(crate) use self::journal::Journal;
