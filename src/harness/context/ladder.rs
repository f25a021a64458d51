//! Which chunks are candidates for a turn, and how much of each the heuristics would show.

use std::collections::HashSet;

use anyhow::Result;

use super::View;
use crate::harness::run::Run;
use crate::harness::sensitivity::Tier;
use crate::harness::state::{Entry, Kind, overlap, terms};
use crate::support::text::shorten;

/// Room for a chunk's wrapper, in bytes.
const WRAPPER: usize = 90;
/// For how many turns a file that was read stays whole without further reason.
const FILE_LIFETIME: u32 = 12;

#[derive(Debug, Clone)]
pub(super) struct Wanted {
    pub(super) entry: Entry,
    pub(super) view: View,
    pub(super) probability: f64,
    /// The result of the last turn, which the model has not seen yet.
    pub(super) is_fresh: bool,
    /// No available model may see it.
    pub(super) is_withheld: bool,
}

impl Wanted {
    /// An upper estimate of the tokens that it takes at `view`.
    pub(super) fn tokens(&self, view: View) -> u64 {
        let chunk = &self.entry.chunk;
        let body = match self.is_withheld {
            true => 0,
            false => chunk.body.len().min(view.characters()),
        };
        if view == View::Hide {
            0
        } else {
            ((body + chunk.title.len() + WRAPPER) as f64 / 3.8) as u64 + 1
        }
    }
}

/// The session's last chunks, then those of any session that share words with the task.
pub(super) fn candidates(run: &Run, clearance: Tier) -> Result<Vec<Wanted>> {
    let (store, budget, session) =
        (&run.core.store, &run.core.settings.budget, &run.conversation.id);
    let (now, first_turn) = (run.conversation.turn(), run.state().first_turn);
    let query = terms(&shorten(&run.goal(), 2_000));
    let mut entries = store.latest(session, budget.candidates - budget.candidates / 4)?;
    entries.extend(store.matching(&query, budget.candidates / 4)?);
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.seq));
    entries.dedup_by_key(|entry| entry.seq);
    let (mut read_again, mut written) = (HashSet::new(), HashSet::new());
    let mut stale = HashSet::new();
    let mut wanted = Vec::new();
    for entry in entries {
        let (chunk, is_own) = (&entry.chunk, entry.session == *session);
        let is_withheld = chunk.tier > clearance;
        let is_reread = chunk.kind == Kind::File && !read_again.insert(chunk.title.clone());
        // A note that has paths says that they have changed since they were read.
        if chunk.kind == Kind::Note {
            stale.extend(chunk.paths.clone());
        }
        let is_stale = chunk.kind == Kind::File && chunk.paths.iter().any(|p| stale.contains(p));
        if is_reread
            || is_stale
            || chunk.kind == Kind::Plan
            || !is_own && (is_withheld || chunk.kind == Kind::User)
        {
            continue;
        }
        let is_outdated =
            chunk.kind == Kind::File && chunk.paths.iter().any(|p| written.contains(p));
        if chunk.kind == Kind::Diff {
            written.extend(chunk.paths.clone());
        }
        let age = now.saturating_sub(entry.turn);
        let fit =
            || overlap(&query, &terms(&format!("{} {}", chunk.title, shorten(&chunk.body, 600))));
        let is_current = entry.turn >= first_turn;
        let (view, probability) = match chunk.kind {
            // Only Jev brings back another session's chunks: they may describe files long changed.
            _ if !is_own => (View::Hide, 0.0),
            _ if age <= budget.recent_turns => (View::Full, 1.0 - 0.01 * f64::from(age)),
            Kind::User => (View::Full, 0.9),
            Kind::File if is_current && !is_outdated && age <= FILE_LIFETIME => (View::Full, 0.7),
            Kind::Diff | Kind::Note | Kind::SubAgent => (View::Long, 0.6),
            _ => match fit() {
                fit if fit >= 0.3 && !is_outdated => (View::Long, 0.3 + fit / 3.0),
                _ => (View::Short, 0.2),
            },
        };
        wanted.push(Wanted { is_fresh: is_own && age <= 1, entry, view, probability, is_withheld });
    }
    wanted.reverse();
    Ok(wanted)
}
