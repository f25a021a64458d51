//! Fits chunks to the token budget, and decides whether to keep the provider's cached prefix.

use super::candidates::Candidate;
use crate::harness::model::{ChunkView, DecidedBy, Decision, ShownChunk};
use crate::harness::text::estimate_tokens;
use crate::llm::Prices;

/// A rebuilt context leaves room for the turns that will be appended to it.
const REBUILT_SHARE: f64 = 0.75;
/// The number of turns over which a smaller context may earn back the cost of rebuilding it.
const HORIZON: f64 = 10.0;
/// For a model without prices, only the ratio of cached to fresh input matters.
const ASSUMED: Prices = Prices { input: 1.0, cached: 0.1, cache_write: 1.0, output: 0.0 };

pub(super) struct Plan {
    /// If true, `added` follows the previous prefix. Otherwise it replaces that prefix.
    pub(super) reuses: bool,
    pub(super) added: Vec<Candidate>,
    pub(super) decision: Decision,
}

/// What is known of the previous prefix before costs are compared.
#[derive(Debug, Clone, Copy)]
pub(super) enum Reuse {
    /// Jev's probability that the prefix still suits the next step.
    Advised(f64),
    IfCheaper,
}

fn total(chunks: &[Candidate]) -> u64 {
    chunks.iter().map(|candidate| candidate.tokens(candidate.view)).sum()
}

/// Takes fresh results first, and then chunks by probability per token. A chunk that does not fit
/// gets a shorter view.
fn fit(mut chunks: Vec<Candidate>, room: u64) -> Vec<Candidate> {
    chunks.retain(|candidate| candidate.view != ChunkView::Hide);
    // The square root keeps one large, likely file ahead of many small, unlikely chunks.
    let worth = |candidate: &Candidate| {
        candidate.probability / (candidate.tokens(candidate.view) as f64).sqrt()
    };
    chunks.sort_by(|a, b| b.is_fresh.cmp(&a.is_fresh).then(worth(b).total_cmp(&worth(a))));
    let mut used = 0;
    for candidate in &mut chunks {
        let limit = if candidate.is_fresh { room } else { (room as f64 * REBUILT_SHARE) as u64 };
        let fits =
            |view: &ChunkView| *view <= candidate.view && used + candidate.tokens(*view) <= limit;
        candidate.view = ChunkView::ALL.into_iter().rev().find(fits).unwrap_or(ChunkView::Hide);
        used += candidate.tokens(candidate.view);
    }
    chunks.retain(|candidate| candidate.view != ChunkView::Hide);
    chunks.sort_by_key(|candidate| candidate.entry.seq);
    chunks
}

pub(super) fn plan(
    candidate: Vec<Candidate>,
    previous: &[ShownChunk],
    room: u64,
    prices: Option<Prices>,
    reuse: Option<Reuse>,
) -> Plan {
    let rebuilt = fit(candidate, room);
    let is_shown = |candidate: &Candidate| {
        let is_whole =
            |placed: &ShownChunk| placed.view >= candidate.view || placed.view == ChunkView::Full;
        previous.iter().any(|placed| placed.entry.seq == candidate.entry.seq && is_whole(placed))
    };
    let added: Vec<_> = rebuilt.iter().filter(|candidate| !is_shown(candidate)).cloned().collect();
    let kept: u64 = previous.iter().map(|placed| estimate_tokens(&placed.text)).sum();
    let Prices { cached, cache_write, .. } = prices.unwrap_or(ASSUMED);
    let [old, new, whole] =
        [kept, total(&added), total(&rebuilt)].map(|tokens| tokens as f64 / 1e6);
    let reuse_cost = cached * old + cache_write * new;
    let rebuild_cost = cache_write * whole;
    let later_saving = HORIZON * cached * (old + new - whole);
    let is_possible = kept > 0 && kept + total(&added) <= room;
    let (reuses, by) = match reuse {
        Some(Reuse::Advised(fit)) if is_possible => (fit >= 0.5, DecidedBy::Jev),
        Some(Reuse::IfCheaper) if is_possible => {
            (reuse_cost + later_saving <= rebuild_cost, DecidedBy::Heuristic)
        }
        _ => (false, DecidedBy::Heuristic),
    };
    let mut detail = format!("kept {}", if reuses { previous.len() } else { 0 });
    if prices.is_some() && kept > 0 {
        detail.push_str(&format!(" · reuse ${reuse_cost:.4}, rebuild ${rebuild_cost:.4}"));
    }
    let decision =
        Decision::new("cache", if reuses { "reuse" } else { "rebuild" }, by).detail(detail);
    Plan { reuses, added: if reuses { added } else { rebuilt }, decision }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::harness::model::{Chunk, ChunkKind, Entry};
    use crate::llm::Tier;

    #[test]
    fn random_chunks_fit_the_room_in_order_and_never_grow() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let chunks: Vec<_> = (0..30)
                .map(|seq| {
                    let body = "x".repeat(random.usize(..9_000));
                    let chunk = Arc::new(Chunk {
                        body,
                        ..Chunk::new(ChunkKind::Tool, "t", "", Vec::new(), Tier::Open)
                    });
                    Candidate {
                        entry: Entry { seq, session: String::new(), turn: 0, chunk },
                        view: if seq == 29 {
                            ChunkView::Full
                        } else {
                            ChunkView::ALL[random.usize(..4)]
                        },
                        probability: random.f64(),
                        is_fresh: seq == 29,
                        is_withheld: false,
                    }
                })
                .collect();
            let room = random.u64(2_500..20_000);
            let packed = fit(chunks.clone(), room);
            assert!(total(&packed) <= room);
            assert!(packed.is_sorted_by_key(|candidate| candidate.entry.seq));
            assert!(packed.iter().all(|kept| kept.view <= chunks[kept.entry.seq as usize].view));
            assert_eq!(
                packed.last().map(|last| (last.entry.seq, last.view)),
                Some((29, ChunkView::Full))
            );
        }
    }
}
