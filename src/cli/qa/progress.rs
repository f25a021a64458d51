//! A line for each scenario as it ends, and in a terminal a live line under them.

use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::output;
use crate::qa::report::terminal;
use crate::qa::suite::Event;
use crate::support::text::{count, fold_spaces, printable};

#[derive(Default)]
pub(super) struct Progress(Mutex<Option<ProgressBar>>);

impl Progress {
    pub(super) fn show(&self, event: Event) {
        let Ok(mut bar) = self.0.lock() else { return };
        match (event, &*bar) {
            (Event::Planned { runs, workers }, _) => {
                output::note(&format!("Running {}, {workers} at a time", count(runs, "scenario")));
                *bar = Some(live_line(runs));
            }
            (Event::Started(name), Some(bar)) => bar.set_message(fold_spaces(&printable(name))),
            (Event::Finished(report), Some(bar)) => {
                bar.suspend(|| output::verdicts(&terminal::headline(report)));
                bar.inc(1);
            }
            (Event::Selected(_), _) | (_, None) => {}
        }
    }

    pub(super) fn clear(&self) {
        if let Some(bar) = self.0.lock().ok().and_then(|mut bar| bar.take()) {
            bar.finish_and_clear();
            output::note("");
        }
    }
}

/// It draws nothing unless stderr is a terminal.
fn live_line(runs: usize) -> ProgressBar {
    let bar = ProgressBar::with_draw_target(Some(runs as u64), ProgressDrawTarget::stderr());
    if let Ok(style) = ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}") {
        bar.set_style(style);
    }
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
