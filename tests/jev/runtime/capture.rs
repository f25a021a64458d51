//! `jev capture`.

use std::process::Command;

use serde_json::{Value, json};

use super::assert_has;
use crate::support::process::{Running, Signal};
use crate::support::samples::assert_keeps_sample;
use crate::support::sandbox::{Finish, Sandbox};

fn capture(sandbox: &Sandbox, folder: &str, program: &[&str]) -> Command {
    let mut command = sandbox.jev();
    command.args(["capture", "--directory", folder, "--"]).args(program);
    command
}

fn manifest(sandbox: &Sandbox, folder: &str) -> Value {
    serde_json::from_str(&sandbox.read(&format!("{folder}/capture.json"))).unwrap()
}

#[test]
fn both_streams_and_the_status_are_kept_without_any_settings() {
    let sandbox = Sandbox::new();
    let script = ["sh", "-c", r#"printf abc; printf '\377%s' "$0" >&2; exit 3"#, "$HOME *"];
    let run = || capture(&sandbox, "runs/a", &script).env("JEV_HOME", "broken").finish();
    let reference = run().expect_code(3).json();
    assert_eq!(reference["producer_exit_status"], 3);
    assert_eq!(std::fs::read(sandbox.path("runs/a/stderr.log")).unwrap(), b"\xff$HOME *");
    let stdout = json!({
        "path": sandbox.path("runs/a/stdout.log").canonicalize().unwrap(), "bytes": 3,
        "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    });
    assert_eq!(manifest(&sandbox, "runs/a")["streams"]["stdout"], stdout);
    assert_has(&run().expect_code(125).stderr, "cannot create the new folder");
    assert_eq!(sandbox.read("runs/a/stdout.log"), "abc");
}

#[test]
fn the_manifest_keeps_every_key_of_version_1() {
    let sandbox = Sandbox::new();
    let script = ["sh", "-c", "echo out; echo error >&2; exit 3"];
    capture(&sandbox, "capture", &script).finish().expect_code(3);
    let project = sandbox.project().canonicalize().unwrap();
    let text = sandbox.read("capture/capture.json").replace(project.to_str().unwrap(), "/project");
    assert_keeps_sample(&serde_json::from_str(&text).unwrap(), "capture-1.json", &["elapsed_ms"]);
}

#[test]
fn a_missing_program_and_a_signal_exit_as_in_a_shell() {
    let sandbox = Sandbox::new();
    capture(&sandbox, "a", &["./absent"]).finish().expect_code(127);
    assert_eq!(manifest(&sandbox, "a")["error_code"], "producer_start_failed");
    capture(&sandbox, "b", &["sh", "-c", "kill -9 $$"]).finish().expect_code(137);
}

#[test]
fn an_interrupt_ends_the_program_and_keeps_what_it_wrote() {
    let sandbox = Sandbox::new();
    let script = ["sh", "-c", "echo partial; touch started; exec sleep 600"];
    let mut running = Running::start(&mut capture(&sandbox, "a", &script));
    running.wait_until("the program's start", |_| sandbox.path("started").exists());
    running.end_with(Signal::TERM).expect_code(143);
    assert_eq!(manifest(&sandbox, "a")["error_code"], "interrupted");
    assert_eq!(sandbox.read("a/stdout.log"), "partial\n");
}
