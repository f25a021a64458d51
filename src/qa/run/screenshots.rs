//! Saves pictures at the moments that were asked for. A failure never changes a verdict.

use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::record;
use super::turn::Turn;
use crate::qa::model::record::Screenshot;
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::support::files;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScreenshotMode {
    All,
    Actions,
    Steps,
    Failures,
}

#[derive(Debug, Clone)]
pub(crate) struct Screenshots {
    pub mode: ScreenshotMode,
    /// Only after every nth action of the run.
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

impl ScreenshotMode {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Actions => "actions",
            Self::Steps => "steps",
            Self::Failures => "failures",
        }
    }
}

impl Screenshots {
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

impl Turn<'_, '_> {
    pub(super) async fn shoot_action(&mut self) {
        self.shoot(Moment::Action(self.journey.report.session_stats.actions)).await;
    }

    pub(super) async fn shoot(&mut self, moment: Moment) {
        let settings = self.journey.settings;
        let Some(screenshots) = settings.screenshots.as_ref().filter(|each| each.wants(moment))
        else {
            return;
        };
        let (phase, report) = (moment.phase(), &self.journey.report);
        let name = format!("{:04}-{phase}.png", report.screenshots.len() + 1);
        match self.save(screenshots.folder.join(&report.run_id).join(name)).await {
            Ok(path) => self.journey.report.screenshots.push(Screenshot {
                step: Some(self.step.id.clone()),
                phase,
                action_index: if let Moment::Action(count) = moment { Some(count) } else { None },
                captured_at_ms: record::now_ms(),
                path,
            }),
            Err(stop) => {
                let missing = self
                    .journey
                    .redactor
                    .text(&format!("{}: no {phase} screenshot: {stop}", self.step.id));
                self.journey
                    .report
                    .findings
                    .entry("missing_evidence".into())
                    .or_default()
                    .push(missing);
            }
        }
    }

    async fn save(&self, path: PathBuf) -> Result<PathBuf, Stop> {
        let page = self.facts_for(None, None, None).await?.unwrap_or_default();
        let permissions = &self.journey.settings.permissions;
        if url::Url::parse(&page.url)
            .is_ok_and(|url| url.has_host() && !permissions.records("GET", &url))
        {
            return Err(Stop::blocked("the policy's capture_origins leaves this page out"));
        }
        let secrets = &self.journey.secrets;
        let png = self
            .journey
            .read(&self.context, "taking it", |tab| async move { tab.screenshot(secrets).await });
        let png = png.await?;
        // Runs with one fixed run id share a folder, and none may replace another's picture.
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let (mut free, mut copies) = (path.clone(), 1);
        loop {
            match files::create_private(&free, &png) {
                Ok(()) => return Ok(std::path::absolute(&free).unwrap_or(free)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists && free.is_file() => {
                    copies += 1;
                    free = path.with_file_name(format!("{stem}-{copies}.png"));
                }
                Err(error) => return Err(Stop::error(error)),
            }
        }
    }
}
