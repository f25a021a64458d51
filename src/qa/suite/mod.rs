//! Many scenarios: find them, choose among them, run them on workers, and gather one report.

mod browsers;
mod discover;
mod entry;
mod grid;
mod inputs;
mod job;
mod merge;
mod preflight;
mod schedule;
mod select;
mod serve;
mod watch;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use url::Url;

pub(crate) use self::discover::discover;
pub use self::entry::{Outcome, Suite};
pub(crate) use self::inputs::{Inputs, require_own_recordings};
use self::job::Job;
pub(crate) use self::merge::merge;
pub(crate) use self::preflight::{BrowserChoice, Prepared, ScreenshotChoice};
pub(crate) use self::select::Selection;
pub(crate) use self::serve::{Serve, Server};
pub(crate) use self::watch::Watcher;
use crate::qa::decide::DeciderOptions;
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::{Report, SuiteReport, UNFINISHED};
use crate::support::deadline::Deadline;
use crate::support::redact::Redactor;

pub(crate) const DEFAULT_SCENARIOS: &str = "jevqa/scenarios";
pub(crate) const DEFAULT_POLICY: &str = "jevqa/policy.json";

/// How to run scenarios, whichever they are.
#[derive(Debug, Clone, Default)]
pub(crate) struct Options {
    pub policy: PathBuf,
    pub base_url: Option<Url>,
    pub browser: BrowserChoice,
    pub decider: DeciderOptions,
    pub screenshots: ScreenshotChoice,
    /// Screenshots go under this folder.
    pub artifacts: PathBuf,
    pub serve: Option<Serve>,
    pub workers: Option<NonZeroUsize>,
    pub repeat: Option<NonZeroUsize>,
    pub fail_fast: bool,
}

/// What a suite tells its watcher, in order.
pub(crate) enum Event<'a> {
    /// The report that is true of the suite until it ends.
    Selected(&'a SuiteReport),
    Planned {
        runs: usize,
        workers: usize,
    },
    Started(&'a str),
    Finished(&'a Report),
}

pub(crate) type Listener<'a> = &'a (dyn Fn(Event) + Sync);

/// Runs suites one after another, and keeps the app that it started alive between them.
pub(crate) struct Runner<'a> {
    options: &'a Options,
    listener: Listener<'a>,
    server: Option<Server>,
    secrets: Redactor,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(options: &'a Options, listener: Listener<'a>) -> Self {
        Self { options, listener, server: None, secrets: Redactor::default() }
    }

    pub(crate) async fn suite(&mut self, chosen: &Selection, deadline: &Deadline) -> SuiteReport {
        let started = now_ms();
        let (jobs, shard) = match chosen.jobs(self.options) {
            Ok(selected) => selected,
            Err(error) => return SuiteReport::stopped(Verdict::Error, &format!("{error:#}")),
        };
        let (all, stop) = (jobs.iter().map(Job::not_run), (Verdict::Blocked, UNFINISHED.into()));
        let unfinished =
            SuiteReport::new(Vec::new(), all.collect(), Some(stop), (started, started));
        (self.listener)(Event::Selected(&SuiteReport { shard: shard.clone(), ..unfinished }));
        let repeat = self.options.repeat.map_or(1, NonZeroUsize::get);
        let (mut reports, refusal) = self.execute(&jobs, repeat, deadline).await;
        reports.resize_with(jobs.len() * repeat, || None);
        let runs = reports.iter().zip(jobs.iter().flat_map(|job| std::iter::repeat_n(job, repeat)));
        let not_run = runs.filter(|(report, _)| report.is_none()).map(|(_, job)| job.not_run());
        let not_run = not_run.collect();
        let reports = reports.into_iter().flatten().collect();
        let stop = refusal.map(|refusal| (refusal.verdict(), refusal.to_string()));
        SuiteReport { shard, ..SuiteReport::new(reports, not_run, stop, (started, now_ms())) }
    }

    /// Runs one file. Whatever keeps it from running is in its report.
    pub(crate) async fn single(&mut self, file: &Path, deadline: &Deadline) -> Report {
        let job = Job::load(file, self.options);
        let (reports, refusal) = match job.contract {
            Ok(_) => self.execute(std::slice::from_ref(&job), 1, deadline).await,
            Err(ref problems) => (Vec::new(), Some(Stop::error(problems))),
        };
        match (reports.into_iter().flatten().next(), refusal) {
            (Some(report), None) => report,
            (Some(mut report), Some(death)) => {
                report.overrule(death.to_string());
                report
            }
            (None, refusal) => job.refused(
                &refusal.unwrap_or_else(|| crate::support::deadline::Stopped::Cancelled.into()),
                self.options,
            ),
        }
    }

    /// Stops the app, if this runner started it.
    pub(crate) async fn close(self) {
        if let Some(server) = self.server {
            server.stop().await;
        }
    }

    async fn execute(
        &mut self,
        jobs: &[Job],
        repeat: usize,
        deadline: &Deadline,
    ) -> (Vec<Option<Report>>, Option<Stop>) {
        let prepared = match self.prepare(jobs, deadline).await {
            Ok(prepared) => prepared,
            Err(refusal) => return (Vec::new(), Some(refusal)),
        };
        let (options, server) = (self.options, self.server.as_ref());
        let plan = schedule::Plan { jobs, repeat, options, prepared: &prepared, server };
        let (reports, mut refusal) = schedule::run(plan, self.listener, deadline).await;
        // A dead app explains the failures better than they explain themselves.
        if let Some(death) = self.stop_dead_app().await {
            refusal = Some(Stop::error(death));
        }
        (reports, refusal)
    }

    /// If the app has died, stops what is left of its command, and says how it died.
    async fn stop_dead_app(&mut self) -> Option<String> {
        let death = self.server.as_ref()?.death().await?;
        self.server.take()?.stop().await;
        Some(death)
    }

    async fn prepare(&mut self, jobs: &[Job], deadline: &Deadline) -> Result<Prepared, Stop> {
        let mut prepared = Prepared::new(self.options)?;
        prepared.settings.secrets = self.secrets.clone();
        let contracts: Vec<_> = jobs.iter().flat_map(|job| &job.contract).collect();
        let app = self.options.base_url.as_ref().or(contracts.first().map(|it| &it.start_url));
        self.stop_dead_app().await;
        if let (Some(serve), Some(app), None) = (&self.options.serve, app, &self.server) {
            let server = Server::start(serve, app, &contracts, &self.secrets, deadline);
            self.server = Some(server.await?);
        }
        Ok(prepared)
    }
}

fn now_ms() -> u64 {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or_default()
}
