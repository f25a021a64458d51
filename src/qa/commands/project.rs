//! Checks a project's files, and adds scenarios to it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use url::Url;

use crate::qa::contract::{self, Contract, Mode, Permissions, Problems};
use crate::support::files;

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

pub(super) fn refuse_link(path: &Path) -> anyhow::Result<()> {
    if path.is_symlink() {
        bail!("{} is a symbolic link, and jev-qa does not write through links", path.display());
    }
    Ok(())
}
