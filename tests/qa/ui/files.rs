//! What the editor can reach, and how it saves.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::served::{BLOCKED, NOTE, Project, SECRET};
use crate::support::checks::assert_has;

#[test]
fn only_the_scenario_files_of_the_project_can_be_read_or_written() {
    let project = Project::new(BLOCKED);
    let sandbox = &project.sandbox;
    let outside = sandbox.home().join("outside.yaml");
    std::fs::write(&outside, BLOCKED).unwrap();
    symlink(&outside, sandbox.path("jevqa/scenarios/out.yaml")).unwrap();
    symlink(sandbox.path(".env"), sandbox.path("jevqa/scenarios/env.yaml")).unwrap();
    symlink(sandbox.home(), sandbox.path("jevqa/scenarios/home")).unwrap();
    sandbox.write("package.json", "{}");
    sandbox.write("jevqa/scenarios/_part.yaml", "steps: [Click it]");
    let names = "name: names\nstart_url: /\nlogin: ../policy.json\n\
                 steps: [use: _part.yaml, use: ../../package.json]";
    sandbox.write("jevqa/scenarios/names.yaml", names);
    let ui = project.serve(&["ui"]);
    ui.set_options(false, true);
    assert_eq!(ui.state()["contracts"].as_array().unwrap().len(), 2);
    let part = ui.command("read", json!({"file": "jevqa/scenarios/_part.yaml"}));
    assert_eq!(part["text"], "steps: [Click it]");

    for file in [
        ".env",
        "jev.toml",
        "package.json",
        "jevqa/policy.json",
        "../home/outside.yaml",
        outside.to_str().unwrap(),
        "jevqa/scenarios/../../.env",
        "jevqa/scenarios/out.yaml",
        "jevqa/scenarios/env.yaml",
        "jevqa/scenarios/home/outside.yaml",
        "jevqa/scenarios/new.yaml",
    ] {
        for command in ["read", "save", "review"] {
            let fields = json!({"key": NOTE, "file": file, "text": "x", "version": ""});
            assert_has(ui.try_command(command, fields).unwrap_err(), "not one of the project's");
        }
    }
    for (field, refusal) in [
        ("cases: ../../.env", "may hold secrets"),
        ("login: out.yaml", "outside the project"),
        ("cleanup: [use: ../../../home/outside.yaml]", "outside the project"),
    ] {
        let text = format!("{BLOCKED}{field}\n");
        let review = ui.command("review", json!({"key": NOTE, "file": NOTE, "text": text}));
        assert_has(review["problems"][0]["message"].as_str().unwrap(), refusal);
        assert!(!review.to_string().contains(SECRET));
    }
    let made = ui.command("create", json!({"name": "../../Up: there"}));
    assert_eq!(made, "jevqa/scenarios/up-there.yaml");
    assert_has(ui.try_command("create", json!({"name": "note"})).unwrap_err(), "exists already");

    let version = ui.command("read", json!({"file": NOTE}))["version"].clone();
    std::fs::remove_file(sandbox.path(NOTE)).unwrap();
    symlink(&outside, sandbox.path(NOTE)).unwrap();
    assert!(
        ui.try_command("save", json!({"file": NOTE, "text": "x", "version": version})).is_err()
    );
    assert_eq!(std::fs::read_to_string(&outside).unwrap(), BLOCKED);
}

#[test]
fn a_save_keeps_line_endings_and_never_overwrites_a_change_made_elsewhere() {
    let project = Project::new(&BLOCKED.replace('\n', "\r\n"));
    let ui = project.serve(&["ui"]);
    ui.set_options(false, true);
    let first = ui.command("read", json!({"file": NOTE}));
    assert_eq!(first["text"], BLOCKED);

    let slip = BLOCKED.replace("visible", "visibel");
    let review = ui.command("review", json!({"key": NOTE, "file": NOTE, "text": slip}));
    assert_eq!(review["problems"][0]["line"], 9);
    assert_has(review["problems"][0]["message"].as_str().unwrap(), "did you mean `visible`");

    let mine = format!("{BLOCKED}# mine\n");
    let saved =
        ui.command("save", json!({"file": NOTE, "text": mine, "version": first["version"]}));
    assert_eq!(project.sandbox.read(NOTE), mine.replace('\n', "\r\n"));

    let theirs = format!("{BLOCKED}# them\n");
    project.sandbox.write(NOTE, &theirs);
    let version = &saved["stored"]["version"];
    let refused = ui.command("save", json!({"file": NOTE, "text": "lost", "version": version}));
    assert_eq!((&refused["is_saved"], &refused["stored"]["text"]), (&json!(false), &json!(theirs)));
    assert_eq!(project.sandbox.read(NOTE), theirs);
}

#[test]
fn the_list_follows_the_project_file_and_the_folder() {
    let project = Project::new(BLOCKED);
    let ui = project.serve(&["ui"]);
    ui.set_options(false, true);
    let cases = BLOCKED.replace("Milk", "{{what}}") + "cases: [{ what: Tea }, { what: Jam }]\n";
    project.sandbox.write("other/two.yaml", cases);
    let settings = project.sandbox.read("jev.toml");
    project.sandbox.write("jev.toml", settings.clone() + "scenarios = \"other\"\n");
    ui.wait_for("the cases", |state| state["contracts"][1]["key"] == "other/two.yaml#2");
    project.sandbox.write("jev.toml", settings + "scenarioz = 1\n");
    let state = ui.wait_for("the problem", |state| state["project"]["problem"].is_string());
    assert_has(state["project"]["problem"].as_str().unwrap(), "jev.toml:3");
    std::fs::remove_file(project.sandbox.path("other/two.yaml")).unwrap();
    ui.wait_for("an empty list", |state| state["contracts"] == json!([]));
}

#[test]
fn a_file_of_secrets_is_refused_under_any_name() {
    let project = Project::new(BLOCKED);
    let sandbox = &project.sandbox;
    std::fs::rename(sandbox.path(".env"), sandbox.path("local.csv")).unwrap();
    symlink("local.csv", sandbox.path(".env")).unwrap();
    let ui = project.serve(&["ui"]);
    for name in [".env", "local.csv"] {
        let text = format!("{BLOCKED}cases: ../../{name}\n");
        let review = ui.command("review", json!({"key": NOTE, "file": NOTE, "text": text}));
        assert_has(review["problems"][0]["message"].as_str().unwrap(), "may hold secrets");
    }
}

#[test]
fn a_contract_has_changed_with_the_policy_the_settings_a_moved_file_or_a_lost_part() {
    let project = Project::new(&format!("{BLOCKED}cleanup: [use: _part.yaml]\n"));
    let sandbox = &project.sandbox;
    let older = sandbox.write("older.yaml", sandbox.read(NOTE) + "# older\n");
    let part = sandbox.write("jevqa/scenarios/_part.yaml", "steps: [Click it]");
    let ui = project.serve(&["ui"]);
    ui.set_options(false, true);
    let touch = |name: &str| drop(sandbox.write(name, sandbox.read(name) + "\n"));
    let changes: [&dyn Fn(); 4] = [
        &|| touch("jevqa/policy.json"),
        &|| touch("jev.toml"),
        &|| std::fs::rename(&older, sandbox.path(NOTE)).unwrap(),
        &|| std::fs::remove_file(&part).unwrap(),
    ];
    let changed_at = |state: &Value| state["contracts"][0]["changed_at_ms"].as_u64();
    for change in changes {
        let before = changed_at(&ui.state());
        change();
        ui.wait_for("the change", |state| changed_at(state) > before);
    }
}

#[test]
fn the_worst_of_a_suites_repeats_is_the_verdict_and_is_as_old_as_the_suite() {
    let project = Project::new(BLOCKED);
    let run = |verdict, at| json!({"scenario_file": NOTE, "verdict": verdict, "started_at_ms": at});
    let runs = [run("pass", 2000), run("fail", 3000), run("pass", 4000)];
    let suite = json!({"report_version": "1", "started_at_ms": 1000, "scenarios": runs});
    project.sandbox.write("artifacts/report.json", suite.to_string());
    let ui = project.serve(&["ui"]);
    assert_eq!(ui.wait_for_runs(1), ["counts fail"]);
    assert_eq!(ui.state()["runs"][0]["started_at_ms"], 1000);
}
