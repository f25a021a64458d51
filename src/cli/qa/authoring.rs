//! The commands that need no browser: `init`, `validate`, `schema` and `new-scenario`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use url::Url;

use super::exit::exit;
use super::flags::{TargetFlags, http_url};
use super::output;
use super::project::Project;
use crate::qa::commands::init::{self, NewProject};
use crate::qa::commands::project;
use crate::qa::contract::{Policy, Scenario, schema_of};
use crate::qa::model::verdict::Verdict;
use crate::qa::suite::discover;
use crate::support::text::{count, printable};

#[derive(Args)]
pub(super) struct InitArgs {
    /// The project's folder
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    project: PathBuf,
    /// The app's address; the new policy allows every request to the base URL of a run
    #[arg(long, value_name = "URL", value_parser = http_url)]
    base_url: Option<Url>,
    /// Let the new policy allow every request to this origin; may be repeated
    #[arg(long, value_name = "URL", value_parser = http_url)]
    allow_origin: Vec<Url>,
    /// The shell command that starts the app
    #[arg(long, value_name = "COMMAND")]
    serve: Option<String>,
}

pub(super) fn init(args: InitArgs) -> anyhow::Result<ExitCode> {
    let InitArgs { project: folder, base_url, allow_origin: origins, serve } = args;
    let has_credentials = |url: &Url| !url.username().is_empty() || url.password().is_some();
    anyhow::ensure!(
        !base_url.iter().chain(&origins).any(has_credentials),
        "a URL must not hold credentials; give them under network.http_auth in the policy"
    );
    let lines = init::init(&folder, &NewProject { base_url, origins, serve })?;
    output::print(&printable(&lines.join("\n")))?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Args)]
pub(super) struct ValidateArgs {
    /// Scenario files, or folders of them [default: jevqa/scenarios]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Another way to give a PATH; may be repeated
    #[arg(long, value_name = "PATH")]
    scenario: Vec<PathBuf>,
    /// The policy to check the scenarios against; it is checked too [default: jevqa/policy.json, if any]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
}

pub(super) fn validate(args: ValidateArgs) -> anyhow::Result<ExitCode> {
    let project = Project::load(&args.target)?;
    let given = [args.scenario, args.paths].concat();
    // A policy can be checked before there is any scenario.
    let is_for_policy = given.is_empty() && args.policy.is_some();
    let found = discover(&project.scenarios(given));
    let scenarios = if is_for_policy { found.unwrap_or_default() } else { found? };
    let is_named = args.policy.is_some() || project.table.policy.is_some();
    let policy =
        Some(project.policy(args.policy.as_deref())).filter(|path| is_named || path.exists());
    let problems = project::validate(&scenarios, policy.as_deref(), project.base_url.as_ref());
    let errors = problems.errors();
    problems.warnings().iter().for_each(|warning| output::message("warning", warning));
    errors.iter().for_each(|error| output::message("error", error));
    if !errors.is_empty() {
        return Ok(exit(Verdict::Error));
    }
    let policy = policy
        .map_or("with no policy to check against".into(), |path| format!("and {}", path.display()));
    let summary =
        format!("valid: {}, {policy}. Nothing was run.", count(scenarios.len(), "scenario"));
    output::print(&printable(&summary))?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    Scenario,
    Policy,
}

pub(super) fn schema(format: Format) -> anyhow::Result<ExitCode> {
    let schema = match format {
        Format::Scenario => schema_of::<Scenario>(),
        Format::Policy => schema_of::<Policy>(),
    };
    output::print(&serde_json::to_string_pretty(&schema)?)?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Args)]
pub(super) struct NewScenarioArgs {
    /// The project's folder
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    project: PathBuf,
    /// The name of the folder under jevqa/scenarios to put the copy in
    #[arg(long, value_name = "SLUG")]
    feature: String,
    /// The name of the copy, without its extension
    #[arg(long, value_name = "SLUG")]
    journey: String,
    /// The contract to copy, in JSON or YAML
    #[arg(long, value_name = "FILE")]
    from: PathBuf,
}

pub(super) fn new_scenario(args: NewScenarioArgs) -> anyhow::Result<ExitCode> {
    let path = project::register(&args.project, &args.feature, &args.journey, &args.from)?;
    output::print(&printable(&path.display().to_string()))?;
    Ok(ExitCode::SUCCESS)
}
