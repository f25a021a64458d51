//! `jev-qa record`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::Args;
use serde_json::json;

use super::exit::exit;
use super::flags::{BrowserFlags, TargetFlags};
use super::output;
use super::project::Project;
use crate::qa::commands::draft::Drafted;
use crate::qa::commands::mutate;
use crate::qa::commands::record::{self, RecordRequest};
use crate::qa::contract::Contract;
use crate::qa::decide::{DeciderOptions, Preference};
use crate::qa::model::stop::Stop;
use crate::qa::report::{Report, summary, to_json};
use crate::qa::run::{BrowserChoice, Engine, RunOptions, ScreenshotChoice, Settings, with_app};
use crate::support::deadline::Deadline;
use crate::support::text::one_line;

const QUESTION: &str = "Replay it, and then break the app on purpose to see what it catches? \
    Each of those runs repeats its writes. [y/N] ";

#[derive(Args)]
#[command(
    after_help = "Exit codes: 0 if the contract was written. With a replay, those of `run` or `mutate`."
)]
pub(super) struct RecordArgs {
    /// The first page: a URL, or a path on the base URL
    #[arg(value_name = "URL")]
    url: String,
    /// A scenario that signs in first
    #[arg(long, value_name = "SCENARIO")]
    login: Option<PathBuf>,
    /// The .yaml file to create; its policy goes beside it [default: a file in jevqa/drafts]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The contract's name [default: the page's title and the first button that wrote]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Leave each text as you typed it [default: a new record's name gets the run id]
    #[arg(long)]
    exact: bool,
    /// The policy to keep to [default: jevqa/policy.json; without that file, every request is allowed]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Replay the contract once, without asking
    #[arg(long)]
    replay: bool,
    /// Replay the contract and mutate it, without asking
    #[arg(long, conflicts_with = "replay")]
    mutate: bool,
    /// Only write the contract [default: ask, if this is a terminal]
    #[arg(long, conflicts_with_all = ["replay", "mutate"])]
    no_replay: bool,
    /// The Chrome to start [default: found on PATH or in the usual places]
    #[arg(long, env = "JEV_QA_CHROME_EXECUTABLE", value_name = "FILE")]
    chrome_executable: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
}

pub(super) async fn run(args: RecordArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let RecordArgs { url, login, out, name, exact, policy, chrome_executable, .. } = args;
    if let Some(policy) = &policy {
        ensure!(policy.exists(), "the policy {} does not exist", policy.display());
    }
    let mut browser = BrowserFlags::default();
    browser.chrome_executable = chrome_executable;
    let settings = Project::load(&args.target)?.settings(policy.as_deref(), &browser);
    output::note(
        "Use the app in Chrome. Click Finish in the toolbar, or press Ctrl-C, when you are done.",
    );
    let request = RecordRequest { url, login, out, name, exact };
    let drafted = match Box::pin(record::record(&request, &settings, deadline)).await {
        Ok(drafted) => drafted,
        Err(stop) => {
            output::message(stop.verdict().as_str(), &stop);
            return Ok(exit(stop.verdict()));
        }
    };
    output::message("contract to review", drafted.contract.display());
    output::message("proposed policy", drafted.policy.display());
    drafted.notes.iter().for_each(|note| output::message("note", note));
    drafted.left_behind.iter().for_each(|made| output::message("left behind", made));

    let settings = Settings {
        policy: drafted.policy.clone(),
        browser: BrowserChoice { headless: Some(true), ..settings.browser },
        decider: DeciderOptions { preference: Preference::Builtin, ..DeciderOptions::default() },
        screenshots: ScreenshotChoice::Never,
        ..settings
    };
    let may_replay = !args.no_replay && deadline.check().is_ok();
    let mut result = json!(drafted);
    let mut code = Ok(ExitCode::SUCCESS);
    if may_replay && args.replay {
        let replaying = Box::pin(replay(&drafted, &settings, deadline));
        code = with_app(&settings, deadline, replaying).await.map(|report| {
            output::verdicts(&summary(&report));
            result["verdict"] = json!(report.verdict);
            exit(report.verdict)
        });
    } else if may_replay && (args.mutate || is_wanted(deadline).await) {
        let files = [drafted.contract.clone()];
        let show = |run: &str| output::note(&format!("running {}", one_line(run)));
        let served = Settings { serve: None, ..settings.clone() };
        let mutating = Box::pin(mutate::mutate(&files, &served, &show, deadline));
        code = with_app(&settings, deadline, mutating).await.map(|mutation| {
            output::note(&(mutation.tables() + &mutation.summary()));
            result["mutation"] = mutation.to_json();
            exit(mutation.verdict())
        });
    } else {
        let (contract, policy) = (drafted.contract.display(), drafted.policy.display());
        output::message("to replay it", format!("jev-qa run {contract} --policy {policy}"));
    }
    if !io::stdout().is_terminal() {
        output::print_json(&to_json(&result)?)?;
    }
    Ok(code?)
}

/// Asks only on a terminal, and takes anything but a yes for a no.
async fn is_wanted(deadline: &Deadline) -> bool {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return false;
    }
    let _ = write!(io::stderr(), "{QUESTION}");
    let reading = tokio::task::spawn_blocking(|| io::stdin().lines().next()?.ok());
    let answer = deadline.run(reading).await.ok().and_then(Result::ok).flatten();
    answer.is_some_and(|it| ["y", "yes"].contains(&it.trim().to_lowercase().as_str()))
}

async fn replay(
    drafted: &Drafted,
    settings: &Settings,
    deadline: &Deadline,
) -> Result<Report, Stop> {
    let cases = Contract::load_all(&drafted.contract, settings.base_url.as_ref());
    let contract =
        cases.map_err(Stop::error)?.pop().ok_or_else(|| Stop::error("the contract is empty"))?;
    let engine = Engine::new(settings)?;
    let mut run = engine.open(RunOptions::new(contract), deadline).await?;
    run.run().await;
    let report = run.finish().await.report;
    engine.close().await;
    Ok(report)
}
