//! Everyday English, and when two texts name the same thing.
//!
//! Goals and selectors both use it, so a check of absence finds whatever a goal could act on.

pub(crate) mod icons;
pub(crate) mod keys;
pub(crate) mod label;
pub(crate) mod moment;
pub(crate) mod normalize;
pub(crate) mod vocabulary;
