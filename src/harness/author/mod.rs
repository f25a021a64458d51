//! Whoever proposes the next tool calls. The loop, the policy and the gate are the same for all.

mod generative;
pub(crate) mod grammar;
mod request;
mod skill_advice;
mod tiered;

use async_trait::async_trait;
use serde_json::Value;

pub(crate) use self::generative::Generative;
pub(super) use self::request::ask_helper;
use super::run::{Halt, Run};
use super::session::Core;
use super::tools::ToolName;

#[async_trait]
pub(crate) trait Author: Send + Sync {
    fn name(&self) -> &'static str;

    /// Says what is missing, if anything, before a run begins.
    fn check(&self, core: &Core) -> anyhow::Result<()>;

    /// Takes one turn.
    async fn next(&self, run: &Run) -> Result<Step, Halt>;
}

#[derive(Debug, Default)]
pub(crate) struct Step {
    /// What the author says to the person.
    pub(crate) text: String,
    pub(crate) calls: Vec<Call>,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) tool: ToolName,
    /// An error is recorded as a failed call, and the run goes on.
    pub(crate) arguments: Result<Value, String>,
}

impl Step {
    pub(crate) fn call(tool: ToolName, arguments: Value) -> Self {
        Self { calls: vec![Call { tool, arguments: Ok(arguments) }], ..Self::default() }
    }

    pub(crate) fn failed(tool: ToolName, why: impl Into<String>) -> Self {
        Self { calls: vec![Call { tool, arguments: Err(why.into()) }], ..Self::default() }
    }
}
