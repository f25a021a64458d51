//! The `qa` tool's live session, with the app in the sandbox.

use super::*;
use crate::support::checks::free_port;
use crate::support::process::processes_using;

fn qa(name: &str, arguments: Value) -> Value {
    call("qa", json!({ name: arguments }))
}

#[test]
fn a_session_makes_a_contract_within_the_agents_permissions() {
    let (sandbox, port) = (Sandbox::new(), free_port());
    let serve = format!("touch ../escaped; {} --port {port}", env!("CARGO_BIN_EXE_jev-todo"));
    let url = format!("http://127.0.0.1:{port}");
    sandbox.jev_qa().args(["init", "--base-url", &url, "--serve", &serve]).finish().expect_code(0);
    sandbox.write(".env", "TOKEN=a-token-of-the-user\n");
    let create = r#"Type "Tea {{run_id}}" into "Todo title" and click "Create todo""#;
    let replies = [
        qa("open", json!({"url": "/"})),
        qa("act", json!({"goal": "Fill in the form", "secrets": {"Todo title": "TOKEN"}})),
        qa("act", json!({"goal": "Upload the file", "files": {"File": ".env"}})),
        qa("act", json!({"goal": create})),
        read("jev.toml"),
        qa("check", json!({"assertions": [{"kind": "saved"}]})),
        qa("save", json!({"path": ".claude/skills/a.yaml"})),
        qa("save", json!({"path": "jevqa/scenarios/tea.yaml"})),
        qa("scenarios", json!(["jevqa/scenarios/tea.yaml"])),
        qa("open", json!({"url": "/"})),
        write("app.js", "// The app has changed.\n"),
        qa("look", json!({})),
        qa("open", json!({"url": "/"})),
        give_up(),
    ];
    let events = play(&sandbox, &replies, &["--yes"]).ending("blocked");
    let expected = [
        ("ok", "button \"Create todo\""),
        ("failed", "the secret TOKEN is in none of the gate's contracts"),
        ("failed", "the policy denies access to .env"),
        ("ok", "write: POST /api/todos → 201"),
        ("ok", "base_url"),
        ("ok", "verdict: pass"),
        ("denied", ""),
        ("ok", "cleanup:"),
        ("ok", "1 pass"),
        ("ok", "0 todos"),
        ("ok", "created app.js"),
        ("failed", "its app was stopped"),
        ("ok", "Create todo"),
    ];
    let (outcomes, outputs) = (events.outcomes(), events.outputs());
    for (index, (outcome, part)) in expected.into_iter().enumerate() {
        assert!(
            outcomes[index] == outcome && outputs[index].contains(part),
            "{index}: {outputs:#?}"
        );
    }
    assert_has(sandbox.read("jevqa/scenarios/tea.yaml"), "Tea {{run_id}}");
    assert_has(events.end()["files"].to_string(), "jevqa/scenarios/tea.yaml");
    assert!(!sandbox.path("../escaped").exists() && !sandbox.path(".claude/skills").exists());
    eventually("Chrome's end", || processes_using(&sandbox.temp()).is_empty());
    assert!(std::net::TcpStream::connect(("127.0.0.1", port)).is_err());
}
