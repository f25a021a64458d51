//! The `-v` flag, which writes this crate's `tracing` events to stderr.

use std::io;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

use super::output;
use crate::support::redact::Redactor;

pub(super) fn start(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::DEBUG,
        _ => Level::TRACE,
    };
    // Libraries log raw protocol messages, which may hold secrets.
    let this_crate_only = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines =
        tracing_subscriber::fmt::layer().with_timer(uptime()).with_writer(|| RedactingStderr);
    let _ = tracing_subscriber::registry().with(lines).with(this_crate_only).try_init();
}

/// Hides text that looks like a credential. A run has already redacted its own secrets. Each call
/// of `write` gets a whole event, so a credential is never split between two calls.
struct RedactingStderr;

impl io::Write for RedactingStderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        output::note(Redactor::default().text(&String::from_utf8_lossy(event)).trim_end());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
