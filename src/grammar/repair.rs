//! Repairs a draft by swapping one choice for its runner-up. Most failed programs have one wrong
//! choice, and Jev's second choice is already known, so one request can replace a rewrite.

use super::syntax::{Head, Node, Source, descendants};
use super::{Brief, Draft};
use crate::program::{Error, Router, Session};

const MAX_CHANGES: usize = 24;

/// A runner-up that could take a node's place.
#[derive(Clone)]
struct Change {
    unit: usize,
    /// The node's place among its body's descendants.
    place: usize,
    runner_up: usize,
    margin: f64,
}

impl Draft {
    /// Returns true if any choice has a runner-up that could replace it.
    pub(crate) fn is_repairable(&self) -> bool {
        self.tree.as_ref().is_some_and(|source| !changes(source).is_empty())
    }

    /// Asks Jev to pick one change, given the failure in the brief's notes. The choices that were
    /// closest are offered. Returns `None` if no change would help.
    pub async fn repair(&self, session: &Session, brief: &Brief) -> Result<Option<Self>, Error> {
        let Some(source) = &self.tree else { return Ok(None) };
        let before = source.listing();
        let offers = changes(source).into_iter().filter_map(|change| {
            let key = difference(&before, &changed(source, &change).listing())?;
            Some((key, String::new(), Some(change)))
        });
        let question = "`notes` shows how `source` failed `task`. Which single change fixes it?";
        let router = Router::new("repair", question).offering(offers).route(
            "none",
            "No single one of these changes fixes it",
            None,
        );
        let Some(change) = session.select(&brief.state(&before), &router).await?.value else {
            return Ok(None);
        };
        let repaired = Self::of(changed(source, &change));
        source.dialect.toolchain.check(&repaired.files, session.deadline()).await?;
        Ok(Some(repaired))
    }
}

/// Whether `other` can take the node's place with its arguments, and its type, unchanged.
fn can_replace(node: &Node, other: &Head) -> bool {
    match (node.head.operation(), other.operation()) {
        (Some(old), Some(new)) => old.has_signature_of(new),
        (_, new) => {
            node.arguments.is_empty()
                && new.is_none_or(|operation| operation.params.is_empty())
                && !matches!(other, Head::Spell)
                && node.head.ty().is_some_and(|ty| other.ty() == Some(ty))
        }
    }
}

fn changes(source: &Source) -> Vec<Change> {
    let mut changes = Vec::new();
    for (unit, body) in source.bodies().enumerate() {
        for (place, node) in descendants(body).into_iter().enumerate() {
            let fitting = node.runners_up.iter().enumerate();
            let fitting = fitting.filter(|(_, other)| can_replace(node, &other.head));
            changes.extend(fitting.map(|(at, it)| Change {
                unit,
                place,
                runner_up: at,
                margin: it.margin,
            }));
        }
    }
    changes.sort_by(|left, right| left.margin.total_cmp(&right.margin));
    changes.truncate(MAX_CHANGES);
    changes
}

/// Applies a change. The old choice is dropped, so that a second repair cannot undo the first.
fn changed(source: &Source, change: &Change) -> Source {
    let mut changed = source.clone();
    let mut place = change.place;
    let mut statements = changed.body_mut(change.unit).iter_mut();
    if let Some(node) = statements.find_map(|statement| statement.find_mut(&mut place)) {
        node.head = node.runners_up.remove(change.runner_up).head;
    }
    changed
}

/// Describes the last line that differs. Earlier differences are imports and declarations that it
/// causes.
fn difference(before: &str, after: &str) -> Option<String> {
    let lines: Vec<&str> = before.lines().collect();
    let mut pairs = lines.iter().enumerate().rev().zip(after.lines().rev());
    let ((at, old), new) = pairs.find(|((_, old), new)| *old != new)?;
    Some(format!("line {}: `{}` becomes `{}`", at + 1, old.trim(), new.trim()))
}
