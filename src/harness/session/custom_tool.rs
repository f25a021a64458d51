//! The interface of a tool that a host program or an MCP server adds.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::Value;

use crate::Deadline;
use crate::harness::model::ToolSpec;
use crate::harness::workspace::Workspace;

/// A tool that the host program adds.
#[async_trait]
pub trait Tool: Send + Sync {
    /// Describes the tool. This is called once, when the session is built.
    fn spec(&self) -> ToolSpec;

    /// Runs a permitted call. The model gets the text of `Ok` or of `Err`. The future is dropped on
    /// cancellation.
    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, String>;
}

/// What a [`Tool`] is given with each call.
#[derive(Debug)]
pub struct ToolContext {
    workspace: Workspace,
    deadline: Deadline,
}

impl ToolContext {
    pub(crate) fn new(workspace: Workspace, deadline: Deadline) -> Self {
        Self { workspace, deadline }
    }

    /// Returns the workspace's folder.
    pub fn workspace(&self) -> &Path {
        self.workspace.root()
    }

    /// Returns where a path leads. It fails if that is outside the workspace, through a link or
    /// otherwise.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, String> {
        self.workspace.resolve(path).map_err(|error| error.to_string())
    }

    /// Returns the run's time limit and cancellation.
    pub fn deadline(&self) -> &Deadline {
        &self.deadline
    }
}
