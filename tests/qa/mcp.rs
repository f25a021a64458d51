//! `jev-qa mcp`, through the official Python client.

use serde_json::json;

use crate::support::sandbox::{Finish, Sandbox, prerequisite, repository};
use crate::support::todo::TodoApp;

const LOOKS: &str = "name: Looks
start_url: /
limits: { input_timeout_seconds: 0.2 }
steps: [{ id: look, assertions: [{ kind: visible, selector: { label: Todo title } }] }]
";

#[test]
fn the_official_client_lists_and_calls_every_tool() {
    let python = repository(".tools/venv/bin/python");
    if !prerequisite(python.exists(), "the Python MCP client") {
        return;
    }
    let (sandbox, app) = (Sandbox::new(), TodoApp::healthy());
    sandbox.jev_qa().args(["init", "--allow-origin", &app.url]).finish().expect_code(0);
    let long_miss = format!("{{ kind: title, expected: {} }}, ", "é".repeat(500));
    sandbox.write("looks.yaml", LOOKS);
    sandbox.write(
        "fails.yaml",
        LOOKS.replace("assertions: [", &format!("assertions: [{}", long_miss.repeat(30))),
    );
    sandbox.write("invalid.yaml", LOOKS.replace("visible", "visable"));
    let goals = [r#"Enter the title and click "Create todo""#];
    let calls = [
        (json!(["inspect", { "url": "/" }]), false, "Create todo"),
        (
            json!(["validate", { "paths": ["invalid.yaml"] }]),
            false,
            "invalid\nerror: invalid.yaml:4",
        ),
        (
            json!(["draft", { "url": "/", "goals": goals, "fixtures": { "title": "Tea" }, "out": "jevqa/scenarios/a.yaml" }]),
            false,
            "kind: saved",
        ),
        (json!(["validate", {}]), false, "valid; nothing was run"),
        (json!(["run", {}]), false, "verdict: pass"),
        (json!(["run", { "paths": ["fails.yaml"] }]), false, "verdict: fail"),
        (json!(["mutate", { "paths": ["looks.yaml"] }]), false, "no step wrote"),
        (json!(["run", { "paths": ["../elsewhere"] }]), true, "outside the project"),
        (json!(["run", { "policy": "wider.json" }]), true, "unknown field"),
    ];
    let mut client = sandbox.command(python);
    client.arg(repository("tests/data/mcp_client.py"));
    client.arg(json!(calls.iter().map(|(call, ..)| call).collect::<Vec<_>>()).to_string());
    client.args([env!("CARGO_BIN_EXE_jev-qa"), "mcp", "--base-url", &app.url]);
    let said = client.finish().expect_code(0).json();

    assert_eq!(said["tools"], json!(["inspect", "validate", "run", "draft", "mutate"]));
    for (index, (call, is_error, part)) in calls.iter().enumerate() {
        let result = &said["results"][index];
        assert!(
            result["is_error"] == *is_error && result["text"].as_str().unwrap().contains(part),
            "{call}: {result}"
        );
    }
    let failure = said["results"][5]["text"].as_str().unwrap();
    assert!(failure.len() < 2000 && failure.ends_with("artifacts/jevqa/report.json"), "{failure}");
    assert!(sandbox.read("artifacts/jevqa/report.json").contains("look.29.title"));
}
