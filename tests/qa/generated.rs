//! A slice of the generated apps. `scripts/generated-apps` runs a thousand.

use crate::support::checks::assert_has;
use crate::support::sandbox::{Finish, Sandbox, node, repository};

/// These seeds give each update pattern one healthy app and two defective ones.
#[test]
#[ignore = "it is slow, so scripts/slow-checks runs it"]
fn generated_apps_get_the_right_verdict_and_no_wrong_write() {
    let Some(node) = node() else { return };
    let sandbox = Sandbox::new();
    let (count, first_seed, workers) = ("18", "0", "9");
    let mut command = sandbox.command(node);
    command.arg(repository("tests/generated/run.mjs")).arg(env!("CARGO_BIN_EXE_jev-qa"));
    let finished = command.arg(sandbox.project()).args([count, first_seed, workers]).finish();
    assert_eq!(finished.code, Some(0), "{}{}", finished.stdout, finished.stderr);
    assert_has(finished.stdout, "\n0 of 18 apps had a wrong verdict or a wrong write");
}

/// The cases are in `tests/saves/cases.mjs`.
#[test]
fn saved_and_deleted_give_the_right_verdict_on_apps_of_many_shapes() {
    let Some(node) = node() else { return };
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(node);
    command.arg(repository("tests/saves/run.mjs")).arg(env!("CARGO_BIN_EXE_jev-qa"));
    let finished = command.arg(sandbox.project()).finish();
    assert_eq!(finished.code, Some(0), "{}{}", finished.stdout, finished.stderr);
    assert!(finished.stdout.starts_with("0 of "), "{}", finished.stdout);
}
