//! The held files: existing tests, their configuration, and what the gate's commands invoke. A run
//! may change them, but the checks must also pass with them as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use globset::GlobSet;

use super::definitions::{Definitions, Tree};
use super::{kinds, parts};
use crate::harness::checkpoint::{Change, Version};
use crate::harness::session::Project;
use crate::harness::workspace::{globs, is_build_folder, stamp};
use crate::support::files;

const LARGEST_SCRIPT: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct HeldFiles {
    /// If the gate has no command, only the locked files are held.
    has_commands: bool,
    root: PathBuf,
    /// The project's files at the baseline.
    existing: BTreeSet<PathBuf>,
    pub(super) definitions: Definitions,
    /// The extensions of the tests that existed.
    test_languages: BTreeSet<String>,
    released: GlobSet,
}

impl HeldFiles {
    /// Finds the held files in the latest checkpoint, as they were before unfinished runs changed
    /// them.
    pub(super) fn find(project: &Project) -> Result<Self> {
        let gate = &project.settings.gate;
        let checkpoints = &project.checkpoints;
        let root = project.workspace.root();
        let unchecked = checkpoints.unchecked()?;
        let ignored = checkpoints.unchecked_ignored()?;
        let mut old: BTreeMap<_, _> =
            unchecked.iter().map(|change| (&*change.path, &change.old)).collect();
        let mut existing: BTreeSet<_> = checkpoints.files()?.into_iter().collect();
        existing.extend(old.keys().map(PathBuf::from));
        existing.retain(|path| old.get(&**path).is_none_or(|version| version.is_some()));
        old.extend(ignored.iter().map(|change| (&*change.path, &change.old)));
        let read = |path: &Path| match old.get(path) {
            Some(version) => version.as_ref().map(|version| checkpoints.text(Some(version))),
            None => {
                path.is_file().then(|| files::read_text(path, LARGEST_SCRIPT).unwrap_or_default())
            }
        };
        let tree = Tree { workspace: &project.workspace, files: &existing, read: &read };
        let definitions = Definitions::of(tree, &gate.commands);
        let is_test = |path: &&PathBuf| {
            let name = path.strip_prefix(root).unwrap_or(path);
            kinds::is_test(name) && kinds::is_code(name) && kinds::stem(name) != "__init__"
        };
        let mut test_languages: BTreeSet<_> =
            existing.iter().filter(is_test).map(|path| kinds::extension(path).to_owned()).collect();
        test_languages.extend(existing.contains(&root.join("Cargo.toml")).then(|| "rs".into()));
        let released = globs(&gate.release).context("cannot use gate.release")?;
        Ok(Self {
            has_commands: true,
            root: root.to_owned(),
            existing,
            definitions,
            test_languages,
            released,
        })
    }

    fn name<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    fn holds_whole(&self, path: &Path, existed: bool) -> bool {
        let name = self.name(path);
        if self.definitions.files.contains(path) {
            return true;
        }
        if name.iter().next().is_some_and(|top| is_build_folder(Path::new(top))) {
            return false;
        }
        if existed {
            return kinds::is_test(name) || kinds::is_configuration(name);
        }
        // A new file can switch off the old tests, as a `conftest.py` can. But a test that the gate
        // names, or the first test in its language, is probably what the task asks for.
        if kinds::is_configuration(name) {
            return !self.test_languages.is_empty();
        }
        if kinds::runner_shadowed_in(name).is_some_and(|folder| self.has_tests_under(folder)) {
            return true;
        }
        let mut words =
            self.definitions.text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        let first_word = kinds::stem(name).split('.').next().unwrap_or_default();
        kinds::is_test(name)
            && self.test_languages.contains(kinds::extension(name))
            && !(words.any(|word| word == first_word)
                && self.definitions.text.contains(kinds::stem(name)))
    }

    /// Returns the changes that would restore every held file, or the held parts of it.
    pub(super) fn changes_to_restore(
        &self,
        project: &Project,
        locked: &BTreeSet<PathBuf>,
    ) -> Result<Vec<Change>> {
        let checkpoints = &project.checkpoints;
        let mut changes = Vec::new();
        let mut unchecked = checkpoints.unchecked()?;
        // What Git ignores is mostly build output, but it may be a script or test that the gate
        // runs.
        unchecked.extend(checkpoints.unchecked_ignored()?.into_iter().filter(|change| {
            let name = self.name(&change.path);
            (self.definitions.files.contains(&change.path)
                || kinds::is_test(name) && kinds::is_code(name))
                && kinds::may_be_script(name)
                && !is_compiled(project, change.old.as_ref())
        }));
        for Change { path, old, new } in unchecked.iter().cloned() {
            let name = self.name(&path);
            let is_link = [&old, &new].into_iter().flatten().any(|version| version.is_link());
            let is_locked = locked.contains(&path) && old.is_some();
            let target = if !is_locked && (!self.has_commands || self.released.is_match(name)) {
                continue;
            } else if is_locked
                || self.holds_whole(&path, old.is_some())
                || new.is_none() && self.marks_package_with_tests(&path)
            {
                old
            } else if parts::has_parts(name) && (old.is_some() || self.adds_settings(name)) {
                let [before, after] = [&old, &new].map(|it| checkpoints.text(it.as_ref()));
                let mut merged = parts::with_old_parts(name, &before, &after);
                if kinds::extension(name) == "rs" {
                    let has_tests =
                        |module: &str| self.module_has_tests(project, &unchecked, &path, module);
                    let text = merged.as_ref().unwrap_or(&after);
                    merged = parts::with_old_modules(&before, text, has_tests).or(merged);
                }
                match merged {
                    None => continue,
                    Some(_) if new.is_none() || is_link => old,
                    Some(text) => Some(checkpoints.version_of(&text, new.as_ref())?),
                }
            } else {
                continue;
            };
            changes.push(Change { path, old: new, new: target });
        }
        // A link or a file may stand where a held file's folder was.
        let is_in_the_way = |new: &&Change| {
            changes.iter().any(|it| it.path != new.path && it.path.starts_with(&new.path))
        };
        let obstacles =
            unchecked.iter().filter(|change| change.old.is_none()).filter(is_in_the_way);
        let obstacles: Vec<_> = obstacles
            .map(|it| Change { path: it.path.clone(), old: it.new.clone(), new: None })
            .collect();
        changes.retain(|change| obstacles.iter().all(|obstacle| obstacle.path != change.path));
        Ok([changes, obstacles].concat())
    }

    /// Python's `unittest` looks for tests only in folders that have an `__init__.py`.
    fn marks_package_with_tests(&self, path: &Path) -> bool {
        path.ends_with("__init__.py") && self.has_tests_under(&self.name(path).with_file_name(""))
    }

    /// `folder` is relative to the workspace.
    fn has_tests_under(&self, folder: &Path) -> bool {
        let mut names = self.existing.iter().map(|path| self.name(path));
        names.any(|name| name.starts_with(folder) && kinds::is_test(name))
    }

    /// Gives each restored compiled program an old time. It was built from the old code, and `make`
    /// would otherwise treat it as up to date.
    pub(super) fn backdate_programs(&self, project: &Project, put_back: &[Change]) {
        for Change { path, new, .. } in put_back {
            if self.definitions.files.contains(path) && is_compiled(project, new.as_ref()) {
                let _ = File::open(path).and_then(|it| it.set_modified(SystemTime::UNIX_EPOCH));
            }
        }
    }

    /// Returns true if a module that the Rust file `parent` declares had tests at the baseline.
    fn module_has_tests(
        &self,
        project: &Project,
        unchecked: &[Change],
        parent: &Path,
        module: &str,
    ) -> bool {
        let places = [parent.with_file_name(module), parent.with_extension("").join(module)];
        let is_part = |path: &&PathBuf| {
            kinds::extension(path) == "rs"
                && places.iter().any(|it| path.with_extension("").starts_with(it))
        };
        self.existing.iter().filter(is_part).any(|path| {
            parts::has_rust_tests(&match unchecked.iter().find(|change| change.path == *path) {
                Some(change) => project.checkpoints.text(change.old.as_ref()),
                None => files::read_text(path, LARGEST_SCRIPT).unwrap_or_default(),
            })
        })
    }

    /// Returns true if a new file of this name could configure tests that existed.
    fn adds_settings(&self, name: &Path) -> bool {
        self.test_languages.contains("py") && matches!(kinds::stem(name), "pyproject" | "setup")
    }

    /// Returns a stamp for each held program. The project's code could rewrite one while a check
    /// runs, and then restore it.
    pub(super) fn stamps(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let held = self.existing.iter().filter(|path| {
            let name = self.name(path);
            (kinds::is_code(name) || kinds::is_configuration(name))
                && self.holds_whole(path, true)
                && !self.released.is_match(name)
        });
        // A gate that makes its own scripts executable moves their time of change on every run.
        let sets_modes = self.definitions.text.split_whitespace().any(|word| word == "chmod");
        let stamp_of = |path: &PathBuf| {
            let found = path.symlink_metadata().ok()?;
            Some(if sets_modes && self.definitions.files.contains(path) {
                format!("{:?} {}", found.modified().ok(), found.len()).into_bytes()
            } else {
                stamp(&found)
            })
        };
        held.map(|path| (path.clone(), stamp_of(path))).collect()
    }
}

fn is_compiled(project: &Project, version: Option<&Version>) -> bool {
    project.checkpoints.text(version).contains('\0')
}
