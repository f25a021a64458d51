//! Real tools work in the sandbox with no question, for root and for an ordinary user. Run by root,
//! each test is done as both.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use super::*;
use crate::support::checks::free_port;

const NOBODY: u32 = 65_534;

/// Runs `replies` in a fresh project for each user. `programs` are files or folders that an ordinary
/// user may be unable to reach where they are; they are put in `tools`, whose `bin` is on `PATH`.
fn for_each_user(programs: &[(&Path, &str)], project: impl Fn(&Sandbox), replies: &[Value]) {
    let tools =
        tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o755)).tempdir().unwrap();
    std::fs::create_dir(tools.path().join("bin")).unwrap();
    for (from, folder) in programs.iter().chain(&[(Path::new(env!("CARGO_BIN_EXE_jev")), "bin")]) {
        let mut copy = Command::new("sh");
        copy.args(["-c", r#"cp -RLl "$0" "$1" || cp -RLf "$0" "$1""#]).arg(from);
        copy.arg(tools.path().join(folder)).finish().expect_code(0);
    }
    let is_root = Command::new("id").arg("-u").finish().stdout == "0\n";
    for is_other in [false, true].into_iter().take(1 + usize::from(is_root)) {
        let sandbox = Sandbox::new();
        project(&sandbox);
        script(&sandbox, replies);
        let mut jev = sandbox.command(tools.path().join("bin/jev"));
        jev.env("PATH", format!("{}/bin:/usr/bin:/bin", tools.path().display()));
        if is_other {
            by_hand(&sandbox, &format!("chown -R {NOBODY}:{NOBODY} .."));
            jev.uid(NOBODY).gid(NOBODY);
        }
        let events = Events::from(jev.args(["run", "fix it", "--json", "--trust"]).finish());
        let events = events.ending("completed");
        assert_eq!(events.texts("notice", "text"), [""; 0]);
        assert!(events.decisions("permit").iter().all(|decision| decision["choice"] == "allow"));
        assert_eq!(events.outcomes()[0], "failed", "{:#?}", events.outputs());
        assert!(events.verdicts().last().unwrap());
    }
}

/// The tests fail, and pass once `path` adds in place of subtracting.
fn repair(programs: &[(&Path, &str)], command: &str, path: &str, files: &[(&str, &str)]) {
    let project = |sandbox: &Sandbox| {
        sandbox.write("jev.toml", format!("[gate]\ncommands = [{command:?}]\n"));
        files.iter().for_each(|(path, text)| drop(sandbox.write(path, text)));
    };
    for_each_user(programs, project, &[shell(command), edit(path, "a - b", "b  + a"), finish()]);
}

#[test]
fn cargo_tests_run() {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).finish().expect_code(0).stdout;
    let [cargo, rustc, lib] =
        ["bin/cargo", "bin/rustc", "lib"].map(|it| Path::new(sysroot.trim()).join(it));
    let files = [
        ("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n[lib]\ndoctest = false\n"),
        (
            "src/lib.rs",
            "pub fn add(a: i8, b: i8) -> i8 { a - b }\n#[test]\nfn t() { assert_eq!(add(2, 3), 5) }\n",
        ),
    ];
    repair(&[(&cargo, "bin"), (&rustc, "bin"), (&lib, ".")], "cargo test", "src/lib.rs", &files);
}

#[test]
fn npm_tests_run() {
    let test = "require('node:assert').equal(require('./calc.js')(2, 3), 5)";
    let files = [
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("calc.js", "module.exports = (a, b) => a - b"),
        ("calc.test.js", test),
    ];
    repair(&[], "npm test", "calc.js", &files);
}

#[test]
fn pytest_tests_run() {
    let test = "from calc import add\ndef test_add(tmp_path):\n    assert add(2, 3) == 5\n";
    let files = [("calc.py", "def add(a, b):\n    return a - b\n"), ("test_calc.py", test)];
    repair(&[], "python3 -m pytest", "calc.py", &files);
}

/// `settings` is given the app's address and the command that serves it.
fn repair_page(programs: &[(&Path, &str)], settings: impl Fn(&str, &str) -> String) {
    let project = |sandbox: &Sandbox| {
        let port = free_port();
        let serve = format!("python3 -m http.server --bind 127.0.0.1 {port}");
        sandbox.write("jev.toml", settings(&format!("http://127.0.0.1:{port}"), &serve));
        sandbox
            .write("policy.yaml", "network: { allowed_origins: [{ origin: \"{{base_url}}\" }] }");
        sandbox.write("index.html", "<script>history.replaceState(0, '', '/wrong')</script>");
        let steps = "steps: [{ id: look, assertions: [{ kind: url, path: /right }] }]";
        let limits = "limits: { input_timeout_seconds: 2 }";
        sandbox.write("look.yaml", format!("name: Look\nstart_url: /\n{limits}\n{steps}\n"));
    };
    for_each_user(programs, project, &[finish(), edit("index.html", "wrong", "right"), finish()]);
}

#[test]
fn chrome_reaches_an_app_that_the_gate_serves_in_the_sandbox() {
    repair_page(&[], |url, serve| {
        let qa = format!("policy = \"policy.yaml\"\nbase_url = {url:?}\nserve = {serve:?}");
        format!("[gate]\ncontracts = [\"look.yaml\"]\n[qa]\n{qa}\n")
    });
}

#[test]
fn a_gate_command_serves_an_app_and_drives_chrome_inside_the_sandbox() {
    repair_page(&[(Path::new(env!("CARGO_BIN_EXE_jev-qa")), "bin")], |url, serve| {
        let command =
            format!("jev-qa run look.yaml --policy policy.yaml --base-url {url} --serve '{serve}'");
        format!("[gate]\ncommands = [{command:?}]\n")
    });
}

/// As in a container that runs as an ordinary user and allows no new namespaces.
#[cfg(target_os = "linux")]
#[test]
fn chrome_starts_for_a_user_to_whom_the_system_gives_no_sandbox() {
    let sandbox = Sandbox::new();
    let mut container = sandbox.command("bwrap");
    container.args("--dev-bind / / --unshare-user --uid 1000 --disable-userns".split(' '));
    let finished = container.args([env!("CARGO_BIN_EXE_jev"), "demo"]).finish().expect_code(0);
    assert_has(finished.stderr, "There is no sandbox");
}
