//! What the file tools share: the project's files, and what the model has seen of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use globset::GlobMatcher;

use super::call::PermissionRequest;
use crate::Deadline;
use crate::harness::checkpoint::Reading;
use crate::harness::model::{Effect, ToolName};
use crate::harness::services::spawn_blocking;
use crate::harness::session::Project;
use crate::harness::workspace::{Workspace, glob};
use crate::support::files;

pub(super) const LARGEST_FILE: u64 = 32 << 20;

#[derive(Clone)]
pub(crate) struct FileAccess {
    pub(crate) project: Arc<Project>,
    pub(crate) deadline: Deadline,
    /// The policy's rules can test the goal.
    pub(crate) goal: String,
    pub(crate) run_id: String,
    pub(crate) conversation_id: String,
}

/// Where a listing or a search looks. It can only narrow the set of the project's own files.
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
}

impl FileAccess {
    /// Does slow work with files on another thread, so that it cannot hold up cancellation.
    pub(super) async fn spawn_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T> {
        let access = self.clone();
        spawn_blocking(&self.deadline, move || work(&access)).await
    }

    pub(super) fn read_permission(&self, tool: ToolName, path: &Path) -> PermissionRequest {
        PermissionRequest::new(self.project.policy.facts(tool, Effect::Read, [path]))
    }

    /// Returns true if no rule forbids `tool` to read a file that its call did not name.
    pub(super) fn may_read(&self, tool: ToolName, path: &Path) -> bool {
        self.project.policy.lets_read(tool, path, &self.goal)
    }

    /// Yields the path and the name of each file in `scope`, until the run is stopped.
    pub(super) fn files_in<'a>(
        &'a self,
        scope: &'a Scope,
    ) -> impl Iterator<Item = (PathBuf, String)> + 'a {
        let workspace = &self.project.workspace;
        let paths = workspace.files(&scope.path).take_while(|_| self.deadline.check().is_ok());
        let named = paths.map(|path| (path.clone(), workspace.name(&path)));
        named.filter(|(_, name)| scope.glob.as_ref().is_none_or(|glob| glob.is_match(name)))
    }

    /// Returns a file's text with its byte-order mark, so that an edit can keep the mark.
    pub(super) fn exact_text(&self, path: &Path) -> Result<String> {
        let name = self.project.workspace.name(path);
        ensure!(path.exists(), "{name} does not exist");
        ensure!(path.is_file(), "{name} is not a regular file");
        String::from_utf8(files::read_bytes(path, LARGEST_FILE)?)
            .ok()
            .with_context(|| format!("{name} is not UTF-8 text"))
    }

    /// Returns what the model last saw of the file.
    pub(super) fn reading(&self, path: &Path) -> Result<Option<Reading>> {
        self.project.checkpoints.reading(&self.conversation_id, path)
    }

    /// Returns how many lines from the top of `text` the model has seen, if it read that version.
    pub(super) fn lines_seen(&self, path: &Path, text: &str) -> Result<Option<u32>> {
        Ok(self.reading(path)?.filter(|reading| reading.is_of(text)).map(|reading| reading.lines))
    }

    pub(super) fn save_reading(&self, path: &Path, text: &str, lines: u32) -> Result<()> {
        self.project.checkpoints.save_reading(&self.conversation_id, path, text, lines)
    }
}
