//! Chooses what a report lists of a step that had more traffic than anyone would read.
//! The judge sees everything.

use std::collections::HashMap;

use crate::qa::model::evidence::{ConsoleEntry, Exchange, Progress, Resource};

const MOST_ASSETS: usize = 100;
const MOST_EXCHANGES: usize = 1000;
const MOST_CONSOLE_LINES: usize = 200;
/// Of the requests with one method, path and outcome, this many at either end keep their rank.
const MOST_ALIKE: usize = 100;

/// The first is listed first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Blamed,
    Unsuccessful,
    Write,
    Read,
    Repeat,
    Asset,
}

/// The exchanges to list, in their order. `blame` is what the step's failed checks say.
pub(super) fn exchanges<'a>(all: &'a [Exchange], blame: &str) -> Vec<&'a Exchange> {
    let mut alike = HashMap::<_, Vec<usize>>::new();
    for (index, exchange) in all.iter().enumerate() {
        let likeness = (&exchange.method, exchange.url.path(), exchange.status);
        alike.entry(likeness).or_default().push(index);
    }
    let mut ranked = Vec::new();
    for indexes in alike.values() {
        for (position, index) in indexes.iter().copied().enumerate() {
            let from_end = position.min(indexes.len() - 1 - position);
            let rank = match rank_of(&all[index], blame) {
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

fn rank_of(exchange: &Exchange, blame: &str) -> Rank {
    let path = exchange.url.path();
    if path != "/" && blame.contains(path) {
        Rank::Blamed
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
pub(super) fn console_lines(all: &[ConsoleEntry]) -> Vec<&ConsoleEntry> {
    let mut lines: Vec<_> = all.iter().enumerate().collect();
    lines.sort_by_key(|(_, line)| (line.level != "exception", line.level != "error"));
    lines.truncate(MOST_CONSOLE_LINES);
    lines.sort_by_key(|(index, _)| *index);
    lines.into_iter().map(|(_, line)| line).collect()
}
