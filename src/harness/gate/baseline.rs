//! The files that define the checks, as they were when the run began. A change to one stands only
//! if a person accepts it; otherwise the file is put back, and the changed one is kept aside.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::browser;
use super::definitions::Definitions;
use crate::harness::lock;
use crate::harness::permit::{Approval, ask_person};
use crate::harness::policy::Policy;
use crate::harness::run::{Halt, Run};
use crate::harness::session::Core;

use crate::harness::workspace::{Workspace, globs};
use crate::harness::writes::unified_diff;
use crate::support::files;

const LARGEST_FILE: u64 = 64 << 20;

#[derive(Clone, PartialEq)]
struct Version {
    /// Where the path led.
    located: PathBuf,
    content: Option<(Vec<u8>, Permissions)>,
}

impl Version {
    fn of(workspace: &Workspace, path: &Path) -> Self {
        let found = fs::metadata(path).ok().filter(fs::Metadata::is_file);
        let content = found.and_then(|found| {
            Some((files::read_bytes(path, LARGEST_FILE).ok()?, found.permissions()))
        });
        Self { located: workspace.locate(path).unwrap_or_default(), content }
    }

    fn text(&self) -> String {
        self.content
            .as_ref()
            .map(|(bytes, _)| String::from_utf8_lossy(bytes).into())
            .unwrap_or_default()
    }
}

#[derive(Default)]
pub(in crate::harness) struct Baseline {
    pub(super) contracts: Vec<PathBuf>,
    files: BTreeMap<PathBuf, Version>,
    definitions: Definitions,
}

impl Baseline {
    pub(in crate::harness) fn take(core: &Core) -> Result<Self> {
        let (gate, workspace) = (&core.settings.gate, &core.workspace);
        let contracts =
            browser::discover(workspace, &gate.contracts).context("cannot use gate.contracts")?;
        let mut paths = Policy::locked_files(&core.settings);
        paths.extend(browser::with_logins(core, &contracts).context("cannot use gate.contracts")?);
        let definitions = Definitions::of(workspace.root(), &gate.commands);
        // A check that does not exist yet may be what the task is to write.
        paths.extend(definitions.files.iter().filter(|path| path.is_file()).cloned());
        if !gate.protect.is_empty() {
            let patterns = globs(&gate.protect).context("cannot use gate.protect")?;
            paths.extend(
                workspace
                    .files(workspace.root())
                    .filter(|path| patterns.is_match(workspace.name(path))),
            );
        }
        let paths = paths.into_iter().map(|path| workspace.root().join(path));
        let files = paths.map(|path| (path.clone(), Version::of(workspace, &path))).collect();
        Ok(Self { contracts, files, definitions })
    }

    /// Whether writing `text` to a file would change a check.
    pub(in crate::harness) fn guards(&self, located: &Path, text: &str) -> bool {
        let mut held = self.files.iter().filter(|(_, version)| version.located == located);
        held.any(|(path, _)| !self.definitions.tolerate(path, text))
    }

    /// Takes a file as it is now, once a person has accepted the change.
    pub(in crate::harness) fn accept(&mut self, workspace: &Workspace, located: &Path) {
        for (path, version) in self.files.iter_mut().filter(|(_, held)| held.located == located) {
            *version = Version::of(workspace, path);
            self.definitions.accept(path, &version.text());
        }
    }
}

/// Each changed file, as it was and as it is.
fn changes(run: &Run) -> Vec<(PathBuf, Version, Version)> {
    let (mut baseline, mut changed) = (lock(&run.shared.baseline), Vec::new());
    let Baseline { files, definitions, .. } = &mut *baseline;
    for (path, before) in files {
        let now = Version::of(&run.core.workspace, path);
        if definitions.tolerate(path, &now.text()) {
            *before = now;
        } else if now != *before {
            changed.push((path.clone(), before.clone(), now));
        }
    }
    changed
}

/// Asks the person about each change, and puts back the rest. Returns what to tell the author.
pub(in crate::harness) async fn review_changes(run: &Run) -> Result<Option<String>, Halt> {
    for (path, before, now) in changes(run) {
        let approval = Approval {
            tool: "gate".into(),
            subject: run.core.workspace.name(&path),
            preview: run.core.clean(&unified_diff(&before.text(), &now.text())),
            reason: "it changed during the run; yes keeps the change, no puts it back".into(),
            changes_checks: true,
        };
        if ask_person(run, approval).await?.is_none() {
            let mut baseline = lock(&run.shared.baseline);
            baseline.definitions.accept(&path, &now.text());
            baseline.files.insert(path, now);
        }
    }
    Ok(put_back_changes(run)?)
}

pub(in crate::harness) fn put_back_changes(run: &Run) -> Result<Option<String>> {
    let (workspace, mut names) = (&run.core.workspace, Vec::new());
    let kept = workspace.state_folder().join("rejected").join(run.id());
    for (path, before, now) in changes(run) {
        let name = workspace.name(&path);
        if let Some((bytes, _)) = &now.content {
            files::write_private(&kept.join(name.replace(['/', '\\'], "_")), bytes)?;
        }
        put_back(workspace, &path, &before)
            .with_context(|| format!("{name} changed, and cannot be put back"))?;
        names.push(name);
    }
    if names.is_empty() {
        return Ok(None);
    }
    let (names, has_copy, kept) = (names.join(", "), kept.exists(), workspace.name(&kept));
    let copy = if has_copy { format!(" The changed copy is in {kept}.") } else { String::new() };
    let note = format!("Put back {names}: only a person may change the checks.{copy}");
    run.notice(&note);
    Ok(Some(note))
}

fn put_back(workspace: &Workspace, path: &Path, before: &Version) -> Result<()> {
    if path.is_symlink() && workspace.locate(path).ok().as_ref() != Some(&before.located) {
        fs::remove_file(path)?;
    }
    ensure!(workspace.locate(path)? == before.located, "it now leads somewhere else");
    match &before.content {
        Some((bytes, permissions)) => {
            files::replace(&before.located, bytes)?;
            fs::set_permissions(&before.located, permissions.clone())?;
        }
        None if path.exists() => fs::remove_file(path)?,
        None => {}
    }
    Ok(())
}
