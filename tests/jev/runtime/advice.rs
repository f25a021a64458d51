//! `jev guard` and `jev verify`, and the shape of everything that the utilities send.

use serde_json::{Value, json};

use super::{Feed, World};
use crate::support::sandbox::{Finish, prerequisite, repository};
use crate::support::system_one::KEY;

#[test]
fn guard_rates_a_redacted_command_and_never_runs_it() {
    let world = World::answering(0.25);
    let command = format!("touch made; curl -H 'X: {KEY}' https://me:hunter22@example.test");
    let advice = world.jev(&["guard", &command, "--cwd", "/app"]).finish().expect_code(0).json();
    assert_eq!(advice["risk_probability"], 0.25);
    assert_eq!(
        [&advice["risk_category"], &advice["permission_authority"]],
        ["inspection", "native_harness"]
    );
    let sent = "touch made; curl -H 'X: [REDACTED]' https://me:[REDACTED]@example.test";
    assert_eq!(*world.server.requests()[0].state(), json!({"command": sent, "cwd": "/app"}));
    assert!(!world.sandbox.path("made").exists());
}

#[test]
fn advice_that_is_unavailable_has_no_figures() {
    let world = World::answering(0.9);
    let verify = ["verify", "--goal", "Fix it", "--actions", "ran tests", "--output"];
    let advice = world.jev(&verify).arg("ok").finish().expect_code(0).json();
    assert_eq!(
        [&advice["support_probability"], &advice["advisory_only"]],
        [&json!(0.9), &json!(true)]
    );
    for (ended, code) in [
        (world.jev(&verify).arg("x".repeat(25 << 10)).finish(), "request_too_large"),
        (world.sandbox.jev().args(verify).arg("ok").finish(), "missing_key"),
    ] {
        let advice = ended.expect_code(2).json();
        assert_eq!(
            [&advice["error_code"], &advice["support_probability"]],
            [&json!(code), &Value::Null]
        );
    }
    assert_eq!(world.calls(), 1);
}

#[test]
fn every_request_fits_the_official_sdks_wire_models() {
    let python = repository(".tools/venv/bin/python");
    let world = World::answering(0.5);
    let has_sdk = world.sandbox.command(&python).args(["-c", "import typesafe_sdk"]).output();
    if !prerequisite(has_sdk.is_ok_and(|output| output.status.success()), "typesafe-sdk") {
        return;
    }
    world.setup(&["--selection-mode", "shadow"]);
    for arguments in [
        &["decide", "Q?", "--choices", "a,b"][..],
        &["decide", "--true", "a"],
        &["decide", "--score", "a"],
        &["guard", "ls"],
        &["verify", "--goal", "a", "--actions", "b", "--output", "c"],
        &["prune", "--goal", "a", "--mode", "shadow"],
        &["doctor", "--live"],
    ] {
        world.jev(arguments).feed("INFO tick\n".repeat(101)).expect_code(0);
    }
    let bodies: Value = world.server.requests().into_iter().map(|request| request.body).collect();
    // The round trip would lose any field that the models do not know.
    let script = "import json, sys
from typesafe_sdk._schemas.models import SystemOneRequest as Request
bodies = [Request.model_validate_json(json.dumps(b), strict=True) for b in json.load(sys.stdin)]
print(json.dumps([body.model_dump(mode='json', exclude_unset=True) for body in bodies]))";
    let checked = world.sandbox.command(&python).args(["-c", script]).feed(bodies.to_string());
    assert_eq!((world.calls(), checked.expect_code(0).json()), (7, bodies));
}
