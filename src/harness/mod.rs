//! The coding agent: one turn loop that is not done until the project's checks agree.
//!
//! ```no_run
//! use jev_qa::Deadline;
//! use jev_qa::harness::{Answer, Effect, Harness, Tool, ToolContext, ToolSpec, async_trait};
//! use serde_json::{Value, json};
//!
//! struct Ticket;
//!
//! #[async_trait]
//! impl Tool for Ticket {
//!     fn spec(&self) -> ToolSpec {
//!         ToolSpec::new("ticket", "Read the open ticket.", Effect::Read, json!({"type": "object"}))
//!     }
//!
//!     async fn call(&self, _: Value, _: &ToolContext) -> Result<String, String> {
//!         Ok("Saving a note loses its title.".into())
//!     }
//! }
//!
//! # async fn example() -> Result<(), jev_qa::harness::Error> {
//! let harness = Harness::builder("my-project")
//!     .tool(Ticket)
//!     .authorize(|request| async move {
//!         if request.subject == "make lint" { Answer::Allow } else { Answer::Deny }
//!     })
//!     .build()?;
//! let result = harness.run("Fix the open ticket", &Deadline::never()).await;
//! println!("{}: {}", result.status, result.summary);
//! # Ok(())
//! # }
//! ```

mod advisor;
mod approval;
pub(crate) mod author;
mod builder;
pub(crate) mod checkpoint;
pub(crate) mod config;
pub(crate) mod context;
pub(crate) mod demo;
pub(crate) mod eval;
pub(crate) mod event;
mod gate;
mod guards;
pub(crate) mod journal;
pub(crate) mod launch;
mod permit;
mod places;
pub(crate) mod policy;
mod progress;
pub(crate) mod router;
pub(crate) mod rpc;
pub(crate) mod run;
mod secrets;
mod sensitivity;
pub(crate) mod session;
mod skills;
pub(crate) mod state;
pub(crate) mod tools;
pub(crate) mod tui;
mod turns;
pub(crate) mod view;
mod watch;
pub(crate) mod workspace;
mod writes;

pub use async_trait::async_trait;

pub use self::approval::{Answer, Approval, Response};
pub use self::builder::{Builder, Error};
pub(crate) use self::builder::{Journals, Untrusted};
pub use self::event::{Record, RunResult, Status};
pub use self::session::Harness;
pub use self::tools::{Effect, Tool, ToolContext, ToolSpec};

use crate::support::sync::lock;
