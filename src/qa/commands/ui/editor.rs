//! Reads, checks and saves the file in the editor.
//!
//! The editor's text ends each line with a line feed. The file keeps the endings that it had.

use std::collections::{HashMap, VecDeque};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Mutex;

use anyhow::ensure;
use serde::Serialize;

use super::project::{Entry, Project};
use super::rows::{self, Outlined};
use crate::qa::commands::draft::to_yaml_line;
use crate::qa::contract::{Contract, LARGEST_FILE, Problems, kind_of_file};
use crate::support::files;
use crate::support::hash::sha256;
use crate::support::sync::lock;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A file as it is on disk. One that is gone has no text and no version.
#[derive(Default, Serialize)]
pub(super) struct Stored {
    text: String,
    version: String,
    #[serde(skip)]
    exact: String,
}

pub(super) fn read(file: &Path) -> anyhow::Result<Stored> {
    let bytes = match files::read_bytes(file, LARGEST_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Stored::default()),
        bytes => bytes?,
    };
    let exact = String::from_utf8(bytes)
        .map_err(|_| anyhow::anyhow!("{} is not UTF-8; save it as UTF-8", file.display()))?;
    let content = exact.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&exact);
    let text = content.replace("\r\n", "\n").replace('\r', "\n");
    Ok(Stored { text, version: sha256(&exact), exact })
}

#[derive(Serialize)]
pub(super) struct Saved {
    /// It is false if the file had changed since `version`, and so was left alone.
    is_saved: bool,
    stored: Stored,
}

pub(super) fn save(file: &Path, text: &str, version: &str) -> anyhow::Result<Saved> {
    // Two pages may save at once, and only one of them may win.
    static SAVING: Mutex<()> = Mutex::new(());
    let _only_saver = lock(&SAVING);
    let stored = read(file)?;
    if stored.version != version {
        return Ok(Saved { is_saved: false, stored });
    }
    let exact = with_endings_of(&stored.exact, text);
    ensure!(
        exact.len() as u64 <= LARGEST_FILE,
        "the text is past the limit of {LARGEST_FILE} bytes"
    );
    let is_read_only = file.metadata().is_ok_and(|it| it.permissions().readonly());
    ensure!(!is_read_only, "{} is read-only", file.display());
    files::replace(file, &exact)?;
    let stored = Stored { text: text.to_owned(), version: sha256(&exact), exact };
    Ok(Saved { is_saved: true, stored })
}

/// Gives each line that `old` has the ending that it had there, and a new line the commonest one.
fn with_endings_of(old: &str, text: &str) -> String {
    let content = old.strip_prefix(BYTE_ORDER_MARK).unwrap_or(old);
    let mut endings = HashMap::<&str, VecDeque<&str>>::new();
    let mut rest = content;
    while let Some(end) = rest.find(['\r', '\n']) {
        let length = if rest[end..].starts_with("\r\n") { 2 } else { 1 };
        endings.entry(&rest[..end]).or_default().push_back(&rest[end..end + length]);
        rest = &rest[end + length..];
    }
    let uses = |ending: &&str| endings.values().flatten().filter(|it| *it == ending).count();
    let usual = ["\r", "\r\n", "\n"].into_iter().max_by_key(uses).unwrap_or("\n");
    let mut exact = old[..old.len() - content.len()].to_owned();
    for line in text.split_inclusive('\n') {
        let Some(line) = line.strip_suffix('\n') else { return exact + line };
        exact += line;
        exact += endings.get_mut(line).and_then(VecDeque::pop_front).unwrap_or(usual);
    }
    exact
}

pub(super) fn create(file: &Path, name: &str, project: &Project) -> anyhow::Result<()> {
    let start_url =
        if project.settings.base_url.is_some() { "/" } else { "http://localhost:3000/" };
    let text = format!(
        "name: {}\nstart_url: {start_url}\nsteps:\n  \
         # To add steps, press Debug and point at the page.\n  \
         - id: open\n    assertions:\n      - {{ kind: no_errors }}\n",
        to_yaml_line(&name.trim().into())
    );
    Ok(files::create_private(file, text)?)
}

#[derive(Default, Serialize)]
pub(super) struct Review {
    problems: Vec<Problem>,
    /// The contract's steps, unless its text is malformed.
    outline: Option<Vec<Outlined>>,
}

#[derive(Default, Serialize)]
struct Problem {
    file: Option<String>,
    line: Option<usize>,
    field: String,
    message: String,
    is_warning: bool,
}

/// Checks the text of `file`, which is the entry's own or one of its parts.
pub(super) fn review(project: &Project, entry: &Entry, file: &Path, text: &str) -> Review {
    let is_own = project.name_of(file).is_some_and(|name| name == entry.file);
    let policy = project.settings.load_permissions().ok();
    let mut review = Review::default();
    match project.review(&entry.path, is_own.then_some(text), policy.as_ref()) {
        Ok(reviewed) => {
            let contract = reviewed.case_of(entry).filter(|_| !reviewed.problems.is_malformed());
            review.outline = contract.map(|contract| rows::outline(contract, project));
            review.problems = listed(project, &reviewed.problems);
        }
        Err(error) => review.problems.push(unplaced(&error)),
    }
    if !is_own && read(file).is_ok_and(|stored| stored.text != text) {
        // The contract was checked with the part as it is saved. A login can be checked alone, but
        // the steps of an included file mean something only in a contract.
        let name = project.name_of(file);
        review.problems.retain(|problem| problem.file != name);
        let problems = match kind_of_file(file) {
            Some(_) => project.review(file, Some(text), policy.as_ref()).map(|it| it.problems),
            None => Ok(Contract::syntax_problems(file, text)),
        };
        let problems = problems.map(|problems| listed(project, &problems));
        review.problems.extend(problems.unwrap_or_else(|error| vec![unplaced(&error)]));
    }
    review
}

fn unplaced(error: &anyhow::Error) -> Problem {
    Problem { message: format!("{error:#}"), ..Problem::default() }
}

fn listed(project: &Project, problems: &Problems) -> Vec<Problem> {
    let listed = problems.located().map(|problem| Problem {
        file: problem.file.and_then(|file| project.name_of(file)),
        line: problem.line,
        field: problem.field,
        message: problem.message.to_owned(),
        is_warning: problem.is_warning,
    });
    listed.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_keeps_its_line_endings_and_its_byte_order_mark() {
        assert_eq!(with_endings_of("\u{feff}a\r\nb\r\n", "a\nnew\nb"), "\u{feff}a\r\nnew\r\nb");
        assert_eq!(with_endings_of("a\nb\r\nc\n", "c\nnew\nb\n"), "c\nnew\nb\r\n");
        assert_eq!(with_endings_of("", "a\n"), "a\n");

        let mut random = fastrand::Rng::with_seed(3);
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.yaml");
        for _ in 0..200 {
            let pieces = ["a", "é", " ", "\n", "\r\n", "\r"];
            let old: String = (0..12).map(|_| *random.choice(&pieces).unwrap()).collect();
            std::fs::write(&file, &old).unwrap();
            let stored = read(&file).unwrap();
            assert_eq!(with_endings_of(&old, &stored.text), old);
        }
    }
}
