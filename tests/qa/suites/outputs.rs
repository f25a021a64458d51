//! Outputs that can neither destroy an input nor mislead their reader.

use std::os::unix::fs::symlink;
use std::process::Stdio;

use serde_json::{Value, json};

use super::project::{Project, failing, outcomes, passing, visit, with};
use crate::support::checks::{assert_has, eventually};
use crate::support::process::{Running, Signal};
use crate::support::samples::sample_text;
use crate::support::sandbox::Finish;
use crate::support::site::Reply;

const SCENARIO: &str = "jevqa/scenarios/a.json";
const ALL_REPORTS: [&str; 4] = ["--junit", "junit.xml", "--html", "page.html"];

/// A scenario with a mistake in it, which still names a login and an upload.
fn project_with_every_input() -> Project {
    let mut scenario = with(passing(), "login", "_shared/login.json".into());
    scenario["steps"][0]["fixtures"] = json!({"kind": "photo"});
    scenario["steps"][0]["files"] = json!({"Picture": "_shared/{{kind}}.png"});
    let project = Project::new([("a", with(scenario, "misspelt", 1.into())), ("b", passing())]);
    for file in ["_shared/login.json", "_shared/photo.png", "a.recording.json"] {
        project.sandbox.write(&format!("jevqa/scenarios/{file}"), "{ precious");
    }
    project.sandbox.write(".env", "KEY=precious");
    project.sandbox.write("fixtures.yaml", "Title: precious");
    project
}

#[track_caller]
fn assert_refused(project: &Project, arguments: &[&str], file: &str, words: &str) {
    let before = project.sandbox.read(file);
    let mut command = project.sandbox.jev_qa();
    let run = command.env("JEV_QA_BASE_URL", &project.site.url).args(arguments).finish();
    assert_has(&run.expect_code(3).stderr, words);
    assert_eq!(project.sandbox.read(file), before, "{arguments:?}");
    assert_eq!(project.site.hits("/"), 0);
}

#[test]
fn no_report_replaces_a_file_that_the_command_reads() {
    let project = project_with_every_input();
    let inputs = [
        (SCENARIO, "scenario"),
        ("jevqa/policy.json", "policy"),
        (".env", "environment file"),
        ("jevqa/scenarios/_shared/login.json", "login"),
        ("jevqa/scenarios/_shared/photo.png", "upload"),
        ("jevqa/scenarios/a.recording.json", "recording"),
    ];
    for (file, kind) in inputs {
        let words = format!("would overwrite the {kind}");
        for command in [
            &["run", "--scenario", SCENARIO, "--report"][..],
            &["run", "--grep", "^b$", "--html"],
            &["run", "--junit"],
            &["mutate", "--report"],
        ] {
            assert_refused(&project, &[command, &[file]].concat(), file, &words);
        }
    }
    let login = inputs[3].0;
    let explore = ["explore", "--url", "/", "--goal", "Look", "--goal-only", "--login", login];
    for file in ["fixtures.yaml", login] {
        let flags = ["--fixtures", "fixtures.yaml", "--report", file];
        assert_refused(&project, &[&explore[..], &flags].concat(), file, "would overwrite");
    }
}

#[test]
fn an_input_is_known_by_any_spelling_and_a_stranger_by_its_content() {
    let project = project_with_every_input();
    let path = |relative| project.sandbox.path(relative);
    symlink(path(""), path("here")).unwrap();
    symlink(path("jevqa/scenarios"), path("deep")).unwrap();
    symlink(path(".env"), path("soft")).unwrap();
    std::fs::hard_link(path(".env"), path("hard")).unwrap();
    let absolute = path(".env").display().to_string();
    for spelling in
        ["./.env", "new/../.env", "here/.env", "deep/../../.env", "soft", "hard", &absolute]
    {
        assert_refused(&project, &["run", "--report", spelling], ".env", "would overwrite");
    }
    // This is what a shell makes of `run --report jevqa/scenarios/?.json`.
    let arguments = ["run", "--report", SCENARIO, "jevqa/scenarios/b.json"];
    assert_refused(&project, &arguments, SCENARIO, "would overwrite the scenario");
}

#[test]
fn two_outputs_never_share_a_path() {
    let project = Project::new([("a", passing())]);
    let run = project.run(&["--html", "out/x", "--junit", "./out/../out/x"]).expect_code(3);
    assert_has(&run.stderr, "--html and --junit both name out/x");
    assert_eq!(project.saved_report()["exit"], 3);
    assert!(!project.sandbox.path("out").exists());

    project.sandbox.write("jevqa/scenarios/a.yaml", project.sandbox.read(SCENARIO));
    assert_refused(&project, &["run", "--record"], SCENARIO, "would both be recorded");
    project.sandbox.write("mine/policy.yaml", "# precious");
    assert_refused(&project, &["demo", "--out", "mine"], "mine/policy.yaml", "not overwritten");
}

#[test]
fn merge_keeps_its_parts() {
    let project = Project::new([]);
    let sample = sample_text("report-v1.json");
    let part = "artifacts/report.json";
    project.sandbox.write(part, &sample);
    project.sandbox.write("other.json", &sample);
    project.merge(&[part, "--html", "page.html"]).expect_code(1);
    assert_eq!(project.sandbox.read(part), sample);
    assert_has(project.sandbox.read("page.html"), "1 fail");
    assert_refused(&project, &["merge", part, "other.json"], part, "would overwrite the report");
    assert_refused(&project, &["merge", part, "--junit", part], part, "both name");
}

#[test]
fn a_report_among_the_scenarios_is_not_taken_for_one() {
    let project = Project::new([("a", passing())]);
    for _ in 0..2 {
        let run = project.run(&["--report", "jevqa/scenarios/last.json"]).expect_code(0);
        assert_eq!(outcomes(&run.json()), ["a pass"]);
    }
}

#[track_caller]
fn assert_no_report_is_green(project: &Project, exit: u8) {
    assert_eq!(project.saved_report()["exit"], exit);
    assert_has(project.sandbox.read("junit.xml"), "<error ");
    assert!(!project.sandbox.read("page.html").contains("masthead pass"));
}

#[test]
fn a_green_report_outlives_neither_a_killed_run_nor_a_refused_one() {
    let project = Project::new([("a", passing())]);
    project.run(&ALL_REPORTS).expect_code(0);
    let green = ["artifacts/report.json", "junit.xml", "page.html"];
    let green = green.map(|file| (file, project.sandbox.read(file)));
    let restore = || green.iter().for_each(|(file, text)| drop(project.sandbox.write(file, text)));
    project.add("a", visit("/never"));
    for (round, flags) in [&["--scenario", SCENARIO][..], &[]].into_iter().enumerate() {
        restore();
        let mut running = Running::start(project.command(&ALL_REPORTS).args(flags));
        eventually("the run to be under way", || project.site.hits("/never") > round);
        running.end_with(Signal::KILL);
        assert_no_report_is_green(&project, 2);
    }
    assert_eq!(project.saved_report()["not_run"][0]["scenario_file"], SCENARIO);

    restore();
    let clashing = ["--screenshot-mode", "steps", "--screenshot-every", "2"];
    project.command(&ALL_REPORTS).args(clashing).finish().expect_code(3);
    assert_no_report_is_green(&project, 3);

    let green = r#"{"mutation_version": "1", "exit": 0}"#.to_owned();
    for earlier in [green, sample_text("mutation-1.json")] {
        project.sandbox.write("m.json", earlier);
        let mut mutate = project.sandbox.jev_qa();
        mutate.args(["mutate", "absent.yaml", "--report", "m.json"]).finish().expect_code(3);
        assert_has(project.sandbox.read("m.json"), r#""exit": 3"#);
    }
}

#[test]
fn a_hangup_ends_a_run_in_order_unless_it_is_ignored() {
    let project = Project::new([("a", visit("/never"))]);
    let mut running = Running::start(&mut project.command(&[]));
    project.site.wait_for_request("/never");
    assert_has(&running.end_with(Signal::HUP).expect_code(2).stderr, "interrupted");
    assert_eq!(outcomes(&project.saved_report()), ["a blocked"]);
    project.assert_nothing_left();

    project.add("a", visit("/meet"));
    let mut nohup = project.sandbox.command("nohup");
    nohup.args([env!("CARGO_BIN_EXE_jev-qa"), "run", "--base-url", &project.site.url]);
    let mut running = Running::start(&mut nohup);
    project.site.wait_for_request("/meet");
    running.signal(Signal::HUP);
    project.run(&["--report", "second.json"]).expect_code(0);
    running.finish().expect_code(0);
}

#[test]
fn every_output_gives_the_exit_code_of_a_report_that_was_lost() {
    let project = Project::new([("a", passing())]);
    project.sandbox.write("file", "");
    for flags in [&["--scenario", SCENARIO][..], &[]] {
        let mut command = project.command(&["--junit", "junit.xml", "--html", "file/page.html"]);
        let run = command.args(flags).finish().expect_code(3);
        assert_eq!((&run.json()["verdict"], &run.json()["exit"]), (&json!("error"), &json!(3)));
        assert_eq!(project.saved_report(), run.json());
        assert_has(project.sandbox.read("junit.xml"), "cannot write file/page.html");
        assert_has(&run.stderr, "ERROR    ");
    }
    let mut mutate = project.sandbox.jev_qa();
    mutate.args(["mutate", "--base-url", &project.site.url, "--report", "file/m.json"]);
    assert_eq!(mutate.finish().expect_code(3).json()["exit"], 3);

    if let Ok(full) = std::fs::File::options().write(true).open("/dev/full") {
        project.command(&[]).stdout(Stdio::from(full)).finish().expect_code(3);
        assert_eq!(project.saved_report()["exit"], 3);
    }
}

#[test]
fn no_name_can_forge_a_line() {
    const FORGED: &str = "x\nPASS     all\rPASS     all\u{2028}PASS     all";
    let project = Project::new([]);
    let mut scenario = with(failing(), "name", FORGED.into());
    scenario["steps"][0]["id"] = FORGED.into();
    project.sandbox.write("jevqa/scenarios/a\nPASS     all.json", scenario.to_string());
    let mut outputs = vec![project.run(&[]).expect_code(1).stderr];
    let command = |name| {
        project.sandbox.jev_qa().args([name, "--base-url", &project.site.url]).finish().stderr
    };
    outputs.push(command("mutate"));
    project.add("b", with(passing(), FORGED, 1.into()));
    outputs.push(command("validate"));
    for output in outputs {
        assert_has(&output, "PASS     all");
        let mut lines = output.split(['\n', '\r', '\u{2028}']);
        assert!(lines.all(|line| !line.trim_start().starts_with("PASS")), "{output}");
    }
}

#[test]
fn a_suite_with_a_fail_and_a_blocked_fails() {
    let denied = visit("http://127.0.0.1:1/");
    let project = Project::new([("a", denied), ("b", failing())]);
    let run = project.run(&["--junit", "junit.xml"]).expect_code(1);
    assert_eq!(outcomes(&run.json()), ["a blocked", "b fail"]);
    assert_has(&run.stderr, "FAIL     1 fail, 1 blocked");
    assert_has(
        project.sandbox.read("junit.xml"),
        r#"tests="2" skipped="0" failures="1" errors="1""#,
    );
    project.merge(&["artifacts/report.json"]).expect_code(1);
}

#[test]
fn the_evidence_keeps_the_request_and_the_error_that_failed_the_step() {
    let project = Project::new([]);
    let script = "const some = async (from) => { for (let n = from; n < from + 130; n++) \
                    { await fetch('/item/' + n); console.log(n); } }; \
                  await Promise.all([0, 130, 260, 390, 520, 650, 780, 910].map(some)); \
                  console.error('the cause'); await fetch('/forbidden'); document.title = 'Done'";
    let page = format!("<button onclick=\"(async () => {{ {script} }})()\">Go</button>");
    project.site.reply("/busy", Reply::fragment(&page));
    let checks = json!([
        {"kind": "status", "method": "GET", "path": "/item/1039", "expected_status": 200},
        {"kind": "title", "expected": "Done"},
        {"kind": "no_request", "method": "GET", "path": "/forbidden"},
    ]);
    let steps = json!([{"id": "go", "goal": "Click \"Go\"", "assertions": checks}]);
    let limits = json!({"input_timeout_seconds": 100, "max_seconds": 200});
    project.add("a", json!({"start_url": "/busy", "steps": steps, "limits": limits}));
    let report = project.run(&["--scenario", SCENARIO]).expect_code(1).json();
    let step = &report["steps"][0];
    let evidence = step["evidence"].as_array().unwrap();
    let is_cause = |each: &Value| each["url"].as_str().unwrap().ends_with("/forbidden");
    assert!(evidence.iter().any(is_cause));
    assert_has(step["console"].to_string(), "the cause");
    assert_eq!(evidence.len(), 1000);
    assert!(step["evidence_omitted"].as_u64() > Some(0));
}

#[test]
fn runs_with_one_run_id_keep_their_own_screenshots() {
    let fixed = with(passing(), "run_id", "7d1f6c1e-4a57-4b7e-9d55-0c3f2a9b8e11".into());
    let project = Project::new([("a", fixed)]);
    project.set_policy(json!({"model_disclosure": {"allow_screenshots": true}}));
    let report = project.run(&["--repeat", "2"]).expect_code(0).json();
    let picture = |run: usize| report["scenarios"][run]["screenshots"][0]["path"].as_str().unwrap();
    assert_ne!(picture(0), picture(1));
}
