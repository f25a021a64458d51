//! The advice as an MCP server on stdio. No tool runs a command or changes a file.

use std::sync::Mutex;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::evidence::{self, Evidence, PruneRequest, Pruned, ReadRequest};
use super::guard::{self, Risk};
use super::status::Status;
use super::verify::{self, Claim, Support};
use super::{Advice, Advisor, Caller, LARGEST_INPUT};
use crate::Deadline;
use crate::jev::settings::Settings;
use crate::jev::{Envelope, Error, Questions};
use crate::support::sync::lock;

const INSTRUCTIONS: &str = "Jev gives quick typed judgments. They are advice: no result permits \
    a command or proves that work is done. If `status` is not `ok`, carry on without it.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("properties" = {}))]
struct NoArguments {}

/// Questions about one state.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DecideRequest {
    /// What the questions are about.
    #[schemars(extend("anyOf" = [{"type": "string"}, {"type": "object"}, {"type": "array", "items": {}}]))]
    pub(crate) state: Value,
    /// An object keyed by id, or a list whose items have an `id`. Each question has `type`,
    /// `instructions` and `criteria`. A `choice` takes an object of option names to descriptions,
    /// a `score` a list of 2 to 10 levels, lowest first, and a yes/no `noul` needs none.
    #[schemars(extend("anyOf" = [{"type": "object"}, {"type": "array", "items": {"type": "object"}}]))]
    pub(crate) questions: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ShellCommand {
    command: String,
    /// The folder in which it would run.
    #[serde(default)]
    cwd: String,
}

fn tools() -> Vec<Tool> {
    vec![
        tool::<NoArguments, Status>(
            "jev_status",
            "Show Jev's settings, whether a key is present, and today's budget. Sends nothing.",
        ),
        tool::<DecideRequest, Envelope>(
            "jev_decide",
            "Ask up to 128 choice, score or yes/no questions about one state of up to 24 KiB.",
        ),
        tool::<ShellCommand, Advice<Risk>>(
            "jev_guard_command",
            "Rate how risky a shell command looks. It is not run, and a low risk is no permission.",
        ),
        tool::<Claim, Advice<Support>>(
            "jev_verify_completion",
            "Look for gaps between a goal and its evidence. A high support proves nothing.",
        ),
        tool::<PruneRequest, Pruned>(
            "jev_prune_output",
            "Redact text and measure its boilerplate. It omits nothing; see jev_read_evidence.",
        ),
        tool::<ReadRequest, Evidence>(
            "jev_read_evidence",
            "Read a saved log in redacted pages. To get omitted lines back, read their range \
             with mode `off` and the file's hash.",
        ),
    ]
}

fn tool<Input: JsonSchema + 'static, Output: JsonSchema + 'static>(
    name: &'static str,
    description: &'static str,
) -> Tool {
    Tool::new(name, description, serde_json::Map::new())
        .with_input_schema::<Input>()
        .with_output_schema::<Output>()
        .with_annotations(ToolAnnotations::new().read_only(true))
}

/// Serves until the client closes stdin.
pub(crate) async fn serve() -> anyhow::Result<()> {
    crate::support::mcp::serve(Server::default(), LARGEST_INPUT).await
}

#[derive(Default)]
struct Server {
    advisor: Mutex<Option<Advisor>>,
}

/// The code and message of a failed call. Neither quotes the call's arguments.
struct ToolFailure(&'static str, String);

impl From<Error> for ToolFailure {
    fn from(error: Error) -> Self {
        Self(error.code(), error.to_string())
    }
}

impl Server {
    /// Returns the advisor. It is reused, with its connections and cache, until the settings
    /// change.
    fn advisor(&self) -> Result<Advisor, Error> {
        let mut kept = lock(&self.advisor);
        match &*kept {
            Some(advisor) if Settings::load(&advisor.home)? == advisor.settings => {
                Ok(advisor.clone())
            }
            _ => Ok(kept.insert(Advisor::load(Caller::Host)?).clone()),
        }
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<Value, ToolFailure> {
        let advisor = &self.advisor()?;
        let deadline = &Deadline::never();
        match tool {
            "jev_status" => {
                let NoArguments {} = read(arguments)?;
                reply(Status::read(advisor, deadline).await)
            }
            "jev_decide" => {
                let DecideRequest { state, questions } = read(arguments)?;
                let questions = Questions::from_json(&questions)?;
                reply(advisor.ask("decide", &state, &questions, deadline).await)
            }
            "jev_guard_command" => {
                let ShellCommand { command, cwd } = read(arguments)?;
                reply(guard::assess(advisor, &command, &cwd, deadline).await)
            }
            "jev_verify_completion" => {
                reply(verify::assess(advisor, &read(arguments)?, deadline).await)
            }
            "jev_prune_output" => {
                reply(evidence::prune(advisor, &read(arguments)?, deadline).await)
            }
            _ => match evidence::read(advisor, &read(arguments)?, deadline).await {
                Ok(evidence) => reply(evidence),
                Err(error) => Err(ToolFailure(error.code(), error.to_string())),
            },
        }
    }
}

fn read<T: DeserializeOwned>(arguments: Value) -> Result<T, ToolFailure> {
    serde_json::from_value(arguments).map_err(|error| {
        // Serde's other messages quote the value.
        let message = Some(error.to_string()).filter(|text| text.starts_with("missing field"));
        let general = "an argument is unknown or has a wrong value; see the tool's input schema";
        ToolFailure("invalid_request", message.unwrap_or_else(|| general.to_owned()))
    })
}

fn reply(result: impl Serialize) -> Result<Value, ToolFailure> {
    serde_json::to_value(result).map_err(|error| ToolFailure("invalid_request", error.to_string()))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("jev", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !tools().iter().any(|tool| tool.name == request.name) {
            return Err(ErrorData::invalid_params("there is no such tool", None));
        }
        let call = self.call(&request.name, request.arguments.unwrap_or_default().into());
        let outcome = context.ct.run_until_cancelled(call).await;
        let result = match outcome.unwrap_or_else(|| Err(Error::Cancelled.into())) {
            Ok(result) => CallToolResult::structured(result),
            Err(ToolFailure(code, message)) => {
                let body = json!({"status": "unavailable", "error_code": code, "message": message});
                CallToolResult::error(vec![ContentBlock::text(body.to_string())])
            }
        };
        Ok(result.into())
    }
}
