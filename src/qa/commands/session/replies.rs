//! Says what came of a step: its verdict, its input, its writes and its errors.

use indexmap::IndexMap;
use serde_json::Value;

use super::browser::TakenStep;
use crate::qa::commands::outline::{Lines, clip, quote};
use crate::qa::judge;
use crate::qa::model::evidence::{Direction, Exchange, Progress, Resource, Traffic};
use crate::qa::model::record::AssertionResult;
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::StepResult;
use crate::support::redact::Redactor;
use crate::support::text::count;

const LONGEST_REASON: usize = 620;
const LONGEST_VALUE: usize = 200;
const MOST_PROBLEMS: usize = 3;

/// How the input went that a check is about.
#[derive(Clone, Copy)]
pub(super) struct EarlierInput<'a> {
    /// The fault of the app that it met.
    pub failure: Option<&'a str>,
    /// It was blocked.
    pub is_held_up: bool,
    /// It reached the page, but the contract will not have it.
    pub is_left_out: bool,
}

pub(super) fn write_verdict(
    taken: &TakenStep,
    earlier: EarlierInput,
    redactor: &Redactor,
    out: &mut Lines,
) {
    let TakenStep { outcome, result, .. } = taken;
    let verdict = outcome.stop.as_ref().map(Stop::verdict);
    match (earlier.failure, verdict) {
        // The page may show what is wanted even though the input before it has gone wrong.
        (Some(failure), _) => {
            out.add("verdict", Verdict::Fail.as_str());
            let failure = clip(&redactor.text(failure), 400);
            out.add("reason", &format!("an input before this check went wrong: {failure}"));
        }
        (None, Some(Verdict::Fail)) if earlier.is_held_up => {
            out.add("verdict", Verdict::Blocked.as_str());
            out.add("reason", "the act before this check was blocked, so finish that first");
        }
        (None, None) if earlier.is_left_out => {
            out.add("verdict", Verdict::Blocked.as_str());
            out.add(
                "reason",
                "the last input was blocked, and no contract will send it; act again",
            );
        }
        (None, Some(verdict)) => out.add("verdict", verdict.as_str()),
        // Only an assertion can pass.
        (None, None) if result.assertions.is_empty() => out.add("verdict", "done"),
        (None, None) => out.add("verdict", Verdict::Pass.as_str()),
    }
    if verdict.is_some() {
        write_problems(result, out);
    }
    let held = result.assertions.iter().filter(|check| check.passed);
    let held: Vec<_> = held.map(|check| check.kind.as_str()).collect();
    if !held.is_empty() {
        out.add("held", &clip(&held.join(", "), 160));
    }
}

/// Writes why the step did not go well. The result is redacted already.
fn write_problems(result: &StepResult, out: &mut Lines) {
    let is_shown = |check: &&AssertionResult| {
        !check.passed && (!check.inconclusive || result.check.as_ref() == Some(&check.name))
    };
    let checks: Vec<_> = result.assertions.iter().filter(is_shown).take(MOST_PROBLEMS).collect();
    let cause = result.cause.filter(|cause| cause.verdict() == Verdict::Blocked);
    let cause = cause.map(|cause| format!(" [{}]", <&str>::from(cause))).unwrap_or_default();
    let note = result.note.as_deref().unwrap_or_default();
    if checks.is_empty() || result.check.is_none() {
        out.add("reason", &(with_both_ends(note, LONGEST_REASON) + &cause));
    }
    for check in &checks {
        let detail = check.detail.as_deref().unwrap_or("it did not hold");
        let detail = with_both_ends(detail, LONGEST_REASON / checks.len());
        match check.inconclusive {
            true => out.add("undecided", &format!("{}: {detail}{cause}", check.name)),
            false => out.add("failed", &format!("{}: {detail}", check.name)),
        }
        // The detail says all there is of an undecided check, and of a failure that nothing expected.
        if check.kind != "failure" && !check.inconclusive && !check.observed.is_null() {
            let shown = |value: &Value| clip(&value.to_string(), LONGEST_VALUE / checks.len());
            out.add("  expected", &shown(&check.expected));
            out.add("  actual", &shown(&check.observed));
        }
    }
    let nearest = result.candidates.iter().map(|near| near.target.clone());
    out.list("nearest", &Vec::from_iter(nearest.filter(|it| !note.contains(it))), 260);
}

/// A message ends with what to try next, so a long one loses its middle.
fn with_both_ends(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let tail = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    clip(text, limit / 2) + tail
}

/// Writes the input that was sent, since the goal may have been read otherwise than it was meant.
pub(super) fn write_input(taken: &TakenStep, redactor: &Redactor, out: &mut Lines) {
    let inputs = taken.sent.all.iter().map(|input| {
        let action = &input.action;
        let verb = action.spec().wording.replace("{}", action.operation.text().unwrap_or_default());
        let target = action.target.as_ref().map(|control| control.redacted(redactor));
        let label = target.map(|it| quote(it.label().unwrap_or(&it.role)));
        format!("{} {}", redactor.text(&verb), label.unwrap_or("the page".into()))
    });
    let inputs: Vec<_> = inputs.collect();
    if !inputs.is_empty() {
        out.add("did", &clip(&inputs.join(", "), 200));
    }
    let dialogs: Vec<_> = taken.result.dialogs.iter().map(|dialog| quote(dialog)).collect();
    out.list("answered", &dialogs, 160);
}

pub(super) fn write_traffic(traffic: &Traffic, redactor: &Redactor, out: &mut Lines) {
    let sent = || traffic.exchanges.iter().chain(&traffic.unrecorded);
    let (writes, reads): (Vec<_>, Vec<_>) = sent().partition(|it| judge::is_write(it));
    // The app's own writes come first, since telemetry could crowd them out.
    let (foreign, own): (Vec<_>, Vec<_>) =
        writes.into_iter().partition(|it| it.foreign || it.resource == Resource::Ping);
    let mut writes: Vec<_> = own.into_iter().chain(foreign).map(describe).collect();
    let messages = traffic.messages.iter().filter(|it| it.direction == Direction::Sent).count();
    writes.extend((messages > 0).then(|| count(messages, "WebSocket message")));
    out.list("write", &counted(writes, redactor), 240);

    let has_failed = |read: &&Exchange| {
        let is_lost = matches!(read.progress, Progress::Failed(_));
        read.resource != Resource::Other && (is_lost || read.status >= Some(400))
    };
    let logged = traffic.console.iter().filter(|it| ["exception", "error"].contains(&&*it.level));
    let logged = logged.map(|entry| {
        let text = redactor.text(&entry.text);
        format!("{} {}", entry.level, quote(text.lines().next().unwrap_or_default()))
    });
    let errors = logged.chain(reads.into_iter().filter(has_failed).map(describe));
    out.list("error", &counted(errors.collect(), redactor), 280);
    let downloads = traffic.downloads.iter().map(|it| quote(&redactor.text(&it.name)));
    out.list("download", &Vec::from_iter(downloads), 120);
}

fn describe(sent: &Exchange) -> String {
    let answer = match (sent.status, &sent.progress) {
        (Some(status), _) => status.to_string(),
        (None, Progress::Failed(cause)) => format!("no answer ({cause})"),
        (None, Progress::Denied) => "refused by the policy".to_owned(),
        (None, Progress::Cancelled) => "cancelled".to_owned(),
        (None, Progress::Pending | Progress::Answered) => "no answer yet".to_owned(),
    };
    let host = sent.url.host_str().filter(|_| sent.foreign).map(|host| format!(" on {host}"));
    format!("{}{} → {answer}", judge::describe(sent), host.unwrap_or_default())
}

/// Redacts the texts, and writes repeats as one.
fn counted(texts: Vec<String>, redactor: &Redactor) -> Vec<String> {
    let mut counts = IndexMap::<String, usize>::new();
    texts.iter().for_each(|text| *counts.entry(redactor.text(text)).or_default() += 1);
    let line = |(text, times)| if times > 1 { format!("{text} ({times} times)") } else { text };
    counts.into_iter().map(line).collect()
}
