//! End-to-end tests of the `jev` binary.
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod grammar;
mod program;
mod runtime;
