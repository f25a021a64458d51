//! Finds and starts Chrome, and exchanges CDP messages with it. It knows nothing of contexts.

mod connection;
mod discovery;
mod json;
mod launch;
mod transport;

pub(super) use self::connection::{Connection, PendingReply, Session};
pub(crate) use self::discovery::find_chrome;
pub(super) use self::json::{items, parse, text};
pub(super) use self::launch::Process;
pub(super) use self::transport::{Incoming, Transport};
