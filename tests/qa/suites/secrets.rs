//! Secrets reach no report, log, picture, recording, draft or model, and other evidence stays.

use std::path::Path;

use serde_json::{Value, json};

use super::project::Project;
use crate::support::checks::assert_has;
use crate::support::sandbox::{Finish, Finished};
use crate::support::site::Site;
use crate::support::steering;

const SECRET: &str = "qx7-plum-4471-wren";
/// Nothing here is named like a password, and the page passes the key on in capitals.
const FORM: &str = "<label>Name <input id=n></label><label>Key <input id=k type=password></label>\
    <button onclick=\"save({n: n.value, k: k.value.toUpperCase()}); console.log(k.value)\">Send</button>";

struct Case {
    project: Project,
    site: Site,
}

impl Case {
    fn new(page: &str) -> Self {
        let case = Self { project: Project::new([]), site: Site::start() };
        let disclosure = json!({"allow_page_text": true, "allow_action_history": true});
        case.project.set_policy(json!({"model_disclosure": disclosure}));
        case.site.page("/", page);
        case
    }

    /// The scenario's last step must post to `/save`.
    fn steps(&self, mut steps: Value) -> &Self {
        let saved =
            json!({"kind": "status", "method": "POST", "path": "/save", "expected_status": 200});
        steps.as_array_mut().unwrap().last_mut().unwrap()["assertions"] = json!([saved]);
        self.project.add("a", json!({"start_url": "/", "steps": steps}));
        self
    }

    fn command(&self, flags: &[&str]) -> std::process::Command {
        let reports = ["-vv", "--html", "artifacts/page.html", "--junit", "artifacts/junit.xml"];
        let mut command = self.project.command(&reports);
        command
            .args(["--trace", "artifacts/trace.jsonl", "--base-url", &self.site.url])
            .args(flags);
        command
    }

    /// The run passed, and none of its outputs holds the secret.
    #[track_caller]
    fn assert_kept(&self, run: Finished) -> Value {
        let files = ["page.html", "junit.xml", "report.json", "trace.jsonl"];
        let files = files.map(|file| self.project.sandbox.read(&format!("artifacts/{file}")));
        files.iter().chain([&run.stdout, &run.stderr]).for_each(|text| assert_clean(text));
        run.expect_code(0).json()["scenarios"][0].take()
    }
}

#[track_caller]
fn assert_clean(text: &str) {
    let bare = text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    assert!(!bare.contains("plum4471"), "the secret is in:\n{text}");
}

#[test]
fn a_secret_that_the_app_reworks_is_hidden() {
    let case = Case::new(
        "<label>Licence <input id=k></label><button onclick=\"const v = k.value.trim(); \
         save({a: v, b: v.toUpperCase(), c: v.replaceAll('-', ''), plan: 'team'}); \
         console.log(v.replaceAll('-', '').match(/.{1,4}/g).join(' '))\">Send</button>",
    );
    let goal = "Enter the licence and click \"Send\"";
    case.steps(json!([{"id": "send", "goal": goal, "secrets": {"Licence": "LICENCE"}}]));
    let report = case.assert_kept(case.command(&[]).env("LICENCE", format!(" {SECRET} ")).finish());
    assert_eq!(case.site.saved()[0]["b"], SECRET.to_uppercase());
    assert_has(report["steps"][0]["evidence"].to_string(), r#""plan":"team""#);
}

#[test]
fn credentials_in_a_reply_are_hidden_wherever_they_go() {
    let case = Case::new(
        "<button onclick=\"fetch('/session.json', {method: 'POST'}).then((r) => r.json()).then((s) => { \
         console.log(JSON.stringify({user: 'ann', apiSecret: 'plum 4471'})); console.log(s.sessionToken); \
         return fetch('/use/' + s.sessionToken); }).then(() => save())\">Sign in</button>",
    );
    let reply = json!({"sessionToken": SECRET, "client_secret": "plum4471", "token_type": "mac"});
    case.site.page("/session.json", &reply.to_string());
    case.steps(json!([{"id": "in", "goal": "Click \"Sign in\""}]));
    let report = case.assert_kept(case.command(&[]).finish());
    assert_has(report["steps"][0]["evidence"].to_string(), r#""token_type":"mac""#);
    assert_has(report["steps"][0]["console"][0]["text"].as_str().unwrap(), r#""user":"ann""#);
}

#[test]
fn a_fixture_for_a_password_field_is_hidden_even_in_an_earlier_step() {
    let case = Case::new(&format!("<p>Your key is {SECRET}</p>{FORM}"));
    let read = json!([{"kind": "text", "selector": {"css": "p"}, "contains": "Your key"}]);
    case.steps(json!([
        {"id": "read", "assertions": read},
        {"id": "send", "goal": "Enter the name and the key, and click \"Send\"", "fixtures": {"Name": "Ann", "Key": SECRET}},
    ]));
    let report = case.assert_kept(case.command(&[]).finish());
    assert_eq!(report["steps"][1]["actions"][0]["text"], "Ann");

    let jev = steering::server();
    case.assert_kept(case.command(&[]).envs(jev.env()).finish());
    assert!(!jev.requests().is_empty());
    jev.requests().iter().for_each(|request| assert_clean(&format!("{request:?}")));
}

#[test]
fn a_password_field_that_was_made_readable_is_still_one() {
    let case = Case::new(&format!("{FORM}<button onclick=\"k.type = 'text'\">Show</button>"));
    let shown = json!([{"kind": "visible", "selector": {"css": "#k:not([type=password])"}}]);
    case.steps(json!([
        {"id": "show", "goal": "Click \"Show\"", "assertions": shown},
        {"id": "send", "goal": "Enter the key and click \"Send\"", "fixtures": {"Key": SECRET}},
    ]));
    case.assert_kept(case.command(&[]).finish());
    assert_eq!(case.site.saved()[0]["k"], SECRET.to_uppercase());
}

#[test]
fn a_password_in_a_goal_is_kept_from_the_recording_which_still_replays() {
    for value in [format!("\"{SECRET}\""), SECRET.to_owned()] {
        let case = Case::new(FORM);
        let goal = format!("Type \"Ann\" into \"Name\", set \"Key\" to {value} and click \"Send\"");
        case.steps(json!([{"id": "send", "goal": goal}]));
        case.assert_kept(case.command(&["--record"]).finish());
        let recording = || case.project.sandbox.read("jevqa/scenarios/a.recording.json");
        let recorded = recording();
        assert_clean(&recorded);
        case.assert_kept(case.command(&["--frozen"]).finish());
        case.assert_kept(case.command(&["--record"]).finish());
        assert_eq!(recording(), recorded);
        let sent = json!({"n": "Ann", "k": SECRET.to_uppercase()});
        assert_eq!(case.site.saved(), json!([sent, sent, sent]));
    }
}

#[test]
fn a_password_in_a_goal_reaches_no_model() {
    let (case, jev) = (Case::new(FORM), steering::server());
    let goal = format!("Type \"{SECRET}\" into \"Key\" and click \"Send\"");
    case.steps(json!([{"id": "send", "goal": goal}]));
    case.command(&[]).envs(jev.env()).finish();
    assert!(!jev.requests().is_empty());
    jev.requests().iter().for_each(|request| assert_clean(&format!("{request:?}")));
}

#[test]
fn a_draft_takes_its_passwords_from_the_environment_and_logs_none() {
    let spelt = format!("Type \"{SECRET}\" into \"Key\" and click \"Send\"");
    let fixture = ["--goal", "Enter the key and click \"Send\"", "--fixtures", "f.yaml"];
    for (flags, variable) in [(&["--goal", &spelt][..], "QA_PASSWORD"), (&fixture, "QA_KEY")] {
        let case = Case::new(FORM);
        let sandbox = &case.project.sandbox;
        sandbox.write("f.yaml", format!("Key: {SECRET}"));
        let mut draft = sandbox.jev_qa();
        draft.args(["draft", "-v", "--url", "/", "--base-url", &case.site.url]).args(flags);
        let drafted = draft.finish().expect_code(0);
        // The log tells of the step and of its typing, so it had the chance to quote the password.
        assert!(drafted.stderr.contains("Key"), "{}", drafted.stderr);
        let file = drafted.json()["contract"].as_str().unwrap().to_owned();
        assert_clean(&(sandbox.read(&file) + &drafted.stdout + &drafted.stderr));
        case.assert_kept(case.command(&[&file]).env(variable, SECRET).finish());
        assert_eq!(case.site.saved()[1]["k"], SECRET.to_uppercase());
    }
}

#[test]
fn a_picture_masks_a_secret_in_capitals_and_in_groups() {
    let case = Case::new(
        "<style>p {position: fixed; margin: 0; left: 0; width: 400px; height: 50px; background: red}</style>\
         <p id=a style=top:100px></p><p id=b style=top:200px></p><p style=top:300px>Thank you</p>\
         <label>Licence <input id=k></label><button onclick=\"a.textContent = k.value.toUpperCase(); \
         b.innerHTML = k.value.split('-').map((part) => `<b>${part}</b>`).join(' '); save()\">Send</button>",
    );
    case.project.set_policy(json!({"model_disclosure": {"allow_screenshots": true}}));
    let goal = "Enter the licence and click \"Send\"";
    case.steps(json!([{"id": "send", "goal": goal, "secrets": {"Licence": "LICENCE"}}]));
    let run = case.command(&["--screenshot-mode", "steps"]).env("LICENCE", SECRET).finish();
    let report = run.expect_code(0).json();
    let path = report["scenarios"][0]["screenshots"][0]["path"].as_str().unwrap();
    let picture = image::open(Path::new(path)).unwrap().into_rgb8();
    let colours = [140, 240, 340].map(|y| picture.get_pixel(390, y).0);
    assert_eq!(colours, [[32, 32, 32], [32, 32, 32], [255, 0, 0]]);
}

#[test]
fn a_comment_in_the_env_file_is_not_typed() {
    let case = Case::new(FORM);
    case.project.sandbox.write(".env", format!("export KEY={SECRET}\t# for the test account\r\n"));
    let goal = "Enter the key and click \"Send\"";
    case.steps(json!([{"id": "send", "goal": goal, "secrets": {"Key": "KEY"}}]));
    case.assert_kept(case.command(&[]).finish());
    assert_eq!(case.site.saved()[0]["k"], SECRET.to_uppercase());
}
