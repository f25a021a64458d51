//! Writes to stdout and stderr. A reader that has gone away is not an error.

use std::io::{self, Write};

use crate::support::text::printable;

/// Writes a command's result to stdout as it is, with a line break.
pub(super) fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// Tells the person something on stderr, with terminal escapes made inert.
pub(super) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}
