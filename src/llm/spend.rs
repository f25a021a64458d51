//! Counts the requests, tokens and money that a model has used.

use serde::{Deserialize, Serialize};

use super::message::Reply;
use super::model::{Model, Prices};
use super::settings::Api;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Spend {
    pub(crate) requests: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) questions: u64,
    /// Every input token, cached or not.
    pub(crate) input_tokens: u64,
    pub(crate) cached_tokens: u64,
    pub(crate) output_tokens: u64,
    /// False if any reply came without token counts, or was interrupted.
    pub(crate) complete: bool,
    /// `None` if the price of any reply is unknown.
    pub(crate) cost_usd: Option<f64>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Default for Spend {
    fn default() -> Self {
        Self {
            requests: 0,
            questions: 0,
            input_tokens: 0,
            cached_tokens: 0,
            output_tokens: 0,
            complete: true,
            cost_usd: Some(0.0),
        }
    }
}

impl Spend {
    pub(crate) fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.questions += other.questions;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.complete &= other.complete;
        self.cost_usd = self.cost_usd.zip(other.cost_usd).map(|(left, right)| left + right);
    }
}

impl Reply {
    pub(crate) fn spend(&self, model: &Model) -> Spend {
        let Some(tokens) = self.tokens else { return uncounted(model) };
        let cost = |prices: Prices| {
            let input = tokens.fresh as f64 * prices.input
                + tokens.cache_read as f64 * prices.cached
                + tokens.cache_write as f64 * prices.cache_write;
            (input + tokens.output as f64 * prices.output) / 1e6
        };
        let cached = tokens.cache_read.saturating_add(tokens.cache_write);
        Spend {
            input_tokens: tokens.fresh.saturating_add(cached),
            cached_tokens: tokens.cache_read,
            output_tokens: tokens.output,
            cost_usd: model.prices.map(cost),
            ..Spend::default()
        }
    }
}

/// The spend of a request that may be billed, but whose token counts never came.
pub(crate) fn uncounted(model: &Model) -> Spend {
    let is_free = model.api == Api::Scripted;
    Spend { complete: is_free, cost_usd: is_free.then_some(0.0), ..Spend::default() }
}
