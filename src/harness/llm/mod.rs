//! Generative models. Every request is one fresh user message made of blocks, so a turn may
//! reorder, shorten or drop any of them, and may go to any model.

mod anthropic;
mod http;
mod openai;
mod scripted;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::http::Http;
use self::scripted::Script;
use super::config::{Api, LlmSettings, Model, Prices};
use super::event::Spend;
use super::sensitivity::Tier;
use super::tools::ToolSpec;
use crate::support::secret::Secret;

#[derive(Debug, Clone)]
pub(crate) struct Block {
    pub(crate) text: String,
    /// Asks the provider to cache everything up to the end of this block.
    pub(crate) ends_prefix: bool,
}

impl Block {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ends_prefix: false }
    }
}

pub(crate) struct Request {
    pub(crate) system: String,
    pub(crate) blocks: Vec<Block>,
    pub(crate) tools: Vec<Arc<ToolSpec>>,
    /// The most sensitive thing in the request.
    pub(crate) tier: Tier,
}

#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub(crate) text: String,
    pub(crate) calls: Vec<RawCall>,
    pub(crate) ending: Ending,
    pub(crate) tokens: Option<Tokens>,
}

/// A tool call as the model wrote it. Its arguments may not be JSON.
#[derive(Debug, Default)]
pub(crate) struct RawCall {
    pub(crate) name: String,
    pub(crate) arguments: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Ending {
    #[default]
    Whole,
    /// The reply broke off, so no call in it can be trusted.
    CutShort,
    Refused,
}

/// Four counts that do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Tokens {
    pub(crate) fresh: u64,
    pub(crate) cache_read: u64,
    pub(crate) cache_write: u64,
    pub(crate) output: u64,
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

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    message: String,
    /// Whether the same request might succeed later.
    pub(crate) is_transient: bool,
    pub(crate) retry_after: Option<std::time::Duration>,
    /// The provider had accepted the request, so it may bill for it.
    pub(crate) was_accepted: bool,
}

impl Failure {
    fn lasting(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            is_transient: false,
            retry_after: None,
            was_accepted: false,
        }
    }

    fn transient(message: impl Into<String>) -> Self {
        Self { is_transient: true, ..Self::lasting(message) }
    }
}

pub(crate) type OnText<'a> = &'a (dyn Fn(&str) + Sync);

/// Builds a reply from one provider's stream of events.
trait Assembler: Default {
    /// Takes one event, and says whether it was the last.
    fn take(&mut self, data: &str, on_text: OnText) -> Result<bool, Failure>;
    /// The reply, if enough of the stream came to know how it ended.
    fn finish(self) -> Option<Reply>;
}

fn parse_event(data: &str) -> Result<Value, Failure> {
    serde_json::from_str(data)
        .map_err(|_| Failure::lasting("the stream held an event that is not JSON"))
}

pub(crate) struct Providers {
    http: Http,
    keys: BTreeMap<String, Secret>,
    script: Option<Script>,
    settings: LlmSettings,
}

impl Providers {
    /// `keys` holds the values of the variables that models name.
    pub(crate) fn new(
        settings: &LlmSettings,
        root: &Path,
        keys: BTreeMap<String, Secret>,
    ) -> Result<Self> {
        let script = settings.script.as_ref().map(|path| Script::load(&root.join(path)));
        Ok(Self {
            http: Http::default(),
            keys,
            script: script.transpose()?,
            settings: settings.clone(),
        })
    }

    fn key(&self, model: &Model) -> Option<&Secret> {
        self.keys.get(model.key_variable.as_ref()?)
    }

    /// Says what is missing, if anything, before `model` can be called.
    pub(crate) fn check(&self, model: &Model) -> Result<()> {
        if model.api == Api::Scripted {
            self.script.as_ref().context("the scripted provider needs llm.script")?;
        }
        ensure!(
            !model.needs_key || self.key(model).is_some(),
            "{} needs {}. Set it, or name another server with --provider, --base-url and --model; \
             `jev demo` needs no key",
            model.id,
            model.key_variable.as_deref().unwrap_or("the variable that api_key_env names"),
        );
        Ok(())
    }

    /// One attempt. Nothing reaches a model but through this check of its clearance.
    pub(crate) async fn send(
        &self,
        model: &Model,
        request: &Request,
        on_text: OnText<'_>,
    ) -> Result<Reply, Failure> {
        if request.tier > model.clearance {
            return Err(Failure::lasting("it is not eligible for content this sensitive"));
        }
        let key = self.key(model);
        match (model.api, &self.script) {
            (Api::Anthropic, _) => {
                let post = anthropic::post(&self.http, model, key, request, &self.settings)?;
                http::stream::<anthropic::Stream>(post, on_text).await
            }
            (Api::Openai, _) => {
                let post = openai::post(&self.http, model, key, request, &self.settings)?;
                http::stream::<openai::Stream>(post, on_text).await
            }
            (Api::Scripted, Some(script)) => script.next(request, on_text),
            (Api::Scripted, None) => Err(Failure::lasting("it has no script")),
        }
    }
}
