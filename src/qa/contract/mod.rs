//! Scenarios and policies: parsed, then validated once into types that the rest can trust.

mod assertion;
mod policy;
mod scenario;
mod selector;
mod variables;

pub(crate) use assertion::*;
pub(crate) use policy::*;
pub(crate) use scenario::*;
pub(crate) use selector::*;
pub(crate) use variables::*;
