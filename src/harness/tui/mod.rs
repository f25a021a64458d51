//! The interactive session, and `replay` on a terminal.

mod app;
mod commands;
mod draw;
mod editor;
mod input;
mod keys;
mod replay;
mod screen;
mod session;
mod terminal;
#[cfg(test)]
mod tests;

pub(crate) use self::replay::replay;
pub(crate) use self::session::session;
