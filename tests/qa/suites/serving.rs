//! `--serve`.

use std::process::Command;

use super::project::{Project, passing};
use crate::support::checks::{assert_has, eventually, free_port};
use crate::support::process::{Running, Signal, processes_using};
use crate::support::sandbox::Finish;

fn serving(project: &Project, arguments: &[&str]) -> Command {
    let port = free_port();
    let mut command = project.command(arguments);
    command.env("JEV_QA_BASE_URL", format!("http://127.0.0.1:{port}"));
    command.env("PORT", port.to_string()).env("APP", env!("CARGO_BIN_EXE_jev-todo"));
    command
}

const START: &str = r#"sleep 0.2; "$APP" --port "$PORT" --database "$HOME/todo.db""#;

fn todo_project() -> Project {
    let mut scenario = passing();
    scenario["steps"][0]["assertions"][0]["expected"] = "Todos".into();
    Project::new([("a", scenario)])
}

#[test]
fn the_app_is_started_awaited_and_stopped() {
    let project = todo_project();
    serving(&project, &["--serve", START]).finish().expect_code(0);
    eventually("the app to end", || processes_using(&project.sandbox.home()).is_empty());
}

#[test]
fn the_app_ends_even_if_the_runner_is_killed() {
    let project = todo_project();
    let mut runner = Running::start(&mut serving(&project, &["--watch", "--serve", START]));
    eventually("the first round", || runner.stderr().contains("Watching"));
    assert_ne!(processes_using(&project.sandbox.home()), "");
    runner.signal(Signal::KILL);
    eventually("the app to end", || processes_using(&project.sandbox.home()).is_empty());
}

#[test]
fn an_app_that_does_not_come_up_is_an_error_with_its_output() {
    let project = Project::new([("a", passing())]);
    let crash = "echo no database, password=hunter2 >&2; exit 7";
    let run = serving(&project, &["--serve", crash]).finish().expect_code(3);
    assert_has(&run.stderr, "exit status: 7");
    assert_has(&run.stderr, "no database, password=[REDACTED]");
    assert_eq!(run.json()["totals"]["not_run"], 1);

    let run = serving(&project, &["--serve", "sleep 600", "--serve-timeout", "1"]).finish();
    assert_has(&run.expect_code(3).stderr, "did not answer within 1 s");
    assert_has(&project.run(&["--serve", "true"]).expect_code(3).stderr, "answers already");
}
