//! Browser QA whose green result can be trusted, and a coding agent that must earn it.

#[cfg(feature = "harness")]
mod advice;
#[doc(hidden)]
pub mod cli;
mod demo;
#[cfg(feature = "harness")]
pub mod grammar;
#[cfg(feature = "harness")]
pub mod harness;
pub mod jev;
#[cfg(feature = "harness")]
mod llm;
pub mod program;
pub mod qa;
mod support;

pub use support::deadline::Deadline;
pub use url::Url;
