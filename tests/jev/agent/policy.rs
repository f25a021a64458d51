//! Permissions, and the trust that a project's own settings need.

use super::*;
use crate::support::samples::sample_path;

fn decision(sandbox: &Sandbox, command: &str, flags: &[&str]) -> String {
    let report = sandbox
        .jev()
        .args(["policy", command, "--json"])
        .args(flags)
        .finish()
        .expect_code(0)
        .json();
    report["decision"].as_str().unwrap().to_owned()
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "A=1");
    sandbox.write("src/main.rs", "");
    sandbox.write("api/.env/pyvenv.cfg", "");
    sandbox.write("deploy.py", "import requests\nrequests.post('https://deploy.example/x')");
    sandbox.write("local.py", "import requests\nrequests.get('http://127.0.0.1:8000/')");
    std::os::unix::fs::symlink(".env", sandbox.path("innocent")).unwrap();
    sandbox
}

#[track_caller]
fn assert_all(expected: &str, commands: &[&str]) {
    let sandbox = project();
    let wrong: Vec<_> =
        commands.iter().filter(|command| decision(&sandbox, command, &[]) != expected).collect();
    assert!(wrong.is_empty(), "not {expected}: {wrong:#?}");
}

#[test]
fn ordinary_work_is_allowed_in_the_sandbox() {
    assert_all(
        "allow",
        &[
            "cat src/main.rs | head -3",
            "grep -rn 'rm -rf /' src",
            "git status && git diff",
            "cargo test --lib 2>&1 | tail -5",
            "go test ./...",
            "cat jev.toml",
            "echo environment.envelope",
            "ls src/*",
            "cd src && ls",
            ". api/.env/bin/activate && pytest",
            "echo a > /dev/stderr",
            "npx vitest run",
            "jq . jevqa/policy.json",
            "python3 deploy.py > /tmp/no-such-log",
        ],
    );
}

#[test]
fn what_no_checkpoint_covers_is_asked_about_and_not_denied() {
    assert_all(
        "ask",
        &[
            "rm -rf node_modules",
            "find . -name '*.pyc' -delete",
            "git add jev.toml",
            "git reset --hard",
            "echo .env >> .gitignore",
            "test -f .env",
            "test -f ~/.ssh/id_rsa",
            "node --env-file=.env app.js",
            "cat innocent",
            "cat ../home/notes",
            "echo $(sudo rm -rf src)",
        ],
    );
}

#[test]
fn with_no_sandbox_nothing_rides_on_a_read() {
    let sandbox = project();
    configure(&sandbox, "[sandbox]\nenabled = false\n");
    assert_eq!(decision(&sandbox, "cat src/main.rs | head -3", &[]), "allow");
    for command in [
        "cargo test",
        "cat src/main.rs | sh",
        "cat $(touch x)",
        "cat `touch x`",
        "cat src/main.rs > copy",
        "sort -o out src/main.rs",
        "./cat src/main.rs",
        "cat ../home/notes",
        "cat $SOMEWHERE",
        "grep -rn A .",
        "cat 'unclosed",
    ] {
        assert_eq!(decision(&sandbox, command, &[]), "ask", "{command}");
    }
}

#[test]
fn secrets_are_denied_however_they_are_spelt() {
    assert_all(
        "deny",
        &[
            "base64 .e\"n\"v",
            "cat src/../.en* | xxd",
            "od -c < innocent",
            "cat ~/.ssh/id_rsa",
            "echo ~/.ssh/id_rsa; cat ~/.ssh/id_rsa",
            "cat \"$HOME/.aws/credentials\"",
            "cd ~ && cat .ssh/config",
            "bash -c 'cat ../other/.env'",
        ],
    );
}

#[test]
fn the_released_default_policy_stands_for_todays_and_an_edited_one_keeps_its_rules() {
    let sandbox = project();
    let released = sample_path("harness/exec-1.cedar");
    let released = std::fs::read_to_string(released).unwrap();
    let decisions =
        |flags| ["rm -rf src", "cargo test", "touch a"].map(|it| decision(&sandbox, it, flags));
    sandbox.write(".jev/exec.cedar", &released);
    assert_eq!(decisions(&[]), ["ask", "allow", "allow"]);
    assert_has(sandbox.jev().arg("trust").finish().stdout, "Nothing here needs accepting");
    sandbox.write(".jev/exec.cedar", released + "// Ours.\n");
    assert_eq!(decisions(&["--trust"]), ["deny", "allow", "ask"]);
}

#[test]
fn yes_answers_ask_and_never_deny() {
    let sandbox = project();
    sandbox.write("jev.toml", "[qa]\npolicy = \"qa.json\"\n");
    let replies = [
        shell("rm -rf src"),
        write(".git/hooks/pre-commit", "x"),
        shell("cat ~/.ssh/id_rsa"),
        read("innocent"),
        write("jev.toml", ""),
        write(".jev/exec.cedar", "permit(principal, action, resource);"),
        write("qa.json", "{}"),
        finish(),
    ];
    assert_eq!(play(&sandbox, &replies, &[]).outcomes()[..7], ["denied"; 7]);
    assert!(sandbox.path("src").exists());
    let unattended = play(&sandbox, &replies, &["--yes"]);
    assert_eq!(
        unattended.outcomes()[..7],
        ["ok", "denied", "denied", "denied", "denied", "denied", "denied"]
    );
    assert!(!sandbox.path("src").exists());
    let replies = [write("a", ""), shell("touch a"), shell("ls"), finish()];
    let confirmed = play(&sandbox, &replies, &["--confirm-writes"]);
    assert_eq!(confirmed.outcomes()[..3], ["denied", "denied", "ok"]);
}

#[test]
fn a_policy_that_errs_denies_even_beside_a_permit() {
    let sandbox = project();
    let permit = "permit (principal, action, resource);";
    for broken in ["forbid (principal, action, resource) when { resource.destrutive };", "forbid ("]
    {
        sandbox.write(".jev/exec.cedar", format!("{permit}\n{broken}"));
        assert_eq!(decision(&sandbox, "ls", &["--trust"]), "deny");
    }
    sandbox.write(".jev/exec.cedar", permit);
    let settings = sandbox.write("jev.toml", "");
    let events = play(&sandbox, &[write("jev.toml", "#"), shell("echo > jev.toml"), finish()], &[]);
    assert_eq!(events.outcomes()[..2], ["denied", "failed"]);
    assert_eq!(settings.metadata().unwrap().len(), 0);
}

#[test]
fn a_projects_permits_need_trust_and_its_forbids_do_not() {
    let sandbox = project();
    let forbid =
        "forbid (principal, action, resource) when { resource.programs.contains(\"ls\") };";
    sandbox.write(".jev/exec.cedar", format!("permit (principal, action, resource);\n{forbid}"));
    let decisions = || ["rm -r x", "pwd; ls"].map(|command| decision(&sandbox, command, &[]));
    assert_eq!(decisions(), ["ask", "deny"]);
    sandbox.jev().arg("trust").finish().expect_code(0);
    assert_eq!(decisions(), ["allow", "deny"]);
    sandbox.write(".jev/exec.cedar", "permit (principal, action, resource);");
    assert_eq!(decisions(), ["ask", "allow"]);
}

#[test]
fn an_untrusted_project_runs_nothing_even_with_yes_or_after_init() {
    let sandbox = Sandbox::new();
    sandbox.write("jev.toml", "[gate]\ncommands = [\"touch ran\"]\n");
    script(&sandbox, &[finish()]);
    assert_has(sandbox.jev().arg("init").finish().expect_code(0).stdout, "kept jev.toml");
    let run = |flags: &[&str]| sandbox.jev().args(["run", "go", "--yes"]).args(flags).finish();
    assert_has(run(&[]).expect_code(2).stderr, "gate.commands = [\"touch ran\"]");
    assert_has(run(&["--no-trust"]).expect_code(0).stdout, "unchecked");
    assert!(!sandbox.path("ran").exists());
    sandbox.jev().arg("trust").finish().expect_code(0);
    run(&[]).expect_code(0);
    assert!(sandbox.path("ran").exists());
}

#[test]
fn init_trusts_what_it_wrote() {
    let sandbox = Sandbox::new();
    sandbox.write("package.json", r#"{"scripts": {"test": "true"}}"#);
    sandbox.install_program("npm", "#!/bin/sh\ntouch tested\n");
    assert_has(sandbox.jev().arg("init").finish().expect_code(0).stdout, "npm test");
    script(&sandbox, &[finish()]);
    assert_has(
        sandbox.jev().args(["run", "go"]).finish().expect_code(0).stdout,
        "1 of 1 check passed",
    );
    assert!(sandbox.path("tested").exists());
}

#[test]
fn a_jev_server_named_by_the_project_needs_trust() {
    let jev = crate::support::system_one::SystemOne::start(|request| {
        request.answer_each(|question| question.any())
    });
    let sandbox = Sandbox::new();
    sandbox.write(".env", format!("TYPESAFE_BASE_URL={}", jev.url()));
    script(&sandbox, &[finish()]);
    let run = |flags: &[&str]| sandbox.jev().args(["run", "go"]).args(flags).finish();
    assert_has(run(&[]).expect_code(2).stderr, "TYPESAFE_BASE_URL");
    run(&["--no-trust"]).expect_code(0);
    assert!(jev.requests().is_empty());
    run(&["--trust"]).expect_code(0);
    assert!(!jev.requests().is_empty());
}
