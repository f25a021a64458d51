//! `jev.toml`, and the retries and the time limit of a suite.

use serde_json::json;

use super::project::{Project, failing, outcomes, passing, visit, with};
use crate::support::checks::{assert_has, free_port};
use crate::support::samples::sample_text;
use crate::support::sandbox::{Finish, Sandbox};
use crate::support::site::Reply;

#[test]
fn init_one_file_and_a_bare_run_are_all_that_a_project_needs() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let serve = format!("'{}' --quiet --port {port}", env!("CARGO_BIN_EXE_jev-todo"));
    let base_url = format!("http://127.0.0.1:{port}");
    sandbox
        .jev_qa()
        .args(["init", "--base-url", &base_url, "--serve", &serve])
        .finish()
        .expect_code(0);
    sandbox.write("jevqa/scenarios/add.yaml", sandbox.read("jevqa/scenarios/_example.yaml"));
    let report = sandbox.jev_qa().arg("run").finish().expect_code(0).json();
    assert_eq!(outcomes(&report), ["A new todo is saved pass"]);
    assert!(sandbox.path("artifacts/report.html").exists());

    // The file is found from a folder inside the project too, and a failure gets its picture.
    let wrong = with(failing(), "name", "wrong".into());
    sandbox.write("jevqa/scenarios/wrong.json", wrong.to_string());
    let mut command = sandbox.jev_qa();
    command.current_dir(sandbox.path("jevqa")).args(["run", "--grep", "wrong"]);
    let report = command.finish().expect_code(1).json();
    assert_eq!(report["scenarios"][0]["screenshots"][0]["phase"], "step_fail");
    assert_has(sandbox.read("artifacts/report.html"), "wrong");
}

#[test]
fn init_adds_its_table_to_the_file_of_the_coding_agent_once() {
    let sandbox = Sandbox::new();
    let agents = "# Mine.\r\n[gate]\r\ncommands = [\"make\"]\r\n";
    sandbox.write("jev.toml", agents);
    let init = |url| sandbox.jev_qa().args(["init", "--base-url", url]).finish().expect_code(0);
    init("http://127.0.0.1:3000");
    let written = sandbox.read("jev.toml");
    assert!(written.starts_with(agents), "{written}");
    assert_has(&written, "[qa]\r\nbase_url = \"http://127.0.0.1:3000\"\r\n");
    init("http://127.0.0.1:4000");
    assert_eq!(sandbox.read("jev.toml"), written);
}

#[test]
fn an_environment_overrides_the_table_and_a_scenario_overrides_both() {
    let project = Project::new([]);
    let page =
        "<title>?</title><script>document.title = `${innerWidth} ${navigator.language}`</script>
        <button onclick='document.title = `clicked`; known.bug'>Go</button>";
    project.site.page("/size", page);
    let titled = |title| format!("{{ assertions: [{{ kind: title, expected: {title} }}] }}");
    let click = "{ goal: 'Click \"Go\"', assertions: [{ kind: no_errors }] }";
    project.add_yaml("a", "/size", &format!("steps: [{}, {click}]", titled("400 de-DE")));
    // What a scenario writes wins, even if that is the usual value.
    let own = "limits: { max_actions: 60 }\nbrowser: { viewport: { width: 1280, height: 900 } }";
    project.add_yaml(
        "b",
        "/size",
        &format!("{own}\nsteps: [{}, {click}, {click}]", titled("1280 de-DE")),
    );
    project.add_yaml("c", "/size", &format!("steps: [{click}, {click}]"));
    let settings = format!(
        "\u{feff}[gate]\nunknown = 1\n[qa]\nbase_url = 'http://127.0.0.1:{}'\nserve = 'exit 1'\nworkers = 1\n\
         ignore_errors = ['known is not defined']\nlimits.max_actions = 1\n\
         browser = {{ viewport = {{ width = 400, height = 700 }}, locale = 'fr-FR' }}\n\
         [qa.env.other]\nbase_url = '{}'\nreport = 'out/r.json'\nbrowser.locale = 'de-DE'\n",
        free_port(),
        project.site.url
    );
    project.sandbox.write("jev.toml", settings);
    let mut command = project.command(&["--env", "other"]);
    let run = command.env("JEV_QA_BASE_URL", project.site.other_site()).finish().expect_code(2);
    assert_eq!(outcomes(&run.json()), ["a pass", "b pass", "c blocked"], "{}", run.stderr);
    assert_has(&run.stderr, "1 at a time");
    assert_has(project.sandbox.read("out/r.json"), "action_limit");
    assert!(
        project
            .site
            .received("GET", "/size")
            .iter()
            .all(|it| it.headers["host"].as_bytes().starts_with(b"127"))
    );
}

#[test]
fn a_mistake_in_the_file_names_its_line_and_replaces_the_last_report() {
    let project = Project::new([("a", passing())]);
    for (text, flags, message) in [
        (
            "[qa]\n\nworkrs = 2",
            &[][..],
            "jev.toml:3: qa.workrs: there is no such field; did you mean `workers`?",
        ),
        (
            "[qa.env.ci.limits]\nmax_seconds = 0",
            &[],
            "jev.toml:2: qa.env.ci.limits.max_seconds: must be above 0",
        ),
        ("[qa]\nbase_url = 'localhost:3000'", &[], "jev.toml:2: qa.base_url: expected a URL"),
        ("[qa]\nserve = npm start", &[], "jev.toml:2: this is not TOML"),
        ("[qa.env.staging]", &["--env", "stagin"], "did you mean `staging`?"),
    ] {
        project.sandbox.write("artifacts/report.json", "{}");
        project.sandbox.write("jev.toml", text);
        assert_has(project.run(flags).expect_code(3).stderr, message);
        assert_eq!(project.saved_report()["verdict"], "error");
    }
}

#[test]
fn only_what_is_blocked_is_tried_again_and_the_report_says_so() {
    let mut wrong = failing();
    wrong["start_url"] = "/wrong".into();
    let project = Project::new([("a", visit("/late")), ("b", wrong), ("c", visit("/denied"))]);
    let denied = Reply::fragment(&format!(
        "<title>Home</title><script src={}/x></script>",
        project.site.other_site()
    ));
    project.site.reply("/denied", denied.clone()).route("/late", move |requests| {
        let is_first = requests.iter().filter(|it| it.path == "/late").count() == 1;
        if is_first { denied.clone() } else { Reply::fragment("<title>Home</title>") }
    });
    let run = project.run(&["--retries", "2"]).expect_code(1);
    let report = run.json();
    assert_eq!(outcomes(&report), ["a pass", "b fail", "c blocked"]);
    assert_eq!(["/late", "/wrong", "/denied"].map(|path| project.site.hits(path)), [2, 1, 3]);
    assert_eq!(
        [&report["scenarios"][0]["metadata"]["attempt"], &report["totals"]["flaky"]],
        [&json!("2"), &json!(1)]
    );
    assert_has(&run.stderr, "attempt 1 ended as blocked: the policy denies");
}

#[test]
fn a_suite_ends_at_its_time_limit() {
    let project = Project::new([("a", visit("/never")), ("b", passing())]);
    let run =
        project.run(&["--suite-timeout", "1", "--workers", "1", "--retries", "1"]).expect_code(2);
    assert_has(run.json()["note"].as_str().unwrap(), "raise --suite-timeout");
    assert_eq!(project.site.hits("/"), 0);
}

#[test]
fn the_stored_project_file_still_opens() {
    let project = Project::new([("a", passing())]);
    project.sandbox.write("jev.toml", sample_text("project-1.toml"));
    project.sandbox.jev_qa().args(["validate", "--env", "staging"]).finish().expect_code(0);
}
