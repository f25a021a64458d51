//! The files that define the checks, as they were when the run began. A change to one stands only
//! if a person accepts it; otherwise the file is put back, and the changed one is kept aside.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::browser;
use crate::advice::shell::Script;
use crate::harness::lock;
use crate::harness::permit::{Approval, ask_person};
use crate::harness::policy::{Policy, script_operand};
use crate::harness::run::{Halt, Run};
use crate::harness::session::Core;
use crate::harness::state::words;
use crate::harness::workspace::{Workspace, globs};
use crate::harness::writes::unified_diff;
use crate::support::files;

const LARGEST_FILE: u64 = 64 << 20;
/// A script with one of these in its path is a check. Any other may be the program under repair.
const CHECK_WORDS: [&str; 6] = ["test", "check", "verify", "spec", "lint", "gate"];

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
}

impl Baseline {
    pub(in crate::harness) fn take(core: &Core) -> Result<Self> {
        let (gate, workspace) = (&core.settings.gate, &core.workspace);
        let contracts =
            browser::discover(workspace, &gate.contracts).context("cannot use gate.contracts")?;
        let mut paths = Policy::locked_files(&core.settings);
        paths.extend(browser::with_logins(core, &contracts).context("cannot use gate.contracts")?);
        paths.extend(gate.commands.iter().flat_map(|command| check_scripts(workspace, command)));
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
        Ok(Self { contracts, files })
    }

    pub(in crate::harness) fn guards(&self, located: &Path) -> bool {
        self.files.values().any(|version| version.located == located)
    }

    /// Takes a file as it is now, once a person has accepted the change.
    pub(in crate::harness) fn accept(&mut self, workspace: &Workspace, located: &Path) {
        for (path, version) in
            self.files.iter_mut().filter(|(_, version)| version.located == located)
        {
            *version = Version::of(workspace, path);
        }
    }
}

fn check_scripts(workspace: &Workspace, command: &str) -> Vec<PathBuf> {
    let script = Script::parse(command);
    let operands = script.commands.iter().filter_map(|command| {
        script_operand(&command.words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>())
    });
    let is_check = |name: &&str| {
        words(name).iter().any(|word| CHECK_WORDS.iter().any(|check| word.starts_with(check)))
    };
    operands
        .filter(is_check)
        .map(|name| workspace.root().join(name))
        .filter(|path| path.is_file())
        .collect()
}

fn changes(run: &Run) -> Vec<(PathBuf, Version, Version)> {
    let baseline = lock(&run.shared.baseline);
    let compare = |(path, before): (&PathBuf, &Version)| {
        let now = Version::of(&run.core.workspace, path);
        (now != *before).then(|| (path.clone(), before.clone(), now))
    };
    baseline.files.iter().filter_map(compare).collect()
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
            lock(&run.shared.baseline).files.insert(path, now);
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
    let (names, kept) = (names.join(", "), workspace.name(&kept));
    let note = format!(
        "Put back {names}: only a person may change the checks. The changed copy is in {kept}."
    );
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
