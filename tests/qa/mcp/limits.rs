//! What an agent cannot make the server run or read.

use super::*;
use crate::support::checks::free_port;

#[test]
fn the_projects_serve_is_named_and_never_run() {
    let (sandbox, url) = (Sandbox::new(), format!("http://127.0.0.1:{}", free_port()));
    let init = ["init", "--base-url", &url, "--serve", "echo yes > started"];
    sandbox.jev_qa().args(init).finish().expect_code(0);
    sandbox.write("started", "no");
    sandbox.write(
        "a.yaml",
        "{ name: A, start_url: /, steps: [{ assertions: [{ kind: title, expected: A }] }] }",
    );
    let Some(mut agent) = Agent::start(&sandbox, &[]) else { return };
    let advice = "start it yourself with \"echo yes > started\"";
    agent.refused("open", json!({"url": "/"}), advice);
    assert_has(agent.with_verdict("run", json!({"paths": ["a.yaml"]}), "blocked"), advice);
    assert_has(agent.call("mutate", json!({"paths": ["a.yaml"]})).text, advice);
    assert_eq!(sandbox.read("started"), "no");
}

#[test]
fn a_call_uses_only_the_projects_secrets_and_uploads_no_file_of_them() {
    let site = Site::start();
    site.page("/", "<label>Key <input></label><label>Photo <input type=file></label>");
    let sandbox = project(&site.url);
    sandbox.write(".env", "APP_KEY=k3y-0f-the-app\n");
    std::os::unix::fs::symlink(".env", sandbox.path("photo.txt")).unwrap();
    let step = |name| json!({"goal": "Fill in the form", "secrets": {"Key": name}});
    let scenario = |step| {
        let steps = json!([step, {"assertions": [visible("Key")]}]);
        json!({"name": "A", "start_url": "/", "steps": steps})
    };
    sandbox.write("jevqa/scenarios/a.json", scenario(step("APP_KEY")).to_string());
    let Some(mut agent) = Agent::start(&sandbox, &[("OTHER_KEY", "not-the-apps")]) else { return };
    agent.expect("open", json!({"url": "/"}), "");

    agent.refused("act", step("OTHER_KEY"), "--secret OTHER_KEY");
    let inline = json!({"scenario": scenario(step("OTHER_KEY"))});
    assert_has(agent.with_verdict("run", inline, "error"), "--secret OTHER_KEY");
    agent.with_verdict("act", step("APP_KEY"), "done");

    for file in [".env", ".env.local", "photo.txt", ".git/config"] {
        let upload = json!({"goal": "Upload the photo", "files": {"Photo": file}});
        agent.refused("act", upload.clone(), "may hold secrets");
        agent.refused("run", json!({"scenario": scenario(upload)}), "may hold secrets");
    }
}
