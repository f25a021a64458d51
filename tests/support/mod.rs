//! What both test binaries share. Each uses a part of it.
#![allow(dead_code)]

pub mod checks;
pub mod django;
pub mod sandbox;
pub mod site;
pub mod steering;
pub mod system_one;
pub mod todo;
