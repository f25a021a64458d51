//! OpenAI's chat completions, as it and compatible servers stream them.

use std::collections::BTreeMap;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::failure::Failure;
use super::http::Http;
use super::message::{Ending, OnText, RawCall, Reply, Request, Tokens};
use super::model::Model;
use super::settings::{LlmSettings, Role};
use super::stream::{Assembler, parse_event};
use crate::support::secret::Secret;
use crate::support::text::shorten;

/// The values of `finish_reason` for a complete reply: OpenAI's, then those of other servers.
const NORMAL_FINISH_REASONS: [&str; 8] = [
    "stop",
    "tool_calls",
    "function_call",
    "end_turn",
    "eos",
    "eos_token",
    "stop_sequence",
    "tool_use",
];

pub(super) fn post(
    http: &Http,
    model: &Model,
    key: Option<&Secret>,
    request: &Request,
    settings: &LlmSettings,
) -> Result<RequestBuilder, Failure> {
    // These servers cache any repeated prefix, with no markers.
    let content: Vec<_> = request.blocks.iter().map(|block| block.text.as_str()).collect();
    let mut body = json!({
        "model": model.id,
        "stream": true,
        "stream_options": {"include_usage": true},
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": content.join("\n\n")},
        ],
    });
    // OpenAI's newer models refuse the old name, and many other servers know only it.
    let limit = if model.needs_key { "max_completion_tokens" } else { "max_tokens" };
    body[limit] = settings.max_tokens.into();
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let function =
                json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
            json!({"type": "function", "function": function})
        });
        body["tools"] = tools.collect();
    }
    if let Some(effort) = &settings.effort
        && model.role != Role::Cheap
    {
        body["reasoning_effort"] = effort.as_str().into();
    }
    let post = http.post(model, "/chat/completions")?.json(&body);
    Ok(match key {
        Some(key) => post.bearer_auth(key.expose()),
        None => post,
    })
}

#[derive(Default)]
pub(super) struct Stream {
    text: String,
    calls: BTreeMap<u64, RawCall>,
    ending: Option<Ending>,
    has_refused: bool,
    tokens: Option<Tokens>,
}

impl Stream {
    fn add_to_call(&mut self, piece: &Value) {
        let name = piece["function"]["name"].as_str().filter(|name| !name.is_empty());
        // Some servers give no index. Then a name marks the start of the next call.
        let last = (self.calls.len() as u64).saturating_sub(u64::from(name.is_none()));
        let call = self.calls.entry(piece["index"].as_u64().unwrap_or(last)).or_default();
        if let Some(name) = name {
            name.clone_into(&mut call.name);
        }
        call.arguments.push_str(piece["function"]["arguments"].as_str().unwrap_or_default());
    }
}

impl Assembler for Stream {
    fn read_event(&mut self, data: &str, on_text: OnText) -> Result<bool, Failure> {
        if data.trim() == "[DONE]" {
            // Some servers give no finish reason. We accept that for tool calls, but not for plain
            // text, because a reply without a call tells the caller that the work is done.
            if !self.calls.is_empty() {
                self.ending.get_or_insert_default();
            }
            return Ok(true);
        }
        let event = parse_event(data)?;
        if !event["error"].is_null() {
            let message = event["error"]["message"].as_str().or(event["error"].as_str());
            return Err(Failure::transient(message.unwrap_or("the stream failed")));
        }
        self.tokens = tokens(&event["usage"]).or(self.tokens);
        let choice = &event["choices"][0];
        let delta = &choice["delta"];
        let refusal = delta["refusal"].as_str().filter(|text| !text.is_empty());
        self.has_refused |= refusal.is_some();
        if let Some(text) = refusal.or(delta["content"].as_str()) {
            on_text(text);
            self.text.push_str(text);
        }
        delta["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|piece| self.add_to_call(piece));
        match choice["finish_reason"].as_str() {
            Some("length" | "model_length") => self.ending = Some(Ending::CutShort),
            Some("content_filter") => self.ending = Some(Ending::Refused),
            Some("") | None => {}
            Some(reason) if NORMAL_FINISH_REASONS.contains(&reason.to_lowercase().as_str()) => {
                self.ending = Some(Ending::Whole);
            }
            Some(reason) => {
                let reason = shorten(reason, 60);
                return Err(Failure::transient(format!(
                    "the server stopped the reply early ({reason})"
                )));
            }
        }
        Ok(false)
    }

    fn finish(self) -> Option<Reply> {
        let ending = if self.has_refused { Ending::Refused } else { self.ending? };
        let calls = self.calls.into_values().collect();
        Some(Reply { text: self.text, calls, ending, tokens: self.tokens })
    }
}

/// In this API, `prompt_tokens` includes the cached ones.
fn tokens(usage: &Value) -> Option<Tokens> {
    let detail = |name: &str| usage["prompt_tokens_details"][name].as_u64().unwrap_or_default();
    let cache_read = detail("cached_tokens");
    let cache_write = detail("cache_write_tokens");
    let fresh = usage["prompt_tokens"].as_u64()?.saturating_sub(cache_read);
    let output = usage["completion_tokens"].as_u64()?;
    Some(Tokens { fresh: fresh.saturating_sub(cache_write), cache_read, cache_write, output })
}
