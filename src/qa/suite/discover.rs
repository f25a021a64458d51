//! Turns files and folders into a list of scenario files.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail};
use url::Url;

use crate::qa::contract::{Permissions, without_included};
use crate::qa::report::is_report;

pub(crate) const DEFAULT_SCENARIOS: &str = "jevqa/scenarios";

/// Returns the scenario files in `paths`, each once. A folder's files come in the order of their
/// names.
pub(crate) fn discover(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut walk = Walk::default();
    for path in paths {
        fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        walk.visit(path)?;
    }
    let files = without_included(walk.files);
    if files.is_empty() {
        let places: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        bail!("no scenario (.json, .yaml or .yml) found in {}", places.join(", "));
    }
    Ok(files)
}

#[derive(Default)]
struct Walk {
    files: Vec<PathBuf>,
    /// The real paths already visited, so that a link cannot repeat a file or cause a loop.
    seen: HashSet<PathBuf>,
}

impl Walk {
    fn visit(&mut self, path: &Path) -> anyhow::Result<()> {
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        if !path.is_dir() {
            if !is_support_file(path) {
                self.files.push(tidy(path));
            }
            return Ok(());
        }
        let entries = fs::read_dir(path).and_then(|entries| {
            entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>()
        });
        let mut entries = entries.with_context(|| format!("cannot read {}", path.display()))?;
        entries.sort();
        entries.iter().filter(|entry| should_visit(entry)).try_for_each(|entry| self.visit(entry))
    }
}

/// Drops `./`, so that one file has one name in reports and shards.
pub(super) fn tidy(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn should_visit(entry: &Path) -> bool {
    let name = lowercase_name(entry);
    let is_scenario = [".json", ".yaml", ".yml"].iter().any(|ending| name.ends_with(ending));
    !name.starts_with(['.', '_']) && (is_scenario || entry.is_dir())
}

/// Returns true for a recording, a report or a policy. The content is checked too, because
/// `privacy-policy.yaml` may be a scenario.
fn is_support_file(file: &Path) -> bool {
    let name = lowercase_name(file);
    let any_base = || Url::parse("http://localhost/").ok();
    name.ends_with(".recording.json")
        || (name.ends_with(".json") && is_report(file))
        || (name.contains("policy") && Permissions::load(file, any_base().as_ref()).is_ok())
}
