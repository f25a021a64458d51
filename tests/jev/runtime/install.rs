//! `jev harness`: only our entries change, and every other byte comes back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::hooks::{HOSTS, payload};
use super::{Feed, World, assert_has, place_sample};
use crate::support::sandbox::{Finish, Finished};

/// Every file and folder, apart from Jev's own home.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if !path.ends_with("jev") {
            if path.is_dir() {
                found.extend(snapshot(&path));
            }
            found.insert(path.clone(), std::fs::read_to_string(&path).unwrap_or_default());
        }
    }
    found
}

fn harness(world: &World, action: &str, host: &str, scope: &str) -> Finished {
    world.jev(&["harness", action, "--target", host, "--scope", scope, "--json"]).finish()
}

fn states(ended: Finished, code: i32) -> Vec<String> {
    let entries = ended.expect_code(code).json()["entries"].as_array().unwrap().clone();
    entries.iter().map(|entry| entry["after"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn install_then_restore_leaves_no_trace_in_a_fresh_home_or_project() {
    let world = World::answering(1.0);
    for (scope, folder) in [("user", world.sandbox.home()), ("project", world.sandbox.project())] {
        for host in HOSTS {
            harness(&world, "preview", host, scope).expect_code(0);
            assert_eq!(snapshot(&folder), BTreeMap::new());
            harness(&world, "install", host, scope).expect_code(0);
            assert_eq!(states(harness(&world, "status", host, scope), 0), ["installed"; 2]);
            harness(&world, "restore", host, scope).expect_code(0);
            assert_eq!(snapshot(&folder), BTreeMap::new(), "{host} {scope}");
        }
    }
}

#[test]
fn files_as_people_keep_them_come_back_byte_for_byte() {
    let world = World::answering(1.0);
    for (name, text) in [
        (
            ".claude/settings.json",
            "{\n\t\"hooks\": {\"PreToolUse\": [{\"matcher\": \"Édit\"}]},\n\t\"n\": 1.50\n}",
        ),
        (
            ".mcp.json",
            "\u{feff}{\r\n  \"mcpServers\": {\r\n    \"db\": {\"env\": {\"K\": \"their-secret\"}}\r\n  }\r\n}\r\n",
        ),
        (".gemini/settings.json", "{\n  // mine\n  \"theme\": \"a//b\" // dark\n}\n"),
        (".cursor/mcp.json", ""),
        (".cursor/hooks.json", r#"{"version":1,"hooks":{"beforeShellExecution":[]}}"#),
        (
            ".codex/config.toml",
            "# mine\r\nmodel = 'x'\r\n[mcp_servers.db]\r\ncommand = 'db' # last",
        ),
    ] {
        world.sandbox.write(name, text);
    }
    let before = snapshot(&world.sandbox.project());
    for host in HOSTS {
        harness(&world, "install", host, "project").expect_code(0);
    }
    let installed = snapshot(&world.sandbox.project());
    harness(&world, "install", "codex", "project").expect_code(0);
    assert_eq!(snapshot(&world.sandbox.project()), installed);
    assert!(
        !snapshot(&world.sandbox.home().join("jev"))
            .values()
            .any(|text| text.contains("their-secret"))
    );
    for host in HOSTS {
        assert_eq!(
            states(harness(&world, "status", host, "project"), 0),
            ["installed"; 2],
            "{host}"
        );
        harness(&world, "restore", host, "project").expect_code(0);
    }
    assert_eq!(snapshot(&world.sandbox.project()), before);
}

#[test]
fn a_changed_entry_is_reported_and_later_settings_are_kept() {
    let world = World::answering(1.0);
    harness(&world, "install", "codex", "project").expect_code(0);
    let tuned =
        world.sandbox.read(".codex/hooks.json").replace("run codex", "run codex --threshold 0.9");
    world.sandbox.write(".codex/hooks.json", &tuned);
    world
        .sandbox
        .write(".codex/config.toml", world.sandbox.read(".codex/config.toml") + "[later]\na = 1\n");
    assert_eq!(
        states(harness(&world, "install", "codex", "project"), 2),
        ["modified", "installed"]
    );
    assert_eq!(states(harness(&world, "restore", "codex", "project"), 2), ["absent", "modified"]);
    assert_eq!(world.sandbox.read(".codex/hooks.json"), tuned);
    assert_eq!(world.sandbox.read(".codex/config.toml"), "[later]\na = 1\n");
}

#[test]
fn one_bad_file_stops_the_whole_install() {
    for (host, name, text, reason) in [
        ("claude-code", ".mcp.json", "{\n\"a\": }", "line 2"),
        ("claude-code", ".mcp.json", r#"{"mcpServers": []}"#, "`mcpServers` is not an object"),
        ("cursor", ".cursor/hooks.json", r#"{"hooks": 1}"#, "`hooks`"),
        ("codex", ".codex/config.toml", "a = 1\nkey = their-secret", "line 2"),
        ("codex", ".codex/config.toml", "mcp_servers = {}", "cannot take another entry"),
    ] {
        let world = World::answering(1.0);
        world.sandbox.write(name, text);
        let before = snapshot(&world.sandbox.project());
        let error = harness(&world, "install", host, "project").expect_code(2).stderr;
        assert!(
            error.contains(name) && error.contains(reason) && !error.contains("secret"),
            "{error}"
        );
        assert_eq!(snapshot(&world.sandbox.project()), before);
    }
}

#[test]
fn the_installed_command_line_works_from_a_home_with_an_awkward_name() {
    let world = World::answering(1.0);
    let home = world.sandbox.home().join("it's $my home");
    world.setup(&[
        "--runtime-home",
        home.to_str().unwrap(),
        "--harness",
        "gemini-cli",
        "--scope",
        "project",
    ]);
    let settings: Value =
        serde_json::from_str(&world.sandbox.read(".gemini/settings.json")).unwrap();
    let line = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().unwrap();
    let mut shell = world.sandbox.command("sh");
    let stdin = payload(&world, "gemini-cli", "rm -rf src", false);
    assert_eq!(
        shell.envs(world.server.env()).args(["-c", line]).feed(stdin).json()["decision"],
        "deny"
    );
}

#[test]
fn an_entry_from_a_stored_record_is_brought_up_to_date() {
    let world = World::answering(1.0);
    place_sample(&world.sandbox, "installs-1.json", "installs.json");
    let path = world.sandbox.home().join("jev/installs.json");
    let project = world.sandbox.project().canonicalize().unwrap();
    let records =
        std::fs::read_to_string(&path).unwrap().replace("/project", project.to_str().unwrap());
    std::fs::write(&path, &records).unwrap();
    let old = &serde_json::from_str::<Value>(&records).unwrap()["installs"][0]["entry"];
    world.sandbox.write(".cursor/mcp.json", format!(r#"{{"mcpServers": {{"jev": {old}}}}}"#));
    assert_eq!(states(harness(&world, "status", "cursor", "project"), 0), ["absent", "outdated"]);
    assert_eq!(states(harness(&world, "install", "cursor", "project"), 0), ["installed"; 2]);
    assert!(!world.sandbox.read(".cursor/mcp.json").contains("/opt/jev"));
    std::fs::write(&path, r#"{"version": 2}"#).unwrap();
    assert_has(&harness(&world, "status", "cursor", "project").stderr, "newer jev");
}
