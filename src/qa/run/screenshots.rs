//! Saves pictures at the moments that were asked for. A failure never changes a verdict.

use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::events::now_ms;
use super::role_page::{READING, RolePage};
use super::secrets::RunSecrets;
use crate::qa::contract::Permissions;
use crate::qa::model::event::RunEvent;
use crate::qa::model::record::Screenshot;
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::support::files;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ScreenshotMode {
    All,
    Actions,
    Steps,
    Failures,
}

#[derive(Debug, Clone)]
pub(super) struct ScreenshotPlan {
    pub mode: ScreenshotMode,
    /// A picture is taken only after every nth action of the run.
    pub every: Option<NonZeroUsize>,
    /// Each run gets a folder in this one, named by its id.
    pub folder: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Initial,
    /// Counts the run's actions from 1.
    Action(usize),
    BeforeReload,
    AfterReload,
    End(Verdict),
}

impl ScreenshotPlan {
    fn wants(&self, moment: Moment) -> bool {
        match (self.mode, moment) {
            (ScreenshotMode::Actions, Moment::Action(count)) => {
                self.every.is_none_or(|every| count % every == 0)
            }
            (ScreenshotMode::Failures, Moment::End(status)) => !status.is_success(),
            (ScreenshotMode::Steps, Moment::End(_)) | (ScreenshotMode::All, _) => true,
            _ => false,
        }
    }
}

impl Moment {
    fn phase(self) -> String {
        match self {
            Self::Initial => "initial".to_owned(),
            Self::Action(_) => "after_action".to_owned(),
            Self::BeforeReload => "before_reload".to_owned(),
            Self::AfterReload => "after_reload".to_owned(),
            Self::End(status) => format!("step_{}", status.as_str()),
        }
    }
}

/// Takes the screenshots of one run.
pub(super) struct ScreenshotTaker {
    plan: ScreenshotPlan,
    folder: PathBuf,
    permissions: Arc<Permissions>,
    saved: AtomicUsize,
}

impl ScreenshotTaker {
    pub(super) fn new(plan: ScreenshotPlan, run_id: &str, permissions: Arc<Permissions>) -> Self {
        Self { folder: plan.folder.join(run_id), plan, permissions, saved: AtomicUsize::new(0) }
    }

    pub(super) async fn take(
        &self,
        page: &RolePage,
        step: &str,
        moment: Moment,
        secrets: &RunSecrets,
    ) {
        if !self.plan.wants(moment) {
            return;
        }
        let phase = moment.phase();
        let name = format!("{:04}-{phase}", self.saved.load(Relaxed) + 1);
        let png = self.capture(page, secrets).await;
        let event = match png.and_then(|png| save(&self.folder, &name, &png)) {
            Ok(path) => {
                self.saved.fetch_add(1, Relaxed);
                RunEvent::Screenshot(Screenshot {
                    step: Some(step.to_owned()),
                    phase,
                    action_index: if let Moment::Action(count) = moment {
                        Some(count)
                    } else {
                        None
                    },
                    captured_at_ms: now_ms(),
                    path,
                })
            }
            Err(stop) => RunEvent::ScreenshotFailed {
                reason: format!("{step}: no {phase} screenshot: {}", stop.reason),
            },
        };
        page.events.send(event);
    }

    async fn capture(&self, page: &RolePage, secrets: &RunSecrets) -> Result<Vec<u8>, Stop> {
        let facts = page.read(READING, |tab| async move { tab.facts(None, None).await }).await?;
        let is_left_out = url::Url::parse(&facts.unwrap_or_default().url)
            .is_ok_and(|url| url.has_host() && !self.permissions.records("GET", &url));
        if is_left_out {
            return Err(Stop::policy("the policy's capture_origins leaves this page out"));
        }
        let secrets = &secrets.typed();
        page.read("taking a screenshot", |tab| async move { tab.screenshot(secrets).await }).await
    }
}

/// Runs with one fixed run id share a folder, and none may replace another's picture.
fn save(folder: &Path, name: &str, png: &[u8]) -> Result<PathBuf, Stop> {
    let mut path = folder.join(format!("{name}.png"));
    let mut copies = 1;
    loop {
        match files::create_private(&path, png) {
            Ok(()) => return Ok(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_file() => {
                copies += 1;
                path = folder.join(format!("{name}-{copies}.png"));
            }
            Err(error) => return Err(Stop::error(error)),
        }
    }
}
