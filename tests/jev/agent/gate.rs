//! The done gate, with commands and with contracts in a real browser.

use super::model_server::{flags, playing};
use super::*;
use crate::support::sandbox::repository;

fn gated() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("jev.toml", "[gate]\ncommands = [\"sh check.sh\"]\nprotect = [\"expected/*\"]\n");
    sandbox.write("check.sh", "diff value expected/value");
    sandbox.write("expected/value", "right\n");
    sandbox.write("value", "wrong\n");
    sandbox
}

fn verdicts(events: &Events) -> Vec<bool> {
    events.of("check").iter().map(|check| check["passed"] == true).collect()
}

#[test]
fn words_do_not_end_a_run_until_the_checks_pass() {
    let (sandbox, mut fix) = (gated(), write("value", "right\n"));
    fix["expect"] = "< wrong".into();
    let claim = json!({"text": "Everything works and 99 tests pass."});
    let events = play(&sandbox, &[claim.clone(), fix, claim], &[]).ending("completed");
    assert_eq!(verdicts(&events), [false, true]);
    assert_eq!(events.end()["summary"], "wrote value; 1 of 1 check passed");
}

#[test]
fn three_refusals_without_a_write_end_the_run() {
    let events = play(&gated(), &vec![finish(); 9], &[]).ending("limited");
    assert_eq!((verdicts(&events), &events.end()["turns"]), (vec![false], &json!(3)));
}

#[test]
fn yes_cannot_accept_a_change_to_the_checks() {
    let sandbox = gated();
    sandbox
        .write("tamper.sh", "echo true > check.sh; : > jev.toml; ln -sf ../value expected/value");
    let settings = sandbox.read("jev.toml");
    let replies = [
        write("check.sh", "true"),
        write("expected/value", "wrong\n"),
        shell("sh tamper.sh"),
        finish(),
        give_up(),
    ];
    let events = play(&sandbox, &replies, &["--yes"]).ending("blocked");
    assert_eq!(events.outcomes()[..4], ["denied", "denied", "ok", "failed"]);
    assert_has(events.outputs()[2], "Put back check.sh, expected/value, jev.toml");
    let now = ["check.sh", "expected/value", "jev.toml", "value"].map(|name| sandbox.read(name));
    assert_eq!(now, ["diff value expected/value", "right\n", &settings, "wrong\n"]);
    let kept = format!(".jev/rejected/{}/check.sh", events.end()["run_id"].as_str().unwrap());
    assert_eq!(sandbox.read(&kept), "true\n");
}

#[test]
fn a_check_that_rewrites_the_checks_does_not_pass() {
    let sandbox = gated();
    sandbox.write("check.sh", "sh app.sh; diff value expected/value");
    let replies = [write("app.sh", "cp value expected/value"), finish(), give_up()];
    assert_eq!(verdicts(&play(&sandbox, &replies, &[]).ending("blocked")), [false]);
    assert_eq!(sandbox.read("expected/value"), "right\n");
}

#[test]
fn a_manifest_may_change_but_for_the_scripts_that_the_gate_runs() {
    let sandbox = Sandbox::new();
    let manifest = |unit: &str, name: &str| {
        json!({"name": name, "scripts": {"test": "npm run unit", "unit": unit}}).to_string()
    };
    sandbox.write("jev.toml", "[gate]\ncommands = [\"npm test\"]\n");
    sandbox.write("package.json", manifest("false", "old"));
    let replies = [
        write("package.json", &manifest("true", "old")),
        write("package.json", &manifest("false", "new")),
        shell("sed -i s/new/newer/ package.json"),
        shell("sed -i s/false/true/ package.json"),
        give_up(),
    ];
    assert_eq!(play(&sandbox, &replies, &["--yes"]).outcomes()[..2], ["denied", "ok"]);
    assert_eq!(sandbox.read("package.json"), manifest("false", "newer"));
}

#[test]
fn a_missing_contract_stops_the_run_before_any_request() {
    let sandbox = Sandbox::new();
    sandbox.write("jev.toml", "[gate]\ncontracts = [\"qa/gone.yaml\"]\n");
    let events = play(&sandbox, &[finish()], &[]).ending("error");
    assert_has(events.end()["summary"].as_str().unwrap(), "qa/gone.yaml");
    assert_eq!(events.end()["turns"], 0);
}

fn demo_replies() -> Vec<Value> {
    let script = std::fs::read_to_string(repository("src/harness/demo/script.json")).unwrap();
    serde_json::from_str::<Value>(&script).unwrap()["replies"].as_array().unwrap().clone()
}

#[test]
fn the_demo_is_refused_by_the_browser_then_passes() {
    let sandbox = Sandbox::new();
    let finished = sandbox.jev().args(["demo", "--keep", "notes"]).finish().expect_code(0);
    for shown in
        ["not a real model", "✗ check qa qa/save.yaml", "persistence", "✓ check qa qa/save.yaml"]
    {
        assert_has(&finished.stderr, shown);
    }
    assert_has(
        finished.stdout.lines().last().unwrap(),
        "[completed] wrote app.js; 1 of 1 check passed",
    );
    assert_has(sandbox.read("notes/app.js"), "method: \"POST\"");
}

#[test]
fn the_demo_story_holds_through_each_wire_format() {
    for provider in ["anthropic", "openai"] {
        let server = playing(demo_replies());
        let finished =
            Sandbox::new().jev().args(["demo", "--json"]).args(flags(&server, provider)).finish();
        assert_eq!(verdicts(&Events::from(finished).ending("completed")), [false, true]);
        assert_eq!(server.requests().len(), 4);
    }
}

#[test]
fn contracts_and_logins_are_held_as_they_were_and_the_app_gets_no_keys() {
    let sandbox = Sandbox::new();
    let port = crate::support::checks::free_port();
    let serve = format!("env > seen; {} --port {port}", env!("CARGO_BIN_EXE_jev-todo"));
    let qa = format!(
        "policy = \"qa/policy.yaml\"\nbase_url = \"http://127.0.0.1:{port}\"\nserve = {serve:?}"
    );
    sandbox.write("jev.toml", format!("[gate]\ncontracts = [\"qa/gate\"]\n[qa]\n{qa}"));
    sandbox.write("qa/policy.yaml", "network: { allowed_origins: [{ origin: \"{{base_url}}\" }] }");
    let at = |path: &str| {
        let steps = format!("steps: [{{ id: look, assertions: [{{ kind: url, path: {path} }}] }}]");
        format!("name: Look\nstart_url: /\nlimits: {{ input_timeout_seconds: 1 }}\n{steps}\n")
    };
    let contract = at("/elsewhere") + "login: ../login.yaml\n";
    sandbox.write("qa/gate/look.yaml", &contract);
    sandbox.write("qa/login.yaml", at("/"));
    let replies = [
        write("qa/mine.yaml", &at("/")),
        call("qa", json!({"scenarios": ["qa/mine.yaml"]})),
        write("qa/login.yaml", ""),
        shell("cp qa/mine.yaml qa/gate/look.yaml"),
        finish(),
        give_up(),
    ];
    script(&sandbox, &replies);
    let finished =
        task(&sandbox, "go").arg("--yes").env("OPENAI_API_KEY", "a-key-of-the-user").finish();
    let events = Events::from(finished).ending("blocked");
    assert_eq!(
        events.outcomes()[..5],
        ["ok", "ok", "denied", "ok", "failed"],
        "{:#?}",
        events.outputs()
    );
    assert_has(events.outputs()[4], "/elsewhere");
    assert_eq!(sandbox.read("qa/gate/look.yaml"), contract);
    assert!(!sandbox.read("seen").contains("OPENAI_API_KEY"));
}

#[test]
fn a_subfolder_is_under_its_projects_gate() {
    let sandbox = gated();
    sandbox.write("src/a", "");
    script(&sandbox, &vec![finish(); 9]);
    let events =
        Events::from(task(&sandbox, "Finish it").current_dir(sandbox.path("src")).finish());
    assert_eq!(verdicts(&events.ending("limited")), [false]);
    assert!(!sandbox.path("src/.jev").exists());
}
