//! `jev-qa record`, with real mouse and key input under Xvfb. The journeys are in
//! `tests/record/journeys.mjs`, and `scripts/recorded-journeys` records and mutates them all.

use std::path::Path;

use crate::support::checks::assert_has;
use crate::support::sandbox::{Finish, Sandbox, full_chrome, node, prerequisite, repository};

/// Records each journey whose name begins with `prefix`, and replays the contract as it was written.
fn record_and_replay(prefix: &str) {
    let has = |program| prerequisite(which::which(program).is_ok(), program);
    if !cfg!(target_os = "linux") || !has("Xvfb") || !has("xdotool") {
        return;
    }
    let Some((node, chrome)) = node().zip(full_chrome()) else { return };
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(node);
    command.env("FULL_CHROME", chrome).arg("--experimental-websocket");
    command.arg(repository("tests/record/run.mjs"));
    command.arg(Path::new(env!("CARGO_BIN_EXE_jev-qa")).parent().unwrap());
    let finished = command.arg(sandbox.project()).args(["replay", prefix]).finish();
    assert_eq!(finished.code, Some(0), "{}{}", finished.stdout, finished.stderr);
    assert_has(finished.stdout, ": replayed");
}

#[test]
fn typing_a_click_and_pointing_become_a_contract_with_its_cleanup() {
    record_and_replay("demo-create");
}

/// The page also sends events of its own all the while, and the button is clicked twice.
#[test]
fn a_hasty_sign_in_keeps_its_password_out_and_survives_ctrl_c() {
    record_and_replay("site-hasty-sign-in");
}

#[test]
#[ignore = "it is slow, so scripts/slow-checks runs it"]
fn frames_popups_dialogs_uploads_and_undo_are_recorded() {
    record_and_replay("site");
}

#[test]
fn what_could_not_be_recorded_or_saved_is_refused_before_chrome_starts() {
    let sandbox = Sandbox::new();
    sandbox.write("taken.yaml", "mine");
    let refusal = |flags: &[&str]| {
        let mut command = sandbox.jev_qa();
        command.env("CI", "true").args(["record", "http://127.0.0.1:1/"]).args(flags);
        command.finish().expect_code(3).stderr
    };
    assert_has(refusal(&["--out", "taken.yaml"]), "taken.yaml exists, and is not overwritten");
    assert_has(refusal(&["--out", "new.json"]), "must end in .yaml");
    assert_has(refusal(&["--policy", "missing.yaml"]), "missing.yaml does not exist");
    assert_has(refusal(&[]), "record needs a display");
    assert_eq!(sandbox.read("taken.yaml"), "mine");
}
