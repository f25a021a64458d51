//! Lists a step's traffic for the report. A step may have more than anyone would read, so the most
//! telling requests and lines are kept. The judge sees everything.

use std::collections::HashMap;

use serde_json::json;

use crate::qa::judge;
use crate::qa::model::event::StepTraffic;
use crate::qa::model::evidence::{Body, ConsoleEntry, Exchange, Progress, Resource, Traffic};
use crate::qa::model::record::{AssertionResult, ConsoleRecord, ExchangeRecord};
use crate::qa::model::stop::Stop;

const MOST_ASSETS: usize = 100;
const MOST_EXCHANGES: usize = 1000;
const MOST_CONSOLE_LINES: usize = 200;
/// Of the requests with one method, path and outcome, this many at either end keep their rank.
const MOST_ALIKE: usize = 100;

/// Where there are too many requests, those of the earlier ranks are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The step's note or a check that did not hold mentions its path.
    Mentioned,
    Unsuccessful,
    Write,
    Read,
    Repeat,
    Asset,
}

/// Nothing in the result is redacted yet.
pub(super) fn list(
    traffic: &Traffic,
    stop: Option<&Stop>,
    checks: &[AssertionResult],
) -> StepTraffic {
    let failed = checks.iter().filter(|check| !check.passed);
    let failed: Vec<_> = failed.map(|it| (&it.detail, &it.expected, &it.observed)).collect();
    let complaints = json!([stop.map(|stop| &stop.reason), failed]).to_string();
    let listed = exchanges(&traffic.exchanges, &complaints);
    let line = |it: &ConsoleEntry| ConsoleRecord { level: it.level.clone(), text: it.text.clone() };
    StepTraffic {
        omitted: traffic.exchanges.len() - listed.len(),
        exchanges: listed.into_iter().map(record).collect(),
        console: console_lines(&traffic.console).into_iter().map(line).collect(),
    }
}

fn record(exchange: &Exchange) -> ExchangeRecord {
    let lost_body = |body: &Body| match body {
        Body::Unavailable(code) if *code != "body_not_kept" => Some(*code),
        _ => None,
    };
    let error = match &exchange.progress {
        Progress::Answered => {
            lost_body(&exchange.request_body).or(lost_body(&exchange.response_body))
        }
        Progress::Pending => Some(ExchangeRecord::PENDING),
        Progress::Cancelled => Some("net::ERR_ABORTED"),
        Progress::Failed(cause) => Some(cause.as_str()),
        Progress::Denied => Some("denied_by_policy"),
    };
    ExchangeRecord {
        method: exchange.method.clone(),
        url: exchange.url.to_string(),
        status: exchange.status,
        request_headers: exchange.request_headers.clone(),
        request_body: judge::payload_json(exchange),
        response_headers: exchange.response_headers.clone(),
        response_body: judge::response_json(exchange),
        incomplete: error.is_some(),
        error: error.map(str::to_owned),
        stubbed: exchange.stubbed,
    }
}

/// The exchanges to list, in their order.
fn exchanges<'a>(all: &'a [Exchange], complaints: &str) -> Vec<&'a Exchange> {
    let mut alike = HashMap::<_, Vec<usize>>::new();
    for (index, exchange) in all.iter().enumerate() {
        let likeness = (&exchange.method, exchange.url.path(), exchange.status);
        alike.entry(likeness).or_default().push(index);
    }
    let mut ranked = Vec::new();
    for indexes in alike.values() {
        for (position, index) in indexes.iter().copied().enumerate() {
            let from_end = position.min(indexes.len() - 1 - position);
            let rank = match rank_of(&all[index], complaints) {
                rank if from_end < MOST_ALIKE => rank,
                rank => rank.max(Rank::Repeat),
            };
            ranked.push((rank, from_end, index.min(all.len() - 1 - index), index));
        }
    }
    ranked.sort_unstable();
    let others = ranked.partition_point(|(rank, ..)| *rank < Rank::Asset);
    ranked.truncate(MOST_EXCHANGES.min(others + MOST_ASSETS));
    ranked.sort_unstable_by_key(|(.., index)| *index);
    ranked.into_iter().map(|(.., index)| &all[index]).collect()
}

fn rank_of(exchange: &Exchange, complaints: &str) -> Rank {
    let path = exchange.url.path();
    if path != "/" && complaints.contains(path) {
        Rank::Mentioned
    } else if exchange.status >= Some(400) || exchange.progress != Progress::Answered {
        Rank::Unsuccessful
    } else if exchange.method != "GET" {
        Rank::Write
    } else if matches!(exchange.resource, Resource::Document | Resource::Data) {
        Rank::Read
    } else {
        Rank::Asset
    }
}

/// The lines to list, in their order. Exceptions and errors are kept before the others.
fn console_lines(all: &[ConsoleEntry]) -> Vec<&ConsoleEntry> {
    let mut lines: Vec<_> = all.iter().enumerate().collect();
    lines.sort_by_key(|(_, line)| (line.level != "exception", line.level != "error"));
    lines.truncate(MOST_CONSOLE_LINES);
    lines.sort_by_key(|(index, _)| *index);
    lines.into_iter().map(|(_, line)| line).collect()
}
