//! The files that only a person may change: settings, contracts, and those in `gate.protect`.
//! A change to one is asked about at once, and without a yes the file is put back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::browser;
use crate::harness::approval::Approval;
use crate::harness::permit::ask_person;
use crate::harness::places::settings_files;
use crate::harness::run::{Halt, Run};
use crate::harness::session::Core;
use crate::harness::workspace::{Workspace, globs};

pub(super) fn paths(core: &Core, contracts: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (gate, workspace) = (&core.settings.gate, &core.workspace);
    let mut paths = settings_files(&core.settings);
    paths.extend(browser::with_logins(core, contracts).context("cannot use gate.contracts")?);
    if !gate.protect.is_empty() {
        let patterns = globs(&gate.protect).context("cannot use gate.protect")?;
        let files = workspace.files(workspace.root());
        paths.extend(files.filter(|path| patterns.is_match(workspace.name(path))));
    }
    Ok(paths.iter().flat_map(|path| with_links(workspace, path)).collect())
}

/// Where a path leads, and each link in the workspace that it passes, which could be turned aside.
pub(super) fn with_links(workspace: &Workspace, path: &Path) -> Vec<PathBuf> {
    let path = workspace.root().join(path);
    let steps = path.ancestors().take_while(|step| *step != workspace.root());
    let links = steps
        .filter(|step| step.is_symlink())
        .filter_map(|link| Some(workspace.locate(link.parent()?).ok()?.join(link.file_name()?)));
    links.chain(workspace.locate(&path)).collect()
}

/// Asks the person about each change, and puts back the rest. Returns what to tell the author.
pub(in crate::harness) async fn review_changes(run: &Run) -> Result<Option<String>, Halt> {
    let checkpoints = &run.core.checkpoints;
    for change in checkpoints.broken_locks(run.id())? {
        let (name, diff) = (run.core.workspace.name(&change.path), checkpoints.describe(&change));
        let reason = "it changed during the run; yes keeps the change, no puts it back";
        let approval = Approval::of_checks(name, run.core.clean(&diff), reason);
        if ask_person(run, approval).await?.is_none() {
            checkpoints.accept([change.path.as_path()])?;
        }
    }
    Ok(put_back_changes(run)?)
}

pub(in crate::harness) fn put_back_changes(run: &Run) -> Result<Option<String>> {
    let note = run.core.checkpoints.put_back_locked(run.id())?;
    note.iter().for_each(|note| run.notice(note));
    Ok(note)
}
