//! `jev ast`.

use serde_json::json;

use super::jev;
use super::steering::Steering;
use crate::support::samples::sample_path;
use crate::support::sandbox::{Finish, Sandbox, repository};

fn perl() -> String {
    std::fs::read_to_string(repository("examples/dialects/perl.toml")).unwrap()
}

#[test]
fn an_installed_dialect_is_written_until_it_is_removed() {
    let sandbox = Sandbox::new();
    let ast = |arguments: &[&str]| sandbox.jev().arg("ast").args(arguments).finish();
    sandbox.write("my dialect.toml", format!("\u{feff}{}", perl().replace('\n', "\r\n")));
    assert_eq!(ast(&["install", "my dialect.toml"]).expect_code(0).stdout, "installed perl\n");
    ast(&["install", "my dialect.toml"]).expect_code(0);
    let list = ast(&["list"]).expect_code(0).stdout;
    assert_eq!(list.lines().count(), 11);
    assert_eq!(list.lines().last(), Some("perl        .pl            installed  perl"));

    let server = Steering::toward(&json!({
        "picks": {"tool": ["write_file", "shell", "finish"], "path": "'main.pl'", "command": "perl main.pl"},
        "bodies": {"main": [["print_text", ["upper", "'$me @home'"]]]},
    }))
    .serve();
    let mut run = jev(&sandbox, &server);
    run.args(["run", "--author", "grammar", "--yes", "Shout \"$me @home\" in Perl"]);
    assert!(run.finish().expect_code(0).stderr.contains("$ME @HOME"));

    ast(&["remove", "perl"]).expect_code(0);
    assert!(!ast(&["list"]).stdout.contains("perl"));
    assert!(ast(&["remove", "python"]).expect_code(2).stderr.contains("not an installed dialect"));
}

#[test]
fn a_faulty_dialect_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    for (from, to, cause) in [
        ("version = 1", "version = 2", "it has version 2, and this jev reads version 1"),
        ("[\"pl\"]", "[\"py\"]", "`.py` already belongs to python"),
        ("id = \"perl\"", "id = \"../perl\"", "`../perl` may hold only"),
        ("say({0})", "say({1})", "the operation `print_text` has no `{1}` to fill"),
        ("my {name} = {value}", "my {name}", "`syntax.declare` must use `{value}`"),
        ("print_int", "print_it", "there is no operation `print_it`"),
        ("header =", "heading =", "line 18"),
    ] {
        sandbox.write("bad.toml", perl().replacen(from, to, 1));
        let refused = sandbox.jev().args(["ast", "install", "bad.toml"]).finish().expect_code(2);
        assert!(
            refused.stderr.contains("bad.toml") && refused.stderr.contains(cause),
            "{refused:?}"
        );
    }
    assert!(!sandbox.home().join("jev/dialects").exists());
}

#[test]
fn a_dialect_of_the_first_format_still_installs() {
    let sample = sample_path("dialect-1.toml");
    let installed = Sandbox::new().jev().args(["ast", "install"]).arg(sample).finish();
    assert_eq!(installed.expect_code(0).stdout, "installed awk\n");
}
