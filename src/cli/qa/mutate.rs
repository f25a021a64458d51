//! `jev-qa mutate`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::exit::exit;
use super::flags::{BrowserFlags, DeciderFlags, ScreenshotFlags, ServeFlags, TargetFlags};
use super::output;
use super::project::Project;
use crate::qa::commands::mutate::{self, Mutation};
use crate::qa::decide::{DeciderOptions, RecordingMode};
use crate::qa::model::stop::Stop;
use crate::qa::model::verdict::Verdict;
use crate::qa::report::{self, UNFINISHED, to_json};
use crate::qa::run::{ScreenshotChoice, Settings};
use crate::qa::suite::{Inputs, discover};
use crate::support::deadline::Deadline;
use crate::support::text::one_line;

#[derive(Args)]
#[command(
    after_help = "Exit codes: 0 all faults were caught, 1 some survived, 2 inconclusive, 3 error."
)]
pub(super) struct MutateArgs {
    /// Contract files, and folders of them [default: jevqa/scenarios]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The same as a PATH
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    /// The policy, which says what may be requested and what a model may see [default: jevqa/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    serve: ServeFlags,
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
    let (project, loaded) = match Project::load(&args.target) {
        Ok(project) => (project, Ok(())),
        Err(error) => (Project::default(), Err(Stop::error(error))),
    };
    let paths = project.scenarios(args.scenario.iter().chain(&args.paths).cloned().collect());
    let of_project = project.settings(args.policy.as_deref(), &args.browser);
    let file = args.report.clone();
    let prints_json = !io::stdout().is_terminal();
    Inputs::of(&of_project.policy, &of_project.browser)
        .with_scenarios(&paths)
        .check_output("--report", &file)?;
    report::supersede(&file, || json_of(&Mutation::refused(UNFINISHED.to_owned())));
    let mut mutation = run_mutation(args, loaded.map(|()| of_project), &paths, deadline)
        .await
        .unwrap_or_else(|stop| {
            if stop.verdict() == Verdict::Blocked {
                return Mutation::refused(stop.to_string());
            }
            let mut mutation = Mutation::default();
            mutation.add_error(stop.to_string());
            mutation
        });
    if let Err(error) = report::save(&file, &json_of(&mutation)) {
        mutation.add_error(error.to_string());
    }
    if prints_json && let Err(error) = output::print_json(&json_of(&mutation)) {
        mutation.add_error(format!("cannot write to stdout: {error}"));
        // If the file cannot be written, that has been noted above.
        let _ = report::save(&file, &json_of(&mutation));
    }
    output::note(&(mutation.tables() + &mutation.summary()));
    Ok(exit(mutation.verdict()))
}

fn json_of(mutation: &Mutation) -> String {
    // A `Value` always has a JSON form.
    to_json(&mutation.to_json()).unwrap_or_default() + "\n"
}

async fn run_mutation(
    args: MutateArgs,
    of_project: Result<Settings, Stop>,
    paths: &[PathBuf],
    deadline: &Deadline,
) -> Result<Mutation, Stop> {
    let of_project = of_project?;
    let recordings = if args.frozen { RecordingMode::Frozen } else { RecordingMode::Replay };
    let settings = Settings {
        decider: DeciderOptions { recordings, ..args.decider.options() },
        screenshots: args.screenshots.choice(ScreenshotChoice::Never).map_err(Stop::error)?,
        artifacts: args.report.with_file_name(""),
        serve: args.serve.choice(of_project.serve),
        ..of_project
    };
    let show_progress = |run: &str| {
        if io::stderr().is_terminal() {
            output::note(&format!("running {}", one_line(run)));
        }
    };
    let files = discover(paths).map_err(Stop::error)?;
    mutate::mutate(&files, &settings, &show_progress, deadline).await
}
