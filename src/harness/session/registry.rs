//! The list of a session's tools.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use super::custom_tool::Tool;
use crate::harness::model::{ToolName, ToolSpec};
use crate::support::sync::lock;

struct Registered {
    spec: Arc<ToolSpec>,
    /// A built-in tool has none.
    custom: Option<Arc<dyn Tool>>,
}

pub(crate) struct Registry {
    tools: Mutex<Vec<Registered>>,
    /// This is set once the MCP servers have been started and their tools added.
    pub(crate) servers_started: tokio::sync::OnceCell<()>,
}

impl Registry {
    pub(crate) fn new(built_in: Vec<ToolSpec>, custom: Vec<Arc<dyn Tool>>) -> Result<Self> {
        let tools =
            built_in.into_iter().map(|spec| Registered { spec: Arc::new(spec), custom: None });
        let registry =
            Self { tools: Mutex::new(tools.collect()), servers_started: Default::default() };
        custom.into_iter().try_for_each(|tool| registry.add(tool))?;
        Ok(registry)
    }

    pub(crate) fn add(&self, tool: Arc<dyn Tool>) -> Result<()> {
        let spec = tool.spec();
        let mut tools = lock(&self.tools);
        let name = spec.name.as_str();
        let is_name =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        ensure!(
            is_name && (1..=64).contains(&name.len()),
            "{name:?} cannot name a tool; use up to 64 letters, digits, _ and -"
        );
        ensure!(
            tools.iter().all(|known| known.spec.name != spec.name),
            "two tools are named {name}"
        );
        jsonschema::validator_for(&spec.schema)
            .ok()
            .with_context(|| format!("{name} has an invalid schema"))?;
        tools.push(Registered { spec: Arc::new(spec), custom: Some(tool) });
        Ok(())
    }

    pub(crate) fn specs(&self) -> Vec<Arc<ToolSpec>> {
        lock(&self.tools).iter().map(|tool| tool.spec.clone()).collect()
    }

    /// Returns the tool of this name, if a host or an MCP server added it.
    pub(crate) fn custom(&self, name: &ToolName) -> Option<Arc<dyn Tool>> {
        lock(&self.tools).iter().find(|tool| tool.spec.name == *name)?.custom.clone()
    }
}
