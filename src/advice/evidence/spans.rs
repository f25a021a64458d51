//! Finds the runs of lines that may be scored. All other lines are always kept.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

const MAX_LINES: usize = 25;
const MAX_BYTES: usize = 2 << 10;
/// The records kept on each side of a protected one.
const CONTEXT: usize = 2;
const LINES_SAMPLED: usize = 200;

/// Failures, summaries, exit statuses, stack frames and pieces of a diff.
pub(super) const CRITICAL_PATTERN: &str = r#"(?mi-u:error|warn|fail|fatal|panic|exception|traceback|assert|critical|severe|denied|refused|timed? ?out|abort|killed|segmentation|not found|not ok|cannot|unable|caused by|expected|\bexit|\bsignal\b|\bERR\b|test result|\b\d+ (?:passed|skipped|tests?)\b|\btests?:|^\s+at |^\s*File "|^\s*#\d+ |^E  |\.[a-z]{1,4}:\d+|^@@ |^diff --git |^[+-])"#;

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static CRITICAL: LazyLock<Regex> = LazyLock::new(|| compile(CRITICAL_PATTERN));

/// Each class, its pattern, and how many lines must match. The first class that matches wins.
static CLASS_PATTERNS: LazyLock<[(SourceClass, Regex, usize); 4]> = LazyLock::new(|| {
    let diff = r"(?-u)^(?:diff --git |@@ -\d+(?:,\d+)? \+\d)";
    let test = r"test session starts|^running [0-9]+ tests?|^test [^ ]+ \.\.\. |^=== RUN |^TAP version|^ ?(?:PASS|FAIL) |::[^ ]+ (?:PASSED|FAILED)";
    let build = r"(?-u)^\s*(?:Compiling|Building|Linking|Downloading|Downloaded|Installing|Collecting) |^\[\s*\d+(?:%|/\d+)\] |^make(?:\[\d+\])?: ";
    let application = r"(?-u)^\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\b(?:TRACE|DEBUG|INFO)\b";
    [
        (SourceClass::Diff, compile(diff), 1),
        (SourceClass::TestLog, compile(test), 1),
        (SourceClass::BuildLog, compile(build), 3),
        (SourceClass::ApplicationLog, compile(application), 3),
    ]
});

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub(crate) enum SourceClass {
    #[default]
    Auto,
    Unknown,
    TestLog,
    BuildLog,
    ApplicationLog,
    Jsonl,
    Diff,
}

impl SourceClass {
    pub(super) fn or_detect(self, text: &str) -> Self {
        if self != Self::Auto {
            return self;
        }
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let sample: Vec<&str> = lines.take(LINES_SAMPLED).collect();
        let is_object =
            |line: &&str| line.starts_with('{') && serde_json::from_str::<IgnoredAny>(line).is_ok();
        if !sample.is_empty() && sample.iter().all(is_object) {
            return Self::Jsonl;
        }
        let matching_lines =
            |pattern: &Regex| sample.iter().filter(|line| pattern.is_match(line)).count();
        let found =
            CLASS_PATTERNS.iter().find(|(_, pattern, needed)| matching_lines(pattern) >= *needed);
        found.map_or(Self::Unknown, |(class, ..)| *class)
    }
}

/// Returns the runs of `lines` that hold nothing critical. Each is small enough for one question.
pub(super) fn eligible(lines: &[&str], class: SourceClass) -> Vec<Range<usize>> {
    if matches!(class, SourceClass::Auto | SourceClass::Unknown | SourceClass::Diff) {
        return Vec::new();
    }
    let fits = |range: &Range<usize>| {
        range.len() <= MAX_LINES
            && lines[range.clone()].iter().map(|line| line.len()).sum::<usize>() <= MAX_BYTES
    };
    let records = records(lines, class);
    let mut is_protected = vec![false; records.len()];
    for (index, record) in records.iter().enumerate() {
        let is_edge = index == 0 || index == records.len() - 1;
        if is_edge || !fits(record) || lines[record.clone()].iter().any(|l| CRITICAL.is_match(l)) {
            let end = records.len().min(index + CONTEXT + 1);
            is_protected[index.saturating_sub(CONTEXT)..end].fill(true);
        }
    }
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (record, _) in records.into_iter().zip(is_protected).filter(|(_, protected)| !protected) {
        match spans.last_mut() {
            Some(span) if span.end == record.start && fits(&(span.start..record.end)) => {
                span.end = record.end;
            }
            _ => spans.push(record),
        }
    }
    spans
}

/// A record is a line and the blank or indented lines that continue it.
fn records(lines: &[&str], class: SourceClass) -> Vec<Range<usize>> {
    // Cargo indents its progress lines, and each is a record of its own.
    let (_, build_step, _) = &CLASS_PATTERNS[2];
    let mut records: Vec<Range<usize>> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let continues = class != SourceClass::Jsonl
            && line.starts_with(char::is_whitespace)
            && !build_step.is_match(line);
        match records.last_mut() {
            Some(record) if continues => record.end = index + 1,
            _ => records.push(index..index + 1),
        }
    }
    records
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_span_holds_or_touches_a_critical_line() {
        let critical = [
            "ERROR disk full\n",
            "    at main (app.js:3:1)\n",
            "  File \"a.py\", line 3\n",
            "12 passed in 0.1s\n",
            "exit status 3\n",
            "-old line\n",
        ];
        let long = "INFO tick ".repeat(300);
        let mut random = fastrand::Rng::with_seed(1);
        let mut scored = 0;
        for _ in 0..100 {
            let line = |_| match random.usize(..40) {
                0 => random.choice(critical).unwrap(),
                1 => &long,
                2..8 => "  detail\n",
                _ => "INFO tick\n",
            };
            let lines: Vec<&str> = (0..150).map(line).collect();
            for span in eligible(&lines, SourceClass::ApplicationLog) {
                let around = &lines[span.start - CONTEXT..span.end + CONTEXT];
                assert!(around.iter().all(|line| !critical.contains(line) && *line != long));
                assert!(span.len() <= MAX_LINES && !lines[span.end].starts_with(' '));
                scored += span.len();
            }
        }
        assert!(scored > 5000);
    }

    #[test]
    fn a_class_needs_a_clear_sign() {
        for (text, class) in [
            ("{\"a\":1}\r\n{\"a\":2}\r\n", SourceClass::Jsonl),
            ("running 2 tests\n@@ -1 +1 @@\n", SourceClass::Diff),
            ("running 2 tests\n", SourceClass::TestLog),
            ("   Compiling a\n   Compiling b\n   Compiling c\n", SourceClass::BuildLog),
            ("INFO a\nINFO b\nDEBUG c\n", SourceClass::ApplicationLog),
            ("Dear Ann,\nINFO follows.\n", SourceClass::Unknown),
        ] {
            assert_eq!(SourceClass::Auto.or_detect(text), class, "{text}");
        }
    }
}
