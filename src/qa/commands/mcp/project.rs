//! The settings of each call, and the paths that a call may name.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use crate::qa::run::{DEFAULT_POLICY, Settings};

/// What the command line and `jev.toml` say.
#[derive(Clone)]
pub(crate) struct Project {
    pub settings: Settings,
    /// These are for a call that names none.
    pub scenarios: Vec<PathBuf>,
}

/// Reads the project as it is now.
pub(crate) type ProjectSource = Box<dyn Fn() -> Result<Project> + Send + Sync>;

/// Fails with the command to run if the project has no policy. `url` is the page that was asked for.
pub(super) fn require_policy(settings: &Settings, url: Option<&str>) -> Result<()> {
    if settings.policy.symlink_metadata().is_ok() {
        return Ok(());
    }
    let asked = url.and_then(|url| Url::parse(url).ok()).filter(Url::has_host);
    let origin =
        asked.as_ref().or(settings.base_url.as_ref()).map(|it| it.origin().ascii_serialization());
    // The agent will run the command, and a host's name may hold what a shell would act on.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ":/.-_[]".contains(c);
    let origin = origin.filter(|origin| origin.chars().all(is_plain));
    let address = match origin.as_deref() {
        Some(origin) if origin.contains('[') => format!("'{origin}'"),
        origin => origin.unwrap_or("URL").to_owned(),
    };
    let unknown = if origin.is_none() { ", with the app's address as URL" } else { "" };
    let policy = settings.policy.display();
    let moved = match settings.policy.ends_with(DEFAULT_POLICY) {
        true => String::new(),
        false => format!("\nIt writes {DEFAULT_POLICY}, which you must then move to {policy}."),
    };
    bail!(
        "the project has no policy at {policy}, so no request is allowed yet. If the user wants this \
         app tested, run this in the project's folder{unknown}, and call again:\n\
         jev-qa init --allow-origin {address}{moved}"
    )
}

pub(super) fn root() -> Result<PathBuf> {
    Path::new(".").canonicalize().context("cannot find the project's folder")
}

/// Refuses a path that leads out of the current folder, by `..` or through a link.
pub(super) fn require_inside(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let project = root()?;
    for path in paths {
        let path = path.as_ref();
        let existing = project.join(path).ancestors().find_map(|it| it.canonicalize().ok());
        let has_parent_step = path.components().any(|part| part == Component::ParentDir);
        ensure!(
            !has_parent_step && existing.is_some_and(|real| real.starts_with(&project)),
            "{} is outside the project",
            path.display()
        );
    }
    Ok(())
}
