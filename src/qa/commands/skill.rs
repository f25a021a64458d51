//! Installs the bundled skill for a coding agent, and updates it without losing local edits.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::qa::commands::explore::Host;
use crate::qa::commands::project::make_folders;
use crate::support::files;
use crate::support::hash::sha256;

/// The guide to the contract format, which the MCP server gives out too.
pub(super) const AUTHORING: &str =
    include_str!("../../../skills/jevqa/references/scenario-authoring.md");
const FILES: [(&str, &str); 3] = [
    ("SKILL.md", include_str!("../../../skills/jevqa/SKILL.md")),
    (
        "references/safe-operation.md",
        include_str!("../../../skills/jevqa/references/safe-operation.md"),
    ),
    ("references/scenario-authoring.md", AUTHORING),
];
const MANIFEST: &str = ".installed.json";
const MANIFEST_VERSION: &str = "1";
const LARGEST_FILE: u64 = 4 << 20;

/// The digest of each installed file, which shows whether the user has edited it since.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    manifest_version: String,
    #[serde(default)]
    sha256: BTreeMap<String, String>,
}

/// Installs or updates the skill. Returns one line about each file.
pub(crate) fn install(project: &Path, host: Host, update: bool) -> anyhow::Result<Vec<String>> {
    let host_folder = match host {
        Host::Claude => ".claude",
        Host::Codex => ".agents",
    };

    let folder = project.join(host_folder).join("skills/jevqa");
    if folder.symlink_metadata().is_ok() && !update {
        bail!("{} exists already; `--update` refreshes it and keeps your edits", folder.display());
    }
    let old_manifest = read_manifest(&folder.join(MANIFEST))?;
    make_folders(project, &[host_folder, "skills", "jevqa", "references"])?;
    let mut manifest =
        Manifest { manifest_version: MANIFEST_VERSION.to_owned(), ..Manifest::default() };
    let mut lines = Vec::new();
    for (name, bundled) in FILES {
        let path = folder.join(name);
        let present = read(&path)?.map(|text| digest(&text));
        let installed = old_manifest.sha256.get(name);
        let shown = path.display();
        let newest = digest(bundled);
        lines.push(match present {
            Some(present) if present == newest => format!("up to date: {shown}"),
            Some(present) if Some(&present) != installed && installed == Some(&newest) => {
                format!("kept your edits: {shown}")
            }
            Some(present) if Some(&present) != installed => {
                let new_version = path.with_added_extension("new");
                files::replace(&new_version, bundled)?;
                format!(
                    "kept your edits: {shown}; merge in the new version, {}",
                    new_version.display()
                )
            }
            _ => {
                files::replace(&path, bundled)?;
                format!("wrote {shown}")
            }
        });
        manifest.sha256.insert(name.to_owned(), newest);
    }
    files::replace(&folder.join(MANIFEST), serde_json::to_string_pretty(&manifest)? + "\n")?;
    Ok(lines)
}

fn read(path: &Path) -> Result<Option<String>, files::FileError> {
    match files::read_text(path, LARGEST_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some),
    }
}

fn read_manifest(path: &Path) -> anyhow::Result<Manifest> {
    let Some(text) = read(path)? else { return Ok(Manifest::default()) };
    let manifest: Manifest = serde_json::from_str(&text).with_context(|| {
        format!("{} is damaged; delete it, and every file counts as edited", path.display())
    })?;
    ensure!(
        manifest.manifest_version == MANIFEST_VERSION,
        "{} has version {}, and this jev-qa reads version {MANIFEST_VERSION}; update jev-qa",
        path.display(),
        manifest.manifest_version
    );
    Ok(manifest)
}

/// Hashes a text with LF line endings, so that a checkout with CRLF does not count as an edit.
fn digest(text: &str) -> String {
    sha256(text.replace("\r\n", "\n"))
}
