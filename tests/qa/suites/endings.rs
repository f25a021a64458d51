//! A run whose cleanup failed, or whose app died, is no success in any output.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use super::project::{Project, outcomes, passing, with};
use crate::support::checks::{assert_has, free_port};
use crate::support::process::{Running, Signal};
use crate::support::sandbox::{Finish, Finished, Sandbox};
use crate::support::site::{Reply, Site};

/// Makes a record, and removes it with a request that this query shapes.
fn making(query: &str) -> Value {
    let make = json!({"method": "POST", "path": "/items", "body": {"name": "{{run_id}}"}, "capture": {"id": "$.id"}});
    let remove = json!({"method": "POST", "path": format!("/items/{{{{id}}}}?{query}")});
    json!({
        "start_url": "/",
        "steps": [{"id": "make", "request": make}],
        "cleanup": [{"id": "remove", "request": remove}, {"id": "again", "request": remove}],
    })
}

#[test]
fn a_failed_cleanup_is_no_success() {
    let site = Site::start();
    site.page("/", "<title>Home</title>");
    let project = Project::new([("a", making("status=500")), ("b", making("status=200"))]);
    let run = project.run(&["--base-url", &site.url, "--junit", "junit.xml"]).expect_code(1);
    let report = run.json();
    assert_eq!(outcomes(&report), ["a fail", "b pass"]);
    assert_eq!(report["totals"]["pass"], 1);
    assert_eq!(report["scenarios"][0]["cleanup_status"], "failed");
    assert_has(report["scenarios"][0]["note"].as_str().unwrap(), "but cleanup did not");
    assert_has(&run.stderr, "FAIL     a ");
    assert_has(project.sandbox.read("junit.xml"), "<failure message=\"cleanup remove");

    // The agent's gate and its `qa` tool go by this verdict.
    let suite = jev_qa::qa::Suite::new(project.sandbox.path("jevqa/policy.json"))
        .scenarios([project.sandbox.path("jevqa/scenarios/a.json")])
        .base_url(site.url.parse().unwrap());
    let deadline = jev_qa::Deadline::never();
    let outcome = tokio::runtime::Runtime::new().unwrap().block_on(Box::pin(suite.run(&deadline)));
    assert_eq!(outcome.verdict(), jev_qa::qa::Verdict::Fail, "{}", outcome.summary());
}

#[test]
fn cleanup_may_find_nothing_only_where_the_steps_removed_the_record() {
    let site = Site::start();
    site.page("/", "<title>Home</title>");
    site.reply("/items/7", Reply::json(json!({})).status(404));
    let is_deleted = AtomicBool::new(false);
    site.route("/once/7", move |_| {
        Reply::json(json!({})).status(if is_deleted.swap(true, Relaxed) { 404 } else { 200 })
    });
    let scenario = |removal: Option<Value>, path: &str| {
        let mut scenario = making("");
        scenario["steps"].as_array_mut().unwrap().extend(removal);
        with(
            scenario,
            "cleanup",
            json!([{"id": "net", "request": {"method": "DELETE", "path": path}}]),
        )
    };
    let delete = |path: &str| json!({"id": "drop", "request": {"method": "DELETE", "path": path}});
    let gone = json!([{"kind": "persistence", "path": "/items/{{id}}", "expected_status": 404}]);
    let by_form = json!({"id": "drop", "request": {"method": "POST", "path": "/drop/{{id}}"}, "assertions": gone});
    let project = Project::new([
        ("a", scenario(Some(delete("/once/{{id}}")), "/once/{{id}}")),
        ("b", scenario(Some(by_form), "/items/{{id}}")),
        ("c", scenario(Some(delete("/tags/{{id}}")), "/items/{{id}}")),
        ("d", scenario(None, "/items/{{id}}")),
    ]);
    let allowed = json!([{"origin": "{{base_url}}", "methods": ["GET", "POST", "DELETE"]}]);
    let policy = json!({"network": {"allowed_origins": allowed}});
    project.sandbox.write("jevqa/policy.json", policy.to_string());
    let run = project.run(&["--base-url", &site.url]);
    assert_eq!(outcomes(&run.json()), ["a pass", "b pass", "c fail", "d fail"], "{}", run.stderr);
}

#[test]
fn an_interrupted_cleanup_is_no_success() {
    let site = Site::start();
    site.page("/", "<title>Home</title>");
    let project = Project::new([("a", making("delay=60000"))]);
    let mut running = Running::start(&mut project.command(&["--base-url", &site.url]));
    site.wait_for_request("/items/7");
    assert_eq!(outcomes(&running.end_with(Signal::TERM).expect_code(2).json()), ["a blocked"]);
}

/// Answers a POST, prints its body, and then ends with the status that it was given, if any.
const APP: &str = r#"
import http.server, os, sys
class App(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        page = b'<title>Home</title><link rel=icon href=data:,>'
        self.send_response(200)
        self.send_header('content-length', len(page))
        self.end_headers()
        self.wfile.write(page)
    def do_POST(self):
        print(self.rfile.read(int(self.headers['content-length'])).decode().upper(), flush=True)
        if sys.argv[2] != 'never':
            self.server.socket.close()
        self.do_GET()
        if sys.argv[2] != 'never':
            os._exit(int(sys.argv[2]))
http.server.HTTPServer(('127.0.0.1', int(sys.argv[1])), App).serve_forever()
"#;

fn served(sandbox: &Sandbox, arguments: &[&str], ending: &str) -> Finished {
    let port = free_port();
    let serve = format!("python3 app.py {port} {ending}");
    let mut command = sandbox.jev_qa();
    command.args(arguments).args(["--serve", &serve]).env("KEY", "plum-4471-wren");
    command.env("JEV_QA_BASE_URL", format!("http://127.0.0.1:{port}")).finish()
}

#[test]
fn a_run_whose_served_app_died_is_no_success() {
    let request = json!({"method": "POST", "path": "/save", "body": {"note": "{{key}}"}});
    let steps = json!([{"id": "save", "secrets": {"key": "KEY"}, "request": request}]);
    let project =
        Project::new([("a", json!({"start_url": "/", "steps": steps})), ("b", passing())]);
    let sandbox = &project.sandbox;
    sandbox.write("app.py", APP);
    let single = ["run", "--scenario", "jevqa/scenarios/a.json"];
    served(sandbox, &single, "never").expect_code(0);
    let endings = [("1", "exit status: 1"), ("0", "has stopped"), ("1; sleep 600", "has stopped")];
    for (ending, words) in endings {
        let run = served(sandbox, &single, ending).expect_code(3);
        assert_eq!(run.json()["verdict"], "error");
        assert_has(&run.stderr, words);
        assert_has(&run.stderr, r#"{"NOTE":"[REDACTED]"}"#);
    }
    let run = served(sandbox, &["run", "--workers", "1", "--junit", "junit.xml"], "1");
    assert_eq!(outcomes(&run.json()), ["a error"]);
    assert_eq!(run.json()["totals"]["not_run"], 1);
    assert!(!run.expect_code(3).stderr.contains("PASS"));
    assert_has(sandbox.read("junit.xml"), r#"skipped="1" errors="1""#);
    let run = served(sandbox, &["mutate", "jevqa/scenarios/a.json"], "1").expect_code(3);
    assert_has(run.json()["notes"].to_string(), "the --serve command ended");
}

#[test]
fn mutate_replays_the_recording() {
    let project = Project::new([]);
    let save = "<button onclick=\"fetch('/save', {method: 'POST'})\">Save</button>";
    project.site.reply("/form", Reply::fragment(save));
    let goal = "Put my work somewhere safe";
    let saved =
        json!({"kind": "status", "method": "POST", "path": "/save", "expected_status": 200});
    let steps = json!([{"id": "save", "goal": goal, "assertions": [saved]}]);
    let limits = json!({"input_timeout_seconds": 2});
    project.add("a", json!({"start_url": "/form", "steps": steps, "limits": limits}));
    let baseline = |recording: String| {
        project.sandbox.write("jevqa/scenarios/a.recording.json", recording);
        let mut command = project.sandbox.jev_qa();
        let run = command.args(["mutate", "--frozen", "--base-url", &project.site.url]).finish();
        run.json()["baselines"][0]["verdict"].clone()
    };
    assert_eq!(baseline("{".to_owned()), "error");
    assert_eq!(project.site.hits("/form"), 0);
    let click = json!({"operation": "click", "target": {"role": "button", "label": "Save"}});
    let steps = json!([{"id": "save", "goal": goal, "actions": [click]}]);
    assert_eq!(baseline(json!({"recording_version": "1", "steps": steps}).to_string()), "pass");
}
