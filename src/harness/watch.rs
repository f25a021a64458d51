//! What happens before and after anything that runs code: a checkpoint is taken, secrets are
//! learnt, and whatever was left for another tool to execute is taken away.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::checkpoint::Step;
use super::launch::Executables;
use super::places::Survey;
use super::policy::Facts;
use super::run::Run;
use crate::support::text::list;

pub(super) struct Watch {
    step: Step,
    survey: Survey,
    executables: Executables,
}

/// What the code did to the workspace.
#[derive(Default)]
pub(super) struct Aftermath {
    pub(super) changed: Vec<String>,
    /// What to tell the author of files that were taken away.
    pub(super) note: Option<String>,
}

impl Watch {
    pub(super) async fn begin(run: &Run) -> Result<Self> {
        let (survey, step) = tokio::try_join!(
            run.aside(|run| {
                run.core.learn_committed_secrets();
                run.core.survey()
            }),
            run.aside(|run| run.core.checkpoints.begin_step(run.id())),
        )?;
        Ok(Self { step: step?, executables: Executables::of(&survey), survey })
    }

    /// The words that go before the command of `facts` to confine it.
    pub(super) fn confinement(
        &self,
        run: &Run,
        facts: &Facts,
        folder: &Path,
    ) -> Result<Vec<OsString>> {
        run.core.launcher.confinement(&self.survey, facts.changes_git, &facts.named, folder)
    }

    /// Runs to its end even in a cancelled run. `is_trusted` says that a person let the code out of
    /// the sandbox, so that all that it wrote stays.
    pub(super) async fn end(self, run: &Run, is_trusted: bool) -> Result<Aftermath> {
        let run = run.clone();
        spawn_blocking(move || {
            let (workspace, now) = (&run.core.workspace, run.core.survey());
            let kept = workspace.state_folder().join("rejected").join(run.id());
            let removed = if is_trusted {
                Ok(Vec::new())
            } else {
                self.executables.remove_new(&now, workspace, &kept)
            };
            let (changes, removed) = (run.core.checkpoints.end_step(self.step)?, removed?);
            let note = (!removed.is_empty()).then(|| {
                format!(
                    "Moved {} to {}: only a person may add what other tools execute.",
                    list(&removed),
                    workspace.name(&kept)
                )
            });
            note.iter().for_each(|note| run.notice(note));
            let changed = changes.iter().map(|change| workspace.name(&change.path)).collect();
            Ok(Aftermath { changed, note })
        })
        .await?
    }
}
