//! The command lines: arguments in, one library call, output out.

#[cfg(all(test, feature = "harness"))]
mod flag_reference;
#[cfg(feature = "harness")]
pub mod jev;
pub mod qa;
mod runtime;
pub mod todo;
