//! Writes a report as one self-contained page. The template escapes every text, and the page may
//! load nothing.

mod gallery;
mod timeline;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use sha2::{Digest, Sha256};

use self::gallery::{Gallery, Picture};
use self::timeline::StepView;
use super::problem::Problem;
use super::wording::{self, duration};
use super::{Report, SuiteReport};
use crate::support::text::shorten;

const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("report.js");
const LONGEST_VALUE: usize = 8000;
/// At most this many scenarios start expanded. A success does so only if it is the suite's only
/// scenario.
const MOST_EXPANDED: usize = 3;

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    suite: &'a SuiteReport,
    facts: Vec<String>,
    scenarios: Vec<ScenarioView<'a>>,
    gallery: Gallery,
}

struct ScenarioView<'a> {
    report: &'a Report,
    open: bool,
    flaky: bool,
    problems: Vec<Problem<'a>>,
    steps: Vec<StepView<'a>>,
}

pub(crate) fn render(suite: &SuiteReport) -> askama::Result<String> {
    let mut gallery = Gallery::default();
    let reports = suite.worst_first().into_iter().enumerate();
    let scenarios = reports.map(|(rank, report)| ScenarioView {
        report,
        open: rank < MOST_EXPANDED && (!report.verdict.is_success() || suite.scenarios.len() == 1),
        flaky: suite
            .flaky
            .iter()
            .any(|flake| (&flake.scenario_file, &flake.scenario_name) == report.identity()),
        problems: report.problems(),
        steps: timeline::steps(report, &mut gallery),
    });
    let scenarios = scenarios.collect();
    ReportPage { suite, facts: facts(suite), scenarios, gallery }.render()
}

fn facts(suite: &SuiteReport) -> Vec<String> {
    let totals = &suite.totals;
    let started = i64::try_from(suite.started_at_ms).ok();
    let started = started.and_then(|time| jiff::Timestamp::from_millisecond(time).ok());
    let facts = [
        started.map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string()),
        Some(duration(totals.duration_ms)),
        suite.shard.as_ref().map(ToString::to_string),
        Some(wording::count(totals.actions, "action")),
        Some(wording::assertions(totals.assertions_passed, totals.assertions_failed)),
        suite.scenarios.first().map(Report::decider),
        (totals.jev.requests > 0).then(|| wording::jev_usage(&totals.jev)),
    ];
    facts.into_iter().flatten().collect()
}

/// Returns the hash by which the content security policy allows the page's own script or style.
fn digest(source: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(source))
}

fn pretty(value: &Value) -> String {
    shorten(&format!("{value:#}"), LONGEST_VALUE)
}

/// Returns the lines of the expected and the actual value, each with whether to highlight it. An
/// actual field is not highlighted if nothing was expected of it.
fn compare(expected: &Value, actual: &Value) -> [Vec<(String, bool)>; 2] {
    let texts = [pretty(expected), pretty(actual)];
    let trimmed = |line: &str| line.trim().trim_end_matches(',').to_owned();
    let key = |line: &str| line.split_once("\": ").map(|(key, _)| key.trim().to_owned());
    let [wanted, found] =
        texts.each_ref().map(|text| text.lines().map(trimmed).collect::<Vec<_>>());
    let unmet: Vec<_> = wanted.iter().filter(|line| !found.contains(line)).collect();
    let differs = |line: &str| {
        let is_shared = wanted.contains(&trimmed(line)) && found.contains(&trimmed(line));
        !is_shared && key(line).is_some() && unmet.iter().any(|unmet| key(unmet) == key(line))
    };
    texts.map(|text| text.lines().map(|line| (line.to_owned(), differs(line))).collect())
}

fn percent(fraction: &f64) -> String {
    format!("{:.0}%", fraction * 100.0)
}
