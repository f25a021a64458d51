//! JUnit XML. `fail` is a failure; `blocked` and `error` are errors; `complete` is skipped.

use super::terminal::explanation;
use super::{Report, SuiteReport};
use crate::qa::model::verdict::Verdict;
use crate::support::text::printable;

pub(crate) fn render(suite: &SuiteReport) -> String {
    let totals = &suite.totals;
    let mut cases: Vec<_> = suite.scenarios.iter().map(scenario_case).collect();
    for skipped in &suite.not_run {
        let file = skipped.scenario_file.to_string_lossy();
        cases.push(case(&skipped.scenario_name, &file, 0, &element("skipped", "not run", "")));
    }
    // Without this, a suite that could not start would look green.
    let unexplained = suite.scenarios.iter().all(|report| report.verdict != suite.verdict);
    let suite_error = unexplained && !suite.verdict.is_success();
    if suite_error {
        let note = suite.note.as_deref().unwrap_or("some scenarios did not run");
        cases.push(case("the suite", "jev-qa", 0, &element("error", note, note)));
    }
    let counts = format!(
        r#"name="jev-qa" tests="{}" failures="{}" errors="{}" skipped="{}" time="{}""#,
        cases.len(),
        totals.fail,
        totals.blocked + totals.error + usize::from(suite_error),
        totals.complete + totals.not_run,
        seconds(totals.duration_ms),
    );
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites {counts}>\n  <testsuite {counts}>\n{}  </testsuite>\n</testsuites>\n",
        cases.concat()
    )
}

fn scenario_case(report: &Report) -> String {
    let text = explanation(report).join("\n");
    let first = report.problems().first().map(|problem| problem.headline()).unwrap_or_default();
    let outcome = match report.verdict {
        Verdict::Pass if text.is_empty() => String::new(),
        Verdict::Pass => format!("<system-out>{}</system-out>", escape(&text)),
        Verdict::Complete => element("skipped", "complete: an exploration is not a pass", &text),
        Verdict::Fail => element("failure", &first, &text),
        Verdict::Blocked => element("error", &format!("blocked: {first}"), &text),
        Verdict::Error => element("error", &first, &text),
    };
    case(&report.title(), &report.place(None), report.session_stats.duration_ms, &outcome)
}

fn case(name: &str, file: &str, duration_ms: u64, outcome: &str) -> String {
    let (name, file, time) = (attribute(name), attribute(file), seconds(duration_ms));
    let attributes = format!(r#"name="{name}" classname="{file}" file="{file}" time="{time}""#);
    format!("    <testcase {attributes}>{outcome}</testcase>\n")
}

fn element(name: &str, message: &str, text: &str) -> String {
    format!(r#"<{name} message="{}">{}</{name}>"#, attribute(message), escape(text))
}

fn seconds(milliseconds: u64) -> String {
    format!("{:.3}", milliseconds as f64 / 1000.0)
}

fn attribute(text: &str) -> String {
    escape(text).replace('"', "&quot;").replace('\n', "&#10;")
}

/// XML cannot hold control characters, U+FFFE or U+FFFF, even as references.
fn escape(text: &str) -> String {
    let legal = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    legal.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
