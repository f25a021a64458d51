//! `jev ast`: the languages that the grammar author can write.

use std::path::PathBuf;

use anyhow::Result;

use crate::grammar::installed::Installed;
use crate::jev::settings;

#[derive(clap::Subcommand)]
pub(in crate::cli::jev) enum Command {
    /// List the languages, and whether the program that checks each is installed
    List,
    /// Add a language from a dialect file, whose `check` command will be run on each draft
    Install {
        /// The dialect file, such as examples/dialects/perl.toml
        file: PathBuf,
    },
    /// Remove a language that you installed
    Remove {
        /// Its id, as `jev ast list` shows it
        id: String,
    },
}

pub(super) fn run(command: &Command) -> Result<String> {
    let installed = Installed::under(&settings::home()?);
    match command {
        Command::List => list(&installed),
        Command::Install { file } => Ok(format!("installed {}", installed.install(file)?)),
        Command::Remove { id } => installed.remove(id).map(|()| format!("removed {id}")),
    }
}

fn list(installed: &Installed) -> Result<String> {
    let row = |id: &str, extensions: &str, source: &str, checker: &str| {
        format!("{id:<11} {extensions:<14} {source:<10} {checker}\n")
    };
    let mut text = row("language", "extensions", "source", "checked by");
    for entry in installed.languages(&[])?.entries() {
        let id = entry.language.id();
        let checker = entry.checker.as_deref().unwrap_or_default();
        let extensions = format!(".{}", entry.language.extensions().join(" ."));
        let source = if installed.file(id).is_some() { "installed" } else { "built in" };
        let missing = if which::which(checker).is_ok() { "" } else { " (not on PATH)" };
        text += &row(id, &extensions, source, &format!("{checker}{missing}"));
    }
    Ok(text)
}
