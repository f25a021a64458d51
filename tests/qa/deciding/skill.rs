use super::*;
use crate::support::samples::sample_text;
use crate::support::sandbox::repository;

const FILES: [&str; 3] =
    ["SKILL.md", "references/safe-operation.md", "references/scenario-authoring.md"];

fn install(sandbox: &Sandbox, flags: &[&str]) -> Finished {
    sandbox.jev_qa().args(["skill", "install", "--project", "."]).args(flags).finish()
}

fn bundled(name: &str) -> String {
    std::fs::read_to_string(repository("skills/jevqa").join(name)).unwrap()
}

#[test]
fn it_installs_once_for_each_agent_and_follows_no_link() {
    let sandbox = Sandbox::new();
    for (agent, home) in [("claude", ".claude"), ("codex", ".agents")] {
        install(&sandbox, &["--agent", agent]).expect_code(0);
        assert_eq!(
            FILES.map(|name| sandbox.read(&format!("{home}/skills/jevqa/{name}"))),
            FILES.map(bundled)
        );
        assert!(install(&sandbox, &["--agent", agent]).expect_code(3).stderr.contains("--update"));
    }
    let linked = Sandbox::new();
    std::os::unix::fs::symlink(linked.temp(), linked.path(".claude")).unwrap();
    install(&linked, &["--agent", "claude"]).expect_code(3);
    assert_eq!(std::fs::read_dir(linked.temp()).unwrap().count(), 0);
}

#[test]
fn an_update_replaces_old_files_and_keeps_edited_ones() {
    let sandbox = Sandbox::new();
    let path = |name: &str| format!(".claude/skills/jevqa/{name}");
    let manifest = sample_text("skill-manifest-1.json");
    sandbox.write(&path(".installed.json"), manifest.replace("\"1\"", "\"2\""));
    sandbox.write(&path(FILES[0]), "An earlier version\nwith our own rule\n");
    sandbox.write(&path(FILES[1]), "An earlier version\r\n");
    let update = || install(&sandbox, &["--agent", "claude", "--update"]);
    assert!(update().expect_code(3).stderr.contains("version 2"));
    sandbox.write(&path(".installed.json"), manifest);
    for _ in 0..2 {
        assert!(update().expect_code(0).stderr.contains("kept your edits"));
        assert!(sandbox.read(&path(FILES[0])).contains("our own rule"));
        assert_eq!(
            ["SKILL.md.new", FILES[1], FILES[2]].map(|name| sandbox.read(&path(name))),
            FILES.map(bundled)
        );
    }
}

#[test]
fn its_front_matter_meets_the_specification() {
    let text = bundled("SKILL.md");
    let front = text.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap().0;
    let fields: Vec<_> = front.lines().map(|line| line.split_once(": ").unwrap()).collect();
    let [("name", "jevqa"), ("description", description), ("compatibility", compatibility)] =
        fields[..]
    else {
        panic!("{fields:?}");
    };
    assert!(description.len() <= 1024 && compatibility.len() <= 500 && text.lines().count() < 100);
    assert!(fields.iter().all(|(_, value)| !value.contains(": ") && !value.contains(" #")));
    assert!(FILES[1..].iter().all(|name| text.contains(&format!("]({name})"))));
}

#[test]
fn every_example_and_flag_in_it_is_valid() {
    let (sandbox, text) = (Sandbox::new(), FILES.map(bundled).concat());
    let examples: Vec<_> =
        text.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    let (policies, scenarios): (Vec<&str>, Vec<&str>) =
        examples.iter().partition(|it| it.starts_with("network:"));
    assert_eq!((policies.len(), scenarios.len()), (1, 4));
    sandbox.write("narrow.yaml", policies[0]);
    sandbox.write("wide.json", policy("{{base_url}}").to_string());
    for (index, scenario) in scenarios.iter().enumerate() {
        let file = match scenario.contains("secrets:") {
            true => "jevqa/logins/admin.yaml".to_owned(),
            false => format!("jevqa/scenarios/{index}.yaml"),
        };
        sandbox.write(&file, scenario);
        let policy = if scenario.contains("/api/notes") { "narrow.yaml" } else { "wide.json" };
        let flags = ["--policy", policy, "--base-url", "http://127.0.0.1:1"];
        let finished =
            sandbox.jev_qa().args(["validate", &file]).args(flags).finish().expect_code(0);
        assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
    }
    for command in text.split('`').filter_map(|span| span.strip_prefix("jev-qa ")) {
        let name = command.split(' ').next().unwrap();
        let help = sandbox.jev_qa().args([name, "--help"]).finish().expect_code(0).stdout;
        for flag in command.split(' ').filter(|word| word.starts_with("--")) {
            assert!(help.contains(flag), "`{name}` has no {flag}");
        }
    }
}
