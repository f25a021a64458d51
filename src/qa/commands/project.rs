//! Sets up a project's `jevqa/` folder, adds scenarios to it, and checks its files.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use url::Url;

use crate::qa::contract::{self, Contract, Mode, Permissions, Policy, Problems};
use crate::support::files;

const IGNORE_RULES: &str = include_str!("../../../artifacts.gitignore");
const LARGEST_IGNORE_FILE: u64 = 1 << 20;

/// Returns every problem in the scenarios and their policy. If no base URL is given, a dummy one is
/// used.
pub(crate) fn validate(
    scenarios: &[PathBuf],
    policy: Option<&Path>,
    base: Option<&Url>,
) -> Problems {
    let base = base.cloned().unwrap_or_else(Contract::unknown_base_url);
    let (permissions, mut problems) = match policy.map(|path| Permissions::load(path, Some(&base)))
    {
        Some(Ok(permissions)) => (Some(permissions), Problems::default()),
        Some(Err(problems)) => (None, problems),
        None => (None, Problems::default()),
    };
    for path in scenarios {
        problems.extend(Contract::review(path, Some(&base), permissions.as_ref()));
    }
    problems
}

/// Creates what is missing and keeps what exists. Returns a line about each file.
pub(crate) fn init(project: &Path, origins: &[Url]) -> anyhow::Result<Vec<String>> {
    let scenarios = make_folders(project, &["jevqa", "scenarios"])?;
    let policy = project.join("jevqa/policy.json");
    let ignore_file = project.join(".gitignore");
    refuse_link(&policy)?;
    refuse_link(&ignore_file)?;
    let text = serde_json::to_string_pretty(&Policy::allowing(origins))? + "\n";
    let policy_status = match files::create_private(&policy, text) {
        Ok(()) if origins.is_empty() => "created; it allows nothing until you add an origin",
        Ok(()) => "created",
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            require_allowed(&policy, origins)?;
            "kept"
        }
        Err(error) => return Err(error.into()),
    };
    let ignore_status = if add_ignore_rules(&ignore_file)? { "rules added" } else { "kept" };
    Ok(vec![
        format!("{}: {policy_status}", policy.display()),
        format!("{}: put scenarios here", scenarios.display()),
        format!("{}: {ignore_status}", ignore_file.display()),
    ])
}

/// Fails if the existing policy does not allow each origin. Only a person may widen a policy.
fn require_allowed(policy: &Path, origins: &[Url]) -> anyhow::Result<()> {
    for origin in origins {
        let permissions = Permissions::load(policy, Some(origin))?;
        ensure!(
            permissions.access("GET", origin) == contract::Access::Allow,
            "{} exists and is never changed for you; add {} to its network.allowed_origins",
            policy.display(),
            serde_json::to_string(
                &Policy::allowing(std::slice::from_ref(origin)).network.allowed_origins[0]
            )?,
        );
    }
    Ok(())
}

/// Appends the rules that the file lacks, with the file's own line endings. Returns true if it
/// added any.
fn add_ignore_rules(path: &Path) -> anyhow::Result<bool> {
    let mut content = match files::read_bytes(path, LARGEST_IGNORE_FILE) {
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
    let line_end = if existing.contains("\r\n") { "\r\n" } else { "\n" };
    if !existing.is_empty() && !existing.ends_with('\n') {
        content.extend(line_end.bytes());
    }
    content.extend((missing.join(line_end) + line_end).bytes());
    files::replace(path, content)?;
    Ok(true)
}

/// Copies a valid contract, unchanged, to `jevqa/scenarios/<feature>/<scenario_name>`.
pub(crate) fn register(
    project: &Path,
    feature: &str,
    scenario_name: &str,
    source: &Path,
) -> anyhow::Result<PathBuf> {
    for name in [feature, scenario_name] {
        let is_slug = name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
        ensure!(
            is_slug,
            "`{name}` must begin with a letter or digit, and hold only letters, digits, - and _"
        );
    }
    let text = files::read_text(source, contract::LARGEST_FILE)?;
    let is_json = source.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let name = format!("{scenario_name}.{}", if is_json { "json" } else { "yaml" });
    let folder = project.join("jevqa/scenarios").join(feature);
    for ending in ["json", "yaml", "yml"] {
        let same_name = folder.join(format!("{scenario_name}.{ending}"));
        ensure!(same_name.symlink_metadata().is_err(), "{} exists already", same_name.display());
    }
    // The contract's logins and uploads are resolved from its destination, so that folder must
    // exist.
    let is_new_folder = !folder.exists();
    let destination = make_folders(project, &["jevqa", "scenarios", feature])?.join(name);
    let checked = match Contract::for_destination(source, &text, &destination) {
        Ok(cases) if cases.iter().all(|it| it.scenario.mode == Mode::Contract) => Ok(()),
        Ok(_) => Err(anyhow::anyhow!(
            "{} is exploratory; only contracts are registered",
            source.display()
        )),
        Err(problems) => Err(problems.into()),
    };
    if checked.is_err() && is_new_folder {
        let _ = fs::remove_dir(&folder);
    }
    checked?;
    files::create_private(&destination, text)?;
    Ok(destination)
}

/// Creates each folder inside the previous one. It refuses a link, which could lead out of the
/// project.
pub(super) fn make_folders(project: &Path, names: &[&str]) -> anyhow::Result<PathBuf> {
    ensure!(project.is_dir(), "the project {} is not a folder", project.display());
    let mut folder = project.to_owned();
    for name in names {
        folder.push(name);
        refuse_link(&folder)?;
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    Ok(folder)
}

fn refuse_link(path: &Path) -> anyhow::Result<()> {
    if path.is_symlink() {
        bail!("{} is a symbolic link, and jev-qa does not write through links", path.display());
    }
    Ok(())
}
