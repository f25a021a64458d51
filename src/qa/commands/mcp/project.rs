//! The settings of each call, and the paths and secrets that a call may name.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use crate::qa::commands::outline::quote;
use crate::qa::contract::{Contract, SecretSource};
use crate::qa::run::{DEFAULT_POLICY, Settings};
use crate::qa::suite::discover;
use crate::support::redact::Redactor;
use crate::support::{env, files};

/// What the command line and `jev.toml` say.
#[derive(Clone)]
pub(crate) struct Project {
    pub settings: Settings,
    /// These are for a call that names none.
    pub scenarios: Vec<PathBuf>,
    /// The `serve` of `jev.toml`, which is only told to the agent.
    pub start_command: Option<String>,
    /// The variables that a call may use as secrets, besides those of the project's contracts.
    pub secrets: Vec<String>,
}

impl Project {
    /// Says who is to start an app that does not answer, unless that is the server.
    pub(super) fn advice_to_start(&self) -> Option<String> {
        let command = self.start_command.as_ref().map(|it| quote(&Redactor::default().text(it)));
        let how = command.map(|it| format!(" with {it}, in the folder of jev.toml"));
        let how = how.unwrap_or_default();
        self.settings.serve.is_none().then(|| {
            format!("next: this server starts no app, so start it yourself{how}, and call again")
        })
    }

    /// A page can show what is typed into it in a form that no redaction knows, so a call may not
    /// name just any variable of the server's.
    pub(super) fn require_known_secrets<'a>(
        &self,
        sources: impl IntoIterator<Item = &'a SecretSource>,
    ) -> Result<()> {
        let mut names: Vec<_> = sources.into_iter().map(SecretSource::variable).collect();
        names.retain(|name| !self.secrets.iter().any(|known| known == name));
        if names.is_empty() {
            return Ok(());
        }
        let base_url = self.settings.base_url.clone().unwrap_or_else(Contract::unknown_base_url);
        for file in discover(&self.scenarios).unwrap_or_default() {
            let contracts = Contract::load_all(&file, Some(&base_url)).unwrap_or_default();
            for contract in &contracts {
                let logins = contract.login.iter().chain(contract.logins.values());
                let all = logins.map(|login| &**login).chain([contract]);
                for known in all.flat_map(secrets_of) {
                    names.retain(|name| *name != known.variable());
                }
            }
        }
        let Some(name) = names.first() else { return Ok(()) };
        bail!(
            "the secret {name} is in none of the project's contracts; ask the user to start this \
             server with --secret {name}"
        )
    }
}

/// Returns the secrets of a contract's own steps.
pub(super) fn secrets_of(contract: &Contract) -> impl Iterator<Item = &SecretSource> {
    contract.scenario.all_steps().flat_map(|(_, step)| step.secrets.values())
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

/// Refuses a path that leads out of the current folder, by `..` or through a link. It also
/// refuses the files that hold the project's secrets, since a page could show an upload.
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
        let real = files::resolve(path);
        let parts = real.strip_prefix(&project).unwrap_or(path).iter().chain(path.file_name());
        let is_private = parts.map(|part| part.to_string_lossy().to_lowercase()).any(|part| {
            part == ".git" || part == env::FILE || part.starts_with(&format!("{}.", env::FILE))
        });
        ensure!(!is_private, "{} may hold secrets, so no call may use it", path.display());
    }
    Ok(())
}
