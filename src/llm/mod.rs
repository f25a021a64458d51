//! Clients for generative models.
//!
//! Every request is one new user message made of blocks. The caller may therefore reorder, shorten
//! or drop any block between requests, and may send each request to a different model.

mod anthropic;
mod failure;
mod http;
mod message;
mod model;
mod openai;
mod providers;
mod scripted;
mod settings;
mod spend;
mod stream;
mod tier;

pub(crate) use self::message::{Block, Ending, RawCall, Reply, Request, ToolDefinition};
pub(crate) use self::model::{Catalog, Model, Prices};
pub(crate) use self::providers::Providers;
pub(crate) use self::settings::{
    LlmSettings, ModelEntry, ModelSettings, ProviderSettings, Role, ToolCalling, Trust,
};
pub(crate) use self::spend::{Spend, uncounted};
pub(crate) use self::tier::Tier;
