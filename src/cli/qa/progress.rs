//! A line for each scenario as it ends, and in a terminal a live line under them.

use std::sync::Mutex;
use std::time::Duration;

use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::output;
use crate::qa::model::event::RunEvent;
use crate::qa::report::{progress, terminal};
use crate::qa::suite::SuiteEvent;
use crate::support::sync::lock;
use crate::support::text::{count, fold_spaces, printable};

#[derive(Default)]
pub(super) struct Progress {
    bar: Mutex<Option<ProgressBar>>,
    /// What each running scenario is doing, by name. The latest comes last.
    activities: Mutex<IndexMap<String, String>>,
}

impl Progress {
    pub(super) fn show_suite_event(&self, event: &SuiteEvent) {
        let mut bar = lock(&self.bar);
        match (event, &*bar) {
            (SuiteEvent::Planned { runs, workers }, _) => {
                output::note(&format!("Running {}, {workers} at a time", count(*runs, "scenario")));
                *bar = Some(live_line(*runs));
            }
            (SuiteEvent::Finished(run), Some(bar)) => {
                if !terminal::is_repeated_pass(&run.report) {
                    bar.suspend(|| output::verdicts(&terminal::headline(&run.report)));
                }
                bar.inc(1);
            }
            (SuiteEvent::Retrying(run), Some(bar)) => {
                let headline = terminal::headline(&run.report);
                bar.suspend(|| output::verdicts(&format!("{headline}  is tried again")));
            }
            (SuiteEvent::Selected(_), _) | (_, None) => {}
        }
    }

    /// The live line shows only what lasts long enough to be read.
    pub(super) fn show_run_event(&self, scenario: &str, event: &RunEvent) {
        let mut activities = lock(&self.activities);
        match event {
            RunEvent::StepStarted { .. } | RunEvent::Waiting { .. } => {
                activities.shift_remove(scenario);
                activities.insert(scenario.to_owned(), progress::line(event));
            }
            RunEvent::RunEnded { .. } => drop(activities.shift_remove(scenario)),
            _ => return,
        }
        if let Some(bar) = &*lock(&self.bar) {
            let latest = activities.last().map(|(name, activity)| format!("{name}: {activity}"));
            bar.set_message(fold_spaces(&printable(&latest.unwrap_or_default())));
        }
    }

    pub(super) fn clear(&self) {
        if let Some(bar) = lock(&self.bar).take() {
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
