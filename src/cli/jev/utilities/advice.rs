//! `jev guard`, `verify`, `prune`, `evidence` and `qualify`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use serde::Serialize;
use serde_json::json;

use super::input::read_input;
use crate::Deadline;
use crate::advice::evidence::qualification::Report;
use crate::advice::evidence::{self, PruneRequest, ReadError, ReadRequest, SourceClass};
use crate::advice::verify::{self, Claim};
use crate::advice::{Advice, Advisor, Caller, guard};
use crate::cli::jev::output::{exit_code_for, note, print, print_json};
use crate::jev::Error;
use crate::jev::settings::SelectionMode;

#[derive(clap::Subcommand)]
pub(in crate::cli::jev) enum Command {
    /// Rate how risky a shell command looks, as JSON; it is never run or permitted
    Guard {
        /// The command line, as one argument
        command: String,
        /// The folder in which it would run [default: the current one]
        #[arg(long, value_name = "DIR")]
        cwd: Option<PathBuf>,
        #[command(flatten)]
        _json: AlwaysJson,
    },
    /// Look for gaps between a goal and its evidence, as JSON; it certifies nothing
    Verify {
        /// What was to be done
        #[arg(long)]
        goal: String,
        /// What was run or changed
        #[arg(long, allow_hyphen_values = true)]
        actions: String,
        /// The output of the last check
        #[arg(long, allow_hyphen_values = true)]
        output: String,
        #[command(flatten)]
        _json: AlwaysJson,
    },
    /// Redact text and measure its boilerplate; nothing is omitted
    Prune(PruneArgs),
    /// Read a page of a saved log, redacted, as JSON
    Evidence {
        #[command(flatten)]
        request: ReadRequest,
        /// A JSON file that names the reader; `--mode select` needs it to match the profile
        #[arg(long, value_name = "FILE")]
        workload: Option<PathBuf>,
        #[command(flatten)]
        _json: AlwaysJson,
    },
    /// Recompute the gates of an evaluation of evidence selection; exit 1 if one fails
    Qualify {
        /// The evaluation report
        report: PathBuf,
        /// If every gate holds, write a new profile here, in or above the report's folder
        #[arg(long, value_name = "FILE")]
        profile: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub(in crate::cli::jev) struct AlwaysJson {
    /// Print JSON, as this command always does
    #[arg(long = "json")]
    _json: bool,
}

#[derive(clap::Args)]
pub(in crate::cli::jev) struct PruneArgs {
    /// What the reader is trying to find out
    #[arg(long)]
    goal: String,
    /// The text; `-` is stdin
    #[arg(long, default_value = "-")]
    file: PathBuf,
    /// The selection mode; it cannot be higher than the one that `jev setup` saved
    #[arg(long, value_enum, default_value_t)]
    mode: SelectionMode,
    /// The kind of text
    #[arg(long, value_enum, default_value_t)]
    source_class: SourceClass,
    /// Text of at most this many lines is not scored [default: 100]
    #[arg(long, value_name = "N", alias = "max-lines")]
    max_retained_lines: Option<usize>,
    /// Print the statistics on stderr
    #[arg(long)]
    stats: bool,
    /// Print the text and the statistics as JSON
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(command: Command) -> anyhow::Result<ExitCode> {
    let prints_json = !matches!(command, Command::Prune(PruneArgs { json: false, .. }));
    let outcome = dispatch(command).await;
    if let Err(error) = &outcome
        && prints_json
    {
        let code = error.downcast_ref().map(Error::code);
        let code = code.or_else(|| error.downcast_ref().map(ReadError::code));
        let code = code.unwrap_or("local_input_or_configuration_error");
        let message = format!("{error:#}");
        print_json(&json!({"status": "unavailable", "error_code": code, "message": message}))?;
    }
    outcome
}

async fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    let advisor = || Advisor::load(Caller::Person);
    let deadline = &Deadline::never();
    match command {
        Command::Guard { command, cwd, .. } => {
            let cwd = cwd.map_or_else(std::env::current_dir, Ok)?;
            publish(&guard::assess(&advisor()?, &command, &cwd.to_string_lossy(), deadline).await)
        }
        Command::Verify { goal, actions, output, .. } => {
            let claim = Claim { goal, recent_actions: actions, last_output: output };
            publish(&verify::assess(&advisor()?, &claim, deadline).await)
        }
        Command::Prune(args) => prune(&advisor()?, args).await,
        Command::Evidence { mut request, workload, .. } => {
            if let Some(path) = workload {
                let parsed = serde_json::from_str(&read_input(&path)?);
                request.workload = Some(parsed.context(path.display().to_string())?);
            }
            print_json(&evidence::read(&advisor()?, &request, deadline).await?)?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Qualify { report, profile } => qualify(&report, profile.as_deref()),
    }
}

fn publish(advice: &Advice<impl Serialize>) -> anyhow::Result<ExitCode> {
    print_json(advice)?;
    Ok(exit_code_for(advice.envelope.outcome().is_ok()))
}

async fn prune(advisor: &Advisor, args: PruneArgs) -> anyhow::Result<ExitCode> {
    let request = PruneRequest {
        raw_output: read_input(&args.file)?,
        current_goal: args.goal,
        mode: args.mode,
        source_class: args.source_class,
        max_retained_lines: args.max_retained_lines,
    };
    let pruned = evidence::prune(advisor, &request, &Deadline::never()).await;
    if args.json {
        print_json(&pruned)?;
    } else {
        print(&pruned.pruned_output)?;
    }
    match &pruned.stats.reason {
        _ if args.stats => note(&serde_json::to_string(&pruned.stats)?),
        Some(reason) if !args.json => note(&format!("note: {reason}")),
        _ => {}
    }
    Ok(ExitCode::SUCCESS)
}

fn qualify(path: &Path, profile: Option<&Path>) -> anyhow::Result<ExitCode> {
    let report = Report::read(path)?;
    let qualified = report.check_gates().is_ok();
    if let Some(profile) = profile
        && qualified
    {
        report.write_profile(path, profile)?;
    }
    print_json(&json!({"status": "ok", "qualified": qualified, "classes": report.gates()}))?;
    Ok(ExitCode::from(u8::from(!qualified)))
}
