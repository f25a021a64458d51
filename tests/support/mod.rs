//! What both test binaries share. Each uses a part of it.
#![allow(dead_code)]

pub mod sandbox;
pub mod steering;
pub mod site;
pub mod system_one;
pub mod todo;
