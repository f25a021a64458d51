//! Loopback servers that stream a script's replies in each provider's wire format.

use serde_json::{Value, json};

use crate::support::system_one::{Reply, Request, SystemOne};

pub const KEY: &str = "model-key-0123456789";

/// A server that plays `replies` in order, in the format that each request's path asks for.
pub fn playing(replies: Vec<Value>) -> SystemOne {
    SystemOne::start(move |request| match replies.get(request.index) {
        Some(reply) if prompt(request).contains(reply["expect"].as_str().unwrap_or_default()) => {
            stream(request, reply)
        }
        _ => Reply::json(400, &json!({"error": {"message": "the script did not expect this"}})),
    })
}

/// Everything in the request's messages.
pub fn prompt(request: &Request) -> String {
    let content = &request.body["messages"].as_array().unwrap().last().unwrap()["content"];
    let blocks =
        content.as_array().into_iter().flatten().map(|block| block["text"].as_str().unwrap());
    blocks.chain(content.as_str()).collect::<Vec<_>>().join("\n\n")
}

/// Each reply reports 1,000 tokens in, 600 of them cached, and 50 out.
pub fn stream(request: &Request, reply: &Value) -> Reply {
    let body = match request.path.as_str() {
        "/v1/messages" => anthropic(reply),
        "/v1/chat/completions" => openai(reply),
        other => panic!("no such route: {other}"),
    };
    Reply::raw(200, "text/event-stream", body)
}

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(7).map(String::from_iter).collect()
}

fn anthropic(reply: &Value) -> String {
    let usage = json!({"input_tokens": 300, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 100, "output_tokens": 1});
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "ping"}),
    ];
    let mut block = |index: u32, start: Value, kind: &str, field: &str, text: &str| {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        let delta = |piece| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: piece}});
        events.extend(pieces(text).into_iter().map(delta));
        events.push(json!({"type": "content_block_stop", "index": index}));
    };
    block(
        0,
        json!({"type": "thinking", "thinking": ""}),
        "thinking_delta",
        "thinking",
        "Let me see.",
    );
    block(
        1,
        json!({"type": "text", "text": ""}),
        "text_delta",
        "text",
        reply["text"].as_str().unwrap_or_default(),
    );
    if let Some(tool) = reply["tool"].as_str() {
        let start = json!({"type": "tool_use", "id": "toolu_1", "name": tool, "input": {}});
        block(2, start, "input_json_delta", "partial_json", &reply["arguments"].to_string());
    }
    let reason = match (reply["cut"] == true, reply["tool"].is_string()) {
        (true, _) => "max_tokens",
        (_, true) => "tool_use",
        _ => "end_turn",
    };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 50}}));
    events.push(json!({"type": "message_stop"}));
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect()
}

fn openai(reply: &Value) -> String {
    let text = pieces(reply["text"].as_str().unwrap_or_default());
    let mut deltas: Vec<_> = text.into_iter().map(|piece| json!({"content": piece})).collect();
    if let Some(tool) = reply["tool"].as_str() {
        let call = |function| json!({"tool_calls": [{"index": 0, "function": function}]});
        deltas.push(call(json!({"name": tool, "arguments": ""})));
        deltas.extend(
            pieces(&reply["arguments"].to_string())
                .into_iter()
                .map(|piece| call(json!({"arguments": piece}))),
        );
    }
    let reason = match (reply["cut"] == true, reply["tool"].is_string()) {
        (true, _) => "length",
        (_, true) => "tool_calls",
        _ => "stop",
    };
    let mut events: Vec<_> =
        deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    events.push(json!({"choices": [{"delta": {}, "finish_reason": reason}]}));
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 600}});
    events.push(json!({"choices": [], "usage": usage}));
    events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>() + "data: [DONE]\n\n"
}

/// The flags that point `jev` at `server`.
pub fn flags(server: &SystemOne, provider: &str) -> [String; 3] {
    [
        format!("--provider={provider}"),
        format!("--base-url={}/v1", server.url()),
        "--model=claude-opus-5".into(),
    ]
}
