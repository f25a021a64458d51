//! Sets up a project: its policy, its `jev.toml`, a folder for scenarios, and rules for Git.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, ensure};
use toml_edit::{DocumentMut, Item};
use url::Url;

use super::project::{make_folders, refuse_link};
use crate::qa::contract::{Access, LARGEST_FILE, PROJECT_FILE, Permissions, Policy};
use crate::qa::run::DEFAULT_POLICY;
use crate::qa::suite::DEFAULT_SCENARIOS;
use crate::support::files;

const IGNORE_RULES: &str = include_str!("../../../artifacts.gitignore");
const EXAMPLE_FILE: &str = "_example.yaml";
const EXAMPLE: &str = r#"# A file whose name begins with _ is not run. Copy this one, and put in the labels of your app.
# `jev-qa inspect /` lists the labels of a page.
name: A new todo is saved
start_url: /
steps:
  - goal: Type "Buy milk {{run_id}}" into "Todo title" and click "Create todo"
    assertions: [{ kind: saved }]
"#;
const HINTS: &str = r#"
# The settings for `jev-qa run --env staging`.
# [qa.env.staging]
# base_url = "https://staging.example.com"
"#;

/// What the user has said of the app.
pub(crate) struct NewProject {
    /// The policy allows the base URL, whichever that is in a run.
    pub base_url: Option<Url>,
    /// The policy allows these. Without a base URL, the first is that too.
    pub origins: Vec<Url>,
    pub serve: Option<String>,
}

/// Creates what is missing and keeps what exists. Returns a line about each file.
pub(crate) fn init(folder: &Path, project: &NewProject) -> anyhow::Result<Vec<String>> {
    let scenarios = make_folders(folder, &["jevqa", "scenarios"])?;
    let [policy, settings, ignore_file] =
        [DEFAULT_POLICY, PROJECT_FILE, ".gitignore"].map(|it| folder.join(it));
    [&policy, &settings, &ignore_file].into_iter().try_for_each(|file| refuse_link(file))?;
    let policy_status = write_policy(&policy, project)?;
    let settings_status = write_settings(&settings, project)?;
    let mut scenarios_status = "put scenarios here".to_owned();
    if scenarios.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        files::create_private(&scenarios.join(EXAMPLE_FILE), EXAMPLE)?;
        scenarios_status += &format!(", like {EXAMPLE_FILE} but with no _");
    }
    let ignore_status = if add_ignore_rules(&ignore_file)? { "rules added" } else { "kept" };
    Ok(vec![
        format!("{}: {settings_status}", settings.display()),
        format!("{}: {policy_status}", policy.display()),
        format!("{}: {scenarios_status}", scenarios.display()),
        format!("{}: {ignore_status}", ignore_file.display()),
    ])
}

fn write_policy(file: &Path, project: &NewProject) -> anyhow::Result<&'static str> {
    let origins: Vec<_> = project.base_url.iter().chain(&project.origins).cloned().collect();
    let mut policy = Policy::allowing(&origins);
    policy.model_disclosure.allow_screenshots = true;
    if project.base_url.is_some() {
        "{{base_url}}".clone_into(&mut policy.network.allowed_origins[0].origin);
    }
    match files::create_private(file, serde_json::to_string_pretty(&policy)? + "\n") {
        Ok(()) if origins.is_empty() => Ok("created; it allows nothing until you add an origin"),
        Ok(()) => Ok("created"),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            require_allowed(file, &origins).map(|()| "kept")
        }
        Err(error) => Err(error.into()),
    }
}

/// Fails if the existing policy does not allow each origin. Only a person may widen a policy.
fn require_allowed(policy: &Path, origins: &[Url]) -> anyhow::Result<()> {
    for origin in origins {
        let permissions = Permissions::load(policy, origins.first())?;
        ensure!(
            permissions.access("GET", origin) == Access::Allow,
            "{} exists and is never changed for you; add {} to its network.allowed_origins",
            policy.display(),
            serde_json::to_string(
                &Policy::allowing(std::slice::from_ref(origin)).network.allowed_origins[0]
            )?,
        );
    }
    Ok(())
}

/// Writes `[qa]`, unless the file sets something there. The coding agent's tables stay as they are.
fn write_settings(file: &Path, project: &NewProject) -> anyhow::Result<&'static str> {
    let existing = match files::read_text(file, LARGEST_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        text => Some(text?),
    };
    let document = existing.as_deref().unwrap_or_default().parse::<DocumentMut>();
    let mut document = document.with_context(|| format!("cannot add to {}", file.display()))?;
    let table = document.entry("qa").or_insert_with(toml_edit::table);
    let Some(table) = Item::as_table_like_mut(table).filter(|table| table.is_empty()) else {
        return Ok("kept, with the [qa] that it has");
    };
    let base_url = project.base_url.as_ref().or(project.origins.first());
    let settings = [
        ("base_url", base_url.map(|url| url.as_str().trim_end_matches('/'))),
        ("serve", project.serve.as_deref()),
        ("policy", Some(DEFAULT_POLICY)),
        ("scenarios", Some(DEFAULT_SCENARIOS)),
        ("html", Some("artifacts/report.html")),
        ("screenshots", Some("failures")),
    ];
    for (key, text) in settings {
        if let Some(text) = text {
            table.insert(key, toml_edit::value(text));
        }
    }
    let Some(existing) = existing else {
        files::create_private(file, format!("{document}{HINTS}"))?;
        return Ok(if base_url.is_some() { "created" } else { "created; set base_url under [qa]" });
    };
    let text = document.to_string().replace("\r\n", "\n");
    files::replace(file, text.replace('\n', line_end_of(&existing)))?;
    Ok("[qa] added")
}

fn line_end_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Appends the rules that the file lacks, with the file's own line endings. Returns true if it
/// added any.
fn add_ignore_rules(path: &Path) -> anyhow::Result<bool> {
    let mut content = match files::read_bytes(path, LARGEST_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        content => content?,
    };
    let existing = String::from_utf8_lossy(&content).into_owned();
    let present: Vec<_> =
        existing.trim_start_matches('\u{feff}').lines().map(str::trim_end).collect();
    let missing: Vec<_> = IGNORE_RULES.lines().filter(|rule| !present.contains(rule)).collect();
    if missing.iter().all(|line| line.starts_with('#')) {
        return Ok(false);
    }
    let line_end = line_end_of(&existing);
    if !existing.is_empty() && !existing.ends_with('\n') {
        content.extend(line_end.bytes());
    }
    content.extend((missing.join(line_end) + line_end).bytes());
    files::replace(path, content)?;
    Ok(true)
}
