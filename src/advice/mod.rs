//! Advice for coding agents. It can raise a concern; it never grants or certifies.

mod advisor;
pub(crate) mod capture;
pub(crate) mod evidence;
pub(crate) mod guard;
pub(crate) mod hosts;
pub(crate) mod mcp;
pub(crate) mod private;
pub(crate) mod shell;
pub(crate) mod status;
pub(crate) mod verify;

pub(crate) use advisor::{Advice, Advisor, Caller};

/// The most that a hook, an MCP frame or a utility's input may hold.
pub(crate) const LARGEST_INPUT: usize = 256 << 10;
