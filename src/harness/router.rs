//! Helps to choose the model for a turn: which models may see the content, and what each would
//! cost.

use crate::llm::{Model, Prices, Role, Tier};

/// What a turn is assumed to write and to read back, in tokens.
const TURN_OUTPUT: f64 = 2_000.0;
const TURN_READS: f64 = 4_000.0;
/// The assumed share of the context that a worker needs, and of its output that comes back.
const PURPOSE_BUILT_CONTEXT: f64 = 0.1;
const SCORED_SUMMARY: f64 = 0.25;

/// A piece of work, in millions of tokens.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Work {
    pub(crate) context: f64,
    pub(crate) generated: f64,
    pub(crate) read: f64,
}

impl Work {
    /// Returns three costs in USD: of the frontier model alone, of a worker given the whole
    /// transcript, and of a worker given a purpose-built context whose result comes back as a
    /// summary.
    pub(crate) fn paths(self, frontier: Prices, worker: Prices) -> [f64; 3] {
        let trimmed = Self { context: self.context * PURPOSE_BUILT_CONTEXT, ..self };
        [
            self.on_frontier(frontier),
            self.routed(frontier, worker, self.generated + self.read),
            trimmed.routed(frontier, worker, self.generated * SCORED_SUMMARY),
        ]
    }

    fn on_frontier(self, frontier: Prices) -> f64 {
        frontier.output * self.generated + frontier.input * self.read
    }

    fn routed(self, frontier: Prices, worker: Prices, back: f64) -> f64 {
        worker.input * (self.context + self.read)
            + worker.output * self.generated
            + frontier.input * back
    }
}

/// Returns the models that may see `tier`, in the order given.
pub(crate) fn eligible(models: &[Model], tier: Tier) -> Vec<&Model> {
    models.iter().filter(|model| model.clearance >= tier).collect()
}

/// Returns what one turn would cost on `model`, if the prices are known.
pub(crate) fn turn_cost(model: &Model, first: &Model, context_tokens: u64) -> Option<f64> {
    let context = context_tokens as f64 / 1e6;
    let generated = TURN_OUTPUT / 1e6;
    let work = Work { context, generated, read: TURN_READS / 1e6 };
    let prices = model.prices?;
    if model.role == Role::Frontier || model.id == first.id {
        return Some(prices.input * context + work.on_frontier(prices));
    }
    Some(work.routed(first.prices?, prices, generated * SCORED_SUMMARY))
}
