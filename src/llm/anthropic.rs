//! Anthropic's Messages API.

use std::collections::BTreeMap;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::failure::Failure;
use super::http::{Http, key_header};
use super::message::{Ending, OnText, RawCall, Reply, Request, Tokens};
use super::model::Model;
use super::settings::{LlmSettings, Role};
use super::stream::{Assembler, parse_event};
use crate::support::secret::Secret;

/// Compatible servers accept this version too.
const API_VERSION: &str = "2023-06-01";

pub(super) fn post(
    http: &Http,
    model: &Model,
    key: Option<&Secret>,
    request: &Request,
    settings: &LlmSettings,
) -> Result<RequestBuilder, Failure> {
    let content: Vec<_> = request.blocks.iter().map(|b| block(&b.text, b.ends_prefix)).collect();
    let mut body = json!({
        "model": model.id,
        "max_tokens": settings.max_tokens,
        "stream": true,
        "system": [block(&request.system, true)],
        "messages": [{"role": "user", "content": content}],
    });
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})
        });
        body["tools"] = tools.collect();
    }
    if let Some(effort) = &settings.effort
        && model.role != Role::Cheap
    {
        body["output_config"] = json!({"effort": effort});
    }
    let has_version = model.base_url.path().trim_end_matches('/').ends_with("/v1");
    let post = http.post(model, if has_version { "/messages" } else { "/v1/messages" })?;
    let post = post.header("anthropic-version", API_VERSION).json(&body);
    Ok(match key {
        Some(key) => post.header("x-api-key", key_header(key)?),
        None => post,
    })
}

fn block(text: &str, ends_prefix: bool) -> Value {
    let mut block = json!({"type": "text", "text": text});
    if ends_prefix {
        block["cache_control"] = json!({"type": "ephemeral"});
    }
    block
}

#[derive(Default)]
pub(super) struct Stream {
    text: String,
    calls: BTreeMap<u64, RawCall>,
    ending: Option<Ending>,
    tokens: Option<Tokens>,
}

impl Stream {
    /// The counts are cumulative, so a later one replaces an earlier one.
    fn count(&mut self, usage: &Value) {
        if !usage.is_object() {
            return;
        }
        let tokens = self.tokens.get_or_insert_default();
        let counts = [
            ("input_tokens", &mut tokens.fresh),
            ("cache_read_input_tokens", &mut tokens.cache_read),
            ("cache_creation_input_tokens", &mut tokens.cache_write),
            ("output_tokens", &mut tokens.output),
        ];
        for (name, count) in counts {
            *count = usage[name].as_u64().unwrap_or(*count);
        }
    }
}

impl Assembler for Stream {
    fn read_event(&mut self, data: &str, on_text: OnText) -> Result<bool, Failure> {
        let event = parse_event(data)?;
        let index = event["index"].as_u64().unwrap_or_default();
        let delta = &event["delta"];
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" if event["content_block"]["type"] == "tool_use" => {
                let name = event["content_block"]["name"].as_str().unwrap_or_default().to_owned();
                self.calls.insert(index, RawCall { name, arguments: String::new() });
            }
            "content_block_delta" => {
                if let Some(text) = delta["text"].as_str() {
                    on_text(text);
                    self.text.push_str(text);
                }
                if let Some(call) = self.calls.get_mut(&index) {
                    call.arguments.push_str(delta["partial_json"].as_str().unwrap_or_default());
                }
            }
            "message_delta" => {
                self.count(&event["usage"]);
                let ending = delta["stop_reason"].as_str().map(|reason| match reason {
                    "end_turn" | "tool_use" | "stop_sequence" => Ending::Whole,
                    "refusal" => Ending::Refused,
                    _ => Ending::CutShort,
                });
                self.ending = ending.or(self.ending);
            }
            "message_stop" => return Ok(true),
            "error" => {
                let message = event["error"]["message"].as_str().unwrap_or("the stream failed");
                return Err(match event["error"]["type"].as_str() {
                    Some(
                        "overloaded_error" | "api_error" | "rate_limit_error" | "timeout_error",
                    ) => Failure::transient(message),
                    _ => Failure::permanent(message),
                });
            }
            _ => {}
        }
        Ok(false)
    }

    fn finish(self) -> Option<Reply> {
        let calls = self.calls.into_values().collect();
        Some(Reply { text: self.text, calls, ending: self.ending?, tokens: self.tokens })
    }
}
