mod checks;
mod loading;
mod permissions;
mod short_forms;
mod slips;
mod validation;
mod variables;

use std::path::Path;

use url::Url;

use super::*;

fn base() -> Url {
    "http://app.test:3000".parse().unwrap()
}

/// Saves `text` as `name` in a folder of its own, for the length of `read`.
fn with_file<T>(name: &str, text: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    read(&path)
}

fn load(name: &str, text: &str) -> Contract {
    with_file(name, text, |path| Contract::load(path, Some(&base()))).unwrap()
}

fn policy(text: &str) -> Result<Permissions, Problems> {
    with_file("policy.yaml", text, |path| Permissions::load(path, Some(&base())))
}

/// The errors and the warnings, each without the file's name.
fn review(name: &str, text: &str, under: Option<&Permissions>) -> (Vec<String>, Vec<String>) {
    with_file(name, text, |path| {
        let problems = Contract::review(path, Some(&base()), under);
        let prefix = format!("{}:", path.display());
        let bare =
            |lines: Vec<String>| lines.iter().map(|line| line.replacen(&prefix, "", 1)).collect();
        (bare(problems.errors()), bare(problems.warnings()))
    })
}

/// A scenario whose first step is on line 4, with these fields besides its id.
fn with_step(fields: &str) -> String {
    format!("name: n\nstart_url: /\nsteps:\n  - {{ id: a, {fields} }}\n")
}

#[track_caller]
fn assert_lines(found: &[String], beginnings: &[&str]) {
    let agree = found.len() == beginnings.len()
        && found.iter().zip(beginnings).all(|(line, beginning)| line.starts_with(beginning));
    assert!(agree, "expected lines that begin {beginnings:#?}, found {found:#?}");
}
