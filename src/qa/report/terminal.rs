//! Writes reports as plain text. The caller must neutralize terminal escapes before it prints them.

use super::wording::{assertions, count, duration, jev_usage};
use super::{Report, SuiteReport};
use crate::qa::model::record::CleanupStatus;
use crate::qa::model::verdict::Verdict;
use crate::support::text::{hanging, one_line};

/// Returns the verdict in capitals, padded to the width of the longest one.
fn verdict_label(verdict: Verdict) -> String {
    format!("{:8}", verdict.as_str().to_uppercase())
}

/// Returns one line with the verdict, the name, the file and the time taken.
pub(crate) fn headline(report: &Report) -> String {
    let time = duration(report.session_stats.duration_ms);
    let facts = [report.place(None), time].into_iter().filter(|fact| !fact.is_empty());
    format!(
        "{} {}  ({})",
        verdict_label(report.verdict),
        report.title(),
        facts.collect::<Vec<_>>().join(", ")
    )
}

/// Returns lines that say why the run did not pass, followed by any warnings.
pub(super) fn explanation(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for problem in report.problems() {
        let mut line = match problem.line {
            Some(_) => format!("{}: {}", problem.place(), problem.headline()),
            None => problem.headline(),
        };
        // The manual has a section for each cause of a block, under this name.
        if let Some(cause) = problem.cause
            && cause.verdict() == Verdict::Blocked
        {
            line += &format!(" [{}]", <&str>::from(cause));
        }
        lines.push(line);
        lines.extend(problem.details().iter().map(|detail| format!("  {detail}")));
    }
    if !report.steps_not_run.is_empty() {
        lines.push(format!("steps not run: {}", one_line(&report.steps_not_run.join(", "))));
    }
    if matches!(report.cleanup_status, CleanupStatus::Failed | CleanupStatus::Skipped) {
        lines.extend(report.cleanup_notes.iter().map(|note| format!("cleanup: {note}")));
    }
    lines.extend(report.cautions().iter().map(|(kind, text)| format!("{kind}: {text}")));
    lines
}

fn block(headline: String, lines: Vec<String>) -> String {
    let indented = lines.iter().map(|line| format!("\n  {}", hanging(line)));
    headline + &indented.collect::<String>()
}

/// Returns the headline, with any problems and warnings under it.
pub(crate) fn headline_with_explanation(report: &Report) -> String {
    block(headline(report), explanation(report))
}

/// Returns the text that is shown at the end of a single run.
pub(crate) fn summary(report: &Report) -> String {
    let stats = &report.session_stats;
    let mut facts = vec![
        count(stats.actions, "action"),
        assertions(stats.assertions_passed, stats.assertions_failed),
    ];
    if stats.screenshots_saved > 0 {
        facts.push(count(stats.screenshots_saved, "screenshot"));
    }
    if !report.dropped_requests.is_empty() {
        facts.push(format!("{} dropped", count(report.dropped_requests.len(), "request")));
    }
    if !report.model_provider.is_empty() {
        facts.push(report.decider());
    }
    facts.extend(report.jev_usage().as_ref().map(jev_usage));
    let mut lines = explanation(report);
    lines.push(facts.join("; "));
    block(headline(report), lines)
}

/// Returns the scenarios that need attention, followed by the totals.
pub(crate) fn suite_summary(suite: &SuiteReport) -> String {
    let needing_attention = suite.scenarios.iter().filter(|report| !explanation(report).is_empty());
    let mut blocks: Vec<_> = needing_attention.map(headline_with_explanation).collect();
    let flakes = suite.flaky.iter().map(|flake| {
        let name = one_line(&flake.scenario_name);
        let failures = flake.failures;
        let runs = flake.runs;
        format!("flaky: {name} did not pass in {failures} of {runs} runs")
    });
    let mut lines: Vec<_> = suite.note.iter().cloned().chain(flakes).collect();
    let totals = &suite.totals;
    if let Some(first) = suite.scenarios.first() {
        let mut facts = vec![
            count(totals.actions, "action"),
            assertions(totals.assertions_passed, totals.assertions_failed),
            first.decider(),
        ];
        facts.extend((totals.jev.requests > 0).then(|| jev_usage(&totals.jev)));
        lines.push(facts.join("; "));
    }
    let shard = suite.shard.as_ref().map(|shard| format!(", {shard}")).unwrap_or_default();
    let tally = suite.tally();
    let time = duration(totals.duration_ms);
    blocks.push(block(format!("{} {tally}  ({time}{shard})", verdict_label(suite.verdict)), lines));
    blocks.join("\n\n")
}
