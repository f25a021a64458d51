//! The workspace, with everything that protects its files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::harness::checkpoint::Checkpoints;
use crate::harness::config::Settings;
use crate::harness::launch::Launcher;
use crate::harness::policy::{Facts, Policy};
use crate::harness::workspace::{Classifier, PathScan, Secrets, SpecialPaths, Workspace};

pub(crate) struct Project {
    pub(crate) settings: Settings,
    pub(crate) workspace: Workspace,
    /// The folder of the user's own settings.
    pub(crate) home: PathBuf,
    pub(crate) special_paths: Arc<SpecialPaths>,
    pub(crate) secrets: Secrets,
    pub(crate) classifier: Classifier,
    pub(crate) policy: Policy,
    pub(crate) launcher: Launcher,
    pub(crate) checkpoints: Checkpoints,
}

impl Project {
    /// Replaces every known secret in `text`.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.secrets.redact(text)
    }

    /// Walks the workspace, and learns the values of its env files on the way.
    pub(crate) fn scan(&self) -> PathScan {
        let scan = self.special_paths.scan();
        scan.env_files.iter().for_each(|path| self.secrets.learn_file(path));
        scan
    }

    /// Learns the current content of the env files and the restricted files.
    pub(crate) fn learn_secrets(&self) {
        self.scan();
        self.classifier.learn(&self.workspace);
    }

    pub(crate) fn learn_committed_secrets(&self) {
        self.secrets.learn_committed(&self.special_paths);
    }

    pub(crate) fn has_sandbox(&self) -> bool {
        self.launcher.why_no_sandbox().is_none()
    }

    /// Returns the facts of a command that runs in the sandbox, if there is one.
    pub(crate) fn command_facts(&self, command: &str, folder: &Path) -> Facts {
        self.policy.command_facts(command, folder, self.has_sandbox())
    }

    /// Returns the most characters that one tool result may take: about a fifth of the context.
    pub(crate) fn output_limit(&self) -> usize {
        (self.settings.budget.context_tokens as usize).saturating_mul(2).div_ceil(3).min(100_000)
    }

    /// Returns the paths as the user sees them, relative to the workspace.
    pub(crate) fn names<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
        paths.into_iter().map(|path| self.workspace.name(path)).collect()
    }
}
