//! `jev-qa draft`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use url::Url;

use super::exit::exit;
use super::flags::{BrowserFlags, DeciderFlags, TargetFlags, http_url};
use super::output;
use super::project::Project;
use crate::qa::commands::draft::{self, DraftRequest};
use crate::qa::contract::{Permissions, Policy, load_fixtures};
use crate::qa::report::to_json;
use crate::qa::run::{ScreenshotChoice, Settings, with_app};
use crate::support::deadline::Deadline;

#[derive(Args)]
pub(super) struct DraftArgs {
    /// The first page: a URL, or a path on the base URL
    #[arg(long, value_name = "URL")]
    url: String,
    /// What to do, with labels in quotes; repeat it for more steps
    #[arg(long, value_name = "SENTENCE", required = true, num_args = 1..)]
    goal: Vec<String>,
    /// A JSON or YAML map from each field to its text
    #[arg(long, value_name = "FILE")]
    fixtures: Option<PathBuf>,
    /// Type each text as given [default: each step's first free text gets the run id]
    #[arg(long)]
    exact: bool,
    /// A scenario that signs in first
    #[arg(long, value_name = "SCENARIO")]
    login: Option<PathBuf>,
    /// The policy, which says what may be requested and what a model may see [default: jevqa/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// In place of a policy: allow every request to this origin; may be repeated
    #[arg(long, value_name = "URL", value_parser = http_url, conflicts_with = "policy")]
    allow_origin: Vec<Url>,
    /// The contract's name [default: the first goal]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// The .yaml file to create; its policy goes beside it [default: a file in jevqa/drafts]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    decider: DeciderFlags,
}

pub(super) async fn run(args: DraftArgs, deadline: &Deadline) -> anyhow::Result<ExitCode> {
    let of_project = Project::load(&args.target)?.settings(args.policy.as_deref(), &args.browser);
    let permissions = if args.allow_origin.is_empty() {
        Permissions::load(&of_project.policy, of_project.base_url.as_ref())?
    } else {
        Permissions::from_policy(Policy::allowing(&args.allow_origin), None)?
    };
    let fixtures = args.fixtures.as_deref().map(load_fixtures).transpose()?.unwrap_or_default();
    let DraftArgs { url, goal: goals, login, name, out, exact, decider, .. } = args;
    let request = DraftRequest { url, goals, fixtures, login, name, out, exact };
    let settings =
        Settings { decider: decider.options(), screenshots: ScreenshotChoice::Never, ..of_project };
    let drafting = Box::pin(draft::draft(&request, permissions, &settings, deadline));
    let drafted = match with_app(&settings, deadline, drafting).await {
        Ok(drafted) => drafted,
        Err(stop) => {
            output::message(stop.verdict().as_str(), &stop);
            return Ok(exit(stop.verdict()));
        }
    };
    output::message("draft to review", drafted.contract.display());
    output::message("proposed policy", drafted.policy.display());
    drafted.notes.iter().for_each(|note| output::message("note", note));
    drafted.left_behind.iter().for_each(|made| output::message("left behind", made));
    if !io::stdout().is_terminal() {
        output::print_json(&to_json(&drafted)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
