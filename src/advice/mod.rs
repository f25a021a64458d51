//! Advice for coding agents. It can raise a concern, but it never permits or proves anything.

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

/// The size limit in bytes for a hook's payload, an MCP message or a utility's input.
pub(crate) const LARGEST_INPUT: usize = 256 << 10;
