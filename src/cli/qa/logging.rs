//! `-v`: this crate's `tracing` events on stderr.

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
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().with_timer(uptime()).with_writer(|| SafeStderr);
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
}

/// Gets one whole event a write. A run redacts its own secrets; this catches credential shapes.
struct SafeStderr;

impl io::Write for SafeStderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        output::note(Redactor::default().text(&String::from_utf8_lossy(event)).trim_end());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
