//! `jev-qa mutate`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::flags::{BrowserFlags, DeciderFlags, ScreenshotFlags, TargetFlags};
use super::{exit, output};
use crate::qa::decide::{DeciderOptions, RecordingMode};
use crate::qa::mutate;
use crate::qa::report::{Verdict, to_json};
use crate::qa::suite::{
    DEFAULT_POLICY, DEFAULT_SCENARIOS, Options, ScreenshotChoice, Serve, discover,
};
use crate::support::deadline::Deadline;
use crate::support::files;

#[derive(Args)]
#[command(
    after_help = "Exit codes: 0 all caught, 1 some survived, 2 neither could be shown, 3 error."
)]
pub(super) struct MutateArgs {
    /// Contract files, and folders of them [default: jevqa/scenarios]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The same as a PATH
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    /// What the runs may reach and disclose
    #[arg(long, value_name = "FILE", default_value = DEFAULT_POLICY)]
    policy: PathBuf,
    #[command(flatten)]
    target: TargetFlags,
    /// Start the app with this shell command, wait until it answers, and stop it at the end
    #[arg(long, value_name = "COMMAND")]
    serve: Option<String>,
    /// How long the app may take to answer
    #[arg(long, value_name = "SECONDS", requires = "serve")]
    #[arg(default_value_t = Serve::USUAL_TIMEOUT_SECONDS)]
    serve_timeout: u64,
    /// The JSON result. It also goes to stdout, unless that is a terminal
    #[arg(long, value_name = "FILE", default_value = "artifacts/jevqa/mutation.json")]
    report: PathBuf,
    #[command(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    decider: DeciderFlags,
    /// Only replay: block where a recording is missing or no longer fits
    #[arg(long, help_heading = "Decider")]
    frozen: bool,
    #[command(flatten)]
    screenshots: ScreenshotFlags,
}

pub(super) async fn run(args: MutateArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let mut paths: Vec<_> = args.scenario.into_iter().chain(args.paths).collect();
    paths.extend(paths.is_empty().then(|| DEFAULT_SCENARIOS.into()));
    let timeout = Duration::from_secs(args.serve_timeout);
    let recordings = if args.frozen { RecordingMode::Frozen } else { RecordingMode::Replay };
    let options = Options {
        policy: args.policy,
        base_url: args.target.base_url,
        browser: args.browser.choice(),
        decider: DeciderOptions { recordings, ..args.decider.options() },
        screenshots: match args.screenshots.choice()? {
            ScreenshotChoice::AsPolicyAllows => ScreenshotChoice::Never,
            asked => asked,
        },
        artifacts: args.report.with_file_name(""),
        serve: args.serve.map(|command| Serve { command, timeout }),
        ..Options::default()
    };
    let show_progress = |run: &str| {
        if io::stderr().is_terminal() {
            output::note(&format!("running {run}"));
        }
    };
    let mutation = mutate::mutate(&discover(&paths)?, &options, &show_progress, deadline).await;
    let mutation = mutation.or_else(|refusal| match refusal.verdict() {
        Verdict::Blocked => Ok(mutate::Mutation::refused(refusal.to_string())),
        _ => Err(refusal),
    })?;
    output::note(&(mutation.tables() + &mutation.summary()));
    let json = to_json(&mutation.to_json())?;
    let saved = files::write_private(&args.report, format!("{json}\n"));
    if !io::stdout().is_terminal() {
        output::print(&json)?;
    }
    saved?;
    Ok(exit(mutation.verdict()))
}
