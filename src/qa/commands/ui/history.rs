//! The runs that have ended, and the last verdict of each contract.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::project::{Project, key_of};
use super::state::Ui;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::{self, Report, SuiteReport};
use crate::qa::suite::Inputs;

/// This many runs of each contract are kept, besides the one with its last verdict.
const MOST_RUNS: usize = 10;
/// A suite's report, beside that of `jev-qa run`, with the last verdict of each contract.
const VERDICTS_FILE: &str = "ui-report.json";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Standing {
    /// Its verdict is the contract's.
    Counts,
    /// The person took part, so it shows nothing of the contract.
    ByHand,
    Stopped,
}

#[derive(Serialize)]
pub(super) struct PastRun {
    pub id: u64,
    key: String,
    standing: Standing,
    pub verdict: Verdict,
    pub started_at_ms: u64,
    duration_ms: u64,
    #[serde(skip)]
    report: Arc<Report>,
}

/// The oldest run comes first.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub(super) struct History {
    runs: Vec<PastRun>,
    #[serde(skip)]
    last_id: u64,
}

impl History {
    /// A report takes the place of an earlier one of the same run and standing.
    pub(super) fn add(&mut self, key: &str, report: Report, standing: Standing) {
        let started_at_ms = report.started_at_ms;
        self.runs.retain(|it| {
            (&*it.key, it.started_at_ms, it.standing) != (key, started_at_ms, standing)
        });
        self.last_id += 1;
        self.runs.push(PastRun {
            id: self.last_id,
            key: key.to_owned(),
            standing,
            verdict: report.verdict,
            started_at_ms,
            duration_ms: report.session_stats.duration_ms,
            report: Arc::new(report),
        });
        self.runs.sort_by_key(|run| run.started_at_ms);
        let kept = self.last_verdict(key).map(|run| run.id);
        let others = self.runs.iter().rev().filter(|run| run.key == key && Some(run.id) != kept);
        let surplus: Vec<_> = others.skip(MOST_RUNS).map(|run| run.id).collect();
        self.runs.retain(|run| !surplus.contains(&run.id));
    }

    pub(super) fn last_verdict(&self, key: &str) -> Option<&PastRun> {
        self.runs.iter().rev().find(|run| run.key == key && run.standing == Standing::Counts)
    }

    pub(super) fn report(&self, id: u64) -> anyhow::Result<Arc<Report>> {
        let run = self.runs.iter().find(|run| run.id == id);
        run.map(|run| run.report.clone())
            .ok_or_else(|| anyhow::anyhow!("the run is no longer kept"))
    }
}

fn verdicts_file(project: &Project) -> PathBuf {
    project.report.with_file_name(VERDICTS_FILE)
}

/// Takes in each run of the stored reports that is newer than its contract's last verdict.
pub(super) fn read_earlier_runs(ui: &Ui) {
    let project = ui.project();
    let files = [verdicts_file(&project), project.report.clone()].into_iter();
    let files = files.filter(|file| file.is_file() && project.name_of(file).is_some());
    for mut report in files.filter_map(|it| SuiteReport::read(&it).ok()).flat_map(|it| it.scenarios)
    {
        // Its path counts from the folder in which it was run, which is most often the project's.
        let written = report.scenario_file.iter();
        let mut paths = written.flat_map(|file| [project.root.join(file), file.clone()]);
        let Some(file) = paths.find(|it| it.is_file()).and_then(|it| project.name_of(&it)) else {
            continue;
        };
        let key = key_of(&file, report.metadata.get("case"));
        // A trace embeds the pictures that its report names.
        report.screenshots.retain(|shot| project.name_of(&shot.path).is_some());
        ui.change(|state| {
            let last = state.runs.last_verdict(&key);
            if last.is_none_or(|last| last.started_at_ms < report.started_at_ms) {
                state.runs.add(&key, report, Standing::Counts);
            }
        });
    }
}

/// Stores the last verdicts for the next `jev-qa ui`.
pub(super) fn save_verdicts(ui: &Ui) -> anyhow::Result<()> {
    let project = ui.project();
    let file = verdicts_file(&project);
    let reports: Vec<_> = ui.read(|state| {
        let stored = state.contracts.iter().filter_map(|entry| {
            let report = Report::clone(&state.runs.last_verdict(&entry.key)?.report);
            Some(Report { scenario_file: Some(entry.file.clone().into()), ..report })
        });
        stored.collect()
    });
    if reports.is_empty() || project.name_of(&file).is_none() {
        return Ok(());
    }
    Inputs::default().check_output("the last verdicts in", &file)?;
    let started = reports.iter().map(|report| report.started_at_ms).min().unwrap_or_default();
    let completed = reports.iter().map(|report| report.completed_at_ms).max().unwrap_or_default();
    let suite = SuiteReport::new(reports, Vec::new(), None, (started, completed));
    Ok(report::save(&file, &suite.to_json()?)?)
}
