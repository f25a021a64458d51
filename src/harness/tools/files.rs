//! The tools that list, read, match and write files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use globset::GlobMatcher;
use serde::Deserialize;

use super::{FileChange, Output, ToolName};
use crate::harness::checkpoint::Reading;
use crate::harness::run::Run;
use crate::harness::sensitivity::Tier;
use crate::harness::workspace::{Workspace, glob};
use crate::harness::writes::{Change, unified_diff};
use crate::support::files;
use crate::support::redact::REDACTED;
use crate::support::text::count;
use crate::support::text::shorten;

const LARGEST_FILE: u64 = 32 << 20;
const MOST_LISTED: usize = 500;
const MOST_MATCHES: usize = 200;

/// The most characters that one result may take: about a fifth of the context.
pub(super) fn output_limit(run: &Run) -> usize {
    (run.core.settings.budget.context_tokens as usize).saturating_mul(2).div_ceil(3).min(100_000)
}

/// Where a listing or a search looks. It can only narrow the project's own files.
pub(super) struct Scope {
    pub(super) path: PathBuf,
    glob: Option<GlobMatcher>,
}

impl Scope {
    pub(super) fn new(
        workspace: &Workspace,
        path: &Option<String>,
        pattern: &Option<String>,
    ) -> Result<Self> {
        let name = path.as_deref().unwrap_or(".");
        let path = workspace.resolve(name)?;
        ensure!(path.exists(), "{name} does not exist");
        let pattern = pattern.as_ref().filter(|pattern| !pattern.is_empty());
        let glob = pattern.map(|pattern| glob(&format!("**/{pattern}"))).transpose()?;
        Ok(Self { path, glob: glob.map(|glob| glob.compile_matcher()) })
    }

    /// Each file with its name, until the run is stopped.
    pub(super) fn files<'a>(
        &'a self,
        run: &'a Run,
    ) -> impl Iterator<Item = (PathBuf, String)> + 'a {
        let workspace = &run.core.workspace;
        let files = workspace.files(&self.path).take_while(|_| run.deadline.check().is_ok());
        let named = files.map(|path| (path.clone(), workspace.name(&path)));
        named.filter(|(_, name)| self.glob.as_ref().is_none_or(|glob| glob.is_match(name)))
    }
}

pub(super) fn list(run: &Run, scope: &Scope) -> Result<Output> {
    let mut names: Vec<_> =
        scope.files(run).map(|(_, name)| name).take(100 * MOST_LISTED).collect();
    let all = names.len();
    // The files nearest the top say most about a project.
    names.sort_by_key(|name| name.matches('/').count());
    names.truncate(MOST_LISTED);
    names.sort();
    match all {
        0 => names.push("no files".into()),
        1..=MOST_LISTED => {}
        _ => names.push(format!("[{} deeper files left out; list a folder]", all - MOST_LISTED)),
    }
    Ok(Output::new(names.join("\n"), Tier::Open))
}

/// A file's exact text, with its byte-order mark, so that an edit can keep it.
fn exact_text(workspace: &Workspace, path: &Path) -> Result<String> {
    let name = workspace.name(path);
    ensure!(path.exists(), "{name} does not exist");
    ensure!(path.is_file(), "{name} is not a regular file");
    String::from_utf8(files::read_bytes(path, LARGEST_FILE)?)
        .ok()
        .with_context(|| format!("{name} is not UTF-8 text"))
}

pub(super) fn read(run: &Run, path: &Path, start_line: usize, most_lines: usize) -> Result<Output> {
    let (name, limit) = (run.core.workspace.name(path), output_limit(run));
    run.core.secrets.learn_file(path);
    let exact = exact_text(&run.core.workspace, path)?;
    let whole = run.core.clean(exact.trim_start_matches('\u{feff}'));
    let total = whole.lines().count();
    ensure!(start_line <= total.max(1), "{name} has only {}", count(total, "line"));
    let (mut text, mut last) = (String::new(), start_line - 1);
    for line in whole.lines().skip(last).take(most_lines) {
        if !text.is_empty() && text.len() + line.len() > limit {
            break;
        }
        text.extend([&shorten(line, limit), "\n"]);
        last += 1;
    }
    if start_line > 1 || last < total {
        let next = if last < total {
            format!("; the next start_line is {}", last + 1)
        } else {
            String::new()
        };
        text.push_str(&format!("[lines {start_line} to {last} of {total}{next}]"));
    }
    let seen = lines_seen(run, path, &exact)?.unwrap_or(0);
    let seen = match u32::try_from(last) {
        _ if start_line - 1 > seen as usize => seen,
        Ok(lines) if last < total => seen.max(lines),
        _ => Reading::WHOLE,
    };
    run.core.checkpoints.note_reading(&run.conversation.id, path, &exact, seen)?;
    let tier = run.core.classifier.of_path(&name);
    Ok(Output { paths: vec![name], ..Output::new(text, tier) })
}

/// How many lines from the top of `text` the model has seen, if that is the version it read.
fn lines_seen(run: &Run, path: &Path, text: &str) -> Result<Option<u32>> {
    let reading = run.core.checkpoints.reading(&run.conversation.id, path)?;
    Ok(reading.filter(|reading| reading.is_of(text)).map(|reading| reading.lines))
}

/// Replacing a file loses whatever the model has not seen of it.
fn ensure_seen(run: &Run, path: &Path, text: &str) -> Result<()> {
    let name = run.core.workspace.name(path);
    match run.core.checkpoints.reading(&run.conversation.id, path)? {
        None => bail!("{name} exists, and you have not read it as it is now; read it first"),
        Some(reading) if !reading.is_of(text) => {
            bail!("{name} has changed since you read it; read it first")
        }
        Some(Reading { lines: Reading::WHOLE, .. }) => Ok(()),
        Some(_) => bail!("you have seen only a part of {name}; read it first, or use edit_file"),
    }
}

pub(super) fn grep(run: &Run, scope: &Scope, pattern: &str) -> Result<Output> {
    let pattern = regex::Regex::new(pattern).context("the pattern is not a regular expression")?;
    let (mut output, mut lines, mut passed_over) = (Output::default(), Vec::new(), 0);
    for (path, name) in scope.files(run) {
        let tier = run.core.classifier.of_path(&name);
        // A stray match would otherwise make the whole session restricted.
        let is_unasked = tier >= Tier::Restricted && scope.path == run.core.workspace.root();
        if is_unasked || !run.core.policy.lets_read(&ToolName::Grep, &path, &run.goal()) {
            passed_over += 1;
            continue;
        }
        run.core.secrets.learn_file(&path);
        let Ok(text) = files::read_text(&path, LARGEST_FILE) else { continue };
        let (before, text) = (lines.len(), run.core.clean(&text));
        let matches = text.lines().zip(1..).filter(|(line, _)| pattern.is_match(line));
        let matches =
            matches.map(|(line, number)| format!("{name}:{number}: {}", shorten(line.trim(), 350)));
        lines.extend(matches.take(MOST_MATCHES + 1 - before));
        if lines.len() > before {
            output.tier = output.tier.max(tier);
            output.paths.push(name);
        }
        if lines.len() > MOST_MATCHES {
            lines[MOST_MATCHES] = "[more matches left out; narrow the pattern or the path]".into();
            break;
        }
    }
    if lines.is_empty() {
        lines.push("no matches".into());
    }
    if passed_over > 0 {
        lines.push(format!("[not searched: {}]", count(passed_over, "restricted file")));
    }
    Ok(Output { text: lines.join("\n"), ..output })
}

#[derive(Deserialize)]
pub(super) struct NewFile {
    path: String,
    content: String,
}

/// The old text of a file that is about to be written.
fn before_write(run: &Run, path: &Path, tool: &ToolName) -> Result<Option<String>> {
    // Even an error about its text would tell something of a file that may not be read.
    ensure!(
        !path.exists() || run.core.policy.lets_read(tool, path, &run.goal()),
        "the policy denies access to {}",
        run.core.workspace.name(path)
    );
    run.core.secrets.learn_file(path);
    path.exists().then(|| exact_text(&run.core.workspace, path)).transpose()
}

pub(super) fn plan_writes(run: &Run, files: Vec<NewFile>) -> Result<Vec<Change>> {
    let mut changes: Vec<Change> = Vec::new();
    for NewFile { path: name, content } in files {
        let path = run.core.workspace.resolve(&name)?;
        ensure!(changes.iter().all(|change| change.path != path), "{name} is named twice");
        let before = before_write(run, &path, &ToolName::WriteFile)?;
        let hides_secret = before.as_ref().is_some_and(|before| run.core.clean(before) != *before);
        ensure!(
            !(hides_secret && content.contains(REDACTED)),
            "{name} holds a secret that you saw as {REDACTED}; edit around it instead"
        );
        // The policy denies a write to the settings, and reading them would not help.
        if let Some(before) = before.as_ref().filter(|it| !it.is_empty() && **it != content)
            && !run.core.places.is_protected(&path)
        {
            ensure_seen(run, &path, before)?;
        }
        changes.push(Change { path, before, after: content });
    }
    Ok(changes)
}

pub(super) fn plan_edit(run: &Run, name: &str, old: &str, new: &str) -> Result<Change> {
    let path = run.core.workspace.resolve(name)?;
    let before = before_write(run, &path, &ToolName::EditFile)?
        .with_context(|| format!("{name} does not exist"))?;
    let after = replace_once(&before, old, new).with_context(|| format!("{name} is unchanged"))?;
    Ok(Change { path, before: Some(before), after })
}

fn replace_once(text: &str, old: &str, new: &str) -> Result<String> {
    ensure!(old != new, "`old` and `new` are the same");
    // Reads show line ends as line feeds, whatever the file has.
    let has_crlf =
        text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
    let fit = |piece: &str| {
        if has_crlf { piece.replace("\r\n", "\n").replace('\n', "\r\n") } else { piece.into() }
    };
    let (old, new) = (fit(old), fit(new));
    match (text.find(&old), text.rfind(&old)) {
        (Some(first), Some(last)) if first == last => Ok(text.replacen(&old, &new, 1)),
        (Some(first), Some(last)) => {
            let [first, last] = [first, last].map(|at| text[..at].matches('\n').count() + 1);
            bail!(
                "`old` occurs more than once, from line {first} to line {last}; include more of its context"
            )
        }
        _ => bail!("`old` does not occur in it; read the file and copy the text exactly"),
    }
}

/// With `is_edit`, the model has given only a part of the new text.
pub(super) fn write(run: &Run, changes: &[Change], is_edit: bool) -> Result<Output> {
    let (workspace, checkpoints) = (&run.core.workspace, &run.core.checkpoints);
    let mut output = Output::default();
    checkpoints.write(run.id(), changes)?;
    let paths = changes.iter().map(|change| change.path.as_path());
    let accepted: Vec<_> = paths.filter(|path| run.baseline().locked.contains(*path)).collect();
    if !accepted.is_empty() {
        checkpoints.take()?;
        checkpoints.accept(accepted)?;
    }
    for change in changes {
        let before = change.before.as_deref().unwrap_or_default();
        if !is_edit || lines_seen(run, &change.path, before)? == Some(Reading::WHOLE) {
            checkpoints.note_reading(
                &run.conversation.id,
                &change.path,
                &change.after,
                Reading::WHOLE,
            )?;
        }
        run.core.secrets.learn_file(&change.path);
        let (path, created) = (workspace.name(&change.path), change.before.is_none());
        let diff = run.core.clean(&unified_diff(before, &change.after));
        output.tier = output.tier.max(run.core.classifier.of_path(&path));
        output.paths.push(path.clone());
        if !created && diff.is_empty() {
            output.text.push_str(&format!("{path} already had this content\n"));
            continue;
        }
        output
            .text
            .push_str(&format!("{} {path}\n{diff}", if created { "created" } else { "changed" }));
        output.changes.push(FileChange { path, diff, created });
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_needs_one_match_and_keeps_the_line_ends() {
        assert_eq!(
            replace_once("\u{feff}a\r\nb\r\n", "a\nb", "é\nb").unwrap(),
            "\u{feff}é\r\nb\r\n"
        );
        assert!(replace_once("aaa", "aa", "b").unwrap_err().to_string().contains("more than once"));
        assert!(replace_once("a", "A", "b").unwrap_err().to_string().contains("does not occur"));
    }
}
