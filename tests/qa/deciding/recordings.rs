use super::*;
use crate::support::samples::sample_text;
use crate::support::steering;
use crate::support::todo::TodoApp;

fn deciders(report: &Value) -> Vec<&str> {
    actions(report).iter().map(|action| action["decided_by"].as_str().unwrap()).collect()
}

#[test]
fn what_jev_recorded_passes_with_no_model_and_still_fails_on_a_defect() {
    let (app, sandbox) = (TodoApp::healthy(), Sandbox::new());
    app.example(&sandbox, "policy.json");
    let examples = ["create", "lifecycle", "validation"].map(|name| format!("{name}.json"));
    for example in &examples {
        app.example(&sandbox, example);
        let jev = steering::server();
        let report =
            run(&sandbox, example).envs(jev.env()).arg("--record").finish().expect_code(0).json();
        let recording = sandbox.read(&example.replace(".json", ".recording.json"));
        assert!(!recording.contains(report["run_id"].as_str().unwrap()), "{recording}");
    }
    app.add("Someone else's todo");
    let mut suite = sandbox.jev_qa();
    let suite = suite.args(["run", "--policy", "policy.json", "--frozen"]).args(&examples).finish();
    for report in suite.expect_code(0).json()["scenarios"].as_array().unwrap() {
        assert!(deciders(report).iter().all(|decider| *decider == "recording"));
    }
    assert_eq!(app.todos().len(), 1);
    let recorded = sandbox.read("create.recording.json");
    for variant in ["fake-success", "incorrect-payload", "lost-save"] {
        let faulty = TodoApp::start(variant);
        faulty.example(&sandbox, "policy.json");
        faulty.example(&sandbox, "create.json");
        let report = run(&sandbox, "create.json").arg("--record").finish().expect_code(1).json();
        assert_eq!(deciders(&report)[..2], ["recording"; 2]);
    }
    assert_eq!(sandbox.read("create.recording.json"), recorded);
}

#[test]
fn replay_follows_the_row_and_never_the_position() {
    let (page, jev) =
        (Page::serve(&team(&["Item 1", "Item 2", "Item 3"], "Delete")), steering::server());
    let sandbox = page.project(json!({"goal": "Click \"Delete\" in the \"Item 2\" row"}), "Item-2");
    run(&sandbox, "test.json").envs(jev.env()).arg("--record").finish().expect_code(0);
    let asked = jev.requests().len();
    page.show(&team(&["Item 20", "Item 3", "Item 1", "Item 2"], "Delete"));
    assert_eq!(
        deciders(&run_with(&jev, &sandbox, "test.json").expect_code(0).json()),
        ["recording"]
    );
    assert_eq!(jev.requests().len(), asked);
    page.show(&team(&["Item 20"], "Delete"));
    for flags in [&[][..], &["--frozen"]] {
        assert_note(
            &run(&sandbox, "test.json").args(flags).finish().expect_code(2).json(),
            "is not on the page",
        );
    }
    assert_eq!(page.writes(), ["Item-2"; 2]);
}

#[test]
fn a_renamed_button_heals_and_says_so_or_blocks_when_frozen() {
    let form = |label: &str| {
        format!(
            "<form onsubmit=\"send('saved-' + note.value); return false\"><label>Note <input name=note></label>\
                 <label>PIN <input name=pin></label><button>{label}</button></form>"
        )
    };
    let (page, jev) = (Page::serve(&form("Save note")), steering::server());
    let step = |text: &str| json!({"goal": "Save the note", "fixtures": {"note": text}, "secrets": {"pin": "PIN"}});
    let sandbox = page.project(step("a"), "saved-a");
    sandbox.write(".env", "PIN=hunter2-pin");
    run(&sandbox, "test.json").arg("--record").finish().expect_code(0);
    let first = sandbox.read("test.recording.json");
    assert!(!first.contains("hunter2"));
    page.write_scenario(&sandbox, step("b"), "saved-b");
    page.show(&form("Keep note"));
    assert_note(
        &run(&sandbox, "test.json").arg("--frozen").finish().expect_code(2).json(),
        "--frozen",
    );
    for healer in ["jev", "builtin"] {
        let healed = run(&sandbox, "test.json")
            .envs(jev.env())
            .args(["--decider", healer])
            .finish()
            .expect_code(0);
        let report = healed.json();
        assert_eq!(deciders(&report), ["recording", "recording", healer]);
        assert!(actions(&report)[2]["drift"].as_str().unwrap().contains("button \"Save note\""));
        assert!(healed.stderr.contains("drifted"), "{}", healed.stderr);
    }
    assert_eq!(sandbox.read("test.recording.json"), first);
    run(&sandbox, "test.json").arg("--record").finish().expect_code(0);
    assert_eq!(sandbox.read("test.recording.json"), first.replace("Save note", "Keep note"));
    assert_eq!(page.writes(), ["saved-a", "saved-b", "saved-b", "saved-b"]);
}

#[test]
fn a_stored_recording_replays_until_its_step_or_version_changes() {
    let page = Page::serve(&team(&["Ann", "Bob"], "Delete"));
    let step = json!({"goal": "Get rid of the second member"});
    let sandbox = page.project(step.clone(), "Bob");
    let frozen =
        |code| run(&sandbox, "test.json").arg("--frozen").finish().expect_code(code).json();
    assert_note(&frozen(2), "test.recording.json does not exist");
    let sample = sample_text("recording-1.json");
    sandbox.write("test.recording.json", format!("\u{feff}{}", sample.replace('\n', "\r\n")));
    frozen(0);
    for (field, value, part) in [
        ("goal", json!("Get rid of Ann"), "goal"),
        ("scope", json!({"css": "table"}), "scope"),
        ("fixtures", json!({"a": "b"}), "fixture keys"),
    ] {
        let mut changed = step.clone();
        changed[field] = value;
        page.write_scenario(&sandbox, changed, "Bob");
        assert_note(&frozen(2), &format!("{part} changed"));
    }
    sandbox.write("test.recording.json", sample.replace("\"1\"", "\"3\""));
    assert_note(&frozen(3), "version 3");
    sandbox.write("test.recording.json", &sample[..60]);
    assert_note(&frozen(3), "test.recording.json: EOF");
    assert_eq!(page.writes(), ["Bob"]);
}

#[test]
fn a_login_has_a_recording_of_its_own() {
    let (page, jev) = (Page::serve(&team(&["Ann", "Bob"], "Choose")), steering::server());
    let sandbox = page.project(json!({"goal": "Click \"Choose\" in the \"Ann\" row"}), "Ann");
    sandbox.write("login.json", sandbox.read("test.json"));
    page.write_scenario(&sandbox, json!({"goal": "Click \"Choose\" in the \"Bob\" row"}), "Bob");
    sandbox.write(
        "test.json",
        sandbox.read("test.json").replacen('{', "{\"login\": \"login.json\",", 1),
    );
    run(&sandbox, "test.json").envs(jev.env()).arg("--record").finish().expect_code(0);
    run(&sandbox, "test.json").arg("--frozen").finish().expect_code(0);
    assert!(sandbox.read("login.recording.json").contains("Ann Choose"));
    assert_eq!(page.writes(), ["Ann", "Bob", "Ann", "Bob"]);
}
