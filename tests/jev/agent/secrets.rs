//! No model gets a value of an env file.

use super::model_server::{flags, playing};
use super::*;
use crate::support::system_one::SystemOne;

#[test]
fn the_values_of_every_env_file_are_redacted_whatever_prints_them() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "OLD=hidden-in-history\n");
    commit_all(&sandbox);
    sandbox.write(".env", "PLAIN=hidden-at-the-root\n");
    sandbox.write(".gitignore", "apps\n");
    sandbox.write(".env.test", "\u{feff}export NAME='hidden-for-tests'\r\n");
    sandbox.write("apps/web/.env.development", "URL=postgres://me:hidden-password@db/app\n");
    sandbox.write(".env.example", "NAME=put-your-name-here\n");
    sandbox.write("AGENTS.md", "Log in with hidden-for-tests.");
    sandbox.write("test.sh", ". apps/web/.env.development; echo $URL; echo $URL | cut -d: -f3");
    let model = playing(vec![
        read(".env.test"),
        read(".env.example"),
        shell("git show"),
        shell("sh test.sh"),
        shell("grep -r --exclude-dir=.jev --exclude-dir=.git = ."),
        call("grep", json!({"pattern": "=", "path": ".env.test"})),
        shell("echo MADE=hidden-$((6 * 7))-by-a-command | tee .env.new"),
        shell("base64 .env.test"),
        finish(),
    ]);
    let jev = SystemOne::start(|request| request.answer_each(|question| question.any()));
    let mut command = task(&sandbox, "use hidden-password");
    command.args(["--yes", "--jev=observe"]).args(flags(&model, "openai")).envs(jev.env());
    let events = Events::from(command.finish()).ending("completed");
    assert_eq!(events.outcomes()[..8], ["ok", "ok", "ok", "ok", "ok", "ok", "ok", "denied"]);
    assert_eq!(events.outputs()[1], "NAME=put-your-name-here\n");
    assert_has(events.outputs()[2], "+OLD=[REDACTED]");
    assert_eq!(events.outputs()[3], "[REDACTED]\n[REDACTED]@db/app\n[exit 0]");
    assert!(!jev.requests().is_empty());
    for request in model.requests().iter().chain(&jev.requests()) {
        let body = request.body.to_string().replace("hidden-$", "");
        assert!(!body.contains("hidden-"), "{body}");
    }
}

#[test]
fn a_value_with_escapes_is_redacted_as_the_program_sees_it() {
    let sandbox = Sandbox::new();
    sandbox.write(".env.local", r#"A="hidden\$dollar\"quote""#);
    sandbox.write("test.sh", ". ./.env.local; echo \"$A\"");
    let events = play(&sandbox, &[shell("sh test.sh"), finish()], &[]).ending("completed");
    assert_eq!(events.outputs()[0], "[REDACTED]\n[exit 0]");
}

#[test]
fn any_model_may_read_a_template() {
    let (sandbox, model) = (Sandbox::new(), playing(vec![read(".env.example"), finish()]));
    sandbox.write(".env.example", "NAME=put-your-name-here\n");
    configure(&sandbox, "[[models]]\nid = \"claude-opus-5\"\ntrust = \"vetted\"\n");
    Events::from(task(&sandbox, "look").args(flags(&model, "openai")).finish()).ending("completed");
    assert_has(model.requests()[1].body.to_string(), "put-your-name-here");
}

#[test]
fn a_value_that_the_app_shows_does_not_reach_the_decider() {
    let (sandbox, port) = (Sandbox::new(), crate::support::checks::free_port());
    let serve = format!(
        ". ./.env.local; echo \"<h1>At $PLACE</h1><button>Go</button>\" > index.html; python3 -m http.server --bind 127.0.0.1 {port}"
    );
    let qa = format!(
        "policy = \"policy.yaml\"\nbase_url = \"http://127.0.0.1:{port}\"\nserve = {serve:?}"
    );
    sandbox.write("jev.toml", format!("[qa]\n{qa}\n"));
    sandbox.write(".env.local", "PLACE=hidden-on-the-page\n");
    let network = "network: { allowed_origins: [{ origin: \"{{base_url}}\" }] }";
    sandbox
        .write("policy.yaml", format!("{network}\nmodel_disclosure: {{ allow_page_text: true }}"));
    let limits = "limits: { input_timeout_seconds: 1, max_actions: 1 }";
    let steps =
        "steps: [{ id: a, goal: Carry on somehow, assertions: [{ kind: url, path: /on }] }]";
    sandbox.write("look.yaml", format!("name: Look\nstart_url: /\n{limits}\n{steps}\n"));
    let jev = SystemOne::start(|request| request.answer_each(|question| question.any()));
    script(&sandbox, &[call("qa", json!({"scenarios": ["look.yaml"]})), give_up()]);
    let events = Events::from(task(&sandbox, "look").envs(jev.env()).finish());
    let sent: String = jev.requests().iter().map(|request| request.body.to_string()).collect();
    assert!(
        sent.contains("At [REDACTED]") && !sent.contains("hidden-"),
        "{:?}\n{sent}",
        events.outputs()
    );
}
