//! What `write_file`, `write_files` and `edit_file` share: checking, showing and making writes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::call::{CallResult, PermissionRequest, PreparedCall};
use super::file_access::FileAccess;
use crate::harness::checkpoint::Reading;
use crate::harness::model::{Effect, FileChange, ToolName};
use crate::harness::session::Project;
use crate::harness::workspace::{FileWrite, unified_diff};
use crate::support::redact::REDACTED;

#[derive(Deserialize)]
pub(crate) struct NewFile {
    path: String,
    content: String,
}

/// Returns the current text of a file that is about to be written, if it exists.
pub(super) fn text_before(
    access: &FileAccess,
    path: &Path,
    tool: ToolName,
) -> Result<Option<String>> {
    // Even an error message about the text would reveal something of a file that may not be read.
    ensure!(
        !path.exists() || access.may_read(tool, path),
        "the policy denies access to {}",
        access.project.workspace.name(path)
    );
    access.project.secrets.learn_file(path);
    path.exists().then(|| access.exact_text(path)).transpose()
}

/// Checks that each file may be created or replaced as a whole.
pub(super) fn plan_replacements(
    access: &FileAccess,
    new_files: Vec<NewFile>,
) -> Result<Vec<FileWrite>> {
    let project = &access.project;
    let mut writes: Vec<FileWrite> = Vec::new();
    for NewFile { path: name, content } in new_files {
        let path = project.workspace.resolve(&name)?;
        ensure!(writes.iter().all(|write| write.path != path), "{name} is named twice");
        let before = text_before(access, &path, ToolName::WriteFile)?;
        let hides_secret = before.as_ref().is_some_and(|before| project.redact(before) != *before);
        ensure!(
            !(hides_secret && content.contains(REDACTED)),
            "{name} holds a secret that you saw as {REDACTED}; edit around it instead"
        );
        // The policy denies a write to the settings, and reading them would not help.
        if let Some(before) = before.as_ref().filter(|it| !it.is_empty() && **it != content)
            && !project.special_paths.is_protected(&path)
        {
            ensure_seen(access, &path, before)?;
        }
        writes.push(FileWrite { path, before, after: content });
    }
    Ok(writes)
}

/// Fails unless the model has seen all of `text`, because replacing the file would lose the rest.
fn ensure_seen(access: &FileAccess, path: &Path, text: &str) -> Result<()> {
    let name = access.project.workspace.name(path);
    match access.reading(path)? {
        None => bail!("{name} exists, and you have not read it as it is now; read it first"),
        Some(reading) if !reading.is_of(text) => {
            bail!("{name} has changed since you read it; read it first")
        }
        Some(Reading { lines: Reading::WHOLE, .. }) => Ok(()),
        Some(_) => bail!("you have seen only a part of {name}; read it first, or use edit_file"),
    }
}

/// Prepares `writes` as one call of `tool`. Only a person may allow a change to a `locked` file.
pub(super) fn prepare_writes<'a>(
    access: FileAccess,
    locked: &'a BTreeSet<PathBuf>,
    tool: ToolName,
    writes: Vec<FileWrite>,
) -> PreparedCall<'a> {
    let is_edit = tool == ToolName::EditFile;
    let permission = permission_for(&access.project, locked, tool, &writes);
    PreparedCall::new(async move { write_all(&access, locked, &writes, is_edit) })
        .needing(permission)
}

fn permission_for(
    project: &Project,
    locked: &BTreeSet<PathBuf>,
    tool: ToolName,
    writes: &[FileWrite],
) -> PermissionRequest {
    let paths = || writes.iter().map(|write| write.path.as_path());
    let facts = project.policy.facts(tool, Effect::Write, paths());
    let diff = |write: &FileWrite| {
        let before = write.before.as_deref().unwrap_or_default();
        format!("{}\n{}", project.workspace.name(&write.path), unified_diff(before, &write.after))
    };
    let preview = project.redact(&writes.iter().map(diff).collect::<String>());
    let scan = project.scan();
    let changes_checks = paths().any(|path| locked.contains(path));
    let needs_person = if changes_checks {
        Some("it changes what the done gate checks")
    } else if paths().any(|path| project.special_paths.is_executed(path, &scan)) {
        Some("other tools execute that file, outside any sandbox")
    } else {
        None
    };
    PermissionRequest { facts, preview: Some(preview), needs_person, changes_checks }
}

/// If `is_edit`, the model gave only a part of the new text, so it may not have seen the rest.
fn write_all(
    access: &FileAccess,
    locked: &BTreeSet<PathBuf>,
    writes: &[FileWrite],
    is_edit: bool,
) -> Result<CallResult> {
    let project = &access.project;
    project.checkpoints.write(&access.run_id, writes)?;
    let paths = writes.iter().map(|write| write.path.as_path());
    let accepted: Vec<_> = paths.filter(|path| locked.contains(*path)).collect();
    if !accepted.is_empty() {
        project.checkpoints.take()?;
        project.checkpoints.accept(accepted)?;
    }
    let mut result = CallResult::default();
    for write in writes {
        let before = write.before.as_deref().unwrap_or_default();
        if !is_edit || access.lines_seen(&write.path, before)? == Some(Reading::WHOLE) {
            access.save_reading(&write.path, &write.after, Reading::WHOLE)?;
        }
        project.secrets.learn_file(&write.path);
        let path = project.workspace.name(&write.path);
        let created = write.before.is_none();
        let diff = project.redact(&unified_diff(before, &write.after));
        result.tier = result.tier.max(project.classifier.of_path(&path));
        result.paths.push(path.clone());
        if !created && diff.is_empty() {
            result.text.push_str(&format!("{path} already had this content\n"));
            continue;
        }
        let verb = if created { "created" } else { "changed" };
        result.text.push_str(&format!("{verb} {path}\n{diff}"));
        result.changes.push(FileChange { path, diff, created });
    }
    Ok(result)
}
