//! An author proposes the next tool calls. The loop, the policy and the gate are the same for all.

mod generative;
pub(crate) mod grammar;
mod proposal;
mod skill_advice;
mod tiered;

pub(crate) use self::generative::Generative;
pub(crate) use self::proposal::{Author, Proposal};
