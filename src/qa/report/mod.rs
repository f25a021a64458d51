//! What a run found, and the ways to show it.

mod model;

pub use model::*;
