//! `jev mcp`, through the official Rust client and through raw frames.

use std::process::Stdio;

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};

use super::{Feed, World, assert_has};

#[tokio::test]
async fn the_official_client_calls_all_six_tools() {
    let world = World::answering(0.75);
    let log = world.sandbox.write("run.log", "one\npassword=hunter2\n");
    let mut command = tokio::process::Command::from(world.jev(&["mcp"]));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let pipes = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
    let client = ().serve(pipes).await.unwrap();
    let tools = client.list_all_tools().await.unwrap();
    assert_eq!(tools.len(), 6);
    let call = async |name: &'static str, arguments: Value| {
        let tool = tools.iter().find(|tool| tool.name == name).unwrap();
        assert_eq!(tool.annotations.as_ref().unwrap().read_only_hint, Some(true));
        let is_valid = jsonschema::is_valid(&tool.schema_as_json_value(), &arguments);
        let mut request = CallToolRequestParams::new(name);
        request.arguments = arguments.as_object().cloned();
        let result = client.call_tool(request).await.unwrap();
        let Some(content) = result.structured_content else {
            assert_eq!(result.is_error, Some(true));
            return serde_json::from_str(&result.content[0].as_text().unwrap().text).unwrap();
        };
        assert!(is_valid, "{name}");
        jsonschema::validate(&json!(tool.output_schema), &content).unwrap();
        content
    };
    let decision =
        json!({"state": "text", "questions": {"q": {"type": "noul", "instructions": "Is it?"}}});
    let evidence = json!({"path": log, "goal": "Why?", "start_line": 2});

    assert_eq!(call("jev_decide", decision.clone()).await["error_code"], "runtime_disabled");
    assert_eq!(
        call("jev_read_evidence", evidence.clone()).await["error_code"],
        "outside_workspace"
    );
    world.setup(&["--workspace", "."]);
    let status = call("jev_status", json!({})).await;
    assert_eq!([&status["credential"]["present"], &status["authenticated"]], [true, false]);
    assert_eq!(world.calls(), 0);

    for source in ["provider", "cache"] {
        let envelope = call("jev_decide", decision.clone()).await;
        assert_eq!(
            [&envelope["source"], &envelope["decisions"]["q"]["probability"]],
            [&json!(source), &json!(0.75)]
        );
    }
    assert_eq!(
        call("jev_guard_command", json!({"command": "rm a"})).await["risk_probability"],
        0.75
    );
    let claim = json!({"goal": "a", "recent_actions": "b", "last_output": "c"});
    assert_eq!(call("jev_verify_completion", claim).await["verification_gap_probability"], 0.75);
    let text = json!({"raw_output": "token=abc\n", "current_goal": "a"});
    assert_eq!(call("jev_prune_output", text).await["pruned_output"], "token=[REDACTED]\n");
    assert_eq!(call("jev_read_evidence", evidence).await["output"], "password=[REDACTED]\n");
    for arguments in
        [json!({"command": "a", "private": 1}), json!({"command": ["private"]}), json!({})]
    {
        let refusal = call("jev_guard_command", arguments).await;
        assert!(
            refusal["error_code"] == "invalid_request" && !refusal.to_string().contains("private")
        );
    }
    client.cancel().await.unwrap();
    assert!(child.wait().await.unwrap().success());
}

#[test]
fn bad_and_oversized_frames_are_not_echoed_and_the_server_goes_on() {
    let world = World::answering(0.5);
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client});
    let huge =
        json!({"name": "jev_guard_command", "arguments": {"command": "private ".repeat(40_000)}});
    let frames = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).to_string(),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
        "private nonsense".to_owned(),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": huge}).to_string(),
        json!({"jsonrpc": "2.0", "id": 3, "method": "tools/list"}).to_string(),
    ];
    let ended = world.jev(&["mcp"]).feed(frames.join("\n") + "\n").expect_code(0);
    assert_has(&ended.stdout, r#""id":2,"error""#);
    assert_has(&ended.stdout, "jev_read_evidence");
    assert!(!(ended.stdout + &ended.stderr).contains("private"));
}
