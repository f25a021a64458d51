//! Plumbing that every subsystem shares. Each job here has exactly one implementation.

pub(crate) mod deadline;
pub(crate) mod env;
pub(crate) mod files;
pub(crate) mod hash;
pub(crate) mod http;
pub(crate) mod mcp;
pub(crate) mod process;
pub(crate) mod redact;
pub(crate) mod secret;
pub(crate) mod slips;
pub(crate) mod sync;
pub(crate) mod text;
