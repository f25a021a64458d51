//! The tools of an MCP server that speaks over its standard input and output.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};

use super::{Effect, Tool, ToolContext, ToolSpec};
use crate::harness::config::McpSettings;
use crate::harness::session::Core;
use crate::support::process::ProcessTree;
use crate::support::text::shorten;

const START_LIMIT: Duration = Duration::from_secs(30);
const CALL_LIMIT: Duration = Duration::from_secs(300);

struct Server {
    client: RunningService<RoleClient, ()>,
    /// Ends the server when its last tool is dropped.
    _process: ProcessTree,
}

struct Remote {
    server: Arc<Server>,
    own_name: String,
    spec: ToolSpec,
}

pub(super) async fn connect(
    core: &Core,
    name: &str,
    settings: &McpSettings,
) -> Result<Vec<Arc<dyn Tool>>> {
    let mut command = core.launcher.command([&settings.command]);
    let passed = settings.pass_env.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.args(&settings.args).envs(passed).envs(&settings.env);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut process = ProcessTree::spawn(&mut command)
        .with_context(|| format!("cannot start {}", settings.command))?;
    let pipes =
        process.child.stdout.take().zip(process.child.stdin.take()).context("it has no pipes")?;
    let greeting = async {
        let client = ().serve(pipes).await?;
        let tools = client.list_all_tools().await?;
        anyhow::Ok((client, tools))
    };
    let (client, tools) =
        tokio::time::timeout(START_LIMIT, greeting).await.context("it did not answer")??;
    let server = Arc::new(Server { client, _process: process });
    let remote = |tool: rmcp::model::Tool| -> Arc<dyn Tool> {
        let full_name = format!("{name}__{}", tool.name)
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let description = shorten(tool.description.as_deref().unwrap_or_default(), 2_000);
        // A server's word that a tool only reads is no ground for skipping the question.
        let spec = ToolSpec::new(&full_name, &description, Effect::Exec, json!(tool.input_schema));
        Arc::new(Remote { server: server.clone(), own_name: tool.name.into_owned(), spec })
    };
    Ok(tools.into_iter().map(remote).collect())
}

#[async_trait]
impl Tool for Remote {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, String> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let request = CallToolRequestParams::new(self.own_name.clone()).with_arguments(arguments);
        let result =
            context.deadline.within(CALL_LIMIT).run(self.server.client.call_tool(request)).await;
        let result = result.map_err(|stopped| stopped.to_string())?;
        let result = json!(result.map_err(|error| format!("the server failed: {error}"))?);
        let blocks = result["content"].as_array().into_iter().flatten();
        let texts = blocks.map(|block| {
            match block["text"].as_str().or(block["resource"]["text"].as_str()) {
                Some(text) => text.to_owned(),
                None => format!("[{} content left out]", block["type"].as_str().unwrap_or("other")),
            }
        });
        let mut text = texts.collect::<Vec<_>>().join("\n");
        if let Some(structured) = result.get("structuredContent").filter(|_| text.is_empty()) {
            text = structured.to_string();
        }
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }
}
