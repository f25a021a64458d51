//! What the commands of `jev` print, and their exit codes.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use serde::Serialize;

use crate::support::text::printable;

/// The exit code of a command that could not do its job.
pub(super) const FAILED: u8 = 2;
/// The exit code for a failure of `decide` or `capture`, whose lower codes are results.
pub(super) const NO_ANSWER: u8 = 125;
/// The exit code after Ctrl-C or SIGTERM.
pub(super) const INTERRUPTED: u8 = 130;

pub(super) fn exit_code_for(succeeded: bool) -> ExitCode {
    ExitCode::from(if succeeded { 0 } else { FAILED })
}

/// Writes to stdout. Unlike [`print`], it fails if the reader has gone away.
pub(super) fn write_out(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    let shown = io::IsTerminal::is_terminal(&stdout).then(|| printable(text));
    let written = stdout.write_all(shown.as_deref().unwrap_or(text).as_bytes());
    written.and_then(|()| stdout.flush()).context("cannot write to stdout")
}

/// Prints a result. A reader that has gone away is not an error.
pub(super) fn print(text: &str) -> anyhow::Result<()> {
    write_out(text).or_else(|error| match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => Ok(()),
        _ => Err(error),
    })
}

pub(super) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// Prints rows in aligned columns.
pub(super) fn print_table<const N: usize>(rows: &[[String; N]]) -> anyhow::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or_default() + 2);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    print(&rows.iter().map(line).collect::<String>())
}

/// Prints a line on stderr.
pub(super) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Prints text as whole lines, with control characters made harmless even in a pipe.
pub(super) fn print_lines(text: &str) -> io::Result<()> {
    crate::cli::qa::output::print(&printable(text.trim_end()))
}
