//! `init`, `validate`, `schema` and `new-scenario`.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::sandbox::{Finish, Finished, Sandbox, outside_data, repository};

const CONTRACT: &str = "# Kept as written.
name: The title is shown
start_url: http://127.0.0.1:3000/
steps:
  - { id: look, assertions: [{ kind: title, expected: Home }] }
";

fn jev_qa(sandbox: &Sandbox, arguments: &str) -> Finished {
    sandbox.jev_qa().args(arguments.split(' ')).finish()
}

#[test]
fn the_schemas_in_the_repository_are_current_and_accept_the_examples() {
    for (format, example) in [("scenario", "lifecycle.json"), ("policy", "policy.json")] {
        let printed = jev_qa(&Sandbox::new(), &format!("schema {format}")).expect_code(0);
        let file = format!("schemas/{format}.schema.json");
        let saved = std::fs::read_to_string(repository(&file)).unwrap();
        assert!(saved == printed.stdout, "run: cargo run -- schema {format} > {file}");
        let example = std::fs::read(repository("examples").join(example)).unwrap();
        jsonschema::validate(&printed.json(), &serde_json::from_slice(&example).unwrap()).unwrap();
    }
}

#[test]
fn the_examples_the_format_samples_and_existing_files_are_valid() {
    let mut pairs = [
        ("examples/create.json", "examples/policy.json"),
        ("examples/lifecycle.json", "examples/policy.json"),
        ("examples/validation.json", "examples/policy.json"),
        ("examples/explore.json", "examples/policy.json"),
        ("examples/suite/scenarios", "examples/suite/policy.yaml"),
        ("tests/data/formats/scenario-1.yaml", "tests/data/formats/policy-1.json"),
    ]
    .map(|(scenario, policy)| (repository(scenario), repository(policy)))
    .to_vec();
    let existing = outside_data("existing-files");
    pairs.extend(existing.map(|folder| (folder.join("create.json"), folder.join("policy.json"))));
    for (scenario, policy) in pairs {
        let sandbox = Sandbox::new();
        let mut command = sandbox.jev_qa();
        command.args(["validate", "--scenario"]).arg(scenario).arg("--policy").arg(policy);
        assert_eq!(command.finish().expect_code(0).stderr, "");
    }
}

#[test]
fn validate_reports_the_problems_of_every_file() {
    let sandbox = Sandbox::new();
    sandbox.write("jevqa/policy.json", "{\n\"netwrok\": {}}");
    sandbox.write("jevqa/scenarios/a.yaml", CONTRACT.replace("Home", "'{{\u{1b}[2J}}', exact: 1"));
    sandbox
        .write("jevqa/scenarios/b/c.yaml", CONTRACT.replace("name:", "scenario_version: 2\nname:"));
    let finished = jev_qa(&sandbox, "validate").expect_code(3);
    let lines: Vec<_> =
        finished.stderr.lines().map(|line| line.split(": ").nth(1).unwrap()).collect();
    assert_eq!(
        lines,
        ["jevqa/policy.json:2", "jevqa/scenarios/a.yaml:5", "jevqa/scenarios/b/c.yaml:2"]
    );
    assert_eq!(finished.stdout, "");
}

#[test]
fn a_new_project_denies_everything_but_the_origins_that_it_is_given() {
    for (flags, code) in [("", 3), (" --allow-origin http://127.0.0.1:3000/app", 0)] {
        let sandbox = Sandbox::new();
        jev_qa(&sandbox, &format!("init --project .{flags}")).expect_code(0);
        sandbox.write("jevqa/scenarios/a.yaml", CONTRACT);
        let validated = jev_qa(&sandbox, "validate").expect_code(code);
        assert_eq!(
            validated.stderr.contains("the policy denies GET http://127.0.0.1:3000/"),
            code == 3
        );
        let policy = sandbox.read("jevqa/policy.json");
        let allowed: Vec<_> = policy.lines().filter(|line| line.contains("true")).collect();
        assert_eq!(allowed, ["    \"allow_screenshots\": true,"]);
        let mode = sandbox.path("jevqa/policy.json").metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
        assert_eq!(
            sandbox.read(".gitignore"),
            std::fs::read_to_string(repository("artifacts.gitignore")).unwrap()
        );
    }
}

#[test]
fn init_keeps_what_exists() {
    let sandbox = Sandbox::new();
    let ignore_file = sandbox.write(".gitignore", b"caf\xe9/\r\n/.env");
    sandbox.write("jevqa/policy.json", "{}");
    jev_qa(&sandbox, "init").expect_code(0);
    let once = std::fs::read(&ignore_file).unwrap();
    let text = String::from_utf8_lossy(&once);
    assert!(once.starts_with(b"caf\xe9/\r\n/.env\r\n") && text.contains("\n/artifacts/jevqa/\r\n"));
    assert_eq!(text.matches("/.env").count(), 1);
    jev_qa(&sandbox, "init").expect_code(0);
    let widened = jev_qa(&sandbox, "init --allow-origin http://127.0.0.1:3000").expect_code(3);
    assert!(widened.stderr.contains("is never changed"));
    assert_eq!(
        (std::fs::read(&ignore_file).unwrap(), sandbox.read("jevqa/policy.json")),
        (once, "{}".into())
    );
}

#[test]
fn nothing_is_written_through_a_link_or_outside_a_project() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", CONTRACT);
    symlink(sandbox.temp(), sandbox.path("jevqa")).unwrap();
    for command in
        ["init", "init --project none", "new-scenario --feature f --journey j --from a.yaml"]
    {
        jev_qa(&sandbox, command).expect_code(3);
    }
    assert_eq!(sandbox.temp().read_dir().unwrap().count(), 0);
    assert!(!sandbox.path("none").exists());
}

#[test]
fn new_scenario_registers_only_a_valid_contract_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    let register = |feature: &str, text: &str| {
        sandbox.write("a.yaml", text);
        jev_qa(
            &sandbox,
            &format!("new-scenario --project . --feature {feature} --journey j --from a.yaml"),
        )
    };
    register("../up", CONTRACT).expect_code(3);
    register("home", &CONTRACT.replace("Home", "'{{x}}'")).expect_code(3);
    register("home", &format!("{CONTRACT}mode: exploratory")).expect_code(3);
    // The login is beside the source, but would not be beside the copy.
    sandbox.write("login.yaml", CONTRACT);
    register("home", &format!("{CONTRACT}login: login.yaml")).expect_code(3);
    assert!(!sandbox.path("jevqa/scenarios/home").exists());
    register("home", CONTRACT).expect_code(0);
    register("home", &CONTRACT.replace("Home", "Other")).expect_code(3);
    assert_eq!(sandbox.read("jevqa/scenarios/home/j.yaml"), CONTRACT);
}
