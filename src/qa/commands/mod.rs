//! The commands other than `run`.

pub(crate) mod draft;
pub(crate) mod explore;
pub(crate) mod init;
pub(crate) mod inspect;
pub(crate) mod mcp;
pub(crate) mod mutate;
pub(crate) mod project;
pub(crate) mod skill;
