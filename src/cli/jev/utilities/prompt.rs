//! Asks the user questions at the terminal.

use std::io::{self, Write};

use anyhow::bail;
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal;

use crate::cli::jev::output::note;

/// Asks until `parse` accepts the reply. An empty reply is `default`.
pub(super) fn ask<T, E: std::fmt::Display>(
    question: &str,
    default: &str,
    parse: impl Fn(&str) -> Result<T, E>,
) -> anyhow::Result<T> {
    loop {
        write!(io::stderr(), "{question} [{default}]: ")?;
        let mut reply = String::new();
        if io::stdin().read_line(&mut reply)? == 0 {
            bail!("cancelled; nothing was saved");
        }
        match parse(Some(reply.trim()).filter(|reply| !reply.is_empty()).unwrap_or(default)) {
            Ok(value) => return Ok(value),
            Err(problem) => note(&format!("  {problem:#}")),
        }
    }
}

/// Reads a line without showing it.
pub(super) fn ask_hidden(question: &str) -> anyhow::Result<String> {
    terminal::enable_raw_mode()?;
    let _ = write!(io::stderr(), "{question}: ");
    let reply = read_keys();
    terminal::disable_raw_mode()?;
    note("");
    reply
}

fn read_keys() -> anyhow::Result<String> {
    let mut reply = String::new();
    loop {
        let Event::Key(key) = event::read()? else { continue };
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            _ if key.kind == KeyEventKind::Release => {}
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(reply),
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => {
                bail!("cancelled; nothing was saved")
            }
            (KeyCode::Char('u'), true) => reply.clear(),
            (KeyCode::Backspace, _) => drop(reply.pop()),
            (KeyCode::Char(character), false) => reply.push(character),
            _ => {}
        }
    }
}
