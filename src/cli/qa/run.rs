//! `jev-qa run`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use clap::Args;
use regex::Regex;
use url::Url;

use super::flags::{
    BrowserFlags, DeciderFlags, RecordingFlags, ScreenshotFlags, ServeFlags, TargetFlags, http_url,
};
use super::output;
use super::progress::Progress;
use super::publish::{Publisher, ReportFlags, Shape};
use crate::qa::decide::RecordingMode;
use crate::qa::report::{Shard, SuiteReport};
use crate::qa::run::{BrowserChoice, DEFAULT_POLICY, Settings};
use crate::qa::suite::{
    DEFAULT_SCENARIOS, Inputs, Runner, Selection, SuiteEvent, Watcher, require_own_recordings,
};
use crate::support::deadline::Deadline;
use crate::support::files;

#[derive(Debug, Args)]
pub(super) struct RunArgs {
    /// Scenario files, and folders of them [default: jevqa/scenarios]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run this one file, and write its own report rather than a suite's
    #[arg(long, value_name = "FILE", conflicts_with_all = ["paths", "SuiteFlags"])]
    scenario: Option<PathBuf>,
    /// The policy, which says what may be requested and what a model may see
    #[arg(long, value_name = "FILE", default_value = DEFAULT_POLICY)]
    policy: PathBuf,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    serve: ServeFlags,
    #[command(flatten)]
    suite: SuiteFlags,
    #[command(flatten)]
    reports: ReportFlags,
    /// Also write every event of every run, as JSON Lines
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    browser: BrowserFlags,
    /// Use the Chromes of this Selenium Grid, one for each worker
    #[arg(long, value_name = "URL", value_parser = http_url, conflicts_with = "cdp_url")]
    #[arg(help_heading = "Browser")]
    grid: Option<Url>,
    #[command(flatten)]
    decider: DeciderFlags,
    #[command(flatten)]
    recordings: RecordingFlags,
    #[command(flatten)]
    screenshots: ScreenshotFlags,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Suite")]
struct SuiteFlags {
    /// Scenarios to run at once [default: one for each core, up to 4; 1 if headed or attached]
    #[arg(long, value_name = "N", value_parser = up_to::<256>)]
    workers: Option<NonZeroUsize>,
    /// Run only scenarios with this tag; repeat it for any of several
    #[arg(long, value_name = "TAG")]
    tag: Vec<String>,
    /// Run only scenarios whose name or file matches this regular expression
    #[arg(long, value_name = "PATTERN")]
    grep: Option<Regex>,
    /// Run only what did not pass in the report that --report names
    #[arg(long, conflicts_with = "shard")]
    last_failed: bool,
    /// Run each scenario N times, and count the flaky ones
    #[arg(long, value_name = "N", value_parser = up_to::<10_000>)]
    repeat: Option<NonZeroUsize>,
    /// Start no more scenarios once one has not passed
    #[arg(long)]
    fail_fast: bool,
    /// Run the Ith of N parts of the suite; `jev-qa merge` joins their reports
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Balance the shards by the durations in this earlier report
    #[arg(long, value_name = "FILE", requires = "shard")]
    durations: Option<PathBuf>,
    /// Keep running. Rerun a scenario when it is saved, and all of them when the policy is
    #[arg(long, conflicts_with = "shard")]
    watch: bool,
    /// Also rerun all scenarios when this file or folder changes, such as the app's source
    #[arg(long, value_name = "PATH", requires = "watch")]
    watch_path: Vec<PathBuf>,
}

fn up_to<const MOST: usize>(text: &str) -> Result<NonZeroUsize, String> {
    let number = text.parse().ok().filter(|number: &NonZeroUsize| number.get() <= MOST);
    number.ok_or_else(|| format!("expected a number from 1 to {MOST}"))
}

impl RunArgs {
    fn settings(&self) -> anyhow::Result<Settings> {
        let decider = self.recordings.apply(self.decider.options());
        if decider.recordings == RecordingMode::Record {
            require_own_recordings(&self.selection().paths)?;
        }
        Ok(Settings {
            policy: self.policy.clone(),
            base_url: self.target.base_url.clone(),
            browser: BrowserChoice { grid: self.grid.clone(), ..self.browser.choice() },
            decider,
            screenshots: self.screenshots.choice()?,
            artifacts: self.reports.folder(),
            serve: self.serve.choice(),
            workers: self.suite.workers,
            repeat: self.suite.repeat,
            fail_fast: self.suite.fail_fast,
        })
    }

    fn inputs(&self) -> Inputs {
        // The durations may come from the last run's report, which this run's is meant to replace.
        let durations = self.suite.durations.iter();
        let durations = durations.filter(|file| !files::is_same(file, &self.reports.report));
        Inputs::of(&self.policy, &self.browser.choice())
            .with_scenarios(&self.selection().paths)
            .with("report of durations", durations)
            .with("watched file", &self.suite.watch_path)
    }

    fn selection(&self) -> Selection {
        let mut paths: Vec<_> = self.scenario.iter().chain(&self.paths).cloned().collect();
        if paths.is_empty() {
            paths.push(DEFAULT_SCENARIOS.into());
        }
        Selection {
            paths,
            tags: self.suite.tag.clone(),
            grep: self.suite.grep.clone(),
            only: None,
            shard: self.suite.shard,
            durations: self.suite.durations.clone(),
        }
    }

    fn first_selection(&self) -> anyhow::Result<Selection> {
        if !self.suite.last_failed {
            return Ok(self.selection());
        }
        let earlier = SuiteReport::read(&self.reports.report)
            .context("--last-failed needs the report of an earlier run")?;
        if earlier.files_to_rerun().next().is_none() {
            output::note("No scenario failed last time, so all of them run.");
            return Ok(self.selection());
        }
        Ok(self.selection().limited_to(earlier.files_to_rerun()))
    }

    fn watcher(&self) -> anyhow::Result<Watcher> {
        for path in &self.suite.watch_path {
            path.metadata().with_context(|| format!("cannot watch {}", path.display()))?;
        }
        let shared = [std::slice::from_ref(&self.policy), &self.suite.watch_path].concat();
        let ReportFlags { report, html, junit } = &self.reports;
        let screenshots = self.reports.folder().join("screenshots");
        let outputs =
            [report, &screenshots].into_iter().chain(html).chain(junit).chain(&self.trace);
        let outputs: Vec<&Path> = outputs.map(PathBuf::as_path).collect();
        Ok(Watcher::new(self.selection(), shared, &outputs))
    }
}

pub(super) async fn run(args: RunArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let shape = if args.scenario.is_some() { Shape::Single } else { Shape::Suite };
    let inputs = args.inputs();
    let (mut publisher, claimed) = args.reports.claim(&inputs, shape);
    // An earlier run's trace is replaced even if this command is refused.
    let traced = args.trace.iter().try_for_each(|file| publisher.start_trace(file, &inputs));
    let settings = match claimed.and(traced).and_then(|()| args.settings()) {
        Ok(settings) => settings,
        Err(error) => return Ok(publisher.refuse(&error)),
    };
    let progress = Arc::new(Progress::default());
    let listener = |event: SuiteEvent| {
        match &event {
            SuiteEvent::Selected(unfinished) => publisher.begin(unfinished),
            SuiteEvent::Finished(run) => publisher.add_to_trace(run),
            SuiteEvent::Planned { .. } => {}
        }
        if shape == Shape::Suite {
            progress.show_suite_event(&event);
        }
    };
    let live = progress.clone();
    let mut runner = Runner::new(&settings, &listener)
        .with_run_listener(Arc::new(move |scenario, event| live.show_run_event(scenario, event)));
    if let Some(file) = &args.scenario {
        publisher.begin(&publisher.unfinished());
        let report = runner.single(file, deadline).await;
        runner.close().await;
        return Ok(publisher.publish(report.into()));
    }
    let code = run_suites(&args, &mut runner, &publisher, &progress, deadline).await;
    runner.close().await;
    Ok(code.unwrap_or_else(|error| publisher.refuse(&error)))
}

/// Runs the suite once, or with `--watch` until interrupted.
async fn run_suites(
    args: &RunArgs,
    runner: &mut Runner<'_>,
    publisher: &Publisher,
    progress: &Progress,
    deadline: &Deadline,
) -> anyhow::Result<ExitCode> {
    let mut selection = args.first_selection()?;
    let mut watcher = args.suite.watch.then(|| args.watcher()).transpose()?;
    loop {
        let suite = runner.suite(&selection, deadline).await;
        progress.clear();
        let code = publisher.publish(suite);
        let Some(watcher) = watcher.as_mut() else { return Ok(code) };
        if deadline.check().is_err() {
            return Ok(code);
        }
        output::note("\nWatching for changes. Ctrl-C stops.\n");
        match watcher.next(deadline).await {
            Ok(changed) => selection = changed,
            Err(_) => return Ok(code),
        }
    }
}
