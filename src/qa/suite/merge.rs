//! Joins the reports of shards into the report of the whole suite.

use std::path::{Path, PathBuf};

use crate::qa::model::verdict::Verdict;
use crate::qa::report::{Report, Shard, ShardRecord, SuiteReport};

/// A shard that is missing, repeated, unreadable or from another run makes the verdict `error`.
pub(crate) fn merge(files: &[PathBuf]) -> SuiteReport {
    let mut scenarios = Vec::new();
    let mut not_run = Vec::new();
    let mut stops = Vec::new();
    let mut shards: Vec<(&Path, Option<ShardRecord>)> = Vec::new();
    let mut spans = Vec::new();
    for file in files {
        let part = match SuiteReport::read(file) {
            Ok(part) => part,
            Err(error) => {
                stops.push((Verdict::Error, format!("{error:#}")));
                continue;
            }
        };
        if let Some(shard) = &part.shard
            && let Some((first, _)) = shards.iter().find(|(_, seen)| *seen == part.shard)
        {
            let first = first.display();
            let file = file.display();
            stops.push((Verdict::Error, format!("{first} and {file} are both {shard}")));
            continue;
        }
        stops.extend(part.note.map(|note| (part.verdict, format!("{}: {note}", file.display()))));
        shards.push((file, part.shard));
        spans.push((part.started_at_ms, part.completed_at_ms));
        not_run.extend(part.not_run);
        scenarios
            .extend(part.scenarios.into_iter().map(|report| with_local_screenshots(report, file)));
    }
    stops.extend(shard_problem(&shards).map(|problem| (Verdict::Error, problem)));
    if scenarios.is_empty() && stops.is_empty() {
        stops.push((Verdict::Error, "the reports hold no scenario".into()));
    }
    scenarios.sort_by_cached_key(|report| {
        let case = report.metadata.get("case").and_then(|number| number.parse::<usize>().ok());
        (report.scenario_file.clone(), case)
    });
    let (verdicts, notes): (Vec<_>, Vec<_>) = stops.into_iter().unzip();
    let stop = verdicts.into_iter().max_by_key(|verdict| verdict.gravity());
    let stop = stop.map(|verdict| (verdict, notes.join("\n")));
    let started = spans.iter().map(|span| span.0).min().unwrap_or_default();
    let completed = spans.iter().map(|span| span.1).max().unwrap_or_default();
    SuiteReport::new(scenarios, not_run, stop, (started, completed))
}

/// Returns why these shards do not make up one whole suite, if they do not.
fn shard_problem(parts: &[(&Path, Option<ShardRecord>)]) -> Option<String> {
    let shards: Vec<_> = parts.iter().filter_map(|(f, shard)| Some((f, shard.as_ref()?))).collect();
    let (first_file, first) = shards.first()?;
    let differs = |shard: &ShardRecord| (shard.count, &shard.plan) != (first.count, &first.plan);
    if let Some((file, _)) = shards.iter().find(|(_, shard)| differs(shard)) {
        return Some(format!(
            "{} and {} split the suite differently; \
             give every shard the same files, filters, shard count and --durations",
            first_file.display(),
            file.display()
        ));
    }
    let missing: Vec<_> = (1..=first.count.min(Shard::MOST))
        .filter(|index| shards.iter().all(|(_, shard)| shard.index != *index))
        .map(|index| format!("{index}/{}", first.count))
        .collect();
    (!missing.is_empty()).then(|| format!("no report for shard {}", missing.join(", ")))
}

/// Makes every screenshot path point into the folder beside the report's file. The report may come
/// from another machine, and must not name other files.
fn with_local_screenshots(mut report: Report, file: &Path) -> Report {
    let folder = std::path::absolute(file.with_file_name("screenshots")).unwrap_or_default();
    for shot in &mut report.screenshots {
        let run = shot.path.parent().and_then(Path::file_name).unwrap_or_default();
        shot.path = folder.join(run).join(shot.path.file_name().unwrap_or_default());
    }
    report
}
