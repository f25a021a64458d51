//! Programs made of Jev's choices. Jev only selects: your code supplies every option, owns every
//! value and performs every effect.
//!
//! | Type | Job |
//! |---|---|
//! | [`Session`] | One request budget, one cap on requests in flight and one event log, shared by its forks |
//! | [`Router`] | A choice among named routes that hold typed values |
//! | [`Program`] | Reusable steps, joined in sequence or in parallel |
//! | [`Tree`] | Slots with finite productions, built whole or not at all |
//!
//! `examples/triage.rs` uses all four.

mod compose;
mod error;
mod event;
mod router;
mod session;
mod tree;

pub use compose::Program;
pub use error::Error;
pub use event::{Decision, Event, EventKind, Outcome};
pub use router::{Alternative, Router, Selected};
pub use session::{Limits, Session};
pub use tree::{Slot, Tree};
