//! The tools, and the one path that every call takes: checked, judged, run, recorded.

mod delegate;
mod files;
mod mcp;
mod name;
mod perform;
mod search;
pub(super) mod shell;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::name::ToolName;
pub(super) use self::perform::{Output, perform, run_direct};
use super::config::Settings;
use super::lock;
use super::run::{Halt, Run};
use super::sensitivity::Tier;
use super::workspace::Workspace;
use crate::Deadline;
use crate::llm::ToolDefinition;
use crate::support::text::shorten;

/// What a tool can do, which is the action that the policy judges.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing. The default policy allows it.
    Read,
    /// It changes files.
    Write,
    /// It may do anything.
    Exec,
}

/// How a tool is described to a model.
#[derive(Debug, Clone, Serialize)]
pub struct ToolSpec {
    pub(crate) name: ToolName,
    pub(crate) description: String,
    pub(crate) effect: Effect,
    pub(crate) schema: Value,
}

impl ToolSpec {
    /// `schema` is the JSON Schema of the arguments. Calls that break it never reach the tool.
    pub fn new(name: &str, description: &str, effect: Effect, schema: Value) -> Self {
        Self { name: name.into(), description: description.into(), effect, schema }
    }

    /// Returns what a model is told about the tool.
    pub(crate) fn definition(&self) -> ToolDefinition {
        ToolDefinition {
            name: self.name.to_string(),
            description: self.description.clone(),
            schema: self.schema.clone(),
        }
    }

    /// The first sentence of the description.
    pub(crate) fn snippet(&self) -> &str {
        let line = self.description.lines().next().unwrap_or_default();
        line.split_inclusive(". ").next().unwrap_or_default().trim_end()
    }

    /// Whether it is kept from sub-agents.
    pub(super) fn is_for_lead(&self) -> bool {
        matches!(self.name, ToolName::Delegate | ToolName::SetPlan)
    }

    pub(super) fn validate(&self, arguments: &Value) -> Result<()> {
        let validator = jsonschema::validator_for(&self.schema);
        let validator =
            validator.map_err(|error| anyhow::anyhow!("the tool's schema is invalid: {error}"))?;
        let problems = validator.iter_errors(arguments).take(5).map(|error| {
            let place = error.instance_path().to_string();
            match place.trim_start_matches('/') {
                "" => error.masked_with("it").to_string(),
                place => format!("{place}: {}", error.masked_with("it")),
            }
        });
        let problems: Vec<_> = problems.collect();
        ensure!(problems.is_empty(), "bad arguments: {}", shorten(&problems.join("; "), 1_000));
        Ok(())
    }
}

/// A tool of the host's own.
#[async_trait]
pub trait Tool: Send + Sync {
    /// Asked once, when the session is built.
    fn spec(&self) -> ToolSpec;

    /// Runs a permitted call. Either text goes to the model. The future is dropped on cancellation.
    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, String>;
}

/// What a [`Tool`] is given with each call.
#[derive(Debug)]
pub struct ToolContext {
    workspace: Workspace,
    deadline: Deadline,
}

impl ToolContext {
    /// The workspace's folder.
    pub fn workspace(&self) -> &Path {
        self.workspace.root()
    }

    /// Where a path leads. It fails if that is outside the workspace, through a link or otherwise.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, String> {
        self.workspace.resolve(path).map_err(|error| error.to_string())
    }

    /// The run's time limit and cancellation.
    pub fn deadline(&self) -> &Deadline {
        &self.deadline
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    #[default]
    Ok,
    Failed,
    /// It was not run.
    Denied,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FileChange {
    pub(crate) path: String,
    pub(crate) diff: String,
    pub(crate) created: bool,
}

/// What one call really did.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ToolRecord {
    pub(crate) tool: ToolName,
    pub(crate) subject: String,
    /// The `tool_start` event carries these.
    #[serde(skip)]
    pub(crate) arguments: Value,
    pub(crate) outcome: Outcome,
    pub(crate) output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) changes: Vec<FileChange>,
    /// The files that changed while a command or an added tool ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) changed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<String>,
    pub(crate) duration_ms: u64,
    pub(crate) tier: Tier,
}

impl ToolRecord {
    pub(super) fn has_changed_files(&self) -> bool {
        !self.changes.is_empty() || !self.changed.is_empty()
    }
}

/// Cuts text to about `limit` characters, keeping both ends: the cause is often at the last.
pub(super) fn clip(text: &str, limit: usize) -> String {
    let count = text.chars().count();
    if count <= limit {
        return text.to_owned();
    }
    let head: String = text.chars().take(limit * 2 / 3).collect();
    let tail: String = text.chars().skip(count - limit / 3).collect();
    format!("{head}\n[… {} characters left out …]\n{tail}", count - limit)
}

type Registered = (Arc<ToolSpec>, Option<Arc<dyn Tool>>);

pub(crate) struct Registry {
    /// A built-in tool has no [`Tool`].
    tools: Mutex<Vec<Registered>>,
    servers: tokio::sync::OnceCell<()>,
}

impl Registry {
    pub(super) fn new(
        custom: Vec<Arc<dyn Tool>>,
        settings: &Settings,
        has_skills: bool,
    ) -> Result<Self> {
        #[derive(Deserialize)]
        struct Builtin {
            name: ToolName,
            effect: Effect,
            description: String,
            required: Value,
            properties: Value,
        }
        let has_qa = settings.qa.policy.is_some() || !settings.gate.contracts.is_empty();
        let mut builtin: Vec<Builtin> = serde_json::from_str(include_str!("builtin.json"))?;
        builtin.retain(|tool| {
            (tool.name != ToolName::Skill || has_skills) && (tool.name != ToolName::Qa || has_qa)
        });
        let tools = builtin.into_iter().map(|tool| {
            let schema = json!({
                "type": "object",
                "properties": tool.properties,
                "required": tool.required,
                "additionalProperties": false,
            });
            (
                Arc::new(ToolSpec::new(tool.name.as_str(), &tool.description, tool.effect, schema)),
                None,
            )
        });
        let registry = Self { tools: Mutex::new(tools.collect()), servers: Default::default() };
        custom.into_iter().try_for_each(|tool| registry.add(tool))?;
        Ok(registry)
    }

    fn add(&self, tool: Arc<dyn Tool>) -> Result<()> {
        let (spec, mut tools) = (tool.spec(), lock(&self.tools));
        let name = spec.name.as_str();
        let is_name =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        ensure!(
            is_name && (1..=64).contains(&name.len()),
            "{name:?} cannot name a tool; use up to 64 letters, digits, _ and -"
        );
        ensure!(
            tools.iter().all(|(known, _)| known.name != spec.name),
            "two tools are named {name}"
        );
        jsonschema::validator_for(&spec.schema)
            .ok()
            .with_context(|| format!("{name} has an invalid schema"))?;
        tools.push((Arc::new(spec), Some(tool)));
        Ok(())
    }

    pub(crate) fn specs(&self) -> Vec<Arc<ToolSpec>> {
        lock(&self.tools).iter().map(|(spec, _)| spec.clone()).collect()
    }

    fn external(&self, name: &ToolName) -> Option<Arc<dyn Tool>> {
        lock(&self.tools).iter().find(|(spec, _)| spec.name == *name)?.1.clone()
    }

    /// Starts the MCP servers, once. One that fails is reported, and the run goes on without it.
    pub(super) async fn connect(&self, run: &Run) -> Result<(), Halt> {
        let servers = run.core.settings.mcp.iter();
        let connect_all = async || {
            let started = servers
                .map(async |(name, server)| (name, mcp::connect(&run.core, name, server).await));
            for (name, tools) in futures::future::join_all(started).await {
                let outcomes = match tools {
                    Ok(tools) => tools.into_iter().map(|tool| self.add(tool)).collect(),
                    Err(error) => vec![Err(error)],
                };
                for error in outcomes.into_iter().filter_map(Result::err) {
                    run.notice(format!("MCP server {name}: {error:#}"));
                }
            }
        };
        run.deadline.run(self.servers.get_or_init(connect_all)).await?;
        Ok(())
    }
}

impl super::Harness {
    /// Every tool, those of MCP servers included.
    pub(crate) async fn list_tools(&self, deadline: &Deadline) -> Result<Vec<Arc<ToolSpec>>, Halt> {
        self.core.tools.connect(&Run::new(&self.core, "", deadline)).await?;
        Ok(self.core.tools.specs())
    }
}
