//! A check that comes after its act must prove as much as one in a contract's step.

use super::*;
use crate::support::todo::TodoApp;

#[test]
fn a_check_does_not_pass_on_old_evidence_or_after_a_fault() {
    let site = Site::start();
    site.page(
        "/",
        "<h1>Desk</h1><p role=status id=out></p><button>Idle</button>
         <button onclick=\"save().then(() => out.textContent = 'Stored')\">Store</button>
         <button onclick=\"this.classList.toggle('on'); this.after('.')\">Keep</button>
         <button onclick=\"save({}, '/fails?status=500'); out.textContent = 'Sent'\">Send</button>",
    );
    let sandbox = project(&site.url);
    let Some(mut agent) = Agent::start(&sandbox, &[]) else { return };
    agent.refused("check", json!({"assertions": [visible("Desk")]}), "call open first");
    agent.expect("open", json!({"url": "/"}), "");
    agent.refused("check", json!({"assertions": []}), "at least one");
    agent.refused("check", json!({"assertions": [{"kind": "visable"}]}), "did you mean `visible`");

    assert_has(agent.act(r#"Click "Idle""#, "done"), "nothing changed");
    for _ in 0..2 {
        assert_has(agent.check(visible("Desk"), "blocked"), "[no_proof]");
    }

    assert_has(agent.act(r#"Click "Store""#, "done"), "alert: \"Stored\"");
    agent.act(r#"Click "Absent""#, "blocked");
    let nothing_sent = json!({"kind": "no_request", "method": "POST", "path": "/save"});
    assert_has(agent.check(nothing_sent, "blocked"), "failed: ");
    agent.act(r#"Click "Keep""#, "done");
    assert_has(agent.check(visible("Stored"), "blocked"), "an earlier step left this message");

    assert_has(agent.act(r#"Click "Send""#, "fail"), "write: POST /fails → 500");
    assert_has(agent.check(visible("Sent"), "fail"), "got status 500");
    let refusal =
        json!({"kind": "network", "method": "POST", "path": "/fails", "expected_status": 500});
    agent.check(refusal, "pass");
    let saved = agent.expect("save", json!({"path": "a.yaml"}), "expected_status: 500");
    assert_has(saved, "note: a check that did not pass is left out");
}

#[test]
fn a_record_that_only_the_page_has_is_not_saved() {
    let app = TodoApp::start("fake-success");
    let sandbox = project(&app.url);
    let Some(mut agent) = Agent::start(&sandbox, &[]) else { return };
    agent.expect("open", json!({"url": "/"}), "");
    agent
        .call("act", json!({"goal": r#"Type "Tea {{run_id}}" into "Todo title" and press Enter"#}));
    agent.check(json!({"kind": "saved"}), "fail");
}

#[test]
fn a_check_does_not_pass_on_an_input_that_the_contract_leaves_out() {
    let site = Site::start();
    site.page(
        "/",
        "<p id=out></p>
         <button onclick=\"out.textContent = 'Asked'; out.append(confirm('Sure?') ? ' yes' : ' no')\">Wipe</button>",
    );
    let sandbox = project(&site.url);
    let Some(mut agent) = Agent::start(&sandbox, &[]) else { return };
    agent.expect("open", json!({"url": "/"}), "");
    agent.act(r#"Click "Wipe""#, "blocked");
    assert_has(agent.check(visible("Asked"), "blocked"), "no contract will send it");
    agent.with_verdict("act", json!({"goal": r#"Click "Wipe""#, "dialog": "accept"}), "done");
    agent.check(visible("Asked yes"), "pass");
    agent.expect("save", json!({"path": "a.yaml"}), "");
    agent.with_verdict("run", json!({"paths": ["a.yaml"]}), "pass");
}
