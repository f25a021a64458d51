//! Steps that are a sentence, `use`, `cases` and `skip`, as they run and as reports show them.

use serde_json::json;

use super::project::{Project, outcomes};
use crate::support::checks::assert_has;
use crate::support::site::Reply;

const FORM: &str = "<title>Home</title><label>Name <input></label>
    <button onclick='save({name: $(`input`).value})'>Save</button>
    <button onclick='save({}, `/broken`)'>Break</button><button>Idle</button>
    <button onclick='this.after(`Shown`)'>Show</button>";
const AT_HOME: &str = "assertions: [{ kind: title, expected: Home }]";
const QUICK: &str = "limits: { input_timeout_seconds: 1 }";

fn project() -> Project {
    let project = Project::new([]);
    project.site.page("/form", FORM).reply("/broken", Reply::json(json!({})).status(500));
    let steps = "steps:\n- Type \"{{Full name}}\" into \"Name\"\n- Click \"Save\"\n- assertions:\n  \
        - { kind: network, method: POST, path: /save, expected_status: 200, payload_contains: { name: '{{Full name}}' } }";
    project.sandbox.write("jevqa/scenarios/save.yaml", steps);
    project
}

#[test]
fn a_spreadsheet_runs_once_for_each_row_and_its_rows_are_sharded() {
    let project = project();
    let table =
        "\u{feff}Full name;Why not\r\n\"Lee, Ann\";\r\n;\r\n\r\n\"Zoë; Jr\";\r\nBo;moved away\r\n";
    project.sandbox.write("jevqa/scenarios/people.csv", table);
    project.add_yaml(
        "add",
        "/form",
        "cases: people.csv\nskip: '{{Why not}}'\nsteps: [use: save.yaml]",
    );
    for shard in ["1/3", "2/3", "3/3"] {
        project
            .run(&["--shard", shard, "--report", &format!("{}.json", &shard[..1])])
            .expect_code(0);
    }
    assert_eq!(project.site.saved(), json!([{"name": "Lee, Ann"}, {"name": "Zoë; Jr"}]));

    let merged =
        project.merge(&["3.json", "2.json", "1.json", "--junit", "j.xml", "--html", "r.html"]);
    let merged = merged.expect_code(0);
    let report = merged.json();
    assert_eq!(
        outcomes(&report),
        ["add (case 1) pass", "add (case 2) pass", "add (case 3) skipped"]
    );
    assert_eq!(report["scenarios"][1]["metadata"]["case_row"], "jevqa/scenarios/people.csv:5");
    assert_has(&merged.stderr, "2 pass, 1 skipped");
    assert_has(project.sandbox.read("j.xml"), "<skipped message=\"moved away\"");
    assert_has(project.sandbox.read("r.html"), "moved away");
    // A run that skips everything has shown nothing.
    assert_eq!(project.run(&["--grep", "case 3"]).expect_code(2).json()["verdict"], "skipped");
    assert_has(
        project.run(&["--scenario", "jevqa/scenarios/add.yaml"]).expect_code(3).stderr,
        "several cases",
    );
}

#[test]
fn a_step_without_assertions_or_with_a_skip_gives_no_false_pass() {
    let project = project();
    project.add_yaml(
        "a-broken",
        "/form",
        &format!("{QUICK}\nsteps: [use: _break.yaml, {{ {AT_HOME} }}]"),
    );
    project.sandbox.write("jevqa/scenarios/_break.yaml", "steps:\n\n- Click \"Break\"");
    project.add_yaml(
        "b-idle",
        "/form",
        &format!("{QUICK}\nsteps: ['Click \"Idle\"', {{ {AT_HOME} }}]"),
    );
    let skipping =
        format!("steps: [{{ goal: 'Click \"Save\"', skip: not built yet }}, {{ {AT_HOME} }}]");
    project.add_yaml("c-skipping", "/form", &skipping);

    // A new page hides what the click did or did not do to the old one.
    for (name, button) in [("d-idle", "Idle"), ("e-live", "Show")] {
        let steps = format!("steps: ['Click \"{button}\"', url: /form, {{ {AT_HOME} }}]");
        project.add_yaml(name, "/form", &format!("{QUICK}\n{steps}"));
    }
    project.sandbox.write("jevqa/scenarios/f.yaml", "title: Misspelt\nurl: /\nsteps: [Click it]");

    let run = project.run(&[]).expect_code(3);
    let report = run.json();
    assert_eq!(
        outcomes(&report).join(", "),
        "a-broken fail, b-idle blocked, c-skipping complete, d-idle blocked, e-live pass, unloaded error"
    );
    assert_eq!(report["scenarios"][3]["cause"], "no_proof");
    assert_has(&run.stderr, "jevqa/scenarios/_break.yaml:3: step-1.step-1.failure");
    assert_eq!(report["scenarios"][1]["cause"], "no_proof");
    assert_eq!(report["scenarios"][2]["steps"][0]["status"], "skipped");
    assert_has(&run.stderr, "step-1: not built yet");
    assert_eq!(project.site.saved(), json!([]));
}

#[test]
fn a_recording_still_fits_steps_without_ids_after_one_is_added_before_them() {
    let project = project();
    let add = |first: &str| {
        project.add_yaml(
            "add",
            "/form",
            &format!("cases: [Full name: Ann]\nsteps: [{first} use: save.yaml]"),
        );
    };
    add("");
    project.run(&["--record"]).expect_code(0);
    assert!(project.sandbox.path("jevqa/scenarios/add.case-1.recording.json").exists());
    add(&format!("{{ {AT_HOME} }},"));
    let report = project.run(&["--frozen"]).expect_code(0).json();
    assert_eq!(report["scenarios"][0]["steps"][2]["actions"][0]["decided_by"], "recording");
}

#[test]
fn no_report_holds_a_secret_column_or_a_token_that_the_page_sends() {
    let project = project();
    project.site.page(
        "/keys",
        "<title>Home</title><label>Key <input></label><label>PIN <input type=password></label>
        <script>const token = 'zq81' + 'kkw0Pm3x77'; document.body.append(`Signed with ${token}`);
        fetch('/form', {headers: {Authorization: `Token ${token}`}})</script>",
    );
    project.set_policy(json!({"model_disclosure": {"allow_screenshots": true}}));
    project.sandbox.write(
        "jevqa/scenarios/keys.yaml",
        format!(
            r#"name: Enter {{{{api_key}}}} {{{{pin}}}}
start_url: /keys
{QUICK}
skip: "{{{{why}}}}"
cases: [{{ api_key: plum-wren, pin: lark-finch, why: "" }}, {{ api_key: teal-ibis, pin: "7", why: later }}]
steps:
- actions: [{{ fill: {{ css: "input:not([type])" }}, text: "{{{{api_key}}}}" }}]
- actions: [{{ fill: {{ css: "[type=password]" }}, text: "{{{{pin}}}}" }}]
  assertions: [{{ kind: title, expected: Elsewhere }}]"#
        ),
    );
    let run = project.run(&["--html", "r.html", "--junit", "j.xml", "--trace", "t.jsonl"]);
    let run = run.expect_code(1);
    assert_eq!(
        outcomes(&run.json()),
        ["Enter [REDACTED] [REDACTED] (case 1) fail", "Enter [REDACTED] 7 skipped"]
    );
    assert_has(&run.stdout, "Signed with [REDACTED]");
    let files = ["r.html", "j.xml", "t.jsonl"].map(|name| project.sandbox.read(name));
    let all = files.concat() + &run.stdout + &run.stderr;
    for secret in ["plum-wren", "lark-finch", "teal-ibis", "zq81kkw0"] {
        assert!(!all.contains(secret), "{secret} is in {all}");
    }
}
