//! Advice for coding agents. It can raise a concern; it never grants or certifies.

pub(crate) mod shell;
