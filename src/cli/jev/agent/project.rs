//! `jev init` and `jev trust`.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;

use crate::cli::jev::session::WorkspaceFlags;
use crate::harness::config::{self, DEFAULT_POLICY};
use crate::harness::workspace::Workspace;
use crate::support::files;

const INSTRUCTIONS: &str = "# Instructions for coding agents\n\n\
    - Keep changes small, and follow the style of the code around them.\n\n\
    ## Tests\n<!-- when: glob **/*test* -->\n- Never weaken a test to make it pass.\n";

/// A file that marks a kind of project, and the command that tests it.
const KINDS: [(&str, &str); 3] =
    [("Cargo.toml", "cargo test"), ("go.mod", "go test ./..."), ("pytest.ini", "pytest")];

fn test_commands(root: &Path) -> Vec<&'static str> {
    let read = |name| config::read_optional(&root.join(name)).ok().flatten().unwrap_or_default();
    let package =
        serde_json::from_str::<serde_json::Value>(&read("package.json")).unwrap_or_default();
    let has_script = package["scripts"]["test"]
        .as_str()
        .is_some_and(|script| !script.contains("no test specified"));
    let marked = KINDS
        .into_iter()
        .filter(|(marker, _)| root.join(marker).is_file())
        .map(|(_, command)| command);
    let mut commands: Vec<_> =
        marked.chain(read("pyproject.toml").contains("[tool.pytest").then_some("pytest")).collect();
    commands.dedup();
    commands.extend(has_script.then_some("npm test"));
    commands
}

pub(super) fn init(place: &WorkspaceFlags) -> Result<String> {
    let builder = place.exactly().builder()?;
    let before = builder.project_config()?;
    let mut report = String::new();
    let commands = test_commands(&before.root);
    let settings =
        config::TEMPLATE.replacen("commands = []", &format!("commands = {commands:?}"), 1);
    Workspace::new(before.root.clone(), false).prepare()?;
    for (name, text) in [
        (config::SETTINGS_FILE, &*settings),
        (".jev/exec.cedar", DEFAULT_POLICY),
        ("AGENTS.md", INSTRUCTIONS),
    ] {
        match files::create_private(&before.root.join(name), text) {
            Ok(()) => report.push_str(&format!("wrote {name}\n")),
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists || before.root.join(name).exists() =>
            {
                report.push_str(&format!("kept {name}\n"));
            }
            Err(error) => return Err(error.into()),
        }
    }
    // Only what was written here is trusted, not what the project already asked for.
    let mut after = builder.project_config()?;
    let asked = before.untrusted();
    let written: Vec<_> =
        after.untrusted().into_iter().filter(|claim| !asked.contains(claim)).collect();
    after.trust(&written)?;
    let gate = after.settings(serde_json::json!({}))?.gate;
    let checks = [gate.commands, gate.contracts].concat();
    report.push_str(&match (asked.is_empty(), checks.is_empty()) {
        (false, _) => "The files that were kept ask for settings that `jev trust` accepts.".into(),
        (_, true) => "Next, name your checks under [gate] in jev.toml, and run `jev`.".into(),
        _ => format!("A task is done when these pass: {}. Run `jev` to begin.", checks.join(", ")),
    });
    Ok(report)
}

pub(super) fn trust(place: &WorkspaceFlags) -> Result<String> {
    let mut project = place.builder()?.project_config()?;
    let claims = project.untrusted();
    project.trust(&claims)?;
    Ok(if claims.is_empty() {
        "Nothing here needs accepting.".into()
    } else {
        format!("Accepted:\n  {}", claims.join("\n  "))
    })
}
