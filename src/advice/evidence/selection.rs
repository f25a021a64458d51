//! Scores spans of text and leaves out those that are clearly boilerplate. In doubt, text is kept.

use std::ops::Range;
use std::sync::OnceLock;

use futures::StreamExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::qualification::{self, Thresholds, Workload};
use super::rubric::{INSTRUCTIONS, LEVELS};
use super::spans::{self, SourceClass};
use crate::Deadline;
use crate::advice::Advisor;
use crate::jev::settings::SelectionMode;
use crate::jev::{Error, Question, Questions, UsageTotals};

const BATCH_QUESTIONS: usize = 16;
const BATCH_BYTES: usize = 16 << 10;
const CONCURRENT_BATCHES: usize = 2;
const DEFAULT_RETAINED_LINES: usize = 100;

pub(super) struct Selection<'a> {
    pub(super) goal: &'a str,
    pub(super) mode: SelectionMode,
    pub(super) class: SourceClass,
    pub(super) max_retained_lines: Option<usize>,
    pub(super) original: Option<SavedOriginal<'a>>,
}

/// The saved file from which omitted lines can be read again, and the agent that reads it.
pub(super) struct SavedOriginal<'a> {
    pub(super) sha256: &'a str,
    pub(super) first_line: usize,
    pub(super) workload: Option<&'a Workload>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Stats {
    requested_mode: SelectionMode,
    /// The mode that was used.
    mode: SelectionMode,
    /// Why the mode was lowered, or why some text was not scored.
    pub(crate) reason: Option<String>,
    /// The code of the first call that failed.
    error_code: Option<&'static str>,
    source_class: SourceClass,
    input_lines: usize,
    input_bytes: usize,
    output_bytes: usize,
    eligible_spans: usize,
    scored_spans: usize,
    /// The lines that scored as boilerplate. Shadow mode counts them and keeps them.
    omittable_lines: usize,
    omitted_lines: usize,
    /// Null if no request was made.
    usage: Option<UsageTotals>,
}

impl Selection<'_> {
    pub(super) async fn apply(
        &self,
        advisor: &Advisor,
        lines: &[&str],
        deadline: &Deadline,
    ) -> (String, Stats) {
        let (mode, thresholds, reason) = self.allowed_mode(advisor);
        let is_short = lines.len() <= self.max_retained_lines.unwrap_or(DEFAULT_RETAINED_LINES);
        let spans = if mode == SelectionMode::Off || is_short {
            Vec::new()
        } else {
            spans::eligible(lines, self.class)
        };
        let scored = self.score(advisor, lines, &spans, thresholds, deadline).await;
        let (output, omitted_lines) = match &self.original {
            Some(original) if mode == SelectionMode::Select => {
                original.omit(lines, &scored.boilerplate)
            }
            _ => (lines.concat(), 0),
        };
        let stats = Stats {
            requested_mode: self.mode,
            mode,
            reason: scored.failure.as_ref().map(Error::to_string).or(reason),
            error_code: scored.failure.as_ref().map(Error::code),
            source_class: self.class,
            input_lines: lines.len(),
            input_bytes: lines.iter().map(|line| line.len()).sum(),
            output_bytes: output.len(),
            eligible_spans: spans.len(),
            scored_spans: scored.count,
            omittable_lines: scored.boilerplate.iter().map(Range::len).sum(),
            omitted_lines,
            usage: Some(scored.usage).filter(|usage| usage.requests > 0),
        };
        (output, stats)
    }

    /// Returns the mode to use, its thresholds, and the reason if it is lower than the one
    /// requested.
    fn allowed_mode(&self, advisor: &Advisor) -> (SelectionMode, Thresholds, Option<String>) {
        let lowered = |mode, reason: &str| (mode, Thresholds::LOOSEST, Some(reason.to_owned()));
        let saved = advisor.settings.selection_mode;
        if self.mode > saved {
            return lowered(saved, "the saved mode is lower; see `jev setup --selection-mode`");
        }
        if self.mode != SelectionMode::Select {
            return (self.mode, Thresholds::LOOSEST, None);
        }
        let Some(original) = &self.original else {
            return lowered(
                SelectionMode::Shadow,
                "only text with a saved original can be omitted",
            );
        };
        let Some(profile) = &advisor.settings.selection_profile else {
            return lowered(SelectionMode::Off, "no qualified profile is saved");
        };
        let qualified = qualification::load(profile).and_then(|report| {
            report.thresholds_for(advisor.client.model(), self.class, original.workload)
        });
        match qualified {
            Ok(thresholds) => (SelectionMode::Select, thresholds, None),
            Err(error) => lowered(SelectionMode::Off, &format!("not qualified: {error:#}")),
        }
    }

    async fn score(
        &self,
        advisor: &Advisor,
        lines: &[&str],
        spans: &[Range<usize>],
        thresholds: Thresholds,
        deadline: &Deadline,
    ) -> Scores {
        // Each span has its own question, so that no other span can affect its score.
        let state = json!({"goal": self.goal});
        let failure = OnceLock::new();
        let mut calls = Vec::new();
        for batch in batches(lines, spans) {
            let state = &state;
            let failure = &failure;
            calls.push(async move {
                if failure.get().is_some() {
                    return None;
                }
                let questions = questions(lines, &batch);
                let envelope = advisor.ask("evidence", state, &questions, deadline).await;
                if let Err(error) = envelope.outcome() {
                    failure.get_or_init(|| error.clone());
                }
                Some((batch, envelope))
            });
        }
        let replies: Vec<_> =
            futures::stream::iter(calls).buffered(CONCURRENT_BATCHES).collect().await;
        let mut scored = Scores { failure: failure.get().cloned(), ..Scores::default() };
        for (batch, envelope) in replies.into_iter().flatten() {
            scored.usage = scored.usage + envelope.totals().clone();
            for span in batch {
                let answers = envelope.outcome().ok();
                let Some(score) = answers.and_then(|all| all.score(&id(&span)).ok()) else {
                    continue;
                };
                scored.count += 1;
                if score.score <= thresholds.score && score.confidence >= thresholds.confidence {
                    match scored.boilerplate.last_mut() {
                        Some(run) if run.end == span.start => run.end = span.end,
                        _ => scored.boilerplate.push(span),
                    }
                }
            }
        }
        scored
    }
}

#[derive(Default)]
struct Scores {
    count: usize,
    /// The runs of lines that scored as boilerplate, in order.
    boilerplate: Vec<Range<usize>>,
    usage: UsageTotals,
    failure: Option<Error>,
}

fn id(span: &Range<usize>) -> String {
    format!("span_{}", span.start)
}

fn questions(lines: &[&str], spans: &[Range<usize>]) -> Questions {
    let question = |span: &Range<usize>| {
        let text = INSTRUCTIONS.to_owned() + &lines[span.clone()].concat();
        (id(span), Question::score(text, LEVELS))
    };
    spans.iter().map(question).collect()
}

fn batches(lines: &[&str], spans: &[Range<usize>]) -> Vec<Vec<Range<usize>>> {
    let mut batches: Vec<Vec<Range<usize>>> = Vec::new();
    let mut bytes = 0;
    for span in spans {
        let size = json!([INSTRUCTIONS, LEVELS, lines[span.clone()].concat()]).to_string().len();
        match batches.last_mut() {
            Some(batch) if batch.len() < BATCH_QUESTIONS && bytes + size <= BATCH_BYTES => {
                batch.push(span.clone());
                bytes += size;
            }
            _ => {
                batches.push(vec![span.clone()]);
                bytes = size;
            }
        }
    }
    batches
}

impl SavedOriginal<'_> {
    /// Replaces each run of lines with a marker, unless the marker would be longer. Returns the
    /// text and the number of lines omitted.
    fn omit(&self, lines: &[&str], runs: &[Range<usize>]) -> (String, usize) {
        let mut output = String::new();
        let mut omitted = 0;
        let mut next = 0;
        for run in runs {
            let first = self.first_line + run.start;
            let last = self.first_line + run.end - 1;
            let source = &self.sha256[..12];
            let marker = format!("[jev omitted lines {first}-{last} of source {source}]\n");
            if marker.len() < lines[run.clone()].iter().map(|line| line.len()).sum() {
                output += &(lines[next..run.start].concat() + &marker);
                omitted += run.len();
                next = run.end;
            }
        }
        (output + &lines[next..].concat(), omitted)
    }
}
