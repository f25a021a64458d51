//! A request to a model and its reply, in a form that does not depend on the provider.

use serde_json::Value;

use super::tier::Tier;

/// Receives each piece of a reply's text as it arrives.
pub(crate) type OnText<'a> = &'a (dyn Fn(&str) + Sync);

/// One part of the user message.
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

/// What a model is told about a tool that it may call.
#[derive(Debug, Clone)]
pub(crate) struct ToolDefinition {
    pub(crate) name: String,
    pub(crate) description: String,
    /// The JSON Schema of the arguments.
    pub(crate) schema: Value,
}

pub(crate) struct Request {
    pub(crate) system: String,
    pub(crate) blocks: Vec<Block>,
    pub(crate) tools: Vec<ToolDefinition>,
    /// The tier of the most sensitive content in the request.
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
    /// The model finished its reply.
    #[default]
    Whole,
    /// The reply reached a length limit, so its tool calls may be incomplete.
    CutShort,
    Refused,
}

/// Token counts. Each token is in exactly one of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Tokens {
    /// Input that was neither read from the cache nor written to it.
    pub(crate) fresh: u64,
    pub(crate) cache_read: u64,
    pub(crate) cache_write: u64,
    pub(crate) output: u64,
}
