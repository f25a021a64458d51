//! End-to-end tests of the `jev-qa` binary.
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod demo_app;
